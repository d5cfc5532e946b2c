//! Control-flow graphs and dominator trees, for every region of an [`Ir`] at once.

use smallvec::{SmallVec, smallvec};

use crate::{Analysis, Block, Ir, Op, Region, SideTable, Trait, Value, ValueDef};

/// One way into a block: a terminator and the position of the block among its successors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The block that the edge leaves.
    pub from: Block,
    /// That block's terminator.
    pub branch: Op,
    /// The position among the terminator's successors.
    pub index: usize,
}

/// The edges into each block, and an order of each region's blocks.
#[derive(Default)]
pub struct ControlFlow {
    predecessors: SideTable<Block, SmallVec<[Edge; 2]>>,
    orders: SideTable<Region, SmallVec<[Block; 4]>>,
    /// Where each reachable block is in its region's order.
    positions: SideTable<Block, Option<u32>>,
}

impl ControlFlow {
    /// The edges into `block`, from unreachable blocks too.
    pub fn predecessors(&self, block: Block) -> &[Edge] {
        &self.predecessors[block]
    }

    /// The reachable blocks of `region`, each before its successors except along back edges.
    pub fn reverse_post_order(&self, region: Region) -> &[Block] {
        &self.orders[region]
    }

    /// Whether control can get from its region's entry to `block`.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.positions[block].is_some()
    }

    fn add_region(&mut self, ir: &Ir, region: Region) {
        for from in ir.blocks(region) {
            let Some(branch) = ir.last_op(from) else {
                continue;
            };
            for (index, &target) in ir.successors(branch).iter().enumerate() {
                self.predecessors[target].push(Edge {
                    from,
                    branch,
                    index,
                });
            }
        }
        let Some(entry) = ir.entry_block(region) else {
            return;
        };
        let mut order = self.post_order(ir, entry);
        order.reverse();
        for (position, &block) in order.iter().enumerate() {
            self.positions[block] = Some(position as u32);
        }
        self.orders[region] = order;
    }

    /// A depth-first search without recursion. It marks each block that it visits by giving it a
    /// provisional position.
    fn post_order(&mut self, ir: &Ir, entry: Block) -> SmallVec<[Block; 4]> {
        let mut order = SmallVec::new();
        let mut path: SmallVec<[_; 16]> = smallvec![(entry, ir.block_successors(entry))];
        self.positions[entry] = Some(0);
        while let Some((block, remaining_successors)) = path.last_mut() {
            let Some(&next) = remaining_successors.split_off_last() else {
                order.push(*block);
                path.pop();
                continue;
            };
            if self.positions[next].is_none() {
                self.positions[next] = Some(0);
                path.push((next, ir.block_successors(next)));
            }
        }
        order
    }
}

fn all_regions(ir: &Ir) -> impl Iterator<Item = Region> {
    ir.descendants(ir.root())
        .chain([ir.root()])
        .flat_map(|op| ir.regions(op))
        .copied()
}

impl Analysis for ControlFlow {
    fn compute(ir: &Ir) -> Self {
        let mut flow = Self {
            predecessors: ir.block_table(),
            positions: ir.block_table(),
            ..Self::default()
        };
        for region in all_regions(ir) {
            flow.add_region(ir, region);
        }
        flow
    }
}

#[derive(Default)]
struct TreeNode {
    parent: Option<Block>,
    children: SmallVec<[Block; 4]>,
    /// The pre-order numbers of the block's subtree; empty for an unreachable block.
    subtree: std::ops::Range<u32>,
}

/// Which blocks and values are sure to have been reached before which others.
#[derive(Default)]
pub struct Dominance {
    tree: SideTable<Block, TreeNode>,
    op_positions: SideTable<Op, u32>,
}

