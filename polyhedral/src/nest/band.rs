//! Nests with one loop at each level, and the conditions under which their iterations form a box.
//!
//! A tile of a triangular nest is a box unless the diagonal crosses it:
//!
//! ```text
//! for i in ii..ii + 96 { for j in jj..min(jj + 96, i + 1) }      is a box if ii + 1 >= jj + 96
//! ```

use terrace_dialects::affine::{For, Min};
use terrace_dialects::arith;
use terrace_ir::prelude::*;

use super::bounds::{Bounds, Limit, difference, may_be_negative};
use super::reference::slope;
use super::{Slant, dependence};

/// What becomes of the bounds that move with other loops of a band.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MovingBounds {
    /// They are tested before the band, unless that test could never pass.
    Tested,
    /// They become slants.
    Kept,
}

/// A nest of loops of step 1, seen as a box.
#[derive(Clone)]
pub(crate) struct Band {
    /// From the outermost inwards. A loop's position here is its level.
    pub(crate) loops: Vec<For>,
    /// How many of them are perfectly nested. The others have loads or stores beside them or carry
    /// values, as the loops of a sum in a local variable do.
    pub(crate) perfect_depth: usize,
    /// For each loop, those of its bounds that are fixed while the band runs.
    pub(crate) bounds: Vec<Bounds>,
    /// What has to be at least zero for the other bounds not to matter.
    pub(crate) conditions: Vec<AppliedMap>,
    /// The other bounds, if there are no such conditions.
    pub(crate) slants: Vec<Slant>,
}

impl Band {
    /// The band of `depth` loops that ends in `innermost`, if there is one.
    pub(crate) fn around(
        ir: &Ir,
        innermost: For,
        depth: usize,
        moving: MovingBounds,
    ) -> Option<Self> {
        let outwards = std::iter::successors(Some(innermost), |&inner| sole_parent(ir, inner));
        let mut loops: Vec<For> = outwards.take(depth).collect();
        loops.reverse();
        let has_unit_steps = loops.iter().all(|op| op.step(ir) == 1);
        if loops.len() < depth || !has_unit_steps || !loops.first()?.inits(ir).is_empty() {
            return None;
        }
        let nested = loops[1..].iter();
        let perfectly = nested.take_while(|&&op| is_perfectly_nested(ir, op));
        let mut band = Self {
            perfect_depth: 1 + perfectly.count(),
            loops,
            bounds: Vec::new(),
            conditions: Vec::new(),
            slants: Vec::new(),
        };
        let mut limits = Vec::new();
        for level in 0..depth {
            limits.extend(band.add_fixed_bounds(ir, level, moving)?);
        }
        if moving == MovingBounds::Tested
            && let Some(conditions) = band.conditions_for_box(ir, &limits)
        {
            band.conditions = conditions;
            return Some(band);
        }
        for (level, limit) in &limits {
            let counter = AppliedMap::identity(&[band.loops[*level].counter(ir)]);
            let slack = match limit {
                Limit::Lower(lower) => difference(&counter, lower, 0),
                Limit::Upper(upper) => difference(upper, &counter, -1),
            };
            band.slants.push(Slant::new(ir, &band.loops, &slack)?);
        }
        Some(band)
    }

    /// Takes the fixed bounds of the loop at `level` for the box, and returns the others. If those
    /// are kept, the box may end where they do at their farthest.
    fn add_fixed_bounds(
        &mut self,
        ir: &Ir,
        level: usize,
        moving: MovingBounds,
    ) -> Option<Vec<(usize, Limit)>> {
        let outermost = self.outermost();
        let bounds = Bounds::of(ir, self.loops[level]);
        let moves = |bound: &AppliedMap| bound.varies_in(ir, outermost);
        let (moving_lowers, mut lowers): (Vec<_>, Vec<_>) =
            bounds.lowers.into_iter().partition(moves);
        let (moving_uppers, mut uppers): (Vec<_>, Vec<_>) =
            bounds.uppers.into_iter().partition(moves);
        if moving == MovingBounds::Kept && lowers.is_empty() {
            lowers.push(self.least(ir, moving_lowers[0].clone())?);
        }
        if moving == MovingBounds::Kept && uppers.is_empty() {
            let negated = |expr: &AppliedMap| difference(&AppliedMap::constant(0), expr, 0);
            uppers.push(negated(&self.least(ir, negated(&moving_uppers[0]))?));
        }
        self.bounds.push(Bounds::new(lowers, uppers)?);

        let lowers = moving_lowers.into_iter().map(Limit::Lower);
        let uppers = moving_uppers.into_iter().map(Limit::Upper);
        Some(lowers.chain(uppers).map(|limit| (level, limit)).collect())
    }

