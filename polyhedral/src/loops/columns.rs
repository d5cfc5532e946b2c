//! Outer-loop vectorisation without a scalar remainder: the last vector is padded with repeats of
//! the last iteration.
//!
//! ```text
//! for j in 0..10 { S(j) }    =>    for v in 0..2 { S(4 * v..4 * v + 4) };  S(8, 9, 9, 9)
//! ```
//!
//! A repeat touches the same elements as the iteration that it repeats, and raises the same
//! exceptions. So the arithmetic needs no masks, and the inner loops of the last vector are as fast
//! as the others.

use terrace_dialects::affine::{Apply, ArrayRef, For, Min};
use terrace_dialects::vector::{Broadcast, CreateMask, MaskedLoad, MaskedStore};
use terrace_ir::prelude::*;
use terrace_ir::target::Masking;

use super::interleave::{Interleaving, interleave};
use super::{FullUnroll, bounds};
use crate::nest::{Bounds, Reference, Stride, difference, is_lane_type, multiply_add};

/// The iterations of a loop, in groups that fill a vector.
#[derive(Clone)]
pub(super) struct Columns {
    start: AppliedMap,
    end: AppliedMap,
    pub(super) lanes: usize,
    masking: Masking,
}

impl Columns {
    /// Those within `bounds`, which `builder` evaluates.
    pub(super) fn new(
        builder: &mut Builder<'_>,
        bounds: &Bounds,
        lanes: usize,
        masking: Masking,
    ) -> Self {
        Self {
            start: bounds::greatest(builder, &bounds.lower()),
            end: bounds::least(builder, &bounds.upper()),
            lanes,
            masking,
        }
    }

    /// The number of iterations plus `padding`, in whole vectors.
    fn vectors(&self, padding: usize) -> AppliedMap {
        let trips = difference(&self.end, &self.start, padding as i64);
        trips.with_results(vec![trips.map.results()[0].floor_div(self.lanes as i64)])
    }

    /// The iteration in the first lane of the vector that has the number `vector`.
    pub(super) fn first_of(&self, vector: Value) -> AppliedMap {
        let vector = AppliedMap::identity(&[vector]);
        multiply_add(self.lanes as i64, &vector, &self.start)
    }

    /// Puts `op` into a new loop over all vectors, and gives it the lanes of one. The last may
    /// reach too far until it is [padded](Self::pad_last).
    pub(super) fn strip_mine(&self, ir: &mut Ir, op: For) -> For {
        let builder = &mut Builder::before(ir, op);
        let all = self.vectors(self.lanes - 1);
        let vectors = For::create(builder, &AppliedMap::constant(0), &all, 1, &[]);
        let inside = vectors.inside(ir);
        ir.move_op(op, inside);
        let first = self.first_of(vectors.counter(ir));
        op.set_lower(ir, &first);
        op.set_upper(ir, &first.shifted(self.lanes as i64));
        vectors
    }

    /// Turns the loop within `vectors` into lanes. `vectors` keeps the whole ones, and a copy runs
    /// the last. The buffers `padded` have room for all lanes of that.
    pub(super) fn vectorize(&self, ir: &mut Ir, vectors: For, padded: &[Value]) -> Result {
        let mut builder = Builder::before(ir, vectors);
        builder.set_point(InsertPoint::After(vectors.into()));
        let last = builder.insert_clone(vectors, &mut Mapping::default());
        self.pad_last(ir, For::from_op_unchecked(last), padded)?;
        self.keep_whole(ir, vectors);
        write_out(ir, vectors, self.one_vector())
    }

    /// Leaves the loop `vectors` those whose lanes all exist.
    pub(super) fn keep_whole(&self, ir: &mut Ir, vectors: For) {
        vectors.set_upper(ir, &self.vectors(0));
    }

    /// Leaves the loop `vectors` the one that has lanes to spare, if any, and vectorises it.
    pub(super) fn pad_last(&self, ir: &mut Ir, vectors: For, padded: &[Value]) -> Result {
        let whole = self.vectors(0);
        if whole == self.vectors(self.lanes - 1) {
            return ir.erase_op(vectors);
        }
        vectors.set_lower(ir, &AppliedMap::concat([&AppliedMap::constant(0), &whole]));
        self.repeat_last_iteration(ir, loop_in(ir, vectors), padded)?;
        write_out(ir, vectors, self.one_vector())?;

        // A clamped subscript is no longer affine, so all vectors left are those of plain walks.
        let accesses = ir
            .descendants(vectors)
            .filter_map(|op| ArrayRef::of(ir, op));
        let is_cut_short =
            |access: &ArrayRef| ir.ty(access.value).lanes() > 1 && !padded.contains(&access.memref);
        let cut_short: Vec<Op> = accesses.filter(is_cut_short).map(|it| it.op).collect();
        let count = difference(&self.end, &self.first_of(vectors.counter(ir)), 0);
        for access in cut_short {
            put_under_mask(ir, access, &count)?;
        }
        Ok(())
    }

