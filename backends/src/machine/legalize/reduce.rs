//! Reductions, as shuffles and elementwise ops.
//!
//! ```text
//! reduce add [a, b, c, d]   =>   v = [a, b] + [c, d];  v[0] + v[1]
//! ```

use terrace_dialects::arith::{FastMath, Reduction};
use terrace_dialects::vector::{Extract, Reduce, Shuffle};
use terrace_ir::prelude::*;

use super::Run;

/// Halves the vector while the order does not matter, and then combines the lanes from first to
/// last.
pub(super) fn expand(builder: &mut Builder<'_>, reduce: Reduce) -> Value {
    let reduction = reduce.reduction(builder);
    let mut rest = reduce.source(builder);
    let rounds = matches!(reduction, Reduction::AddF | Reduction::MulF);
    let is_ordered = rounds && !reduce.fastmath(builder).contains(FastMath::REASSOC);
    let mut lanes = builder.ty(rest).lanes();
    while !is_ordered && lanes > 2 && lanes.is_multiple_of(2) {
        let low = take_run(builder, rest, 0..lanes / 2);
        let high = take_run(builder, rest, lanes / 2..lanes);
        rest = reduction.build(builder, low, high);
        lanes /= 2;
    }
    let mut total = reduce.start(builder);
    for lane in 0..lanes {
        let part = Extract::create(builder, rest, lane);
        total = Some(total.map_or(part, |total| reduction.build(builder, total, part)));
    }
    total.expect("a vector has lanes")
}

/// The vector of some lanes of `source`.
fn take_run(builder: &mut Builder<'_>, source: Value, run: Run) -> Value {
    let ty = Type::vector(&[run.len() as i64], builder.ty(source).scalar());
    let mask = run.map(|lane| lane as i64).collect();
    Shuffle::build(builder, source, source, mask, ty)
}
