//! The numbers between which an `index` lies, from constants, narrower integers and loop bounds.

use terrace_dialects::affine::{For, Max, Min};
use terrace_dialects::arith::{AndI, IndexCast, IndexCastUI};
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
    if counter.is_some_and(|(least, most)| most.saturating_sub(least) < u32::MAX.into()) {
        return true;
    }
    // The bounds of a part of a loop are known better against each other than each by itself.
    let lower = op.lower(ir);
    let bounds = AppliedMap::concat([&lower, &op.upper(ir)]);
    let (starts, ends) = bounds.map.results().split_at(lower.map.results().len());
    let mut lengths = Vec::new();
    for &start in starts {
        lengths.extend(ends.iter().map(|&end| end - start));
    }
    let lengths = of_results(ir, &bounds.with_results(lengths), MAX_DEPTH);
    least_end(&lengths).is_some_and(|most| most <= u32::MAX.into())
}

/// What the least of some integers in these `intervals` is at most.
fn least_end(intervals: &[Interval]) -> Option<i64> {
    intervals.iter().filter_map(|interval| interval.most).min()
}

/// What the greatest of them is at least.
fn greatest_start(intervals: &[Interval]) -> Option<i64> {
    intervals.iter().filter_map(|interval| interval.least).max()
}

fn of_results(ir: &Ir, applied: &AppliedMap, depth: usize) -> Vec<Interval> {
    let applied = resolve(ir, applied);
    let results = applied.map.results().iter();
    results
        .map(|&result| of_expr(ir, &applied, result, depth))
        .collect()
}

/// The interval of `expr`, which is in terms of the operands of `applied`.
fn of_expr(ir: &Ir, applied: &AppliedMap, expr: AffineExpr, depth: usize) -> Interval {
    let linear = expr.linear();
    let mut sum = Interval::between(linear.constant, linear.constant);
    for &(term, scale) in &linear.terms {
        sum = sum.plus(scale, of_term(ir, applied, term, depth));
    }
    sum
}

fn of_term(ir: &Ir, applied: &AppliedMap, term: AffineExpr, depth: usize) -> Interval {
    let AffineExprKind::Binary(operator, dividend, divisor) = *term.kind() else {
        let mut operands = applied.operands.iter();
        let operand = operands.find(|&&operand| applied.input(operand) == Some(term));
        return operand.map_or_else(Interval::default, |&value| of_operand(ir, value, depth));
    };
    match (operator, divisor.as_constant()) {
        (AffineOp::Mod, Some(divisor @ 1..)) => Interval::between(0, divisor - 1),
        (AffineOp::FloorDiv, Some(divisor @ 1..)) => {
            let dividend = of_expr(ir, applied, dividend, depth);
            Interval {
                least: dividend.least.map(|least| least.div_euclid(divisor)),
                most: dividend.most.map(|most| most.div_euclid(divisor)),
            }
        }
        _ => Interval::default(),
    }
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
    if let Some(masking) = ir.defined_by::<AndI>(value)
        && let Some(mask @ 0..) = ir.constant_int(masking.rhs(ir))
    {
        return Interval::between(0, mask);
    }
    let Some(depth) = depth.checked_sub(1) else {
        return Interval::default();
    };
    let mut interval = Interval::default();
    if let Some(min) = ir.defined_by::<Min>(value) {
        interval.most = least_end(&of_results(ir, &min.applied(ir), depth));
    } else if let Some(max) = ir.defined_by::<Max>(value) {
        interval.least = greatest_start(&of_results(ir, &max.applied(ir), depth));
    } else if let Some(range) = range_of_counter(ir, value) {
        let end = least_end(&of_results(ir, &range.upper, depth));
        interval.least = greatest_start(&of_results(ir, &range.lower, depth));
        interval.most = end.and_then(|end| end.checked_sub(1));
    }
    interval
}
