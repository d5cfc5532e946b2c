//! The ops of `dsp`, spelled out in `arith` for a target that lacks them.
//!
//! ```text
//! dsp.addui_sat x, y   =>   x + minui(y, ~x)          dsp.absdiffui x, y   =>   maxui(x, y) - minui(x, y)
//! ```

use terrace_dialects::arith::IntPredicate::Slt;
use terrace_dialects::arith::*;
use terrace_dialects::dsp::*;
use terrace_dialects::math;
use terrace_ir::Signedness::{Signed, Unsigned};
use terrace_ir::prelude::*;
use terrace_passes::analysis::Interval;
use terrace_passes::narrowing::resize;

use super::Legality;
use super::expand::{Binary, compare, width_of, with};

/// Narrower numbers have this many bits in a register anyway.
const SCALAR_BITS: u32 = 32;

/// Whether `op` is of the dialect `dsp`.
pub(super) fn is_dsp(ir: &Ir, op: Op) -> bool {
    ir.name(op).starts_with("dsp.")
}

/// Builds a value that equals the result of `op`, if that is of `dsp`.
pub(super) fn expand(b: &mut Builder<'_>, op: Op, target: &impl Legality) -> Option<Value> {
    let kind = b.kind(op);
    let is = |candidate: fn() -> OpKind| kind == candidate();
    let (x, y) = match *b.operands(op) {
        [x] if is(ByteSwap::kind) => return Some(swap_bytes(b, x)),
        [x, y] => (x, y),
        _ => return None,
    };
    if b.ty(x).width().is_some_and(|bits| bits < SCALAR_BITS)
        && let Some(result) = widened(b, kind, [x, y])
    {
        return Some(result);
    }
    Some(if is(AddSatUI::kind) {
        let room = with(b, XOrI::build, x, -1);
        let addend = MinUI::build(b, y, room);
        AddI::build(b, x, addend)
    } else if is(SubSatUI::kind) {
        let greater = MaxUI::build(b, x, y);
        SubI::build(b, greater, y)
    } else if is(AddSatSI::kind) {
        let sum = AddI::build(b, x, y);
        saturate(b, x, sum, [y, sum])
    } else if is(SubSatSI::kind) {
        let difference = SubI::build(b, x, y);
        saturate(b, x, difference, [x, y])
    } else if is(AvgFloorUI::kind) && target.has_instruction(AvgCeilUI::kind(), b.ty(x)) {
        let ceiling = AvgCeilUI::build(b, x, y);
        let differing = XOrI::build(b, x, y);
        let odd = with(b, AndI::build, differing, 1);
        SubI::build(b, ceiling, odd)
    } else if is(AvgFloorUI::kind) {
        average(b, [x, y], [AndI::build, ShRUI::build, AddI::build])
    } else if is(AvgFloorSI::kind) {
        average(b, [x, y], [AndI::build, ShRSI::build, AddI::build])
    } else if is(AvgCeilUI::kind) {
        average(b, [x, y], [OrI::build, ShRUI::build, SubI::build])
    } else if is(AvgCeilSI::kind) {
        average(b, [x, y], [OrI::build, ShRSI::build, SubI::build])
    } else if is(AbsDiffSI::kind) {
        distance(b, [x, y], [MaxSI::build, MinSI::build])
    } else if is(AbsDiffUI::kind) {
        distance(b, [x, y], [MaxUI::build, MinUI::build])
    } else if is(MulHighSI::kind) {
        multiply_high(b, [x, y], Signed, target)
    } else if is(MulHighUI::kind) {
        multiply_high(b, [x, y], Unsigned, target)
    } else if is(MulFixed::kind) {
        multiply_fractions(b, x, y)
    } else if is(RotateLeft::kind) {
        rotate_left(b, x, y)
    } else if is(Dot2::kind) {
        sum_over(b, [(x, Signed), (y, Signed)], 2, [MulI::build, AddI::build])
    } else if is(Dot2Sat::kind) {
        sum_over(
            b,
            [(x, Unsigned), (y, Signed)],
            2,
            [MulI::build, AddSatSI::build],
        )
    } else if is(Dot4::kind) {
        sum_over(
            b,
            [(x, Unsigned), (y, Signed)],
            4,
            [MulI::build, AddI::build],
        )
    } else if is(SumAbsDiff8::kind) {
        sum_over(
            b,
            [(x, Unsigned), (y, Unsigned)],
            8,
            [AbsDiffSI::build, AddI::build],
        )
    } else {
        return None;
    })
}

