//! Keeping values in memory where they would cost the allocator too much.
//!
//! regalloc2 works on each value in each block that it is alive in, which is quadratic when very many values cross very
//! many blocks. Few of those could have a register anyway. So each is stored where it is defined, and loaded for each
//! use in another block, and the allocator sees only these short lives.

use terrace_ir::prelude::*;

/// How many pairs of a value and a block that it crosses a function may have for each op, and besides.
const CROSSINGS_PER_OP: usize = 16;
const SPARE_CROSSINGS: usize = 1 << 16;
/// In a function that has more, a value stays out of memory if it crosses no more blocks than this.
const MAX_NEAR: usize = 16;

/// The values to keep in memory, if `order` has too many crossings. A value is taken to cross the blocks from its
/// definition to its last use.
pub(super) fn far_values(ir: &Ir, order: &[Block]) -> Vec<Value> {
    let (mut lives, mut defined, mut op_count) = (SideTable::<Value, std::ops::Range<usize>>::default(), Vec::new(), 0);
    for (position, &block) in order.iter().enumerate() {
        let params = if position == 0 { &[] } else { ir.args(block) };
        for &value in params.iter().chain(ir.ops(block).flat_map(|op| ir.results(op))) {
            lives[value].start = position;
            defined.push(value);
        }
        for op in ir.ops(block) {
            ir.operands(op).iter().for_each(|&value| lives[value].end = position);
            op_count += 1;
        }
    }
    let crossings: usize = defined.iter().map(|&value| lives[value].len()).sum();
    let is_too_many = crossings > SPARE_CROSSINGS + CROSSINGS_PER_OP * op_count;
    defined.retain(|&value| is_too_many && lives[value].len() > MAX_NEAR);
    defined
}
