//! MLIR's `arith`: constants, arithmetic, compares and casts on scalars and vectors.

mod cast;
mod compare;
mod constant;
mod exceptions;
mod flags;
mod float;
mod integer;
mod reduction;

pub use cast::*;
pub use compare::*;
pub use constant::*;
pub use exceptions::mask_exceptions;
pub use flags::{EXACT_ATTR, FastMath, Overflow};
pub use float::*;
pub use integer::*;
pub use reduction::Reduction;
use terrace_ir::{Dialect, ops};

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new(
        "arith",
        "Constants, arithmetic, compares and casts on scalars and vectors, as in MLIR.",
    )
    .with_ops(ops![Constant, CmpI, CmpF, Select])
    .with_ops(ops![
        AddI, SubI, MulI, DivSI, DivUI, CeilDivSI, CeilDivUI, FloorDivSI, RemSI, RemUI
    ])
    .with_ops(ops![
        AndI, OrI, XOrI, ShLI, ShRSI, ShRUI, MaxSI, MaxUI, MinSI, MinUI
    ])
    .with_ops(ops![AddUIExtended, MulSIExtended, MulUIExtended])
    .with_ops(ops![
        NegF, AddF, SubF, MulF, DivF, RemF, MaximumF, MinimumF, MaxNumF, MinNumF
    ])
    .with_ops(ops![
        ExtSI, ExtUI, TruncI, ExtF, TruncF, SIToFP, UIToFP, FPToSI, FPToUI
    ])
    .with_ops(ops![IndexCast, IndexCastUI, Bitcast])
    .with_attr::<FastMath>()
    .with_attr::<Overflow>()
    .with_materializer(constant::materialize)
    .with_changes(CHANGES)
}

const CHANGES: &[(&str, &str)] = &[
    (
        "arith.maxf",
        "it is now 'arith.maximumf' or 'arith.maxnumf'",
    ),
    (
        "arith.minf",
        "it is now 'arith.minimumf' or 'arith.minnumf'",
    ),
    ("divi_signed", "it is now 'arith.divsi'"),
    ("divi_unsigned", "it is now 'arith.divui'"),
    ("remi_signed", "it is now 'arith.remsi'"),
    ("remi_unsigned", "it is now 'arith.remui'"),
    ("sexti", "it is now 'arith.extsi'"),
    ("zexti", "it is now 'arith.extui'"),
    ("fpext", "it is now 'arith.extf'"),
    ("fptrunc", "it is now 'arith.truncf'"),
    ("shift_left", "it is now 'arith.shli'"),
    ("shift_right_signed", "it is now 'arith.shrsi'"),
    ("shift_right_unsigned", "it is now 'arith.shrui'"),
    ("and", "it is now 'arith.andi'"),
    ("or", "it is now 'arith.ori'"),
    ("xor", "it is now 'arith.xori'"),
];
