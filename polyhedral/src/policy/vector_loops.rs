//! Building the loops of a [`LoopPlan`].

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::widths::{Epilogue, LoopPlan, MIN_ALIGNED_VECTORS};
use crate::cost::CostModel;
use crate::loops::{AlignmentPeeling, Interleaving, Vectorization};
use crate::nest::{AccessPlan, Pattern, Reference, most_trips};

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
    let fills_a_vector = most_trips(ir, op).is_none_or(|trips| trips >= lanes as i64);
    if plan.is_aligned {
        align(ir, legal, plan, model)?;
    }
    if fills_a_vector && legal.apply_with(ir, plan.width, model)?.remainder.is_none() {
        return Ok(());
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

/// Peels off the iterations before a store of the loop is aligned, so that it crosses no cache line
/// from then on. They take one vector, if they can.
fn align(ir: &mut Ir, legal: Vectorization, plan: &LoopPlan, model: &CostModel) -> Result {
    let op = legal.scalar_loop();
    let lanes = plan.width.lanes;
    let Some(store) = store_to_align(ir, op) else {
        return Ok(());
    };
    let bits = ir.ty(store.value).width().unwrap_or(64);
    let elements = model.lanes(bits).unwrap_or(1).min(lanes);
    let Ok(peeling) = AlignmentPeeling::check(ir, op, &store) else {
        return Ok(());
    };
    let head = legal.of_part(peeling.apply(ir, elements, (MIN_ALIGNED_VECTORS * lanes) as i64));
    if legal.may_overlap() {
        head.apply_overlapping(ir, lanes, op, model)
    } else if let Some(Epilogue::Masked(_)) = plan.tail.last() {
        head.apply_masked(ir, lanes, model)
    } else {
        Ok(())
    }
}

/// The first store of `op` that walks along a row, unless a load depends on where the loop starts.
fn store_to_align(ir: &Ir, op: For) -> Option<Reference> {
    let accesses = AccessPlan::new(ir, op);
    if accesses.depends_on_start() {
        return None;
    }
    let mut groups = accesses.groups().iter();
    let store = groups.find(|group| group.is_store && group.pattern == Pattern::Strided(1))?;
    Some(store.members[0].walk.reference.clone())
}
