//! Code motion for recurrences: what a carried value is made from moves before its first reader.
//!
//! ```text
//! for i { b[i] = p;  p = a[i] }    =>    for i { x = a[i];  b[i] = p;  p = x }
//! ```

use rustc_hash::FxHashSet;
use terrace_dialects::affine::For;
use terrace_dialects::memref::alias;
use terrace_ir::prelude::*;

use crate::nest::{CarriedValues, Deadline, Reference, references};

/// Moves the ops of `op` so that all it carries can have lanes, if that is all it takes.
pub(super) fn meet_deadlines(ir: &mut Ir, op: For) {
    // The ops that move for one value may read another, whose deadline then comes earlier.
    for _ in 0..2 * op.carried(ir).len() {
        let values = CarriedValues::in_any_order(ir, op);
        let missed = values.and_then(|values| values.missed_deadlines(ir)?.pop());
        let Some(deadline) = missed else {
            return;
        };
        let Some(late) = movable_slice(ir, op, &deadline) else {
            return;
        };
        for op in late {
            ir.move_op(op, InsertPoint::Before(deadline.reader));
        }
    }
}

/// The ops behind the reader that compute the inputs of `deadline`, in order, if they can all go
/// before it.
fn movable_slice(ir: &Ir, op: For, deadline: &Deadline) -> Option<Vec<Op>> {
    let references = references(ir, op).ok()?;
    let rest: Vec<Op> =
        std::iter::successors(Some(deadline.reader), |&op| ir.next_op(op)).collect();
    let mut needed: FxHashSet<Value> = deadline.inputs.iter().copied().collect();
    let mut slice = Vec::new();
    let mut loads: Vec<&Reference> = Vec::new();
    for &op in rest.iter().rev() {
        let own = references.iter().filter(|found| ir.is_within(found.op, op));
        let (stores, own_loads): (Vec<&Reference>, Vec<&Reference>) =
            own.partition(|found| found.is_store);
        if !ir.results(op).iter().any(|result| needed.contains(result)) {
            let is_overtaken = |store: &&Reference| {
                let overlaps =
                    |load: &&Reference| alias::may_overlap(ir, store.buffer, load.buffer);
                loads.iter().any(overlaps)
            };
            if stores.iter().any(is_overtaken) {
                return None;
            }
            continue;
        }
        if !stores.is_empty() {
            return None;
        }
        slice.push(op);
        loads.extend(own_loads);
        for inner in std::iter::once(op).chain(ir.descendants(op)) {
            needed.extend(ir.operands(inner));
        }
    }
    slice.reverse();
    (!needed.contains(&deadline.slot.received)).then_some(slice)
}
