//! Shared reductions: the loop is cut into pieces, whose results are merged in order. The pieces do
//! not depend on the number of threads, and so neither does the result.
//!
//! ```text
//! for i in 0..n { s += a[i] }    =>    parallel p { t = 0;  for i in piece(p) { t += a[i] }
//!                                                   parts[p] = t }
//!                                      for p { s += parts[p] }
//! ```

use terrace_dialects::affine::{Apply, ArrayRef, For, Max, Min};
use terrace_dialects::arith::{self, AddI, CeilDivSI, MaxSI, MulI, SubI};
use terrace_dialects::memref::Alloca;
use terrace_ir::prelude::*;

use super::merge::Merges;
use super::sharing::{SharedLoop, Sharing};

use super::versions::Trial;
use super::work::Measure;
use crate::nest::{Dependences, is_innermost, is_lane_type};
use crate::policy::promote_scalars;

/// The most pieces of a loop. Their results lie on the stack.
const MAX_PIECES: i64 = 128;
/// The most values that such a loop carries.
const MAX_VALUES: usize = 8;
/// A piece of an innermost loop has a multiple of so many iterations, which fill its vectors.
const VECTOR_GRAIN: i64 = 64;

/// Whether the program itself says that the iterations of a loop are independent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Independence {
    Declared,
    ToBeProved,
}

/// If only reductions connect the iterations of `op`, gives it a version in pieces for when it has
/// enough work. Returns the loop over those, and the `i1` under which it runs.
pub(super) fn divide(
    ir: &mut Ir,
    op: For,
    independence: Independence,
    measure: &Measure,
) -> Result<Option<(SharedLoop, Value)>> {
    if !may_reduce(ir, op, independence) {
        return Ok(None);
    }
    // Only with its scalars in registers does it show what a nest reduces.
    let trial = Trial::new(ir, op);
    let inner = ir.descendants_post_order(trial.copy).into_iter();
    for inner in inner.filter_map(|op| ir.cast(op)).collect::<Vec<For>>() {
        promote_scalars(ir, inner)?;
    }
    let copy = promote_scalars(ir, trial.copy)?;

    let types = ir.types(copy.results(ir));
    let fits = |&ty: &Type| is_lane_type(ty) || ty.is_index();
    let is_parallel = independence == Independence::Declared
        || Dependences::of_outer_loops(ir, copy, 1).is_ok_and(|found| found.is_parallel());
    let is_shareable = is_parallel && types.len() <= MAX_VALUES && types.iter().all(fits);
    let Some(merges) = Merges::of(ir, copy).filter(|_| is_shareable) else {
        trial.discard(ir)?;
        return Ok(None);
    };
    let whole = SharedLoop {
        op,
        sharing: Sharing::Pieces,
    };
    let is_worthwhile = measure.build_test(ir, whole, trial.start())?;
    trial.keep(ir, is_worthwhile);
    let op = cut(ir, copy, &merges);
    Ok(Some((SharedLoop { op, ..whole }, is_worthwhile)))
}

/// Whether `op` carries something, and through memory only at places that stay the same.
fn may_reduce(ir: &Ir, op: For, independence: Independence) -> bool {
    // The threads of a parallel loop around it would share the pieces' results.
    let is_parallel = |outer: Op| {
        let counted = ir.interface::<dyn CountedLoop>(outer);
        counted.is_some_and(|counted| counted.is_parallel(ir))
    };
    if ir.ancestors(op).any(is_parallel) {
        return false;
    }
    let has_values = !op.inits(ir).is_empty();
    if independence == Independence::Declared {
        return has_values;
    }
    let Ok(dependences) = Dependences::of_outer_loops(ir, op, 1) else {
        return false;
    };
    let stays = |index: usize| !dependences.references()[index].subscripts.varies_in(ir, op);
    let mut carried = dependences
        .edges()
        .iter()
        .filter(|edge| edge.is_carried_by_root());
    (has_values || !dependences.is_parallel())
        && carried.all(|edge| stays(edge.source) && stays(edge.sink))
}

