//! The C library's `errno`, of which each thread has its own.

use terrace_dialects::cfg::{Load, Ptr, Store};
use terrace_ir::prelude::*;

use super::libc::Libc;

/// The `errno` of the thread that runs the code.
#[derive(Clone, Copy)]
pub(super) struct Errno {
    address: Value,
}

impl Errno {
    /// Builds the call that finds it, on behalf of `op`.
    pub(super) fn locate(
        builder: &mut Builder<'_>,
        op: impl Into<Op>,
        libc: &Libc,
    ) -> Result<Self> {
        let address = libc.call(builder, op, "__errno_location", &[], &[Ptr::ty()])?[0];
        Ok(Self { address })
    }

    pub(super) fn get(self, builder: &mut Builder<'_>) -> Value {
        Load::build(builder, self.address, Type::i32())
    }

    pub(super) fn set(self, builder: &mut Builder<'_>, code: Value) {
        Store::build(builder, code, self.address);
    }
}
