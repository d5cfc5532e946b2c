//! Divergence: whether the iterations of a loop take one path through its body, or can be made to.

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;
use terrace_ir::target::Masking;

use super::{Construct, Reference, Stride, is_lane_type};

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
    divergent_ops(ir, outer).into_iter().all(|branch| {
        matches!(Construct::of(ir, branch), Ok(Construct::DataBranch))
            && ir
                .descendants(branch)
                .all(|op| is_maskable(ir, op, outer, masking))
    })
}

/// Whether `op` can run for all lanes of `outer` although some are off.
fn is_maskable(ir: &Ir, op: Op, outer: For, masking: Masking) -> bool {
    let Some(reference) = Reference::of(ir, op) else {
        let is_structure = ir.has_trait(op, Trait::Terminator) || !ir.regions(op).is_empty();
        return is_structure || ir.is_total(op);
    };
    let ty = ir.ty(reference.value);
    match reference.stride_in(ir, outer, outer.counter(ir)) {
        Stride::Unit => match masking {
            Masking::VectorRegisters => is_lane_type(ty) && ty.width() >= Some(32),
            Masking::MaskRegisters => is_lane_type(ty),
            _ => false,
        },
        // A branch with such a load is skipped unless some lane takes it.
        Stride::Zero => !reference.is_store,
        Stride::Backward | Stride::Other => false,
    }
}