impl Dominance {
    /// The block's immediate dominator within its region.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.tree[block].parent
    }

    /// The blocks whose immediate dominator this is, in reverse post-order.
    pub fn children(&self, block: Block) -> &[Block] {
        &self.tree[block].children
    }

    /// Whether every path to `block` passes `dominator`. Both are in one region; all dominate an
    /// unreachable block.
    pub fn block_dominates(&self, dominator: Block, block: Block) -> bool {
        let subtree = &self.tree[block].subtree;
        subtree.is_empty() || self.tree[dominator].subtree.contains(&subtree.start)
    }

    /// Whether `first` comes before `second` in the text.
    pub fn precedes(&self, first: Op, second: Op) -> bool {
        self.op_positions[first] < self.op_positions[second]
    }

    /// Whether `value` is available to `user`.
    pub fn value_dominates(&self, ir: &Ir, value: Value, user: Op) -> bool {
        let Some(defining_block) = ir.defining_block(value) else {
            return false;
        };
        let region = ir.parent_region(defining_block);
        // A use within an op's regions counts as a use by that op.
        let mut enclosing = std::iter::once(user)
            .chain(ir.ancestors(user))
            .filter_map(|op| Some((op, ir.parent_block(op)?)));
        let Some((user, block)) = enclosing.find(|&(_, block)| ir.parent_region(block) == region)
        else {
            return false;
        };
        match ir.def(value) {
            ValueDef::Result(definition, _) if block == defining_block => {
                let allows_any_order = |owner| {
                    ir.has_trait(owner, Trait::GraphRegions) || !ir.kind(owner).is_registered()
                };
                let is_unreachable = || self.tree[block].subtree.is_empty();
                self.precedes(definition, user)
                    || is_unreachable()
                    || ir.block_owner(block).is_some_and(allows_any_order)
            }
            _ => self.block_dominates(defining_block, block),
        }
    }

    fn add_region(&mut self, flow: &ControlFlow, order: &[Block]) {
        if let [only] = *order {
            self.tree[only].subtree = 0..1;
            return;
        }
        let parents = immediate_dominators(flow, order);
        let mut sizes = vec![1; order.len()];
        for node in (1..order.len()).rev() {
            sizes[parents[node]] += sizes[node];
        }
        // Where each node's next child starts. A parent always comes before its children in
        // `order`.
        let mut next_free = vec![0; order.len()];
        for (node, &block) in order.iter().enumerate() {
            let start = next_free[parents[node]];
            next_free[parents[node]] += sizes[node];
            next_free[node] = start + 1;
            self.tree[block].subtree = start..start + sizes[node];
            if node > 0 {
                self.tree[block].parent = Some(order[parents[node]]);
                self.tree[order[parents[node]]].children.push(block);
            }
        }
    }
}

/// The iterative algorithm of Cooper, Harvey and Kennedy, on positions in the reverse post-order.
fn immediate_dominators(flow: &ControlFlow, order: &[Block]) -> Vec<usize> {
    const UNKNOWN: usize = usize::MAX;
    let mut parents = vec![UNKNOWN; order.len()];
    parents[0] = 0;
    let mut predecessors = Vec::new();
    let mut changed = true;
    while changed {
        changed = false;
        for (node, &block) in order.iter().enumerate().skip(1) {
            for edge in flow.predecessors(block) {
                if let Some(from) = flow.positions[edge.from]
                    && parents[from as usize] != UNKNOWN
                {
                    predecessors.push(from as usize);
                }
            }
            // Deepest first, so that a block with many predecessors climbs the tree once.
            predecessors.sort_unstable_by(|a, b| b.cmp(a));
            let dominator = predecessors
                .drain(..)
                .reduce(|a, b| common_ancestor(&parents, a, b))
                .expect("a reachable block has an earlier predecessor");
            changed |= parents[node] != dominator;
            parents[node] = dominator;
        }
    }
    parents
}

/// The nearest common ancestor of two nodes, in a tree whose parents have lower numbers.
fn common_ancestor(parents: &[usize], mut a: usize, mut b: usize) -> usize {
    while a != b {
        if a > b {
            a = parents[a];
        } else {
            b = parents[b];
        }
    }
    a
}

impl Analysis for Dominance {
    fn compute(ir: &Ir) -> Self {
        let flow = ir.analysis::<ControlFlow>();
        let mut dominance = Self {
            tree: ir.block_table(),
            op_positions: ir.op_table(),
        };
        let ops = std::iter::once(ir.root()).chain(ir.descendants(ir.root()));
        for (position, op) in ops.enumerate() {
            dominance.op_positions[op] = position as u32;
            for &region in ir.regions(op) {
                let order = flow.reverse_post_order(region);
                if !order.is_empty() {
                    dominance.add_region(&flow, order);
                }
            }
        }
        dominance
    }
}
