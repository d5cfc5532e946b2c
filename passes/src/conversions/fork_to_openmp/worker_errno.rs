//! Carrying an `errno` that a worker sets to the thread that started the team. In C:
//!
//! ```c
//! void start(Record *r) { errno = 0; work(r); if (errno) r->code = errno; }
//! saved = errno; record.code = saved; GOMP_parallel(start, &record, ...); errno = record.code;
//! ```

use rustc_hash::FxHashSet;
use terrace_dialects::arith::{self, IntPredicate};
use terrace_dialects::cfg::{Br, Call, CmpIBr, Fork, Load, Store};
use terrace_dialects::math;
use terrace_ir::prelude::*;

use super::super::errno::Errno;
use super::super::keep_errno::SCRATCH_ATTR;

/// Where the shared record holds the code that the starting thread's `errno` gets.
#[derive(Clone, Copy)]
pub(super) struct SharedCode {
    pub record: Value,
    pub offset: i64,
}

impl SharedCode {
    pub(super) fn get(self, builder: &mut Builder<'_>) -> Value {
        let code = Load::build(builder, self.record, Type::i32());
        builder
            .defined_by::<Load>(code)
            .expect("it was just built")
            .set_offset(builder, self.offset);
        code
    }

    pub(super) fn set(self, builder: &mut Builder<'_>, code: Value) {
        Store::build(builder, code, self.record).set_offset(builder, self.offset);
    }

    /// Takes over a worker's `errno` unless that is zero. Leaves `builder` in a new block.
    pub(super) fn collect(self, builder: &mut Builder<'_>, errno: Errno) {
        let region = builder.body_region();
        let failed = builder.append_block(region, &[]);
        let done = builder.append_block(region, &[]);
        let to = |block| Successor {
            block,
            args: Vec::new(),
        };
        let code = errno.get(builder);
        let zero = arith::int(builder, 0, Type::i32());
        CmpIBr::build(builder, IntPredicate::Ne, code, zero, to(failed), to(done));
        builder.set_point(InsertPoint::End(failed));
        self.set(builder, code);
        Br::build(builder, to(done));
        builder.set_point(InsertPoint::End(done));
    }
}

/// Whether the function called `start`, or one that it calls, may set `errno`.
pub(super) fn may_be_set(module: &Ir, start: Name) -> bool {
    let mut seen = FxHashSet::from_iter([start]);
    let mut pending = vec![start];
    while let Some(name) = pending.pop() {
        let function = module
            .symbols()
            .get(name)
            .and_then(|symbol| module.nested(symbol));
        let Some(ir) = function.filter(|function| function.body().is_some()) else {
            return true;
        };
        for op in ir
            .descendants(ir.root())
            .filter(|&op| ir.attr(op, SCRATCH_ATTR).is_none())
        {
            let call = ir.cast::<Call>(op).map(|call| call.callee(ir));
            match call.or(ir.cast::<Fork>(op).map(|fork| fork.callee(ir))) {
                Some(callee) if callee.root.as_str() != "free" && seen.insert(callee.root) => {
                    pending.push(callee.root)
                }
                None if ir.implements::<dyn CallLike>(op) || math::may_set_errno(ir, op) => {
                    return true;
                }
                _ => {}
            }
        }
    }
    false
}
