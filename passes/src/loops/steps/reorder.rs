//! Changing which loop runs which iterations.

use terrace_dialects::affine::{AppliedMap, For};
use terrace_ir::prelude::*;

use crate::loops::analysis::Band;

/// Makes `band` its box, with loop number `position` doing what loop number `order[position]` did.
pub(crate) fn permute(ir: &mut Ir, band: &Band, order: &[usize]) {
    let innermost = band.loops[band.loops.len() - 1].block(ir);
    for (&op, &level) in band.loops.iter().zip(order) {
        op.set_lower(ir, &band.bounds[level].lower());
        op.set_upper(ir, &band.bounds[level].upper());
    }
    for inner in band.loops[1..].iter().rev() {
        while let Some(between) = ir.prev_op(*inner) {
            ir.move_op(between, InsertPoint::Start(innermost));
        }
    }
    let uses: Vec<Vec<Use>> = order
        .iter()
        .map(|&level| ir.uses(band.loops[level].counter(ir)).collect())
        .collect();
    for (op, uses) in band.loops.iter().zip(uses) {
        uses.into_iter()
            .for_each(|found| ir.set_operand(found.user, found.index, op.counter(ir)));
    }
}

/// Moves the iterations below `point` of a loop of step 1 into a copy before it, and returns that.
pub(crate) fn split_before(ir: &mut Ir, op: For, point: &AppliedMap) -> For {
    let copy = Builder::before(ir, op).insert_clone(op, &mut Mapping::default());
    let copy: For = ir.cast(copy).expect("a copy of a loop is a loop");
    copy.set_upper(ir, &AppliedMap::concat([&op.upper(ir), point]));
    op.set_lower(ir, &AppliedMap::concat([&op.lower(ir), point]));
    let reached = copy.results(ir).to_vec();
    op.set_inits(ir, &reached);
    copy
}

/// Makes a loop of step 1 into three: below `point`, at it and above it. Returns the first and the last.
pub(crate) fn split_at(ir: &mut Ir, op: For, point: &AppliedMap) -> [For; 2] {
    let below = split_before(ir, op, point);
    split_before(ir, op, &point.shifted(1));
    [below, op]
}
