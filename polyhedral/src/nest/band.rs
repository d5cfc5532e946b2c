//! Perfect nests, and the conditions under which their iterations form a box.
//!
//! A tile of a triangular nest is a box unless the diagonal crosses it:
//!
//! ```text
//! for i in ii..ii + 96 { for j in jj..min(jj + 96, i + 1) }      is a box if ii + 1 >= jj + 96
//! ```

use terrace_dialects::affine::{For, Min};
use terrace_dialects::arith;
use terrace_ir::prelude::*;

use super::reference::{resolve, slope};
use super::{dependence, range_of_counter};

/// A window of constant length that a loop's counter never leaves.
#[derive(Clone)]
pub(crate) struct Span {
    pub(crate) start: AppliedMap,
    pub(crate) length: i64,
}

/// The bounds of one loop, each a map of one result. The first of each list are the closest pair.
#[derive(Clone)]
pub(crate) struct Bounds {
    lowers: Vec<AppliedMap>,
    uppers: Vec<AppliedMap>,
}

impl Bounds {
    /// `None` if a list is empty.
    fn new(mut lowers: Vec<AppliedMap>, mut uppers: Vec<AppliedMap>) -> Option<Self> {
        let pairs =
            (0..lowers.len()).flat_map(|lower| (0..uppers.len()).map(move |upper| (lower, upper)));
        let (lower, upper) = pairs.min_by_key(|&(lower, upper)| {
            let length = difference(&uppers[upper], &lowers[lower], 0);
            length.map.as_constant().unwrap_or(i64::MAX)
        })?;
        lowers.swap(0, lower);
        uppers.swap(0, upper);
        Some(Self { lowers, uppers })
    }

    pub(crate) fn of(ir: &Ir, op: For) -> Self {
        let lowers = resolve(ir, &op.lower(ir)).split();
        let uppers = resolve(ir, &op.upper(ir)).split();
        Self::new(lowers, uppers).expect("a loop has bounds")
    }

    pub(crate) fn lower(&self) -> AppliedMap {
        AppliedMap::concat(&self.lowers)
    }

    pub(crate) fn upper(&self) -> AppliedMap {
        AppliedMap::concat(&self.uppers)
    }

    pub(crate) fn span(&self) -> Option<Span> {
        let length = difference(&self.uppers[0], &self.lowers[0], 0);
        Some(Span {
            start: self.lowers[0].clone(),
            length: length.map.as_constant()?,
        })
    }

    /// What has to be at least zero for the loop to run at all.
    pub(crate) fn non_empty(&self) -> Vec<AppliedMap> {
        let mut gaps = self.gaps(-1);
        gaps.retain(may_be_negative);
        gaps
    }

    /// The distance from each lower bound to each upper bound, plus `constant`.
    fn gaps(&self, constant: i64) -> Vec<AppliedMap> {
        let mut gaps = Vec::new();
        for lower in &self.lowers {
            for upper in &self.uppers {
                gaps.push(difference(upper, lower, constant));
            }
        }
        gaps
    }
}

/// A perfect nest of loops of step 1, seen as a box.
#[derive(Clone)]
pub(crate) struct Band {
    /// From the outermost inwards. A loop's position here is its level.
    pub(crate) loops: Vec<For>,
    /// For each loop, those of its bounds that are fixed while the band runs.
    pub(crate) bounds: Vec<Bounds>,
    /// What has to be at least zero for the other bounds not to matter.
    pub(crate) conditions: Vec<AppliedMap>,
}

impl Band {
    /// The band of `depth` loops that ends in `innermost`, if there is one and it is ever a box.
    pub(crate) fn around(ir: &Ir, innermost: For, depth: usize) -> Option<Self> {
        let outwards = std::iter::successors(Some(innermost), |&inner| perfect_parent(ir, inner));
        let mut loops: Vec<For> = outwards.take(depth).collect();
        let is_plain = |op: &For| op.step(ir) == 1 && op.inits(ir).is_empty();
        if depth == 0 || loops.len() < depth || !loops.iter().all(is_plain) {
            return None;
        }
        loops.reverse();
        let mut band = Self {
            loops,
            bounds: Vec::new(),
            conditions: Vec::new(),
        };
        for level in 0..depth {
            band.add_bounds(ir, Bounds::of(ir, band.loops[level]))?;
        }
        let is_ever_box = band.conditions.is_empty()
            || dependence::may_start(ir, band.outermost().into(), &band.conditions);
        is_ever_box.then_some(band)
    }

