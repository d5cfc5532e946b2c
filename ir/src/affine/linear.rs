//! Expressions as sums of terms: the form in which strides are read and like terms cancel.

use super::{AffineExpr, AffineExprKind, AffineOp};

/// `constant + Σ coefficient × term`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LinearExpr {
    /// Each distinct term with its non-zero coefficient: dimensions, then symbols, then whatever is
    /// not linear.
    pub terms: Vec<(AffineExpr, i64)>,
    /// The constant part.
    pub constant: i64,
}

impl LinearExpr {
    /// The coefficient of `term` itself, not counting its uses within divisions or products.
    pub fn coefficient(&self, term: AffineExpr) -> i64 {
        self.terms
            .iter()
            .find(|(other, _)| *other == term)
            .map_or(0, |&(_, coefficient)| coefficient)
    }

    /// The sum as a tree.
    pub fn to_expr(&self) -> AffineExpr {
        let mut sum = AffineExpr::constant(0);
        for &(term, coefficient) in &self.terms {
            sum = sum + term * coefficient;
        }
        sum + self.constant
    }

    /// Adds `scale * expr`.
    fn add(&mut self, expr: AffineExpr, scale: i64) {
        match *expr.kind() {
            AffineExprKind::Constant(value) => {
                self.constant = self.constant.wrapping_add(value.wrapping_mul(scale))
            }
            AffineExprKind::Dim(_) | AffineExprKind::Symbol(_) => self.add_term(expr, scale),
            AffineExprKind::Binary(AffineOp::Add, lhs, rhs) => {
                self.add(lhs, scale);
                self.add(rhs, scale);
            }
            AffineExprKind::Binary(op, lhs, rhs) => {
                self.add_binary(op, lhs.linear(), rhs.linear(), scale)
            }
        }
    }

    fn add_binary(&mut self, op: AffineOp, lhs: Self, rhs: Self, scale: i64) {
        match op {
            AffineOp::Mul if rhs.terms.is_empty() => {
                self.add_scaled(&lhs, scale.wrapping_mul(rhs.constant))
            }
            AffineOp::Mul if lhs.terms.is_empty() => {
                self.add_scaled(&rhs, scale.wrapping_mul(lhs.constant))
            }
            _ if rhs.terms.is_empty() && rhs.constant > 0 => {
                self.add_division(op, lhs, rhs.constant, scale)
            }
            _ => self.add_term(AffineExpr::binary(op, lhs.to_expr(), rhs.to_expr()), scale),
        }
    }

    /// Multiples of the divisor leave the division: `(8a + b) floordiv 4 = 2a + b floordiv 4`.
    fn add_division(&mut self, op: AffineOp, dividend: Self, divisor: i64, scale: i64) {
        let mut quotient = Self::default();
        let mut remainder = Self::default();
        for (term, coefficient) in dividend.terms {
            if coefficient % divisor != 0 {
                remainder.terms.push((term, coefficient));
            } else {
                quotient.terms.push((term, coefficient / divisor));
            }
        }
        if dividend.constant % divisor == 0 {
            quotient.constant = dividend.constant / divisor;
        } else {
            remainder.constant = dividend.constant;
        }
        if op != AffineOp::Mod {
            self.add_scaled(&quotient, scale);
        }
        let divided = AffineExpr::binary(op, remainder.to_expr(), divisor.into());
        self.add_term(divided, scale);
    }

    fn add_scaled(&mut self, other: &Self, scale: i64) {
        self.add_term(other.constant.into(), scale);
        for &(term, coefficient) in &other.terms {
            self.add_term(term, coefficient.wrapping_mul(scale));
        }
    }

    fn add_term(&mut self, term: AffineExpr, scale: i64) {
        if term.as_constant().is_some() {
            return self.add(term, scale);
        }
        match self.terms.iter_mut().find(|(other, _)| *other == term) {
            Some((_, coefficient)) => *coefficient = coefficient.wrapping_add(scale),
            None => self.terms.push((term, scale)),
        }
    }
}

impl AffineExpr {
    /// The expression as a sum of distinct terms.
    pub fn linear(self) -> LinearExpr {
        let mut linear = LinearExpr::default();
        linear.add(self, 1);
        linear.terms.retain(|&(_, coefficient)| coefficient != 0);
        linear.terms.sort_by_key(|(term, _)| match *term.kind() {
            AffineExprKind::Dim(position) => (0, position),
            AffineExprKind::Symbol(position) => (1, position),
            _ => (2, 0),
        });
        linear
    }

    /// An equal expression with like terms collected.
    pub fn simplify(self) -> Self {
        self.linear().to_expr()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn simplification_keeps_the_value_at_negative_points() {
        let i = AffineExpr::dim(0);
        let n = AffineExpr::symbol(0);
        let exprs = [
            (i * 8 + n - 3).floor_div(4) - i,
            (i * 6 - n * 5 + 12).ceil_div(3) * -2,
            (i * 4 + n + 8) % 4 + (i - i) * n,
            (i + 1) * n - (n * 2).floor_div(2),
        ];
        for expr in exprs {
            for (x, y) in (-9..9).flat_map(|x| (-9..9).map(move |y| (x, y))) {
                assert_eq!(
                    expr.simplify().eval(&[x], &[y]),
                    expr.eval(&[x], &[y]),
                    "{expr} at {x}, {y}"
                );
            }
        }
    }

    #[test]
    fn like_terms_cancel() {
        let i = AffineExpr::dim(0);
        let n = AffineExpr::symbol(0);
        assert_eq!((n + (i * 4 + 8).floor_div(4) - n).simplify(), i + 2);
    }
}
