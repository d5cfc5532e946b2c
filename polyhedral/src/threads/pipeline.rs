//! Running two loops over tiles as a pipeline: threads take the rows in turn, and each follows the
//! row before.
//!
//! No dependence may go backwards in either loop. Each row has a counter, and its value says that
//! all tiles left of that column are done, in this row and in those before. Unlike diagonals, this
//! needs one fork and no barrier.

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

/// The counters of a run of the outer loop. The first stands for a row before all others, and is
/// complete.
#[derive(Clone, Copy)]
pub(super) struct Counters {
    outer: For,
    inner: For,
    address: Value,
}

/// The greatest `index`. As a counter's value, it says that the whole row is done.
fn greatest_index(ir: &Ir) -> i64 {
    i64::MAX >> (64 - ir.context().index_width())
}

impl Counters {
    /// Sets up counters before `outer`, whose whole body is `inner`, and frees them after it.
    pub(super) fn around(ir: &mut Ir, outer: For, inner: For) -> Self {
        let after = ir.next_op(outer).expect("a loop is no terminator");
        let greatest = greatest_index(ir);
        let builder = &mut Builder::before(ir, outer);
        let rows = build_trips(builder, outer, outer);
        let bytes = AffineMap::new(0, 1, vec![(AffineExpr::symbol(0) + 1) * COUNTER_BYTES]);
        let bytes = Apply::build(builder, &[rows], bytes);
        let buffer = Alloc::build(builder, &[bytes], &[], Type::memref(&[None], Type::i8()));
        let address = ExtractAlignedPointerAsIndex::build(builder, buffer);
        let counters = Self {
            outer,
            inner,
            address,
        };
        Dealloc::build(&mut builder.at(InsertPoint::Before(after)), buffer);

        let nothing = arith::index(builder, -greatest - 1);
        let all = arith::index(builder, greatest);
        let zero = arith::index(builder, 0);
        let one = arith::index(builder, 1);
        let first = counters.of_row(builder, zero, -1);
        Post::build(builder, all, first);
        let each = scf::For::create(builder, zero, rows, one, &[]);
        let row = each.counter(builder);
        builder.set_point(each.inside(builder));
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

    /// Moves the loops to the builder, and makes them run one thread's rows.
    pub(super) fn follow(self, builder: &mut Builder<'_>, team: Team) {
        let Self { outer, inner, .. } = self;
        let lower = outer.lower(builder);
        let upper = outer.upper(builder);
        let step = outer.step(builder);
        let start = Max::create(builder, &lower);
        let rows = build_trips(builder, outer, outer);
        let greatest = greatest_index(builder);
        let all = arith::index(builder, greatest);
        let one = arith::index(builder, 1);
        let step = arith::index(builder, step);
        let turns = scf::For::create(builder, team.thread, rows, team.size, &[]);
        let row = turns.counter(builder);
        let inside = turns.inside(builder);
        let builder = &mut builder.at(inside);
        let before = self.of_row(builder, row, -1);
        let own = self.of_row(builder, row, 0);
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

        let column = inner.counter(builder);
        let block = inner.block(builder);
        let end = inner.inside(builder);
        let first = builder.first_op(block).expect("a body has a terminator");
        builder.set_point(InsertPoint::Before(first));
        let past = AddI::build(builder, column, one);
        Await::build(builder, past, before);
        Post::build(&mut builder.at(end), past, own);
    }
}
