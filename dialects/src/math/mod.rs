//! MLIR's `math`: the functions of C's math library, and counts of bits.

mod approximable;
mod float;
mod integer;
mod libm;

pub use approximable::Approximable;
pub use float::*;
pub use integer::*;
pub(crate) use libm::fused_multiply_add;
pub use libm::*;
use terrace_ir::prelude::*;

use crate::arith;

/// Marks a `math.sqrt` that has to set `errno` as C's function does. Its value is the symbol of
/// that function.
pub const ERRNO_ATTR: &str = "terrace.errno";

/// Whether compiled code may compute `op` by a function of the C library that sets `errno`.
pub fn may_set_errno(ir: &Ir, op: Op) -> bool {
    let is = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
    if is(&ops![Sqrt]) {
        return ir.attr(op, ERRNO_ATTR).is_some();
    }
    let calls_library = ir.implements::<dyn LibmFunction>(op) || is(&ops![Rsqrt, SinCos, FPowI]);
    let never_fails = is(&ops![
        AbsF, Ceil, CopySign, Floor, Fma, Round, RoundEven, Trunc
    ]);
    is(&ops![arith::RemF]) || calls_library && !never_fails && ir.may_raise(op)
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
