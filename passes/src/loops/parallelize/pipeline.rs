//! Running two loops over tiles as a pipeline: threads take the rows in turn, and each follows the row before.
//!
//! No dependence may go backwards in either loop. Each row has a counter, and its value says that all tiles left of that
//! column are done, in this row and in those before. Unlike diagonals, this needs one fork and no barrier.

use terrace_dialects::affine::{AppliedMap, Apply, For, Max};
use terrace_dialects::arith::{self, AddI, MulI};
use terrace_dialects::cfg::{Await, IntToPtr, Post};
use terrace_dialects::memref::{Alloc, Dealloc, ExtractAlignedPointerAsIndex};
use terrace_dialects::scf;
use terrace_ir::prelude::*;

use super::outline::Team;
use super::size::build_trips;

/// Each counter has a cache line to itself.
const COUNTER_BYTES: i64 = 64;

/// The counters of a run of the outer loop. The first stands for a row before all others, and is complete.
#[derive(Clone, Copy)]
pub(super) struct Counters {
    address: Value,
}

fn build_extremes(builder: &mut Builder<'_>) -> [Value; 2] {
    let greatest = i64::MAX >> (64 - builder.context().index_width());
    [-greatest - 1, greatest].map(|end| arith::index(builder, end))
}

impl Counters {
    /// Sets up counters before `outer`, and frees them after it.
    pub(super) fn around(ir: &mut Ir, outer: For) -> Self {
        let after = ir.next_op(outer).expect("a loop is no terminator");
        let builder = &mut Builder::before(ir, outer);
        let rows = build_trips(builder, outer, outer);
        let bytes = AffineMap::new(0, 1, vec![(AffineExpr::symbol(0) + 1) * COUNTER_BYTES]);
        let bytes = Apply::build(builder, &[rows], bytes);
        let buffer = Alloc::build(builder, &[bytes], &[], Type::memref(&[None], Type::i8()));
        let counters = Self {
            address: ExtractAlignedPointerAsIndex::build(builder, buffer),
        };
        Dealloc::build(&mut builder.at(InsertPoint::Before(after)), buffer);

        let ([nothing, all], [zero, one]) = (
            build_extremes(builder),
            [0, 1].map(|number| arith::index(builder, number)),
        );
        let first = counters.of_row(builder, zero, -1);
        Post::build(builder, all, first);
        let each = scf::For::create(builder, zero, rows, one, &[]);
        let (row, inside) = (each.counter(builder), each.inside(builder));
        builder.set_point(inside);
        let counter = counters.of_row(builder, row, 0);
        Post::build(builder, nothing, counter);
        counters
    }

    /// A pointer to the counter of the row with the number `row + offset`.
    fn of_row(self, builder: &mut Builder<'_>, row: Value, offset: i64) -> Value {
        let place = AffineExpr::symbol(0) + (AffineExpr::dim(0) + (offset + 1)) * COUNTER_BYTES;
        let address = Apply::build(
            builder,
            &[row, self.address],
            AffineMap::new(1, 1, vec![place]),
        );
        IntToPtr::build(builder, address)
    }

    /// Moves `outer`, whose whole body is `inner`, to the builder, and makes it run one thread's rows.
    pub(super) fn follow(self, builder: &mut Builder<'_>, outer: For, inner: For, team: Team) {
        let (lower, upper, step) = (
            outer.lower(builder),
            outer.upper(builder),
            outer.step(builder),
        );
        let (start, rows) = (
            Max::create(builder, &lower),
            build_trips(builder, outer, outer),
        );
        let ([_, all], [one, step]) = (
            build_extremes(builder),
            [1, step].map(|number| arith::index(builder, number)),
        );
        let turns = scf::For::create(builder, team.thread, rows, team.size, &[]);
        let (row, inside) = (turns.counter(builder), turns.inside(builder));
        let builder = &mut builder.at(inside);
        let [before, own] = [-1, 0].map(|offset| self.of_row(builder, row, offset));
        let skipped = MulI::build(builder, row, step);
        let from = AddI::build(builder, start, skipped);
        let to = AddI::build(builder, from, one);
        // The loop stays, for one iteration, since its bounds tell later passes about its counter.
        builder.move_op(outer, inside);
        outer.set_lower(
            builder,
            &AppliedMap::concat([&lower, &AppliedMap::symbol(from)]),
        );
        outer.set_upper(
            builder,
            &AppliedMap::concat([&upper, &AppliedMap::symbol(to)]),
        );
        Await::build(builder, all, before);
        Post::build(builder, all, own);

        let (column, block, end) = (
            inner.counter(builder),
            inner.block(builder),
            inner.inside(builder),
        );
        let first = builder.first_op(block).expect("a body has a terminator");
        builder.set_point(InsertPoint::Before(first));
        let past = AddI::build(builder, column, one);
        Await::build(builder, past, before);
        Post::build(&mut builder.at(end), past, own);
    }
}
