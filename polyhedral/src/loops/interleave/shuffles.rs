//! Building the shuffles that carry lanes between their order in memory and in the loop.

use terrace_dialects::arith::{self, CmpI, Constant, ExtSI, IntPredicate};
use terrace_dialects::vector::Shuffle;
use terrace_ir::prelude::*;

/// The constant vector of these `numbers`, which are of the type `element`.
pub(super) fn integers(
    builder: &mut Builder<'_>,
    numbers: impl Iterator<Item = i64>,
    element: Type,
) -> Value {
    let bits: Vec<u64> = numbers.map(|number| number as u64).collect();
    let ty = Type::vector(&[bits.len() as i64], element);
    Constant::build(builder, Attr::dense(ty, bits))
}

/// The lanes of `vector` at these `positions`.
pub(in crate::loops) fn pick(
    builder: &mut Builder<'_>,
    vector: Value,
    positions: impl Iterator<Item = usize>,
) -> Value {
    let positions: Vec<usize> = positions.collect();
    if positions.iter().copied().eq(0..builder.ty(vector).lanes()) {
        return vector;
    }
    shuffle(builder, vector, vector, positions.into_iter())
}

/// The lanes of all `vectors`, one after another.
pub(in crate::loops) fn concatenate(builder: &mut Builder<'_>, vectors: &[Value]) -> Value {
    if let &[only] = vectors {
        return only;
    }
    let (low, high) = vectors.split_at(vectors.len().div_ceil(2));
    let low = concatenate(builder, low);
    let high = concatenate(builder, high);
    let lanes = builder.ty(low).lanes() + builder.ty(high).lanes();
    shuffle(builder, low, high, 0..lanes)
}

/// The lanes of `vector` in the opposite order.
pub(super) fn reverse(builder: &mut Builder<'_>, vector: Value) -> Value {
    let ty = builder.ty(vector);
    let positions = (0..ty.lanes()).rev();
    if ty.scalar() != Type::i1() {
        return pick(builder, vector, positions);
    }
    let lanes: Vec<_> = positions.map(Some).collect();
    spread_mask(builder, vector, &lanes, Type::i32())
}

/// A mask for numbers of the type `element`. Each has that one of the `lanes` of `mask`, or is off.
pub(super) fn spread_mask(
    builder: &mut Builder<'_>,
    mask: Value,
    lanes: &[Option<usize>],
    element: Type,
) -> Value {
    let count = builder.ty(mask).lanes();
    if lanes.iter().copied().eq((0..count).map(Some)) {
        return mask;
    }
    // Processors shuffle numbers, and not the bits of masks.
    let number = Type::int(element.width().expect("a lane has a width"));
    let ty = builder.ty(mask).with_scalar(number);
    let numbers = ExtSI::build(builder, mask, ty);
    let off = arith::zero(builder, ty);
    let positions = lanes.iter().map(|lane| lane.unwrap_or(count));
    let spread = shuffle(builder, numbers, off, positions);
    let zero = arith::zero(builder, builder.ty(spread));
    CmpI::build(builder, IntPredicate::Slt, spread, zero)
}

fn shuffle(
    builder: &mut Builder<'_>,
    first: Value,
    second: Value,
    positions: impl Iterator<Item = usize>,
) -> Value {
    let positions: Box<[i64]> = positions.map(|position| position as i64).collect();
    let ty = Type::vector(&[positions.len() as i64], builder.ty(first).scalar());
    Shuffle::build(builder, first, second, positions, ty)
}
