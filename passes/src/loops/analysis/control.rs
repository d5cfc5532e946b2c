//! Whether the iterations of a loop take one path through its body, or can be made to.

use terrace_dialects::affine::For;
use terrace_dialects::scf;
use terrace_ir::prelude::*;

use super::{Reference, Stride, is_lane_type};

/// The loops and conditionals within `outer` whose bounds or conditions may differ between its iterations.
fn divergent_ops(ir: &Ir, outer: For) -> impl Iterator<Item = Op> {
    let mut uniform = SideTable::<Value, bool>::default();
    ir.descendants(outer).filter(move |&op| {
        let is_uniform = |value: &Value| uniform[*value] || !ir.is_defined_in(*value, outer);
        if let Some(inner) = ir.cast::<For>(op) {
            let has_uniform_bounds = inner
                .lower_inputs(ir)
                .iter()
                .chain(inner.upper_inputs(ir))
                .all(is_uniform);
            uniform[inner.counter(ir)] = true;
            return !has_uniform_bounds;
        }
        let has_uniform_operands = ir.operands(op).iter().all(is_uniform);
        if has_uniform_operands && ir.has_trait(op, Trait::Pure) && ir.regions(op).is_empty() {
            ir.results(op)
                .iter()
                .for_each(|&result| uniform[result] = true);
        }
        !has_uniform_operands && !ir.regions(op).is_empty()
    })
}

/// Whether all iterations of `outer` take one path through its body, so that they can run side by side.
pub(crate) fn has_uniform_control(ir: &Ir, outer: For) -> bool {
    divergent_ops(ir, outer).next().is_none()
}

/// Whether, wherever iterations of the innermost loop `outer` part, all can run both branches, each under a mask.
/// With `has_masks`, the target can load and store under one.
pub(crate) fn has_maskable_control(ir: &Ir, outer: For, has_masks: bool) -> bool {
    let is_maskable = |op: Op| match Reference::of(ir, op) {
        Some(reference) => {
            let ty = ir.ty(reference.value);
            match reference.stride(ir, outer.counter(ir), |value| {
                ir.is_defined_in(value, outer)
            }) {
                Stride::Unit => has_masks && is_lane_type(ty) && ty.width() >= Some(32),
                // A branch with such a load is skipped unless some lane takes it.
                Stride::Zero => !reference.is_store,
                Stride::Backward | Stride::Other => false,
            }
        }
        None => {
            ir.is_total(op) || ir.has_trait(op, Trait::Terminator) || !ir.regions(op).is_empty()
        }
    };
    divergent_ops(ir, outer).all(|op| ir.is::<scf::If>(op) && ir.descendants(op).all(is_maskable))
}
