//! Float arithmetic, rounded to nearest.

use terrace_ir::prelude::*;

use super::FastMath;

/// Flips the sign of a float.
#[op(
    "arith.negf",
    format = "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
    is(Pure, Elementwise)
)]
pub struct NegF<T: FloatLike> {
    operand: Operand<T>,
    result: Def<T>,
    #[default]
    fastmath: FastMath,
}

#[eval]
impl Eval for NegF {
    fn eval(operand: Float) -> Float {
        -operand
    }
}

/// `-(-x) = x`.
impl Fold for NegF {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        Some(ir.defined_by::<Self>(self.operand(ir))?.operand(ir).into())
    }
}

macro_rules! binary_ops {
    ($($(#[$doc:meta])* $op:ident $name:literal is($($traits:ident)?) $meaning:expr;)*) => {$(
        $(#[$doc])*
        #[op(
            $name,
            format = "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
            is(Pure, Elementwise $(, $traits)?)
        )]
        pub struct $op<T: FloatLike> { lhs: Operand<T>, rhs: Operand<T>, result: Def<T>, #[default] fastmath: FastMath }

        #[eval]
        impl Eval for $op {
            fn eval(lhs: Float, rhs: Float) -> Float {
                let meaning: fn(Float, Float) -> Float = $meaning;
                meaning(lhs, rhs)
            }
        }
    )*};
}

binary_ops! {
    /// Adds two floats.
    AddF "arith.addf" is(Commutative) std::ops::Add::add;
    /// Subtracts two floats.
    SubF "arith.subf" is() std::ops::Sub::sub;
    /// Multiplies two floats.
    MulF "arith.mulf" is(Commutative) std::ops::Mul::mul;
    /// Divides two floats.
    DivF "arith.divf" is() std::ops::Div::div;
    /// The remainder of a division that rounds towards zero, as C's `fmod`.
    RemF "arith.remf" is() std::ops::Rem::rem;
    /// The greater of two floats, where -0 is below +0. A NaN wins.
    MaximumF "arith.maximumf" is(Commutative) maximum;
    /// The lesser of two floats, where -0 is below +0. A NaN wins.
    MinimumF "arith.minimumf" is(Commutative) minimum;
    /// The greater of two floats. A NaN loses; of two zeros, either may be given.
    MaxNumF "arith.maxnumf" is(Commutative) maximum_number;
    /// The lesser of two floats. A NaN loses; of two zeros, either may be given.
    MinNumF "arith.minnumf" is(Commutative) minimum_number;
}

/// IEEE 754's `maximum`, which propagates a NaN.
pub(crate) fn maximum(lhs: Float, rhs: Float) -> Float {
    let takes_lhs = lhs.is_nan() || !rhs.is_nan() && is_above(lhs, rhs);
    if takes_lhs { lhs } else { rhs }
}

/// IEEE 754's `minimum`, which propagates a NaN.
pub(crate) fn minimum(lhs: Float, rhs: Float) -> Float {
    let takes_lhs = lhs.is_nan() || !rhs.is_nan() && !is_above(lhs, rhs);
    if takes_lhs { lhs } else { rhs }
}

/// IEEE 754's `maximumNumber`, which prefers a number to a NaN.
fn maximum_number(lhs: Float, rhs: Float) -> Float {
    let takes_lhs = !lhs.is_nan() && (rhs.is_nan() || is_above(lhs, rhs));
    if takes_lhs { lhs } else { rhs }
}

/// IEEE 754's `minimumNumber`, which prefers a number to a NaN.
fn minimum_number(lhs: Float, rhs: Float) -> Float {
    let takes_lhs = !lhs.is_nan() && (rhs.is_nan() || !is_above(lhs, rhs));
    if takes_lhs { lhs } else { rhs }
}

/// Whether `lhs` is the greater number, where -0 is below +0.
fn is_above(lhs: Float, rhs: Float) -> bool {
    lhs.to_f64().total_cmp(&rhs.to_f64()).is_gt()
}

/// The fast-math flags of any op that has them, and none for any other.
pub fn fastmath_of(ir: &Ir, op: impl Into<Op>) -> FastMath {
    ir.attr(op, "fastmath")
        .and_then(Attr::get)
        .unwrap_or_default()
}
