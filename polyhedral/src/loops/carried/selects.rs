//! Simplification of the selects that update a carried value.
//!
//! ```text
//! m = x < m ? x : m              =>    m = min(m, x)
//! v = p ? x : q ? y : v          =>    v = p || q ? (p ? x : y) : v
//! m = c ? (c ? x : NaN) * 2 : m  =>    m = c ? y : m,  if y = x * 2 is known
//! ```

use terrace_dialects::arith::{
    self, CmpF, CmpI, FastMath, FloatPredicate, IntPredicate, Reduction, Select, fastmath_of,
};
use terrace_ir::prelude::*;

use super::pass_on;
use crate::nest::{Dependents, Facts, Literal, Slot};

/// How deep an expression is compared with those that are known, and selects are nested.
const MAX_DEPTH: usize = 5;

pub(super) fn simplify(ir: &mut Ir, slot: Slot) -> Result {
    let dependents = Dependents::of(ir, slot.op, &[slot.received]);
    let mut selects: Vec<Op> = ir.ops(slot.op.block(ir)).collect();
    selects.retain(|&op| ir.is::<Select>(op) && dependents.contains_op(op));
    for select in selects {
        let select = Select::from_op_unchecked(select);
        reuse_known_arms(ir, select);
        make_extremum(ir, slot, select)?;
    }
    let slot = Slot::at(ir, slot.op, slot.index);
    merge_assignments(ir, slot);
    Ok(())
}

/// Replaces each arm of `select` by an earlier value that equals it whenever it is chosen.
fn reuse_known_arms(ir: &mut Ir, select: Select) {
    let holds = Literal::holding(select.condition(ir));
    for (position, outcome) in [(1, holds), (2, holds.negated())] {
        let facts = Facts::of(ir, &[outcome]);
        let arm = ir.operands(select)[position];
        let known = known_equal(ir, arm, &facts, MAX_DEPTH);
        ir.set_operand(select, position, known);
    }
}

/// `value` itself, or an earlier one that equals it where `facts` hold.
fn known_equal(ir: &Ir, value: Value, facts: &Facts, depth: usize) -> Value {
    let value = facts.resolve(ir, value);
    let Some(op) = ir.defining_op(value) else {
        return value;
    };
    if depth == 0 || !ir.is_total(op) {
        return value;
    }
    let mut operands = ir.operands(op).to_vec();
    for operand in &mut operands {
        *operand = known_equal(ir, *operand, facts, depth - 1);
    }
    if operands == ir.operands(op) {
        return value;
    }
    let is_same = |&other: &Op| {
        ir.kind(other) == ir.kind(op)
            && ir.attrs(other) == ir.attrs(op)
            && ir.operands(other) == operands
            && ir.types(ir.results(other)) == [ir.ty(value)]
    };
    let mut earlier = std::iter::successors(ir.prev_op(op), |&op| ir.prev_op(op));
    earlier
        .find(is_same)
        .map_or(value, |same| ir.results(same)[0])
}

/// Replaces `select` by a minimum or a maximum, if it is one.
fn make_extremum(ir: &mut Ir, slot: Slot, select: Select) -> Result {
    let condition = select.condition(ir);
    let Some(compare) = ir.defining_op(condition) else {
        return Ok(());
    };
    let Some([if_same, if_swapped]) = extrema_of(ir, compare) else {
        return Ok(());
    };
    let lhs = select.if_true(ir);
    let rhs = select.if_false(ir);
    // A selection whose other members share the compare knows its key only in this form.
    let is_whole_update = select.result(ir) == slot.passed && [lhs, rhs].contains(&slot.received);
    let is_plain_key = is_whole_update && ir.is::<CmpI>(compare);
    let reduction = match ir.operands(compare) {
        _ if ir.only_use(condition).is_none() && !is_plain_key => return Ok(()),
        sides if sides == [lhs, rhs] => if_same,
        sides if sides == [rhs, lhs] => if_swapped,
        _ => return Ok(()),
    };
    let extremum = reduction.build(&mut Builder::before(ir, select), lhs, rhs);
    if let Some(op) = ir.defining_op(extremum) {
        let flags = ir.attr(compare, "fastmath");
        ir.set_attr(op, "fastmath", flags);
    }
    ir.replace_op(select, &[extremum])
}

