//! Doing without `memref.alloca_scope`.

use terrace_dialects::memref::{Alloc, Alloca, AllocaScope, Dealloc};
use terrace_ir::prelude::*;

use crate::walk;

/// Of the scope's buffers, those of a fixed size become part of the function's frame, and the others move to the
/// heap, so that running the scope again takes no more memory.
pub(super) fn dissolve(scope: AllocaScope, builder: &mut Builder<'_>) -> Result<bool> {
    let Some((body, frame)) =
        builder.entry_block(scope.body(builder)).zip(walk::outermost_entry(builder, scope.into()))
    else {
        return Ok(false);
    };
    let end = super::last_op(builder, body);
    for alloca in builder.descendants(scope).filter_map(|op| builder.cast::<Alloca>(op)).collect::<Vec<_>>() {
        let block = builder.parent_block(alloca).expect("it is within the scope");
        let mut around = builder.ancestors(alloca).take_while(|&outer| outer != scope.into());
        let runs_once = around
            .all(|outer| builder.has_trait(outer, Trait::SingleBlock) && !builder.implements::<dyn LoopLike>(outer));
        drop(around);
        let ends_with_block = block == body || stays_in_block(builder, alloca);
        if builder.operands(alloca).is_empty() && (runs_once || ends_with_block) {
            builder.move_op(alloca, InsertPoint::Start(frame));
            continue;
        }
        if !ends_with_block {
            continue;
        }
        let last = super::last_op(builder, block);
        let mut state = builder.state(alloca);
        state.kind = Alloc::kind();
        let alloc = Builder::before(builder, alloca).insert(state);
        let buffer = builder.results(alloc)[0];
        builder.replace_op(alloca, &[buffer])?;
        Dealloc::build(&mut builder.at(InsertPoint::Before(last)), buffer);
    }
    let results = builder.operands(end).to_vec();
    builder.erase_op(end)?;
    builder.inline_block(body, InsertPoint::Before(scope.into()), &[]);
    builder.replace_op(scope, &results).map(|()| true)
}

/// Whether the buffer is only loaded from and stored to, within the one block of the region that makes it.
fn stays_in_block(ir: &Ir, alloca: Alloca) -> bool {
    let buffer = alloca.result(ir);
    let is_access = |user: Op| {
        let access = ir.interface::<dyn MemoryAccess>(user).and_then(|found| found.access(ir));
        access.is_some_and(|access| access.buffer == buffer && access.value != buffer)
    };
    ir.parent_op(alloca).is_some_and(|outer| ir.has_trait(outer, Trait::SingleBlock)) && ir.users(buffer).all(is_access)
}
