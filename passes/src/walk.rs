//! Walks that several passes share. Each returns a snapshot, so the caller may edit as it goes.

use terrace_ir::{Block, Dominance, Ir, Op, Region, Trait, Value};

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

/// Every op that can run, in a pre-order of the dominator trees: all that an op dominates follows
/// it without a gap.
pub(crate) fn ops_by_dominance(ir: &Ir) -> Vec<Op> {
    enum Step {
        Block(Block),
        Op(Op),
    }

    let dominance = ir.analysis::<Dominance>();
    let entries = |op: Op| {
        let regions = ir.regions(op).iter().rev();
        regions.filter_map(|&region| ir.entry_block(region))
    };
    let mut order = Vec::new();
    let mut pending: Vec<Step> = entries(ir.root()).map(Step::Block).collect();
    while let Some(step) = pending.pop() {
        match step {
            Step::Block(block) => {
                for &child in dominance.children(block).iter().rev() {
                    pending.push(Step::Block(child));
                }
                pending.extend(ir.first_op(block).map(Step::Op));
            }
            Step::Op(op) => {
                order.push(op);
                pending.extend(ir.next_op(op).map(Step::Op));
                pending.extend(entries(op).map(Step::Block));
            }
        }
    }
    order
}

/// The arguments of `block`, and then the results of its ops.
pub(crate) fn values_defined_in(ir: &Ir, block: Block) -> Vec<Value> {
    let results = ir.ops(block).flat_map(|op| ir.results(op));
    ir.args(block).iter().chain(results).copied().collect()
}

/// The block of `region` that holds `op`, at any depth.
pub(crate) fn enclosing_block(ir: &Ir, region: Region, op: Op) -> Option<Block> {
    std::iter::once(op)
        .chain(ir.ancestors(op))
        .filter_map(|op| ir.parent_block(op))
        .find(|&block| ir.parent_region(block) == Some(region))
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
