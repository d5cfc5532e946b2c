//! What is known to be in memory at one point.

use terrace_ir::prelude::*;

use crate::analysis::{Aliasing, Place, Transfer};

/// How many places are remembered. Every access is compared with all of them, so this keeps the pass linear.
pub(super) const MAX_PLACES: usize = 64;

#[derive(Clone)]
struct Entry {
    place: Place,
    value: Value,
    /// The store that put the value there, as long as nothing may have read it.
    unread_store: Option<Op>,
}

#[derive(Clone, Default)]
pub(super) struct Contents(Vec<Entry>);

impl Contents {
    pub(super) fn value_at(&self, place: &Place) -> Option<Value> {
        self.find(place).map(|entry| entry.value)
    }

    pub(super) fn unread_store_to(&self, place: &Place) -> Option<Op> {
        self.find(place)?.unread_store
    }

    fn find(&self, place: &Place) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.place == *place)
    }

    /// For where control forks: a later store may not be reached.
    pub(super) fn keep_all_stores(&mut self) {
        self.0
            .iter_mut()
            .for_each(|entry| entry.unread_store = None);
    }

    pub(super) fn replace_value(&mut self, old: Value, new: Value) {
        self.0
            .iter_mut()
            .filter(|entry| entry.value == old)
            .for_each(|entry| entry.value = new);
    }

    /// Steps over a load or store, and remembers its value.
    pub(super) fn record(&mut self, ir: &Ir, aliasing: &Aliasing, transfer: Transfer) {
        self.touch(transfer.is_store, |place| {
            place.may_overlap(ir, aliasing, &transfer.place)
        });
        if self.0.len() == MAX_PLACES {
            self.0.remove(0);
        }
        let unread_store = transfer.is_store.then_some(transfer.op);
        self.0.push(Entry {
            place: transfer.place,
            value: transfer.value,
            unread_store,
        });
    }

    /// Steps over any op, with all that it holds.
    pub(super) fn pass(&mut self, ir: &Ir, aliasing: &Aliasing, op: Op) {
        for inner in std::iter::once(op).chain(ir.descendants(op)) {
            if self.0.is_empty() {
                return;
            }
            if !ir.regions(inner).is_empty() && !ir.has_trait(inner, Trait::RecursiveEffects) {
                // Its regions may run at some other time, or be isolated.
                return self.0.clear();
            }
            self.pass_own_effects(ir, aliasing, inner);
        }
    }

    fn pass_own_effects(&mut self, ir: &Ir, aliasing: &Aliasing, op: Op) {
        if let Some(transfer) = Transfer::of(ir, op) {
            return self.touch(transfer.is_store, |place| {
                place.may_overlap(ir, aliasing, &transfer.place)
            });
        }
        let anything = Effect {
            kind: EffectKind::Write,
            on: None,
        };
        for effect in ir.own_effects(op).unwrap_or_else(|| [anything][..].into()) {
            let reaches = |place: &Place| match effect.on {
                Some(buffer) => aliasing.may_overlap(ir, buffer, place.buffer),
                None => !aliasing.is_private(ir, place.buffer),
            };
            if effect.kind != EffectKind::Allocate {
                self.touch(effect.kind != EffectKind::Read, reaches);
            }
        }
    }

    fn touch(&mut self, changes: bool, reaches: impl Fn(&Place) -> bool) {
        if changes {
            self.0.retain(|entry| !reaches(&entry.place));
        } else {
            let read = self
                .0
                .iter_mut()
                .filter(|entry| entry.unread_store.is_some() && reaches(&entry.place));
            read.for_each(|entry| entry.unread_store = None);
        }
    }
}
