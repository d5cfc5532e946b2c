//! Getting rid of scalar temporaries on the stack, whose stores would tie iterations together.

use terrace_dialects::memref::Alloca;
use terrace_ir::prelude::*;

use crate::loops::analysis::Reference;

/// How far back a load looks for its store.
const MAX_DISTANCE: usize = 64;

/// Whether `buffer` is one number on the stack, which can be loaded and stored at any time.
pub(crate) fn is_stack_scalar(ir: &Ir, buffer: Value) -> bool {
    ir.defined_by::<Alloca>(buffer).is_some()
        && ir
            .ty(buffer)
            .as_memref()
            .is_some_and(|ty| ty.shape.is_empty())
}

/// Gives the loads of each scalar what was stored just before them. Then removes each stack buffer that is only ever
/// stored to, with its stores.
pub(crate) fn remove_temporaries(ir: &mut Ir) -> Result {
    for alloca in ir.find_all::<Alloca>() {
        let buffer = alloca.result(ir);
        let access = |user: Op| Reference::of(ir, user).filter(|found| found.value != buffer);
        let Some(accesses) = ir.users(buffer).map(access).collect::<Option<Vec<_>>>() else {
            continue;
        };
        let (stores, loads): (Vec<_>, Vec<_>) =
            accesses.into_iter().partition(|access| access.is_store);
        let mut is_read = false;
        for load in loads {
            match is_stack_scalar(ir, buffer)
                .then(|| stored_before(ir, load.op, buffer))
                .flatten()
            {
                Some(value) => ir.replace_op(load.op, &[value])?,
                None => is_read = true,
            }
        }
        if !is_read {
            stores
                .iter()
                .map(|store| store.op)
                .chain([alloca.into()])
                .try_for_each(|op| ir.erase_op(op))?;
        }
    }
    Ok(())
}

/// What the plain ops just before `load` last stored in `scalar`, whose address is known to no one else.
fn stored_before(ir: &Ir, load: Op, scalar: Value) -> Option<Value> {
    let before = std::iter::successors(ir.prev_op(load), |&op| ir.prev_op(op)).take(MAX_DISTANCE);
    let uses = before
        .take_while(|&op| ir.regions(op).is_empty())
        .filter(|&op| ir.operands(op).contains(&scalar));
    uses.filter_map(|op| Reference::of(ir, op))
        .find(|access| access.is_store)
        .map(|store| store.value)
}
