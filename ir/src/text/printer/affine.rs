//! Printing affine expressions, maps and sets, with MLIR's parentheses and with `a + b * -1`
//! written as `a - b`.

use super::Writer;
use crate::{AffineExpr, AffineExprKind, AffineMap, AffineOp, IntegerSet};

/// Writes a dimension or symbol.
pub(super) type Leaf<'a> = &'a dyn Fn(&mut Writer, AffineExprKind);

fn positional(writer: &mut Writer, leaf: AffineExprKind) {
    match leaf {
        AffineExprKind::Dim(position) => write!(writer, "d{position}"),
        AffineExprKind::Symbol(position) => write!(writer, "s{position}"),
        _ => unreachable!("only dimensions and symbols have names"),
    }
}

/// `x` if `expr` reads better as `- x`.
fn negated(expr: AffineExpr) -> Option<AffineExpr> {
    let magnitude = |constant: AffineExpr| {
        constant
            .as_constant()
            .filter(|&value| value < 0)?
            .checked_neg()
    };
    match *expr.kind() {
        AffineExprKind::Binary(AffineOp::Mul, lhs, rhs) => match magnitude(rhs)? {
            1 => Some(lhs),
            factor => Some(AffineExpr::new(AffineExprKind::Binary(
                AffineOp::Mul,
                lhs,
                factor.into(),
            ))),
        },
        _ => magnitude(expr).map(AffineExpr::constant),
    }
}

impl Writer {
    pub(super) fn affine_expr(&mut self, expr: AffineExpr) {
        self.expr(expr, &positional);
    }

    /// Writes `(d0)[s0] -> (d0 + s0)`.
    pub fn affine_map(&mut self, map: AffineMap) {
        self.inputs(map.dims(), map.symbols());
        self.list(
            " -> (",
            ")",
            map.results().iter().copied(),
            Self::affine_expr,
        );
    }

    pub(super) fn integer_set(&mut self, set: IntegerSet) {
        self.inputs(set.dims(), set.symbols());
        self.list(" : (", ")", set.constraints(), |writer, constraint| {
            writer.affine_expr(constraint.expr);
            writer.text(if constraint.is_equality {
                " == 0"
            } else {
                " >= 0"
            });
        });
    }

    fn inputs(&mut self, dims: usize, symbols: usize) {
        self.list("(", ")", (0..dims).map(AffineExprKind::Dim), positional);
        if symbols > 0 {
            self.list(
                "[",
                "]",
                (0..symbols).map(AffineExprKind::Symbol),
                positional,
            );
        }
    }

    pub(super) fn expr(&mut self, expr: AffineExpr, leaf: Leaf<'_>) {
        match *expr.kind() {
            AffineExprKind::Constant(value) => self.signed(value),
            AffineExprKind::Binary(AffineOp::Add, lhs, rhs) => {
                self.expr(lhs, leaf);
                let (sign, term) = match negated(rhs) {
                    Some(term) => (" - ", term),
                    None => (" + ", rhs),
                };
                self.text(sign);
                match term.kind() {
                    AffineExprKind::Binary(AffineOp::Add, ..) => self.parenthesized(term, leaf),
                    _ => self.expr(term, leaf),
                }
            }
            AffineExprKind::Binary(AffineOp::Mul, lhs, rhs) if rhs.as_constant() == Some(-1) => {
                self.text("-");
                self.factor(lhs, leaf);
            }
            AffineExprKind::Binary(op, lhs, rhs) => {
                self.factor(lhs, leaf);
                self.text(match op {
                    AffineOp::FloorDiv => " floordiv ",
                    AffineOp::CeilDiv => " ceildiv ",
                    AffineOp::Mod => " mod ",
                    AffineOp::Mul | AffineOp::Add => " * ",
                });
                self.factor(rhs, leaf);
            }
            name => leaf(self, name),
        }
    }

    fn factor(&mut self, expr: AffineExpr, leaf: Leaf<'_>) {
        match expr.kind() {
            AffineExprKind::Binary(..) => self.parenthesized(expr, leaf),
            _ => self.expr(expr, leaf),
        }
    }

    fn parenthesized(&mut self, expr: AffineExpr, leaf: Leaf<'_>) {
        self.between("(", ")", |writer| writer.expr(expr, leaf));
    }
}
