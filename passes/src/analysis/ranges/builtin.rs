//! [`Bounded`] and [`Tests`] for the built-in dialects: interval arithmetic, an op a line.

use terrace_dialects::arith::{self, IntPredicate, Overflow};
use terrace_dialects::{cf, cfg, dsp, math, memref};
use terrace_ir::prelude::*;

use super::{Bounded, Interval, Test, Tests};

/// Attaches `Bounded` to ops, each from its operands' ranges to the least and the greatest result
/// without wrapping.
macro_rules! bounded {
    ($($($op:ty),+ => |$operands:pat_param| $bounds:expr;)*) => {
        $($(impl Bounded for $op {
            fn bounds(
                &self,
                _: &Ir,
                operands: &[Option<Interval>],
                any: Interval,
            ) -> Option<Interval> {
                let &$operands = operands else { return None };
                let (least, most) = $bounds;
                Some(any.with_bounds(least, most))
            }
        })+)*

        fn attach_bounded(registry: &mut Registry) {
            $($(registry.attach::<$op, dyn Bounded>();)+)*
        }
    };
}

/// Attaches `Tests` to ops.
macro_rules! tests {
    ($($($op:ty),+ => |$this:ident, $ir:ident| $test:expr;)*) => {
        $($(impl Tests for $op {
            fn test(&self, $ir: &Ir) -> Test {
                let $this = *self;
                $test
            }
        })+)*

        fn attach_tests(registry: &mut Registry) {
            $($(registry.attach::<$op, dyn Tests>();)+)*
        }
    };
}

bounded! {
    arith::AddI => |[Some(a), Some(b)]| (a.least() + b.least(), a.most() + b.most());
    arith::SubI => |[Some(a), Some(b)]| (a.least() - b.most(), a.most() - b.least());
    arith::MulI => |[Some(a), Some(b)]| a.products(b);
    arith::DivSI => |[Some(a), Some(b)]| a.corners(at_least(b, 1)?, |a, b| a / b);
    arith::FloorDivSI => |[Some(a), Some(b)]| a.corners(at_least(b, 1)?, i128::div_euclid);
    arith::DivUI => |[Some(a), Some(b)]| unsigned_quotient(a, b);
    arith::RemSI => |[Some(a), Some(b)]| signed_remainder(a, at_least(b, 1)?);
    arith::RemUI => |[Some(a), Some(b)]| (0, a.unsigned_most().min(b.unsigned_most() - 1));
    arith::ShLI => |[Some(a), Some(b)]| a.corners(shift_amount(b)?, |a, b| a << b);
    arith::ShRSI => |[Some(a), Some(b)]| a.corners(shift_amount(b)?, |a, b| a >> b);
    arith::ShRUI => |[Some(a), Some(b)]| unsigned_shift_right(a, shift_amount(b)?);
    arith::AndI => |[Some(a), Some(b)]| and(a, b);
    arith::OrI => |[Some(a), Some(b)]| or(a, b);
    arith::XOrI => |[Some(a), Some(b)]| xor(a, b);
    arith::MinSI => |[Some(a), Some(b)]| a.corners(b, i128::min);
    arith::MaxSI => |[Some(a), Some(b)]| a.corners(b, i128::max);
    arith::MinUI => |[Some(a), Some(b)]| unsigned_ends(a, b, i128::min);
    arith::MaxUI => |[Some(a), Some(b)]| unsigned_ends(a, b, i128::max);
    arith::Select => |[_, Some(a), Some(b)]| a.hull(b).signed();
    arith::ExtSI, arith::TruncI, arith::IndexCast => |[Some(a)]| a.signed();
    arith::ExtUI, arith::IndexCastUI => |[Some(a)]| a.unsigned();
    math::AbsI => |[Some(a)]| magnitudes(a.least(), a.most());
    math::CountOnes, math::CountLeadingZeros, math::CountTrailingZeros => |[Some(a)]|
        (0, a.width().into());
    dsp::AbsDiffSI => |[Some(a), Some(b)]| magnitudes(a.least() - b.most(), a.most() - b.least());
    dsp::AbsDiffUI => |[Some(a), Some(b)]| (0, a.unsigned_most().max(b.unsigned_most()));
    dsp::SubSatUI => |[Some(a), Some(_)]| (0, a.unsigned_most());
    dsp::AvgCeilUI => |[Some(a), Some(b)]| unsigned_ends(a, b, |a, b| (a + b + 1) >> 1);
    dsp::MulHighSI => |[Some(a), Some(b)]| high_halves(a.products(b), a.width());
    dsp::MulHighUI => |[Some(a), Some(b)]|
        high_halves((0, a.unsigned_most().checked_mul(b.unsigned_most())?), a.width());
    memref::Dim => |[_, Some(position)]| (0, Interval::full(position.width()).most());
}