/// The plain arithmetic that an op of `kind` stands for, if that is shorter in a wider type.
fn widened(b: &mut Builder<'_>, kind: OpKind, operands: [Value; 2]) -> Option<Value> {
    let is = |kinds: &[OpKind]| kinds.contains(&kind);
    let signedness = if is(&ops![AddSatUI, AvgFloorUI, AvgCeilUI, AbsDiffUI]) {
        Unsigned
    } else if is(&ops![
        AddSatSI, SubSatSI, AvgFloorSI, AvgCeilSI, AbsDiffSI, MulFixed
    ]) {
        Signed
    } else {
        return None;
    };
    let bits = width_of(b, operands[0]);
    let [x, y] = operands.map(|it| resize(b, it, SCALAR_BITS, signedness));
    let mut wide = if is(&ops![SubSatSI, AbsDiffSI, AbsDiffUI]) {
        SubI::build(b, x, y)
    } else if is(&ops![MulFixed]) {
        let product = MulI::build(b, x, y);
        with(b, ShRSI::build, product, (bits - 2).into())
    } else {
        AddI::build(b, x, y)
    };
    if is(&ops![AvgCeilSI, AvgCeilUI, MulFixed]) {
        wide = with(b, AddI::build, wide, 1);
    }
    let (least, most) = Interval::limits(bits, signedness);
    if is(&ops![AddSatSI, SubSatSI]) {
        wide = with(b, MaxSI::build, wide, least as i64);
    }
    wide = if is(&ops![AddSatSI, SubSatSI, AddSatUI]) {
        with(b, MinSI::build, wide, most as i64)
    } else if is(&ops![AbsDiffSI, AbsDiffUI]) {
        math::AbsI::build(b, wide)
    } else {
        with(b, ShRSI::build, wide, 1)
    };
    Some(resize(b, wide, bits, signedness))
}

/// All ones if `value` is negative, and otherwise zero.
pub(super) fn sign_of(b: &mut Builder<'_>, value: Value) -> Value {
    let top = width_of(b, value) - 1;
    with(b, ShRSI::build, value, top.into())
}

/// `wrapped`, unless it overflows: then its sign differs from that of `first`, as those of `pair`
/// do, and the limit on the side of `first` takes its place.
fn saturate(b: &mut Builder<'_>, first: Value, wrapped: Value, pair: [Value; 2]) -> Value {
    let changed = XOrI::build(b, first, wrapped);
    let opposed = XOrI::build(b, pair[0], pair[1]);
    let both = AndI::build(b, changed, opposed);
    let overflows = compare(b, Slt, both, 0);
    let sign = sign_of(b, first);
    let greatest = i64::MAX >> (64 - width_of(b, first));
    let limit = with(b, XOrI::build, sign, greatest);
    Select::build(b, overflows, limit, wrapped)
}

/// `x + y` is `2 * (x & y) + (x ^ y)`, and also `2 * (x | y) - (x ^ y)`.
fn average(b: &mut Builder<'_>, [x, y]: [Value; 2], [merge, halve, adjust]: [Binary; 3]) -> Value {
    let merged = merge(b, x, y);
    let differing = XOrI::build(b, x, y);
    let half = with(b, halve, differing, 1);
    adjust(b, merged, half)
}

fn distance(b: &mut Builder<'_>, [x, y]: [Value; 2], [max, min]: [Binary; 2]) -> Value {
    let greater = max(b, x, y);
    let lesser = min(b, x, y);
    SubI::build(b, greater, lesser)
}

