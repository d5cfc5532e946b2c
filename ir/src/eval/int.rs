//! Two's-complement integers of up to 64 bits.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitXor, Not};

/// An integer of some width. It has no sign of its own: each operation says how it reads the bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Int {
    /// Zero-extended.
    bits: u64,
    width: u32,
}

impl Int {
    /// The widest integer that can be computed with.
    pub const MAX_WIDTH: u32 = 64;

    /// The low `width` bits of `value`.
    #[inline]
    pub fn new(value: impl Into<i128>, width: u32) -> Self {
        assert!(
            (1..=Self::MAX_WIDTH).contains(&width),
            "an `Int` has between 1 and 64 bits"
        );
        Self {
            bits: value.into() as u64 & u64::MAX >> (64 - width),
            width,
        }
    }

    /// The low bits of `value`, as wide as this integer.
    #[inline]
    #[must_use]
    pub fn with_value(self, value: impl Into<i128>) -> Self {
        Self::new(value, self.width)
    }

    /// The width in bits.
    pub fn width(self) -> u32 {
        self.width
    }

    /// The bits read as a signed number.
    #[inline]
    pub fn signed(self) -> i64 {
        let unused = 64 - self.width;
        (self.bits << unused) as i64 >> unused
    }

    /// The bits read as an unsigned number.
    #[inline]
    pub fn unsigned(self) -> u64 {
        self.bits
    }

    /// Whether no bit is set.
    pub fn is_zero(self) -> bool {
        self.bits == 0
    }

    /// Whether this is the most negative number of its width.
    pub fn is_signed_min(self) -> bool {
        self.bits == 1 << (self.width - 1)
    }

    /// The sum, modulo 2 to the width.
    #[must_use]
    pub fn wrapping_add(self, rhs: Self) -> Self {
        self.with_value(self.bits.wrapping_add(rhs.bits))
    }

    /// The difference, modulo 2 to the width.
    #[must_use]
    pub fn wrapping_sub(self, rhs: Self) -> Self {
        self.with_value(self.bits.wrapping_sub(rhs.bits))
    }

    /// The product, modulo 2 to the width.
    #[must_use]
    pub fn wrapping_mul(self, rhs: Self) -> Self {
        self.with_value(self.bits.wrapping_mul(rhs.bits))
    }

    /// The negation, modulo 2 to the width.
    #[must_use]
    pub fn wrapping_neg(self) -> Self {
        self.with_value(self.bits.wrapping_neg())
    }
}

macro_rules! bitwise {
    ($($operator:ident $method:ident,)*) => {$(
        impl $operator for Int {
            type Output = Self;

            fn $method(self, rhs: Self) -> Self {
                self.with_value(self.bits.$method(rhs.bits))
            }
        }
    )*};
}

bitwise!(BitAnd bitand, BitOr bitor, BitXor bitxor,);

impl Not for Int {
    type Output = Self;

    fn not(self) -> Self {
        self.with_value(!self.bits)
    }
}

impl From<bool> for Int {
    fn from(value: bool) -> Self {
        Self::new(value, 1)
    }
}

/// A signed decimal, except that an `i1` is 0 or 1.
impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.width == 1 {
            self.bits.fmt(f)
        } else {
            self.signed().fmt(f)
        }
    }
}

impl fmt::Debug for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} : i{}", self.width)
    }
}
