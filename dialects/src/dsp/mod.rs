//! `dsp`: the integer ops of signal and image processing that vector units have as instructions.
//!
//! `affine-narrow` and the legaliser find them in plain `arith` code. A target that lacks one gets
//! it spelled out again.

mod lanewise;
mod packed;

pub use lanewise::*;
pub use packed::*;
use terrace_ir::prelude::*;

constraints! {
    Lanes = "an integer of 8, 16, 32 or 64 bits, or a vector of them", |ty| {
        let lane = ty.as_vector().map_or(ty, |vector| vector.element);
        lane.is_signless_or_index() && matches!(lane.width(), Some(8 | 16 | 32 | 64))
    };
}

/// Defines ops `T, T -> T`: `Name "name" is(...) |lhs, rhs| number;`. The number wraps.
macro_rules! binary_ops {
    ($($(#[$doc:meta])* $op:ident $name:literal is($($traits:ident),*) |$lhs:ident, $rhs:ident| $number:expr;)*) => {$(
        $(#[$doc])*
        #[op($name, format = "$lhs `,` $rhs attr-dict `:` type($result)", is(Pure, Elementwise $(, $traits)*))]
        pub struct $op<T: Lanes> { lhs: Operand<T>, rhs: Operand<T>, result: Def<T> }

        #[eval]
        impl Eval for $op {
            fn eval($lhs: Int, $rhs: Int) -> Int {
                $lhs.with_value($number)
            }
        }
    )*};
}
use binary_ops;

fn signed(number: Int) -> i128 {
    number.signed().into()
}

fn unsigned(number: Int) -> i128 {
    number.unsigned().into()
}

/// The signed number as wide as `like` that is nearest to `number`.
fn saturate_signed(number: i128, like: Int) -> i128 {
    let half = 1 << (like.width() - 1);
    number.clamp(-half, half - 1)
}

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new(
        "dsp",
        "Saturating, averaging and other integer ops that vector units have as instructions.",
    )
    .with_ops(ops![AddSatSI, AddSatUI, SubSatSI, SubSatUI])
    .with_ops(ops![AvgFloorSI, AvgFloorUI, AvgCeilSI, AvgCeilUI])
    .with_ops(ops![AbsDiffSI, AbsDiffUI])
    .with_ops(ops![MulHighSI, MulHighUI, MulFixed])
    .with_ops(ops![RotateLeft, ByteSwap])
    .with_ops(ops![Dot2, Dot2Sat, Dot4, SumAbsDiff8])
}
