//! The bounds of one loop, as lists of affine expressions.

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::reference::resolve;

/// A window of constant length that a loop's counter never leaves.
#[derive(Clone)]
pub(crate) struct Span {
    pub(crate) start: AppliedMap,
    pub(crate) length: i64,
}

/// One bound on a counter, as a map of one result.
#[derive(Clone)]
pub(crate) enum Limit {
    /// The counter is at least this.
    Lower(AppliedMap),
    /// The counter is below this.
    Upper(AppliedMap),
}

impl Limit {
    /// Solves `slope * counter + rest >= 0` for the counter. `slope` is not zero.
    pub(crate) fn solve(slope: i64, rest: &AppliedMap) -> Self {
        let expr = rest.map.results()[0];
        if slope > 0 {
            Self::Lower(rest.with_results(vec![(-expr).ceil_div(slope)]))
        } else {
            Self::Upper(rest.with_results(vec![expr.floor_div(-slope) + 1]))
        }
    }
}

/// The bounds of one loop, each a map of one result. The first of each list are the closest pair.
#[derive(Clone)]
pub(crate) struct Bounds {
    pub(super) lowers: Vec<AppliedMap>,
    pub(super) uppers: Vec<AppliedMap>,
}

impl Bounds {
    /// `None` if a list is empty.
    pub(super) fn new(mut lowers: Vec<AppliedMap>, mut uppers: Vec<AppliedMap>) -> Option<Self> {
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

    /// The part of the range that keeps to `limits` too.
    pub(crate) fn within(&self, limits: &[Limit]) -> Self {
        let mut lowers = self.lowers.clone();
        let mut uppers = self.uppers.clone();
        for limit in limits {
            match limit {
                Limit::Lower(lower) => lowers.push(lower.clone()),
                Limit::Upper(upper) => uppers.push(upper.clone()),
            }
        }
        drop_looser(&mut lowers, |excess| excess >= 0);
        drop_looser(&mut uppers, |excess| excess <= 0);
        Self::new(lowers, uppers).expect("each list keeps its tightest bound")
    }

    /// At most `size` iterations of the range, from `start`, which lies within it.
    pub(crate) fn strip(&self, start: Value, size: i64) -> Self {
        let start = AppliedMap::identity(&[start]);
        let mut uppers = vec![start.shifted(size)];
        uppers.extend(self.uppers.iter().cloned());
        Self {
            lowers: vec![start],
            uppers,
        }
    }

    /// Makes these the bounds of `op`.
    pub(crate) fn impose(&self, ir: &mut Ir, op: For) {
        op.set_lower(ir, &self.lower());
        op.set_upper(ir, &self.upper());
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
    pub(super) fn gaps(&self, constant: i64) -> Vec<AppliedMap> {
        let mut gaps = Vec::new();
        for lower in &self.lowers {
            for upper in &self.uppers {
                gaps.push(difference(upper, lower, constant));
            }
        }
        gaps
    }

    /// The end of the range at which `slope` times the counter is least, or a point beyond it.
    pub(super) fn least_end(&self, slope: i64) -> AppliedMap {
        if slope > 0 {
            self.lowers[0].clone()
        } else {
            self.uppers[0].shifted(-1)
        }
    }
}

/// Removes each of `bounds` that another exceeds by a constant which `is_tighter` accepts.
fn drop_looser(bounds: &mut Vec<AppliedMap>, is_tighter: fn(i64) -> bool) {
    let implies = |first: &AppliedMap, second: &AppliedMap| {
        let excess = difference(first, second, 0).map.as_constant();
        excess.is_some_and(is_tighter)
    };
    for bound in std::mem::take(bounds) {
        if !bounds.iter().any(|kept| implies(kept, &bound)) {
            bounds.retain(|kept| !implies(&bound, kept));
            bounds.push(bound);
        }
    }
}

/// How many iterations `op` has at most, if that is known.
pub(crate) fn most_trips(ir: &Ir, op: For) -> Option<i64> {
    let span = Bounds::of(ir, op).span()?;
    Some(num_integer::div_ceil(span.length.max(0), op.step(ir)))
}

/// `factor * term + addend`, of two maps of one result.
pub(crate) fn multiply_add(factor: i64, term: &AppliedMap, addend: &AppliedMap) -> AppliedMap {
    let both = AppliedMap::concat([term, addend]);
    let results = both.map.results();
    both.with_results(vec![results[0] * factor + results[1]])
}

/// `minuend - subtrahend + constant`, of two maps of one result.
pub(crate) fn difference(
    minuend: &AppliedMap,
    subtrahend: &AppliedMap,
    constant: i64,
) -> AppliedMap {
    let both = AppliedMap::concat([minuend, subtrahend]);
    let results = both.map.results();
    both.with_results(vec![results[0] - results[1] + constant])
}

pub(super) fn may_be_negative(expr: &AppliedMap) -> bool {
    expr.map.as_constant().is_none_or(|value| value < 0)
}
