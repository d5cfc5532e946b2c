//! Dissolving `memref.alloca_scope` into ops that say where its stack is given back.
//!
//! ```text
//! memref.alloca_scope {                 %mark = cfg.stack_save
//!   %fixed = memref.alloca()            %fixed = memref.alloca()
//!   %sized = memref.alloca(%n)    =>    %sized = memref.alloca(%n)
//!   ...                                 ...
//! }                                     cfg.stack_release %fixed
//!                                       cfg.stack_restore %mark
//! ```
//!
//! Saving and restoring hinder other passes and need a frame pointer, so a scope has them only if
//! it moves the stack pointer.

use terrace_dialects::cfg::{ON_DEMAND_ATTR, StackRelease, StackRestore, StackSave};
use terrace_dialects::memref::{Alloca, AllocaScope};
use terrace_ir::prelude::*;

use crate::walk;

/// A larger buffer is no part of the frame, which every call pays for even if it never enters the
/// scope.
const MAX_FRAME_BUFFER_BYTES: usize = 8 << 10;

pub(super) fn dissolve(scope: AllocaScope, builder: &mut Builder<'_>) -> Result<bool> {
    let Some(body) = builder.entry_block(scope.body(builder)) else {
        return Ok(false);
    };
    let end = super::last_op(builder, body);

    let mut moves_stack_pointer = false;
    for op in own_ops(builder, scope) {
        moves_stack_pointer |= match builder.cast::<Alloca>(op) {
            Some(alloca) => !give_fixed_place(builder, alloca, scope, body),
            None => {
                builder.has_trait(op, Trait::AllocatesStack)
                    || makes_unranked_descriptor(builder, op)
            }
        };
    }
    if moves_stack_pointer {
        let mark = StackSave::build(builder);
        StackRestore::build(&mut builder.at(InsertPoint::Before(end)), mark);
    }

    let results = builder.operands(end).to_vec();
    builder.erase_op(end)?;
    builder.inline_block(body, InsertPoint::Before(scope.into()), &[]);
    builder.replace_op(scope, &results)?;
    Ok(true)
}

/// The ops within `scope` that no inner scope holds.
fn own_ops(ir: &Ir, scope: AllocaScope) -> Vec<Op> {
    let mut found = Vec::new();
    let mut pending = vec![Op::from(scope)];
    while let Some(parent) = pending.pop() {
        let blocks = ir
            .regions(parent)
            .iter()
            .flat_map(|&region| ir.blocks(region));
        for op in blocks.flat_map(|block| ir.ops(block)) {
            if !ir.is::<AllocaScope>(op) {
                found.push(op);
                pending.push(op);
            }
        }
    }
    found
}

/// The descriptor of an unranked memref lies on the stack.
fn makes_unranked_descriptor(ir: &Ir, op: Op) -> bool {
    ir.results(op)
        .iter()
        .any(|&result| matches!(ir.ty(result).kind(), TypeKind::UnrankedMemRef(..)))
}

/// Arranges for the buffer to become part of the frame, if it has a small fixed size and never
/// meets another buffer from the same op. Says whether it did.
fn give_fixed_place(ir: &mut Ir, alloca: Alloca, scope: AllocaScope, body: Block) -> bool {
    if !ir.operands(alloca).is_empty() {
        return false;
    }
    if is_large(ir, alloca) {
        ir.set_attr(alloca, ON_DEMAND_ATTR, Flag.to_attr());
        return false;
    }
    let mut home = ir.parent_block(alloca).expect("it is within the scope");
    if home != body && !stays_in_block(ir, alloca) {
        if !runs_once(ir, alloca, scope) {
            return false;
        }
        home = body;
        ir.move_op(alloca, InsertPoint::Start(body));
    }

    let buffer = alloca.result(ir);
    // A single element mostly ends up in a register, and is not worth sharing.
    let is_cell = ir.ty(buffer).element_count() == Some(1);
    if is_cell && let Some(entry) = walk::outermost_entry(ir, scope.into()) {
        ir.move_op(alloca, InsertPoint::Start(entry));
    } else {
        let end = super::last_op(ir, home);
        StackRelease::build(&mut Builder::before(ir, end), buffer);
    }
    true
}

fn is_large(ir: &Ir, alloca: Alloca) -> bool {
    let ty = ir.ty(alloca.result(ir));
    let element_bytes = ty
        .element()
        .and_then(|element| ir.context().size_of(element))
        .unwrap_or(1);
    let count = ty.element_count().unwrap_or(usize::MAX);
    count.saturating_mul(element_bytes) > MAX_FRAME_BUFFER_BYTES
}

fn runs_once(ir: &Ir, alloca: Alloca, scope: AllocaScope) -> bool {
    let mut around = ir
        .ancestors(alloca)
        .take_while(|&outer| outer != scope.into());
    around.all(|outer| {
        ir.has_trait(outer, Trait::SingleBlock) && !ir.implements::<dyn LoopLike>(outer)
    })
}

/// Whether the buffer is only loaded from and stored to, within the one block of the region that
/// makes it.
fn stays_in_block(ir: &Ir, alloca: Alloca) -> bool {
    let buffer = alloca.result(ir);
    let is_access = |user: Op| {
        let access = ir
            .interface::<dyn MemoryAccess>(user)
            .and_then(|found| found.access(ir));
        access.is_some_and(|access| access.buffer == buffer && access.value != buffer)
    };
    ir.parent_op(alloca)
        .is_some_and(|outer| ir.has_trait(outer, Trait::SingleBlock))
        && ir.users(buffer).all(is_access)
}
