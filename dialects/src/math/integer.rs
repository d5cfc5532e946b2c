//! The integer ops.

use terrace_ir::prelude::*;

macro_rules! unary_ops {
    ($($(#[$doc:meta])* $op:ident $name:literal |$operand:ident| $value:expr;)*) => {$(
        $(#[$doc])*
        #[op($name, format = "$operand attr-dict `:` type($result)", is(Pure, Elementwise))]
        pub struct $op<T: IntLike> { operand: Operand<T>, result: Def<T> }

        #[eval]
        impl Eval for $op {
            fn eval($operand: Int) -> Int {
                $operand.with_value($value)
            }
        }
    )*};
}

unary_ops! {
    /// The absolute value of a signed integer; that of the least number is itself.
    AbsI "math.absi" |operand| operand.signed().unsigned_abs();
    /// The number of zeros above the highest set bit; for zero, the width.
    CountLeadingZeros "math.ctlz" |operand| operand.unsigned().leading_zeros() - (64 - operand.width());
    /// The number of zeros below the lowest set bit; for zero, the width.
    CountTrailingZeros "math.cttz" |operand| operand.unsigned().trailing_zeros().min(operand.width());
    /// The number of set bits.
    CountOnes "math.ctpop" |operand| operand.unsigned().count_ones();
}

/// A signed integer to a signed power, wrapping. A negative power divides, so of zero it is undefined.
#[op(
    "math.ipowi",
    format = "$lhs `,` $rhs attr-dict `:` type($result)",
    is(Pure, Elementwise, MayTrap)
)]
pub struct IPowI<T: IntLike> {
    lhs: Operand<T>,
    rhs: Operand<T>,
    result: Def<T>,
}

#[eval]
impl Eval for IPowI {
    fn eval(lhs: Int, rhs: Int) -> Result<Int, Trap> {
        match (lhs.signed(), rhs.signed()) {
            (0, ..0) => Err(Trap::fault("divides by zero")),
            (..=-2 | 2.., ..0) => Ok(lhs.with_value(0)),
            (_, exponent) => Ok(wrapping_power(lhs, exponent.unsigned_abs())),
        }
    }
}

/// Exponentiation by squaring, from the highest bit down.
fn wrapping_power(base: Int, exponent: u64) -> Int {
    let mut product = base.with_value(1);
    for bit in (0..u64::BITS).rev() {
        product = product.wrapping_mul(product);
        if exponent >> bit & 1 == 1 {
            product = product.wrapping_mul(base);
        }
    }
    product
}
