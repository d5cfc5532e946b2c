//! From `cfg.fork` to the GNU interface of OpenMP runtimes, which LLVM's has too.

mod lost_pool;

use terrace_dialects::arith::{self, ExtUI, IndexCast, IntPredicate, OrI, XOrI};
use terrace_dialects::cfg::{self, AddressOf, Alloca, Await, Br, Call, CmpIBr, Fork, Load, Post, Ptr, Store};
use terrace_dialects::func::{Func, Return};
use terrace_ir::prelude::*;

use super::to_cfg::Libc;

/// Replaces each `cfg.fork` by a call of `GOMP_parallel`. The program then needs `-lgomp`, and obeys `OMP_NUM_THREADS`.
/// In a forked process, the thread that called `fork` gets a team of one, since its workers are gone.
///
/// `cfg.post` and `cfg.await` become calls of functions with plain loads and stores, which x86 keeps in order.
#[pass("convert-fork-to-openmp", on = module)]
pub struct ConvertForkToOpenMp {}

impl Pass for ConvertForkToOpenMp {
    fn run(&self, module: &mut Ir, _: &mut PassContext) -> Result {
        let Some(body) = module.body() else { return Ok(()) };
        let has_threads = |&op: &Op| {
            let is_of_threads = |ir: &Ir, op: Op| ops![Fork, Post, Await].contains(&ir.kind(op));
            module.nested(op).is_some_and(|ir| ir.descendants(ir.root()).any(|op| is_of_threads(ir, op)))
        };
        let members: Vec<Op> = module.ops(body).filter(has_threads).collect();
        let Some(&first) = members.first() else { return Ok(()) };
        let libc = Libc::new(module);
        let pool_is_lost = lost_pool::define(module, first, &libc)?;
        replace_by_calls(module, &members, Post::kind(), "thread.post", |builder| {
            build_post(builder);
            Ok(())
        })?;
        replace_by_calls(module, &members, Await::kind(), "thread.await", |builder| build_await(builder, &libc))?;
        for member in members {
            for fork in module.nested(member).map(Ir::find_all::<Fork>).unwrap_or_default() {
                let name = module.unused_symbol("thread.start");
                let Some(function) = module.nested_mut(member) else { continue };
                let start = start_function(function, fork, name, &libc)?;
                call_runtime(function, fork, name, pool_is_lost, &libc)?;
                Builder::before(module, member).insert_nested(start);
            }
        }
        libc.declare(module);
        Ok(())
    }
}

