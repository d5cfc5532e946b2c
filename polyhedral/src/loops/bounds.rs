//! The bounds of a loop as maps of one result.

use terrace_dialects::affine::{For, Max, Min};
use terrace_ir::prelude::*;

/// The first iteration of `op`.
pub(super) fn start_of(builder: &mut Builder<'_>, op: For) -> AppliedMap {
    let lower = op.lower(builder);
    greatest(builder, &lower)
}

/// The counter at which `op` stops.
pub(super) fn end_of(builder: &mut Builder<'_>, op: For) -> AppliedMap {
    let upper = op.upper(builder);
    least(builder, &upper)
}

/// The greatest result of `applied`, as a map of one result.
pub(super) fn greatest(builder: &mut Builder<'_>, applied: &AppliedMap) -> AppliedMap {
    match applied.map.results() {
        [_] => applied.clone(),
        _ => AppliedMap::symbol(Max::create(builder, applied)),
    }
}

/// The least result of `applied`, as a map of one result.
pub(super) fn least(builder: &mut Builder<'_>, applied: &AppliedMap) -> AppliedMap {
    match applied.map.results() {
        [_] => applied.clone(),
        _ => AppliedMap::symbol(Min::create(builder, applied)),
    }
}

/// `end - start`.
pub(super) fn distance(start: &AppliedMap, end: &AppliedMap) -> AppliedMap {
    let both = AppliedMap::concat([start, end]);
    let results = both.map.results();
    both.with_results(vec![results[1] - results[0]])
}
