//! Recurrences that have to be computed in order, such as a sum of floats without `reassoc`. The
//! rest of the body can still have lanes.

use rustc_hash::FxHashSet;
use terrace_ir::prelude::*;

use super::{Dependents, Slot};

/// A value whose cycle through the body has only plain ops without effects.
pub(crate) struct Serial {
    pub(crate) slot: Slot,
    /// The ops from what is received to what is passed on, in order.
    pub(crate) ops: Vec<Op>,
    /// What else they use.
    pub(crate) inputs: Vec<Value>,
    /// Whether anything outside the cycle uses one of its values.
    pub(crate) is_read: bool,
}

impl Serial {
    /// That of `slot`, given the `dependents` of what it receives.
    pub(super) fn of(ir: &Ir, slot: Slot, dependents: &Dependents) -> Option<Self> {
        let body: Vec<Op> = ir.ops(slot.op.block(ir)).collect();
        let mut needed = FxHashSet::from_iter([slot.passed]);
        let mut ops = Vec::new();
        let mut inputs = Vec::new();
        for &op in body.iter().rev().filter(|&&op| dependents.contains_op(op)) {
            if !ir.results(op).iter().any(|result| needed.contains(result)) {
                continue;
            }
            if !ir.has_trait(op, Trait::Pure) || !ir.regions(op).is_empty() {
                return None;
            }
            ops.push(op);
            for &operand in ir.operands(op) {
                if needed.insert(operand) && !dependents.contains(ir, operand) {
                    inputs.push(operand);
                }
            }
        }
        ops.reverse();
        let count = body
            .iter()
            .filter(|&&op| dependents.contains_op(op))
            .count();
        let is_read = count > ops.len() || !dependents.only_update_roots(ir, slot.op);
        Some(Self {
            slot,
            ops,
            inputs,
            is_read,
        })
    }
}
