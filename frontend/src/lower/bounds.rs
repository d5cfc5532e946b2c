//! The range of an affine expression over the loops around it, in terms of the region's parameters.
//!
//! The counters are eliminated from the innermost outwards. What cannot be proved becomes a
//! *requirement*, which the function tests at run time:
//!
//! ```text
//! for i in 0..n { for j in 0..=i { ... } }:   m - 1 - j >= 0   is required as   m - n >= 0
//! ```

use terrace_ir::prelude::*;

use super::affine::MAX_NODES;
use super::{Lowering, Version};
use crate::types::Scalar;

/// How many bounds of one expression are followed. Each is right; dropping some only loses
/// precision.
const MAX_BOUNDS: usize = 6;

/// Whether `a - b` is a constant that is not negative.
pub(super) fn is_at_least(a: AffineExpr, b: AffineExpr) -> bool {
    (a - b)
        .simplify()
        .as_constant()
        .is_some_and(|difference| difference >= 0)
}

/// Upper bounds without those that another one improves on.
fn pruned(bounds: impl IntoIterator<Item = AffineExpr>) -> Vec<AffineExpr> {
    let mut kept: Vec<AffineExpr> = Vec::new();
    for bound in bounds {
        if !bound.fits(MAX_NODES) {
            continue;
        }
        let bound = bound.simplify();
        if !kept.iter().any(|&other| is_at_least(bound, other)) {
            kept.retain(|&other| !is_at_least(other, bound));
            kept.push(bound);
        }
    }
    kept.sort_by_key(|bound| bound.linear().terms.len());
    kept.truncate(MAX_BOUNDS);
    kept
}

