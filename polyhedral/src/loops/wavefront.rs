//! Skewed unroll-and-jam: several rows of a nest advance together, each some columns behind the one
//! before. Their recurrences are then independent chains, which the processor overlaps.
//!
//! ```text
//! for i { for j in 0..n { S(i, j) } }    =>    for i step 2 { S(i, 0); S(i, 1)
//!                                                for j in 2..n { S(i, j); S(i + 1, j - 2) }
//!                                                S(i + 1, n - 2); S(i + 1, n - 1) }
//! ```
//!
//! The rows may have different bounds. The front runs where all of them have an iteration, and
//! copies of the nest run the edges before and after it.

use terrace_dialects::affine::{Apply, For, Max, Min};
use terrace_ir::prelude::*;

use super::interleave::first_left_over;
use super::{Refusal, require_nothing_carried, require_unit_step, root_loop};
use crate::nest::{Dependences, Reference, innermost_loops, is_innermost, least_skew};

/// Two nested loops whose rows may advance together.
#[derive(Clone, Copy, Debug)]
pub struct Wavefront {
    outer: For,
    inner: For,
    skew: i64,
}

impl Wavefront {
    /// Checks the root of `dependences`. Its body has to end in an innermost loop, and what comes
    /// before that may compute, load what the nest does not change, and store what the inner loops
    /// of earlier rows do not touch.
    pub fn check(ir: &Ir, dependences: &Dependences) -> Result<Self, Refusal> {
        let outer = root_loop(ir, dependences)?;
        let inner = Self::check_structure(ir, outer)?;
        let references = dependences.references();
        let is_inner = |number: usize| ir.is_within(references[number].op, inner);
        for edge in dependences.edges() {
            let is_early_load = |end: usize| !is_inner(end) && !references[end].is_store;
            let is_overtaken = is_inner(edge.source) && !is_inner(edge.sink);
            if is_overtaken || is_early_load(edge.source) || is_early_load(edge.sink) {
                return Err(Refusal::Dependence);
            }
        }
        let least = least_skew(ir, outer, inner, dependences).ok_or(Refusal::Dependence)?;
        // With one column more, no row waits for what another computes in the same iteration.
        let skew = least + i64::from(!dependences.is_parallel());
        Ok(Self { outer, inner, skew })
    }

    /// Checks all but the dependences, which cost more to find. Returns the inner loop.
    pub(crate) fn check_structure(ir: &Ir, outer: For) -> Result<For, Refusal> {
        let last = ir.prev_op(outer.terminator(ir));
        let inner = last.and_then(|op| ir.cast::<For>(op));
        let inner = inner.ok_or(Refusal::NotPerfect)?;
        let has_regions = |&op: &Op| !ir.regions(op).is_empty();
        if !is_innermost(ir, inner) || ops_before(ir, inner).iter().any(has_regions) {
            return Err(Refusal::NotPerfect);
        }
        for op in [outer, inner] {
            require_unit_step(ir, op)?;
            require_nothing_carried(ir, op)?;
        }
        Ok(inner)
    }

    /// By how many columns each row lags behind the one before.
    pub fn skew(self) -> i64 {
        self.skew
    }

    /// Lets so many `rows` advance together, and returns the new innermost loops. The old
    /// nest runs the rows that are left over.
    pub fn apply(self, ir: &mut Ir, rows: usize) -> Result<Vec<For>> {
        let outer = self.outer;
        if rows < 2 {
            return Err(ir.error(outer, "needs at least two rows"));
        }
        let rows = rows as i64;
        let lower = outer.lower(ir);
        let upper = outer.upper(ir);
        let builder = &mut Builder::before(ir, outer);
        let groups = For::create(builder, &lower, &upper.shifted(1 - rows), rows, &[]);
        let left_over = first_left_over(builder, outer, rows);
        let first_row = groups.counter(builder);
        builder.set_point(groups.inside(builder));
        self.build_group(builder, first_row, rows)?;

        outer.set_lower(ir, &AppliedMap::concat([&lower, &left_over]));
        Ok(innermost_loops(ir, groups))
    }