    /// Takes the fixed `bounds` of the next loop for the box, on the condition that the others lie
    /// outside them.
    fn add_bounds(&mut self, ir: &Ir, bounds: Bounds) -> Option<()> {
        let outermost = self.outermost();
        let moves = |bound: &AppliedMap| bound.varies_in(ir, outermost);
        let (moving_lowers, lowers): (Vec<_>, Vec<_>) = bounds.lowers.into_iter().partition(moves);
        let (moving_uppers, uppers): (Vec<_>, Vec<_>) = bounds.uppers.into_iter().partition(moves);
        let fixed = Bounds::new(lowers, uppers)?;

        let below = moving_lowers
            .iter()
            .map(|lower| difference(&fixed.lowers[0], lower, 0));
        let above = moving_uppers
            .iter()
            .map(|upper| difference(upper, &fixed.uppers[0], 0));
        for slack in below.chain(above) {
            let least = self.least(ir, slack)?;
            if may_be_negative(&least) {
                self.conditions.push(least);
            }
        }
        self.bounds.push(fixed);
        Some(())
    }

    /// A bound from below on `expr` over the part of the box that is known so far.
    fn least(&self, ir: &Ir, mut expr: AppliedMap) -> Option<AppliedMap> {
        let moves = |value: &Value| ir.is_defined_in(*value, self.outermost());
        while let Some(counter) = expr.operands.iter().copied().find(moves) {
            let level = self.loops.iter().position(|op| op.counter(ir) == counter)?;
            let Bounds { lowers, uppers } = &self.bounds[level];
            let rises = slope(expr.map.results()[0], expr.input(counter))? > 0;
            let extreme = if rises {
                lowers[0].clone()
            } else {
                uppers[0].shifted(-1)
            };
            expr = expr.substitute(counter, &extreme);
        }
        Some(expr)
    }

    pub(crate) fn outermost(&self) -> For {
        self.loops[0]
    }

    pub(crate) fn innermost(&self) -> For {
        self.loops[self.loops.len() - 1]
    }

    /// The most iterations that each loop has, where that is known.
    pub(crate) fn trips(&self) -> Vec<Option<i64>> {
        let length = |bounds: &Bounds| Some(bounds.span()?.length);
        self.bounds.iter().map(length).collect()
    }

    /// Whether no bound depends on the program's input, other than through the counters of such
    /// loops.
    pub(crate) fn has_constant_size(&self, ir: &Ir) -> bool {
        let mut pending: Vec<Value> = self.loops.iter().map(|op| op.counter(ir)).collect();
        let mut seen = pending.clone();
        while let Some(value) = pending.pop() {
            let Some(range) = range_of_counter(ir, value) else {
                return false;
            };
            for bound in [range.lower, range.upper] {
                for operand in resolve(ir, &bound).operands {
                    if !seen.contains(&operand) {
                        seen.push(operand);
                        pending.push(operand);
                    }
                }
            }
        }
        true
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

/// How many iterations `op` has at most, if that is known.
pub(crate) fn most_trips(ir: &Ir, op: For) -> Option<i64> {
    let span = Bounds::of(ir, op).span()?;
    Some(num_integer::div_ceil(span.length.max(0), op.step(ir)))
}

/// `minuend - subtrahend + constant`, of two maps of one result.
fn difference(minuend: &AppliedMap, subtrahend: &AppliedMap, constant: i64) -> AppliedMap {
    let both = AppliedMap::concat([minuend, subtrahend]);
    let results = both.map.results();
    both.with_results(vec![results[0] - results[1] + constant])
}

fn may_be_negative(expr: &AppliedMap) -> bool {
    expr.map.as_constant().is_none_or(|value| value < 0)
}

/// The loop around `inner`, if it holds nothing else but pure ops before it.
fn perfect_parent(ir: &Ir, inner: For) -> Option<For> {
    let outer = ir.cast::<For>(ir.parent_op(inner)?)?;
    let is_last = ir.next_op(inner) == Some(outer.terminator(ir).into());
    let mut before = ir.ops(outer.block(ir)).take_while(|&op| op != inner.into());
    (is_last && before.all(|op| ir.is_total(op))).then_some(outer)
}
