//! Dealing out the iterations of a parallel loop.

use terrace_dialects::affine::{AppliedMap, For, Max, Min};
use terrace_dialects::arith::{self, AddI, MaxSI, MulI, SubI};
use terrace_dialects::scf;
use terrace_ir::prelude::*;

use super::outline::Team;
use crate::loops::analysis::is_innermost;

/// Several pieces for each thread even out a triangle.
const PIECES_PER_THREAD: i64 = 4;
/// A piece has room for whole register tiles.
const PIECE_GRAIN: i64 = 24;

/// Moves `nest` to the builder, and makes `op`, which is that or a loop within it, run only one thread's pieces.
///
/// The pieces are dealt forwards and then backwards, so that no thread always gets the longer rows of a triangle.
pub(super) fn deal(builder: &mut Builder<'_>, nest: For, op: For, team: Team) {
    let (lower, upper, step) = (op.lower(builder), op.upper(builder), op.step(builder));
    let (start, end, mut length) = (
        Max::create(builder, &lower),
        Min::create(builder, &upper),
        arith::index(builder, step),
    );
    // A loop with a longer step mostly goes over tiles, and each is a piece.
    if step == 1 || is_innermost(builder, op) {
        let (trips, threads) = (
            (AffineExpr::dim(1) - AffineExpr::dim(0)).ceil_div(step),
            AffineExpr::symbol(0),
        );
        // The columns of a nest have the same length, and long rows suit the prefetcher.
        let pieces = if op == nest { PIECES_PER_THREAD } else { 1 };
        let in_grains = trips.ceil_div(threads * (pieces * PIECE_GRAIN)) * PIECE_GRAIN;
        let lengths = AffineMap::new(2, 1, vec![in_grains * step, trips.ceil_div(threads) * step]);
        let even = Min::create(builder, &AppliedMap::new(lengths, &[start, end, team.size]));
        length = MaxSI::build(builder, even, length);
    }
    let (stride, one) = (
        MulI::build(builder, team.size, length),
        arith::index(builder, 1),
    );
    let last = SubI::build(builder, team.size, one);
    let rounds = scf::For::create(builder, start, end, stride, &[team.thread]);
    let (base, seat, inside) = (
        rounds.counter(builder),
        rounds.carried(builder)[0],
        rounds.inside(builder),
    );
    let within = &mut builder.at(inside);
    let skipped = MulI::build(within, seat, length);
    let (from, opposite) = (
        AddI::build(within, base, skipped),
        SubI::build(within, last, seat),
    );
    let to = AddI::build(within, from, length);
    rounds.terminator(builder).set_values(builder, &[opposite]);
    builder.move_op(nest, inside);
    op.set_lower(
        builder,
        &AppliedMap::concat([&lower, &AppliedMap::symbol(from)]),
    );
    op.set_upper(
        builder,
        &AppliedMap::concat([&upper, &AppliedMap::symbol(to)]),
    );
}
