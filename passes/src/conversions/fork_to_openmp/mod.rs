//! From `cfg.fork` to the GNU interface of OpenMP runtimes, which LLVM's has too.

mod lost_pool;
mod worker_errno;

use terrace_dialects::arith::{self, ExtUI, IndexCast, IntPredicate, OrI, XOrI};
use terrace_dialects::cfg::{
    self, AddressOf, Alloca, Await, Br, Call, CmpIBr, Fork, Load, Post, Ptr, Store,
};
use terrace_dialects::func::{Func, Return};
use terrace_ir::prelude::*;

use self::worker_errno::SharedCode;
use super::errno::Errno;
use super::to_cfg::Libc;

/// The room for a code of `errno` after the arguments in the threads' record.
const CODE_BYTES: i64 = 8;

/// Replaces each `cfg.fork` by a call of `GOMP_parallel`. The program then needs `-lgomp`, and obeys `OMP_NUM_THREADS`.
/// In a forked process, the thread that called `fork` gets a team of one, since its workers are gone.
/// If a thread sets `errno`, the thread that started the team gets its code.
///
/// `cfg.post` and `cfg.await` become calls of functions with plain loads and stores, which x86 keeps in order.
#[pass("convert-fork-to-openmp", on = module)]
pub struct ConvertForkToOpenMp {}

impl Pass for ConvertForkToOpenMp {
    fn run(&self, module: &mut Ir, _: &mut PassContext) -> Result {
        let Some(body) = module.body() else {
            return Ok(());
        };
        let has_threads = |&op: &Op| {
            let is_of_threads = |ir: &Ir, op: Op| ops![Fork, Post, Await].contains(&ir.kind(op));
            module
                .nested(op)
                .is_some_and(|ir| ir.descendants(ir.root()).any(|op| is_of_threads(ir, op)))
        };
        let members: Vec<Op> = module.ops(body).filter(has_threads).collect();
        let Some(&first) = members.first() else {
            return Ok(());
        };
        let setting_errno = callees_setting_errno(module, &members);
        let libc = Libc::new(module);
        let pool_is_lost = lost_pool::define(module, first, &libc)?;
        replace_by_calls(module, &members, Post::kind(), "thread.post", |builder| {
            build_post(builder);
            Ok(())
        })?;
        replace_by_calls(module, &members, Await::kind(), "thread.await", |builder| {
            build_await(builder, &libc)
        })?;
        for member in members {
            for fork in module
                .nested(member)
                .map(Ir::find_all::<Fork>)
                .unwrap_or_default()
            {
                let name = module.unused_symbol("thread.start");
                let Some(function) = module.nested_mut(member) else {
                    continue;
                };
                let may_set_errno = setting_errno.contains(&fork.callee(function).root);
                let team = Team {
                    fork,
                    start: name,
                    may_set_errno,
                };
                let start = start_function(function, team, &libc)?;
                call_runtime(function, team, pool_is_lost, &libc)?;
                Builder::before(module, member).insert_nested(start);
            }
        }
        libc.declare(module);
        Ok(())
    }
}

/// A fork that is being replaced.
#[derive(Clone, Copy)]
struct Team {
    fork: Fork,
    /// The function that each thread starts in.
    start: Name,
    may_set_errno: bool,
}

