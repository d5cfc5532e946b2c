//! Slants: constraints that tie two loops of a band together, and so cut a corner off its box.
//!
//! ```text
//! for x in 0..n { for dx in max(0, 1 - x)..3 }      has the slant x + dx - 1 >= 0
//! ```
//!
//! Unlike a bound, a slant belongs to neither loop, and can be solved for whichever is the inner.

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::bounds::{Bounds, Limit, multiply_add};
use super::reference::slope;

/// `slopes[0] * counters[0] + slopes[1] * counters[1] + rest >= 0`
#[derive(Clone)]
pub(crate) struct Slant {
    /// The levels of the two counters, the outer first.
    pub(crate) levels: [usize; 2],
    slopes: [i64; 2],
    /// Fixed while the band runs.
    rest: AppliedMap,
}

impl Slant {
    /// The slant that says `slack >= 0`, if that is linear in the counters of two of `loops`.
    pub(super) fn new(ir: &Ir, loops: &[For], slack: &AppliedMap) -> Option<Self> {
        let mut rest = slack.with_results(vec![without_division(slack.map.results()[0])]);
        let mut terms = Vec::new();
        for (level, op) in loops.iter().enumerate() {
            let counter = op.counter(ir);
            let slope = slope(rest.map.results()[0], rest.input(counter))?;
            if slope != 0 {
                terms.push((level, slope));
                rest = rest.substitute(counter, &AppliedMap::constant(0));
            }
        }
        let &[outer, inner] = terms.as_slice() else {
            return None;
        };
        if rest.varies_in(ir, loops[0]) {
            return None;
        }
        Some(Self {
            levels: [outer.0, inner.0],
            slopes: [outer.1, inner.1],
            rest,
        })
    }

    /// The level that it ties to `level`, if it involves that one.
    pub(crate) fn partner(&self, level: usize) -> Option<usize> {
        let side = self.levels.iter().position(|&own| own == level)?;
        Some(self.levels[1 - side])
    }

    /// The bound on the loop at `level` while the other counter is `other`.
    pub(crate) fn limit(&self, level: usize, other: &AppliedMap) -> Limit {
        let (own_slope, other_slope) = self.slopes_from(level);
        Limit::solve(own_slope, &multiply_add(other_slope, other, &self.rest))
    }

    /// The bound on the loop at `level` within which it holds for the whole range `other`.
    pub(crate) fn tightest_limit(&self, level: usize, other: &Bounds) -> Limit {
        let (_, other_slope) = self.slopes_from(level);
        self.limit(level, &other.least_end(other_slope))
    }

    /// How many iterations of the loop at `level` it cuts into, if the other loop has `trips`.
    pub(crate) fn width(&self, level: usize, trips: i64) -> i64 {
        let (own_slope, other_slope) = self.slopes_from(level);
        (trips - 1).saturating_mul(other_slope.abs()) / own_slope.abs()
    }

    /// The slope of the counter at `level`, and that of the other.
    fn slopes_from(&self, level: usize) -> (i64, i64) {
        let [outer, inner] = self.slopes;
        if level == self.levels[0] {
            (outer, inner)
        } else {
            (inner, outer)
        }
    }
}

/// An expression that is at least zero just when `slack` is, without a quotient that it adds or
/// subtracts.
fn without_division(slack: AffineExpr) -> AffineExpr {
    for (term, coefficient) in slack.linear().terms {
        let AffineExprKind::Binary(operator, dividend, divisor) = *term.kind() else {
            continue;
        };
        let Some(divisor @ 1..) = divisor.as_constant() else {
            continue;
        };
        let rounds_in_favour = match (operator, coefficient) {
            (AffineOp::FloorDiv, 1) | (AffineOp::CeilDiv, -1) => false,
            (AffineOp::FloorDiv, -1) | (AffineOp::CeilDiv, 1) => true,
            _ => continue,
        };
        let others = slack - term * coefficient;
        let rounding = if rounds_in_favour { divisor - 1 } else { 0 };
        return dividend * coefficient + others * divisor + rounding;
    }
    slack
}
