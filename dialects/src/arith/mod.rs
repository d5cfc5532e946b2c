//! MLIR's `arith`: constants, arithmetic, compares and casts on scalars and vectors.

mod cast;
mod compare;
mod constant;
mod flags;
mod float;
mod integer;
mod reduction;

pub use cast::*;
pub use compare::*;
pub use constant::*;
pub use flags::{FastMath, Overflow};
pub use float::*;
pub use integer::*;
pub use reduction::Reduction;
use terrace_ir::{Dialect, ops};

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new("arith", "Constants, arithmetic, compares and casts on scalars and vectors, as in MLIR.")
        .with_ops(ops![Constant, CmpI, CmpF, Select])
        .with_ops(ops![AddI, SubI, MulI, DivSI, DivUI, CeilDivSI, CeilDivUI, FloorDivSI, RemSI, RemUI])
        .with_ops(ops![AndI, OrI, XOrI, ShLI, ShRSI, ShRUI, MaxSI, MaxUI, MinSI, MinUI])
        .with_ops(ops![AddUIExtended, MulSIExtended, MulUIExtended])
        .with_ops(ops![NegF, AddF, SubF, MulF, DivF, RemF, MaximumF, MinimumF, MaxNumF, MinNumF])
        .with_ops(ops![ExtSI, ExtUI, TruncI, ExtF, TruncF, SIToFP, UIToFP, FPToSI, FPToUI])
        .with_ops(ops![IndexCast, IndexCastUI, Bitcast])
        .with_attr::<FastMath>()
        .with_attr::<Overflow>()
        .with_materializer(constant::materialize)
}
