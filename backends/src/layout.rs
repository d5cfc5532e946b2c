//! The order of a function's blocks, in any dialect of branches.

use terrace_dialects::cfg::branch_weights;
use terrace_ir::prelude::*;
use terrace_passes::analysis::NaturalLoops;

/// An edge that is taken less often than once in this many times leads to cold code.
const COLD_RATIO: i64 = 32;

/// Orders blocks so that the common path falls through.
///
/// Branches skip blocks that only jump. Each loop is contiguous, and is tested at its bottom. Blocks that branch
/// weights make rare come last.
#[pass("layout-blocks", on = function)]
pub(crate) struct LayoutBlocks {}

impl Pass for LayoutBlocks {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        skip_empty_blocks(ir);
        erase_unreachable_blocks(ir)?;
        let cold = cold_blocks(ir);
        let (rare, mut order): (Vec<_>, Vec<_>) = loop_order(ir).into_iter().partition(|&block| cold[block]);
        rotate_forked_loops(ir, &mut order);
        rotate_loops(ir, &mut order);
        for block in order.into_iter().chain(rare) {
            ir.move_block(block, body_of(ir), None);
        }
        Ok(())
    }
}

/// The region of the function.
pub(crate) fn body_of(ir: &Ir) -> Region {
    ir.regions(ir.root())[0]
}

pub(crate) fn erase_unreachable_blocks(ir: &mut Ir) -> Result {
    let flow = ir.analysis::<ControlFlow>();
    let unreachable: Vec<Block> = ir.blocks(body_of(ir)).filter(|&block| !flow.is_reachable(block)).collect();
    ir.erase_blocks(&unreachable)
}

/// The reachable blocks with each loop in one piece. A block comes after those that dominate it.
pub(crate) fn loop_order(ir: &Ir) -> Vec<Block> {
    let (flow, loops) = (ir.analysis::<ControlFlow>(), ir.analysis::<NaturalLoops>());
    let mut members = SideTable::<Block, Vec<Block>>::default();
    let mut pending = Vec::new();
    for &block in flow.reverse_post_order(body_of(ir)).iter().rev() {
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
pub(crate) fn inner_loop_tops(ir: &Ir) -> SideTable<Block, bool> {
    let loops = ir.analysis::<NaturalLoops>();
    let (mut is_settled, mut tops) = (SideTable::<Block, bool>::default(), SideTable::default());
    loops.headers().iter().filter_map(|&header| loops.parent(header)).for_each(|outer| is_settled[outer] = true);
    for block in ir.blocks(body_of(ir)) {
        tops[block] = loops.innermost(block).is_some_and(|header| !std::mem::replace(&mut is_settled[header], true));
    }
    tops
}

/// Marks the blocks that hardly ever run.
pub(crate) fn cold_blocks(ir: &Ir) -> SideTable<Block, bool> {
    let flow = ir.analysis::<ControlFlow>();
    let order = flow.reverse_post_order(body_of(ir));
    let (mut is_warm, mut is_cold) = (SideTable::<Block, bool>::default(), SideTable::default());
    let loops = ir.analysis::<NaturalLoops>();
    is_warm[order[0]] = true;
    for &block in order {
        let Some(branch) = ir.terminator(block) else { continue };
        is_cold[block] = !is_warm[block];
        let weights = branch_weights(ir, branch).unwrap_or_default();
        let total: i64 = weights.iter().map(|&weight| i64::from(weight)).sum();
        for (index, &target) in ir.successors(branch).iter().enumerate() {
            // However seldom a loop is left, it is left as often as it is entered.
            let leaves_loop = loops.innermost(block).is_some_and(|header| !loops.contains(header, target));
            let is_rare = weights.get(index).is_some_and(|&weight| i64::from(weight) * COLD_RATIO < total);
            is_warm[target] |= !is_cold[block] && (leaves_loop || !is_rare);
        }
    }
    is_cold
}

/// Where `block` goes, if it does nothing else.
fn forwarded(ir: &Ir, block: Block) -> Option<Block> {
    let jump = ir.first_op(block).filter(|&op| ir.operands(op).is_empty() && ir.args(block).is_empty())?;
    ir.has_trait(jump, Trait::Jump).then(|| ir.successors(jump)[0])
}

fn skip_empty_blocks(ir: &mut Ir) {
    let flow = ir.analysis::<ControlFlow>();
    // In post-order a block's own jump has been shortened already, so one step reaches the end of a chain.
    for &block in flow.reverse_post_order(body_of(ir)).iter().rev() {
        if let Some(target) = forwarded(ir, block) {
            for edge in flow.predecessors(block) {
                ir.set_successor(edge.branch, edge.index, target.into());
            }
        }
    }
}

/// Where two paths of an inner loop jump back to its header, puts the later one before the header to fall into it. Each
/// then takes one branch in an iteration.
fn rotate_forked_loops(ir: &Ir, order: &mut [Block]) {
    let loops = ir.analysis::<NaturalLoops>();
    for run in order.chunk_by_mut(|&first, &second| loops.innermost(first) == loops.innermost(second)) {
        let (header, last) = (run[0], run.len() - 1);
        let jumps_back = |&block: &Block| ir.block_successors(block) == [header];
        if loops.innermost(header) == Some(header)
            && jumps_back(&run[last])
            && let Some(earlier) = run[..last].iter().rposition(jumps_back)
        {
            run.rotate_left(earlier + 1);
        }
    }
}

/// Moves a header that tests for the exit behind the block that jumps back to it, saving a jump in each iteration.
fn rotate_loops(ir: &Ir, order: &mut Vec<Block>) {
    let loops = ir.analysis::<NaturalLoops>();
    let mut follower = SideTable::<Block, Option<Block>>::default();
    let mut is_moved = SideTable::<Block, bool>::default();
    let mut is_fallen_into = SideTable::<Block, bool>::default();
    order.windows(2).for_each(|pair| is_fallen_into[pair[1]] = loops.innermost(pair[0]) == Some(pair[1]));
    for (position, &latch) in order.iter().enumerate() {
        let &[header] = ir.block_successors(latch) else { continue };
        let is_inside = |block: &Block| loops.contains(header, *block);
        let is_last = is_inside(&latch) && !order.get(position + 1).is_some_and(is_inside);
        // With the header in the middle of its loop, a path falls into it already.
        if is_last && !is_fallen_into[header] && !ir.block_successors(header).iter().all(is_inside) {
            (follower[latch], is_moved[header]) = (Some(header), true);
        }
    }
    let staying = order.iter().filter(|&&block| !is_moved[block]);
    *order = staying.flat_map(|&block| std::iter::once(block).chain(follower[block])).collect();
}
