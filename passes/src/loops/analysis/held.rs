//! The elements that a loop need not fetch from memory in every iteration.

use terrace_dialects::affine::{AppliedMap, For};
use terrace_ir::prelude::*;

use super::Dependences;

/// What can stay in registers while a loop runs. All its references lie directly in the innermost body.
pub(crate) struct Held {
    /// For each element that every iteration touches, all references to it, in order.
    pub(crate) cells: Vec<Vec<Op>>,
    /// Each load that reads what a store wrote in the iteration before, with that store.
    pub(crate) relays: Vec<(Op, Op)>,
}

impl Held {
    /// For the loop at `level` of the perfect nest `loops`, once it is innermost. `dependences` are those of the nest.
    pub(crate) fn find(ir: &Ir, loops: &[For], level: usize, dependences: &Dependences) -> Self {
        let (references, counter) = (&dependences.references, loops[level].counter(ir));
        let is_direct = |op: Op| ir.parent_block(op) == Some(loops[loops.len() - 1].block(ir));
        let is_known = |&value: &Value| {
            loops.iter().any(|op| op.counter(ir) == value) || !ir.is_defined_in(value, loops[0])
        };
        let is_plain = |&index: &usize| {
            is_direct(references[index].op)
                && references[index].subscripts.operands.iter().all(is_known)
        };
        let (fixed, moving): (Vec<usize>, Vec<usize>) = (0..references.len())
            .filter(is_plain)
            .partition(|&index| references[index].subscripts.input(counter).is_none());

        let cell = |first: usize| {
            let twins: Vec<Op> = dependences
                .twins(first)
                .map(|twin| references[twin].op)
                .collect();
            (twins[0] == references[first].op
                && twins.iter().copied().all(is_direct)
                && dependences.is_holdable(first, level))
            .then_some(twins)
        };
        let previous = AppliedMap::new(
            AffineMap::new(1, 0, vec![AffineExpr::dim(0) - loops[level].step(ir)]),
            &[counter],
        );
        let relay = |&load: &usize| {
            let mut writes = dependences
                .edges
                .iter()
                .filter(|edge| edge.sink == load)
                .peekable();
            let store = writes
                .peek()
                .map(|edge| edge.source)
                .filter(|store| moving.contains(store))?;
            let (is_only_writer, store) = (
                writes.all(|edge| edge.source == store && edge.is_only_across(level)),
                &references[store],
            );
            (is_only_writer
                && store
                    .at(counter, &previous)
                    .is_same_place(&references[load]))
            .then_some((references[load].op, store.op))
        };
        let relays = moving
            .iter()
            .filter(|&&index| !references[index].is_store)
            .filter_map(relay)
            .collect();
        Self {
            cells: fixed.into_iter().filter_map(cell).collect(),
            relays,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.cells.is_empty() && self.relays.is_empty()
    }
}