tests! {
    arith::CmpI, cfg::CmpIBr => |op, ir| Test::Compare(op.predicate(ir), op.lhs(ir), op.rhs(ir));
    cf::CondBr, cfg::CondBr, cf::Assert, cfg::Check => |op, ir| Test::Flag(op.condition(ir));
}

pub(crate) fn register(registry: &mut Registry) {
    attach_bounded(registry);
    attach_tests(registry);
}

fn and(a: Interval, b: Interval) -> (i128, i128) {
    // A mask that only clears the lowest bits keeps the order of numbers.
    let mask = b.least();
    if mask == b.most() && mask < 0 && (-mask).count_ones() == 1 {
        return (a.least() & mask, a.most() & mask);
    }
    if a.least() < 0 && b.least() < 0 {
        return same_signed_bits(a, b);
    }
    (0, a.unsigned_most().min(b.unsigned_most()))
}

fn xor(a: Interval, b: Interval) -> (i128, i128) {
    if b.signed() == (-1, -1) {
        return (!a.most(), !a.least());
    }
    or(a, b)
}

fn or(a: Interval, b: Interval) -> (i128, i128) {
    if a.least() < 0 || b.least() < 0 {
        return same_signed_bits(a, b);
    }
    (0, all_ones(a.most() | b.most()))
}

/// All signed numbers of as many bits as `a` and `b` need.
fn same_signed_bits(a: Interval, b: Interval) -> (i128, i128) {
    let both = a.hull(b);
    let most = all_ones(both.most().max(!both.least()));
    (!most, most)
}

/// The extremes of the magnitudes of the numbers from `least` to `most`.
fn magnitudes(least: i128, most: i128) -> (i128, i128) {
    (least.max(-most).max(0), most.max(-least))
}

/// The extremes of a function that grows with both of its unsigned operands.
fn unsigned_ends(a: Interval, b: Interval, function: fn(i128, i128) -> i128) -> (i128, i128) {
    let least = function(a.unsigned_least(), b.unsigned_least());
    let most = function(a.unsigned_most(), b.unsigned_most());
    (least, most)
}

fn unsigned_quotient(dividend: Interval, divisor: Interval) -> (i128, i128) {
    let least = dividend.unsigned_least() / divisor.unsigned_most().max(1);
    let most = dividend.unsigned_most() / divisor.unsigned_least().max(1);
    (least, most)
}

/// A remainder has the sign of the dividend, and is nearer to zero than the positive `divisor`.
fn signed_remainder(dividend: Interval, divisor: Interval) -> (i128, i128) {
    let largest = divisor.most() - 1;
    (
        dividend.least().clamp(-largest, 0),
        dividend.most().clamp(0, largest),
    )
}

fn unsigned_shift_right(value: Interval, amount: Interval) -> (i128, i128) {
    let least = value.unsigned_least() >> amount.most();
    let most = value.unsigned_most() >> amount.least();
    (least, most)
}

fn high_halves((least, most): (i128, i128), width: u32) -> (i128, i128) {
    (least >> width, most >> width)
}

fn at_least(range: Interval, least: i128) -> Option<Interval> {
    (range.least() >= least).then_some(range)
}

/// The range, if a shift by each of its members is defined.
fn shift_amount(range: Interval) -> Option<Interval> {
    let is_defined = range.least() >= 0 && range.most() < range.width().into();
    is_defined.then_some(range)
}

fn all_ones(most: i128) -> i128 {
    (1 << (i128::BITS - most.leading_zeros())) - 1
}

/// How `lhs` compares with `rhs`, if one is the other plus a constant and is promised not to wrap.
pub(super) fn known_order(ir: &Ir, lhs: Value, rhs: Value) -> Option<IntPredicate> {
    order_with_sum(ir, lhs, rhs).or_else(|| order_with_sum(ir, rhs, lhs).map(IntPredicate::swapped))
}

/// How `base` compares with `sum`, if that is `base` plus a constant and does not wrap.
fn order_with_sum(ir: &Ir, base: Value, sum: Value) -> Option<IntPredicate> {
    let add = ir.defined_by::<arith::AddI>(sum)?;
    if add.lhs(ir) != base || !add.overflow(ir).contains(Overflow::NO_SIGNED_WRAP) {
        return None;
    }
    Some(match ir.constant_int(add.rhs(ir))? {
        1.. => IntPredicate::Slt,
        0 => IntPredicate::Eq,
        ..0 => IntPredicate::Sgt,
    })
}
