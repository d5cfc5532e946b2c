//! [`Bounded`] and [`Tests`] for the built-in dialects.

use terrace_dialects::arith::{self, IntPredicate, Overflow};
use terrace_dialects::{cf, cfg, memref};
use terrace_ir::prelude::*;

use super::{Bounded, Interval, Test, Tests};

/// Attaches `Bounded` to ops, each from its operands' ranges to the least and the greatest result without wrapping.
macro_rules! bounded {
    ($($($op:ty),+ => |$operands:pat_param| $bounds:expr;)*) => {
        $($(impl Bounded for $op {
            fn bounds(&self, _: &Ir, operands: &[Option<Interval>], any: Interval) -> Option<Interval> {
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
    arith::MulI => |[Some(a), Some(b)]| corners(a, b, |a, b| a * b);
    arith::DivSI => |[Some(a), Some(b)]| corners(a, at_least(b, 1)?, |a, b| a / b);
    arith::FloorDivSI => |[Some(a), Some(b)]| corners(a, at_least(b, 1)?, i128::div_euclid);
    arith::DivUI => |[Some(a), Some(b)]|
        (a.unsigned().0 / b.unsigned().1.max(1), a.unsigned().1 / b.unsigned().0.max(1));
    arith::RemSI => |[Some(a), Some(b)]|
        (a.least().min(0).max(1 - at_least(b, 1)?.most()), a.most().max(0).min(b.most() - 1));
    arith::RemUI => |[Some(a), Some(b)]| (0, a.unsigned().1.min(b.unsigned().1 - 1));
    arith::ShLI => |[Some(a), Some(b)]| corners(a, shift_amount(b)?, |a, b| a << b);
    arith::ShRSI => |[Some(a), Some(b)]| corners(a, shift_amount(b)?, |a, b| a >> b);
    arith::ShRUI => |[Some(a), Some(b)]| (a.unsigned().0 >> shift_amount(b)?.most(), a.unsigned().1 >> b.least());
    arith::AndI => |[Some(a), Some(b)]| (0, a.unsigned().1.min(b.unsigned().1));
    arith::OrI, arith::XOrI => |[Some(a), Some(b)]| (0, all_ones(a.unsigned().1 | b.unsigned().1));
    arith::MinSI => |[Some(a), Some(b)]| corners(a, b, i128::min);
    arith::MaxSI => |[Some(a), Some(b)]| corners(a, b, i128::max);
    arith::MinUI => |[Some(a), Some(b)]| (a.unsigned().0.min(b.unsigned().0), a.unsigned().1.min(b.unsigned().1));
    arith::MaxUI => |[Some(a), Some(b)]| (a.unsigned().0.max(b.unsigned().0), a.unsigned().1.max(b.unsigned().1));
    arith::Select => |[_, Some(a), Some(b)]| (a.hull(b).least(), a.hull(b).most());
    arith::ExtSI, arith::TruncI, arith::IndexCast => |[Some(a)]| (a.least(), a.most());
    arith::ExtUI, arith::IndexCastUI => |[Some(a)]| a.unsigned();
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

/// The extremes of a function that is monotonic in each operand.
fn corners(a: Interval, b: Interval, function: fn(i128, i128) -> i128) -> (i128, i128) {
    let values = [a.least(), a.most()]
        .into_iter()
        .flat_map(|a| [b.least(), b.most()].map(|b| function(a, b)));
    values.fold((i128::MAX, i128::MIN), |(least, most), value| {
        (least.min(value), most.max(value))
    })
}

fn at_least(range: Interval, least: i128) -> Option<Interval> {
    (range.least() >= least).then_some(range)
}

fn shift_amount(range: Interval) -> Option<Interval> {
    at_least(range, 0).filter(|_| range.most() < range.width().into())
}

fn all_ones(most: i128) -> i128 {
    (1 << (i128::BITS - most.leading_zeros())) - 1
}

/// How `lhs` compares with `rhs`, if one is the other plus a constant and is promised not to wrap.
pub(super) fn known_order(ir: &Ir, lhs: Value, rhs: Value) -> Option<IntPredicate> {
    let below = |base: Value, sum: Value| {
        let sum = ir
            .defined_by::<arith::AddI>(sum)
            .filter(|sum| sum.lhs(ir) == base)?;
        let step = ir
            .constant_int(sum.rhs(ir))
            .filter(|_| sum.overflow(ir).contains(Overflow::NO_SIGNED_WRAP))?;
        Some(if step > 0 {
            IntPredicate::Slt
        } else if step < 0 {
            IntPredicate::Sgt
        } else {
            IntPredicate::Eq
        })
    };
    below(lhs, rhs).or_else(|| below(rhs, lhs).map(IntPredicate::swapped))
}
