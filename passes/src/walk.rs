//! Walks that several passes share. Each returns a snapshot, so the caller may edit as it goes.

use terrace_ir::{Block, Dominance, Ir, Op, Region, Trait};

/// Every op within the root, each before those that it contains.
pub(crate) fn ops(ir: &Ir) -> Vec<Op> {
    ir.descendants(ir.root()).collect()
}

/// Every region, each before those within it.
pub(crate) fn regions(ir: &Ir) -> Vec<Region> {
    std::iter::once(ir.root())
        .chain(ir.descendants(ir.root()))
        .flat_map(|op| ir.regions(op))
        .copied()
        .collect()
}

/// Every block, region by region.
pub(crate) fn blocks(ir: &Ir) -> Vec<Block> {
    regions(ir)
        .into_iter()
        .flat_map(|region| ir.blocks(region))
        .collect()
}

/// Every op that can run, in a pre-order of the dominator trees: all that an op dominates follows it without a gap.
pub(crate) fn ops_by_dominance(ir: &Ir) -> Vec<Op> {
    enum Step {
        Block(Block),
        Op(Op),
    }
    let dominance = ir.analysis::<Dominance>();
    let entries = |op: Op| {
        ir.regions(op)
            .iter()
            .rev()
            .filter_map(|&region| ir.entry_block(region))
            .map(Step::Block)
    };
    let (mut order, mut pending) = (Vec::new(), Vec::from_iter(entries(ir.root())));
    while let Some(step) = pending.pop() {
        match step {
            Step::Block(block) => {
                pending.extend(
                    dominance
                        .children(block)
                        .iter()
                        .rev()
                        .copied()
                        .map(Step::Block),
                );
                pending.extend(ir.first_op(block).map(Step::Op));
            }
            Step::Op(op) => {
                order.push(op);
                pending.extend(ir.next_op(op).map(Step::Op).into_iter().chain(entries(op)));
            }
        }
    }
    order
}

/// The entry block of the outermost region whose values `op` may use.
pub(crate) fn outermost_entry(ir: &Ir, mut op: Op) -> Option<Block> {
    loop {
        let parent = ir.parent_op(op)?;
        if parent == ir.root()
            || ir.has_trait(parent, Trait::Isolated)
            || !ir.kind(parent).is_registered()
        {
            return ir.entry_block(ir.parent_region(ir.parent_block(op)?)?);
        }
        op = parent;
    }
}
