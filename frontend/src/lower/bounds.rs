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
use super::polynomial::{Movement, Strided, is_linear, product};
use super::{Lowering, Version};
use crate::types::Scalar;

/// How many bounds of one expression are followed. Each is right; dropping some only loses
/// precision.
const MAX_BOUNDS: usize = 6;

/// What a size is guessed to be, and what it is guessed to be at most.
const USUAL_SIZE: i64 = 16;
const LARGE_SIZE: i64 = 1 << 16;

/// Expressions of the parameters, of which at least one must not be negative.
pub(super) type Requirement = Vec<AffineExpr>;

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
        for depth in (0..self.dimensions.len()).rev() {
            let counter = AffineExpr::dim(depth);
            if !bounds.iter().any(|bound| bound.contains(counter)) {
                continue;
            }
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
        let Strided { movements, offset } = Strided::new(expr);
        let mut sums = vec![offset];
        for movement in movements {
            let bounds = self.movement_bounds(movement, depth);
            let with_term = |sum| bounds.iter().map(move |&bound| sum + bound);
            sums = pruned(sums.into_iter().flat_map(with_term));
        }
        sums
    }

    /// The same for one movement. A stride that is no constant has to have a required sign.
    fn movement_bounds(&self, movement: Movement, depth: usize) -> Vec<AffineExpr> {
        let Movement { position, stride } = movement;
        if let Some(factor) = stride.as_constant() {
            return self.term_bounds(position, factor, depth);
        }
        if !position.contains(AffineExpr::dim(depth)) {
            return Vec::from_iter(product(position, stride));
        }
        let Some(sign) = self.required_sign(stride) else {
            return Vec::new();
        };
        let bounds = self.term_bounds(position, sign, depth).into_iter();
        bounds
            .filter_map(|bound| product(bound, stride * sign))
            .collect()
    }

    fn required_sign(&self, stride: AffineExpr) -> Option<i64> {
        let is_required = |&sign: &i64| {
            let mut all = self.info.requirements.iter();
            all.any(|choices| matches!(choices[..], [only] if is_at_least(stride * sign, only)))
        };
        [1, -1]
            .into_iter()
            .find(is_required)
            .filter(|_| self.version == Version::Fast)
    }

    /// Requires what it takes for `expr` to have bounds, if it can have any.
    pub(super) fn require_bounded(&mut self, expr: AffineExpr) -> bool {
        if self.reads_data(expr) {
            return false;
        }
        if is_linear(expr) {
            return true;
        }
        let bounded = self.tentatively(|this| {
            this.require_signs(expr);
            this.lower_bounds(expr)
                .first()
                .and(this.upper_bounds(expr).pop())
        });
        bounded.is_some()
    }

    /// Requires that each stride in `expr` has its likely sign, so that `expr` has bounds.
    pub(super) fn require_signs(&mut self, expr: AffineExpr) {
        for Movement { position, stride } in Strided::new(expr).movements {
            if let AffineExprKind::Binary(_, dividend, _) = *position.kind() {
                self.require_signs(dividend);
            }
            if stride.as_constant().is_none() && self.required_sign(stride).is_none() {
                let sign = if self.is_likely_negative(stride) {
                    -1
                } else {
                    1
                };
                self.add_requirement(vec![(stride * sign).simplify()]);
            }
        }
    }

    /// The same as [`without_counter`](Self::without_counter) for `term * factor`.
    fn term_bounds(&self, term: AffineExpr, factor: i64, depth: usize) -> Vec<AffineExpr> {
        let counter = AffineExpr::dim(depth);
        let sign = factor.signum();
        match *term.kind() {
            _ if !term.contains(counter) => vec![term * factor],
            AffineExprKind::Binary(AffineOp::Mod, _, modulus) => {
                vec![(modulus - 1) * factor.max(0)]
            }
            AffineExprKind::Binary(op, _, right)
                if op == AffineOp::Mul || right.contains(counter) =>
            {
                Vec::new()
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

    /// Whether `bound` is negative for usual sizes, even if any one of them is large.
    pub(super) fn is_likely_negative(&self, bound: AffineExpr) -> bool {
        let count = self.info.symbols.len();
        let is_negative = |large: Option<usize>| {
            let mut sizes = vec![USUAL_SIZE; count];
            if let Some(position) = large {
                sizes[position] = LARGE_SIZE;
            }
            bound.eval(&[], &sizes).is_none_or(|value| value < 0)
        };
        let mut used = (0..count).filter(|&position| bound.contains(AffineExpr::symbol(position)));
        is_negative(None) && used.all(|position| is_negative(Some(position)))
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
        let choices = self.tentatively(|this| {
            this.require_signs(expr);
            let mut choices = this.lower_bounds(expr);
            choices.retain(|&bound| !is_hopeless(this, bound));
            (this.is_never_negative(expr) || !choices.is_empty()).then_some(choices)
        });
        let Some(mut choices) = choices else {
            return false;
        };
        if self.is_never_negative(expr) {
            return true;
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
    pub(super) fn add_requirement(&mut self, choices: Requirement) {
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
