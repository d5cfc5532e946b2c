//! Ranges from the expression that computes a value alone, worked out when they are asked for.
//!
//! Unlike [`Ranges`](super::Ranges), these know nothing of branches or of what loops carry. In
//! return they cost nothing for the rest of the function, cover values that are built later, and
//! take vectors too.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_dialects::{arith, cfg, scf, vector};
use terrace_ir::prelude::*;

use super::{Bounded, Interval, evaluate};

/// The ranges that have been asked for. They hold as long as no value changes.
#[derive(Default)]
pub struct LocalRanges {
    known: RefCell<FxHashMap<Value, Interval>>,
}

impl LocalRanges {
    /// The range of an integer, or of all lanes of a vector of them.
    pub fn of(&self, ir: &Ir, value: Value) -> Option<Interval> {
        if let Some(&range) = self.known.borrow().get(&value) {
            return Some(range);
        }
        let any = Interval::of_type(ir.context(), ir.ty(value).scalar())?;
        // Where control never gets, a value may be computed from itself.
        self.known.borrow_mut().insert(value, any);
        let range = with_stack(|| self.compute(ir, value, any)).unwrap_or(any);
        self.known.borrow_mut().insert(value, range);
        Some(range)
    }

    /// Whether `value` is always a number of so many `bits`.
    pub fn fits(&self, ir: &Ir, value: Value, bits: u32, signedness: Signedness) -> bool {
        self.of(ir, value)
            .is_some_and(|range| range.fits(bits, signedness))
    }

    fn compute(&self, ir: &Ir, value: Value, any: Interval) -> Option<Interval> {
        let op = ir.defining_op(value)?;
        if let Some(constant) = ir.constant(value) {
            return range_of_constant(constant, any.width());
        }
        if ops![vector::Broadcast, vector::Shuffle].contains(&ir.kind(op)) {
            // Undefined lanes may be taken for any of the others.
            let mut sources = ir.operands(op).to_vec();
            sources.retain(|&source| ir.defined_by::<cfg::Undef>(source).is_none());
            return self.hull(ir, &sources);
        }
        if ir.is::<scf::If>(op) {
            return self.hull(ir, &yielded_for(ir, op, value));
        }
        if !ir.implements::<dyn Bounded>(op) {
            return None;
        }
        if let Some((least, most)) = self.weighted_mean(ir, op) {
            return Some(any.with_bounds(least, most));
        }
        let operands = ir.operands(op).iter().map(|&it| self.of(ir, it));
        range_of_result(ir, op, &operands.collect::<SmallVec<[_; 3]>>())
    }

    /// The extremes of `x * w + y * (c - w)`, as in blending: the weights are not both large.
    fn weighted_mean(&self, ir: &Ir, op: Op) -> Option<(i128, i128)> {
        let sum = ir.cast::<arith::AddI>(op)?;
        let factors = |term: Value| {
            let product = ir.defined_by::<arith::MulI>(term)?;
            let [lhs, rhs] = [product.lhs(ir), product.rhs(ir)];
            Some([[lhs, rhs], [rhs, lhs]])
        };
        let terms = [factors(sum.lhs(ir))?, factors(sum.rhs(ir))?];
        for [x, weight] in terms[0] {
            for [y, other] in terms[1] {
                let total = self.total_weight(ir, weight, other);
                if let Some(total) = total.or_else(|| self.total_weight(ir, other, weight)) {
                    return Some(self.hull(ir, &[x, y])?.products(total));
                }
            }
        }
        None
    }

    /// The range of `c`, if `rest` is `c - weight` and neither is negative.
    fn total_weight(&self, ir: &Ir, weight: Value, rest: Value) -> Option<Interval> {
        let difference = ir.defined_by::<arith::SubI>(rest)?;
        let total = self.of(ir, difference.lhs(ir))?;
        let weights = self.of(ir, weight)?;
        let is_share = weights.least() >= 0 && weights.most() <= total.least();
        (difference.rhs(ir) == weight && is_share).then_some(total)
    }

    fn hull(&self, ir: &Ir, values: &[Value]) -> Option<Interval> {
        let ranges = values.iter().filter_map(|&value| self.of(ir, value));
        ranges.reduce(Interval::hull)
    }
}

/// What each branch of `choice` yields for its `result`.
pub(crate) fn yielded_for(ir: &Ir, choice: Op, result: Value) -> SmallVec<[Value; 2]> {
    let position = ir.results(choice).iter().position(|&it| it == result);
    let yielded = |&region: &Region| {
        let exit = ir.terminator(ir.entry_block(region)?)?;
        Some(ir.operands(exit)[position?])
    };
    ir.regions(choice).iter().filter_map(yielded).collect()
}

fn range_of_constant(constant: Attr, width: u32) -> Option<Interval> {
    let AttrKind::Dense(lanes) = constant.kind() else {
        return Some(Int::new(constant.as_int()?, width).into());
    };
    let ranges = lanes.stored().map(|bits| Int::new(bits, width).into());
    ranges.reduce(Interval::hull)
}

/// The range of the one result of `op`, if that is an integer, given those of its operands.
pub(crate) fn range_of_result(ir: &Ir, op: Op, operands: &[Option<Interval>]) -> Option<Interval> {
    let &[result] = ir.results(op) else {
        return None;
    };
    let any = Interval::of_type(ir.context(), ir.ty(result).scalar())?;
    if let Some(only) = evaluate(ir, op, operands) {
        return Some(only.into());
    }
    if let Some(compare) = ir.cast::<arith::CmpI>(op)
        && let &[Some(lhs), Some(rhs)] = operands
        && let Some(outcome) = lhs.compare(compare.predicate(ir), rhs)
    {
        return Some(Int::from(outcome).into());
    }
    let bounded = ir.interface::<dyn Bounded>(op);
    let range = bounded.and_then(|op| op.bounds(ir, operands, any));
    Some(range.unwrap_or(any))
}
