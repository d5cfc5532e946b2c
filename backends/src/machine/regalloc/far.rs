//! Keeping values in memory where they would cost the allocator too much.
//!
//! regalloc2 works on each value in each block that it is alive in, which is quadratic when very many values cross very
//! many blocks. So is coalescing a value that very many blocks read. Such a value is stored where it is defined and
//! loaded in each other block that reads it, and the allocator sees only these short live ranges.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use crate::machine::block_positions;

/// A crossing is a value that is live through a block. A function may have so many for each op.
const CROSSINGS_PER_OP: usize = 16;
/// Any function may have so many more.
const SPARE_CROSSINGS: usize = 1 << 16;
/// In a function that has more, a value stays out of memory if it crosses no more blocks than this.
const MAX_NEAR: usize = 16;
/// In any function, the most blocks that may read a value from a register.
const MAX_READERS: usize = 512;

#[derive(Default)]
struct LiveRange {
    /// The positions of the blocks from the definition to the last use, all of which it is taken to cross.
    blocks: std::ops::Range<usize>,
    readers: usize,
}

/// The values to keep in memory when the blocks are in this order, each with the number of its slot.
pub(super) fn far_slots(ir: &Ir, order: &[Block]) -> FxHashMap<Value, usize> {
    let mut ranges = SideTable::<Value, LiveRange>::default();
    let mut defined = Vec::new();
    let mut op_count = 0;
    for (position, &block) in order.iter().enumerate() {
        let params = if position == 0 { &[] } else { ir.args(block) };
        for &value in params
            .iter()
            .chain(ir.ops(block).flat_map(|op| ir.results(op)))
        {
            ranges[value].blocks.start = position;
            defined.push(value);
        }
        for op in ir.ops(block) {
            for &value in ir.operands(op) {
                let range = &mut ranges[value];
                if range.blocks.end != position {
                    range.blocks.end = position;
                    range.readers += 1;
                }
            }
            op_count += 1;
        }
    }
    let crossings: usize = defined
        .iter()
        .map(|&value| ranges[value].blocks.len())
        .sum();
    let is_too_many = crossings > SPARE_CROSSINGS + CROSSINGS_PER_OP * op_count;
    defined.retain(|&value| {
        is_too_many && ranges[value].blocks.len() > MAX_NEAR || ranges[value].readers > MAX_READERS
    });
    share_slots(&defined, &ranges, &cycle_ends(ir, order))
}

/// For each position in `order`, the position of the last block of the loops around it, or itself
/// if it is in none.
fn cycle_ends(ir: &Ir, order: &[Block]) -> Vec<usize> {
    let positions = block_positions(order.iter().copied());
    let mut ends: Vec<usize> = (0..order.len()).collect();
    for (position, &block) in order.iter().enumerate() {
        for &next in ir.block_successors(block) {
            ends[positions[next]] = ends[positions[next]].max(position);
        }
    }
    // First one step back, from anywhere; then any number of steps.
    for position in 1..ends.len() {
        ends[position] = ends[position].max(ends[position - 1]);
    }
    for position in (0..ends.len()).rev() {
        ends[position] = ends[ends[position]];
    }
    ends
}

/// Linear scan over `values`, which are in the order of their definitions. One that is last read in a loop keeps its
/// slot to the end of the outermost loop.
fn share_slots(
    values: &[Value],
    ranges: &SideTable<Value, LiveRange>,
    cycle_ends: &[usize],
) -> FxHashMap<Value, usize> {
    let mut slots = FxHashMap::default();
    let mut busy_until = BinaryHeap::<Reverse<(usize, usize)>>::new();
    for &value in values {
        let blocks = &ranges[value].blocks;
        let slot = match busy_until.peek() {
            Some(&Reverse((end, slot))) if end < blocks.start => {
                busy_until.pop();
                slot
            }
            _ => busy_until.len(),
        };
        busy_until.push(Reverse((cycle_ends[blocks.end.max(blocks.start)], slot)));
        slots.insert(value, slot);
    }
    slots
}
