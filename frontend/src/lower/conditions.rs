//! Reading the condition of an `if` as constraints on counters and parameters.
//!
//! ```text
//! i < n && j >= 1   =>   n - i - 1 >= 0, j - 1 >= 0
//! i < n || j >= 1   =>   not (i - n >= 0, -j >= 0)
//! ```

use terrace_ir::prelude::*;

use super::Lowering;
use crate::tree::{Expr, ExprKind, Relation};

/// A condition that is no conjunction repeats its branches, once for each part. This many parts
/// are allowed.
const MAX_PARTS: usize = 4;
/// Such conditions within each other multiply the copies.
const MAX_COPIES: usize = 16;

/// A condition that `affine.if` can test, alone or nested.
pub(super) enum Condition {
    /// A conjunction, which one `affine.if` tests.
    All(Vec<AffineConstraint>),
    Not(Box<Condition>),
    And(Box<Condition>, Box<Condition>),
}

impl Condition {
    fn at_least_zero(expr: AffineExpr) -> Self {
        Self::All(vec![AffineConstraint {
            expr: expr.simplify(),
            is_equality: false,
        }])
    }

    fn constant(holds: bool) -> Self {
        let always = Self::All(Vec::new());
        if holds { always } else { always.negated() }
    }

    /// Its outcome, if that is always the same.
    pub(super) fn as_constant(&self) -> Option<bool> {
        match self {
            Self::All(all) => all.is_empty().then_some(true),
            Self::Not(inner) => inner.as_constant().map(|holds| !holds),
            Self::And(..) => None,
        }
    }

    /// What it compares with zero.
    pub(super) fn expressions(&self) -> Vec<AffineExpr> {
        match self {
            Self::All(all) => all.iter().map(|constraint| constraint.expr).collect(),
            Self::Not(inner) => inner.expressions(),
            Self::And(first, second) => [first.expressions(), second.expressions()].concat(),
        }
    }

    fn negated(self) -> Self {
        match self {
            Self::All(all) if all.len() == 1 && !all[0].is_equality => {
                Self::at_least_zero(-all[0].expr - 1)
            }
            Self::Not(inner) => *inner,
            other => Self::Not(other.into()),
        }
    }

    fn and(self, other: Self) -> Self {
        match (self.as_constant(), other.as_constant()) {
            (Some(false), _) | (_, Some(true)) => return self,
            (Some(true), _) | (_, Some(false)) => return other,
            (None, None) => {}
        }
        match (self, other) {
            (Self::All(first), Self::All(second)) => Self::All([first, second].concat()),
            (first, second) => Self::And(first.into(), second.into()),
        }
    }

    fn or(self, other: Self) -> Self {
        self.negated().and(other.negated()).negated()
    }

    /// How many `affine.if` ops it takes.
    pub(super) fn parts(&self) -> usize {
        match self {
            Self::All(_) => 1,
            Self::Not(inner) => inner.parts(),
            Self::And(first, second) => first.parts() + second.parts(),
        }
    }
}

impl Lowering<'_> {
    /// `None` if `expr` is not affine, or would repeat its branches too often.
    pub(super) fn affine_condition(&mut self, expr: &Expr) -> Option<Condition> {
        let condition = self.tentatively(|this| this.read_condition(expr))?;
        let parts = condition.parts();
        (parts <= MAX_PARTS && self.scope.copies * parts <= MAX_COPIES).then_some(condition)
    }

    /// Whether there is such a condition. Asking requires nothing of the parameters.
    pub(super) fn is_affine_condition(&mut self, expr: &Expr) -> bool {
        self.probe(|this| this.affine_condition(expr)).is_some()
    }

    fn read_condition(&mut self, expr: &Expr) -> Option<Condition> {
        Some(match &expr.kind {
            ExprKind::Not(inner) => self.affine_condition(inner)?.negated(),
            ExprKind::LogicalAnd(sides) => {
                let left = self.affine_condition(&sides[0])?;
                left.and(self.affine_condition(&sides[1])?)
            }
            ExprKind::LogicalOr(sides) => {
                let left = self.affine_condition(&sides[0])?;
                left.or(self.affine_condition(&sides[1])?)
            }
            ExprKind::Compare(relation, sides) => {
                let difference = self.regular(&sides[0])? - self.regular(&sides[1])?;
                self.comparison(*relation, difference)
            }
            _ => {
                let value = self.regular(expr)?;
                self.comparison(Relation::Ne, value)
            }
        })
    }

    fn regular(&mut self, expr: &Expr) -> Option<AffineExpr> {
        self.affine(expr).filter(|&value| self.is_regular(value))
    }

    /// The outcome of `expr`, if the loops and conditions around it decide that.
    pub(super) fn outcome(&mut self, expr: &Expr) -> Option<bool> {
        self.tentatively(|this| this.affine_condition(expr)?.as_constant())
    }

    /// Folds what peeling has decided. Other conditions are left to the loop optimiser.
    fn at_least_zero(&self, expr: AffineExpr) -> Condition {
        if self.scope.row.is_none() {
            Condition::at_least_zero(expr)
        } else if self.is_never_negative(expr) {
            Condition::constant(true)
        } else if self.is_never_negative(-expr - 1) {
            Condition::constant(false)
        } else {
            Condition::at_least_zero(expr)
        }
    }

    /// That `difference` stands in `relation` to zero.
    fn comparison(&self, relation: Relation, difference: AffineExpr) -> Condition {
        match relation {
            Relation::Ge => self.at_least_zero(difference),
            Relation::Gt => self.at_least_zero(difference - 1),
            Relation::Le => self.at_least_zero(-difference),
            Relation::Lt => self.at_least_zero(-difference - 1),
            Relation::Ne => self.comparison(Relation::Eq, difference).negated(),
            // At the edge of a loop one inequality does, and its opposite is one too.
            Relation::Eq if self.is_never_negative(difference) => self.at_least_zero(-difference),
            Relation::Eq if self.is_never_negative(-difference) => self.at_least_zero(difference),
            Relation::Eq => Condition::All(vec![AffineConstraint {
                expr: difference.simplify(),
                is_equality: true,
            }]),
        }
    }
}
