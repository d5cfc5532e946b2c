//! Affine expressions as interned trees, with the arithmetic that builds them.

use std::ops::{Add, Mul, Neg, Rem, Sub};

use crate::intern::interned;

/// A binary operator of an affine expression. Subtraction is addition of a product with -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum AffineOp {
    /// `+`.
    Add,
    /// `*`.
    Mul,
    /// `floordiv`.
    FloorDiv,
    /// `ceildiv`.
    CeilDiv,
    /// `mod`, which is never negative.
    Mod,
}

impl AffineOp {
    /// Applies the operator, wrapping on overflow. `None` for division by zero or a modulus below
    /// one.
    pub fn apply(self, lhs: i64, rhs: i64) -> Option<i64> {
        let is_inexact = || lhs.wrapping_rem(rhs) != 0;
        let is_negative = (lhs < 0) != (rhs < 0);
        match self {
            Self::Add => Some(lhs.wrapping_add(rhs)),
            Self::Mul => Some(lhs.wrapping_mul(rhs)),
            Self::FloorDiv | Self::CeilDiv if rhs == 0 => None,
            Self::FloorDiv => Some(lhs.wrapping_div(rhs) - i64::from(is_inexact() && is_negative)),
            Self::CeilDiv => Some(lhs.wrapping_div(rhs) + i64::from(is_inexact() && !is_negative)),
            Self::Mod if rhs <= 0 => None,
            Self::Mod => Some(lhs.rem_euclid(rhs)),
        }
    }
}

/// The top of an [`AffineExpr`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineExprKind {
    /// `d0`, `d1`, ...
    Dim(usize),
    /// `s0`, `s1`, ...
    Symbol(usize),
    /// An integer.
    Constant(i64),
    /// An operator and its operands.
    Binary(AffineOp, AffineExpr, AffineExpr),
}

interned! {
    /// An interned expression over dimensions and symbols.
    pub struct AffineExpr(AffineExprKind) by AffineExprKind
}

impl AffineExpr {
    /// Interns `kind` exactly as given.
    pub fn new(kind: AffineExprKind) -> Self {
        Self::intern(&kind)
    }

    /// Dimension `position`.
    pub fn dim(position: usize) -> Self {
        Self::new(AffineExprKind::Dim(position))
    }

    /// Symbol `position`.
    pub fn symbol(position: usize) -> Self {
        Self::new(AffineExprKind::Symbol(position))
    }

    /// An integer.
    pub fn constant(value: i64) -> Self {
        Self::new(AffineExprKind::Constant(value))
    }

    /// `lhs op rhs`, with constants and identities folded.
    pub fn binary(op: AffineOp, lhs: Self, rhs: Self) -> Self {
        use AffineOp::{Add, CeilDiv, FloorDiv, Mod, Mul};
        match (op, lhs.as_constant(), rhs.as_constant()) {
            (_, Some(a), Some(b)) if let Some(value) = op.apply(a, b) => Self::constant(value),
            (Add | Mul, Some(_), None) => Self::binary(op, rhs, lhs),
            (Add, _, Some(0)) | (Mul | FloorDiv | CeilDiv, _, Some(1)) => lhs,
            (Mul, _, Some(0)) | (Mod, _, Some(1)) => Self::constant(0),
            (Add | Mul, _, Some(_)) => match *lhs.kind() {
                AffineExprKind::Binary(inner, rest, last)
                    if inner == op && last.as_constant().is_some() =>
                {
                    Self::binary(op, rest, Self::binary(op, last, rhs))
                }
                _ => Self::new(AffineExprKind::Binary(op, lhs, rhs)),
            },
            _ => Self::new(AffineExprKind::Binary(op, lhs, rhs)),
        }
    }

    /// `self floordiv divisor`.
    pub fn floor_div(self, divisor: impl Into<Self>) -> Self {
        Self::binary(AffineOp::FloorDiv, self, divisor.into())
    }

    /// `self ceildiv divisor`.
    pub fn ceil_div(self, divisor: impl Into<Self>) -> Self {
        Self::binary(AffineOp::CeilDiv, self, divisor.into())
    }

