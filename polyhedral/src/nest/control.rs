//! Divergence: whether the iterations of a loop take one path through its body, or can be made to.

use terrace_dialects::affine::For;
use terrace_dialects::arith::{CeilDivSI, CeilDivUI, DivSI, DivUI, FloorDivSI, RemSI, RemUI};
use terrace_ir::prelude::*;
use terrace_ir::target::Masking;

use super::{AccessPlan, CarriedValues, Construct, has_vector_form};

/// The loops and branches within `outer` whose bounds or conditions may differ between its
/// iterations.
fn divergent_ops(ir: &Ir, outer: For) -> Vec<Op> {
    let mut divergent = Vec::new();
    let mut uniform = SideTable::<Value, bool>::default();
    for op in ir.descendants(outer) {
        let is_uniform = |value: &Value| uniform[*value] || !ir.is_defined_in(*value, outer);
        if ir.regions(op).is_empty() {
            if ir.has_trait(op, Trait::Pure) && ir.operands(op).iter().all(is_uniform) {
                for &result in ir.results(op) {
                    uniform[result] = true;
                }
            }
        } else if let Ok(Construct::Loop { ranges, .. }) = Construct::of(ir, op) {
            let bounds = ranges.iter().flat_map(|range| [&range.lower, &range.upper]);
            if !bounds.flat_map(|bound| &bound.operands).all(is_uniform) {
                divergent.push(op);
            }
            for range in &ranges {
                uniform[range.counter] = true;
            }
        } else if !ir.operands(op).iter().all(is_uniform) {
            divergent.push(op);
        }
    }
    divergent
}

/// Whether all iterations of `outer` take one path through its body, so that they can run side by
/// side.
pub(crate) fn has_uniform_control(ir: &Ir, outer: For) -> bool {
    divergent_ops(ir, outer).is_empty()
}

/// Whether, wherever iterations of the innermost loop `outer` part, all can run both branches, each
/// under a mask.
pub(crate) fn has_maskable_control(ir: &Ir, outer: For, masking: Masking) -> bool {
    let branches = divergent_ops(ir, outer);
    if branches.is_empty() {
        return true;
    }
    let plan = AccessPlan::new(ir, outer);
    let needs_masked_access = |op: Op| plan.group_of(op).is_some() && !plan.is_uniform(ir, op);
    let can_run = |op: Op| {
        is_maskable(ir, op, &plan) && (masking != Masking::None || !needs_masked_access(op))
    };
    branches.into_iter().all(|branch| {
        matches!(Construct::of(ir, branch), Ok(Construct::DataBranch))
            && ir.descendants(branch).all(can_run)
    })
}

/// Whether all of `op`, which may have lanes, can also run with its last lanes off.
pub(crate) fn is_maskable_loop(ir: &Ir, op: For) -> bool {
    let plan = AccessPlan::new(ir, op);
    CarriedValues::of(ir, op).is_some_and(|values| values.allows_masked_tail())
        && ir
            .descendants(op)
            .all(|inner| is_maskable(ir, inner, &plan))
}

/// Whether `op` can run for all lanes although some are off.
fn is_maskable(ir: &Ir, op: Op, plan: &AccessPlan) -> bool {
    let is_structure = ir.has_trait(op, Trait::Terminator) || !ir.regions(op).is_empty();
    // What all lanes share runs only if some lane is on.
    if is_structure || plan.is_uniform(ir, op) {
        return true;
    }
    match plan.group(op) {
        Some(group) => group.is_maskable(),
        None => ir.is_total(op) || is_integer_division(ir, op) && has_vector_form(ir, op),
    }
}

/// Whether `op` is a division or a remainder, which cannot trap if its last operand is 1.
pub(crate) fn is_integer_division(ir: &Ir, op: Op) -> bool {
    let kinds = ops![DivSI, DivUI, RemSI, RemUI, CeilDivSI, CeilDivUI, FloorDivSI];
    kinds.contains(&ir.kind(op))
}
