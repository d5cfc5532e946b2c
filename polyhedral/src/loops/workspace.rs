//! The memory of a nest's packing buffers. A few KiB are on the stack while the nest runs, and more
//! come from the heap.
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

/// Buffers start on a cache line of the usual length, in bytes.
const ALIGNMENT: usize = 64;
/// The most stack that packing takes. Nests share it.
const MAX_STACK_BYTES: i64 = 4096;

/// A scope round a nest, in which packing allocates its buffers.
pub(super) struct Workspace {
    scope: AllocaScope,
    block: Block,
    /// A copy of the nest as it was, just before the scope.
    unpacked: For,
}

impl Workspace {
    /// Moves `nest`, which has no results, into a new scope.
    pub(super) fn around(ir: &mut Ir, nest: For) -> Self {
        let builder = &mut Builder::before(ir, nest);
        let unpacked = For::from_op_unchecked(builder.insert_clone(nest, &mut Mapping::default()));
        let scope = AllocaScope::build(builder, &[]);
        let region = scope.body(builder);
        let block = builder.append_block(region, &[]);
        builder.move_op(nest, InsertPoint::End(block));
        AllocaScopeReturn::build(&mut builder.at(InsertPoint::End(block)), &[]);
        Self {
            scope,
            block,
            unpacked,
        }
    }

    /// Gathers the buffers at the start of the scope, and moves them to the heap if they are too
    /// large for the stack. Then `is_worthwhile` builds the `i1` that says whether to ask for memory.
    pub(super) fn finish(
        self,
        ir: &mut Ir,
        is_worthwhile: impl FnOnce(&mut Builder<'_>) -> Value,
    ) -> Result {
        for buffer in self.buffers(ir).into_iter().rev() {
            if ir.first_op(self.block) != Some(buffer.into()) {
                ir.move_op(buffer, InsertPoint::Start(self.block));
            }
        }
        if self.bytes(ir) <= MAX_STACK_BYTES {
            return ir.erase_op(self.unpacked);
        }
        let is_worthwhile = is_worthwhile(&mut Builder::before(ir, self.unpacked));
        self.move_to_heap(ir, is_worthwhile)
    }

    fn buffers(&self, ir: &Ir) -> Vec<Alloca> {
        let ops = ir.descendants(self.scope);
        ops.filter_map(|op| ir.cast(op)).collect()
    }

    fn bytes(&self, ir: &Ir) -> i64 {
        self.buffers(ir)
            .into_iter()
            .map(|buffer| bytes_of(ir, buffer))
            .sum()
    }

    /// Takes the buffers from the heap if the `i1` `is_worthwhile` holds. If it does not, or there
    /// is no memory, the unpacked nest runs.
    fn move_to_heap(self, ir: &mut Ir, is_worthwhile: Value) -> Result {
        let builder = &mut Builder::before(ir, self.scope);
        let attempt = scf::If::build(builder, is_worthwhile, &[Type::i1()]);
        let tried = Op::from(attempt.add_branch(builder, IfBranch::Then));
        let declined = Op::from(attempt.add_branch(builder, IfBranch::Else));
        builder.set_operand_group(declined, 0, &[is_worthwhile]);

        let has_run = builder.results(attempt)[0];
        let truth = builder
            .materialize(true.to_attr(), Type::i1())
            .expect("`arith` has constants");
        let is_left = XOrI::build(builder, has_run, truth);
        let fallback_end =
            scf::If::build(builder, is_left, &[]).add_branch(builder, IfBranch::Then);
        builder.move_op(self.unpacked, InsertPoint::Before(fallback_end.into()));

        builder.set_point(InsertPoint::Before(tried));
        let padded_bytes = self.bytes(builder) + ALIGNMENT as i64;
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
        let line_mask = arith::index(builder, ALIGNMENT as i64 - 1);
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

/// Builds a buffer of that `shape` for each of `values`. It has to be within a [`Workspace`].
pub(super) fn build_buffers(
    builder: &mut Builder<'_>,
    values: &[Value],
    shape: &[i64],
) -> Vec<Value> {
    let shape: Vec<_> = shape.iter().copied().map(Some).collect();
    let mut buffers = Vec::new();
    for &value in values {
        let ty = Type::memref(&shape, builder.ty(value));
        let buffer = Alloca::build(builder, &[], &[], ty);
        let alloca = builder.defined_by::<Alloca>(buffer);
        let alloca = alloca.expect("it was just built");
        alloca.set_alignment(builder, Some(ALIGNMENT as i64));
        buffers.push(buffer);
    }
    buffers
}

/// The room for a packing buffer. It is an odd number of cache lines, so that buffers which are read
/// side by side fall into different sets.
fn bytes_of(ir: &Ir, buffer: Alloca) -> i64 {
    let ty = ir.ty(buffer.result(ir));
    let element = ty.element().expect("it is a memref");
    let bytes = ir.context().size_of(element).expect("it holds numbers");
    let count = ty.element_count().expect("its shape is constant");
    let lines = (count * bytes).div_ceil(ALIGNMENT) | 1;
    (lines * ALIGNMENT) as i64
}