fn multiply_high(
    b: &mut Builder<'_>,
    [x, y]: [Value; 2],
    signedness: Signedness,
    target: &impl Legality,
) -> Value {
    let bits = width_of(b, x);
    if bits < 32 {
        let [x, y] = [x, y].map(|it| resize(b, it, 2 * bits, signedness));
        let product = MulI::build(b, x, y);
        let high = with(b, ShRUI::build, product, bits.into());
        return resize(b, high, bits, signedness);
    }
    if signedness == Unsigned {
        return MulUIExtended::build(b, x, y).high(b);
    }
    if !target.has_instruction(MulHighUI::kind(), b.ty(x)) {
        return MulSIExtended::build(b, x, y).high(b);
    }
    // Read as unsigned, a negative factor adds the other one to the high half.
    let mut high = MulHighUI::build(b, x, y);
    for (factor, other) in [(x, y), (y, x)] {
        let sign = sign_of(b, factor);
        let excess = AndI::build(b, sign, other);
        high = SubI::build(b, high, excess);
    }
    high
}

/// Twice the high half of the product, and the two top bits of the low half rounded to one.
fn multiply_fractions(b: &mut Builder<'_>, x: Value, y: Value) -> Value {
    let bits = i64::from(width_of(b, x));
    let high = MulHighSI::build(b, x, y);
    let low = MulI::build(b, x, y);
    let top_bits = with(b, ShRUI::build, low, bits - 2);
    let biased = with(b, AddI::build, top_bits, 1);
    let rounded = with(b, ShRUI::build, biased, 1);
    let doubled = AddI::build(b, high, high);
    AddI::build(b, doubled, rounded)
}

fn rotate_left(b: &mut Builder<'_>, value: Value, amount: Value) -> Value {
    let ty = b.ty(value);
    let mask = i64::from(width_of(b, value)) - 1;
    let [up, down] = match splat_int(b, amount) {
        Some(known) => [known, known.wrapping_neg()].map(|it| int(b, it & mask, ty)),
        None => {
            let nothing = zero(b, ty);
            let opposite = SubI::build(b, nothing, amount);
            [amount, opposite].map(|it| with(b, AndI::build, it, mask))
        }
    };
    let raised = ShLI::build(b, value, up);
    let wrapped = ShRUI::build(b, value, down);
    OrI::build(b, raised, wrapped)
}

/// Swaps neighbouring bytes, then pairs of them, and so on.
fn swap_bytes(b: &mut Builder<'_>, mut value: Value) -> Value {
    let bits = width_of(b, value);
    for distance in [8_u32, 16, 32].into_iter().filter(|&it| it < bits) {
        let lower_halves = Int::new(u64::MAX / ((1 << distance) + 1), bits).signed();
        let lower = with(b, AndI::build, value, lower_halves);
        let raised = with(b, ShLI::build, lower, distance.into());
        let shifted = with(b, ShRUI::build, value, distance.into());
        let lowered = with(b, AndI::build, shifted, lower_halves);
        value = OrI::build(b, raised, lowered);
    }
    value
}

/// One of the `count` parts of each lane of `whole`, extended to the whole lane.
pub(super) fn part_of(
    b: &mut Builder<'_>,
    (whole, signedness): (Value, Signedness),
    index: i64,
    count: i64,
) -> Value {
    let width = i64::from(width_of(b, whole));
    let bits = width / count;
    if index == 0 && signedness == Unsigned {
        return with(b, AndI::build, whole, (1 << bits) - 1);
    }
    let raised = match width - (index + 1) * bits {
        0 => whole,
        above => with(b, ShLI::build, whole, above),
    };
    let lower: Binary = match signedness {
        Signed => ShRSI::build,
        _ => ShRUI::build,
    };
    with(b, lower, raised, width - bits)
}

/// Cuts both operands into `count` parts, and adds up a term of each pair.
fn sum_over(
    b: &mut Builder<'_>,
    operands: [(Value, Signedness); 2],
    count: i64,
    [term, add]: [Binary; 2],
) -> Value {
    let mut sum = None;
    for index in 0..count {
        let [lhs, rhs] = operands.map(|operand| part_of(b, operand, index, count));
        let next = term(b, lhs, rhs);
        sum = Some(sum.map_or(next, |sum| add(b, sum, next)));
    }
    sum.expect("there are parts")
}
