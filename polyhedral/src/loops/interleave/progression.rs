//! The counter as a number: the lanes of an arithmetic progression are built in its own type, from
//! the first of them.
//!
//! ```text
//! i32(i) * 3 + k    =>    splat(i32(i) * 3 + k) + [0, 3, 6, 9]
//! ```

use terrace_dialects::arith::{AddI, MulI, TruncI};
use terrace_dialects::vector::Broadcast;
use terrace_ir::prelude::*;

use super::carried::lane_constant;
use super::copy::BodyCopy;
use crate::loops::edit::evaluate;
use crate::nest::Formula;

/// Where a copy starts: the old `counter` is `base + offset` in its first lane.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) counter: Value,
    /// The same in all copies, so that they can share one broadcast.
    pub(super) base: Value,
    pub(super) offset: usize,
}

/// Builds the lanes that `value`, whose op is being copied, has in `copy`, if it is a progression.
pub(super) fn build(
    builder: &mut Builder<'_>,
    copy: &BodyCopy,
    origin: Origin,
    value: Value,
) -> Option<Value> {
    let varies = |other: Value| other == value || copy.varies(other);
    let formula = Formula::of(builder, value, origin.counter, &varies)?;
    let step = formula.step(builder)?;
    let mut mapping = Mapping::default();
    for &input in &formula.inputs {
        mapping.insert(input, copy.in_lane(builder, input, 0));
    }
    mapping.insert(origin.counter, origin.base);
    let first = evaluate(builder, &formula, mapping);

    let element = builder.ty(value);
    let ty = copy.widened_type(element);
    let distance = |lane: u64| (origin.offset as u64 + lane).wrapping_mul(step.constant as u64);
    let mut distances = lane_constant(builder, ty, distance);
    if let Some(factor) = step.factor {
        let mut factor = copy.in_lane(builder, factor, 0);
        if builder.ty(factor) != element {
            factor = TruncI::build(builder, factor, element);
        }
        let factors = Broadcast::build(builder, factor, ty);
        distances = MulI::build(builder, distances, factors);
    }
    let firsts = Broadcast::build(builder, first, ty);
    Some(AddI::build(builder, firsts, distances))
}