/// Runs `op` piece by piece, and merges the results. Returns the loop over the pieces.
fn cut(ir: &mut Ir, op: For, merges: &Merges) -> For {
    let inits = op.inits(ir).to_vec();
    let results = op.results(ir).to_vec();
    let buffers = allocate_parts(ir, op);
    let builder = &mut Builder::before(ir, op);
    let layout = Layout::new(builder, op);
    let starts = merges.start(builder, &inits);
    let zero = AppliedMap::constant(0);
    let count = AppliedMap::symbol(layout.count);
    let pieces = For::create(builder, &zero, &count, 1, &[]);

    let merging = For::create(builder, &zero, &count, 1, &inits);
    let number = AppliedMap::identity(&[merging.counter(builder)]);
    let totals = merging.carried(builder).to_vec();
    builder.set_point(merging.inside(builder));
    let mut parts = Vec::new();
    for (&buffer, ty) in buffers.iter().zip(builder.types(&inits)) {
        parts.push(ArrayRef::load(builder, buffer, &number, ty));
    }
    let merged = merges.add(builder, &totals, &parts);
    merging.terminator(builder).set_values(builder, &merged);
    for (&old, new) in results.iter().zip(merging.results(builder).to_vec()) {
        builder.replace_uses(old, new);
    }

    let number = pieces.counter(builder);
    let inside = pieces.inside(builder);
    builder.set_point(inside);
    layout.restrict(builder, op, number);
    builder.move_op(op, inside);
    op.set_inits(builder, &starts);
    for (&buffer, &part) in buffers.iter().zip(&results) {
        ArrayRef::store(builder, part, buffer, &AppliedMap::identity(&[number]));
    }
    pieces
}

/// Makes room in the function's frame for the pieces' results of each value that `op` carries.
fn allocate_parts(ir: &mut Ir, op: For) -> Vec<Value> {
    let entry = InsertPoint::Start(ir.body().expect("the loop is in a body"));
    let types = ir.types(op.results(ir));
    let location = ir.location(op);
    let frame = &mut Builder::new(ir, entry, location);
    let allocate = |ty| Alloca::build(frame, &[], &[], Type::memref(&[Some(MAX_PIECES)], ty));
    types.into_iter().map(allocate).collect()
}

/// Where the pieces of a loop lie. None is empty.
struct Layout {
    start: Value,
    /// How far the counter goes in each.
    length: Value,
    count: Value,
}

impl Layout {
    fn new(builder: &mut Builder<'_>, op: For) -> Self {
        let lower = op.lower(builder);
        let upper = op.upper(builder);
        let start = Max::create(builder, &lower);
        let end = Min::create(builder, &upper);
        let end = MaxSI::build(builder, end, start);
        let distance = SubI::build(builder, end, start);

        let mut grain = op.step(builder);
        if is_innermost(builder, op) {
            grain *= VECTOR_GRAIN;
        }
        let grains = AffineExpr::dim(0).ceil_div(grain * MAX_PIECES);
        let length = AppliedMap::identity(&[distance]).with_results(vec![grains * grain]);
        let length = Apply::create(builder, &length);
        let one = arith::index(builder, 1);
        let length = MaxSI::build(builder, length, one);
        Self {
            start,
            length,
            count: CeilDivSI::build(builder, distance, length),
        }
    }

    /// Leaves `op` only the iterations of the piece with that `number`.
    fn restrict(&self, builder: &mut Builder<'_>, op: For, number: Value) {
        let skipped = MulI::build(builder, number, self.length);
        let from = AddI::build(builder, self.start, skipped);
        let to = AddI::build(builder, from, self.length);
        let lower = AppliedMap::concat([&op.lower(builder), &AppliedMap::symbol(from)]);
        let upper = AppliedMap::concat([&op.upper(builder), &AppliedMap::symbol(to)]);
        op.set_lower(builder, &lower);
        op.set_upper(builder, &upper);
    }
}
