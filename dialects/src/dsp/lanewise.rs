//! Ops that read each lane as one number.

use terrace_ir::prelude::*;

use super::{Lanes, binary_ops, saturate_signed, signed, unsigned};

binary_ops! {
    /// Adds signed integers. A sum that does not fit gives the nearest number that does.
    AddSatSI "dsp.addsi_sat" is(Commutative) |lhs, rhs| saturate_signed(signed(lhs) + signed(rhs), lhs);
    /// Adds unsigned integers. A sum that does not fit gives the greatest number.
    AddSatUI "dsp.addui_sat" is(Commutative) |lhs, rhs| (unsigned(lhs) + unsigned(rhs)).min((1 << lhs.width()) - 1);
    /// Subtracts signed integers. A difference that does not fit gives the nearest number that does.
    SubSatSI "dsp.subsi_sat" is() |lhs, rhs| saturate_signed(signed(lhs) - signed(rhs), lhs);
    /// Subtracts unsigned integers. A negative difference gives zero.
    SubSatUI "dsp.subui_sat" is() |lhs, rhs| lhs.unsigned().saturating_sub(rhs.unsigned());

    /// The mean of two signed integers, rounded down.
    AvgFloorSI "dsp.avgsi_floor" is(Commutative) |lhs, rhs| (signed(lhs) + signed(rhs)) >> 1;
    /// The mean of two unsigned integers, rounded down.
    AvgFloorUI "dsp.avgui_floor" is(Commutative) |lhs, rhs| (unsigned(lhs) + unsigned(rhs)) >> 1;
    /// The mean of two signed integers, rounded up.
    AvgCeilSI "dsp.avgsi_ceil" is(Commutative) |lhs, rhs| (signed(lhs) + signed(rhs) + 1) >> 1;
    /// The mean of two unsigned integers, rounded up.
    AvgCeilUI "dsp.avgui_ceil" is(Commutative) |lhs, rhs| (unsigned(lhs) + unsigned(rhs) + 1) >> 1;

    /// The distance between two signed integers, as an unsigned one.
    AbsDiffSI "dsp.absdiffsi" is(Commutative) |lhs, rhs| lhs.signed().abs_diff(rhs.signed());
    /// The distance between two unsigned integers.
    AbsDiffUI "dsp.absdiffui" is(Commutative) |lhs, rhs| lhs.unsigned().abs_diff(rhs.unsigned());

    /// The high half of the full product of signed integers.
    MulHighSI "dsp.mulsi_high" is(Commutative) |lhs, rhs| (signed(lhs) * signed(rhs)) >> lhs.width();
    /// The high half of the full product of unsigned integers.
    MulHighUI "dsp.mului_high" is(Commutative) |lhs, rhs| unsigned(lhs).wrapping_mul(unsigned(rhs)) >> lhs.width();
    /// The product of two signed fractions such as Q15, rounded half up. The square of -1 wraps to -1.
    MulFixed "dsp.mul_fixed" is(Commutative) |lhs, rhs| (((signed(lhs) * signed(rhs)) >> (lhs.width() - 2)) + 1) >> 1;

    /// Rotates the bits left, by an amount modulo the width.
    RotateLeft "dsp.rotl" is() |lhs, rhs| rotate_left(lhs, rhs);
}

fn rotate_left(number: Int, amount: Int) -> i128 {
    let shifted = unsigned(number) << (amount.unsigned() % u64::from(number.width()));
    shifted | shifted >> number.width()
}

/// Reverses the order of the bytes.
#[op(
    "dsp.bswap",
    format = "$operand attr-dict `:` type($result)",
    is(Pure, Elementwise)
)]
pub struct ByteSwap<T: Lanes> {
    operand: Operand<T>,
    result: Def<T>,
}

#[eval]
impl Eval for ByteSwap {
    fn eval(operand: Int) -> Int {
        operand.with_value(operand.unsigned().swap_bytes() >> (64 - operand.width()))
    }
}
