//! The sizes of a nest, by which it may have enough work for several threads.

use terrace_dialects::affine::{AppliedMap, Apply, For, Max, Min};
use terrace_dialects::arith::{self, MaxSI};
use terrace_ir::prelude::*;

use crate::nest::{innermost_loops, is_innermost, most_trips};

/// What a loop is taken to have when its bounds change within the nest.
const ASSUMED_TRIPS: i64 = 100;
/// Threads that divide a shorter innermost loop among them keep writing to the same cache lines.
const MIN_COLUMNS: i64 = 256;

/// Whether `op` may have several iterations, and `min_iterations` innermost ones.
pub(super) fn may_be_large(ir: &Ir, op: For, min_iterations: u32) -> bool {
    let trips: Vec<_> = chains(ir, op)[0]
        .iter()
        .map(|&level| most_trips(ir, level))
        .collect();
    let total = trips
        .iter()
        .try_fold(1i64, |total, &trips| Some(total.saturating_mul(trips?)));
    trips[0].is_none_or(|trips| trips > 1)
        && (hides_work(ir, op) || total.is_none_or(|total| total >= min_iterations.into()))
}

/// Whether `inner` may be long enough to share [in columns](super::sharing::Sharing::Columns).
pub(super) fn may_have_columns(ir: &Ir, inner: For) -> bool {
    most_trips(ir, inner).is_none_or(|trips| trips >= fewest_columns(ir, inner))
}

pub(super) fn fewest_columns(ir: &Ir, inner: For) -> i64 {
    if is_innermost(ir, inner) {
        MIN_COLUMNS
    } else {
        2
    }
}

/// Whether `op` holds a call, or a loop whose length is not known.
pub(super) fn hides_work(ir: &Ir, op: For) -> bool {
    let is_other_loop = |op: Op| ir.implements::<dyn LoopLike>(op) && !ir.is::<For>(op);
    ir.descendants(op)
        .any(|inner| is_other_loop(inner) || ir.implements::<dyn CallLike>(inner))
}

/// The iterations of `level`, as far as they are known before `op` around it starts. Those of `op`
/// itself are exact.
pub(super) fn build_trips(builder: &mut Builder<'_>, op: For, level: For) -> Value {
    let lower = level.lower(builder);
    let upper = level.upper(builder);
    let step = level.step(builder);
    if lower.varies_in(builder, op) || upper.varies_in(builder, op) {
        let trips = most_trips(builder, level).unwrap_or((ASSUMED_TRIPS / step).max(2));
        return arith::index(builder, trips);
    }
    let ends = AppliedMap::identity(&[Max::create(builder, &lower), Min::create(builder, &upper)]);
    let trips = Apply::create(
        builder,
        &ends.with_results(vec![
            (AffineExpr::dim(1) - AffineExpr::dim(0)).ceil_div(step),
        ]),
    );
    let zero = arith::index(builder, 0);
    MaxSI::build(builder, trips, zero)
}

/// The loops from `op` down to each innermost one within it, the deepest first.
pub(super) fn chains(ir: &Ir, op: For) -> Vec<Vec<For>> {
    let chain = |leaf: For| {
        let outer = ir
            .ancestors(leaf)
            .take_while(|&outer| ir.is_within(outer, op))
            .filter_map(|outer| ir.cast(outer));
        let mut chain: Vec<For> = std::iter::once(leaf).chain(outer).collect();
        chain.reverse();
        chain
    };
    let mut chains: Vec<Vec<For>> = innermost_loops(ir, op).into_iter().map(chain).collect();
    if chains.is_empty() {
        chains.push(vec![op]);
    }
    chains.sort_by_key(|chain| std::cmp::Reverse(chain.len()));
    chains
}
