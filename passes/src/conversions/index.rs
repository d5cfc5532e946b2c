//! Building `index` arithmetic that leaves out what is known, so that even unoptimised code is not full of `x * 1`.

use terrace_dialects::arith::{self, AddI, MulI};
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
    factors.iter().fold(one, |product, &factor| mul(builder, product, factor))
}

/// `start + Σ lhs × rhs`.
pub(super) fn add_products(builder: &mut Builder<'_>, start: Value, lhs: &[Value], rhs: &[Value]) -> Value {
    lhs.iter().zip(rhs).fold(start, |sum, (&lhs, &rhs)| {
        let term = mul(builder, lhs, rhs);
        add(builder, sum, term)
    })
}
