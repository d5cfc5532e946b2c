//! Removing the scalar temporaries whose loads have all been forwarded. Their stores would tie iterations together.

use terrace_dialects::memref::Alloca;
use terrace_ir::prelude::*;

use crate::loops::analysis::Reference;

/// Removes each stack buffer that is only ever stored to, with its stores.
pub(crate) fn remove_unread_buffers(ir: &mut Ir) -> Result {
    for alloca in ir.find_all::<Alloca>() {
        let users: Vec<Op> = ir.users(alloca.result(ir)).collect();
        let only_stores = |&user: &Op| {
            Reference::of(ir, user).is_some_and(|found| found.is_store && found.value != alloca.result(ir))
        };
        if users.iter().all(only_stores) {
            users.into_iter().chain([alloca.into()]).try_for_each(|op| ir.erase_op(op))?;
        }
    }
    Ok(())
}
