//! Building expressions by C's rules of conversion, with integer constants folded.

use crate::tree::{Expr, ExprKind, Operator, Place, Relation, Taken, refuse};
use crate::types::Scalar;

impl Expr {
    pub(crate) fn int(value: i128, ty: Scalar, at: usize) -> Self {
        let kind = if ty.is_float() {
            ExprKind::Float(value as f64)
        } else {
            ExprKind::Int(ty.wrap(value))
        };
        Self { kind, ty, at }
    }

    pub(crate) fn converted(self, ty: Scalar) -> Self {
        let at = self.at;
        match self.kind {
            _ if self.ty == ty => self,
            // Small integers are exact in either float type.
            ExprKind::Int(value) if !ty.is_float() || value.abs() < 1 << 24 => {
                Self::int(value, ty, at)
            }
            _ => Self {
                kind: ExprKind::Convert(self.into()),
                ty,
                at,
            },
        }
    }

    pub(super) fn promoted(self) -> Self {
        let ty = self.ty.promoted();
        self.converted(ty)
    }

    pub(super) fn assign(place: Place, ty: Scalar, value: Self, at: usize) -> Self {
        Self {
            kind: ExprKind::Assign {
                place,
                value: value.converted(ty).into(),
                gives_old: false,
            },
            ty,
            at,
        }
    }

    pub(super) fn binary(operator: Operator, left: Self, right: Self, at: usize) -> Taken<Self> {
        use Operator::*;
        let common = left.ty.common(right.ty);
        if common.is_float() && !matches!(operator, Add | Sub | Mul | Div) {
            return refuse(
                at,
                format_args!("'{}'", operator.spelling()),
                "its operands have to be integers",
            );
        }
        let ty = if matches!(operator, Shl | Shr) {
            left.ty.promoted()
        } else {
            common
        };
        let sides = [left.converted(ty), right.converted(ty)];
        let folded = sides[0]
            .as_int()
            .zip(sides[1].as_int())
            .and_then(|(a, b)| match operator {
                Add => Some(a + b),
                Sub => Some(a - b),
                Mul => Some(a.wrapping_mul(b)),
                Div => a.checked_div(b),
                Rem => a.checked_rem(b),
                Shl | Shr if !(0..ty.bits().into()).contains(&b) => None,
                Shl => Some(a << b),
                Shr => Some(a >> b),
                And => Some(a & b),
                Or => Some(a | b),
                Xor => Some(a ^ b),
            });
        Ok(folded.map_or(
            Self {
                kind: ExprKind::Binary(operator, sides.into()),
                ty,
                at,
            },
            |it| Self::int(it, ty, at),
        ))
    }

    pub(crate) fn compare(relation: Relation, left: Self, right: Self, at: usize) -> Self {
        let ty = left.ty.common(right.ty);
        let sides = [left.converted(ty), right.converted(ty)];
        let folded = sides[0]
            .as_int()
            .zip(sides[1].as_int())
            .map(|(a, b)| match relation {
                Relation::Lt => a < b,
                Relation::Le => a <= b,
                Relation::Gt => a > b,
                Relation::Ge => a >= b,
                Relation::Eq => a == b,
                Relation::Ne => a != b,
            });
        Self::truth(folded, ExprKind::Compare(relation, sides.into()), at)
    }

    pub(super) fn logical(is_both: bool, left: Self, right: Self, at: usize) -> Self {
        let truth = |side: &Self| side.as_int().map(|value| value != 0);
        let folded = truth(&left).and_then(|first| {
            if first == is_both {
                truth(&right)
            } else {
                Some(first)
            }
        });
        let sides = [left, right].into();
        Self::truth(
            folded,
            if is_both {
                ExprKind::Both(sides)
            } else {
                ExprKind::Either(sides)
            },
            at,
        )
    }

    pub(super) fn not(self, at: usize) -> Self {
        Self::truth(
            self.as_int().map(|value| value == 0),
            ExprKind::Not(self.into()),
            at,
        )
    }

    fn truth(folded: Option<bool>, kind: ExprKind, at: usize) -> Self {
        Self {
            kind: folded.map_or(kind, |holds| ExprKind::Int(holds.into())),
            ty: Scalar::INT,
            at,
        }
    }

    pub(crate) fn choose(condition: Self, then: Self, otherwise: Self, at: usize) -> Self {
        let ty = then.ty.common(otherwise.ty);
        let (then, otherwise) = (then.converted(ty), otherwise.converted(ty));
        match condition.as_int() {
            Some(0) => otherwise,
            Some(_) => then,
            None => Self {
                kind: ExprKind::Choose([condition, then, otherwise].into()),
                ty,
                at,
            },
        }
    }

    pub(super) fn negated(self, at: usize) -> Taken<Self> {
        let ty = self.ty;
        match self.kind {
            ExprKind::Float(value) => Ok(Self {
                kind: ExprKind::Float(-value),
                ty,
                at,
            }),
            _ if ty.is_float() => Ok(Self {
                kind: ExprKind::Negate(self.into()),
                ty,
                at,
            }),
            _ => Self::binary(Operator::Sub, Self::int(0, Scalar::INT, at), self, at),
        }
    }
}
