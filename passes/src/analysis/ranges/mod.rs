//! Range analysis: where each integer lies, sharpened by the branches and checks that dominate
//! each use.
//!
//! ```text
//! %i = arith.remui %x, %c8     // 0..=7
//! if %i < %c4 { use %i }       // 0..=3 here
//! ```
//!
//! An op takes part through [`Bounded`], and a branch or a check through [`Tests`].

mod builtin;
mod conditions;
mod interval;
mod local;

use std::cmp::Ordering;

pub(crate) use builtin::register;
use conditions::{Conditions, equivalent_tests};
pub use conditions::{Test, Tests};
pub use interval::Interval;
pub use local::LocalRanges;
pub(crate) use local::{range_of_result, yielded_for};
use smallvec::{SmallVec, smallvec};
use terrace_dialects::arith::IntPredicate;
use terrace_ir::prelude::*;

use super::dataflow::{self, Domain, Point, Results, Solution};

/// An op that can say where its one integer result lies.
#[interface]
pub trait Bounded {
    /// The range of the result, given those of the operands that are integers. `any` is that of the
    /// result's type.
    fn bounds(&self, ir: &Ir, operands: &[Option<Interval>], any: Interval) -> Option<Interval>;
}

/// The range of each integer and `index` of a function.
pub struct Ranges {
    domain: Intervals,
    solution: Solution<Option<Interval>>,
}

impl Analysis for Ranges {
    fn compute(ir: &Ir) -> Self {
        Self::given(ir, Vec::new())
    }
}

impl Ranges {
    /// The ranges when those of some of the function's arguments are known.
    pub fn given(ir: &Ir, arguments: Vec<(Value, Interval)>) -> Self {
        let domain = Intervals {
            conditions: Conditions::new(ir),
            arguments,
        };
        Self {
            solution: dataflow::solve(ir, &domain),
            domain,
        }
    }

    /// The range of `value` just before `op`. There is none for what is no integer or is never
    /// computed.
    pub fn at(&self, ir: &Ir, value: Value, op: Op) -> Option<Interval> {
        let fact = *self.solution.fact(value)?;
        self.domain
            .refine(ir, value, fact, Point::Before(op), &self.solution)
    }

    /// The range of `value` wherever it is used.
    pub fn of(&self, value: Value) -> Option<Interval> {
        *self.solution.fact(value)?
    }

    /// The outcome that `test` always has just before `op`.
    pub fn decide(&self, ir: &Ir, test: Test, op: Op) -> Option<bool> {
        let decide = |test| {
            self.domain
                .decide(ir, test, op, |value| self.at(ir, value, op))
        };
        equivalent_tests(ir, test).into_iter().find_map(decide)
    }
}

/// The [`Domain`] of the analysis. A value that is no integer has the fact `None`.
struct Intervals {
    conditions: Conditions,
    arguments: Vec<(Value, Interval)>,
}

impl Intervals {
    /// The outcome that `test` always has just before `op`, where values have these ranges.
    fn decide(
        &self,
        ir: &Ir,
        test: Test,
        op: Op,
        range: impl Fn(Value) -> Option<Interval>,
    ) -> Option<bool> {
        let (predicate, lhs, rhs) = match test {
            Test::Flag(flag) => return range(flag)?.only().map(|flag| !flag.is_zero()),
            Test::Compare(predicate, lhs, rhs) => (predicate, lhs, rhs),
        };
        let left = range(lhs)?;
        let right = range(rhs)?;
        if let Some(outcome) = left.compare(predicate, right) {
            return Some(outcome);
        }

        // The ranges overlap, but the two values may have been compared before.
        let signs_agree = left.least() >= 0 && right.least() >= 0;
        let earlier = self
            .conditions
            .at(ir, lhs, Point::Before(op))
            .filter(|relation| relation.other == Some(rhs))
            .map(|relation| relation.predicate);
        let mut orders: SmallVec<[Ordering; 3]> =
            smallvec![Ordering::Less, Ordering::Equal, Ordering::Greater];
        for known in earlier.chain(builtin::known_order(ir, lhs, rhs)) {
            // Signed and unsigned orders say different things, and agree only on what is equal.
            if is_equality(predicate) && !signs_agree {
                let may_differ = known != IntPredicate::Eq;
                orders.retain(|order| known.admits(*order) || order.is_ne() && may_differ);
            } else if signs_agree
                || is_equality(known)
                || known.is_signed() == predicate.is_signed()
            {
                orders.retain(|order| known.admits(*order));
            }
        }
        let outcome = predicate.admits(*orders.first()?);
        let is_certain = orders
            .iter()
            .all(|&order| predicate.admits(order) == outcome);
        is_certain.then_some(outcome)
    }

