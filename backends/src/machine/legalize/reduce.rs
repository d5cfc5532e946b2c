//! Reductions, as shuffles and elementwise ops.

use terrace_dialects::arith::{FastMath, Reduction};
use terrace_dialects::vector::{Extract, Reduce, Shuffle};
use terrace_ir::prelude::*;

use super::Run;

/// Halves the vector while the order does not matter, and then combines the lanes from first to last.
pub(super) fn expand(builder: &mut Builder<'_>, reduce: Reduce) -> Value {
    let (reduction, mut rest) = (reduce.reduction(builder), reduce.source(builder));
    let rounds = matches!(reduction, Reduction::AddF | Reduction::MulF);
    let is_ordered = rounds && !reduce.fastmath(builder).contains(FastMath::REASSOC);
    let mut lanes = builder.ty(rest).lanes();
    while !is_ordered && lanes > 2 && lanes.is_multiple_of(2) {
        let [low, high] =
            [0..lanes / 2, lanes / 2..lanes].map(|half| take_run(builder, rest, half));
        (rest, lanes) = (reduction.build(builder, low, high), lanes / 2);
    }
    let start = reduce.start(builder);
    let add_lane = |total: Option<Value>, lane| {
        let part = Extract::create(builder, rest, lane);
        Some(total.map_or(part, |total| reduction.build(builder, total, part)))
    };
    (0..lanes)
        .fold(start, add_lane)
        .expect("a vector has lanes")
}

/// The vector of some lanes of `source`.
pub(super) fn take_run(builder: &mut Builder<'_>, source: Value, run: Run) -> Value {
    let ty = Type::vector(&[run.len() as i64], builder.ty(source).scalar());
    Shuffle::build(
        builder,
        source,
        source,
        run.map(|lane| lane as i64).collect(),
        ty,
    )
}
