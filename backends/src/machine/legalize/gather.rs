//! Gathers and scatters, on the pieces of vectors or lane by lane.
//!
//! ```text
//! gather p[load q]   =>   from_elements (load p[load q]), (load p[load q + 4]), ...
//! ```

use terrace_dialects::arith::{self, ExtSI, ExtUI, IndexCast, IndexCastUI, MulI};
use terrace_dialects::cfg::{Gather, Load, PtrAdd, Scatter, Store};
use terrace_dialects::llvm::abi::Extension;
use terrace_dialects::vector::FromElements;
use terrace_ir::prelude::*;

use super::pieces::Pieces;
use super::scratch::{Lanes, Role, Scratch, bytes_of};
use super::{Legality, Run, piece_type, runs};

/// Gathered numbers are joined so many at a time, so that few of their addresses are alive at once.
const MAX_JOINED_LANES: usize = 4;
/// How many ops before a gather its indices may have been loaded, if they are to be loaded again.
const MAX_RELOAD_DISTANCE: usize = 256;

/// What gathers and scatters have in common.
struct Places {
    base: Value,
    indices: Value,
    mask: Value,
    /// The type of the vector that is loaded or stored.
    ty: Type,
}

impl Places {
    /// The runs for which the target has an instruction, if those are all the lanes.
    fn native_runs(&self, ir: &Ir, target: &impl Legality, op: Op) -> Option<Vec<Run>> {
        let runs = runs(self.ty.lanes(), |lanes| {
            target.has_indexed_access(ir, op, lanes)
        });
        runs.iter().all(|run| run.len() > 1).then_some(runs)
    }

    /// Some lanes of the indices and of the mask.
    fn slices(
        &self,
        b: &mut Builder<'_>,
        pieces: &mut Pieces<'_, impl Legality>,
        run: &Run,
    ) -> [Value; 2] {
        let mask_lane = b.context().width(self.ty.scalar()).map(Type::int);
        let indices = pieces.slice(b, self.indices, run.clone(), None);
        [indices, pieces.slice(b, self.mask, run.clone(), mask_lane)]
    }

    /// The lanes of the mask, unless all are on.
    fn conditions(
        &self,
        b: &mut Builder<'_>,
        pieces: &mut Pieces<'_, impl Legality>,
        scratch: &mut Scratch,
    ) -> Option<Lanes> {
        (!is_all_on(b, self.mask)).then(|| scratch.lanes(b, pieces, self.mask, Role::Mask))
    }

    fn address(&self, b: &mut Builder<'_>, index: Value, extension: Extension) -> Value {
        let index = match extension {
            _ if b.ty(index).is_index() => index,
            Extension::Sign => IndexCast::build(b, index, Type::index()),
            Extension::Zero => IndexCastUI::build(b, index, Type::index()),
        };
        let size = bytes_of(b, self.ty.scalar(), 1);
        let size = arith::index(b, size as i64);
        let distance = MulI::build(b, index, size);
        PtrAdd::build(b, self.base, distance)
    }
}

/// Whether `mask` is known to have all lanes on.
pub fn is_all_on(ir: &Ir, mask: Value) -> bool {
    arith::splat_int(ir, mask).is_some_and(|lane| lane != 0)
}

/// The narrowest vector of which `indices` is an extension. A scalar load extends it for free.
fn unextended(ir: &Ir, mut indices: Value) -> (Value, Extension) {
    let width = |value| ir.context().width(ir.ty(value).scalar());
    let mut extension = Extension::Sign;
    while let Some(op) = ir.defining_op(indices) {
        let is_unsigned = ops![ExtUI, IndexCastUI].contains(&ir.kind(op));
        let is_signed = ops![ExtSI, IndexCast].contains(&ir.kind(op));
        if !(is_unsigned || is_signed && extension == Extension::Sign) {
            break;
        }
        let source = ir.operands(op)[0];
        if width(source) >= width(indices) || width(source) < Some(8) {
            break;
        }
        if is_unsigned {
            extension = Extension::Zero;
        }
        indices = source;
    }
    (indices, extension)
}