    fn one_vector(&self) -> Interleaving {
        Interleaving {
            copies: 1,
            lanes: self.lanes,
        }
    }

    /// Clamps the counter of `op` to the last iteration, but in the references that can do without.
    fn repeat_last_iteration(&self, ir: &mut Ir, op: For, padded: &[Value]) -> Result {
        let counter = op.counter(ir);
        let references = ir.descendants(op).filter_map(|op| Reference::of(ir, op));
        let unclamped: Vec<Reference> = references
            .filter(|found| padded.contains(&found.buffer) || self.is_maskable(ir, found, op))
            .collect();
        let uses: Vec<Use> = ir.uses(counter).collect();
        let candidates = [&AppliedMap::identity(&[counter]), &self.end.shifted(-1)];
        let start = InsertPoint::Start(op.block(ir));
        let mut builder = Builder::before(ir, op);
        let clamped = Min::create(&mut builder.at(start), &AppliedMap::concat(candidates));
        for found in uses {
            ir.set_operand(found.user, found.index, clamped);
        }
        for Reference { op, subscripts, .. } in unclamped {
            // The value that a store had may have been replaced since.
            let found = Reference::of(ir, op).expect("it is still a reference");
            let ty = ir.ty(found.value);
            let builder = &mut Builder::before(ir, op);
            if found.is_store {
                ArrayRef::store(builder, found.value, found.buffer, &subscripts);
                ir.erase_op(op)?;
            } else {
                let loaded = ArrayRef::load(builder, found.buffer, &subscripts, ty);
                ir.replace_op(op, &[loaded])?;
            }
        }
        Ok(())
    }

    /// Whether `reference` walks along a row in `op`, and the target has masks for its elements.
    fn is_maskable(&self, ir: &Ir, reference: &Reference, op: For) -> bool {
        let ty = ir.ty(reference.value);
        let has_masks = match self.masking {
            Masking::VectorRegisters => ty.width() >= Some(32),
            Masking::MaskRegisters => true,
            _ => false,
        };
        let is_computed = |value| {
            let is_counter = |inner: For| inner.counter(ir) == value;
            let mut loops = ir.descendants(op).filter_map(|inner| ir.cast(inner));
            ir.is_defined_in(value, op) && !loops.any(is_counter)
        };
        let stride = reference.stride(ir, op.counter(ir), is_computed);
        has_masks && is_lane_type(ty) && stride == Stride::Unit
    }
}

/// The loop over the lanes, within that over the `vectors`.
fn loop_in(ir: &Ir, vectors: For) -> For {
    let inner = ir.ops(vectors.block(ir)).find_map(|op| ir.cast(op));
    inner.expect("it was strip-mined")
}

/// Replaces the loop within `vectors` by one step of that `width`, which covers all of it.
pub(super) fn write_out(ir: &mut Ir, vectors: For, width: Interleaving) -> Result {
    let parts = interleave(ir, loop_in(ir, vectors), width)?;
    let step = parts.main.and_then(|op| FullUnroll::check(ir, op).ok());
    step.expect("its iterations make one step").apply(ir)
}

/// Limits the vector `access` to so many lanes, at least one. The others load the last of those.
fn put_under_mask(ir: &mut Ir, access: Op, count: &AppliedMap) -> Result {
    let access = ArrayRef::of(ir, access).expect("it is an affine access");
    let ty = ir.ty(access.value);
    let builder = &mut Builder::before(ir, access.op);
    let lanes = Apply::create(builder, count);
    let mask_type = Type::vector(&[ty.lanes() as i64], Type::i1());
    let mask = CreateMask::build(builder, lanes, mask_type);
    let mut subscripts = access.subscripts.split();
    let mut indices = Vec::new();
    for subscript in &subscripts {
        indices.push(Apply::create(builder, subscript));
    }
    if access.is_store {
        MaskedStore::build(builder, access.memref, &indices, mask, access.value);
        return ir.erase_op(access.op);
    }
    let column = subscripts.last_mut().expect("a vector lies along a row");
    *column = multiply_add(1, &count.shifted(-1), column);
    let last = AppliedMap::concat(&subscripts);
    let last = ArrayRef::load(builder, access.memref, &last, ty.scalar());
    let repeats = Broadcast::build(builder, last, ty);
    let loaded = MaskedLoad::build(builder, access.memref, &indices, mask, repeats);
    ir.replace_op(access.op, &[loaded])
}
