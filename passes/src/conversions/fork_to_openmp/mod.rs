//! From `cfg.fork` to the GNU interface of OpenMP runtimes, which LLVM's has too.
//!
//! ```text
//! cfg.fork @work(%a, %b)   =>   record = {a, b}; GOMP_parallel(@thread.start, &record, ...)
//!
//! @thread.start(record): @work(omp_get_thread_num(), omp_get_num_threads(), record.a, record.b)
//! ```

mod helper;
mod lost_pool;
mod post_await;
mod worker_errno;

use terrace_dialects::arith::{self, ExtUI, IndexCast, OrI, XOrI};
use terrace_dialects::cfg::{self, AddressOf, Alloca, Await, Call, Fork, Post, Ptr};
use terrace_dialects::func::Return;
use terrace_ir::prelude::*;

use self::helper::private_function;
use self::worker_errno::SharedCode;
use super::errno::Errno;
use super::libc::Libc;
use super::memory::{load_at, store_at};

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
        let mut members: Vec<Op> = module.members().collect();
        members.retain(|&member| module.nested(member).is_some_and(uses_threads));
        let Some(&first) = members.first() else {
            return Ok(());
        };
        let setting_errno = callees_setting_errno(module, &members);
        let libc = Libc::new(module);
        let pool_is_lost = lost_pool::define(module, first, &libc)?;
        post_await::lower(module, &members, &libc)?;

        for member in members {
            let forks = module.nested(member).map(Ir::find_all::<Fork>);
            for fork in forks.unwrap_or_default() {
                let start = module.unused_symbol("thread.start");
                let function = module.nested_mut(member).expect("it holds the fork");
                let team = Team::new(function, fork, start, &setting_errno)?;
                let start_function = team.start_function(function, &libc)?;
                team.call_runtime(function, pool_is_lost, &libc)?;
                Builder::before(module, member).insert_nested(start_function);
            }
        }
        libc.declare(module);
        Ok(())
    }
}

/// Whether `function` holds an op that this pass replaces.
fn uses_threads(function: &Ir) -> bool {
    let kinds = ops![Fork, Post, Await];
    function
        .descendants(function.root())
        .any(|op| kinds.contains(&function.kind(op)))
}

/// The functions that `members` fork and that may set `errno`.
fn callees_setting_errno(module: &Ir, members: &[Op]) -> Vec<Name> {
    let mut callees = Vec::new();
    for function in members.iter().filter_map(|&member| module.nested(member)) {
        for fork in function.find_all::<Fork>() {
            callees.push(fork.callee(function).root);
        }
    }
    callees.retain(|&callee| worker_errno::may_be_set(module, callee));
    callees
}

/// A fork that is being replaced, and the layout of the record that its threads share.
struct Team {
    fork: Fork,
    /// The function that each thread starts in.
    start: Name,
    may_set_errno: bool,
    /// Where each argument lies in the record.
    offsets: Vec<i64>,
    /// Where the arguments end.
    args_end: i64,
}

impl Team {
    fn new(ir: &Ir, fork: Fork, start: Name, setting_errno: &[Name]) -> Result<Self> {
        let mut offsets = Vec::new();
        let mut args_end = 0;
        for ty in ir.types(fork.args(ir)) {
            let Some(size) = cfg::size_of(ir.context(), ty) else {
                return Err(ir.error(fork, format_args!("cannot pass '{ty}' to threads")));
            };
            offsets.push(args_end);
            args_end += size.next_multiple_of(8) as i64;
        }
        Ok(Self {
            fork,
            start,
            may_set_errno: setting_errno.contains(&fork.callee(ir).root),
            offsets,
            args_end,
        })
    }

    fn shared_code(&self, record: Value) -> SharedCode {
        SharedCode {
            record,
            offset: self.args_end,
        }
    }

    /// The function that each thread starts in: it takes the record, and calls the fork's function.
    fn start_function(&self, ir: &Ir, libc: &Libc) -> Result<Ir> {
        let location = ir.location(self.fork);
        let build = |builder: &mut Builder<'_>| self.build_start(builder, ir, libc);
        private_function(ir.context(), location, self.start, &[Ptr::ty()], &[], build)
    }

    /// `forker` is the function that holds the fork.
    fn build_start(&self, builder: &mut Builder<'_>, forker: &Ir, libc: &Libc) -> Result {
        let root = builder.root();
        let record = builder.args(builder.block())[0];
        let mut args = Vec::new();
        for query in ["omp_get_thread_num", "omp_get_num_threads"] {
            let number = libc.call(builder, root, query, &[], &[Type::i32()])?[0];
            args.push(IndexCast::build(builder, number, Type::index()));
        }
        for (&arg, &offset) in self.fork.args(forker).iter().zip(&self.offsets) {
            args.push(load_at(builder, record, offset, forker.ty(arg)));
        }

        let callee = self.fork.callee(forker);
        if self.may_set_errno {
            let errno = Errno::locate(builder, root, libc)?;
            let zero = arith::int(builder, 0, Type::i32());
            errno.set(builder, zero);
            Call::build(builder, callee, &args, &[]);
            self.shared_code(record).collect(builder, errno);
        } else {
            Call::build(builder, callee, &args, &[]);
        }
        Return::build(builder, &[]);
        Ok(())
    }

    /// Replaces the fork.
    fn call_runtime(&self, ir: &mut Ir, pool_is_lost: Name, libc: &Libc) -> Result {
        let builder = &mut Builder::before(ir, self.fork);
        let record = self.build_record(builder);
        let mut errno = None;
        if self.may_set_errno {
            let own = Errno::locate(builder, self.fork, libc)?;
            let earlier = own.get(builder);
            self.shared_code(record).set(builder, earlier);
            errno = Some(own);
        }

        let threads = self.thread_count(builder, pool_is_lost);
        let flags = arith::int(builder, 0, Type::i32());
        let start = AddressOf::build(builder, self.start.into());
        let args = [start, record, threads, flags];
        libc.call(builder, self.fork, "GOMP_parallel", &args, &[])?;

        if let Some(errno) = errno {
            let code = self.shared_code(record).get(builder);
            errno.set(builder, code);
        }
        ir.erase_op(self.fork)
    }

    /// Makes room for the record in the frame, and stores the arguments in it.
    fn build_record(&self, builder: &mut Builder<'_>) -> Value {
        let entry = builder.body().expect("the fork is in a body");
        let frame = &mut builder.at(InsertPoint::Start(entry));
        let code_bytes = if self.may_set_errno { CODE_BYTES } else { 0 };
        let size = arith::index(frame, self.args_end + code_bytes);
        let record = Alloca::build(frame, size, 8);

        let args = self.fork.args(builder).to_vec();
        for (arg, &offset) in args.into_iter().zip(&self.offsets) {
            store_at(builder, arg, record, offset);
        }
        record
    }

    /// 1 if the work has to stay on this thread, and else 0, which lets the runtime choose.
    fn thread_count(&self, builder: &mut Builder<'_>, pool_is_lost: Name) -> Value {
        let is_worthwhile = self.fork.is_worthwhile(builder);
        let yes = arith::int(builder, 1, Type::i1());
        let is_small = XOrI::build(builder, is_worthwhile, yes);
        let test = Call::build(builder, pool_is_lost.into(), &[], &[Type::i1()]);
        let is_lost = test.results(builder)[0];
        let is_serial = OrI::build(builder, is_small, is_lost);
        ExtUI::build(builder, is_serial, Type::i32())
    }
}