/// What a select on `compare` gives if its arms are the operands in that order, and in the other.
fn extrema_of(ir: &Ir, compare: Op) -> Option<[Reduction; 2]> {
    use Reduction::{MaxNumF, MaxS, MaxU, MinNumF, MinS, MinU};
    if let Some(compare) = ir.cast::<CmpI>(compare) {
        return match compare.predicate(ir) {
            IntPredicate::Slt | IntPredicate::Sle => Some([MinS, MaxS]),
            IntPredicate::Sgt | IntPredicate::Sge => Some([MaxS, MinS]),
            IntPredicate::Ult | IntPredicate::Ule => Some([MinU, MaxU]),
            IntPredicate::Ugt | IntPredicate::Uge => Some([MaxU, MinU]),
            IntPredicate::Eq | IntPredicate::Ne => None,
        };
    }
    if !fastmath_of(ir, compare).contains(FastMath::NO_NAN | FastMath::NO_SIGNED_ZERO) {
        return None;
    }
    use FloatPredicate::{Oge, Ogt, Ole, Olt, Uge, Ugt, Ule, Ult};
    match ir.cast::<CmpF>(compare)?.predicate(ir) {
        Olt | Ole | Ult | Ule => Some([MinNumF, MaxNumF]),
        Ogt | Oge | Ugt | Uge => Some([MaxNumF, MinNumF]),
        _ => None,
    }
}

/// Makes one select of nested ones that either keep `slot` or overwrite it.
fn merge_assignments(ir: &mut Ir, slot: Slot) {
    let dependents = Dependents::of(ir, slot.op, &[slot.received]);
    let assignments = Assignments { slot, dependents };
    if assignments
        .depth(ir, slot.passed, MAX_DEPTH)
        .is_none_or(|depth| depth < 2)
    {
        return;
    }
    let exit = slot.op.terminator(ir);
    let builder = &mut Builder::before(ir, exit);
    if let (writes, Some(new)) = assignments.build(builder, slot.passed) {
        let merged = Select::build(builder, writes, new, slot.received);
        pass_on(ir, slot, merged);
    }
}

/// A tree of selects, whose leaves are what `slot` receives and values that do not depend on it.
struct Assignments {
    slot: Slot,
    dependents: Dependents,
}

impl Assignments {
    fn is_leaf(&self, ir: &Ir, value: Value) -> bool {
        value == self.slot.received || !self.dependents.contains(ir, value)
    }

    /// The depth of the tree of `value`, if it is one of at most `limit` that nothing else uses.
    fn depth(&self, ir: &Ir, value: Value, limit: usize) -> Option<usize> {
        if self.is_leaf(ir, value) {
            return Some(0);
        }
        ir.only_use(value)?;
        let select = ir.defined_by::<Select>(value)?;
        let limit = limit.checked_sub(1)?;
        let if_true = self.depth(ir, select.if_true(ir), limit)?;
        let if_false = self.depth(ir, select.if_false(ir), limit)?;
        Some(1 + if_true.max(if_false))
    }

    /// Builds the condition under which `value` is a new one, and that new one.
    fn build(&self, builder: &mut Builder<'_>, value: Value) -> (Value, Option<Value>) {
        let select = builder.defined_by::<Select>(value);
        let Some(select) = select.filter(|_| !self.is_leaf(builder, value)) else {
            let is_new = value != self.slot.received;
            let writes = arith::int(builder, is_new.into(), Type::i1());
            return (writes, is_new.then_some(value));
        };
        let condition = select.condition(builder);
        let arms = [select.if_true(builder), select.if_false(builder)];
        let [if_true, if_false] = arms.map(|arm| self.build(builder, arm));
        let writes = Select::build(builder, condition, if_true.0, if_false.0);
        let new = match (if_true.1, if_false.1) {
            (Some(first), Some(second)) => Some(Select::build(builder, condition, first, second)),
            (first, second) => first.or(second),
        };
        (writes, new)
    }
}
