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
        Some((signedness(p[0].get()?) != Some(false)).to_attr())
    });
    files.add_function("unsigned", 1, |p| {
        with_outcomes(outcomes(p[0].get()?), false)
    });
    files.add_function("both", 2, |p| combine(p, |a, b| a & b));
    files.add_function("either", 2, |p| combine(p, |a, b| a | b));
    files.add_function("one_of", 2, |p| combine(p, |a, b| a ^ b));
    files.add_function("disjoint", 2, |p| {
        Some((combined(p, |a, b| a & b)?.0 == [false; 3]).to_attr())
    });
    files.add_function("float_negated", 1, |p| {
        Some(p[0].get::<FloatPredicate>()?.negated().to_attr())
    });
    files.add_function("float_both", 2, |p| combine_floats(p, |a, b| a & b));
    files.add_function("float_either", 2, |p| combine_floats(p, |a, b| a | b));
}

/// Whether the predicate reads integers as signed, unless that does not matter.
fn signedness(predicate: IntPredicate) -> Option<bool> {
    (predicate.admits(Less) != predicate.admits(Greater)).then(|| predicate.is_signed())
}

fn outcomes(predicate: IntPredicate) -> [bool; 3] {
    [Less, Equal, Greater].map(|order| predicate.admits(order))
}

fn with_outcomes(wanted: [bool; 3], is_signed: bool) -> Option<Attr> {
    let fits =
        |predicate| outcomes(predicate) == wanted && signedness(predicate) != Some(!is_signed);
    IntPredicate::ALL
        .iter()
        .find(|&&(_, predicate)| fits(predicate))
        .map(|(_, predicate)| predicate.to_attr())
}

/// The outcomes of two predicates together and whether they are signed, if they agree on that.
fn combined(predicates: &[Attr], operator: fn(bool, bool) -> bool) -> Option<([bool; 3], bool)> {
    let p = predicates[0].get()?;
    let q = predicates[1].get()?;
    let is_signed = signedness(p).or(signedness(q)).unwrap_or(true);
    let together = std::array::from_fn(|order| operator(outcomes(p)[order], outcomes(q)[order]));
    (signedness(q) != Some(!is_signed)).then_some((together, is_signed))
}

fn combine(predicates: &[Attr], operator: fn(bool, bool) -> bool) -> Option<Attr> {
    combined(predicates, operator)
        .and_then(|(outcomes, is_signed)| with_outcomes(outcomes, is_signed))
}

fn combine_floats(predicates: &[Attr], operator: fn(bool, bool) -> bool) -> Option<Attr> {
    let (p, q): (FloatPredicate, FloatPredicate) = (predicates[0].get()?, predicates[1].get()?);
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
