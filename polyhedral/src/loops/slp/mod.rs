//! Superword-level parallelism (SLP): alike statements of straight-line code become the lanes of
//! vectors.
//!
//! ```text
//! c[0] = a[0] * x;  c[1] = a[1] * y;  c[2] = a[2] * x;  c[3] = a[3] * y    =>    c[0..4] = a[0..4] * [x, y, x, y]
//! ```
//!
//! It starts from [seeds](Seed), and follows their operands to a graph of [packs](Pack). The vector
//! code stands where the last seed was: first all loads, and at the end all stores. Scalar ops stay
//! for whatever else uses them.
//!
//! In the body of a loop, each pack may hold the lanes of several iterations. A loop that was unrolled
//! by hand, or one over the three channels of pixels, then fills whole registers.

mod emit;
mod forward;
mod packs;
mod seeds;
mod windows;

use rustc_hash::FxHashSet;
use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

pub(crate) use self::forward::forward_stores;
use self::packs::Packer;
pub(crate) use self::packs::{Pack, Source};
pub(crate) use self::seeds::Seed;
pub(crate) use self::windows::Windows;
use super::interleave::first_left_over;
use super::{Refusal, require_nothing_carried, require_unit_step};
use crate::nest::{Element, Segment};

/// How wide the vectors of an [`Slp`] are to be.
#[derive(Clone, Copy)]
pub(crate) struct PackShape {
    /// The iterations of the loop around the segment that run together, or 1.
    pub(crate) iterations: usize,
    /// A value that stands in several lanes is computed once, if that saves registers of this size.
    pub(crate) register_bits: u32,
}

/// Seeds that may be computed in vectors, with the packs that they need.
pub(crate) struct Slp<'s> {
    pub(crate) segment: &'s Segment,
    /// Each seed, with the number of its pack.
    pub(crate) roots: Vec<(&'s Seed, usize)>,
    /// Each comes after its operands.
    pub(crate) packs: Vec<Pack>,
    pub(crate) windows: Windows,
    pub(crate) iterations: usize,
    /// The op before which the vector code goes.
    point: Op,
}

impl<'s> Slp<'s> {
    /// Checks that all `seeds` can be computed at once. They are runs of stores and perhaps the carried
    /// values, or one reduction.
    pub(crate) fn check(
        ir: &Ir,
        segment: &'s Segment,
        seeds: &'s [Seed],
        shape: PackShape,
    ) -> Result<Self, Refusal> {
        let replaced: FxHashSet<Op> = seeds.iter().flat_map(Seed::ops).copied().collect();
        let last = segment.ops().iter().rposition(|op| replaced.contains(op));
        let (end, point) = match (seeds.iter().find_map(Seed::carrying_loop), last) {
            (Some(op), _) => (segment.ops().len(), op.terminator(ir).into()),
            (None, Some(last)) => (last, segment.ops()[last]),
            (None, None) => return Err(Refusal::NothingToDo),
        };
        let crossed = |element: &'s Element| {
            let is_crossed = move |other: &&Element| {
                (element.position + 1..=end).contains(&other.position)
                    && segment.may_coincide(element, other)
            };
            segment.elements().iter().filter(is_crossed)
        };
        let mut moved_stores = segment
            .stores()
            .filter(|it| replaced.contains(&it.reference.op));
        if moved_stores.any(|store| crossed(store).next().is_some()) {
            return Err(Refusal::Dependence);
        }
        let stays =
            |other: &Element| other.reference.is_store && !replaced.contains(&other.reference.op);
        let can_move = |load: &'s Element| !crossed(load).any(stays);

        let received = seeds.iter().flat_map(|seed| seed.received(ir)).collect();
        let mut packer = Packer::new(ir, segment, shape, received, &can_move);
        let roots = seeds
            .iter()
            .map(|seed| (seed, packer.pack(seed.values(ir))))
            .collect();
        let packs = packer.finish();
        if shape.iterations > 1 {
            check_iterations(ir, segment, seeds, &packs, shape.iterations)?;
        }
        Ok(Self {
            windows: Windows::new(segment, &packs, shape.iterations),
            iterations: shape.iterations,
            segment,
            roots,
            packs,
            point,
        })
    }

    /// Builds the vector code. Returns the loop for the iterations that are left over, if it runs
    /// several at once and some may be.
    pub(crate) fn apply(self, ir: &mut Ir) -> Result<Option<For>> {
        let widened = self.segment.around().filter(|_| self.iterations > 1);
        let remainder = widened.and_then(|op| lengthen_step(ir, op, self.iterations as i64));
        emit::emit(ir, &self)?;
        Ok(remainder)
    }
}

/// Checks that the `packs` do all that so many `iterations` of the loop around `segment` do.
fn check_iterations(
    ir: &Ir,
    segment: &Segment,
    seeds: &[Seed],
    packs: &[Pack],
    iterations: usize,
) -> Result<(), Refusal> {
    let op = segment.around().ok_or(Refusal::Shape)?;
    require_unit_step(ir, op)?;
    require_nothing_carried(ir, op)?;
    let stride = |access: Op| segment.stride(segment.element(access)?);
    let leaves_no_gap = |seed: &Seed| stride(seed.ops()[0]) == Some(seed.ops().len() as i64);
    let packed_stores: usize = seeds.iter().map(|seed| seed.ops().len()).sum();
    let repeats = |pack: &Pack| match &pack.source {
        Source::Scalars(_) => pack.is_invariant,
        Source::Loads(loads) => loads.iter().all(|&load| stride(load).is_some()),
        _ => true,
    };
    let covers_all = packed_stores == segment.stores().count() && seeds.iter().all(leaves_no_gap);
    if !covers_all || !packs.iter().all(repeats) {
        return Err(Refusal::Shape);
    }

    let keeps_order = |store: &Element, other: &Element| {
        if store.row != other.row {
            return segment.never_meet(store, other);
        }
        let delay = segment.delay(store, other);
        delay.is_none_or(|delay| !(1..iterations as i64).contains(&delay))
    };
    let is_free = |store| {
        segment
            .elements()
            .iter()
            .all(|other| keeps_order(store, other))
    };
    if segment.stores().all(is_free) {
        Ok(())
    } else {
        Err(Refusal::Dependence)
    }
}

/// Gives `op` that `step`, and returns a copy after it for the iterations that it then leaves.
fn lengthen_step(ir: &mut Ir, op: For, step: i64) -> Option<For> {
    let is_exact = op
        .trip_count(ir)
        .is_some_and(|trips| trips.is_multiple_of(step as u64));
    let remainder = (!is_exact).then(|| {
        let builder = &mut Builder::before(ir, op);
        let mut start = first_left_over(builder, op, step);
        if op.trip_count(builder).is_none_or(|trips| trips == 0) {
            // The loop may be empty, with its end below its start.
            start = AppliedMap::concat([&op.lower(builder), &start]);
        }
        builder.set_point(InsertPoint::After(op.into()));
        let copy = builder.insert_clone(op, &mut Mapping::default());
        let copy = For::from_op_unchecked(copy);
        copy.set_lower(builder, &start);
        copy
    });
    op.set_upper(ir, &op.upper(ir).shifted(1 - step));
    op.set_step_attr(ir, Attr::index(step));
    remainder
}
