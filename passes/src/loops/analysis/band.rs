//! Perfect nests, and the conditions under which they are boxes.

use terrace_dialects::affine::{AppliedMap, For, Min};
use terrace_dialects::arith;
use terrace_ir::prelude::*;

use super::reference::{resolve, slope};
use super::{dependence, loop_of_counter};

/// A window that a loop's counter never leaves.
#[derive(Clone)]
pub(crate) struct Span {
    pub(crate) start: AppliedMap,
    pub(crate) length: i64,
}

/// Each result of `applied` as a map of its own.
fn candidates(ir: &Ir, applied: &AppliedMap) -> Vec<AppliedMap> {
    let resolved = resolve(ir, applied);
    resolved
        .map
        .results()
        .iter()
        .map(|&result| resolved.with_results(vec![result]))
        .collect()
}

/// `minuend - subtrahend + constant`, of two maps of one result.
fn difference(minuend: &AppliedMap, subtrahend: &AppliedMap, constant: i64) -> AppliedMap {
    let both = AppliedMap::concat([minuend, subtrahend]);
    both.with_results(vec![
        both.map.results()[0] - both.map.results()[1] + constant,
    ])
}

/// The bounds of one loop. The first of each list are the closest pair.
#[derive(Clone)]
pub(crate) struct Bounds {
    lowers: Vec<AppliedMap>,
    uppers: Vec<AppliedMap>,
}

impl Bounds {
    fn new(mut lowers: Vec<AppliedMap>, mut uppers: Vec<AppliedMap>) -> Option<Self> {
        let pairs =
            (0..lowers.len()).flat_map(|lower| (0..uppers.len()).map(move |upper| (lower, upper)));
        let length = |&(lower, upper): &(usize, usize)| {
            difference(&uppers[upper], &lowers[lower], 0)
                .map
                .as_constant()
        };
        let (lower, upper) = pairs.min_by_key(|pair| length(pair).unwrap_or(i64::MAX))?;
        lowers.swap(0, lower);
        uppers.swap(0, upper);
        Some(Self { lowers, uppers })
    }

    fn of(ir: &Ir, op: For) -> Self {
        Self::new(candidates(ir, &op.lower(ir)), candidates(ir, &op.upper(ir)))
            .expect("a loop has bounds")
    }

    pub(crate) fn lower(&self) -> AppliedMap {
        AppliedMap::concat(&self.lowers)
    }

    pub(crate) fn upper(&self) -> AppliedMap {
        AppliedMap::concat(&self.uppers)
    }

    pub(crate) fn span(&self) -> Option<Span> {
        let length = difference(&self.uppers[0], &self.lowers[0], 0)
            .map
            .as_constant()?;
        Some(Span {
            start: self.lowers[0].clone(),
            length,
        })
    }

    /// What has to be at least zero for the loop to run at all.
    pub(crate) fn non_empty(&self) -> impl Iterator<Item = AppliedMap> {
        let gaps = self.lowers.iter().flat_map(|lower| {
            self.uppers
                .iter()
                .map(move |upper| difference(upper, lower, -1))
        });
        gaps.filter(|gap| gap.map.as_constant().is_none_or(|gap| gap < 0))
    }
}

/// A perfect nest of loops of step 1, seen as a box.
pub(crate) struct Band {
    /// From the outermost inwards.
    pub(crate) loops: Vec<For>,
    /// For each loop, those of its bounds that are fixed while the band runs.
    pub(crate) bounds: Vec<Bounds>,
    /// What has to be at least zero for the other bounds not to matter.
    pub(crate) conditions: Vec<AppliedMap>,
}

impl Band {
    /// The band of one loop.
    pub(crate) fn single(ir: &Ir, op: For) -> Self {
        Self {
            loops: vec![op],
            bounds: vec![Bounds::of(ir, op)],
            conditions: Vec::new(),
        }
    }

