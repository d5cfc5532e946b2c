//! Reductions, as shuffles and elementwise ops.
//!
//! ```text
//! reduce add [a, b, c, d]   =>   v = [a, b] + [c, d];  v[0] + v[1]
//! ```

use terrace_dialects::arith::{FastMath, Reduction};
use terrace_dialects::vector::{Extract, Reduce, Shuffle};
use terrace_ir::prelude::*;

use super::Run;

/// Merges each reduction into one of the same kind that starts from it, so that a loop and its tails
/// pay for one: `reduce(a, reduce(b, s))` becomes `reduce(a + b, s)`.
pub(super) fn merge_chained(ir: &mut Ir) -> Result {
    for later in ir.find_all::<Reduce>() {
        // Blocks need not stand in the order in which they run.
        if ir.is_erased(later) {
            continue;
        }
        let Some(earlier) = later
            .start(ir)
            .and_then(|start| ir.defined_by::<Reduce>(start))
        else {
            continue;
        };
        let reduction = later.reduction(ir);
        let sources = [earlier.source(ir), later.source(ir)];
        let lanes = sources.map(|source| ir.ty(source).lanes());
        let can_merge = earlier.reduction(ir) == reduction
            && ir.only_use(earlier.result(ir)).is_some()
            && !is_ordered(ir, earlier)
            && !is_ordered(ir, later)
            && lanes.iter().all(|count| count.is_power_of_two());
        if !can_merge {
            continue;
        }
        let builder = &mut Builder::before(ir, later);
        let [first, second] = sources.map(|mut source| {
            while builder.ty(source).lanes() > lanes[0].min(lanes[1]) {
                source = halve(builder, reduction, source);
            }
            source
        });
        let both = reduction.build(builder, first, second);
        let start = earlier.start(ir);
        ir.set_operand(later, 0, both);
        ir.set_operand_group(later, 1, start.as_slice());
        ir.erase_op(earlier)?;
    }
    Ok(())
}

fn is_ordered(ir: &Ir, reduce: Reduce) -> bool {
    let rounds = matches!(reduce.reduction(ir), Reduction::AddF | Reduction::MulF);
    rounds && !reduce.fastmath(ir).contains(FastMath::REASSOC)
}

/// Combines the lower half of `vector` with the upper.
fn halve(builder: &mut Builder<'_>, reduction: Reduction, vector: Value) -> Value {
    let lanes = builder.ty(vector).lanes();
    let low = take_run(builder, vector, 0..lanes / 2);
    let high = take_run(builder, vector, lanes / 2..lanes);
    reduction.build(builder, low, high)
}

/// Halves the vector while the order does not matter, and then combines the lanes from first to
/// last.
pub(super) fn expand(builder: &mut Builder<'_>, reduce: Reduce) -> Value {
    let reduction = reduce.reduction(builder);
    let mut rest = reduce.source(builder);
    let is_ordered = is_ordered(builder, reduce);
    let mut lanes = builder.ty(rest).lanes();
    while !is_ordered && lanes > 2 && lanes.is_multiple_of(2) {
        rest = halve(builder, reduction, rest);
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
