//! Translation out of psi-SSA: merges become predicated instructions, or else selects.
//!
//! ```text
//! t = guard p { a + 1 }; x = merge [true, b], [p, t]   =>   x = guard p else b { a + 1 }
//! x = merge [true, b], [p, c]                          =>   x = select p, c, b
//! ```

use std::sync::Arc;

use terrace_dialects::psi::relations::are_equivalent;
use terrace_dialects::psi::{Guard, Merge};
use terrace_dialects::{arith, cfg};
use terrace_ir::prelude::*;
use terrace_ir::target::{Target, TargetError};

use super::predicated_op;
use crate::transforms::dce::remove_dead_values;

/// Replaces each `psi.merge` by a chain in which each argument overwrites the ones before it.
///
/// An argument that a guard defines under the same predicate gets the chain so far as its `else`
/// value, so that the two share a register and the merge costs nothing. Any other becomes an
/// `arith.select`. A guard that the target has no instruction for is dropped if that is safe, and
/// otherwise becomes a branch again.
#[pass("psi-eliminate", on = function)]
pub struct PsiEliminate {
    /// Whose instructions decide which guards stay. Without one, none does.
    target: Option<String>,
}

impl Pass for PsiEliminate {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let merges = ir.find_all::<Merge>();
        let guards = ir.find_all::<Guard>();
        if merges.is_empty() && guards.is_empty() {
            return Ok(());
        }
        let target = &*self.target(ir.context())?;
        for merge in merges {
            let arguments = merge.arguments(ir).to_vec();
            let mut chain = arguments[0][1];
            for &[predicate, value] in &arguments[1..] {
                if coalesce(target, ir, merge, [predicate, value], chain) {
                    context.count("arguments coalesced", 1);
                    chain = value;
                } else {
                    context.count("selects", 1);
                    chain = arith::Select::build(
                        &mut Builder::before(ir, merge),
                        predicate,
                        value,
                        chain,
                    );
                }
            }
            ir.replace_op(merge, &[chain])?;
        }
        let mut branching = Vec::new();
        for guard in guards {
            let is_safe = super::can_run_unguarded(ir, guard);
            let is_instruction = predicated_op(target, ir, guard).is_some();
            if is_instruction && (!is_safe || is_in_chain(ir, guard)) {
                continue;
            }
            if is_safe {
                speculate(ir, guard)?;
            } else {
                branching.push(guard);
            }
        }
        // Last to first, so that a split moves only the ops up to the next guard.
        for guard in branching.into_iter().rev() {
            branch(ir, guard)?;
        }
        remove_dead_values(ir).map(drop)
    }

    fn check_options(&self, context: &Context) -> Result<(), OptionError> {
        self.target(context)?;
        Ok(())
    }
}

impl PsiEliminate {
    fn target(&self, context: &Context) -> Result<Arc<dyn Target>, TargetError> {
        context
            .registry()
            .target_of_pass(self.target.as_deref(), None)
    }
}

/// Whether `guard` overwrites a value, or is overwritten by another guard.
fn is_in_chain(ir: &Ir, guard: Guard) -> bool {
    let is_overwritten = |&result: &Value| {
        ir.only_use(result)
            .is_some_and(|found| ir.is::<Guard>(found.user) && found.index == 1)
    };
    guard.otherwise(ir).is_some() || guard.results(ir).iter().any(is_overwritten)
}

/// Makes `value` equal `chain` where `predicate` does not hold, if that is free.
fn coalesce(
    target: &dyn Target,
    ir: &mut Ir,
    merge: Merge,
    [predicate, value]: [Value; 2],
    chain: Value,
) -> bool {
    let Some(guard) = ir.defined_by::<Guard>(value) else {
        return false;
    };
    let is_free = guard.otherwise(ir).is_none()
        && value != chain
        && ir.parent_block(guard) == ir.parent_block(merge)
        && are_equivalent(ir, predicate, guard.predicate(ir));
    if !is_free {
        return false;
    }
    let Some(op) = predicated_op(target, ir, guard) else {
        return false;
    };
    let mut between = std::iter::successors(Some(Op::from(guard)), |&op| ir.next_op(op))
        .take_while(|&op| op != Op::from(merge));
    if between.any(|later| ir.results(later).contains(&chain)) {
        // Normalisation: definitions have to come in the order of the arguments.
        if !ir.is_speculatable(op) || ir.only_use(value).is_none() {
            return false;
        }
        ir.move_op(guard, InsertPoint::Before(merge.into()));
    }
    ir.set_operand_group(guard, 1, &[chain]);
    true
}

/// `x = guard p else b { op }   =>   x = select p, op, b`
fn speculate(ir: &mut Ir, guard: Guard) -> Result {
    if let Some(otherwise) = guard.otherwise(ir) {
        let predicate = guard.predicate(ir);
        let result = guard.results(ir)[0];
        let location = ir.location(guard);
        let builder = &mut Builder::new(ir, InsertPoint::After(guard.into()), location);
        let chosen = arith::Select::build(builder, predicate, result, otherwise);
        ir.replace_uses_if(result, chosen, |ir, found| {
            ir.results(found.user) != [chosen]
        });
    }
    guard.unwrap(ir)
}

/// `x = guard p else b { op }   =>   if p { x = op } else { x = b }`
fn branch(ir: &mut Ir, guard: Guard) -> Result {
    ensure!(
        ir,
        guard,
        ir.parent_op(guard) == Some(ir.root()),
        "can become a branch only at the top of its function"
    );
    let predicate = guard.predicate(ir);
    let otherwise = guard.otherwise(ir);
    let location = ir.location(guard);
    let head = ir.parent_block(guard).expect("the guard is in a block");
    let results = guard.results(ir).to_vec();
    let arm = ir.split_block(InsertPoint::Before(guard.into()));
    let join = ir.split_block(InsertPoint::After(guard.into()));
    let builder = &mut Builder::new(ir, InsertPoint::End(head), location);
    let mut skipped: Vec<Value> = Vec::new();
    for &result in &results {
        let ty = builder.ty(result);
        let arg = builder.add_arg(join, ty, location);
        builder.replace_uses(result, arg);
        skipped.push(otherwise.unwrap_or_else(|| cfg::Undef::build(builder, ty)));
    }
    cfg::CondBr::build(builder, predicate, arm, Successor::new(join, &skipped));
    cfg::Br::build(
        &mut builder.at(InsertPoint::End(arm)),
        Successor::new(join, &results),
    );
    guard.unwrap(ir)
}