impl Lowering<'_> {
    /// Expressions of the parameters, none of which `expr` exceeds here.
    pub(super) fn upper_bounds(&self, expr: AffineExpr) -> Vec<AffineExpr> {
        let mut bounds = vec![expr.simplify()];
        for depth in (0..self.counters.len()).rev() {
            let eliminate = |bound| self.without_counter(bound, depth);
            bounds = pruned(bounds.into_iter().flat_map(eliminate));
        }
        bounds
    }

    /// The greatest number that `expr` is known not to go below.
    pub(super) fn constant_lower_bound(&self, expr: AffineExpr) -> Option<i64> {
        let bounds = self.lower_bounds(expr).into_iter();
        bounds.filter_map(AffineExpr::as_constant).max()
    }

    pub(super) fn lower_bounds(&self, expr: AffineExpr) -> Vec<AffineExpr> {
        self.upper_bounds(-expr)
            .into_iter()
            .map(|bound| (-bound).simplify())
            .collect()
    }

    /// Upper bounds of `expr`, whose innermost counter is at `depth`, that do not mention that
    /// counter.
    fn without_counter(&self, expr: AffineExpr, depth: usize) -> Vec<AffineExpr> {
        let linear = expr.linear();
        let mut sums = vec![AffineExpr::constant(linear.constant)];
        for &(term, factor) in &linear.terms {
            let bounds = self.term_bounds(term, factor, depth);
            let with_term = |sum| bounds.iter().map(move |&bound| sum + bound);
            sums = pruned(sums.into_iter().flat_map(with_term));
        }
        sums
    }

    /// The same for `term * factor`.
    fn term_bounds(&self, term: AffineExpr, factor: i64, depth: usize) -> Vec<AffineExpr> {
        let counter = AffineExpr::dim(depth);
        let sign = factor.signum();
        match *term.kind() {
            _ if !term.contains(counter) => vec![term * factor],
            AffineExprKind::Binary(AffineOp::Mod, _, modulus) => {
                vec![(modulus - 1) * factor.max(0)]
            }
            AffineExprKind::Binary(division, dividend, divisor) => {
                let bounds = self.without_counter(dividend * sign, depth).into_iter();
                bounds
                    .map(|bound| AffineExpr::binary(division, bound * sign, divisor) * factor)
                    .collect()
            }
            _ => self.counter_bounds(factor, depth),
        }
    }

    /// The same for the counter itself times `factor`, from the facts that limit it.
    fn counter_bounds(&self, factor: i64, depth: usize) -> Vec<AffineExpr> {
        let counter = AffineExpr::dim(depth);
        let sign = factor.signum();
        let mut is_inner = |kind| matches!(kind, AffineExprKind::Dim(other) if other >= depth);
        let mut bounds = Vec::new();
        for &fact in &self.scope.facts {
            // The fact is `rest - slope * sign * counter >= 0`.
            let slope = -sign * fact.linear().coefficient(counter);
            let rest = (fact + counter * (slope * sign)).simplify();
            if slope <= 0 || rest.any(&mut is_inner) {
                continue;
            }
            if factor % slope == 0 {
                bounds.push(rest * (factor.abs() / slope));
            }
            bounds.push(rest.floor_div(slope) * factor.abs());
        }
        bounds
    }

    pub(super) fn is_never_negative(&self, expr: AffineExpr) -> bool {
        self.lower_bounds(expr)
            .into_iter()
            .any(|bound| is_at_least(bound, 0.into()))
    }

    /// Requires that `expr` is not negative here. Returns false, and requires nothing, if no
    /// parameters would pass.
    pub(super) fn require(&mut self, expr: AffineExpr) -> bool {
        self.require_unless(expr, |_, bound| bound.as_constant().is_some())
    }

    /// The same where there is another way to compile the code, which beats a test that positive
    /// sizes would fail.
    pub(super) fn require_if_likely(&mut self, expr: AffineExpr) -> bool {
        self.require_unless(expr, Self::is_likely_negative)
    }

    /// Whether positive sizes make `bound` negative, or it subtracts a product of sizes.
    fn is_likely_negative(&self, bound: AffineExpr) -> bool {
        let linear = bound.linear();
        let only_subtracts =
            linear.constant <= 0 && linear.terms.iter().all(|&(_, factor)| factor < 0);
        let subtracts_product = |&(term, factor): &(AffineExpr, i64)| match *term.kind() {
            AffineExprKind::Symbol(at) => factor < 0 && self.info.symbols[at].is_product(),
            _ => false,
        };
        only_subtracts || linear.terms.iter().any(subtracts_product)
    }

    fn require_unless(
        &mut self,
        expr: AffineExpr,
        is_hopeless: fn(&Self, AffineExpr) -> bool,
    ) -> bool {
        if self.is_never_negative(expr) {
            return true;
        }
        if self.version == Version::Fallback {
            return false;
        }
        let mut choices = self.lower_bounds(expr);
        choices.retain(|&bound| !is_hopeless(self, bound));
        if choices.is_empty() {
            return false;
        }
        // Parameters for which this point is not reached are fine too.
        for &premise in &self.scope.premises {
            choices.push((-premise - 1).simplify());
        }
        self.add_requirement(choices);
        true
    }

    /// Requires that `ty` can hold `expr`.
    pub(super) fn require_fit(&mut self, expr: AffineExpr, ty: Scalar) -> bool {
        let (least, greatest) = ty.range().into_inner();
        match ty {
            Scalar::Signed(64) => true,
            Scalar::Unsigned(64) => self.require(expr),
            _ => self.require(expr - least as i64) && self.require(-expr + greatest as i64),
        }
    }

    /// Requires that at least one of `choices` is not negative.
    pub(super) fn add_requirement(&mut self, choices: Vec<AffineExpr>) {
        let implies = |strong: &[AffineExpr], weak: &[AffineExpr]| {
            strong
                .iter()
                .all(|&given| weak.iter().any(|&wanted| is_at_least(wanted, given)))
        };
        let all = &mut self.info.requirements;
        if !all.iter().any(|other| implies(other, &choices)) {
            all.retain(|other| !implies(&choices, other));
            all.push(choices);
        }
    }
}
