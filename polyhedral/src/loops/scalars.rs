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

/// What the plain ops just before `load` last stored in `scalar`.
fn stored_before(ir: &Ir, load: Op, scalar: Value) -> Option<Value> {
    let before = std::iter::successors(ir.prev_op(load), |&op| ir.prev_op(op));
    for op in before.take(MAX_DISTANCE) {
        if !ir.regions(op).is_empty() {
            break;
        }
        if ir.operands(op).contains(&scalar)
            && let Some(access) = Reference::of(ir, op)
            && access.is_store
        {
            return Some(access.value);
        }
    }
    None
}
