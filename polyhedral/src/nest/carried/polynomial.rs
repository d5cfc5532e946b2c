//! Linear recurrences in wrapping integers, such as the hashes that Horner's rule computes.
//!
//! ```text
//! h = (h << 5) + h + x      h is multiplied by 33
//! ```

use rustc_hash::FxHashMap;
use terrace_dialects::arith::{AddI, MulI, ShLI, SubI};
use terrace_ir::prelude::*;

use super::{Dependents, Slot};

/// A value that each iteration multiplies by a constant and adds to, and that nothing else reads.
pub(crate) struct Polynomial {
    pub(crate) slot: Slot,
    /// The constant, modulo 2 to the 64.
    pub(crate) factor: u64,
    /// The ops from what is received to what is passed on.
    pub(crate) ops: Vec<Op>,
}

impl Polynomial {
    /// That of `slot`, given the `dependents` of what it receives.
    pub(super) fn of(ir: &Ir, slot: Slot, dependents: &Dependents) -> Option<Self> {
        if ir.ty(slot.received).is_float() || !dependents.only_update_roots(ir, slot.op) {
            return None;
        }
        let body = ir.ops(slot.op.block(ir));
        let ops: Vec<Op> = body.filter(|&op| dependents.contains_op(op)).collect();
        let mut factors = FxHashMap::from_iter([(slot.received, 1)]);
        for &op in &ops {
            let factor = factor_of(ir, op, &factors)?;
            factors.insert(ir.results(op)[0], factor);
        }
        let factor = *factors.get(&slot.passed)?;
        Some(Self { slot, factor, ops })
    }
}

/// The multiple of the carried value in the result of `op`, given the `factors` of earlier values.
fn factor_of(ir: &Ir, op: Op, factors: &FxHashMap<Value, u64>) -> Option<u64> {
    let &[lhs, rhs] = ir.operands(op) else {
        return None;
    };
    let [left, right] = [lhs, rhs].map(|side| factors.get(&side).copied().unwrap_or(0));
    if ir.is::<AddI>(op) {
        Some(left.wrapping_add(right))
    } else if ir.is::<SubI>(op) {
        Some(left.wrapping_sub(right))
    } else if ir.is::<MulI>(op) {
        let constant = ir.constant_int(rhs).or(ir.constant_int(lhs))?;
        Some((left | right).wrapping_mul(constant as u64))
    } else if ir.is::<ShLI>(op) {
        left.checked_shl(ir.constant_int(rhs)?.try_into().ok()?)
    } else {
        None
    }
}
