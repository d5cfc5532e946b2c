//! Which library functions can be computed on all lanes of a vector at once.

use terrace_ir::prelude::*;

use super::libm;
use crate::arith::{FastMath, fastmath_of};

/// A library function for which a polynomial may stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approximable {
    /// `math.exp`.
    Exp,
    /// `math.exp2`.
    Exp2,
    /// `math.log`.
    Log,
    /// `math.log2`.
    Log2,
    /// `math.log10`.
    Log10,
    /// `math.tanh`.
    Tanh,
    /// `math.erf`.
    Erf,
    /// `math.sin`.
    Sin,
    /// `math.cos`.
    Cos,
    /// `math.powf`.
    Pow,
}

impl Approximable {
    /// The function that `op` computes, if it has the flag `afn` and works on `f32` or `f64`.
    pub fn of(ir: &Ir, op: Op) -> Option<Self> {
        if !fastmath_of(ir, op).contains(FastMath::APPROXIMATE) {
            return None;
        }
        let functions = [
            (libm::Exp::kind(), Self::Exp),
            (libm::Exp2::kind(), Self::Exp2),
            (libm::Log::kind(), Self::Log),
            (libm::Log2::kind(), Self::Log2),
            (libm::Log10::kind(), Self::Log10),
            (libm::Tanh::kind(), Self::Tanh),
            (libm::Erf::kind(), Self::Erf),
            (libm::Sin::kind(), Self::Sin),
            (libm::Cos::kind(), Self::Cos),
            (libm::PowF::kind(), Self::Pow),
        ];
        let (_, function) = functions.into_iter().find(|row| row.0 == ir.kind(op))?;
        let format = ir.ty(ir.results(op)[0]).scalar().as_float()?;
        matches!(format, FloatKind::F32 | FloatKind::F64).then_some(function)
    }
}
