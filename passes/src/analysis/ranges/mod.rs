//! The ranges of integers, sharpened by the branches and checks that dominate each use.

mod builtin;
mod conditions;
mod interval;

use std::cmp::Ordering;

pub(crate) use builtin::register;
use conditions::{Conditions, spellings};
pub use conditions::{Test, Tests};
pub use interval::Interval;
use smallvec::{SmallVec, smallvec};
use terrace_dialects::arith::IntPredicate;
use terrace_ir::prelude::*;

use super::dataflow::{self, Domain, Point, Results, Solution};

/// An op that can say where its one integer result lies.
#[interface]
pub trait Bounded {
    /// The range of the result, given those of the operands that are integers. `any` is that of the result's type.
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

    /// The range of `value` just before `op`. There is none for what is no integer or is never computed.
    pub fn at(&self, ir: &Ir, value: Value, op: Op) -> Option<Interval> {
        self.domain.refine(
            ir,
            value,
            *self.solution.fact(value)?,
            Point::Before(op),
            &self.solution,
        )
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
        spellings(ir, test).into_iter().find_map(decide)
    }
}

struct Intervals {
    conditions: Conditions,
    arguments: Vec<(Value, Interval)>,
}

impl Intervals {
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
        let (left, right) = (range(lhs)?, range(rhs)?);
        left.compare(predicate, right).or_else(|| {
            let is_equality = |predicate| matches!(predicate, IntPredicate::Eq | IntPredicate::Ne);
            let signs_agree = left.least() >= 0 && right.least() >= 0;
            let mut orders: SmallVec<[Ordering; 3]> =
                smallvec![Ordering::Less, Ordering::Equal, Ordering::Greater];
            let earlier = self
                .conditions
                .at(ir, lhs, Point::Before(op))
                .filter(|known| known.other == Some(rhs));
            for known in earlier
                .map(|known| known.predicate)
                .chain(builtin::known_order(ir, lhs, rhs))
            {
                if signs_agree
                    || is_equality(known)
                    || is_equality(predicate)
                    || known.is_signed() == predicate.is_signed()
                {
                    // Signed and unsigned orders say different things, and agree only on what is equal.
                    let is_mixed = is_equality(predicate) && !signs_agree;
                    orders.retain(|&mut order| {
                        known.admits(order)
                            || is_mixed && order.is_ne() && known != IntPredicate::Eq
                    });
                }
            }
            let outcome = predicate.admits(*orders.first()?);
            orders
                .iter()
                .all(|&order| predicate.admits(order) == outcome)
                .then_some(outcome)
        })
    }

    /// The outcome of the test that `op` makes, from the ranges of its own operands.
    fn outcome(&self, ir: &Ir, op: Op, operands: &[Option<Interval>]) -> Option<bool> {
        let range = |value| {
            operands[ir
                .own_operands(op)
                .iter()
                .position(|&operand| operand == value)?]
        };
        self.decide(ir, ir.interface::<dyn Tests>(op)?.test(ir), op, range)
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
        let evaluated = || {
            let operands: Data = operands
                .iter()
                .map(|&range| Some(range?.only()?.into()))
                .collect::<Option<_>>()?;
            ir.has_trait(op, Trait::Pure)
                .then(|| ir.evaluate(op, &operands)?.ok()?[0].int().ok())?
        };
        let constant = ir
            .constant_int(result)
            .map(|constant| Int::new(constant, any.width()));
        let exact = constant
            .or_else(evaluated)
            .or_else(|| self.outcome(ir, op, operands).map(Int::from));
        let range = exact
            .map(Interval::from)
            .or_else(|| ir.interface::<dyn Bounded>(op)?.bounds(ir, operands, any))?;
        Some(smallvec![Some(range)])
    }

    fn taken_successor(&self, ir: &Ir, branch: Op, operands: &[Self::Fact]) -> Option<usize> {
        self.outcome(ir, branch, operands)
            .map(|holds| usize::from(!holds))
    }

    fn widen(&self, old: &Self::Fact, new: Self::Fact) -> Self::Fact {
        let (old, new) = ((*old)?, new?);
        let full = Interval::full(new.width());
        let least = if new.least() < old.least() {
            full.least()
        } else {
            new.least()
        };
        Some(new.with_bounds(
            least,
            if new.most() > old.most() {
                full.most()
            } else {
                new.most()
            },
        ))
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
            let zero = Some(range.with_bounds(0, 0));
            if let Some(other) = relation.other.map_or(zero, |other| *all.fact(other)?) {
                range = range.assuming(relation.predicate, other);
            }
        }
        Some(range)
    }

    fn refined_by(&self, value: Value) -> &[Value] {
        &self.conditions.related[value]
    }
}
