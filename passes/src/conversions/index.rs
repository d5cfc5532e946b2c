//! Building `index` arithmetic that leaves out what is known, so that even unoptimised code is not
//! full of `x * 1`.

use terrace_dialects::arith::{self, AddI, CmpI, DivUI, IntPredicate, MaxUI, MulI, OrI};
use terrace_ir::prelude::*;

pub(super) fn add(builder: &mut Builder<'_>, lhs: Value, rhs: Value) -> Value {
    match (builder.constant_int(lhs), builder.constant_int(rhs)) {
        (_, Some(0)) => lhs,
        (Some(0), _) => rhs,
        (Some(lhs), Some(rhs)) => arith::index(builder, lhs.wrapping_add(rhs)),
        _ => AddI::build(builder, lhs, rhs),
    }
}

pub(super) fn mul(builder: &mut Builder<'_>, lhs: Value, rhs: Value) -> Value {
    match (builder.constant_int(lhs), builder.constant_int(rhs)) {
        (_, Some(1)) | (Some(0), _) => lhs,
        (Some(1), _) | (_, Some(0)) => rhs,
        (Some(lhs), Some(rhs)) => arith::index(builder, lhs.wrapping_mul(rhs)),
        _ => MulI::build(builder, lhs, rhs),
    }
}

pub(super) fn scale(builder: &mut Builder<'_>, value: Value, factor: i64) -> Value {
    let factor = arith::index(builder, factor);
    mul(builder, value, factor)
}

pub(super) fn product(builder: &mut Builder<'_>, factors: &[Value]) -> Value {
    let one = arith::index(builder, 1);
    factors
        .iter()
        .fold(one, |product, &factor| mul(builder, product, factor))
}

/// Whether the product of unsigned `factors` is at most `limit`, however much it would wrap. `None`
/// if it always is.
pub(super) fn product_is_within(
    builder: &mut Builder<'_>,
    factors: &[Value],
    limit: i64,
) -> Option<Value> {
    let mut room = limit.cast_unsigned();
    let mut unknown = Vec::new();
    for &factor in factors {
        match builder.constant_int(factor) {
            Some(known) => room = room.checked_div(known.cast_unsigned())?,
            None => unknown.push(factor),
        }
    }
    if unknown.is_empty() && room > 0 {
        return None;
    }
    // Dividing the limit by all factors but one cannot overflow, as multiplying them could.
    let mut room = arith::index(builder, room.cast_signed());
    let zero = arith::index(builder, 0);
    let one = arith::index(builder, 1);
    let last = unknown.pop().unwrap_or(one);
    for &factor in &unknown {
        let divisor = MaxUI::build(builder, factor, one);
        room = DivUI::build(builder, room, divisor);
    }
    let mut fits = CmpI::build(builder, IntPredicate::Ule, last, room);
    for factor in unknown {
        let is_empty = CmpI::build(builder, IntPredicate::Eq, factor, zero);
        fits = OrI::build(builder, fits, is_empty);
    }
    Some(fits)
}

/// `start + Σ lhs × rhs`.
pub(super) fn add_products(
    builder: &mut Builder<'_>,
    start: Value,
    lhs: &[Value],
    rhs: &[Value],
) -> Value {
    let mut sum = start;
    for (&lhs, &rhs) in lhs.iter().zip(rhs) {
        let term = mul(builder, lhs, rhs);
        sum = add(builder, sum, term);
    }
    sum
}
