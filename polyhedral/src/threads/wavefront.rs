//! Wavefronts: two loops over tiles run diagonal by diagonal, and the tiles of one are parallel.
//!
//! ```text
//! for i { for j { T(i, j) } }    =>    for d { for i { for j { if i + j == d { T(i, j) } } } }
//! ```

use terrace_dialects::IfBranch;
use terrace_dialects::affine::{AppliedMap, Apply, For, If, Max, Min};
use terrace_dialects::arith::{self, MaxSI, MinSI};
use terrace_ir::prelude::*;

/// Puts a loop over diagonals around `outer`, whose whole body is `inner`, and makes `outer`
/// parallel within it.
///
/// Iteration number `n` of `outer` is shifted by `n` steps of `inner`, and each diagonal runs what
/// lies within one step. No dependence may go backwards in either loop. The tiles of other
/// diagonals are skipped by a test, since there are few.
pub(super) fn skew(ir: &mut Ir, outer: For, inner: For) {
    let outer_step = outer.step(ir);
    let step = inner.step(ir);
    let counter = outer.counter(ir);
    let lower = outer.lower(ir);
    let upper = outer.upper(ir);
    let builder = &mut Builder::before(ir, outer);
    let start = Max::create(builder, &lower);
    let shift = (AffineExpr::dim(1) - AffineExpr::symbol(0)).floor_div(outer_step) * step;
    let shifted = |builder: &mut Builder<'_>, position: Value, counter: Value| {
        Apply::build(
            builder,
            &[position, counter, start],
            AffineMap::new(2, 1, vec![AffineExpr::dim(0) + shift]),
        )
    };

    // A first walk over `outer` finds the range of the diagonals.
    let greatest = i64::MAX >> (64 - builder.context().index_width());
    let nothing = [
        arith::index(builder, greatest),
        arith::index(builder, -greatest),
    ];
    let scan = For::create(builder, &lower, &upper, outer_step, &nothing);
    let scanned = AppliedMap::identity(&[scan.counter(builder)]);
    let inside = scan.inside(builder);
    let within = &mut builder.at(inside);
    let first = inner.lower(within).substitute(counter, &scanned);
    let first = Max::create(within, &first);
    let end = inner.upper(within).substitute(counter, &scanned);
    let end = Min::create(within, &end);
    let first = shifted(within, first, scanned.operands[0]);
    let end = shifted(within, end, scanned.operands[0]);
    let least = scan.carried(within)[0];
    let most = scan.carried(within)[1];
    let range = [
        MinSI::build(within, least, first),
        MaxSI::build(within, most, end),
    ];
    scan.terminator(builder).set_values(builder, &range);

    let from = AppliedMap::symbol(scan.results(builder)[0]);
    let to = AppliedMap::symbol(scan.results(builder)[1]);
    let diagonals = For::create(builder, &from, &to, step, &[]);
    let inside = diagonals.inside(builder);
    builder.move_op(outer, inside);

    let block = inner.block(builder);
    let exit = Op::from(inner.terminator(builder));
    let body: Vec<Op> = builder.ops(block).filter(|&op| op != exit).collect();
    builder.set_point(InsertPoint::Start(block));
    let inputs = [
        shifted(builder, inner.counter(builder), counter),
        diagonals.counter(builder),
    ];
    let offset = AffineExpr::dim(0) - AffineExpr::dim(1);
    let constraints = [offset, -offset + (step - 1)].map(|expr| AffineConstraint {
        expr,
        is_equality: false,
    });
    let test = If::build(
        builder,
        &inputs,
        IntegerSet::new(2, 0, constraints.into()),
        &[],
    );
    let end = test.add_branch(builder, IfBranch::Then);
    for op in body {
        builder.move_op(op, InsertPoint::Before(end.into()));
    }
}
