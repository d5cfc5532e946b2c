//! Predictive commoning on vectors: a vector that one iteration stores and the next loads stays in a
//! register, so that the recurrence does not wait for memory.
//!
//! ```text
//! for i step 4 {                              t = a[0..4]
//!   a[i + 4..i + 8] = a[i..i + 4] + x   =>    for i step 4 { t += x;  a[i + 4..i + 8] = t }
//! }
//! ```

use terrace_dialects::affine::{ArrayRef, For};
use terrace_dialects::memref::alias;
use terrace_ir::prelude::*;

use super::bounds::start_of;
use super::edit::with_result_types;
use super::{Refusal, version};
use crate::nest::Bounds;

/// A vector loop, and a load in it that reads just what the iteration before has stored.
pub(crate) struct VectorForwarding {
    op: For,
    load: ArrayRef,
    store: ArrayRef,
}

impl VectorForwarding {
    /// Checks a loop that the vectoriser has built, whose vectors do not overlap from one iteration
    /// to the next.
    pub(crate) fn check(ir: &Ir, op: For) -> Result<Self, Refusal> {
        let mut accesses = Vec::new();
        for inner in ir.ops(op.block(ir)) {
            if let Some(access) = ArrayRef::of(ir, inner) {
                accesses.push(access);
            } else if !ir.is_total(inner) && inner != op.terminator(ir).into() {
                return Err(Refusal::NothingToDo);
            }
        }
        let (stores, loads): (Vec<_>, Vec<_>) =
            accesses.into_iter().partition(|access| access.is_store);
        for load in loads {
            let mut writers = stores
                .iter()
                .filter(|store| alias::may_overlap(ir, store.memref, load.memref));
            if let (Some(store), None) = (writers.next(), writers.next())
                && reads_previous(ir, op, &load, store)
            {
                let store = store.clone();
                return Ok(Self { op, load, store });
            }
        }
        Err(Refusal::NothingToDo)
    }

    /// Returns the loop that takes the old one's place.
    pub(crate) fn apply(self, ir: &mut Ir) -> Result<For> {
        let Self { op, load, store } = self;
        // An empty loop loads nothing, so its subscripts may be out of bounds.
        let non_empty = Bounds::of(ir, op).non_empty();
        version::skip_unless(ir, op, &non_empty);
        let ty = ir.ty(load.value);
        let builder = &mut Builder::before(ir, op);
        let start = start_of(builder, op);
        let first = load
            .subscripts
            .composed(builder)
            .substitute(op.counter(builder), &start);
        let init = ArrayRef::load(builder, load.memref, &first, ty);

        let inits = [op.inits(ir), &[init]].concat();
        op.set_inits(ir, &inits);
        let exit = op.terminator(ir);
        let passed = [exit.values(ir), &[store.value]].concat();
        exit.set_values(ir, &passed);
        let received = ir.add_arg(op.block(ir), ty, ir.location(load.op));
        ir.replace_op(load.op, &[received])?;

        let types = ir.types(&inits);
        let wider = For::from_op_unchecked(with_result_types(ir, op, &types));
        let results = wider.results(ir)[..inits.len() - 1].to_vec();
        ir.replace_op(op, &results)?;
        Ok(wider)
    }
}

/// Whether `load` reads the vector that `store` wrote one iteration of `op` earlier.
fn reads_previous(ir: &Ir, op: For, load: &ArrayRef, store: &ArrayRef) -> bool {
    let ty = ir.ty(load.value);
    let is_alike =
        load.memref == store.memref && ty == ir.ty(store.value) && ty.as_vector().is_some();
    if !is_alike || ir.is_defined_in(load.memref, op) {
        return false;
    }
    let counter = op.counter(ir);
    let previous = AppliedMap::identity(&[counter]).shifted(-op.step(ir));
    let stored = store.subscripts.composed(ir).substitute(counter, &previous);
    let both = AppliedMap::concat([&stored, &load.subscripts.composed(ir)]);
    let is_known = |&operand: &Value| operand == counter || !ir.is_defined_in(operand, op);
    let (stored, loaded) = both.map.results().split_at(both.map.results().len() / 2);
    stored == loaded && both.input(counter).is_some() && both.operands.iter().all(is_known)
}
