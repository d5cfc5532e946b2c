//! A group of references whose lanes get to or from memory together, and the ways to do that.

use terrace_ir::prelude::*;

use super::{Pattern, Reference, Walk};

/// How the lanes of a group get to or from memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// By one access to all that lies between its first and its last element, and shuffles.
    Contiguous,
    /// By a gather or scatter for each member.
    Indexed,
    /// By a scalar access for each lane.
    PerLane,
}

/// Whether every lane of a vector loop is an iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Occupancy {
    Full,
    /// Those past the end of the loop are masked off.
    Partial,
}

/// One reference of a group.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub(crate) walk: Walk,
    /// How many elements past the first member it is.
    pub(crate) offset: i64,
    /// How many references come before it in the loop.
    pub(super) position: usize,
}

/// Loads, or stores, that lie within one stride of each other. Most are alone in their group.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    /// In the order of the text.
    pub(crate) members: Vec<Member>,
    pub(crate) pattern: Pattern,
    pub(crate) element: Type,
    pub(crate) is_store: bool,
    /// Whether it only loads subscripts for other references.
    pub(crate) loads_subscripts: bool,
    /// Whether its subscripts are computed in vectors.
    pub(crate) has_vector_subscripts: bool,
    /// Whether it lies in a branch on which lanes may disagree.
    pub(super) is_conditional: bool,
    /// Whether a gather or a scatter can reach its elements.
    pub(super) is_indexable: bool,
}

impl Group {
    /// The reference that `op`, one of its members, is.
    pub(crate) fn reference(&self, op: Op) -> &Reference {
        let mut references = self.members.iter().map(|member| &member.walk.reference);
        references
            .find(|reference| reference.op == op)
            .expect("it is a member")
    }

    /// The least and the greatest offset of a member.
    pub(crate) fn extent(&self) -> (i64, i64) {
        let offsets = self.members.iter().map(|member| member.offset);
        offsets.fold((0, 0), |(least, greatest), offset| {
            (least.min(offset), greatest.max(offset))
        })
    }

    /// How far it moves in one iteration, if it streams through memory.
    pub(crate) fn elements_per_iteration(&self) -> Option<f64> {
        match self.pattern {
            Pattern::Strided(stride) => Some(stride.abs() as f64),
            Pattern::Repeated { times, .. } => Some(1.0 / times as f64),
            Pattern::Invariant | Pattern::Irregular => None,
        }
    }

    /// Whether it stores to only some of the elements between its first and its last.
    pub(crate) fn stores_with_gaps(&self) -> bool {
        let has_gaps = |stride: i64| (self.members.len() as i64) < stride.abs();
        self.is_store && matches!(self.pattern, Pattern::Strided(stride) if has_gaps(stride))
    }

    /// Whether some of its lanes may be off.
    pub(crate) fn is_masked(&self, occupancy: Occupancy) -> bool {
        self.is_conditional || occupancy == Occupancy::Partial
    }

    /// Whether some method can leave lanes out.
    pub(super) fn is_maskable(&self) -> bool {
        self.is_indexable || matches!(self.pattern, Pattern::Strided(_))
    }

    /// The methods that are correct for it. The first is good on most processors.
    pub(crate) fn methods(&self, lanes: usize, occupancy: Occupancy) -> Vec<Method> {
        let is_masked = self.is_masked(occupancy);
        let is_contiguous = match self.pattern {
            Pattern::Strided(_) => true,
            Pattern::Repeated { times, .. } => {
                !is_masked && lanes > times && lanes.is_multiple_of(times)
            }
            Pattern::Invariant | Pattern::Irregular => false,
        };
        let mut methods = Vec::new();
        if is_contiguous {
            methods.push(Method::Contiguous);
        }
        if !is_masked {
            let position = if self.stores_with_gaps() {
                0
            } else {
                methods.len()
            };
            methods.insert(position, Method::PerLane);
        }
        if self.is_indexable {
            methods.push(Method::Indexed);
        }
        methods
    }
}
