//! The memory of a nest's packing buffers. A few KiB are on the stack while the nest runs, and more come from the heap.
//!
//! ```text
//! memref.alloca_scope {           packs = the nest is long enough, and malloc succeeds
//!   buffers; packed nest    =>    if packs { packed nest on views of that memory; free }
//! }                               if !packs { unpacked nest }
//! unpacked nest
//! ```

use terrace_dialects::IfBranch;
use terrace_dialects::affine::For;
use terrace_dialects::arith::{self, AddI, AndI, SubI, XOrI};
use terrace_dialects::memref::{
    Alloca, AllocaScope, AllocaScopeReturn, Dealloc, ExtractAlignedPointerAsIndex, Scratch, View,
};
use terrace_dialects::scf;
use terrace_ir::prelude::*;

use super::pack::CACHE_LINE_BYTES;

/// The most stack that packing takes. Nests share it.
const MAX_STACK_BYTES: i64 = 4096;

/// A scope round a nest, in which [`pack`](super::pack) allocates its buffers.
pub(crate) struct Workspace {
    scope: AllocaScope,
    pub(crate) block: Block,
}

impl Workspace {
    /// Moves `nest`, which has no results, into a new scope.
    pub(crate) fn around(ir: &mut Ir, nest: For) -> Self {
        let builder = &mut Builder::before(ir, nest);
        let scope = AllocaScope::build(builder, &[]);
        let region = scope.body(builder);
        let block = builder.append_block(region, &[]);
        builder.move_op(nest, InsertPoint::End(block));
        AllocaScopeReturn::build(&mut builder.at(InsertPoint::End(block)), &[]);
        Self { scope, block }
    }

    fn buffers(&self, ir: &Ir) -> Vec<Alloca> {
        ir.ops(self.block).filter_map(|op| ir.cast(op)).collect()
    }

    fn bytes(&self, ir: &Ir) -> i64 {
        self.buffers(ir)
            .into_iter()
            .map(|buffer| bytes_of(ir, buffer))
            .sum()
    }

    /// Whether the buffers are small enough to stay where they are.
    pub(crate) fn fits_stack(&self, ir: &Ir) -> bool {
        self.bytes(ir) <= MAX_STACK_BYTES
    }

    /// Takes the buffers from the heap if the `i1` `is_worthwhile` holds. If it does not, or there is no memory,
    /// `unpacked` runs in place of the nest.
    pub(crate) fn move_to_heap(self, ir: &mut Ir, is_worthwhile: Value, unpacked: For) -> Result {
        let builder = &mut Builder::before(ir, self.scope);
        let attempt = scf::If::build(builder, is_worthwhile, &[Type::i1()]);
        let [tried, declined] = [true, false]
            .map(|holds| Op::from(attempt.add_branch(builder, IfBranch::taken_if(holds))));
        builder.set_operand_group(declined, 0, &[is_worthwhile]);

        let has_run = builder.results(attempt)[0];
        let truth = builder
            .materialize(true.to_attr(), Type::i1())
            .expect("`arith` has constants");
        let is_left = XOrI::build(builder, has_run, truth);
        let fallback_end =
            scf::If::build(builder, is_left, &[]).add_branch(builder, IfBranch::Then);
        builder.move_op(unpacked, InsertPoint::Before(fallback_end.into()));

        builder.set_point(InsertPoint::Before(tried));
        let padded_bytes = self.bytes(builder) + CACHE_LINE_BYTES as i64;
        let memory = Scratch::build(
            builder,
            Type::memref(&[Some(padded_bytes)], Type::int(8)),
            &[],
        );
        builder.set_operand_group(tried, 0, &[memory.is_there]);
        let packed_end =
            scf::If::build(builder, memory.is_there, &[]).add_branch(builder, IfBranch::Then);

        builder.set_point(InsertPoint::Before(packed_end.into()));
        self.carve_buffers(builder, memory.buffer)?;
        let scope_end = builder
            .last_op(self.block)
            .expect("a scope has a terminator");
        builder.erase_op(scope_end)?;
        builder.inline_block(self.block, InsertPoint::Before(packed_end.into()), &[]);
        Dealloc::build(builder, memory.buffer);
        builder.erase_op(self.scope)
    }

    /// Replaces the buffers by views of `memory`, from its first whole cache line on.
    fn carve_buffers(&self, builder: &mut Builder<'_>, memory: Value) -> Result {
        let address = ExtractAlignedPointerAsIndex::build(builder, memory);
        let zero = arith::index(builder, 0);
        let negated = SubI::build(builder, zero, address);
        let line_mask = arith::index(builder, CACHE_LINE_BYTES as i64 - 1);
        let first_line = AndI::build(builder, negated, line_mask);

        let mut used = 0;
        for buffer in self.buffers(builder) {
            let distance = arith::index(builder, used);
            let start = AddI::build(builder, first_line, distance);
            let ty = builder.ty(buffer.result(builder));
            let view = View::build(builder, memory, start, &[], ty);
            used += bytes_of(builder, buffer);
            builder.replace_op(buffer, &[view])?;
        }
        Ok(())
    }
}

/// The size of a packing buffer, which is a number of cache lines.
fn bytes_of(ir: &Ir, buffer: Alloca) -> i64 {
    let ty = ir.ty(buffer.result(ir));
    let element_bytes = ty
        .element()
        .and_then(|element| ir.context().size_of(element));
    let (count, bytes) = ty
        .element_count()
        .zip(element_bytes)
        .expect("it holds a fixed number of numbers");
    (count * bytes) as i64
}
