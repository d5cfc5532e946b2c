//! Brings the ways of saying one thing to one form, so that each idiom needs few rules.
//!
//! ```text
//! extui(trunci x)             =>   x                     where only those bits matter
//! divui x, 4                  =>   shrsi x, 2            where x >= 0
//! select(x < y, a, b)         =>   select(y > x, a, b)
//! select(c, s + x, s)         =>   s + select(c, x, 0)   where x is narrow and s is not
//! extui(p) != extui(q)        =>   p ^ q                 where those are truth values
//! ```

use terrace_dialects::arith::IntPredicate::{Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use terrace_dialects::arith::*;
use terrace_ir::prelude::*;

use super::{Demand, erase_dead_ops, extension_of, lane_bits, ops_within};
use crate::analysis::{Interval, LocalRanges};

pub(super) fn normalize(ir: &mut Ir, scope: Op) -> Result {
    // A rewrite may change the bits that do not matter. Ranges are asked only of what lies before
    // it, so none goes out of date.
    let normalizer = Normalizer {
        demand: Demand::within(ir, scope),
        ranges: LocalRanges::default(),
    };
    for op in ops_within(ir, scope) {
        if let Some(compare) = ir.cast::<CmpI>(op) {
            match compare_truth_values(&mut Builder::before(ir, op), compare) {
                Some(simpler) => ir.replace_op(op, &[simpler])?,
                None => normalizer.orient(ir, compare),
            }
        } else if let &[result] = ir.results(op)
            && let Some(bits) = lane_bits(ir, result)
        {
            normalizer.drop_promises(ir, op, bits);
            if let Some(simpler) = normalizer.simplify(&mut Builder::before(ir, op), op, bits) {
                ir.replace_op(op, &[simpler])?;
            }
        }
    }
    erase_dead_ops(ir, scope)
}

/// The logic that tests two extended truth values for equality, by which they stay masks.
fn compare_truth_values(builder: &mut Builder<'_>, compare: CmpI) -> Option<Value> {
    let predicate = compare.predicate(builder);
    let lhs = builder
        .defined_by::<ExtUI>(compare.lhs(builder))?
        .input(builder);
    let rhs = builder
        .defined_by::<ExtUI>(compare.rhs(builder))?
        .input(builder);
    let are_truth_values = builder.ty(lhs) == Type::i1() && builder.ty(rhs) == Type::i1();
    if !are_truth_values || !matches!(predicate, IntPredicate::Eq | IntPredicate::Ne) {
        return None;
    }
    let differ = XOrI::build(builder, lhs, rhs);
    if predicate == IntPredicate::Ne {
        return Some(differ);
    }
    let all = int(builder, -1, Type::i1());
    Some(XOrI::build(builder, differ, all))
}

struct Normalizer {
    demand: Demand,
    ranges: LocalRanges,
}

impl Normalizer {
    fn is_natural(&self, ir: &Ir, value: Value) -> bool {
        let range = self.ranges.of(ir, value);
        range.is_some_and(|range| range.least() >= 0)
    }

    fn is_bounded(&self, ir: &Ir, value: Value) -> bool {
        let range = self.ranges.of(ir, value);
        range.is_some_and(|range| range != Interval::full(range.width()))
    }

    /// Makes a compare that only chooses between integers test for "above".
    fn orient(&self, ir: &mut Ir, compare: CmpI) {
        let chooses = |user| ir.is::<Select>(user) && lane_bits(ir, ir.results(user)[0]).is_some();
        let mut operands = [compare.lhs(ir), compare.rhs(ir)];
        if lane_bits(ir, operands[0]).is_none() || !ir.users(compare.result(ir)).all(chooses) {
            return;
        }
        let mut predicate = compare.predicate(ir);
        if matches!(predicate, Slt | Sle | Ult | Ule) {
            predicate = predicate.swapped();
            operands.reverse();
        }
        if operands.iter().all(|&it| self.is_natural(ir, it)) {
            predicate = match predicate {
                Ugt => Sgt,
                Uge => Sge,
                other => other,
            };
        }
        compare.set_predicate(ir, predicate);
        ir.set_operand(compare, 0, operands[0]);
        ir.set_operand(compare, 1, operands[1]);
    }

    /// Removes the overflow flags of an op whose operands may change in their upper bits, and those
    /// that ranges make needless.
    fn drop_promises(&self, ir: &mut Ir, op: Op, bits: u32) {
        const FLAGS: &str = "overflowFlags";
        let result = ir.results(op)[0];
        let discards_bits = ops![TruncI, ShLI].contains(&ir.kind(op));
        if ir.attr(op, FLAGS).is_some()
            && (self.demand.on(result) < bits || discards_bits || self.is_bounded(ir, result))
        {
            ir.set_attr(op, FLAGS, None);
        }
    }

    fn simplify(&self, builder: &mut Builder<'_>, op: Op, bits: u32) -> Option<Value> {
        let result = builder.results(op)[0];
        if let Some(select) = builder.cast::<Select>(op) {
            return self.conditional_sum(builder, select);
        }
        if let Some(mask) = builder.cast::<AndI>(op) {
            let kept = splat_int(builder, mask.rhs(builder))?.trailing_ones();
            return (self.demand.on(result).min(bits) <= kept).then(|| mask.lhs(builder));
        }
        if let Some((input, signedness)) = extension_of(builder, result) {
            return self.round_trip(builder, result, input, signedness);
        }
        self.on_naturals(builder, op)
    }

    /// A simpler form of `result`, if it extends `narrow` and that is a truncation from its type.
    fn round_trip(
        &self,
        builder: &mut Builder<'_>,
        result: Value,
        narrow: Value,
        signedness: Signedness,
    ) -> Option<Value> {
        let original = builder.defined_by::<TruncI>(narrow)?.input(builder);
        let bits = lane_bits(builder, narrow)?;
        let ty = builder.ty(result);
        if builder.ty(original) != ty {
            return None;
        }
        if self.demand.on(result) <= bits || self.ranges.fits(builder, original, bits, signedness) {
            return Some(original);
        }
        if signedness == Signedness::Signed {
            return None;
        }
        let mask = int(builder, (1 << bits) - 1, ty);
        Some(AndI::build(builder, original, mask))
    }

    /// The signed form or the shift for an op whose operands are never negative.
    fn on_naturals(&self, builder: &mut Builder<'_>, op: Op) -> Option<Value> {
        let kind = builder.kind(op);
        let &[lhs, rhs] = builder.operands(op) else {
            return None;
        };
        if !ops![ShRUI, MinUI, MaxUI, DivSI, DivUI, RemSI, RemUI].contains(&kind)
            || !self.is_natural(builder, lhs)
        {
            return None;
        }
        if kind == ShRUI::kind() {
            return Some(ShRSI::build(builder, lhs, rhs));
        }
        if !self.is_natural(builder, rhs) {
            return None;
        }
        if kind == MinUI::kind() {
            return Some(MinSI::build(builder, lhs, rhs));
        }
        if kind == MaxUI::kind() {
            return Some(MaxSI::build(builder, lhs, rhs));
        }
        let ty = builder.ty(lhs);
        let power = splat_int(builder, rhs).filter(|divisor| divisor.count_ones() == 1)?;
        if ops![RemSI, RemUI].contains(&kind) {
            let mask = int(builder, power - 1, ty);
            return Some(AndI::build(builder, lhs, mask));
        }
        let amount = int(builder, power.ilog2().into(), ty);
        Some(ShRSI::build(builder, lhs, amount))
    }

    /// Moves the choice from a wide sum to its narrow term.
    fn conditional_sum(&self, builder: &mut Builder<'_>, select: Select) -> Option<Value> {
        let mut arms = [select.if_true(builder), select.if_false(builder)];
        let term_of = |position: usize| {
            let sum = builder.defined_by::<AddI>(arms[position])?;
            let term = match [sum.lhs(builder), sum.rhs(builder)] {
                [base, term] | [term, base] if base == arms[1 - position] => term,
                _ => return None,
            };
            Some((position, term))
        };
        let (position, term) = term_of(0).or_else(|| term_of(1))?;
        let base = arms[1 - position];
        let is_private = builder.only_use(arms[position]).is_some();
        if !is_private || self.is_bounded(builder, base) || !self.is_bounded(builder, term) {
            return None;
        }
        let ty = builder.ty(base);
        let condition = select.condition(builder);
        arms[position] = term;
        arms[1 - position] = zero(builder, ty);
        let chosen = Select::build(builder, condition, arms[0], arms[1]);
        Some(AddI::build(builder, base, chosen))
    }
}
