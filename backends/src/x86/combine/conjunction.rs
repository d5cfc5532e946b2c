//! Sets of lanes, as conjunctions of masks and of their complements.

use smallvec::SmallVec;
use terrace_dialects::x86::Opcode;
use terrace_ir::prelude::*;

/// Through how many steps of logic a mask is taken apart.
const MAX_DEPTH: usize = 4;
/// The most terms that narrowing a set leaves it with.
const MAX_TERMS: usize = 8;

/// The lanes of a mask that are meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Set,
    Clear,
}

impl Side {
    fn opposite(self) -> Self {
        match self {
            Self::Set => Self::Clear,
            Self::Clear => Self::Set,
        }
    }
}

/// The lanes that are on the given side of each of some masks. The default is all lanes.
#[derive(Clone, Default)]
pub(super) struct Conjunction(SmallVec<[(Value, Side); 2]>);

impl Conjunction {
    /// Exactly the lanes on one side of `mask`.
    pub(super) fn of(ir: &Ir, mask: Value, side: Side) -> Self {
        let mut lanes = Self::default();
        lanes.add(ir, mask, side, MAX_DEPTH);
        lanes
    }

    fn add(&mut self, ir: &Ir, mask: Value, side: Side, depth: usize) {
        let logic = ir.defining_op(mask).filter(|_| depth > 0);
        let opcode = logic.and_then(|op| Opcode::of(ir.kind(op)));
        let operands = logic.map_or(&[][..], |op| ir.operands(op));
        match (opcode, operands, side) {
            (Some(Opcode::Knotq), &[only], _) => self.add(ir, only, side.opposite(), depth - 1),
            (Some(Opcode::Kandq), &[first, second], Side::Set) => {
                self.add(ir, first, Side::Set, depth - 1);
                self.add(ir, second, Side::Set, depth - 1);
            }
            (Some(Opcode::Kandnq), &[first, second], Side::Set) => {
                self.add(ir, first, Side::Clear, depth - 1);
                self.add(ir, second, Side::Set, depth - 1);
            }
            _ if self.0.contains(&(mask, side)) => {}
            _ => self.0.push((mask, side)),
        }
    }

    pub(super) fn term_count(&self) -> usize {
        self.0.len()
    }

    /// Whether each of its lanes is known to be one of `other`'s.
    pub(super) fn is_within(&self, other: &Self) -> bool {
        other.0.iter().all(|term| self.0.contains(term))
    }

    /// At least the lanes that are in both.
    pub(super) fn intersection(&self, other: &Self) -> Self {
        let mut terms = other.0.clone();
        terms.extend(self.0.iter().copied().filter(|it| !other.0.contains(it)));
        terms.truncate(MAX_TERMS);
        Self(terms)
    }

    /// At least the lanes that are in either.
    pub(super) fn union(&self, other: &Self) -> Self {
        let shared = self.0.iter().filter(|term| other.0.contains(term));
        Self(shared.copied().collect())
    }

    /// At least those of its lanes that are not in `other`.
    pub(super) fn difference(&self, other: &Self) -> Self {
        let mut further = other.0.iter().filter(|term| !self.0.contains(term));
        let (Some(&(mask, side)), None) = (further.next(), further.next()) else {
            return self.clone();
        };
        self.intersection(&Self([(mask, side.opposite())].into_iter().collect()))
    }
}
