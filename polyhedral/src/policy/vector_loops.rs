//! Building the loops of a [`LoopPlan`].

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::widths::{Epilogue, LoopPlan, MIN_ALIGNED_VECTORS};
use crate::cost::CostModel;
use crate::loops::{AlignmentPeeling, Interleaving, VectorForwarding, Vectorization};
use crate::nest::{AccessPlan, Pattern, most_trips};

/// Replaces the loop of `legal` by those of `plan`.
pub(super) fn build(
    ir: &mut Ir,
    legal: Vectorization,
    plan: &LoopPlan,
    model: &CostModel,
) -> Result {
    let op = legal.scalar_loop();
    let lanes = plan.width.lanes;
    if plan.tail.contains(&Epilogue::Overlapping(lanes))
        && let Some(short) = legal.version_on_length(ir, lanes)
    {
        finish(ir, legal.of_part(short), &plan.short, model)?;
    }
    if plan.is_aligned {
        run_aligned(ir, legal, plan, model)?;
    } else if most_trips(ir, op).is_none_or(|trips| trips >= lanes as i64) {
        let parts = legal.apply_with(ir, plan.width, model)?;
        let mut main = parts.main;
        while let Some(forwarding) = main.and_then(|main| VectorForwarding::check(ir, main).ok()) {
            main = Some(forwarding.apply(ir)?);
        }
        if parts.remainder.is_none() {
            return Ok(());
        }
    }
    finish(ir, legal, &plan.tail, model)
}

/// Gives the iterations of the loop of `rest` to the loops of `tail`.
fn finish(ir: &mut Ir, rest: Vectorization, tail: &[Epilogue], model: &CostModel) -> Result {
    for &epilogue in tail {
        match epilogue {
            Epilogue::Whole(lanes) => {
                let parts = rest.apply_with(ir, Interleaving { copies: 1, lanes }, model)?;
                if parts.remainder.is_none() {
                    break;
                }
            }
            Epilogue::Masked(lanes) => rest.apply_masked(ir, lanes, model)?,
            Epilogue::Overlapping(lanes) => {
                rest.apply_overlapping(ir, lanes, rest.scalar_loop(), model)?;
            }
        }
    }
    Ok(())
}

/// Builds the main loop for long runs, in which an access is aligned and so crosses no cache line. The
/// iterations before it take one vector, if they can.
fn run_aligned(ir: &mut Ir, legal: Vectorization, plan: &LoopPlan, model: &CostModel) -> Result {
    let op = legal.scalar_loop();
    let lanes = plan.width.lanes;
    let (peeling, bits) = alignment_of(ir, op).expect("the plan has checked it");
    let elements = model.lanes(bits).unwrap_or(1).min(lanes);
    let step = plan.width.iterations() as i64;
    let parts = peeling.apply(ir, elements, step, (MIN_ALIGNED_VECTORS * lanes) as i64);
    legal
        .of_part(parts.aligned)
        .apply_with(ir, plan.width, model)?;
    let head = legal.of_part(parts.head);
    if legal.may_overlap() {
        head.apply_overlapping(ir, lanes, op, model)
    } else if let Some(Epilogue::Masked(_)) = plan.tail.last() {
        head.apply_masked(ir, lanes, model)
    } else {
        Ok(())
    }
}

/// The peeling for the first store of `op` that walks along a row, or else for the first such load,
/// and the bits of its elements.
pub(super) fn alignment_of(ir: &Ir, op: For) -> Option<(AlignmentPeeling, u32)> {
    let accesses = AccessPlan::new(ir, op);
    if accesses.depends_on_start() {
        return None;
    }
    let groups = accesses.groups().iter();
    let along_rows = groups.filter(|group| group.pattern == Pattern::Strided(1));
    let group = along_rows.min_by_key(|group| !group.is_store)?;
    let peeling = AlignmentPeeling::check(ir, op, &group.members[0].walk.reference).ok()?;
    Some((peeling, group.element.width()?))
}
