//! Masked loads and stores, and the test of a whole mask, on the pieces of vectors.
//!
//! Where a target has no instruction for them, each lane is done alone, without a branch:
//!
//! ```text
//! masked_store v, p, m   =>   store v[0], (m[0] ? p : spare);  store v[1], (m[1] ? p + 4 : spare)
//! ```

use terrace_dialects::arith::{self, OrI, Reduction};
use terrace_dialects::cfg::{MaskedLoad, MaskedStore, PtrAdd};
use terrace_dialects::vector::Reduce;
use terrace_ir::prelude::*;

use super::pieces::Pieces;
use super::scratch::{Role, Scratch, bytes_of};
use super::{Legality, Run, piece_type, runs};

/// Whether `op` asks if any lane of a mask is on.
pub fn is_mask_test(ir: &Ir, op: Op) -> bool {
    ir.cast::<Reduce>(op).is_some_and(|reduce| {
        ir.ty(reduce.result(ir)) == Type::i1()
            && reduce.reduction(ir) == Reduction::OrI
            && reduce.start(ir).is_none()
    })
}

pub(super) fn load(
    b: &mut Builder<'_>,
    pieces: &mut Pieces<'_, impl Legality>,
    scratch: &mut Scratch,
    load: MaskedLoad,
) {
    let result = load.result(b);
    let start = load.pointer(b);
    let mask = load.mask(b);
    let ty = b.ty(result);
    let element = ty.scalar();
    let mask_lane = b.context().width(element).map(Type::int);
    let mut conditions = None;
    let mut loaded = Vec::new();
    for run in access_runs(pieces.target, ty) {
        let pointer = lane_address(b, start, element, run.start);
        if run.len() > 1 {
            let ty = piece_type(element, run.len());
            let mask = pieces.slice(b, mask, run, mask_lane);
            loaded.push(MaskedLoad::build(b, pointer, mask, ty));
            continue;
        }
        let conditions =
            *conditions.get_or_insert_with(|| scratch.lanes(b, pieces, mask, Role::Mask));
        let is_on = conditions.is_on(b, pieces, run.start);
        loaded.push(scratch.load_if(b, is_on, pointer, element));
    }
    pieces.define(b, result, &loaded, None);
}

pub(super) fn store(
    b: &mut Builder<'_>,
    pieces: &mut Pieces<'_, impl Legality>,
    scratch: &mut Scratch,
    store: MaskedStore,
) {
    let value = store.value(b);
    let start = store.pointer(b);
    let mask = store.mask(b);
    let ty = b.ty(value);
    let mask_lane = b.context().width(ty.scalar()).map(Type::int);
    let mut single_lanes = None;
    for run in access_runs(pieces.target, ty) {
        let pointer = lane_address(b, start, ty.scalar(), run.start);
        if run.len() > 1 {
            let mask = pieces.slice(b, mask, run.clone(), mask_lane);
            let piece = pieces.slice(b, value, run, None);
            MaskedStore::build(b, piece, pointer, mask);
            continue;
        }
        let (conditions, numbers) = *single_lanes.get_or_insert_with(|| {
            let conditions = scratch.lanes(b, pieces, mask, Role::Mask);
            (conditions, scratch.lanes(b, pieces, value, Role::Values))
        });
        let number = numbers.get(b, pieces, run.start);
        let is_on = conditions.is_on(b, pieces, run.start);
        scratch.store_if(b, is_on, number, pointer);
    }
}

/// The runs of a `ty` that one masked instruction moves, and the single lanes that are left.
fn access_runs(target: &impl Legality, ty: Type) -> Vec<Run> {
    runs(ty.lanes(), |lanes| {
        target.has_masked_access(ty.scalar(), lanes)
    })
}

fn lane_address(b: &mut Builder<'_>, start: Value, element: Type, lane: usize) -> Value {
    if lane == 0 {
        return start;
    }
    let bytes = bytes_of(b, element, lane);
    let distance = arith::index(b, bytes as i64);
    PtrAdd::build(b, start, distance)
}

/// Builds the outcome of a [mask test](is_mask_test).
pub(super) fn test(
    b: &mut Builder<'_>,
    pieces: &mut Pieces<'_, impl Legality>,
    test: Reduce,
) -> Value {
    let mask = test.source(b);
    let kind = test.combiner(b);
    let mask_lane = pieces.mask_lane(mask);
    let runs = runs(b.ty(mask).lanes(), |lanes| {
        mask_lane.is_some_and(|lane| pieces.target.has_mask_test(lane, lanes))
    });
    let mut any = None;
    for run in runs {
        let piece = pieces.slice(b, mask, run.clone(), mask_lane);
        let here = if run.len() > 1 {
            Reduce::build(b, kind, piece, None)
        } else {
            piece
        };
        any = Some(any.map_or(here, |before| OrI::build(b, before, here)));
    }
    any.expect("a vector has lanes")
}
