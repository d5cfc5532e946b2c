//! Heap memory that a program can do without.
//!
//! A transform that wants extra memory asks for it in this way, and keeps other code for when there
//! is none. It is a `memref.alloc` with an attribute, so MLIR reads it too, and gives it the same
//! meaning.

use terrace_ir::prelude::*;

use super::{Alloc, ExtractAlignedPointerAsIndex};
use crate::arith::{self, CmpI, IntPredicate};

/// Marks a `memref.alloc` that gives a null pointer when it fails, and does not stop the program.
const MAY_FAIL_ATTR: &str = "terrace.may_fail";

/// A buffer on the heap that may not be there.
#[derive(Clone, Copy)]
pub struct Scratch {
    /// The memref. Use it, and give it to `memref.dealloc`, only if `is_there`.
    pub buffer: Value,
    /// An `i1`: whether the allocation succeeded.
    pub is_there: Value,
}

impl Scratch {
    /// Asks for a memref of the type `ty`, with one of `sizes` for each `?`. It is aligned as
    /// `malloc` aligns.
    pub fn build(builder: &mut Builder<'_>, ty: Type, sizes: &[Value]) -> Self {
        let buffer = Alloc::build(builder, sizes, &[], ty);
        let alloc = builder.defining_op(buffer).expect("it was just built");
        builder.set_attr(alloc, MAY_FAIL_ATTR, Flag.to_attr());
        let address = ExtractAlignedPointerAsIndex::build(builder, buffer);
        let null = arith::index(builder, 0);
        let is_there = CmpI::build(builder, IntPredicate::Ne, address, null);
        Self { buffer, is_there }
    }
}

impl Alloc {
    /// Whether it is that of a [`Scratch`].
    pub fn may_fail(self, ir: &Ir) -> bool {
        ir.attr(self, MAY_FAIL_ATTR).is_some()
    }
}
