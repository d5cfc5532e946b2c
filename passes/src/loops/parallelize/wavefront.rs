//! Running two loops over tiles diagonal by diagonal.

use terrace_dialects::IfBranch;
use terrace_dialects::affine::{AppliedMap, Apply, For, If, Max, Min};
use terrace_dialects::arith::{self, MaxSI, MinSI};
use terrace_ir::prelude::*;

/// Puts a loop over diagonals around `outer`, whose whole body is `inner`, and makes `outer` parallel within it.
///
/// Iteration number `n` of `outer` is shifted by `n` steps of `inner`, and each diagonal runs what lies within one step.
/// No dependence may go backwards in either loop. The tiles of other diagonals are skipped by a test, since there are few.
pub(super) fn skew(ir: &mut Ir, outer: For, inner: For) {
    let (outer_step, step, counter) = (outer.step(ir), inner.step(ir), outer.counter(ir));
    let (lower, upper) = (outer.lower(ir), outer.upper(ir));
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
    let nothing = [greatest, -greatest].map(|end| arith::index(builder, end));
    let scan = For::create(builder, &lower, &upper, outer_step, &nothing);
    let (scanned, inside) = (
        AppliedMap::identity(&[scan.counter(builder)]),
        scan.inside(builder),
    );
    let within = &mut builder.at(inside);
    let [first, last] =
        [inner.lower(within), inner.upper(within)].map(|bound| bound.substitute(counter, &scanned));
    let ends = [Max::create(within, &first), Min::create(within, &last)]
        .map(|end| shifted(within, end, scanned.operands[0]));
    let (least, most) = (scan.carried(within)[0], scan.carried(within)[1]);
    let range = [
        MinSI::build(within, least, ends[0]),
        MaxSI::build(within, most, ends[1]),
    ];
    scan.terminator(builder).set_values(builder, &range);

    let [from, to] = [0, 1].map(|index| AppliedMap::symbol(scan.results(builder)[index]));
    let diagonals = For::create(builder, &from, &to, step, &[]);
    let inside = diagonals.inside(builder);
    builder.move_op(outer, inside);

    let (block, exit) = (inner.block(builder), Op::from(inner.terminator(builder)));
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
    body.into_iter()
        .for_each(|op| builder.move_op(op, InsertPoint::Before(end.into())));
}
