//! The JIT on a host for which it has no linker: nothing can be loaded.

use terrace_ir::prelude::*;

use crate::object::Object;

pub(super) const IS_SUPPORTED: bool = false;

/// There is never one.
pub(super) enum Image {}

impl Image {
    pub(super) fn load(_: Object) -> Result<Self> {
        let message = "machine code can be run only on x86-64 Linux: use '--engine interp'";
        Err(Diagnostic::error(Location::Unknown, message))
    }

    pub(super) fn address(&self, _: &str) -> Option<*mut u8> {
        match *self {}
    }

    pub(super) unsafe fn call(&self, _: *mut u8, _: *mut u8) -> Result {
        match *self {}
    }
}