/// The functions that `members` fork and that may set `errno`.
fn callees_setting_errno(module: &Ir, members: &[Op]) -> Vec<Name> {
    let mut callees = Vec::new();
    for function in members.iter().filter_map(|&member| module.nested(member)) {
        callees.extend(
            function
                .find_all::<Fork>()
                .into_iter()
                .map(|fork| fork.callee(function).root),
        );
    }
    callees.retain(|&callee| worker_errno::may_be_set(module, callee));
    callees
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
        let Some(ir) = module.nested_mut(member) else {
            continue;
        };
        for op in ir
            .descendants(ir.root())
            .filter(|&op| ir.kind(op) == kind)
            .collect::<Vec<_>>()
        {
            let args = ir.operands(op).to_vec();
            Call::build(&mut Builder::before(ir, op), name.into(), &args, &[]);
            ir.erase_op(op)?;
            first_caller.get_or_insert(member);
        }
    }
    let Some(caller) = first_caller else {
        return Ok(());
    };
    add_function(
        module,
        caller,
        name,
        &[Type::index(), Ptr::ty()],
        &[],
        build,
    )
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
    let (root, body) = (
        function.root(),
        function.body().expect("a defined function has a body"),
    );
    function.set_attr(root, "sym_visibility", Attr::string("private"));
    build(&mut Builder::new(
        &mut function,
        InsertPoint::End(body),
        location,
    ))?;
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
    let to = |block| Successor {
        block,
        args: Vec::new(),
    };
    Br::build(builder, to(look));
    builder.set_point(InsertPoint::End(look));
    let posted = Load::build(builder, counter, Type::index());
    CmpIBr::build(
        builder,
        IntPredicate::Slt,
        posted,
        least,
        to(pause),
        to(done),
    );
    builder.set_point(InsertPoint::End(pause));
    libc.call(builder, root, "sched_yield", &[], &[Type::i32()])?;
    Br::build(builder, to(look));
    builder.set_point(InsertPoint::End(done));
    Return::build(builder, &[]);
    Ok(())
}

/// Where each argument lies in the record that the threads share, and then where they end.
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
fn start_function(ir: &Ir, team: Team, libc: &Libc) -> Result<Ir> {
    let fork = team.fork;
    let offsets = offsets(ir, fork)?;
    let mut start = Func::define(
        ir.context(),
        ir.location(fork),
        &team.start,
        &[Ptr::ty()],
        &[],
    );
    let (root, body) = (
        start.root(),
        start.body().expect("a defined function has a body"),
    );
    start.set_attr(root, "sym_visibility", Attr::string("private"));
    let builder = &mut Builder::new(&mut start, InsertPoint::End(body), ir.location(fork));
    let (record, mut args) = (builder.args(body)[0], Vec::new());
    for query in ["omp_get_thread_num", "omp_get_num_threads"] {
        let number = libc.call(builder, root, query, &[], &[Type::i32()])?[0];
        args.push(IndexCast::build(builder, number, Type::index()));
    }
    for (ty, &offset) in ir.types(fork.args(ir)).into_iter().zip(&offsets) {
        let arg = Load::build(builder, record, ty);
        builder
            .defined_by::<Load>(arg)
            .into_iter()
            .for_each(|load| load.set_offset(builder, offset));
        args.push(arg);
    }
    let errno = team
        .may_set_errno
        .then(|| Errno::locate(builder, root, libc))
        .transpose()?;
    if let Some(errno) = errno {
        let zero = arith::int(builder, 0, Type::i32());
        errno.set(builder, zero);
    }
    Call::build(builder, fork.callee(ir), &args, &[]);
    if let Some(errno) = errno {
        SharedCode {
            record,
            offset: offsets[offsets.len() - 1],
        }
        .collect(builder, errno);
    }
    Return::build(builder, &[]);
    Ok(start)
}

fn call_runtime(ir: &mut Ir, team: Team, pool_is_lost: Name, libc: &Libc) -> Result {
    let Team {
        fork,
        start,
        may_set_errno,
    } = team;
    let (offsets, entry) = (
        offsets(ir, fork)?,
        ir.body().expect("the fork is in a body"),
    );
    let builder = &mut Builder::before(ir, fork);
    let frame = &mut builder.at(InsertPoint::Start(entry));
    let end = offsets[offsets.len() - 1];
    let size = arith::index(frame, if may_set_errno { end + CODE_BYTES } else { end });
    let record = Alloca::build(frame, size, 8);
    for (arg, offset) in fork.args(builder).to_vec().into_iter().zip(offsets) {
        Store::build(builder, arg, record).set_offset(builder, offset);
    }
    let shared_code = SharedCode {
        record,
        offset: end,
    };
    let errno = may_set_errno
        .then(|| Errno::locate(builder, fork, libc))
        .transpose()?;
    if let Some(errno) = errno {
        let earlier = errno.get(builder);
        shared_code.set(builder, earlier);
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
    libc.call(
        builder,
        fork,
        "GOMP_parallel",
        &[start, record, threads, flags],
        &[],
    )?;
    if let Some(errno) = errno {
        let code = shared_code.get(builder);
        errno.set(builder, code);
    }
    ir.erase_op(fork)
}
