//! What branches and checks establish, and where.

use std::sync::Arc;

use smallvec::SmallVec;
use terrace_dialects::arith::IntPredicate;
use terrace_ir::prelude::*;

use crate::analysis::dataflow::Point;
use crate::walk;

/// How many tests of one value are looked at for one question.
const MAX_TESTS: usize = 16;

/// A question about integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// Whether an `i1` is true.
    Flag(Value),
    /// Whether the predicate holds of the two.
    Compare(IntPredicate, Value, Value),
}

/// An op that does nothing but make a [`Test`].
///
/// If it has a result, that is the outcome. If it has two successors, it takes the first when the test holds. Any other
/// stops the program unless the test holds.
#[interface]
pub trait Tests {
    /// The test.
    fn test(&self, ir: &Ir) -> Test;
}

/// That a value stands in a relation to another, or for `None` to zero.
#[derive(Clone, Copy)]
pub(super) struct Relation {
    pub(super) predicate: IntPredicate,
    pub(super) other: Option<Value>,
    /// The op that makes the test.
    tester: Op,
    /// The successor that it holds for, or `None` after a check.
    successor: Option<usize>,
}

pub(super) struct Conditions {
    flow: Arc<ControlFlow>,
    dominance: Arc<Dominance>,
    relations: SideTable<Value, Vec<Relation>>,
    /// For each value, those that have a relation to it.
    pub(super) related: SideTable<Value, Vec<Value>>,
}

impl Conditions {
    pub(super) fn new(ir: &Ir) -> Self {
        let (relations, related) = Default::default();
        let mut conditions = Self {
            flow: ir.analysis(),
            dominance: ir.analysis(),
            relations,
            related,
        };
        for tester in walk::ops(ir)
            .into_iter()
            .filter(|&op| ir.results(op).is_empty())
        {
            let Some(test) = ir.interface::<dyn Tests>(tester).map(|op| op.test(ir)) else {
                continue;
            };
            let outcomes: &[_] = if ir.successors(tester).is_empty() {
                &[None]
            } else {
                &[Some(0), Some(1)]
            };
            for &successor in outcomes {
                conditions.record(ir, test, tester, successor);
            }
        }
        conditions
    }

    fn record(&mut self, ir: &Ir, test: Test, tester: Op, successor: Option<usize>) {
        let mut add = |value: Value, predicate: IntPredicate, other: Option<Value>| {
            if self.relations[value].len() < 2 * MAX_TESTS && ir.constant(value).is_none() {
                let predicate = if successor == Some(1) {
                    predicate.negated()
                } else {
                    predicate
                };
                self.relations[value].push(Relation {
                    predicate,
                    other,
                    tester,
                    successor,
                });
                other
                    .into_iter()
                    .for_each(|other| self.related[other].push(value));
            }
        };
        for test in spellings(ir, test) {
            match test {
                Test::Flag(flag) => add(flag, IntPredicate::Ne, None),
                Test::Compare(predicate, lhs, rhs) => {
                    add(lhs, predicate, Some(rhs));
                    add(rhs, predicate.swapped(), Some(lhs));
                }
            }
        }
    }

    /// The relations of `value` that hold whenever control is at `point`.
    pub(super) fn at(&self, ir: &Ir, value: Value, point: Point) -> impl Iterator<Item = Relation> {
        self.relations[value]
            .iter()
            .copied()
            .filter(move |relation| self.holds(ir, relation, point))
    }

    fn holds(&self, ir: &Ir, relation: &Relation, point: Point) -> bool {
        let op = match point {
            Point::On(edge) if edge.branch == relation.tester => {
                return relation.successor == Some(edge.index);
            }
            Point::On(Edge { branch: op, .. }) | Point::Before(op) => op,
        };
        let (Some(home), Some(block)) = (ir.parent_block(relation.tester), ir.parent_block(op))
        else {
            return false;
        };
        let dominates = |upper| {
            ir.parent_region(upper) == ir.parent_region(block)
                && self.dominance.block_dominates(upper, block)
        };
        match relation
            .successor
            .map(|index| ir.successors(relation.tester)[index])
        {
            Some(target) => self.flow.predecessors(target).len() == 1 && dominates(target),
            None if home == block => {
                op != relation.tester && self.dominance.precedes(relation.tester, op)
            }
            None => dominates(home),
        }
    }
}

/// The test, and if it is of a flag, the test that gave the flag.
pub(super) fn spellings(ir: &Ir, test: Test) -> SmallVec<[Test; 2]> {
    let source = if let Test::Flag(flag) = test {
        ir.defining_op(flag)
    } else {
        None
    };
    std::iter::once(test)
        .chain(source.and_then(|op| Some(ir.interface::<dyn Tests>(op)?.test(ir))))
        .collect()
}