/// The memory from which `vector` was loaded, if it is unchanged at `user`.
fn still_in_memory(ir: &Ir, vector: Value, user: Op) -> Option<Lanes> {
    let load = ir.defined_by::<Load>(vector)?;
    let only_reads = |&op: &Op| ir.has_trait(op, Trait::Pure) || ir.is_removable(op);
    let earlier = std::iter::successors(ir.prev_op(user), |&op| ir.prev_op(op));
    let mut harmless = earlier.take(MAX_RELOAD_DISTANCE).take_while(only_reads);
    harmless
        .any(|op| op == load.into())
        .then(|| Lanes::InMemory {
            pointer: load.pointer(ir),
            offset: load.offset(ir),
            element: ir.ty(vector).scalar(),
        })
}

pub(super) fn gather(
    b: &mut Builder<'_>,
    pieces: &mut Pieces<'_, impl Legality>,
    scratch: &mut Scratch,
    gather: Gather,
) {
    let result = gather.result(b);
    let places = Places {
        base: gather.base(b),
        indices: gather.indices(b),
        mask: gather.mask(b),
        ty: b.ty(result),
    };
    let element = places.ty.scalar();
    let mut loaded = Vec::new();
    if let Some(runs) = places.native_runs(b, pieces.target, gather.into()) {
        for run in runs {
            let [indices, mask] = places.slices(b, pieces, &run);
            let ty = piece_type(element, run.len());
            loaded.push(Gather::build(b, places.base, indices, mask, ty));
        }
        return pieces.define(b, result, &loaded, None);
    }

    let (indices, extension) = unextended(b, places.indices);
    let indices = still_in_memory(b, indices, gather.into())
        .unwrap_or_else(|| scratch.lanes(b, pieces, indices, Role::Indices));
    let conditions = places.conditions(b, pieces, scratch);
    let joined_runs = runs(places.ty.lanes(), |lanes| {
        lanes <= MAX_JOINED_LANES && pieces.target.holds(element, lanes)
    });
    for run in joined_runs {
        let mut numbers = Vec::new();
        for lane in run {
            let index = indices.get(b, pieces, lane);
            let pointer = places.address(b, index, extension);
            numbers.push(match conditions {
                Some(conditions) => {
                    let is_on = conditions.is_on(b, pieces, lane);
                    scratch.load_if(b, is_on, pointer, element)
                }
                None => Load::build(b, pointer, element),
            });
        }
        loaded.push(match numbers[..] {
            [only] => only,
            _ => FromElements::build(b, &numbers, piece_type(element, numbers.len())),
        });
    }
    pieces.define(b, result, &loaded, None);
}

pub(super) fn scatter(
    b: &mut Builder<'_>,
    pieces: &mut Pieces<'_, impl Legality>,
    scratch: &mut Scratch,
    scatter: Scatter,
) {
    let value = scatter.value(b);
    let places = Places {
        base: scatter.base(b),
        indices: scatter.indices(b),
        mask: scatter.mask(b),
        ty: b.ty(value),
    };
    if let Some(runs) = places.native_runs(b, pieces.target, scatter.into()) {
        for run in runs {
            let [indices, mask] = places.slices(b, pieces, &run);
            let piece = pieces.slice(b, value, run, None);
            Scatter::build(b, piece, places.base, indices, mask);
        }
        return;
    }

    // The stores may change the memory that the indices came from, so those are not loaded again.
    let (indices, extension) = unextended(b, places.indices);
    let indices = scratch.lanes(b, pieces, indices, Role::Indices);
    let numbers = scratch.lanes(b, pieces, value, Role::Values);
    let conditions = places.conditions(b, pieces, scratch);
    for lane in 0..places.ty.lanes() {
        let index = indices.get(b, pieces, lane);
        let pointer = places.address(b, index, extension);
        let number = numbers.get(b, pieces, lane);
        if let Some(conditions) = conditions {
            let is_on = conditions.is_on(b, pieces, lane);
            scratch.store_if(b, is_on, number, pointer);
        } else {
            Store::build(b, number, pointer);
        }
    }
}
