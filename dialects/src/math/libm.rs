//! The ops that are functions of C's math library.
//!
//! They are evaluated by that very library, so that a folded constant, the interpreter and native
//! code agree in every bit. The standard library has no binding for some of them, and computes
//! others by formulas of its own.
//!
//! Rust also links its own `cbrt`, which rounds differently, ahead of the library's. So glibc's
//! functions go by their aliases, such as `cbrtf64`.

use smallvec::smallvec;
use terrace_ir::prelude::*;

use crate::arith::FastMath;

/// An op that a function of C's math library computes.
#[interface]
pub trait LibmFunction {
    /// The function's name for `f64`. That for `f32` ends in a further `f`.
    fn libm_name(&self) -> &'static str;
}

/// Calls `$double` or, for the narrower formats, `$single`.
macro_rules! call {
    ($double:ident $single:ident, $first:ident $(, $rest:ident)*) => {
        match $first.kind() {
            FloatKind::F64 => Float::from(c::$double($first.to_f64() $(, $rest.to_f64())*)),
            _ => $first.with_value(c::$single($first.to_f64() as f32 $(, $rest.to_f64() as f32)*).into()),
        }
    };
}

/// Defines, for each function, its op, its C declarations and its external for the interpreter.
/// Functions are grouped by their format and operands:
/// `"format" (operands) { Op "name" f64 f32; }`.
macro_rules! functions {
    ($($format:literal $params:tt { $($(#[$doc:meta])* $op:ident $name:literal $double:ident $single:ident;)* })*) => {
        $($(functions!(@op $(#[$doc])* $op $name $format $double $single $params);)*)*

        #[allow(unsafe_code)]
        mod c {
            $($(functions!(@declare $double $single $params);)*)*
        }

        pub(super) fn ops() -> Vec<OpKind> {
            vec![$($($op::kind()),*),*]
        }

        pub(crate) fn define_externals(externals: &mut Externals) {
            $($(functions!(@external externals $double $single $params);)*)*
        }
    };
    (@declare $double:ident $single:ident ($($param:ident),*)) => {
        // SAFETY: these are the functions' C signatures, and they accept any floats and touch no
        // memory of ours.
        unsafe extern "C" {
            #[cfg_attr(target_env = "gnu", link_name = concat!(stringify!($double), "f64"))]
            pub(super) safe fn $double($($param: f64),*) -> f64;
            #[cfg_attr(target_env = "gnu", link_name = concat!(stringify!($double), "f32"))]
            pub(super) safe fn $single($($param: f32),*) -> f32;
        }
    };
    (@external $externals:ident $double:ident $single:ident ($($param:ident),*)) => {
        for name in [stringify!($double), stringify!($single)] {
            $externals.define(name, |_, args| {
                let [$($param),*] = args else { return Err(Trap::fault("has the wrong number of arguments")) };
                $(let $param = $param.float()?;)*
                Ok(smallvec![call!($double $single, $($param),*).into()])
            });
        }
    };
    (@op $(#[$doc:meta])* $op:ident $name:literal $format:literal $double:ident $single:ident ($($param:ident),*)) => {
        $(#[$doc])*
        #[op($name, format = $format, is(Pure, Elementwise), implements(LibmFunction))]
        pub struct $op<T: FloatLike> { $($param: Operand<T>,)* result: Def<T>, #[default] fastmath: FastMath }

        #[eval]
        impl Eval for $op {
            fn eval($($param: Float),*) -> Float {
                call!($double $single, $($param),*)
            }
        }

        impl LibmFunction for $op {
            fn libm_name(&self) -> &'static str {
                stringify!($double)
            }
        }
    };
}

functions! {
    "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($result)" (operand) {
        /// The absolute value.
        AbsF "math.absf" fabs fabsf;
        /// The square root.
        Sqrt "math.sqrt" sqrt sqrtf;
        /// The cube root.
        Cbrt "math.cbrt" cbrt cbrtf;
        /// Rounds up to a whole number.
        Ceil "math.ceil" ceil ceilf;
        /// Rounds down to a whole number.
        Floor "math.floor" floor floorf;
        /// Rounds towards zero to a whole number.
        Trunc "math.trunc" trunc truncf;
        /// Rounds to the nearest whole number, halves away from zero.
        Round "math.round" round roundf;
        /// Rounds to the nearest whole number, halves to the even one. Like `arith.addf`, it follows another rounding mode
        /// if the program has set one.
        RoundEven "math.roundeven" nearbyint nearbyintf;
        /// e to the power of the operand.
        Exp "math.exp" exp expf;
        /// 2 to the power of the operand.
        Exp2 "math.exp2" exp2 exp2f;
        /// `exp(x) - 1`, accurate near zero.
        ExpM1 "math.expm1" expm1 expm1f;
        /// The natural logarithm.
        Log "math.log" log logf;
        /// The logarithm to base 2.
        Log2 "math.log2" log2 log2f;
        /// The logarithm to base 10.
        Log10 "math.log10" log10 log10f;
        /// `log(1 + x)`, accurate near zero.
        Log1p "math.log1p" log1p log1pf;
        /// The sine.
        Sin "math.sin" sin sinf;
        /// The cosine.
        Cos "math.cos" cos cosf;
        /// The tangent.
        Tan "math.tan" tan tanf;
        /// The inverse sine.
        Asin "math.asin" asin asinf;
        /// The inverse cosine.
        Acos "math.acos" acos acosf;
        /// The inverse tangent.
        Atan "math.atan" atan atanf;
        /// The hyperbolic sine.
        Sinh "math.sinh" sinh sinhf;
        /// The hyperbolic cosine.
        Cosh "math.cosh" cosh coshf;
        /// The hyperbolic tangent.
        Tanh "math.tanh" tanh tanhf;
        /// The inverse hyperbolic sine.
        Asinh "math.asinh" asinh asinhf;
        /// The inverse hyperbolic cosine.
        Acosh "math.acosh" acosh acoshf;
        /// The inverse hyperbolic tangent.
        Atanh "math.atanh" atanh atanhf;
        /// The error function.
        Erf "math.erf" erf erff;
        /// `1 - erf(x)`, accurate for large operands.
        Erfc "math.erfc" erfc erfcf;
    }
    "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result)" (lhs, rhs) {
        /// `lhs` to the power of `rhs`.
        PowF "math.powf" pow powf;
        /// The angle of the point `(rhs, lhs)`.
        Atan2 "math.atan2" atan2 atan2f;
        /// The magnitude of `lhs` with the sign of `rhs`.
        CopySign "math.copysign" copysign copysignf;
    }
    "$a `,` $b `,` $c (`fastmath` `` $fastmath^)? attr-dict `:` type($result)" (a, b, c) {
        /// `a * b + c`, rounded once.
        Fma "math.fma" fma fmaf;
    }
}

/// The sine and the cosine.
pub(super) fn sine_and_cosine(angle: Float) -> (Float, Float) {
    (call!(sin sinf, angle), call!(cos cosf, angle))
}

/// `a * b + c`, rounded once.
pub(crate) fn fused_multiply_add(a: Float, b: Float, c: Float) -> Float {
    call!(fma fmaf, a, b, c)
}
