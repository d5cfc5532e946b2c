//! Keeping values in memory where they would cost the allocator too much.
//!
//! regalloc2 works on each value in each block that it is alive in, which is quadratic when very many values cross very
//! many blocks. So is coalescing a value that very many blocks read. Such a value is stored where it is defined and
//! loaded in each other block that reads it, and the allocator sees only these short lives.

use terrace_ir::prelude::*;

/// How many pairs of a value and a block that it crosses a function may have for each op, and besides.
const CROSSINGS_PER_OP: usize = 16;
const SPARE_CROSSINGS: usize = 1 << 16;
/// In a function that has more, a value stays out of memory if it crosses no more blocks than this.
const MAX_NEAR: usize = 16;
/// In any function, the most blocks that may read a value from a register.
const MAX_READERS: usize = 512;

#[derive(Default)]
struct Life {
    /// The positions of the blocks from the definition to the last use, all of which it is taken to cross.
    blocks: std::ops::Range<usize>,
    readers: usize,
}

/// The values to keep in memory when the blocks are in this order.
pub(super) fn far_values(ir: &Ir, order: &[Block]) -> Vec<Value> {
    let (mut lives, mut defined, mut op_count) = (SideTable::<Value, Life>::default(), Vec::new(), 0);
    for (position, &block) in order.iter().enumerate() {
        let params = if position == 0 { &[] } else { ir.args(block) };
        for &value in params.iter().chain(ir.ops(block).flat_map(|op| ir.results(op))) {
            lives[value].blocks.start = position;
            defined.push(value);
        }
        for op in ir.ops(block) {
            for &value in ir.operands(op) {
                let life = &mut lives[value];
                life.readers += usize::from(std::mem::replace(&mut life.blocks.end, position) != position);
            }
            op_count += 1;
        }
    }
    let crossings: usize = defined.iter().map(|&value| lives[value].blocks.len()).sum();
    let is_too_many = crossings > SPARE_CROSSINGS + CROSSINGS_PER_OP * op_count;
    defined.retain(|&value| is_too_many && lives[value].blocks.len() > MAX_NEAR || lives[value].readers > MAX_READERS);
    defined
}
