//! What the back ends ask of a function's blocks, in any dialect of branches.

use terrace_dialects::cfg::{WEIGHTS_ATTR, branch_weights};
use terrace_dialects::machine::Instruction;
use terrace_ir::prelude::*;
use terrace_passes::analysis::NaturalLoops;

/// An edge that is taken less often than once in this many times leads to cold code.
const COLD_RATIO: i64 = 32;

/// The position of each block in `order`.
pub fn block_positions(order: impl IntoIterator<Item = Block>) -> SideTable<Block, usize> {
    let mut positions = SideTable::default();
    for (position, block) in order.into_iter().enumerate() {
        positions[block] = position;
    }
    positions
}

/// Builds an instruction on machine registers, with the successors and branch weights of `old`.
pub fn build_in_place_of(builder: &mut Builder<'_>, inst: &impl Instruction, old: Op) {
    let successors = builder.successors(old).iter().map(|&block| block.into());
    let successors = successors.collect();
    let new = inst.build(builder, successors);
    if let Some(weights) = builder.attr(old, WEIGHTS_ATTR) {
        builder.set_attr(new, WEIGHTS_ATTR, weights);
    }
}

/// The reachable blocks with each loop in one piece. A block comes after those that dominate it.
pub(super) fn loop_order(ir: &Ir) -> Vec<Block> {
    let flow = ir.analysis::<ControlFlow>();
    let loops = ir.analysis::<NaturalLoops>();
    let mut members = SideTable::<Block, Vec<Block>>::default();
    let mut pending = Vec::new();
    for &block in flow.reverse_post_order(ir.body_region()).iter().rev() {
        match loops.around(block).find(|&header| header != block) {
            Some(header) => members[header].push(block),
            None => pending.push(block),
        }
    }
    let mut order = Vec::new();
    while let Some(block) = pending.pop() {
        order.push(block);
        pending.extend(&members[block]);
    }
    order
}

/// Marks the first block, in the present order, of each loop that has no other inside it.
pub fn inner_loop_tops(ir: &Ir) -> SideTable<Block, bool> {
    let loops = ir.analysis::<NaturalLoops>();
    let mut has_top = SideTable::<Block, bool>::default();
    let mut is_top = SideTable::default();
    for block in ir.blocks(ir.body_region()) {
        if let Some(header) = loops.innermost(block)
            && loops.is_innermost(header)
            && !has_top[header]
        {
            has_top[header] = true;
            is_top[block] = true;
        }
    }
    is_top
}

/// Marks the blocks that hardly ever run.
pub(super) fn cold_blocks(ir: &Ir) -> SideTable<Block, bool> {
    let flow = ir.analysis::<ControlFlow>();
    let loops = ir.analysis::<NaturalLoops>();
    let order = flow.reverse_post_order(ir.body_region());
    let mut is_warm = SideTable::<Block, bool>::default();
    let mut is_cold = SideTable::default();
    is_warm[order[0]] = true;
    for &block in order {
        let Some(branch) = ir.terminator(block) else {
            continue;
        };
        is_cold[block] = !is_warm[block];
        let weights = branch_weights(ir, branch).unwrap_or_default();
        let total: i64 = weights.iter().map(|&weight| i64::from(weight)).sum();
        for (index, &target) in ir.successors(branch).iter().enumerate() {
            // However seldom a loop is left, it is left as often as it is entered.
            let leaves_loop = loops
                .innermost(block)
                .is_some_and(|header| !loops.contains(header, target));
            let is_rare = weights
                .get(index)
                .is_some_and(|&weight| i64::from(weight) * COLD_RATIO < total);
            is_warm[target] |= !is_cold[block] && (leaves_loop || !is_rare);
        }
    }
    is_cold
}
