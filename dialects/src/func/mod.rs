//! MLIR's `func`: functions and calls.

mod call;
mod function;
mod libc;
mod syntax;

pub use call::{Call, CallIndirect, Constant};
pub use function::{Func, Return};
pub(crate) use libc::define_externals;
use terrace_ir::{Dialect, ops};

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new("func", "Functions and calls, as in MLIR.")
        .with_ops(ops![Func, Return, Call, CallIndirect, Constant])
        .with_materializer(|builder, value, ty| {
            ty.as_function()?;
            Some(Constant::build(builder, value.get()?, ty))
        })
        .with_changes(CHANGES)
}

const CHANGES: &[(&str, &str)] = &[
    ("builtin.func", "it is now 'func.func'"),
    ("func.constant", "a number is now an 'arith.constant'"),
];
