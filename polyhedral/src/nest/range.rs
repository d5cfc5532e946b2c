//! The numbers between which an `index` lies, from constants, narrower integers and loop bounds.

use terrace_dialects::affine::For;
use terrace_dialects::arith::{IndexCast, IndexCastUI};
use terrace_ir::prelude::*;

use super::range_of_counter;
use super::reference::resolve;

/// Through how many loops a bound is followed outwards.
const MAX_DEPTH: usize = 3;

/// The least and the greatest value of an integer, as far as each is known.
#[derive(Clone, Copy, Default)]
pub(crate) struct Interval {
    least: Option<i64>,
    most: Option<i64>,
}

impl Interval {
    fn between(least: i64, most: i64) -> Self {
        Self {
            least: Some(least),
            most: Some(most),
        }
    }

    /// All that the signed integers of type `ty` can be.
    fn of_signed(ty: Type) -> Self {
        match ty.width() {
            Some(width @ 1..=64) => {
                Self::between(i64::MIN >> (64 - width), i64::MAX >> (64 - width))
            }
            _ => Self::default(),
        }
    }

    pub(crate) fn ends(self) -> Option<(i64, i64)> {
        self.least.zip(self.most)
    }

    /// Whether all of it is within the signed integers of type `ty`.
    pub(crate) fn fits(self, ty: Type) -> bool {
        let both = self.ends().zip(Self::of_signed(ty).ends());
        both.is_some_and(|((least, most), (lowest, highest))| lowest <= least && most <= highest)
    }

    /// This plus `scale` times `other`.
    fn plus(self, scale: i64, other: Self) -> Self {
        let add = |own: Option<i64>, end: Option<i64>| own?.checked_add(end?.checked_mul(scale)?);
        let (least, most) = if scale < 0 {
            (other.most, other.least)
        } else {
            (other.least, other.most)
        };
        Self {
            least: add(self.least, least),
            most: add(self.most, most),
        }
    }
}

/// The interval of the index `value`.
pub(crate) fn index_range(ir: &Ir, value: Value) -> Interval {
    of_results(ir, &AppliedMap::identity(&[value]), MAX_DEPTH)[0]
}

/// Whether `op` is sure to have fewer than 2 to the 32 iterations.
pub(crate) fn has_32_bit_trips(ir: &Ir, op: For) -> bool {
    let counter = index_range(ir, op.counter(ir)).ends();
    counter.is_some_and(|(least, most)| most.saturating_sub(least) < u32::MAX.into())
}

fn of_results(ir: &Ir, applied: &AppliedMap, depth: usize) -> Vec<Interval> {
    let applied = resolve(ir, applied);
    let of_term = |term: AffineExpr| {
        let mut operands = applied.operands.iter();
        let operand = operands.find(|&&operand| applied.input(operand) == Some(term));
        operand.map_or_else(Interval::default, |&value| of_operand(ir, value, depth))
    };
    let mut intervals = Vec::new();
    for result in applied.map.results() {
        let linear = result.linear();
        let mut sum = Interval::between(linear.constant, linear.constant);
        for &(term, scale) in &linear.terms {
            sum = sum.plus(scale, of_term(term));
        }
        intervals.push(sum);
    }
    intervals
}

fn of_operand(ir: &Ir, value: Value, depth: usize) -> Interval {
    if let Some(cast) = ir.defined_by::<IndexCast>(value) {
        return Interval::of_signed(ir.ty(cast.input(ir)));
    }
    // A wider one may fill a target's `index`, and then reads as negative.
    if let Some(cast) = ir.defined_by::<IndexCastUI>(value)
        && let Some(width @ ..32) = ir.ty(cast.input(ir)).width()
    {
        return Interval::between(0, (1 << width) - 1);
    }
    let Some(range) = range_of_counter(ir, value).filter(|_| depth > 0) else {
        return Interval::default();
    };
    let lowers = of_results(ir, &range.lower, depth - 1);
    let uppers = of_results(ir, &range.upper, depth - 1);
    let end = uppers.iter().filter_map(|upper| upper.most).min();
    Interval {
        least: lowers.iter().filter_map(|lower| lower.least).max(),
        most: end.and_then(|end| end.checked_sub(1)),
    }
}
