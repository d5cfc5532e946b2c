//! What the loop passes know of a nest. It needs no solver, so it is cheap enough for every loop of a program.

mod band;
mod constraints;
mod control;
mod dependence;
mod held;
mod reduction;
mod reference;

pub(super) use band::{Band, Span, most_trips};
pub(super) use control::{has_maskable_control, has_uniform_control};
pub(super) use dependence::Dependences;
pub(super) use held::Held;
pub(super) use reduction::Accumulation;
pub(super) use reference::{Reference, Stride, references, slope};
use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

/// The loops within `op` that hold no other, in order.
pub(super) fn innermost_loops(ir: &Ir, op: impl Into<Op>) -> Vec<For> {
    let op = op.into();
    let loops = std::iter::once(op)
        .chain(ir.descendants(op))
        .filter_map(|op| ir.cast(op));
    loops.filter(|&op| is_innermost(ir, op)).collect()
}

pub(super) fn is_innermost(ir: &Ir, op: For) -> bool {
    !ir.descendants(op)
        .any(|inner| ir.implements::<dyn LoopLike>(inner))
}

/// The loop whose counter `value` is.
pub(super) fn loop_of_counter(ir: &Ir, value: Value) -> Option<For> {
    let ValueDef::Argument(block, 0) = ir.def(value) else {
        return None;
    };
    ir.cast(ir.block_owner(block)?)
}

/// Whether vectors of `ty` fill registers and memory without gaps.
pub(super) fn is_lane_type(ty: Type) -> bool {
    let is_float = matches!(ty.as_float(), Some(FloatKind::F32 | FloatKind::F64));
    is_float || ty.is_signless_or_index() && matches!(ty.width(), Some(8 | 16 | 32 | 64))
}

/// Whether one op on vectors does the work of `op` for several lanes.
pub(super) fn widens(ir: &Ir, op: Op) -> bool {
    let fits = |&value: &Value| is_lane_type(ir.ty(value)) || ir.ty(value) == Type::i1();
    ir.has_trait(op, Trait::Elementwise) && ir.operands(op).iter().chain(ir.results(op)).all(fits)
}

/// Whether every value within `outer` can be given one number for each lane.
pub(super) fn has_only_numbers(ir: &Ir, outer: For) -> bool {
    ir.descendants(outer).all(|op| {
        let fits = |ty: Type| match ir.regions(op).is_empty() {
            true => is_lane_type(ty) || ty == Type::i1() || ty.is_index(),
            false => is_lane_type(ty),
        };
        ir.results(op).iter().all(|&result| fits(ir.ty(result)))
            && ir
                .interface::<dyn MemoryAccess>(op)
                .and_then(|op| op.access(ir))
                .is_none_or(|access| fits(ir.ty(access.value)))
    })
}
