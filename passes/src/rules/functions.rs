//! The functions of predicates that rules may call.

use std::cmp::Ordering::{Equal, Greater, Less};

use terrace_dialects::arith::{FloatPredicate, IntPredicate};
use terrace_ir::prelude::*;

use super::RuleFiles;

pub(super) fn register(files: &mut RuleFiles) {
    files.add_function("negated", 1, |p| {
        Some(p[0].get::<IntPredicate>()?.negated().to_attr())
    });
    files.add_function("swapped", 1, |p| {
        Some(p[0].get::<IntPredicate>()?.swapped().to_attr())
    });
    files.add_function("signed", 1, |p| {
        Some((Test::of(p[0].get()?).order != Some(Order::Unsigned)).to_attr())
    });
    files.add_function("unsigned", 1, |p| {
        let test = Test {
            order: Some(Order::Unsigned),
            ..Test::of(p[0].get()?)
        };
        test.to_attr()
    });
    files.add_function("signed_above", 1, |p| {
        Some(matches!(p[0].get()?, IntPredicate::Sgt | IntPredicate::Sge).to_attr())
    });
    files.add_function("unsigned_above", 1, |p| {
        Some(matches!(p[0].get()?, IntPredicate::Ugt | IntPredicate::Uge).to_attr())
    });
    files.add_function("both", 2, |p| combine(p, |a, b| a & b));
    files.add_function("either", 2, |p| combine(p, |a, b| a | b));
    files.add_function("one_of", 2, |p| combine(p, |a, b| a ^ b));
    files.add_function("disjoint", 2, |p| {
        Some((Test::combined(p, |a, b| a & b)?.outcomes == [false; 3]).to_attr())
    });
    files.add_function("float_negated", 1, |p| {
        Some(p[0].get::<FloatPredicate>()?.negated().to_attr())
    });
    files.add_function("float_both", 2, |p| combine_floats(p, |a, b| a & b));
    files.add_function("float_either", 2, |p| combine_floats(p, |a, b| a | b));
}

/// How a predicate orders integers.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    Signed,
    Unsigned,
}

/// An integer predicate as the set of outcomes that it admits, on which logic is easy.
#[derive(Clone, Copy)]
struct Test {
    /// For less, equal and greater.
    outcomes: [bool; 3],
    /// `None` for equality and inequality, to which the order does not matter.
    order: Option<Order>,
}

impl Test {
    fn of(predicate: IntPredicate) -> Self {
        let order = if predicate.admits(Less) == predicate.admits(Greater) {
            None
        } else if predicate.is_signed() {
            Some(Order::Signed)
        } else {
            Some(Order::Unsigned)
        };
        Self {
            outcomes: [Less, Equal, Greater].map(|outcome| predicate.admits(outcome)),
            order,
        }
    }

    /// The two `predicates` joined by `operator`, unless their orders differ.
    fn combined(predicates: &[Attr], operator: fn(bool, bool) -> bool) -> Option<Self> {
        let first = Self::of(predicates[0].get()?);
        let second = Self::of(predicates[1].get()?);
        let order = first.order.or(second.order);
        if second.order.is_some() && second.order != order {
            return None;
        }
        let outcomes = std::array::from_fn(|at| operator(first.outcomes[at], second.outcomes[at]));
        Some(Self { outcomes, order })
    }

    /// The predicate that makes this test, if there is one.
    fn to_attr(self) -> Option<Attr> {
        for &(_, predicate) in IntPredicate::ALL {
            let test = Self::of(predicate);
            if test.outcomes == self.outcomes && (test.order.is_none() || test.order == self.order)
            {
                return Some(predicate.to_attr());
            }
        }
        None
    }
}

fn combine(predicates: &[Attr], operator: fn(bool, bool) -> bool) -> Option<Attr> {
    Test::combined(predicates, operator)?.to_attr()
}

/// Tries each predicate on a number below, at and above one, and on NaN.
fn combine_floats(predicates: &[Attr], operator: fn(bool, bool) -> bool) -> Option<Attr> {
    let p: FloatPredicate = predicates[0].get()?;
    let q: FloatPredicate = predicates[1].get()?;
    let one = Float::from(1.0_f64);
    let others = [0.0, 1.0, 2.0, f64::NAN].map(Float::from);
    let fits = |r: FloatPredicate| {
        others
            .iter()
            .all(|&x| r.holds(x, one) == operator(p.holds(x, one), q.holds(x, one)))
    };
    FloatPredicate::ALL
        .iter()
        .find(|&&(_, predicate)| fits(predicate))
        .map(|(_, predicate)| predicate.to_attr())
}
