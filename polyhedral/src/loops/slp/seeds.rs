//! Where straight-line vectorisation starts: values that are wanted side by side.

use std::collections::BTreeMap;

use terrace_dialects::affine::For;
use terrace_dialects::arith::{FastMath, Reduction, fastmath_of};
use terrace_ir::prelude::*;

use crate::nest::{Segment, is_lane_type};

/// The most lanes of one seed.
const MAX_LANES: usize = 64;
/// The terms of a reduction that go into lanes are a multiple of this.
const TERM_GRAIN: usize = 4;

/// Scalar work that one vector can stand for.
pub(crate) enum Seed {
    /// Stores to neighbouring elements, from the lowest on.
    Stores(Vec<Op>),
    /// Some of the values that a loop carries, by their positions.
    Carried(For, Vec<usize>),
    /// A tree of one op whose order does not matter.
    Reduction {
        root: Op,
        /// The terms that are alike.
        terms: Vec<Value>,
        others: Vec<Value>,
    },
}

impl Seed {
    /// The runs of stores of `segment`. Some may have just one.
    pub(crate) fn stores(segment: &Segment) -> Vec<Self> {
        // Of two stores to one element, the later takes the place of the earlier.
        let mut by_place = BTreeMap::new();
        for store in segment.stores().filter(|it| segment.has_lanes(it)) {
            by_place.insert((store.row, store.offset), store.reference.op);
        }
        let sorted: Vec<_> = by_place.into_iter().collect();
        let runs = sorted.chunk_by(|&((row, offset), _), &(next, _)| next == (row, offset + 1));
        let parts = runs.flat_map(|run| run.chunks(MAX_LANES));
        let seed = |part: &[((usize, i64), Op)]| Self::Stores(part.iter().map(|it| it.1).collect());
        parts.map(seed).collect()
    }

    /// The values of the loop around `segment` that are carried in the same way as its first.
    pub(crate) fn carried(ir: &Ir, segment: &Segment) -> Option<Self> {
        let op = segment.around()?;
        let passed = op.terminator(ir).values(ir);
        let manner = |value: Value| Some((ir.ty(value), ir.kind(ir.defining_op(value)?)));
        let first = manner(*passed.first()?).filter(|&(ty, _)| is_lane_type(ty))?;
        let alike = (0..passed.len()).filter(|&it| manner(passed[it]) == Some(first));
        let positions: Vec<usize> = alike.take(MAX_LANES).collect();
        (positions.len() > 1).then_some(Self::Carried(op, positions))
    }

    /// The reductions of `segment` that have enough terms of one kind.
    pub(crate) fn reductions(ir: &Ir, segment: &Segment) -> Vec<Self> {
        let is_root = |&op: &Op| is_reassociable(ir, op) && !is_link(ir, segment, op);
        let roots = segment.ops().iter().copied().filter(is_root);
        roots
            .filter_map(|root| Self::reduction(ir, segment, root))
            .collect()
    }

    fn reduction(ir: &Ir, segment: &Segment, root: Op) -> Option<Self> {
        let mut leaves = Vec::new();
        let mut pending: Vec<Value> = ir.operands(root).iter().rev().copied().collect();
        while let Some(value) = pending.pop() {
            match ir.defining_op(value).filter(|&op| is_link(ir, segment, op)) {
                Some(link) => pending.extend(ir.operands(link).iter().rev()),
                None => leaves.push(value),
            }
        }
        let kind = |value: Value| {
            let op = ir.defining_op(value).filter(|&op| segment.contains(op))?;
            Some(ir.kind(op))
        };
        // A first or last term often differs from the rest.
        let usual = kind(leaves[leaves.len() / 2])?;
        let (mut terms, mut others): (Vec<_>, Vec<_>) =
            leaves.into_iter().partition(|&it| kind(it) == Some(usual));
        let count = (terms.len() / TERM_GRAIN * TERM_GRAIN).min(MAX_LANES);
        others.splice(..0, terms.drain(count..));
        (count > 0).then_some(Self::Reduction {
            root,
            terms,
            others,
        })
    }

    /// How many values it has.
    pub(crate) fn lanes(&self) -> usize {
        match self {
            Self::Stores(stores) => stores.len(),
            Self::Carried(_, positions) => positions.len(),
            Self::Reduction { terms, .. } => terms.len(),
        }
    }

    /// The ops that it replaces.
    pub(crate) fn ops(&self) -> &[Op] {
        match self {
            Self::Stores(stores) => stores,
            Self::Carried(..) => &[],
            Self::Reduction { root, .. } => std::slice::from_ref(root),
        }
    }

    pub(super) fn carrying_loop(&self) -> Option<For> {
        match *self {
            Self::Carried(op, _) => Some(op),
            _ => None,
        }
    }

    /// The block arguments that become one vector.
    pub(crate) fn received(&self, ir: &Ir) -> Vec<Value> {
        match self {
            Self::Carried(op, positions) => {
                positions.iter().map(|&it| op.carried(ir)[it]).collect()
            }
            _ => Vec::new(),
        }
    }

    /// What its lanes hold.
    pub(super) fn values(&self, ir: &Ir) -> Vec<Value> {
        match self {
            Self::Stores(stores) => {
                let stored =
                    |&op: &Op| Some(ir.interface::<dyn MemoryAccess>(op)?.access(ir)?.value);
                stores.iter().filter_map(stored).collect()
            }
            Self::Carried(op, positions) => {
                let passed = op.terminator(ir).values(ir);
                positions.iter().map(|&it| passed[it]).collect()
            }
            Self::Reduction { terms, .. } => terms.clone(),
        }
    }
}

fn is_reassociable(ir: &Ir, op: Op) -> bool {
    if Reduction::of(ir.kind(op)).is_none() {
        return false;
    }
    let ty = ir.ty(ir.results(op)[0]);
    is_lane_type(ty) && (!ty.is_float() || fastmath_of(ir, op).contains(FastMath::REASSOC))
}

/// Whether `op` is an inner node of a reduction.
fn is_link(ir: &Ir, segment: &Segment, op: Op) -> bool {
    let is_member = |op: Op| segment.contains(op) && is_reassociable(ir, op);
    let continues = |found: Use| ir.kind(found.user) == ir.kind(op) && is_member(found.user);
    is_member(op) && ir.only_use(ir.results(op)[0]).is_some_and(continues)
}
