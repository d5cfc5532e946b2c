//! Induction variable substitution: a carried value that follows from the counter is computed from
//! it.
//!
//! ```text
//! for i in 0..n { use(j);  j += 2 }    =>    for i in 0..n { use(j + 2 * i) };  j += 2 * n
//! for i in 0..n { a[p];  p = i }       =>    for i in 0..1 { a[p] };  for i in 1..n { a[i - 1] }
//! ```

use terrace_dialects::affine::{Apply, For, Min};
use terrace_dialects::arith::{AddI, IndexCast, MaxSI, MulI, Reduction, Select, SubI};
use terrace_ir::prelude::*;

use super::{build_runs, pass_on};
use crate::loops::IndexSetSplit;
use crate::loops::bounds::start_of;
use crate::loops::edit::evaluate_at;
use crate::nest::{Chain, Dependents, Formula, Slot, index_range};

/// The most iterations that are peeled off one loop.
const MAX_PEELED: usize = 3;

/// Replaces `slot` by its closed form, if each iteration adds the same to it.
pub(super) fn close(ir: &mut Ir, slot: Slot) -> Result {
    let op = slot.op;
    let Some(chain) = Chain::of(ir, slot, &Dependents::of(ir, op, &[slot.received])) else {
        return Ok(());
    };
    let steps = chain.links.iter();
    let steps = steps.map(|link| Formula::in_loop(ir, op, link.operand));
    let Some(steps) = steps.collect::<Option<Vec<_>>>() else {
        return Ok(());
    };
    if chain.reduction != Reduction::AddI || !steps.iter().all(Formula::is_invariant) {
        return Ok(());
    }

    let upper = op.upper(ir);
    let builder = &mut Builder::before(ir, op);
    let start = start_of(builder, op);
    let start = Apply::create(builder, &start);
    let steps = steps.iter().map(|step| evaluate_at(builder, step, start));
    let steps: Vec<Value> = steps.collect();
    let end = Min::create(builder, &upper);
    let end = MaxSI::build(builder, end, start);
    let last = advance(builder, &chain, &steps, [start, end]);

    let counter = op.counter(builder);
    let top = InsertPoint::Start(op.block(builder));
    let current = advance(&mut builder.at(top), &chain, &steps, [start, counter]);
    ir.replace_uses(slot.received, current);
    replace_result(ir, slot, last);
    Ok(())
}

/// Builds what `chain`, whose links add `steps`, has reached when the counter has gone from `start`
/// to `end`.
fn advance(
    builder: &mut Builder<'_>,
    chain: &Chain,
    steps: &[Value],
    [start, end]: [Value; 2],
) -> Value {
    let mut value = chain.slot.init(builder);
    let ty = builder.ty(value);
    let mut iterations = SubI::build(builder, end, start);
    if !ty.is_index() {
        iterations = IndexCast::build(builder, iterations, ty);
    }
    for (link, &step) in chain.links.iter().zip(steps) {
        let distance = MulI::build(builder, iterations, step);
        value = if link.is_subtracted {
            SubI::build(builder, value, distance)
        } else {
            AddI::build(builder, value, distance)
        };
    }
    value
}

/// Makes `value` stand for the result of `slot`, which then has nothing to do.
fn replace_result(ir: &mut Ir, slot: Slot, value: Value) {
    let result = slot.result(ir);
    ir.replace_uses(result, value);
    pass_on(ir, slot, slot.received);
}

/// Peels off the iterations in which a subscript is not yet a function of the counter. Then computes
/// before the loop each last value that is such a function.
pub(super) fn peel_wrap_arounds(ir: &mut Ir, op: For) {
    for _ in 0..MAX_PEELED {
        let mut wrapping = Vec::new();
        for slot in Slot::all(ir, op) {
            if is_subscript(ir, slot.received)
                && let Some(formula) = Formula::in_loop(ir, op, slot.passed)
            {
                wrapping.push((slot, formula));
            }
        }
        if wrapping.is_empty() {
            break;
        }
        let second = op.lower(ir).shifted(1);
        let point = start_of(&mut Builder::before(ir, op), op).shifted(1);
        let Ok(split) = IndexSetSplit::check(ir, op, &point) else {
            break;
        };
        split.apply(ir);
        op.set_lower(ir, &second);
        for (slot, formula) in wrapping {
            receive_from_counter(ir, slot, &formula);
        }
    }
    for slot in Slot::all(ir, op) {
        compute_last_value(ir, slot);
    }
}

fn is_subscript(ir: &Ir, value: Value) -> bool {
    let is_index = ir.ty(value).is_index();
    ir.users(value)
        .any(|user| ir.is::<IndexCast>(user) != is_index && !ir.has_trait(user, Trait::Terminator))
}

/// Replaces what `slot` receives by its `formula` for the iteration before.
fn receive_from_counter(ir: &mut Ir, slot: Slot, formula: &Formula) {
    let location = ir.location(slot.op);
    let top = InsertPoint::Start(slot.op.block(ir));
    let builder = &mut Builder::new(ir, top, location);
    let before = AppliedMap::identity(&[formula.counter]).shifted(-1);
    let before = Apply::create(builder, &before);
    let value = evaluate_at(builder, formula, before);
    ir.replace_uses(slot.received, value);

    // An index that is narrowed without loss and widened again is the same index.
    let ty = ir.ty(value);
    if let Some(narrowing) = ir.defined_by::<IndexCast>(value)
        && !ty.is_index()
        && index_range(ir, narrowing.input(ir)).fits(ty)
    {
        let index = narrowing.input(ir);
        let widenings = ir
            .users(value)
            .filter_map(|user| ir.cast::<IndexCast>(user));
        let widened: Vec<Value> = widenings.map(|cast| cast.result(ir)).collect();
        for same in widened {
            ir.replace_uses(same, index);
        }
    }
}

/// Computes the result of `slot` before its loop, if it is a formula that no iteration reads.
fn compute_last_value(ir: &mut Ir, slot: Slot) {
    let op = slot.op;
    let formula = Formula::in_loop(ir, op, slot.passed);
    let Some(formula) = formula.filter(|_| !ir.is_used(slot.received)) else {
        return;
    };
    let init = slot.init(ir);
    let last = op.upper(ir).shifted(-1);
    let builder = &mut Builder::before(ir, op);
    let last = Min::create(builder, &last);
    let value = evaluate_at(builder, &formula, last);
    let runs = build_runs(builder, op);
    let result = Select::build(builder, runs, value, init);
    replace_result(ir, slot, result);
}