    /// What has to be at least zero for `limits` to lie outside the box, if they ever do.
    fn conditions_for_box(&self, ir: &Ir, limits: &[(usize, Limit)]) -> Option<Vec<AppliedMap>> {
        let mut conditions = Vec::new();
        for (level, limit) in limits {
            let fixed = &self.bounds[*level];
            let slack = match limit {
                Limit::Lower(lower) => difference(&fixed.lowers[0], lower, 0),
                Limit::Upper(upper) => difference(upper, &fixed.uppers[0], 0),
            };
            conditions.push(self.least(ir, slack)?);
        }
        conditions.retain(may_be_negative);
        let may_hold = conditions.is_empty()
            || dependence::may_start(ir, self.outermost().into(), &conditions);
        may_hold.then_some(conditions)
    }

    /// A bound from below on `expr` over the box.
    fn least(&self, ir: &Ir, mut expr: AppliedMap) -> Option<AppliedMap> {
        let moves = |value: &Value| ir.is_defined_in(*value, self.outermost());
        while let Some(counter) = expr.operands.iter().copied().find(moves) {
            let level = self.level_of(ir, counter)?;
            let slope = slope(expr.map.results()[0], expr.input(counter))?;
            expr = expr.substitute(counter, &self.bounds.get(level)?.least_end(slope));
        }
        Some(expr)
    }

    /// The level of the loop whose counter is `value`.
    pub(crate) fn level_of(&self, ir: &Ir, value: Value) -> Option<usize> {
        self.loops.iter().position(|op| op.counter(ir) == value)
    }

    pub(crate) fn outermost(&self) -> For {
        self.loops[0]
    }

    pub(crate) fn innermost(&self) -> For {
        self.loops[self.loops.len() - 1]
    }

    pub(crate) fn is_perfect(&self) -> bool {
        self.perfect_depth == self.loops.len()
    }

    /// The most iterations that each loop has, where that is known.
    pub(crate) fn trips(&self) -> Vec<Option<i64>> {
        let length = |bounds: &Bounds| Some(bounds.span()?.length);
        self.bounds.iter().map(length).collect()
    }

    /// The limits within which no slant cuts into the iterations of the loop at `level`.
    pub(crate) fn interior(&self, level: usize) -> Vec<Limit> {
        let limit = |slant: &Slant| {
            let other = &self.bounds[slant.partner(level)?];
            Some(slant.tightest_limit(level, other))
        };
        self.slants.iter().filter_map(limit).collect()
    }

    /// Builds the number of iterations of the box, which is not empty.
    pub(crate) fn build_volume(&self, builder: &mut Builder<'_>) -> Value {
        let mut volume = arith::index(builder, 1);
        for bounds in &self.bounds {
            let trips = Min::create(builder, &AppliedMap::concat(&bounds.gaps(0)));
            volume = arith::MulI::build(builder, volume, trips);
        }
        volume
    }
}

/// The loop around `inner`, if it holds no other op with regions.
fn sole_parent(ir: &Ir, inner: For) -> Option<For> {
    let outer = ir.cast::<For>(ir.parent_op(inner)?)?;
    let mut beside = ir.ops(outer.block(ir)).filter(|&op| op != inner.into());
    beside.all(|op| ir.regions(op).is_empty()).then_some(outer)
}

/// Whether `op` has no results, and nothing beside it but pure ops before it.
pub(super) fn is_perfectly_nested(ir: &Ir, op: impl Into<Op>) -> bool {
    let op = op.into();
    let next = ir.next_op(op);
    let is_last = next.is_some_and(|next| ir.has_trait(next, Trait::Terminator));
    let mut before = std::iter::successors(ir.prev_op(op), |&op| ir.prev_op(op));
    is_last && ir.results(op).is_empty() && before.all(|op| ir.is_total(op))
}
