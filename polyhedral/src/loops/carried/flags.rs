//! Flags: a value that each iteration turns into 0 or 1 becomes a bitwise reduction, which is
//! turned into 0 or 1 once.
//!
//! ```text
//! for i { f = f != 0 || c }    =>    for i { f |= c };  f = f != 0
//! ```

use terrace_dialects::arith::{self, AndI, CmpI, ExtSI, ExtUI, IntPredicate, OrI, Select};
use terrace_ir::prelude::*;

use super::{build_runs, pass_on};
use crate::nest::{Dependents, Facts, Link, Literal, Slot};

/// How an iteration combines the flag with a condition of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Connective {
    /// `f || c`, or `(f | x) != 0`.
    Or,
    /// `f && c`.
    And,
    /// `(f & c) != 0`, which looks only at the lowest bit.
    BitwiseAnd,
}

/// Rewrites `slot`, if it is such a flag.
pub(super) fn make_bitwise(ir: &mut Ir, slot: Slot) -> Result {
    let Some(widening) = ir.defined_by::<ExtUI>(slot.passed) else {
        return Ok(());
    };
    let truth = widening.input(ir);
    let Some(connective) = connective_of(ir, slot, truth) else {
        return Ok(());
    };

    // With a neutral value in place of the flag, what is left is the iteration's own condition.
    let ty = ir.ty(slot.received);
    let neutral = i64::from(connective != Connective::Or);
    let neutral = arith::int(&mut Builder::before(ir, slot.op), neutral, ty);
    ir.replace_uses(slot.received, neutral);
    let exit = slot.op.terminator(ir);
    let builder = &mut Builder::before(ir, exit);
    let combined = match connective {
        Connective::Or => OrI::build(builder, slot.received, slot.passed),
        Connective::BitwiseAnd => AndI::build(builder, slot.received, slot.passed),
        Connective::And => {
            let mask = ExtSI::build(builder, truth, ty);
            AndI::build(builder, slot.received, mask)
        }
    };
    pass_on(ir, slot, combined);
    normalize_result(ir, slot);
    Ok(())
}

/// How `truth` comes from what `slot` receives, if that has no other use.
fn connective_of(ir: &Ir, slot: Slot, truth: Value) -> Option<Connective> {
    let dependents = Dependents::of(ir, slot.op, &[slot.received]);
    if ir.ty(truth) != Type::i1() || !dependents.only_update_roots(ir, slot.op) {
        return None;
    }
    if let Some(tested) = tested_for_nonzero(ir, truth)
        && let Some(link) = Link::of(ir, tested, &dependents)
        && unextended(ir, link.from) == slot.received
    {
        let widening = ir.defined_by::<ExtUI>(link.operand);
        let is_bit = widening.is_some_and(|widening| ir.ty(widening.input(ir)) == Type::i1());
        return match link.reduction {
            arith::Reduction::OrI => Some(Connective::Or),
            arith::Reduction::AndI if is_bit => Some(Connective::BitwiseAnd),
            _ => None,
        };
    }
    let requires_flag = |outcome: Literal| {
        let mut tests = Facts::of(ir, &[outcome]).literals().to_vec();
        tests.retain(|test| dependents.contains(ir, test.value));
        let [test] = tests[..] else {
            return false;
        };
        let tested = tested_for_nonzero(ir, test.value).map(|value| unextended(ir, value));
        test.holds == outcome.holds && tested == Some(slot.received)
    };
    let holds = Literal::holding(truth);
    if requires_flag(holds) {
        Some(Connective::And)
    } else {
        requires_flag(holds.negated()).then_some(Connective::Or)
    }
}

/// The `x` of a `condition` that is `x != 0`.
fn tested_for_nonzero(ir: &Ir, condition: Value) -> Option<Value> {
    let compare = ir.defined_by::<CmpI>(condition)?;
    let is_against_zero = ir.constant_int(compare.rhs(ir)) == Some(0);
    (compare.predicate(ir) == IntPredicate::Ne && is_against_zero).then(|| compare.lhs(ir))
}

fn unextended(ir: &Ir, mut value: Value) -> Value {
    while let Some(op) = ir.defining_op(value)
        && (ir.is::<ExtUI>(op) || ir.is::<ExtSI>(op))
    {
        value = ir.operands(op)[0];
    }
    value
}

/// Turns the result of `slot` into 0 or 1, unless the loop is empty.
fn normalize_result(ir: &mut Ir, slot: Slot) {
    let result = slot.result(ir);
    let uses: Vec<Use> = ir.uses(result).collect();
    let ty = ir.ty(result);
    let location = ir.location(slot.op);
    let builder = &mut Builder::new(ir, InsertPoint::After(slot.op.into()), location);
    let zero = arith::zero(builder, ty);
    let is_set = CmpI::build(builder, IntPredicate::Ne, result, zero);
    let flag = ExtUI::build(builder, is_set, ty);
    let runs = build_runs(builder, slot.op);
    let normalized = Select::build(builder, runs, flag, result);
    for found in uses {
        ir.set_operand(found.user, found.index, normalized);
    }
}
