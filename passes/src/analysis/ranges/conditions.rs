//! What branches and checks establish, and where.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use terrace_dialects::arith::IntPredicate;
use terrace_ir::prelude::*;

use crate::analysis::dataflow::Point;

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
/// If it has a result, that is the outcome. If it has two successors, it takes the first when the
/// test holds. Any other stops the program unless the test holds.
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
    origin: Origin,
}

/// One outcome of a branch or a check.
#[derive(Clone, Copy)]
struct Origin {
    /// The op that makes the test.
    tester: Op,
    /// The successor that is taken, or `None` for a check that is passed.
    successor: Option<usize>,
}

/// The relations that the tests of a function establish, by the value that they are about.
pub(super) struct Conditions {
    flow: Arc<ControlFlow>,
    dominance: Arc<Dominance>,
    relations: SideTable<Value, Vec<Relation>>,
    /// For each value, those that have a relation to it.
    pub(super) related: SideTable<Value, Vec<Value>>,
}

impl Conditions {
    pub(super) fn new(ir: &Ir) -> Self {
        let mut conditions = Self {
            flow: ir.analysis(),
            dominance: ir.analysis(),
            relations: SideTable::default(),
            related: SideTable::default(),
        };
        for tester in ir.descendants(ir.root()) {
            if !ir.results(tester).is_empty() {
                continue;
            }
            let Some(interface) = ir.interface::<dyn Tests>(tester) else {
                continue;
            };
            let test = interface.test(ir);
            let outcomes: &[_] = if ir.successors(tester).is_empty() {
                &[None]
            } else {
                &[Some(0), Some(1)]
            };
            for &successor in outcomes {
                conditions.record(ir, test, Origin { tester, successor });
            }
        }
        conditions
    }

    fn record(&mut self, ir: &Ir, test: Test, origin: Origin) {
        let has_failed = origin.successor == Some(1);
        let mut relate = |value: Value, predicate: IntPredicate, other: Option<Value>| {
            if self.relations[value].len() >= 2 * MAX_TESTS || ir.constant(value).is_some() {
                return;
            }
            let predicate = if has_failed {
                predicate.negated()
            } else {
                predicate
            };
            self.relations[value].push(Relation {
                predicate,
                other,
                origin,
            });
            if let Some(other) = other {
                self.related[other].push(value);
            }
        };
        for test in equivalent_tests(ir, test) {
            match test {
                Test::Flag(flag) => relate(flag, IntPredicate::Ne, None),
                Test::Compare(predicate, lhs, rhs) => {
                    relate(lhs, predicate, Some(rhs));
                    relate(rhs, predicate.swapped(), Some(lhs));
                }
            }
        }
    }

    /// The relations of `value` that hold whenever control is at `point`.
    pub(super) fn at(&self, ir: &Ir, value: Value, point: Point) -> impl Iterator<Item = Relation> {
        self.relations[value]
            .iter()
            .copied()
            .filter(move |relation| self.dominates(ir, relation.origin, point))
    }

    /// Whether control gets to `point` only by way of `origin`.
    fn dominates(&self, ir: &Ir, origin: Origin, point: Point) -> bool {
        let Origin { tester, successor } = origin;
        let op = match point {
            Point::On(edge) if edge.branch == tester => return successor == Some(edge.index),
            Point::On(edge) => edge.branch,
            Point::Before(op) => op,
        };
        let Some(tester_block) = ir.parent_block(tester) else {
            return false;
        };
        let Some(block) = ir.parent_block(op) else {
            return false;
        };
        let dominates_block = |upper| {
            ir.parent_region(upper) == ir.parent_region(block)
                && self.dominance.block_dominates(upper, block)
        };
        match successor {
            Some(index) => {
                let target = ir.successors(tester)[index];
                self.flow.predecessors(target).len() == 1 && dominates_block(target)
            }
            None if tester_block == block => op != tester && self.dominance.precedes(tester, op),
            None => dominates_block(tester_block),
        }
    }
}

/// The test, and if it is of a flag, the test that gave the flag.
pub(super) fn equivalent_tests(ir: &Ir, test: Test) -> SmallVec<[Test; 2]> {
    let mut tests = smallvec![test];
    if let Test::Flag(flag) = test
        && let Some(op) = ir.defining_op(flag)
        && let Some(source) = ir.interface::<dyn Tests>(op)
    {
        tests.push(source.test(ir));
    }
    tests
}
