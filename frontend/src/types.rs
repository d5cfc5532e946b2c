//! C's types on x86-64 Linux, as far as a region can use them.

use std::fmt;
use std::ops::RangeInclusive;

use terrace_ir::Type;

use crate::tree::Expr;

/// An arithmetic type. `long` and `long long` behave alike, so they are one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Bool,
    Signed(u32),
    Unsigned(u32),
    Float(u32),
}

impl Scalar {
    pub(crate) const INT: Self = Self::Signed(32);
    pub(crate) const LONG: Self = Self::Signed(64);
    pub(crate) const DOUBLE: Self = Self::Float(64);

    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Bool => 8,
            Self::Signed(bits) | Self::Unsigned(bits) | Self::Float(bits) => bits,
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Self::Signed(_))
    }

    /// The type after the integer promotions.
    pub(crate) fn promoted(self) -> Self {
        if self.bits() < 32 { Self::INT } else { self }
    }

    /// The type of the usual arithmetic conversions.
    pub(crate) fn common(self, other: Self) -> Self {
        let rank = |ty: &Self| (ty.is_float(), ty.bits(), !ty.is_signed());
        std::cmp::max_by_key(self.promoted(), other.promoted(), rank)
    }

    /// The values of an integer type.
    pub(crate) fn range(self) -> RangeInclusive<i128> {
        match self {
            Self::Bool => 0..=1,
            Self::Signed(bits) => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
            _ => 0..=(1 << self.bits()) - 1,
        }
    }

    /// Whether this integer type has all values of `other`.
    pub(crate) fn includes(self, other: Self) -> bool {
        self.range().contains(other.range().start()) && self.range().contains(other.range().end())
    }

    /// What `value` becomes in this integer type.
    pub(crate) fn wrap(self, value: i128) -> i128 {
        let least = *self.range().start();
        if self == Self::Bool {
            (value != 0).into()
        } else {
            value.wrapping_sub(least).rem_euclid(1 << self.bits()) + least
        }
    }

    pub(crate) fn ir(self) -> Type {
        match self {
            Self::Float(32) => Type::f32(),
            Self::Float(_) => Type::f64(),
            _ => Type::int(self.bits()),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Bool => "_Bool",
            Self::Signed(8) => "signed char",
            Self::Signed(16) => "short",
            Self::Signed(32) => "int",
            Self::Signed(_) => "long",
            Self::Unsigned(8) => "unsigned char",
            Self::Unsigned(16) => "unsigned short",
            Self::Unsigned(32) => "unsigned",
            Self::Unsigned(_) => "unsigned long",
            Self::Float(32) => "float",
            Self::Float(_) => "double",
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum CType {
    Number(Scalar),
    Pointer {
        to: Box<CType>,
        is_restrict: bool,
    },
    /// The length is missing if there is none, or none that a region could compute.
    Array {
        of: Box<CType>,
        length: Option<Expr>,
    },
    Record(Record),
    Function,
    /// Any other type, with the words that complete "it is ...".
    Opaque(&'static str),
}

/// A struct whose members are numbers of one type.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) element: Scalar,
    pub(crate) members: Vec<String>,
    /// How many members there are, as the length of a dimension.
    pub(crate) count: Expr,
}

/// A number, or an array of numbers: all that a variable of a region can be.
pub(crate) struct Shape<'a> {
    pub(crate) element: Scalar,
    /// The length of each dimension, where a region could compute it.
    pub(crate) lengths: Vec<Option<&'a Expr>>,
}

/// Why a type has no [`Shape`]. It is shown as the words that complete "it is ...".
#[derive(Debug)]
pub(crate) enum UnsupportedType {
    ArrayOfPointers,
    Function,
    Opaque(&'static str),
}

impl fmt::Display for UnsupportedType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ArrayOfPointers => "an array of pointers, whose rows may overlap",
            Self::Function => "a function",
            Self::Opaque(what) => what,
        })
    }
}

impl CType {
    pub(crate) fn as_number(&self) -> Option<Scalar> {
        match self {
            Self::Number(number) => Some(*number),
            _ => None,
        }
    }

    pub(crate) fn shape(&self) -> Result<Shape<'_>, UnsupportedType> {
        let mut ty = self;
        let mut lengths = Vec::new();
        loop {
            let (inner, length) = match ty {
                &Self::Number(element) => return Ok(Shape { element, lengths }),
                Self::Array { of, length } => (of, length.as_ref()),
                Self::Pointer { to, .. } if lengths.is_empty() => (to, None),
                Self::Pointer { .. } => return Err(UnsupportedType::ArrayOfPointers),
                Self::Record(record) if lengths.len() == 1 => {
                    lengths.push(Some(&record.count));
                    let element = record.element;
                    return Ok(Shape { element, lengths });
                }
                Self::Record(_) => {
                    return Err(UnsupportedType::Opaque(
                        "a struct that is not in an array of one dimension",
                    ));
                }
                Self::Function => return Err(UnsupportedType::Function),
                Self::Opaque(what) => return Err(UnsupportedType::Opaque(what)),
            };
            lengths.push(length);
            ty = inner;
        }
    }

    /// The members of the structs that it is an array of, or points to.
    pub(crate) fn members(&self) -> &[String] {
        match self {
            Self::Pointer { to: inner, .. } | Self::Array { of: inner, .. } => inner.members(),
            Self::Record(record) => &record.members,
            _ => &[],
        }
    }

    /// How many pointers and arrays lie around its innermost type.
    pub(crate) fn depth(&self) -> usize {
        match self {
            Self::Pointer { to: inner, .. } | Self::Array { of: inner, .. } => 1 + inner.depth(),
            _ => 0,
        }
    }

    /// The size in bytes, if it is a constant.
    pub(crate) fn size(&self) -> Option<i128> {
        match self {
            Self::Number(scalar) => Some((scalar.bits() / 8).into()),
            Self::Record(record) => {
                Some(record.count.as_int()? * i128::from(record.element.bits() / 8))
            }
            Self::Pointer { .. } => Some(8),
            Self::Array { of, length } => of.size()?.checked_mul(length.as_ref()?.as_int()?),
            Self::Function | Self::Opaque(_) => None,
        }
    }
}