    /// Builds the loops for so many `rows`. Times count the columns of the first.
    fn build_group(self, builder: &mut Builder<'_>, first_row: Value, rows: i64) -> Result {
        let mut copies = Vec::new();
        let mut starts = Vec::new();
        let mut ends = Vec::new();
        for row in 0..rows {
            let copy = self.start_row(builder, first_row, row);
            let in_time = |bound: AppliedMap| {
                AppliedMap::new(bound.map, &copy.get_all(&bound.operands)).shifted(row * self.skew)
            };
            starts.push(in_time(self.inner.lower(builder)));
            ends.push(in_time(self.inner.upper(builder)));
            copies.push(copy);
        }
        let start = AppliedMap::symbol(Max::create(builder, &AppliedMap::concat(&starts)));
        let end = AppliedMap::symbol(Min::create(builder, &AppliedMap::concat(&ends)));

        let (leading, lag) = self.copy_nest(builder, first_row, rows);
        let front = less(&start, &lag);
        let upper = AppliedMap::concat([&leading.upper(builder), &front]);
        leading.set_upper(builder, &upper);

        self.build_front(builder, &start, &end, copies);

        let (trailing, lag) = self.copy_nest(builder, first_row, rows);
        let lower = AppliedMap::concat([&less(&start, &lag), &less(&end, &lag)]);
        trailing.set_lower(builder, &lower);
        // The leading edge has made the stores with which each row starts.
        for op in ops_before(builder, trailing) {
            if is_store(builder, op) {
                builder.erase_op(op)?;
            }
        }
        Ok(())
    }

    /// Builds the values that the inner loop uses, for the row that is number `row` of its group.
    fn start_row(self, builder: &mut Builder<'_>, first_row: Value, row: i64) -> Mapping {
        let counter = Apply::create(builder, &AppliedMap::identity(&[first_row]).shifted(row));
        let mut mapping = Mapping::default();
        mapping.insert(self.outer.counter(builder), counter);
        for op in ops_before(builder, self.inner) {
            if !is_store(builder, op) {
                builder.insert_clone(op, &mut mapping);
            }
        }
        mapping
    }

    /// Builds the loop in which each of the `rows` runs one iteration at each time.
    fn build_front(
        self,
        builder: &mut Builder<'_>,
        start: &AppliedMap,
        end: &AppliedMap,
        rows: Vec<Mapping>,
    ) {
        let front = For::create(builder, start, end, 1, &[]);
        let time = AppliedMap::identity(&[front.counter(builder)]);
        let body = ops_before(builder, self.inner.terminator(builder));
        let inside = front.inside(builder);
        let builder = &mut builder.at(inside);
        for (row, mut mapping) in (0..).zip(rows) {
            let column = Apply::create(builder, &time.shifted(-row * self.skew));
            mapping.insert(self.inner.counter(builder), column);
            for &op in &body {
                builder.insert_clone(op, &mut mapping);
            }
        }
    }

    /// Builds a copy of the nest for one group of rows. Returns its inner loop, and by how many
    /// columns that lags behind the time.
    fn copy_nest(
        self,
        builder: &mut Builder<'_>,
        first_row: Value,
        rows: i64,
    ) -> (For, AppliedMap) {
        let copy = builder.insert_clone(self.outer, &mut Mapping::default());
        let copy = For::from_op_unchecked(copy);
        let first = AppliedMap::identity(&[first_row]);
        copy.set_lower(builder, &first);
        copy.set_upper(builder, &first.shifted(rows));
        let both = AppliedMap::identity(&[copy.counter(builder), first_row]);
        let lag = (AffineExpr::dim(0) - AffineExpr::dim(1)) * self.skew;
        let inner = innermost_loops(builder, copy)[0];
        (inner, both.with_results(vec![lag]))
    }
}

/// The ops of its block that precede `end`.
fn ops_before(ir: &Ir, end: impl Into<Op>) -> Vec<Op> {
    let mut ops: Vec<Op> =
        std::iter::successors(ir.prev_op(end.into()), |&op| ir.prev_op(op)).collect();
    ops.reverse();
    ops
}

fn is_store(ir: &Ir, op: Op) -> bool {
    Reference::of(ir, op).is_some_and(|reference| reference.is_store)
}

/// The difference of two maps of one result.
fn less(minuend: &AppliedMap, subtrahend: &AppliedMap) -> AppliedMap {
    let both = AppliedMap::concat([minuend, subtrahend]);
    let results = both.map.results();
    both.with_results(vec![results[0] - results[1]])
}
