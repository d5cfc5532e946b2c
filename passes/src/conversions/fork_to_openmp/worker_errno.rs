//! Carrying an `errno` that a worker sets to the thread that started the team. In C:
//!
//! ```c
//! void start(Record *r) { errno = 0; work(r); if (errno) r->code = errno; }
//! saved = errno; record.code = saved; GOMP_parallel(start, &record, ...); errno = record.code;
//! ```

use rustc_hash::FxHashSet;
use terrace_dialects::arith::{self, IntPredicate};
use terrace_dialects::cfg::{Br, Call, CmpIBr, Fork};
use terrace_dialects::math;
use terrace_ir::prelude::*;

use crate::conversions::errno::Errno;
use crate::conversions::keep_errno::SCRATCH_ATTR;
use crate::conversions::memory::{load_at, store_at};

/// Where the shared record holds the code that the starting thread's `errno` gets.
#[derive(Clone, Copy)]
pub(super) struct SharedCode {
    pub(super) record: Value,
    pub(super) offset: i64,
}

impl SharedCode {
    pub(super) fn get(self, builder: &mut Builder<'_>) -> Value {
        load_at(builder, self.record, self.offset, Type::i32())
    }

    pub(super) fn set(self, builder: &mut Builder<'_>, code: Value) {
        store_at(builder, code, self.record, self.offset);
    }

    /// Takes over a worker's `errno` unless that is zero. Leaves `builder` in a new block.
    pub(super) fn collect(self, builder: &mut Builder<'_>, errno: Errno) {
        let region = builder.body_region();
        let failed = builder.append_block(region, &[]);
        let done = builder.append_block(region, &[]);

        let code = errno.get(builder);
        let zero = arith::int(builder, 0, Type::i32());
        CmpIBr::build(builder, IntPredicate::Ne, code, zero, failed, done);
        builder.set_point(InsertPoint::End(failed));
        self.set(builder, code);
        Br::build(builder, done);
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
        for op in ir.descendants(ir.root()) {
            if ir.attr(op, SCRATCH_ATTR).is_some() {
                continue;
            }
            if let Some(callee) = direct_callee(ir, op) {
                if callee.as_str() != "free" && seen.insert(callee) {
                    pending.push(callee);
                }
            } else if ir.implements::<dyn CallLike>(op) || math::may_set_errno(ir, op) {
                return true;
            }
        }
    }
    false
}

fn direct_callee(ir: &Ir, op: Op) -> Option<Name> {
    match ir.cast::<Call>(op) {
        Some(call) => Some(call.callee(ir).root),
        None => Some(ir.cast::<Fork>(op)?.callee(ir).root),
    }
}