    /// The top of the tree.
    pub fn kind(self) -> &'static AffineExprKind {
        self.0
    }

    /// The value, if this is a literal.
    pub fn as_constant(self) -> Option<i64> {
        if let AffineExprKind::Constant(value) = self.kind() {
            Some(*value)
        } else {
            None
        }
    }

    /// Whether `test` holds for this expression or any within it.
    pub fn any(self, test: &mut impl FnMut(AffineExprKind) -> bool) -> bool {
        if test(*self.kind()) {
            return true;
        }
        match self.kind() {
            AffineExprKind::Binary(_, lhs, rhs) => lhs.any(test) || rhs.any(test),
            _ => false,
        }
    }

    /// Whether it has at most so many `nodes`, once written out. That takes no longer for a larger
    /// one, whose parts may be shared exponentially often.
    pub fn fits(self, nodes: usize) -> bool {
        let mut visited = 0;
        let is_too_large = self.any(&mut |_| {
            visited += 1;
            visited > nodes
        });
        !is_too_large
    }

    /// Whether `part` occurs in the expression.
    pub fn contains(self, part: Self) -> bool {
        self.any(&mut |kind| kind == *part.kind())
    }

    /// Whether the expression uses no dimension.
    pub fn is_symbolic(self) -> bool {
        !self.any(&mut |kind| matches!(kind, AffineExprKind::Dim(_)))
    }

    /// Whether it multiplies only by constants and divides only by positive ones, as integer-set
    /// solvers require.
    pub fn is_quasi_affine(self) -> bool {
        !self.any(&mut |kind| match kind {
            AffineExprKind::Binary(AffineOp::Add, ..) => false,
            AffineExprKind::Binary(AffineOp::Mul, lhs, rhs) => {
                lhs.as_constant().is_none() && rhs.as_constant().is_none()
            }
            AffineExprKind::Binary(_, _, divisor) => {
                divisor.as_constant().is_none_or(|divisor| divisor <= 0)
            }
            _ => false,
        })
    }

    /// Replaces each dimension and symbol by the expression at its position.
    pub fn substitute(self, dims: &[Self], symbols: &[Self]) -> Self {
        match *self.kind() {
            AffineExprKind::Dim(position) => dims[position],
            AffineExprKind::Symbol(position) => symbols[position],
            AffineExprKind::Constant(_) => self,
            AffineExprKind::Binary(op, lhs, rhs) => Self::binary(
                op,
                lhs.substitute(dims, symbols),
                rhs.substitute(dims, symbols),
            ),
        }
    }

    /// The value at a point, or `None` where [`AffineOp::apply`] has none.
    pub fn eval(self, dims: &[i64], symbols: &[i64]) -> Option<i64> {
        match *self.kind() {
            AffineExprKind::Dim(position) => Some(dims[position]),
            AffineExprKind::Symbol(position) => Some(symbols[position]),
            AffineExprKind::Constant(value) => Some(value),
            AffineExprKind::Binary(op, lhs, rhs) => {
                op.apply(lhs.eval(dims, symbols)?, rhs.eval(dims, symbols)?)
            }
        }
    }
}

impl From<i64> for AffineExpr {
    fn from(value: i64) -> Self {
        Self::constant(value)
    }
}

impl<Rhs: Into<AffineExpr>> Add<Rhs> for AffineExpr {
    type Output = Self;

    fn add(self, rhs: Rhs) -> Self {
        Self::binary(AffineOp::Add, self, rhs.into())
    }
}

impl<Rhs: Into<AffineExpr>> Sub<Rhs> for AffineExpr {
    type Output = Self;

    fn sub(self, rhs: Rhs) -> Self {
        Self::binary(AffineOp::Add, self, -rhs.into())
    }
}

impl<Rhs: Into<AffineExpr>> Mul<Rhs> for AffineExpr {
    type Output = Self;

    fn mul(self, rhs: Rhs) -> Self {
        Self::binary(AffineOp::Mul, self, rhs.into())
    }
}

/// `mod`.
impl<Rhs: Into<AffineExpr>> Rem<Rhs> for AffineExpr {
    type Output = Self;

    fn rem(self, rhs: Rhs) -> Self {
        Self::binary(AffineOp::Mod, self, rhs.into())
    }
}

impl Neg for AffineExpr {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1
    }
}