    /// The band of `depth` loops that ends in `innermost`, if there is one and it is ever a box.
    pub(crate) fn around(ir: &Ir, innermost: For, depth: usize) -> Option<Self> {
        let mut loops: Vec<For> =
            std::iter::successors(Some(innermost), |&inner| only_parent(ir, inner))
                .take(depth)
                .collect();
        if loops.len() < depth
            || loops
                .iter()
                .any(|op| op.step(ir) != 1 || !op.inits(ir).is_empty())
        {
            return None;
        }
        loops.reverse();
        let mut band = Self {
            loops,
            bounds: Vec::new(),
            conditions: Vec::new(),
        };
        for op in band.loops.clone() {
            let Bounds { lowers, uppers } = Bounds::of(ir, op);
            let is_fixed = |bound: &AppliedMap| {
                !bound
                    .operands
                    .iter()
                    .any(|&value| ir.is_defined_in(value, band.loops[0]))
            };
            let ((lowers, moving_lowers), (uppers, moving_uppers)): (
                (Vec<_>, Vec<_>),
                (Vec<_>, Vec<_>),
            ) = (
                lowers.into_iter().partition(is_fixed),
                uppers.into_iter().partition(is_fixed),
            );
            let fixed = Bounds::new(lowers, uppers)?;
            let below = moving_lowers
                .iter()
                .map(|lower| difference(&fixed.lowers[0], lower, 0));
            for slack in below.chain(
                moving_uppers
                    .iter()
                    .map(|upper| difference(upper, &fixed.uppers[0], 0)),
            ) {
                let least = band.least(ir, slack)?;
                band.conditions.extend(
                    least
                        .map
                        .as_constant()
                        .is_none_or(|least| least < 0)
                        .then_some(least),
                );
            }
            band.bounds.push(fixed);
        }
        (band.conditions.is_empty() || dependence::may_hold(ir, band.loops[0], &band.conditions))
            .then_some(band)
    }

    /// Whether no bound depends on the program's input, other than through the counters of such loops.
    pub(crate) fn has_constant_size(&self, ir: &Ir) -> bool {
        let mut pending = self.loops.clone();
        let mut seen = pending.clone();
        while let Some(op) = pending.pop() {
            let bounds = Bounds::of(ir, op);
            for value in bounds
                .lower()
                .operands
                .into_iter()
                .chain(bounds.upper().operands)
            {
                let Some(outer) = loop_of_counter(ir, value) else {
                    return false;
                };
                if !seen.contains(&outer) {
                    seen.push(outer);
                    pending.push(outer);
                }
            }
        }
        true
    }

    /// Builds the number of iterations of the box, which is not empty.
    pub(crate) fn build_volume(&self, builder: &mut Builder<'_>) -> Value {
        let mut volume = arith::index(builder, 1);
        for Bounds { lowers, uppers } in &self.bounds {
            let gaps = lowers
                .iter()
                .flat_map(|lower| uppers.iter().map(move |upper| difference(upper, lower, 0)));
            let trips = Min::create(builder, &AppliedMap::concat(&gaps.collect::<Vec<_>>()));
            volume = arith::MulI::build(builder, volume, trips);
        }
        volume
    }

    /// A bound from below on `expr` over the part of the box that is known so far.
    fn least(&self, ir: &Ir, mut expr: AppliedMap) -> Option<AppliedMap> {
        while let Some(&counter) = expr
            .operands
            .iter()
            .find(|&&value| ir.is_defined_in(value, self.loops[0]))
        {
            let level = self
                .loops
                .iter()
                .position(|&op| Some(op) == loop_of_counter(ir, counter))?;
            let Bounds { lowers, uppers } = &self.bounds[level];
            let rises = slope(expr.map.results()[0], expr.input(counter))? > 0;
            let extreme = if rises {
                lowers[0].clone()
            } else {
                difference(&uppers[0], &AppliedMap::constant(1), 0)
            };
            expr = expr.substitute(counter, &extreme);
        }
        Some(expr)
    }
}

/// How many iterations `op` has at most, if that is known.
pub(crate) fn most_trips(ir: &Ir, op: For) -> Option<i64> {
    Bounds::of(ir, op)
        .span()
        .map(|span| num_integer::div_ceil(span.length.max(0), op.step(ir)))
}

/// The loop around `inner`, if it holds nothing else but pure ops before it.
fn only_parent(ir: &Ir, inner: For) -> Option<For> {
    let outer = ir.cast::<For>(ir.parent_op(inner)?)?;
    let is_last = ir.next_op(inner) == Some(outer.terminator(ir).into());
    let mut before = ir.ops(outer.block(ir)).take_while(|&op| op != inner.into());
    (is_last && before.all(|op| ir.is_total(op))).then_some(outer)
}
