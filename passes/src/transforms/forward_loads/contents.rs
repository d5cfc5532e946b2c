//! What is known to be in memory at one point.

use terrace_ir::prelude::*;

use crate::analysis::{Aliasing, LoadOrStore, Place};

/// How many places are remembered. Every access is compared with all of them, so this keeps the
/// pass linear.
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
        for entry in &mut self.0 {
            entry.unread_store = None;
        }
    }

    pub(super) fn replace_value(&mut self, old: Value, new: Value) {
        for entry in &mut self.0 {
            if entry.value == old {
                entry.value = new;
            }
        }
    }

    /// Steps over a load or store, and remembers its value.
    pub(super) fn record(&mut self, ir: &Ir, aliasing: &Aliasing, access: LoadOrStore) {
        self.apply_access(ir, aliasing, &access);
        if self.0.len() == MAX_PLACES {
            self.0.remove(0);
        }
        let unread_store = access.is_store.then_some(access.op);
        self.0.push(Entry {
            place: access.place,
            value: access.value,
            unread_store,
        });
    }

    /// Steps over any op, with all that it holds.
    pub(super) fn step_over(&mut self, ir: &Ir, aliasing: &Aliasing, op: Op) {
        for inner in std::iter::once(op).chain(ir.descendants(op)) {
            if self.0.is_empty() {
                return;
            }
            if !ir.regions(inner).is_empty() && !ir.has_trait(inner, Trait::RecursiveEffects) {
                // Its regions may run at some other time, or be isolated.
                return self.0.clear();
            }
            self.apply_own_effects(ir, aliasing, inner);
        }
    }

    fn apply_own_effects(&mut self, ir: &Ir, aliasing: &Aliasing, op: Op) {
        if let Some(access) = LoadOrStore::of(ir, op) {
            return self.apply_access(ir, aliasing, &access);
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
            match effect.kind {
                EffectKind::Allocate => {}
                EffectKind::Read => self.mark_read(reaches),
                _ => self.forget(reaches),
            }
        }
    }

    fn apply_access(&mut self, ir: &Ir, aliasing: &Aliasing, access: &LoadOrStore) {
        let reaches = |place: &Place| place.may_overlap(ir, aliasing, &access.place);
        if access.is_store {
            self.forget(reaches);
        } else {
            self.mark_read(reaches);
        }
    }

    fn forget(&mut self, is_changed: impl Fn(&Place) -> bool) {
        self.0.retain(|entry| !is_changed(&entry.place));
    }

    fn mark_read(&mut self, is_read: impl Fn(&Place) -> bool) {
        for entry in &mut self.0 {
            if entry.unread_store.is_some() && is_read(&entry.place) {
                entry.unread_store = None;
            }
        }
    }
}
