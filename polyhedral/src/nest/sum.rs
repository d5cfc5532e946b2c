//! Sums that span several loops, as those of a convolution do.
//!
//! ```text
//! for y, x { s = 0;  for dy, dx { if inside(y + dy, x + dx) { s += ... } };  out[y][x] = s }
//! ```

use terrace_dialects::IfBranch;
use terrace_dialects::affine::{For, If};
use terrace_ir::prelude::*;

use super::band::is_perfectly_nested;
use super::{Reference, references};

/// The loops of a perfect nest in which its stores stay on the same elements.
pub(crate) struct SumNest {
    /// From the innermost outwards. There is at least one.
    pub(crate) loops: Vec<For>,
    /// How many other loops lie around the stores.
    other_loops: usize,
    /// Whether an `affine.if` does.
    is_guarded: bool,
    is_of_floats: bool,
}

impl SumNest {
    /// The sum that ends in the loop `innermost`, if there is one.
    pub(crate) fn of(ir: &Ir, innermost: For) -> Option<Self> {
        let mut stores = references(ir, innermost).ok()?;
        stores.retain(|found| found.is_store);
        let is_plain = |op: Op| ir.regions(op).is_empty() || is_guard(ir, op);
        if stores.is_empty() || !ir.descendants(innermost).all(is_plain) {
            return None;
        }
        let mut nest = vec![Op::from(innermost)];
        for outer in ir.ancestors(innermost) {
            let is_link = ir.is::<For>(outer) || is_guard(ir, outer);
            if !is_link || !is_perfectly_nested(ir, nest[nest.len() - 1]) {
                break;
            }
            nest.push(outer);
        }
        let all_loops = nest.iter().filter_map(|&op| ir.cast::<For>(op));
        let loops: Vec<For> = all_loops
            .filter(|&op| stores.iter().all(|store| stays(ir, store, op, innermost)))
            .collect();
        let outermost = *loops.last()?;
        let around = ir.ancestors(innermost).filter(|&op| ir.is::<For>(op));
        let is_float = |store: &Reference| ir.ty(store.value).as_float().is_some();
        Some(Self {
            other_loops: around.count() + 1 - loops.len(),
            is_guarded: ir.descendants(outermost).any(|op| ir.is::<If>(op)),
            is_of_floats: stores.iter().all(is_float),
            loops,
        })
    }

    pub(crate) fn outermost(&self) -> For {
        self.loops[self.loops.len() - 1]
    }

    /// The iterations of its loops together, or the greatest number if that is not known.
    pub(crate) fn terms(&self, ir: &Ir) -> u64 {
        let trips = self.loops.iter().map(|op| op.trip_count(ir));
        trips.fold(1, |terms, trips| {
            terms.saturating_mul(trips.unwrap_or(u64::MAX))
        })
    }

    /// Whether the sum is one of many side by side in a nest of three loops or more.
    pub(crate) fn is_one_of_many(&self) -> bool {
        self.other_loops > 0 && self.other_loops + self.loops.len() >= 3
    }

    /// Whether the nest is like a convolution: a plane of sums of floats, each over several loops
    /// and with a guard or more than `terms` terms. Such a sum gets no lanes from its own loops.
    pub(crate) fn is_convolution(&self, ir: &Ir, terms: u64) -> bool {
        let is_deep = self.loops.len() >= 2 && self.other_loops >= 2;
        self.is_of_floats && is_deep && (self.is_guarded || self.terms(ir) > terms)
    }
}

/// Whether `store`, which lies in the loop `innermost`, keeps to one element while `op` runs.
fn stays(ir: &Ir, store: &Reference, op: For, innermost: For) -> bool {
    let may_move = |&value: &Value| {
        let is_computed = ir.defining_op(value).is_some() && ir.is_defined_in(value, innermost);
        is_computed || value == op.counter(ir)
    };
    !store.subscripts.operands.iter().any(may_move)
}

/// Whether `op` is an `affine.if` without an `else` that encloses all the work of its block.
pub(crate) fn is_guard(ir: &Ir, op: Op) -> bool {
    let Some(conditional) = ir.cast::<If>(op) else {
        return false;
    };
    let otherwise = ir.entry_block(conditional.branch(ir, IfBranch::Else));
    let is_empty = otherwise.is_none_or(|block| ir.ops(block).count() == 1);
    is_empty && is_perfectly_nested(ir, op)
}
