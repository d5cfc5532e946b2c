//! Moving about the tree of ops, blocks and regions. No walk recurses or enters nested storage.

use std::iter::successors;

use smallvec::SmallVec;

use super::{Block, Handle, Ir, Op, Region, Value};
use crate::{OpType, Trait};

/// Where a walk goes on once it has finished a block.
type Pending = SmallVec<[Op; 16]>;

impl Ir {
    /// The block that holds the op.
    #[inline]
    pub fn parent_block(&self, op: impl Into<Op>) -> Option<Block> {
        self.op(op.into()).parent
    }

    /// The region that holds the block.
    #[inline]
    pub fn parent_region(&self, block: Block) -> Option<Region> {
        self.blocks[block.index()].parent
    }

    /// The op that the region belongs to.
    #[inline]
    pub fn region_owner(&self, region: Region) -> Option<Op> {
        self.regions[region.index()].parent
    }

    /// The op whose region holds the block.
    #[inline]
    pub fn block_owner(&self, block: Block) -> Option<Op> {
        self.region_owner(self.parent_region(block)?)
    }

    /// The op whose region holds this one; `None` for the root.
    pub fn parent_op(&self, op: impl Into<Op>) -> Option<Op> {
        self.block_owner(self.parent_block(op)?)
    }

    /// The ops around this one, the innermost first.
    pub fn ancestors(&self, op: impl Into<Op>) -> impl Iterator<Item = Op> {
        successors(self.parent_op(op), |&op| self.parent_op(op))
    }

    /// Whether `op` is `outer` or lies somewhere in its regions.
    pub fn is_within(&self, op: impl Into<Op>, outer: impl Into<Op>) -> bool {
        let op = op.into();
        let outer = outer.into();
        op == outer || self.ancestors(op).any(|ancestor| ancestor == outer)
    }

    /// Whether `value` is defined somewhere in the regions of `outer`.
    pub fn is_defined_in(&self, value: Value, outer: impl Into<Op>) -> bool {
        let owner = self
            .defining_block(value)
            .and_then(|block| self.block_owner(block));
        owner.is_some_and(|owner| self.is_within(owner, outer))
    }

    /// The op after this one in its block.
    #[inline]
    pub fn next_op(&self, op: impl Into<Op>) -> Option<Op> {
        self.op(op.into()).links.next
    }

    /// The op before this one in its block.
    pub fn prev_op(&self, op: impl Into<Op>) -> Option<Op> {
        self.op(op.into()).links.prev
    }

    /// The block's first op.
    #[inline]
    pub fn first_op(&self, block: Block) -> Option<Op> {
        self.blocks[block.index()].ops.first
    }

    /// The block's last op.
    #[inline]
    pub fn last_op(&self, block: Block) -> Option<Op> {
        self.blocks[block.index()].ops.last
    }

    /// The block's last op, if that is a terminator.
    pub fn terminator(&self, block: Block) -> Option<Op> {
        self.last_op(block)
            .filter(|&op| self.has_trait(op, Trait::Terminator))
    }

    /// The blocks that control may go to from the end of `block`.
    pub fn block_successors(&self, block: Block) -> &[Block] {
        self.last_op(block).map_or(&[], |op| self.successors(op))
    }

    /// The block's ops, in order.
    pub fn ops(&self, block: Block) -> impl Iterator<Item = Op> {
        successors(self.first_op(block), |&op| self.next_op(op))
    }

    /// The region's first block.
    #[inline]
    pub fn entry_block(&self, region: Region) -> Option<Block> {
        self.regions[region.index()].blocks.first
    }

    /// The block after this one in its region.
    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.blocks[block.index()].links.next
    }

    /// The region's blocks, in order.
    pub fn blocks(&self, region: Region) -> impl Iterator<Item = Block> {
        successors(self.entry_block(region), |&block| self.next_block(block))
    }

    /// Every op within `op`, in the order of the text: each before those that it contains.
    pub fn descendants(&self, op: impl Into<Op>) -> impl Iterator<Item = Op> {
        let mut next = None;
        let mut pending = Pending::new();
        self.push_first_ops(op.into(), &mut pending);
        std::iter::from_fn(move || {
            let op = next.or_else(|| pending.pop())?;
            next = self.next_op(op);
            if !self.regions(op).is_empty() {
                if let Some(later) = next.take() {
                    pending.push(later);
                }
                self.push_first_ops(op, &mut pending);
            }
            Some(op)
        })
    }

    /// Every op within `op`, in the order of the text except that each follows those that it
    /// contains.
    pub fn descendants_post_order(&self, op: impl Into<Op>) -> Vec<Op> {
        let mut order = Vec::new();
        let mut open = Vec::new();
        for op in self.descendants(op) {
            let parent = self.parent_op(op);
            while let Some(finished) = open.pop_if(|top| Some(*top) != parent) {
                order.push(finished);
            }
            open.push(op);
        }
        order.extend(open.into_iter().rev());
        order
    }

    /// Every `T` within the root, in the order of the text.
    pub fn find_all<T: OpType>(&self) -> Vec<T> {
        self.descendants(self.root())
            .filter_map(|op| self.cast(op))
            .collect()
    }

    /// Pushes the first op of each of `op`'s blocks, so that they pop in order.
    fn push_first_ops(&self, op: Op, stack: &mut Pending) {
        let start = stack.len();
        for &region in self.regions(op) {
            for block in self.blocks(region) {
                if let Some(first) = self.first_op(block) {
                    stack.push(first);
                }
            }
        }
        stack[start..].reverse();
    }
}
