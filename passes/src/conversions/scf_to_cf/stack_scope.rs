//! Doing without `memref.alloca_scope`.

use terrace_dialects::memref::{Alloc, Alloca, AllocaScope, Dealloc};
use terrace_ir::prelude::*;

use crate::walk;

/// Of the scope's own buffers, those of a fixed size become part of the function's frame, and the others move to the
/// heap, so that running the scope again takes no more memory.
pub(super) fn dissolve(scope: AllocaScope, builder: &mut Builder<'_>) -> Result<bool> {
    let Some((body, frame)) =
        builder.entry_block(scope.body(builder)).zip(walk::outermost_entry(builder, scope.into()))
    else {
        return Ok(false);
    };
    let end = super::last_op(builder, body);
    for alloca in builder.ops(body).filter_map(|op| builder.cast::<Alloca>(op)).collect::<Vec<_>>() {
        if builder.operands(alloca).is_empty() {
            builder.move_op(alloca, InsertPoint::Start(frame));
            continue;
        }
        let mut state = builder.state(alloca);
        state.kind = Alloc::kind();
        let alloc = Builder::before(builder, alloca).insert(state);
        let buffer = builder.results(alloc)[0];
        builder.replace_op(alloca, &[buffer])?;
        Dealloc::build(&mut builder.at(InsertPoint::Before(end)), buffer);
    }
    let results = builder.operands(end).to_vec();
    builder.erase_op(end)?;
    builder.inline_block(body, InsertPoint::Before(scope.into()), &[]);
    builder.replace_op(scope, &results).map(|()| true)
}
