//! MLIR's `math`: the functions of C's math library, and counts of bits.

mod float;
mod integer;
mod libm;

pub use float::*;
pub use integer::*;
pub(crate) use libm::fused_multiply_add;
pub use libm::*;
use terrace_ir::{Dialect, ops};

/// Marks a `math.sqrt` that has to set `errno` as C's function does. Its value is the symbol of
/// that function.
pub const ERRNO_ATTR: &str = "terrace.errno";

/// Whether compiled code may compute `op` by a function of the C library that sets `errno`.
pub fn may_set_errno(ir: &terrace_ir::Ir, op: terrace_ir::Op) -> bool {
    const WITHOUT_ERRORS: &[&str] = &[
        "absf",
        "ceil",
        "copysign",
        "floor",
        "fma",
        "round",
        "roundeven",
        "trunc",
    ];
    match ir.name(op).split_once('.') {
        Some(("math", "sqrt")) => ir.attr(op, ERRNO_ATTR).is_some(),
        Some(("math", name)) => ir.may_raise(op) && !WITHOUT_ERRORS.contains(&name),
        Some(("arith", "remf")) => true,
        _ => false,
    }
}

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new(
        "math",
        "The functions of C's math library, and counts of bits, as in MLIR.",
    )
    .with_ops(libm::ops())
    .with_ops(ops![
        Rsqrt, SinCos, ClampF, FPowI, IsNaN, IsInf, IsFinite, IsNormal
    ])
    .with_ops(ops![
        AbsI,
        CountLeadingZeros,
        CountTrailingZeros,
        CountOnes,
        IPowI
    ])
    .with_changes(CHANGES)
}

const CHANGES: &[(&str, &str)] = &[
    ("math.abs", "it is now 'math.absf'"),
    ("ceilf", "it is now 'math.ceil'"),
    ("floorf", "it is now 'math.floor'"),
    ("fmaf", "it is now 'math.fma'"),
];
