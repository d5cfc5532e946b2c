//! Store-to-load forwarding for scalars on the stack, whose stores would tie iterations together.
//!
//! ```text
//! t = alloca;  for i { *t = a[i];  b[i] = *t }    =>    for i { b[i] = a[i] }
//! ```

use terrace_dialects::memref::Alloca;
use terrace_ir::prelude::*;

use crate::nest::Reference;

/// How far back a load looks for its store.
const MAX_DISTANCE: usize = 64;

/// Whether `buffer` is one number on the stack, which can be loaded and stored at any time.
pub(super) fn is_stack_scalar(ir: &Ir, buffer: Value) -> bool {
    let has_no_dimensions = ir
        .ty(buffer)
        .as_memref()
        .is_some_and(|ty| ty.shape.is_empty());
    has_no_dimensions && ir.defined_by::<Alloca>(buffer).is_some()
}

/// Gives the loads of each scalar what was stored just before them. Then removes each stack buffer
/// that is only ever stored to, with its stores.
pub(crate) fn remove_stack_temporaries(ir: &mut Ir) -> Result {
    for alloca in ir.find_all::<Alloca>() {
        let buffer = alloca.result(ir);
        let Some(accesses) = all_accesses(ir, buffer) else {
            continue;
        };
        let (stores, loads): (Vec<_>, Vec<_>) =
            accesses.into_iter().partition(|access| access.is_store);
        let mut is_read = false;
        for load in loads {
            if is_stack_scalar(ir, buffer)
                && let Some(value) = stored_before(ir, load.op, buffer)
            {
                ir.replace_op(load.op, &[value])?;
            } else {
                is_read = true;
            }
        }
        if !is_read {
            for store in stores {
                ir.erase_op(store.op)?;
            }
            ir.erase_op(alloca)?;
        }
    }
    Ok(())
}

/// The users of `buffer`, if they all load or store its elements, so that its address is not known
/// to anything else.
fn all_accesses(ir: &Ir, buffer: Value) -> Option<Vec<Reference>> {
    let access = |user: Op| Reference::of(ir, user).filter(|found| found.value != buffer);
    ir.users(buffer).map(access).collect()
}

/// What was last stored in `scalar` on the way to `load`, if one store shortly before it is sure to
/// have done that.
fn stored_before(ir: &Ir, load: Op, scalar: Value) -> Option<Value> {
    let stored_by = |op: Op| {
        let access = ir
            .operands(op)
            .contains(&scalar)
            .then(|| Reference::of(ir, op))??;
        access.is_store.then_some(access.value)
    };
    let mut op = load;
    for _ in 0..MAX_DISTANCE {
        let Some(before) = ir.prev_op(op) else {
            // Only a branch starts with what its conditional started with.
            let block = ir.parent_block(op)?;
            op = ir.parent_op(op)?;
            let is_entry = ir.entry_block(ir.parent_region(block)?) == Some(block);
            if !is_entry || !ir.implements::<dyn RegionBranch>(op) {
                return None;
            }
            continue;
        };
        op = before;
        if let Some(value) = stored_by(op) {
            return Some(value);
        }
        let mut within = ir.descendants(op);
        let may_store = within
            .by_ref()
            .take(MAX_DISTANCE)
            .any(|inner| stored_by(inner).is_some());
        if may_store || within.next().is_some() {
            return None;
        }
    }
    None
}
