//! The one op of MLIR's `llvm` dialect that Polygeist leaves in affine code, and the attributes
//! that bear on the ABI.

pub mod abi;

use terrace_ir::prelude::*;

/// The dialect.
pub fn dialect() -> Dialect {
    let doc = "The part of MLIR's LLVM dialect that Polygeist writes. Its types and attributes pass through as text.";
    Dialect::new("llvm", doc).with_ops(ops![Undef]).partial()
}

/// An undefined value.
#[op("llvm.mlir.undef", format = "attr-dict `:` type($result)", is(Pure))]
pub struct Undef {
    result: Def,
}

#[eval]
impl Eval for Undef {
    fn eval() -> Datum {
        Datum::Poison
    }
}
