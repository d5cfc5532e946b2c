//! IEEE floats of four formats, with correctly rounded arithmetic.

use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use half::{bf16, f16};

use crate::FloatKind;

/// A float of some format. Equality compares bits, so a NaN equals itself and the two zeros differ.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Float {
    bits: u64,
    kind: FloatKind,
}

/// Rounds to `f32` so that the last bit says whether anything was lost. Rounding that once more to
/// a format at least two bits narrower gives what one rounding would.
fn round_to_odd(value: f64) -> f32 {
    let rounded = value as f32;
    if f64::from(rounded) == value || value.is_nan() || rounded.to_bits() & 1 == 1 {
        rounded
    } else if f64::from(rounded) < value {
        rounded.next_up()
    } else {
        rounded.next_down()
    }
}

impl Float {
    /// The float of format `kind` that is nearest to `value`, ties to even.
    #[inline]
    pub fn new(value: f64, kind: FloatKind) -> Self {
        let bits = match kind {
            FloatKind::F16 => f16::from_f32(round_to_odd(value)).to_bits().into(),
            FloatKind::BF16 => bf16::from_f32(round_to_odd(value)).to_bits().into(),
            FloatKind::F32 => (value as f32).to_bits().into(),
            FloatKind::F64 => value.to_bits(),
        };
        Self { bits, kind }
    }

    /// The float of format `kind` that is nearest to the integer `value`, ties to even.
    pub fn from_int(value: i128, kind: FloatKind) -> Self {
        if kind == FloatKind::F64 {
            return Self::from(value as f64);
        }
        // Keep the top 53 bits and a sticky one, so that the way through `f64` rounds nothing.
        let magnitude = value.unsigned_abs();
        let dropped = (128 - magnitude.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
        let sticky = u128::from(magnitude.trailing_zeros() < dropped);
        let kept = ((magnitude >> dropped | sticky) << dropped) as f64;
        Self::new(if value < 0 { -kept } else { kept }, kind)
    }

    /// The float whose encoding is the low bits of `bits`.
    pub fn from_bits(bits: u64, kind: FloatKind) -> Self {
        Self {
            bits: bits & u64::MAX >> (64 - kind.width()),
            kind,
        }
    }

    /// The encoding.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The format.
    pub fn kind(self) -> FloatKind {
        self.kind
    }

    /// The same number as an `f64`, which is always exact.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self.kind {
            FloatKind::F16 => f16::from_bits(self.bits as u16).into(),
            FloatKind::BF16 => bf16::from_bits(self.bits as u16).into(),
            FloatKind::F32 => f32::from_bits(self.bits as u32).into(),
            FloatKind::F64 => f64::from_bits(self.bits),
        }
    }

    /// The float of this one's format that is nearest to `value`.
    #[inline]
    #[must_use]
    pub fn with_value(self, value: f64) -> Self {
        Self::new(value, self.kind)
    }

    /// Whether this is a NaN.
    pub fn is_nan(self) -> bool {
        self.to_f64().is_nan()
    }

    /// Whether the sign bit is set.
    pub fn is_sign_negative(self) -> bool {
        self.bits & self.sign_bit() != 0
    }

    /// The same bits but for the sign.
    #[must_use]
    pub fn with_sign(self, negative: bool) -> Self {
        let bits = if negative {
            self.bits | self.sign_bit()
        } else {
            self.bits & !self.sign_bit()
        };
        Self { bits, ..self }
    }

    fn sign_bit(self) -> u64 {
        1 << (self.kind.width() - 1)
    }
}

// An `f64` has more than twice the precision of the narrower formats, so computing in it and
// rounding again is exact.
macro_rules! arithmetic {
    ($($operator:ident $method:ident,)*) => {$(
        impl $operator for Float {
            type Output = Self;

            #[inline]
            fn $method(self, rhs: Self) -> Self {
                self.with_value(self.to_f64().$method(rhs.to_f64()))
            }
        }
    )*};
}

arithmetic!(Add add, Sub sub, Mul mul, Div div, Rem rem,);

impl Neg for Float {
    type Output = Self;

    fn neg(self) -> Self {
        self.with_sign(!self.is_sign_negative())
    }
}

impl From<f64> for Float {
    fn from(value: f64) -> Self {
        Self {
            bits: value.to_bits(),
            kind: FloatKind::F64,
        }
    }
}

impl From<f32> for Float {
    fn from(value: f32) -> Self {
        Self {
            bits: value.to_bits().into(),
            kind: FloatKind::F32,
        }
    }
}

/// The shortest decimal that reads back as the same float.
impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.to_f64();
        if self.kind == FloatKind::F64 {
            write!(f, "{value:?}")
        } else {
            write!(f, "{:?}", value as f32)
        }
    }
}

impl fmt::Debug for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} : {:?}", self.kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_rounds_once() {
        let just_above_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(
            Float::new(just_above_a_tie, FloatKind::F16).to_f64(),
            1.0 + 2f64.powi(-10)
        );
        let integer = (1i64 << 60) + (1 << 36) + 1;
        assert_eq!(
            Float::from_int(integer.into(), FloatKind::F32),
            Float::from(integer as f32)
        );
    }
}
