//! The doubly linked lists that hold a block's ops and a region's blocks.

use super::Handle;

/// An entity's place in its list.
#[derive(Clone, Copy)]
pub(super) struct Links<H> {
    pub prev: Option<H>,
    pub next: Option<H>,
}

impl<H> Default for Links<H> {
    fn default() -> Self {
        Self {
            prev: None,
            next: None,
        }
    }
}

pub(super) trait Node<H> {
    fn links(&mut self) -> &mut Links<H>;
}

/// The two ends of a list whose nodes live in an arena.
#[derive(Clone, Copy)]
pub(super) struct List<H> {
    pub first: Option<H>,
    pub last: Option<H>,
}

impl<H> Default for List<H> {
    fn default() -> Self {
        Self {
            first: None,
            last: None,
        }
    }
}

impl<H: Handle> List<H> {
    /// Inserts `node` before `next`, or at the end.
    pub(super) fn insert(&mut self, arena: &mut [impl Node<H>], node: H, next: Option<H>) {
        let prev = next.map_or(self.last, |next| arena[next.index()].links().prev);
        self.join(arena, prev, Some(node));
        self.join(arena, Some(node), next);
    }

    pub(super) fn remove(&mut self, arena: &mut [impl Node<H>], node: H) {
        let Links { prev, next } = std::mem::take(arena[node.index()].links());
        self.join(arena, prev, next);
    }

    /// Makes two nodes neighbours. `None` stands for an end of the list.
    fn join(&mut self, arena: &mut [impl Node<H>], prev: Option<H>, next: Option<H>) {
        match prev {
            Some(prev) => arena[prev.index()].links().next = next,
            None => self.first = next,
        }
        match next {
            Some(next) => arena[next.index()].links().prev = prev,
            None => self.last = prev,
        }
    }
}
