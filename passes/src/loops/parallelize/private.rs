//! Scalars on the stack of which each thread can have its own.

use terrace_dialects::affine::For;
use terrace_dialects::memref::Alloca;
use terrace_ir::prelude::*;

use crate::loops::analysis::Reference;

/// The cells that `op` uses, and through which no value enters or leaves any of its iterations.
pub(super) fn private_cells(ir: &Ir, op: For) -> Vec<Value> {
    let is_private = |&cell: &Value| {
        let keeps_to_its_side = |user: Op| match Reference::of(ir, user) {
            Some(found) if found.is_store => found.value != cell,
            Some(_) => owner_of_last_store(ir, user, cell).is_some_and(|owner| {
                if ir.is_within(user, op) {
                    ir.is_within(owner, op)
                } else {
                    !ir.is_within(op, owner)
                }
            }),
            None => false,
        };
        ir.ty(cell)
            .as_memref()
            .is_some_and(|ty| ty.shape.is_empty() && ty.layout.is_none())
            && !ir.is_defined_in(cell, op)
            && ir.users(cell).any(|user| ir.is_within(user, op))
            && ir.users(cell).all(keeps_to_its_side)
    };
    ir.find_all::<Alloca>()
        .into_iter()
        .map(|alloca| alloca.result(ir))
        .filter(is_private)
        .collect()
}

/// The innermost op around `load` whose block is sure to store to `cell` before it.
fn owner_of_last_store(ir: &Ir, load: Op, cell: Value) -> Option<Op> {
    let stores =
        |op: Op| Reference::of(ir, op).is_some_and(|found| found.is_store && found.buffer == cell);
    let follows_store =
        |&op: &Op| std::iter::successors(ir.prev_op(op), |&op| ir.prev_op(op)).any(stores);
    let mut inside_root = [load]
        .into_iter()
        .chain(ir.ancestors(load))
        .filter(|&op| op != ir.root());
    ir.parent_op(inside_root.find(follows_store)?)
}
