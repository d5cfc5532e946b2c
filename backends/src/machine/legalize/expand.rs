//! Expansion: ops spelled out in simpler ones, for numbers and vectors alike.
//!
//! ```text
//! minsi x, y   =>   select (x < y), x, y          isnan x   =>   cmpf uno, x, x
//! ```

use terrace_dialects::arith::FloatPredicate::{self, Oeq, Oge, Ogt, Olt, Uno};
use terrace_dialects::arith::IntPredicate::{self, Eq, Ne, Sgt, Slt, Ugt, Ult};
use terrace_dialects::arith::*;
use terrace_dialects::{math, vector};
use terrace_ir::prelude::*;

use super::{Legality, expand_dsp, expand_lanes};

pub(super) type Binary = fn(&mut Builder<'_>, Value, Value) -> Value;

/// Builds values that equal the results of `op`, if there is a way.
pub(super) fn expand(
    builder: &mut Builder<'_>,
    op: Op,
    target: &impl Legality,
) -> Option<Vec<Value>> {
    if expand_dsp::is_dsp(builder, op) {
        return Some(vec![expand_dsp::expand(builder, op, target)?]);
    }
    if let Some(values) = expand_lanes::expand(builder, op, target) {
        return Some(values);
    }
    let kind = builder.kind(op);
    let operands = builder.operands(op).to_vec();
    let ty = builder.ty(*builder.results(op).first()?);
    let b = builder;
    let result = match operands[..] {
        [] => Constant::build(b, b.constant(b.results(op)[0])?),
        [x] if kind == math::Rsqrt::kind() => {
            let one = float(b, 1.0, ty);
            let root = math::Sqrt::build(b, x);
            DivF::build(b, one, root)
        }
        [x] if kind == math::IsNaN::kind() => CmpF::build(b, Uno, x, x),
        [x] if kind == math::IsInf::kind() => magnitude_is(b, x, Oeq, f64::INFINITY),
        [x] if kind == math::IsFinite::kind() => magnitude_is(b, x, Olt, f64::INFINITY),
        [x] if kind == math::IsNormal::kind() => {
            let least = if b.ty(x).scalar() == Type::f64() {
                f64::MIN_POSITIVE
            } else {
                f32::MIN_POSITIVE.into()
            };
            let is_finite = magnitude_is(b, x, Olt, f64::INFINITY);
            let is_large = magnitude_is(b, x, Oge, least);
            AndI::build(b, is_finite, is_large)
        }
        [x] if kind == math::CountOnes::kind() => count_ones(b, x),
        [x] if kind == UIToFP::kind() => unsigned_to_float(b, x, ty),
        [x] if kind == FPToUI::kind() => float_to_unsigned(b, x, ty),
        [mask] if kind == ExtUI::kind() => {
            let ones = ExtSI::build(b, mask, ty);
            with(b, AndI::build, ones, 1)
        }
        [x, y] if kind == MinSI::kind() => choose(b, Slt, x, y),
        [x, y] if kind == MaxSI::kind() => choose(b, Sgt, x, y),
        [x, y] if kind == MinUI::kind() => choose(b, Ult, x, y),
        [x, y] if kind == MaxUI::kind() => choose(b, Ugt, x, y),
        [x, y] if ops![MinimumF, MaximumF, MinNumF, MaxNumF].contains(&kind) => {
            float_extremum(b, op, x, y)
        }
        [x, y] if kind == AddUIExtended::kind() => {
            let sum = AddI::build(b, x, y);
            return Some(vec![sum, CmpI::build(b, Ult, sum, x)]);
        }
        [base, power] if kind == math::FPowI::kind() => float_power(b, base, power),
        [base, power] if kind == math::IPowI::kind() => integer_power(b, base, power),
        [condition, x, y] if kind == Select::kind() => {
            let opposite = with(b, XOrI::build, condition, -1);
            let first = AndI::build(b, condition, x);
            let second = AndI::build(b, opposite, y);
            if splat_int(b, y) == Some(0) {
                first
            } else {
                OrI::build(b, first, second)
            }
        }
        [x, y, z] if kind == vector::Fma::kind() => math::Fma::build(b, x, y, z),
        [source, position] if kind == vector::Extract::kind() => {
            let mut result = vector::Extract::create(b, source, 0);
            for lane in 1..b.ty(source).lanes() {
                let is_here = compare(b, Eq, position, lane as i64);
                let found = vector::Extract::create(b, source, lane);
                result = Select::build(b, is_here, found, result);
            }
            result
        }
        [value, target, position] if kind == vector::Insert::kind() => {
            let lane = |lane| {
                let is_here = compare(b, Eq, position, lane as i64);
                let old = vector::Extract::create(b, target, lane);
                Select::build(b, is_here, value, old)
            };
            let lanes: Vec<Value> = (0..ty.lanes()).map(lane).collect();
            vector::FromElements::build(b, &lanes, ty)
        }
        _ => return None,
    };
    Some(vec![result])
}

/// `build` of a value and a constant.
pub(super) fn with(b: &mut Builder<'_>, build: Binary, value: Value, number: i64) -> Value {
    let number = int(b, number, b.ty(value));
    build(b, value, number)
}

pub(super) fn compare(
    b: &mut Builder<'_>,
    predicate: IntPredicate,
    value: Value,
    number: i64,
) -> Value {
    let number = int(b, number, b.ty(value));
    CmpI::build(b, predicate, value, number)
}

fn choose(b: &mut Builder<'_>, takes_lhs: IntPredicate, lhs: Value, rhs: Value) -> Value {
    let condition = CmpI::build(b, takes_lhs, lhs, rhs);
    Select::build(b, condition, lhs, rhs)
}

fn select_if(
    b: &mut Builder<'_>,
    predicate: FloatPredicate,
    [lhs, rhs]: [Value; 2],
    if_true: Value,
    if_false: Value,
) -> Value {
    let condition = CmpF::build(b, predicate, lhs, rhs);
    Select::build(b, condition, if_true, if_false)
}

fn magnitude_is(b: &mut Builder<'_>, value: Value, predicate: FloatPredicate, bound: f64) -> Value {
    let ty = b.ty(value);
    let magnitude = math::AbsF::build(b, value);
    let bound = float(b, bound, ty);
    CmpF::build(b, predicate, magnitude, bound)
}

pub(super) fn width_of(b: &Builder<'_>, value: Value) -> u32 {
    b.context()
        .width(b.ty(value).scalar())
        .expect("the value is of numbers")
}

fn float_extremum(b: &mut Builder<'_>, op: Op, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let flags = fastmath_of(b, op);
    let is_greater = b.is::<MaximumF>(op) || b.is::<MaxNumF>(op);
    let nan_wins = b.is::<MaximumF>(op) || b.is::<MinimumF>(op);
    let order = if is_greater { Ogt } else { Olt };
    // C's `fmax` and `fmin` raise no exception for a NaN, whereas comparing one does.
    let [lhs, rhs] = if nan_wins || flags.contains(FastMath::NO_NAN) {
        [x, y]
    } else {
        let has_nan = CmpF::build(b, Uno, x, y);
        let harmless = zero(b, ty);
        [x, y].map(|operand| Select::build(b, has_nan, harmless, operand))
    };
    let mut result = select_if(b, order, [lhs, rhs], lhs, rhs);
    if !flags.contains(FastMath::NO_SIGNED_ZERO) {
        // The two orders of the operands differ only for zeros of both signs, and for NaNs.
        let reversed = select_if(b, order, [rhs, lhs], rhs, lhs);
        let bits = ty.with_scalar(Type::int(width_of(b, x)));
        let [first, second] = [result, reversed].map(|value| Bitcast::build(b, value, bits));
        let merged = if is_greater {
            AndI::build(b, first, second)
        } else {
            OrI::build(b, first, second)
        };
        result = Bitcast::build(b, merged, ty);
    }
    if !flags.contains(FastMath::NO_NAN) {
        for (tested, other) in [(y, x), (x, y)] {
            let if_nan = if nan_wins { tested } else { other };
            result = select_if(b, Uno, [tested, tested], if_nan, result);
        }
    }
    result
}

/// Adds neighbouring bits, then pairs, then nibbles, and then all bytes by one multiplication.
fn count_ones(b: &mut Builder<'_>, value: Value) -> Value {
    let ty = b.ty(value);
    let is_narrow = width_of(b, value) < 64;
    let mut counts = if is_narrow {
        ExtUI::build(b, value, ty.with_scalar(Type::i64()))
    } else {
        value
    };
    for (distance, mask) in [
        (1, 0x5555_5555_5555_5555),
        (2, 0x3333_3333_3333_3333),
        (4, 0x0f0f_0f0f_0f0f_0f0f),
    ] {
        let shifted = with(b, ShRUI::build, counts, distance);
        let even = with(b, AndI::build, counts, mask);
        let odd = with(b, AndI::build, shifted, mask);
        counts = AddI::build(b, even, odd);
    }
    let sums = with(b, MulI::build, counts, 0x0101_0101_0101_0101);
    let total = with(b, ShRUI::build, sums, 56);
    if is_narrow {
        TruncI::build(b, total, ty)
    } else {
        total
    }
}

/// A number with its top bit set is halved, keeping its lowest bit so that it rounds as the whole
/// would.
fn unsigned_to_float(b: &mut Builder<'_>, value: Value, ty: Type) -> Value {
    let half = with(b, ShRUI::build, value, 1);
    let odd = with(b, AndI::build, value, 1);
    let sticky = OrI::build(b, half, odd);
    let is_large = compare(b, Slt, value, 0);
    let signed = Select::build(b, is_large, sticky, value);
    let converted = SIToFP::build(b, signed, ty);
    let doubled = AddF::build(b, converted, converted);
    Select::build(b, is_large, doubled, converted)
}

/// Takes the top bit off before the one conversion, so that a number in range raises no exception.
fn float_to_unsigned(b: &mut Builder<'_>, value: Value, ty: Type) -> Value {
    let least = i64::MIN >> (64 - ty.scalar().width().unwrap_or(64));
    let top_bit = float(b, -(least as f64), b.ty(value));
    let nothing = zero(b, b.ty(value));
    let is_small = CmpF::build(b, Olt, value, top_bit);
    let excess = Select::build(b, is_small, nothing, top_bit);
    let rest = SubF::build(b, value, excess);
    let small = FPToSI::build(b, rest, ty);
    let large = with(b, XOrI::build, small, least);
    Select::build(b, is_small, small, large)
}

/// `powf`, with the sign of the base if the power is odd.
fn float_power(b: &mut Builder<'_>, base: Value, power: Value) -> Value {
    let converted = SIToFP::build(b, power, b.ty(base));
    let raised = math::PowF::build(b, base, converted);
    let with_sign = math::CopySign::build(b, raised, base);
    let low_bit = with(b, AndI::build, power, 1);
    let is_odd = compare(b, Ne, low_bit, 0);
    Select::build(b, is_odd, with_sign, raised)
}

/// Squares and multiplies for each bit that the power can have.
fn integer_power(b: &mut Builder<'_>, base: Value, power: Value) -> Value {
    let ty = b.ty(base);
    let known = splat_int(b, power).filter(|&power| power >= 0);
    let bits = known.map_or(width_of(b, power), |power| {
        i64::BITS - power.leading_zeros()
    });
    let one = int(b, 1, ty);
    let mut square = base;
    let mut product = one;
    for bit in 0..bits {
        let masked = with(b, AndI::build, power, 1 << bit);
        let multiplied = MulI::build(b, product, square);
        let is_set = compare(b, Ne, masked, 0);
        product = Select::build(b, is_set, multiplied, product);
        square = MulI::build(b, square, square);
    }
    if known.is_some() {
        return product;
    }
    // A negative power gives zero unless the base is 1 or -1, for which only its parity matters. Of
    // zero it divides.
    let is_negative = compare(b, Slt, power, 0);
    let magnitude = math::AbsI::build(b, base);
    let divisor = Select::build(b, is_negative, magnitude, one);
    let factor = DivUI::build(b, one, divisor);
    MulI::build(b, product, factor)
}