/// Makes each op of `kind` call one new function, which takes an `index` and a pointer and whose body `build` fills in.
fn replace_by_calls(
    module: &mut Ir,
    members: &[Op],
    kind: OpKind,
    name: &str,
    build: impl FnOnce(&mut Builder<'_>) -> Result,
) -> Result {
    let (name, mut first_caller) = (module.unused_symbol(name), None);
    for &member in members {
        let Some(ir) = module.nested_mut(member) else { continue };
        for op in ir.descendants(ir.root()).filter(|&op| ir.kind(op) == kind).collect::<Vec<_>>() {
            let args = ir.operands(op).to_vec();
            Call::build(&mut Builder::before(ir, op), name.into(), &args, &[]);
            ir.erase_op(op)?;
            first_caller.get_or_insert(member);
        }
    }
    let Some(caller) = first_caller else { return Ok(()) };
    add_function(module, caller, name, &[Type::index(), Ptr::ty()], &[], build)
}

/// Adds a private function before `caller`, whose body `build` fills in.
fn add_function(
    module: &mut Ir,
    caller: Op,
    name: Name,
    inputs: &[Type],
    results: &[Type],
    build: impl FnOnce(&mut Builder<'_>) -> Result,
) -> Result {
    let location = module.location(caller);
    let mut function = Func::define(module.context(), location, &name, inputs, results);
    let (root, body) = (function.root(), function.body().expect("a defined function has a body"));
    function.set_attr(root, "sym_visibility", Attr::string("private"));
    build(&mut Builder::new(&mut function, InsertPoint::End(body), location))?;
    Builder::before(module, caller).insert_nested(function);
    Ok(())
}

fn value_and_counter(function: &Ir) -> (Value, Value) {
    let args = function.args(function.body().expect("a defined function has a body"));
    (args[0], args[1])
}

fn build_post(builder: &mut Builder<'_>) {
    let (value, counter) = value_and_counter(builder);
    Store::build(builder, value, counter);
    Return::build(builder, &[]);
}

/// A waiting thread gives up its processor, which the thread that it waits for may need.
fn build_await(builder: &mut Builder<'_>, libc: &Libc) -> Result {
    let ((least, counter), root) = (value_and_counter(builder), builder.root());
    let region = builder.body_region();
    let [look, pause, done] = [(); 3].map(|()| builder.append_block(region, &[]));
    let to = |block| Successor { block, args: Vec::new() };
    Br::build(builder, to(look));
    builder.set_point(InsertPoint::End(look));
    let posted = Load::build(builder, counter, Type::index());
    CmpIBr::build(builder, IntPredicate::Slt, posted, least, to(pause), to(done));
    builder.set_point(InsertPoint::End(pause));
    libc.call(builder, root, "sched_yield", &[], &[Type::i32()])?;
    Br::build(builder, to(look));
    builder.set_point(InsertPoint::End(done));
    Return::build(builder, &[]);
    Ok(())
}

/// Where each argument lies in the record that the threads share, and then the record's size.
fn offsets(ir: &Ir, fork: Fork) -> Result<Vec<i64>> {
    let mut offsets = vec![0];
    for ty in ir.types(fork.args(ir)) {
        let size = cfg::size_of(ir.context(), ty)
            .ok_or_else(|| ir.error(fork, format_args!("cannot pass '{ty}' to threads")))?;
        offsets.push(offsets[offsets.len() - 1] + size.next_multiple_of(8) as i64);
    }
    Ok(offsets)
}

/// The function that each thread starts in: it takes the record, and calls the fork's function.
fn start_function(ir: &Ir, fork: Fork, name: Name, libc: &Libc) -> Result<Ir> {
    let mut start = Func::define(ir.context(), ir.location(fork), &name, &[Ptr::ty()], &[]);
    let (root, body) = (start.root(), start.body().expect("a defined function has a body"));
    start.set_attr(root, "sym_visibility", Attr::string("private"));
    let builder = &mut Builder::new(&mut start, InsertPoint::End(body), ir.location(fork));
    let (record, mut args) = (builder.args(body)[0], Vec::new());
    for query in ["omp_get_thread_num", "omp_get_num_threads"] {
        let number = libc.call(builder, root, query, &[], &[Type::i32()])?[0];
        args.push(IndexCast::build(builder, number, Type::index()));
    }
    for (ty, offset) in ir.types(fork.args(ir)).into_iter().zip(offsets(ir, fork)?) {
        let arg = Load::build(builder, record, ty);
        builder.defined_by::<Load>(arg).into_iter().for_each(|load| load.set_offset(builder, offset));
        args.push(arg);
    }
    Call::build(builder, fork.callee(ir), &args, &[]);
    Return::build(builder, &[]);
    Ok(start)
}

fn call_runtime(ir: &mut Ir, fork: Fork, start: Name, pool_is_lost: Name, libc: &Libc) -> Result {
    let (offsets, entry) = (offsets(ir, fork)?, ir.body().expect("the fork is in a body"));
    let builder = &mut Builder::before(ir, fork);
    let frame = &mut builder.at(InsertPoint::Start(entry));
    let size = arith::index(frame, offsets[offsets.len() - 1]);
    let record = Alloca::build(frame, size, 8);
    for (arg, offset) in fork.args(builder).to_vec().into_iter().zip(offsets) {
        Store::build(builder, arg, record).set_offset(builder, offset);
    }
    let is_worthwhile = fork.is_worthwhile(builder);
    let yes = arith::int(builder, 1, Type::i1());
    let is_small = XOrI::build(builder, is_worthwhile, yes);
    let is_lost = Call::build(builder, pool_is_lost.into(), &[], &[Type::i1()]).results(builder)[0];
    let is_serial = OrI::build(builder, is_small, is_lost);
    // The runtime takes 0 for its own choice of threads.
    let threads = ExtUI::build(builder, is_serial, Type::i32());
    let flags = arith::int(builder, 0, Type::i32());
    let start = AddressOf::build(builder, start.into());
    libc.call(builder, fork, "GOMP_parallel", &[start, record, threads, flags], &[])?;
    ir.erase_op(fork)
}
