//! Simplification of what a loop carries, into the forms that
//! [`CarriedValues`](crate::nest::CarriedValues) knows. The loop stays a scalar one, and keeps its
//! meaning at each step.
//!
//! | Step | From | To |
//! |---|---|---|
//! | [`branches`] | `if c { s += a[i] }` | `x = if c { a[i] };  s = c ? s + x : s` |
//! | [`flags`] | `f = f != 0 \|\| c` | `f \|= c` |
//! | [`selects`] | `m = x < m ? x : m` | `m = min(m, x)` |
//! | [`chains`] | `s = c ? s + x : s` | `s += c ? x : 0` |
//! | [`induction`] | `use(j);  j += 2` | `use(j0 + 2 * i)` |
//! | [`lookup`] | `k = a[i] < a[k] ? i : k` | `k, m = a[i] < m ? (i, a[i]) : (k, m)` |
//! | [`order`] | `b[i] = p;  p = a[i]` | `x = a[i];  b[i] = p;  p = x` |

mod branches;
mod chains;
mod flags;
mod induction;
mod lookup;
mod order;
mod selects;

use terrace_dialects::affine::{For, Max, Min};
use terrace_dialects::arith::{CmpI, IntPredicate};
use terrace_ir::prelude::*;

use super::edit::{erase_dead_ops, merge_duplicates, with_result_types};
use crate::nest::{Dependents, Slot};

/// A loop is left alone if its ops times its carried values exceed this.
const MAX_WORK: usize = 1 << 13;

/// Simplifies what `op` carries, and returns the loop that takes its place.
pub(crate) fn simplify_carried(ir: &mut Ir, op: For) -> Result<For> {
    let count = op.carried(ir).len();
    let work = count * ir.descendants(op).count();
    if count == 0 || work > MAX_WORK || op.step(ir) != 1 {
        return Ok(op);
    }
    branches::move_updates_out(ir, op)?;
    tidy(ir, op)?;
    for step in [
        flags::make_bitwise,
        selects::simplify,
        chains::select_operands,
        induction::close,
    ] {
        for index in 0..count {
            let slot = Slot::at(ir, op, index);
            step(ir, slot)?;
        }
        tidy(ir, op)?;
    }
    induction::peel_wrap_arounds(ir, op);
    let op = lookup::carry_element(ir, op)?;
    let op = drop_idle_slots(ir, op)?;
    order::meet_deadlines(ir, op);
    Ok(op)
}

fn tidy(ir: &mut Ir, op: For) -> Result {
    let block = op.block(ir);
    merge_duplicates(ir, block)?;
    erase_dead_ops(ir, op)
}

/// Makes `slot` pass on `value`.
fn pass_on(ir: &mut Ir, slot: Slot, value: Value) {
    let exit = slot.op.terminator(ir);
    ir.set_operand(exit, slot.index, value);
}

/// Builds the `i1` that says whether `op` has any iterations.
fn build_runs(builder: &mut Builder<'_>, op: For) -> Value {
    let lower = op.lower(builder);
    let upper = op.upper(builder);
    let start = Max::create(builder, &lower);
    let end = Min::create(builder, &upper);
    CmpI::build(builder, IntPredicate::Slt, start, end)
}

/// Removes the values that never change, and those that only serve themselves.
fn drop_idle_slots(ir: &mut Ir, op: For) -> Result<For> {
    for slot in Slot::all(ir, op) {
        let is_unneeded = !ir.is_used(slot.result(ir))
            && Dependents::of(ir, op, &[slot.received]).only_update_roots(ir, op);
        if is_unneeded {
            pass_on(ir, slot, slot.received);
        }
    }
    erase_dead_ops(ir, op)?;

    let is_idle = |slot: &Slot| slot.passed == slot.received;
    let (idle, kept): (Vec<Slot>, Vec<Slot>) = Slot::all(ir, op).into_iter().partition(is_idle);
    if idle.is_empty() {
        return Ok(op);
    }
    let mut results = op.inits(ir).to_vec();
    for slot in &idle {
        ir.replace_uses(slot.received, results[slot.index]);
    }
    let exit = op.terminator(ir);
    let passed: Vec<Value> = kept
        .iter()
        .map(|slot| exit.values(ir)[slot.index])
        .collect();
    let inits: Vec<Value> = kept.iter().map(|slot| results[slot.index]).collect();
    exit.set_values(ir, &passed);
    op.set_inits(ir, &inits);
    let block = op.block(ir);
    ir.retain_args(block, |arg| idle.iter().all(|slot| slot.received != arg))?;

    let types = ir.types(&inits);
    let smaller = with_result_types(ir, op, &types);
    for (slot, &result) in kept.iter().zip(ir.results(smaller)) {
        results[slot.index] = result;
    }
    ir.replace_op(op, &results)?;
    Ok(For::from_op_unchecked(smaller))
}
