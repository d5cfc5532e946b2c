//! From `cfg.fork` to the GNU interface of OpenMP runtimes, which LLVM's has too.

use terrace_dialects::arith::{self, ExtUI, IndexCast, XOrI};
use terrace_dialects::cfg::{self, AddressOf, Alloca, Call, Fork, Load, Ptr, Store};
use terrace_dialects::func::{Func, Return};
use terrace_ir::prelude::*;

use super::to_cfg::Libc;

/// Replaces each `cfg.fork` by a call of `GOMP_parallel`. The program then needs `-lgomp`, and obeys `OMP_NUM_THREADS`.
#[pass("convert-fork-to-openmp", on = module)]
pub struct ConvertForkToOpenMp {}

impl Pass for ConvertForkToOpenMp {
    fn run(&self, module: &mut Ir, _: &mut PassContext) -> Result {
        let Some(body) = module.body() else { return Ok(()) };
        let has_forks = |&op: &Op| module.nested(op).is_some_and(|function| !function.find_all::<Fork>().is_empty());
        let members: Vec<Op> = module.ops(body).filter(has_forks).collect();
        if members.is_empty() {
            return Ok(());
        }
        let libc = Libc::new(module);
        for member in members {
            for fork in module.nested(member).map(Ir::find_all::<Fork>).unwrap_or_default() {
                let name = module.unused_symbol("thread.start");
                let Some(function) = module.nested_mut(member) else { continue };
                let start = start_function(function, fork, name, &libc)?;
                call_runtime(function, fork, name, &libc)?;
                Builder::before(module, member).insert_nested(start);
            }
        }
        libc.declare(module);
        Ok(())
    }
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

fn call_runtime(ir: &mut Ir, fork: Fork, start: Name, libc: &Libc) -> Result {
    let (offsets, entry) = (offsets(ir, fork)?, ir.body().expect("the fork is in a body"));
    let builder = &mut Builder::before(ir, fork);
    let frame = &mut builder.at(InsertPoint::Start(entry));
    let size = arith::index(frame, offsets[offsets.len() - 1]);
    let record = Alloca::build(frame, size, 8);
    for (arg, offset) in fork.args(builder).to_vec().into_iter().zip(offsets) {
        Store::build(builder, arg, record).set_offset(builder, offset);
    }
    // The runtime takes 0 for its own choice of threads.
    let (is_worthwhile, yes) = (fork.is_worthwhile(builder), arith::int(builder, 1, Type::i1()));
    let is_serial = XOrI::build(builder, is_worthwhile, yes);
    let (threads, flags) = (ExtUI::build(builder, is_serial, Type::i32()), arith::int(builder, 0, Type::i32()));
    let start = AddressOf::build(builder, start.into());
    libc.call(builder, fork, "GOMP_parallel", &[start, record, threads, flags], &[])?;
    ir.erase_op(fork)
}
