//! Creating and rearranging blocks and regions.

use rustc_hash::FxHashSet;

use super::edit::ResolvedPoint;
use super::{Block, BlockData, Handle, InsertPoint, Ir, Op, Region, RegionData, Value, ValueDef};
use crate::{Diagnostic, Location, Result, Type};

impl Ir {
    /// Creates an empty region, to be given to an op through
    /// [`OpState::regions`](super::OpState::regions).
    pub fn create_region(&mut self) -> Region {
        self.regions.push(RegionData::default());
        Region::at(self.regions.len() - 1)
    }

    /// Creates a block that is in no region yet.
    pub fn create_block(&mut self, arg_types: &[Type]) -> Block {
        self.blocks.push(BlockData::default());
        let block = Block::at(self.blocks.len() - 1);
        for &ty in arg_types {
            self.add_arg(block, ty, Location::Unknown);
        }
        block
    }

    /// Creates a block at the end of `region`.
    pub fn append_block(&mut self, region: Region, arg_types: &[Type]) -> Block {
        let block = self.create_block(arg_types);
        self.move_block(block, region, None);
        block
    }

    /// Puts `block` into `region` before the block `next`, or at the end, taking it from wherever
    /// it was.
    pub fn move_block(&mut self, block: Block, region: Region, next: Option<Block>) {
        if next != Some(block) {
            self.detach_block(block);
            self.regions[region.index()]
                .blocks
                .insert(&mut self.blocks, block, next);
            self.block_mut(block).parent = Some(region);
        }
    }

    /// Moves every block of `from` into `to`, before the block `next` or at the end.
    pub fn move_blocks(&mut self, from: Region, to: Region, next: Option<Block>) {
        for block in self.blocks(from).collect::<Vec<_>>() {
            self.move_block(block, to, next);
        }
    }

    fn detach_block(&mut self, block: Block) {
        if let Some(region) = self.block_mut(block).parent.take() {
            self.regions[region.index()]
                .blocks
                .remove(&mut self.blocks, block);
        }
    }

    /// Moves the ops from `point` onwards into a new block, which follows the old one and is
    /// returned.
    pub fn split_block(&mut self, point: InsertPoint) -> Block {
        let ResolvedPoint { block, mut next } = self.resolve(point);
        let tail = self.create_block(&[]);
        if let Some(region) = self.parent_region(block) {
            self.move_block(tail, region, self.next_block(block));
        }
        while let Some(op) = next {
            next = self.next_op(op);
            self.move_op(op, InsertPoint::End(tail));
        }
        tail
    }

    /// Moves the ops of `block` to `point`, with `args` in place of its arguments, and removes the
    /// block.
    pub fn inline_block(&mut self, block: Block, point: InsertPoint, args: &[Value]) {
        assert_eq!(
            self.args(block).len(),
            args.len(),
            "one value for each block argument"
        );
        for (index, &value) in args.iter().enumerate() {
            self.replace_uses(self.args(block)[index], value);
        }
        let target = self.resolve(point);
        assert_ne!(target.block, block, "a block cannot be inlined into itself");
        // Unlike `After` and `Start`, these two keep the order of the ops that are inserted.
        let point = match target.next {
            Some(next) => InsertPoint::Before(next),
            None => InsertPoint::End(target.block),
        };
        while let Some(op) = self.first_op(block) {
            self.move_op(op, point);
        }
        self.detach_block(block);
    }

    /// Erases `blocks` and their ops together. If anything else uses their values, that is an error
    /// and nothing changes. Branches into them are the caller's to remove; the verifier reports any
    /// that remain.
    pub fn erase_blocks(&mut self, blocks: &[Block]) -> Result {
        let ops: Vec<Op> = blocks.iter().flat_map(|&block| self.ops(block)).collect();
        let to_erase: FxHashSet<Op> = ops
            .iter()
            .flat_map(|&op| self.descendants(op).chain([op]))
            .collect();
        let args = blocks.iter().flat_map(|&block| self.args(block));
        for &value in args.chain(ops.iter().flat_map(|&op| self.results(op))) {
            if let Some(user) = self.users(value).find(|user| !to_erase.contains(user)) {
                return Err(self.still_used(value, user));
            }
        }
        for op in ops {
            self.discard_op(op);
        }
        for &block in blocks {
            self.detach_block(block);
        }
        Ok(())
    }

    fn still_used(&self, value: Value, user: Op) -> Diagnostic {
        Diagnostic::error(
            self.value_location(value),
            "a value cannot be erased while it is in use",
        )
        .with_note(
            self.location(user),
            format_args!("used by this '{}'", self.name(user)),
        )
    }

    /// The block's arguments.
    #[inline]
    pub fn args(&self, block: Block) -> &[Value] {
        &self.blocks[block.index()].args
    }

    /// Appends an argument.
    pub fn add_arg(&mut self, block: Block, ty: Type, location: Location) -> Value {
        self.insert_arg(block, self.args(block).len(), ty, location)
    }

    /// Inserts an argument at position `index`.
    pub fn insert_arg(
        &mut self,
        block: Block,
        index: usize,
        ty: Type,
        location: Location,
    ) -> Value {
        let arg = self.create_value(ty, ValueDef::Nothing);
        let data = self.block_mut(block);
        data.args.insert(index, arg);
        data.arg_locations.insert(index, location.into());
        self.renumber_args(block, index);
        arg
    }

    /// Removes the argument at position `index`. If it is still used, that is an error and nothing
    /// changes.
    pub fn remove_arg(&mut self, block: Block, index: usize) -> Result {
        let arg = self.args(block)[index];
        if let Some(user) = self.users(arg).next() {
            return Err(self.still_used(arg, user));
        }
        let data = self.block_mut(block);
        data.args.remove(index);
        data.arg_locations.remove(index);
        self.values[arg.index()].def = ValueDef::Nothing;
        self.renumber_args(block, index);
        Ok(())
    }

    /// Removes the arguments that `keep` refuses. If one is still used, that is an error and
    /// nothing changes.
    pub fn retain_args(&mut self, block: Block, keep: impl Fn(Value) -> bool) -> Result {
        let removed: Vec<Value> = self
            .args(block)
            .iter()
            .copied()
            .filter(|&arg| !keep(arg))
            .collect();
        if removed.is_empty() {
            return Ok(());
        }
        for &arg in &removed {
            if let Some(user) = self.users(arg).next() {
                return Err(self.still_used(arg, user));
            }
        }
        let data = self.block_mut(block);
        let locations = data.arg_locations.iter().copied();
        let located_args = data.args.iter().copied().zip(locations);
        (data.args, data.arg_locations) = located_args.filter(|&(arg, _)| keep(arg)).unzip();
        for arg in removed {
            self.values[arg.index()].def = ValueDef::Nothing;
        }
        self.renumber_args(block, 0);
        Ok(())
    }

    fn renumber_args(&mut self, block: Block, from: usize) {
        let args = &self.blocks[block.index()].args;
        for (index, arg) in args.iter().enumerate().skip(from) {
            self.values[arg.index()].def = ValueDef::Argument(block, index as u32);
        }
    }
}
