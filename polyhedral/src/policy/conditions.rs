//! Which affine conditions are taken out of loops. Each transform copies a loop, so the limits here
//! are on the growth of the code.

use terrace_dialects::affine::{For, If};
use terrace_dialects::memref::overlap::is_overlap_fallback;
use terrace_ir::prelude::*;

use super::register_tile::MAX_TILE_DEPTH;
use crate::loops::{BranchFreeVersioning, ConditionSplit, PeriodicUnroll, Unswitching};
use crate::nest::{SumNest, innermost_loops, is_innermost};

/// How many times the ops of a function may grow.
const MAX_GROWTH: usize = 3;
/// The most ops in a loop that is copied.
const MAX_NEST_OPS: usize = 256;

/// The most iterations after which a condition repeats, if its loop is unrolled by them.
const MAX_PERIOD: i64 = 8;

/// The ops that may still be added to a function.
struct GrowthBudget(usize);

impl GrowthBudget {
    /// Pays for a copy of `nest`, if it can.
    fn affords(&mut self, ir: &Ir, nest: For) -> bool {
        let size = ir.descendants(nest).take(MAX_NEST_OPS + 1).count();
        let is_affordable = size <= self.0.min(MAX_NEST_OPS);
        if is_affordable {
            self.0 -= size;
        }
        is_affordable
    }
}

/// Unswitches the conditions that are invariant in a loop, and splits an innermost loop where a
/// condition changes, or unrolls it if that repeats.
pub(super) fn move_out_of_loops(ir: &mut Ir) -> Result {
    let mut budget = GrowthBudget(MAX_GROWTH * ir.descendants(ir.root()).count());
    for op in innermost_loops(ir, ir.root()) {
        if let Ok(unroll) = PeriodicUnroll::check(ir, op, MAX_PERIOD)
            && ir
                .descendants(op)
                .nth(MAX_NEST_OPS / MAX_PERIOD as usize)
                .is_none()
        {
            unroll.apply(ir)?;
        }
    }
    let mut pending = ir.find_all::<If>();
    pending.reverse();
    while let Some(conditional) = pending.pop() {
        if ir.is_erased(conditional) {
            continue;
        }
        for changed in move_out(ir, conditional, &mut budget)? {
            let within = ir.descendants_post_order(changed).into_iter();
            pending.extend(within.filter_map(|op| ir.cast::<If>(op)));
        }
    }
    Ok(())
}

/// Returns the ops that hold the copies of the loop, if it made any.
fn move_out(ir: &mut Ir, conditional: If, budget: &mut GrowthBudget) -> Result<Vec<Op>> {
    if let Some(nest) = outermost_invariant_loop(ir, conditional)
        && let Ok(unswitching) = Unswitching::check(ir, conditional, nest)
        && budget.affords(ir, nest)
    {
        return Ok(vec![unswitching.apply(ir)?.into()]);
    }
    if let Ok(split) = ConditionSplit::check(ir, conditional)
        && is_innermost(ir, split.split_loop())
        && budget.affords(ir, split.split_loop())
    {
        let halves = split.apply(ir)?;
        return Ok(vec![halves.below.into(), halves.above.into()]);
    }
    Ok(Vec::new())
}

/// The outermost loop of step 1 that `conditional` can leave. Loops with longer steps go over
/// tiles, where a test costs nothing.
fn outermost_invariant_loop(ir: &Ir, conditional: If) -> Option<For> {
    let sides = conditional.applied(ir);
    let mut outermost = None;
    for outer in ir.ancestors(conditional) {
        if sides.varies_in(ir, outer) {
            break;
        }
        match ir.cast::<For>(outer) {
            Some(op) if op.step(ir) == 1 && op.inits(ir).is_empty() => outermost = Some(op),
            Some(op) if op.step(ir) == 1 => {}
            None if ir.is::<If>(outer) => {}
            _ => break,
        }
    }
    outermost
}

/// Where only conditionals keep a loop out of the deepest register tile, gives it a version
/// without them.
pub(super) fn make_nests_perfect(ir: &mut Ir) -> Result {
    for leaf in innermost_loops(ir, ir.root()) {
        if !ir.is_erased(leaf) {
            isolate_guarded_sum(ir, leaf)?;
        }
    }
    for leaf in innermost_loops(ir, ir.root()) {
        // It may have been in a conditional beside an earlier one.
        if ir.is_erased(leaf) {
            continue;
        }
        let Some(inner) = first_loop_around(ir, leaf, MAX_TILE_DEPTH - 2) else {
            continue;
        };
        if let Some(outer) = unit_step_parent(ir, inner)
            && outer.inits(ir).is_empty()
            && ir.descendants(outer).nth(MAX_NEST_OPS).is_none()
            && let Some(conditionals) = conditionals_beside(ir, outer, inner)
            && let Ok(versioning) = BranchFreeVersioning::check(ir, outer, &conditionals)
        {
            versioning.apply(ir)?;
        }
    }
    Ok(())
}

/// Where the two inner loops of a product lie in a conditional, as those of the lower half of an LU
/// decomposition do, gives the loop around that a version with nothing else in it.
fn isolate_guarded_sum(ir: &mut Ir, leaf: For) -> Result {
    if let Some(sum) = SumNest::of(ir, leaf)
        && let Some(inner) = unit_step_parent(ir, leaf)
        && sum.loops == [inner]
        && let Some(guard) = ir.parent_op(inner).and_then(|op| ir.cast::<If>(op))
        && let Some(outer) = ir.parent_op(guard).and_then(|op| ir.cast::<For>(op))
        && outer.step(ir) == 1
        && outer.inits(ir).is_empty()
        && ir.descendants(outer).nth(MAX_NEST_OPS).is_none()
        && !is_overlap_fallback(ir, outer.into())
        && let Ok(versioning) = BranchFreeVersioning::keeping(ir, outer, guard)
    {
        versioning.apply(ir)?;
    }
    Ok(())
}

fn unit_step_parent(ir: &Ir, op: For) -> Option<For> {
    let parent = ir.cast::<For>(ir.parent_op(op)?)?;
    (parent.step(ir) == 1).then_some(parent)
}

/// The loop so many `levels` above `op`, if each on the way is the first loop of its parent.
fn first_loop_around(ir: &Ir, mut op: For, levels: usize) -> Option<For> {
    for _ in 0..levels {
        let parent = unit_step_parent(ir, op)?;
        if ir.descendants(parent).find_map(|inner| ir.cast(inner)) != Some(op) {
            return None;
        }
        op = parent;
    }
    Some(op)
}

/// The conditionals in the body of `outer`, if `inner` is all else that matters in it.
fn conditionals_beside(ir: &Ir, outer: For, inner: For) -> Option<Vec<If>> {
    let mut conditionals = Vec::new();
    for op in ir.ops(outer.block(ir)) {
        if op != inner.into() && op != outer.terminator(ir).into() && !ir.is_total(op) {
            conditionals.push(ir.cast(op)?);
        }
    }
    Some(conditionals)
}
