//! Masked loads and stores, and the test of a whole mask, on the pieces of vectors.
//!
//! Where a target has no instruction for them, each lane is done alone, without a branch:
//!
//! ```text
//! masked_store v, p, m   =>   store v[0], (m[0] ? p : spare);  store v[1], (m[1] ? p + 4 : spare)
//! ```

use terrace_dialects::arith::{self, OrI, Reduction, Select};
use terrace_dialects::cfg::{Alloca, Load, MaskedLoad, MaskedStore, PtrAdd, Store};
use terrace_dialects::vector::Reduce;
use terrace_ir::prelude::*;

use super::pieces::Pieces;
use super::{Legality, Run, piece_type, runs};

/// The most bytes of one lane.
const LANE_BYTES: i64 = 8;

/// Whether `op` asks if any lane of a mask is on.
pub fn is_mask_test(ir: &Ir, op: Op) -> bool {
    ir.cast::<Reduce>(op).is_some_and(|reduce| {
        ir.ty(reduce.result(ir)) == Type::i1()
            && reduce.reduction(ir) == Reduction::OrI
            && reduce.start(ir).is_none()
    })
}

/// Rewrites the masked ops of one function. Without instructions for them, a lane that is off goes
/// to a spare place on the stack, which takes no branch.
#[derive(Default)]
pub(super) struct Masked {
    spare: Option<Value>,
}

/// Some lanes of a masked access.
struct Part {
    run: Run,
    pointer: Value,
    mask: Value,
}

impl Masked {
    pub(crate) fn load(
        &mut self,
        b: &mut Builder<'_>,
        pieces: &mut Pieces<'_, impl Legality>,
        load: MaskedLoad,
    ) {
        let result = load.result(b);
        let pointer = load.pointer(b);
        let mask = load.mask(b);
        let element = b.ty(result).scalar();
        let mut loaded = Vec::new();
        for Part { run, pointer, mask } in parts(b, pieces, pointer, mask, element) {
            loaded.push(if run.len() > 1 {
                MaskedLoad::build(b, pointer, mask, piece_type(element, run.len()))
            } else {
                let place = self.place(b, mask, pointer);
                let found = Load::build(b, place, element);
                let zero = arith::zero(b, element);
                Select::build(b, mask, found, zero)
            });
        }
        pieces.define(b, result, &loaded, None);
    }

    pub(crate) fn store(
        &mut self,
        b: &mut Builder<'_>,
        pieces: &mut Pieces<'_, impl Legality>,
        store: MaskedStore,
    ) {
        let value = store.value(b);
        let pointer = store.pointer(b);
        let mask = store.mask(b);
        let element = b.ty(value).scalar();
        for Part { run, pointer, mask } in parts(b, pieces, pointer, mask, element) {
            let piece = pieces.slice(b, value, run.clone(), None);
            if run.len() > 1 {
                MaskedStore::build(b, piece, pointer, mask);
            } else {
                let place = self.place(b, mask, pointer);
                Store::build(b, piece, place);
            }
        }
    }

    /// `pointer` if the lane is on, and otherwise the spare place.
    fn place(&mut self, b: &mut Builder<'_>, is_on: Value, pointer: Value) -> Value {
        let spare = *self.spare.get_or_insert_with(|| {
            let entry = b
                .entry_block(b.body_region())
                .expect("the function has a body");
            let b = &mut b.at(InsertPoint::Start(entry));
            let size = arith::index(b, LANE_BYTES);
            let spare = Alloca::build(b, size, LANE_BYTES);
            let zero = arith::int(b, 0, Type::i64());
            Store::build(b, zero, spare);
            spare
        });
        Select::build(b, is_on, pointer, spare)
    }
}

fn parts(
    b: &mut Builder<'_>,
    pieces: &mut Pieces<'_, impl Legality>,
    start: Value,
    mask: Value,
    element: Type,
) -> Vec<Part> {
    let mask_lane = b.context().width(element).map(Type::int);
    let size = b.context().size_of(element).unwrap_or(0);
    let runs = runs(b.ty(mask).lanes(), |lanes| {
        pieces.target.has_masked_access(element, lanes)
    });
    let part = |run: Run| {
        let offset = arith::index(b, (run.start * size) as i64);
        let pointer = if run.start == 0 {
            start
        } else {
            PtrAdd::build(b, start, offset)
        };
        Part {
            pointer,
            mask: pieces.slice(b, mask, run.clone(), mask_lane),
            run,
        }
    };
    runs.into_iter().map(part).collect()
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
        mask_lane.is_some_and(|lane| pieces.target.has_masked_access(lane, lanes))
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