    /// The outcome of the test that `op` makes, from the ranges of its own operands.
    fn outcome(&self, ir: &Ir, op: Op, operands: &[Option<Interval>]) -> Option<bool> {
        let test = ir.interface::<dyn Tests>(op)?.test(ir);
        let range = |value| {
            let position = ir.own_operands(op).iter().position(|&own| own == value)?;
            operands[position]
        };
        self.decide(ir, test, op, range)
    }
}

impl Domain for Intervals {
    type Fact = Option<Interval>;

    fn unknown(&self, ir: &Ir, value: Value) -> Self::Fact {
        Interval::of_type(ir.context(), ir.ty(value))
    }

    fn argument(&self, ir: &Ir, value: Value) -> Self::Fact {
        let given = self
            .arguments
            .iter()
            .find(|&&(argument, _)| argument == value);
        given
            .map(|&(_, range)| range)
            .or_else(|| self.unknown(ir, value))
    }

    fn join(&self, first: &Self::Fact, second: &Self::Fact) -> Self::Fact {
        Some((*first)?.hull((*second)?))
    }

    fn transfer(&self, ir: &Ir, op: Op, operands: &[Self::Fact]) -> Option<Results<Self::Fact>> {
        let &[result] = ir.results(op) else {
            return None;
        };
        let any = self.unknown(ir, result)?;
        let exact = ir
            .constant_int(result)
            .map(|constant| Int::new(constant, any.width()))
            .or_else(|| evaluate(ir, op, operands))
            .or_else(|| self.outcome(ir, op, operands).map(Int::from));
        let range = match exact {
            Some(only) => Interval::from(only),
            None => ir.interface::<dyn Bounded>(op)?.bounds(ir, operands, any)?,
        };
        Some(smallvec![Some(range)])
    }

    fn taken_successor(&self, ir: &Ir, branch: Op, operands: &[Self::Fact]) -> Option<usize> {
        self.outcome(ir, branch, operands)
            .map(|holds| usize::from(!holds))
    }

    /// Each end that has moved goes all the way.
    fn widen(&self, old: &Self::Fact, new: Self::Fact) -> Self::Fact {
        let old = (*old)?;
        let new = new?;
        let full = Interval::full(new.width());
        let lower = if new.least() < old.least() { full } else { new };
        let upper = if new.most() > old.most() { full } else { new };
        Some(new.with_bounds(lower.least(), upper.most()))
    }

    fn refine(
        &self,
        ir: &Ir,
        value: Value,
        fact: Self::Fact,
        at: Point,
        all: &Solution<Self::Fact>,
    ) -> Self::Fact {
        let mut range = fact?;
        for relation in self.conditions.at(ir, value, at) {
            let other = match relation.other {
                Some(other) => all.fact(other).copied().flatten(),
                None => Some(range.with_bounds(0, 0)),
            };
            if let Some(other) = other {
                range = range.assuming(relation.predicate, other);
            }
        }
        Some(range)
    }

    fn refined_by(&self, value: Value) -> &[Value] {
        &self.conditions.related[value]
    }
}

fn is_equality(predicate: IntPredicate) -> bool {
    matches!(predicate, IntPredicate::Eq | IntPredicate::Ne)
}

/// The result of a pure op, if each of its operands can have only one value.
fn evaluate(ir: &Ir, op: Op, operands: &[Option<Interval>]) -> Option<Int> {
    if !ir.has_trait(op, Trait::Pure) {
        return None;
    }
    let mut data = Data::new();
    for &range in operands {
        data.push(range?.only()?.into());
    }
    let results = ir.evaluate(op, &data)?.ok()?;
    results[0].int().ok()
}
