//! Building expressions by C's rules of conversion, with integer constants folded.

use crate::tree::{
    AssignResult, Expr, ExprKind, Operator, OrRefusal, Place, Relation, VariableId, refuse,
};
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

    /// The read of a scalar.
    pub(crate) fn variable(variable: VariableId, ty: Scalar, at: usize) -> Self {
        let kind = ExprKind::Read(Place::whole(variable));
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

    pub(crate) fn assign(place: Place, ty: Scalar, value: Self, at: usize) -> Self {
        Self {
            kind: ExprKind::Assign {
                place,
                value: value.converted(ty).into(),
                result: AssignResult::NewValue,
            },
            ty,
            at,
        }
    }

    pub(super) fn binary(
        operator: Operator,
        left: Self,
        right: Self,
        at: usize,
    ) -> OrRefusal<Self> {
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
        if let Some(a) = sides[0].as_int()
            && let Some(b) = sides[1].as_int()
            && let Some(value) = fold(operator, a, b, ty)
        {
            return Ok(Self::int(value, ty, at));
        }
        Ok(Self {
            kind: ExprKind::Binary(operator, sides.into()),
            ty,
            at,
        })
    }

    pub(crate) fn compare(relation: Relation, left: Self, right: Self, at: usize) -> Self {
        let ty = left.ty.common(right.ty);
        let sides = [left.converted(ty), right.converted(ty)];
        let folded = match (sides[0].as_int(), sides[1].as_int()) {
            (Some(a), Some(b)) => Some(relation.holds(a, b)),
            _ => None,
        };
        Self::truth(folded, ExprKind::Compare(relation, sides.into()), at)
    }

    pub(super) fn logical_and(left: Self, right: Self, at: usize) -> Self {
        let folded = match left.as_bool() {
            Some(true) => right.as_bool(),
            decided => decided,
        };
        Self::truth(folded, ExprKind::LogicalAnd([left, right].into()), at)
    }

    pub(super) fn logical_or(left: Self, right: Self, at: usize) -> Self {
        let folded = match left.as_bool() {
            Some(false) => right.as_bool(),
            decided => decided,
        };
        Self::truth(folded, ExprKind::LogicalOr([left, right].into()), at)
    }

    fn as_bool(&self) -> Option<bool> {
        self.as_int().map(|value| value != 0)
    }

    pub(super) fn not(self, at: usize) -> Self {
        Self::truth(
            self.as_int().map(|value| value == 0),
            ExprKind::Not(self.into()),
            at,
        )
    }

    /// An `int` that is 0 or 1: the constant, if it was `folded`, or else `kind`.
    fn truth(folded: Option<bool>, kind: ExprKind, at: usize) -> Self {
        Self {
            kind: folded.map_or(kind, |holds| ExprKind::Int(holds.into())),
            ty: Scalar::INT,
            at,
        }
    }

    pub(crate) fn choose(condition: Self, then: Self, otherwise: Self, at: usize) -> Self {
        let ty = then.ty.common(otherwise.ty);
        let then = then.converted(ty);
        let otherwise = otherwise.converted(ty);
        match condition.as_int() {
            Some(0) => otherwise,
            Some(_) => then,
            None => Self {
                kind: ExprKind::Conditional([condition, then, otherwise].into()),
                ty,
                at,
            },
        }
    }

    pub(super) fn negated(self, at: usize) -> OrRefusal<Self> {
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

/// The result before it wraps to `ty`, unless it is undefined.
fn fold(operator: Operator, a: i128, b: i128, ty: Scalar) -> Option<i128> {
    use Operator::*;
    match operator {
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
    }
}
