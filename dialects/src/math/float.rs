//! The float ops that are not functions of C's math library.

use terrace_ir::prelude::*;

use super::libm::sine_and_cosine;
use crate::arith::{FastMath, maximum, minimum};

/// `1 / sqrt(x)`, rounded after each step.
#[op(
    "math.rsqrt",
    format = "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
    is(Pure, Elementwise)
)]
pub struct Rsqrt<T: FloatLike> {
    operand: Operand<T>,
    result: Def<T>,
    #[default]
    fastmath: FastMath,
}

#[eval]
impl Eval for Rsqrt {
    fn eval(operand: Float) -> Float {
        operand.with_value(1.0) / operand.with_value(operand.to_f64().sqrt())
    }
}

/// The sine and the cosine.
#[op(
    "math.sincos",
    format = "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($operand)",
    is(Pure, Elementwise)
)]
pub struct SinCos<T: FloatLike> {
    operand: Operand<T>,
    sin: Def<T>,
    cos: Def<T>,
    #[default]
    fastmath: FastMath,
}

#[eval]
impl Eval for SinCos {
    fn eval(operand: Float) -> (Float, Float) {
        sine_and_cosine(operand)
    }
}

/// `maximumf(minimumf(value, max), min)`.
#[op(
    "math.clampf",
    format = "$value `to` ` ` `[` $min `,` $max `]` (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
    is(Pure, Elementwise)
)]
pub struct ClampF<T: FloatLike> {
    value: Operand<T>,
    min: Operand<T>,
    max: Operand<T>,
    result: Def<T>,
    #[default]
    fastmath: FastMath,
}

#[eval]
impl Eval for ClampF {
    fn eval(value: Float, min: Float, max: Float) -> Float {
        maximum(minimum(value, max), min)
    }
}

/// A float to a signed integer power: `math.powf` of the power converted to the float's type.
///
/// An odd power keeps the sign of `lhs`, even if the conversion rounds it to an even one.
#[op(
    "math.fpowi",
    format = "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs) `,` type($rhs)",
    is(Pure, Elementwise)
)]
pub struct FPowI<T: FloatLike> {
    lhs: Operand<T>,
    rhs: Operand<impl FixedIntLike>,
    result: Def<T>,
    #[default]
    fastmath: FastMath,
}

#[eval]
impl Eval for FPowI {
    fn eval(lhs: Float, rhs: Int) -> Float {
        let base = lhs.to_f64();
        let power = Float::from_int(rhs.signed().into(), lhs.kind()).to_f64();
        let raised = if lhs.kind() == FloatKind::F64 {
            base.powf(power)
        } else {
            (base as f32).powf(power as f32).into()
        };
        let is_odd = rhs.signed() & 1 == 1;
        lhs.with_value(if is_odd {
            raised.copysign(base)
        } else {
            raised
        })
    }
}

impl Verify for FPowI {
    fn verify(&self, ir: &Ir) -> Result {
        let base = ir.ty(self.lhs(ir));
        let power = ir.ty(self.rhs(ir));
        ensure!(
            ir,
            *self,
            base.with_scalar(power.scalar()) == power,
            "needs operands of one shape"
        );
        Ok(())
    }
}

macro_rules! classifications {
    ($($(#[$doc:meta])* $op:ident $name:literal $test:expr;)*) => {$(
        $(#[$doc])*
        #[op($name, format = "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($operand)", is(Pure, Elementwise))]
        pub struct $op<T: FloatLike> { operand: Operand<T>, result: Def<MaskOf<T>>, #[default] fastmath: FastMath }

        #[eval]
        impl Eval for $op {
            fn eval(operand: Float) -> bool {
                let test: fn(Float) -> bool = $test;
                test(operand)
            }
        }
    )*};
}

classifications! {
    /// Whether a float is a NaN.
    IsNaN "math.isnan" Float::is_nan;
    /// Whether a float is infinite.
    IsInf "math.isinf" |x| x.to_f64().is_infinite();
    /// Whether a float is neither infinite nor a NaN.
    IsFinite "math.isfinite" |x| x.to_f64().is_finite();
    /// Whether a float is finite, and neither zero nor subnormal.
    IsNormal "math.isnormal" |x| x.to_f64().is_finite() && x.bits() & x.with_value(f64::INFINITY).bits() != 0;
}
