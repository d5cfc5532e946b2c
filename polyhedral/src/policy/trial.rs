//! Transforms whose worth shows only once they are done, and which are therefore tried on a copy.

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

/// The ops between two that stay, whatever becomes of them.
pub(super) struct Extent {
    block: Block,
    before: Option<Op>,
    after: Option<Op>,
}

impl Extent {
    /// That of `ops`, which follow each other.
    pub(super) fn of(ir: &Ir, ops: &[Op]) -> Self {
        Self {
            block: ir.parent_block(ops[0]).expect("it is in a block"),
            before: ir.prev_op(ops[0]),
            after: ir.next_op(ops[ops.len() - 1]),
        }
    }

    pub(super) fn ops(&self, ir: &Ir) -> Vec<Op> {
        let first = match self.before {
            Some(before) => ir.next_op(before),
            None => ir.first_op(self.block),
        };
        let rest = std::iter::successors(first, |&op| ir.next_op(op));
        rest.take_while(|&op| Some(op) != self.after).collect()
    }
}

/// A copy of a loop that carries nothing, just before that loop.
pub(super) struct Trial {
    pub(super) copy: For,
    original: For,
    extent: Extent,
}

impl Trial {
    /// Copies `original`, unless it has results.
    pub(super) fn new(ir: &mut Ir, original: For) -> Option<Self> {
        if !original.inits(ir).is_empty() {
            return None;
        }
        let copy = Builder::before(ir, original).insert_clone(original, &mut Mapping::default());
        Some(Self {
            copy: For::from_op_unchecked(copy),
            original,
            extent: Extent::of(ir, &[copy]),
        })
    }

    /// What the copy has become.
    pub(super) fn ops(&self, ir: &Ir) -> Vec<Op> {
        self.extent.ops(ir)
    }

    pub(super) fn keep(&self, ir: &mut Ir) -> Result {
        ir.erase_op(self.original)
    }

    pub(super) fn discard(&self, ir: &mut Ir) -> Result {
        let mut ops = self.ops(ir).into_iter().rev();
        ops.try_for_each(|op| ir.erase_op(op))
    }
}
