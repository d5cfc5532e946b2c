//! Iterative backward reachability: how far up from some uses can one go before a barrier is in the
//! way?
//!
//! It finds the earliest places for the op that ends a lifetime, such as a `free`. The work has
//! three steps: [`discover`](BackwardReachability::discover) the blocks that matter, optionally
//! [visit](BackwardReachability::visit_depth_first) their ops to add barriers, and
//! [`solve`](BackwardReachability::solve) a gen/kill problem over them.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_ir::prelude::*;

/// Finds the points from which every path gets to a use before it gets to a barrier.
///
/// The definition and the uses are barriers too, so each use that runs is matched by exactly one of
/// the [`Barriers`] that comes before it. A loop with no barrier in it is passed. Only blocks
/// between the definition and the uses are looked at.
pub struct BackwardReachability<'a, F> {
    ir: &'a Ir,
    flow: &'a ControlFlow,
    definition: Value,
    uses: Vec<Op>,
    is_barrier: F,
    /// The uses, the definition, the added barriers and those found so far.
    stops: FxHashSet<Op>,
    /// Where the walk up from each use ends within its block; `None` is the start.
    use_stops: FxHashMap<Op, Option<Op>>,
    /// The blocks whose start is reached from a use within them.
    gens: FxHashSet<Block>,
    /// The blocks whose end may be reached, in the order of their discovery.
    discovered: Vec<Block>,
    /// The last stop of each of those.
    kills: FxHashMap<Block, Option<Op>>,
}

/// Where the reached region begins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Barriers {
    /// Just after each of these. One may be a terminator, after which the successors are reached.
    pub ops: Vec<Op>,
    /// At the start of each of these.
    pub blocks: Vec<Block>,
    /// On each of these, whose target has other ways in that are reached.
    pub edges: Vec<Edge>,
}

impl<'a, F: FnMut(Op) -> bool> BackwardReachability<'a, F> {
    /// Discovers all that may be reached. `definition` has to dominate `uses`, which are directly
    /// in its region.
    pub fn discover(
        ir: &'a Ir,
        flow: &'a ControlFlow,
        definition: Value,
        uses: &[Op],
        is_barrier: F,
    ) -> Self {
        let stops = uses
            .iter()
            .copied()
            .chain(ir.defining_op(definition))
            .collect();

        let mut this = Self {
            ir,
            flow,
            definition,
            uses: uses.to_vec(),
            is_barrier,
            stops,
            use_stops: FxHashMap::default(),
            gens: FxHashSet::default(),
            discovered: Vec::new(),
            kills: FxHashMap::default(),
        };
        let mut entered = Vec::new();
        for &user in uses {
            let stop = this.stop_from(ir.prev_op(user));
            this.use_stops.insert(user, stop);
            if stop.is_none() {
                entered.extend(ir.parent_block(user));
            }
        }
        this.gens.extend(&entered);
        while let Some(block) = entered.pop() {
            for edge in this.incoming_edges(block) {
                if !this.kills.contains_key(&edge.from) {
                    let stop = this.stop_from(ir.last_op(edge.from));
                    this.kills.insert(edge.from, stop);
                    this.discovered.push(edge.from);
                    if stop.is_none() {
                        entered.push(edge.from);
                    }
                }
            }
        }
        this
    }

    /// The first barrier at or above `start` in its block.
    fn stop_from(&mut self, start: Option<Op>) -> Option<Op> {
        let stop =
            upwards(self.ir, start).find(|&op| self.stops.contains(&op) || (self.is_barrier)(op));
        self.stops.extend(stop);
        stop
    }

    fn is_defining_block(&self, block: Block) -> bool {
        self.ir.defining_block(self.definition) == Some(block)
    }

    fn incoming_edges(&self, block: Block) -> impl Iterator<Item = Edge> + use<'a, F> {
        let flow = self.flow;
        let edges = if self.is_defining_block(block) {
            &[]
        } else {
            flow.predecessors(block)
        };
        edges
            .iter()
            .copied()
            .filter(move |edge| flow.is_reachable(edge.from))
    }

    /// Makes `op` a barrier too.
    pub fn add_barrier(&mut self, op: Op) {
        let ir = self.ir;
        let is_new = self.stops.insert(op);
        let Some(block) = ir.parent_block(op) else {
            return;
        };
        if !is_new {
            return;
        }

        // It cuts short the walk that comes up from the next stop below, or from the block's end.
        let mut below = std::iter::successors(ir.next_op(op), |&op| ir.next_op(op));
        match below.find(|op| self.stops.contains(op)) {
            Some(next) => {
                if let Some(stop) = self.use_stops.get_mut(&next)
                    && stop.replace(op).is_none()
                {
                    self.gens.remove(&block);
                }
            }
            None => {
                if let Some(kill) = self.kills.get_mut(&block) {
                    *kill = Some(op);
                }
            }
        }
    }

    /// Whether `block` was discovered and has no barrier.
    fn is_transparent(&self, block: Block) -> bool {
        self.kills.get(&block) == Some(&None)
    }

    /// Whether control that enters `block` is in the region, given the blocks whose end is.
    fn is_entered(&self, block: Block, exits: &FxHashSet<Block>) -> bool {
        self.gens.contains(&block) || self.is_transparent(block) && exits.contains(&block)
    }

    fn leads_only_to_uses(&self, block: Block, exits: &FxHashSet<Block>) -> bool {
        self.ir
            .block_successors(block)
            .iter()
            .all(|&next| !self.is_defining_block(next) && self.is_entered(next, exits))
    }

    /// The pessimistic pass: shows `visit` each op that may be passed, once, from the uses up.
    ///
    /// Its second argument says whether the op is passed even if no loop is, by the barriers so
    /// far. It may push ops, which become barriers.
    pub fn visit_depth_first(&mut self, mut visit: impl FnMut(Op, bool, &mut Vec<Op>)) {
        enum Step {
            Enter(Block),
            Leave(Block),
        }

        let ir = self.ir;
        for user in self.uses.clone() {
            self.visit_upwards(ir.prev_op(user), |op, added| visit(op, true, added));
        }

        let mut seen = FxHashSet::default();
        let mut exits = FxHashSet::default();
        let mut pending: Vec<Step> = self.discovered.iter().copied().map(Step::Enter).collect();
        while let Some(step) = pending.pop() {
            match step {
                Step::Enter(block) => {
                    if !self.kills.contains_key(&block) || !seen.insert(block) {
                        continue;
                    }
                    pending.push(Step::Leave(block));
                    for &next in ir.block_successors(block) {
                        if self.is_transparent(next) {
                            pending.push(Step::Enter(next));
                        }
                    }
                }
                Step::Leave(block) => {
                    let is_certain = self.leads_only_to_uses(block, &exits);
                    self.visit_upwards(ir.last_op(block), |op, added| visit(op, is_certain, added));
                    if is_certain {
                        exits.insert(block);
                    }
                }
            }
        }
    }

    /// Visits the ops from `start` up to the first barrier, counting those that `visit` adds.
    fn visit_upwards(&mut self, start: Option<Op>, mut visit: impl FnMut(Op, &mut Vec<Op>)) {
        for op in upwards(self.ir, start) {
            if self.stops.contains(&op) {
                return;
            }
            let mut added = Vec::new();
            visit(op, &mut added);
            for barrier in added {
                self.add_barrier(barrier);
            }
            if self.stops.contains(&op) {
                return;
            }
        }
    }

    /// Propagates to the fixed point, and says where the region begins.
    pub fn solve(&self) -> Barriers {
        let exits = self.reached_exits();
        let mut barriers = Barriers::default();
        let mut add = |block: Block, stop: Option<Op>| {
            let is_outside = |edge: &Edge| !exits.contains(&edge.from);
            if let Some(op) = stop {
                barriers.ops.push(op);
            } else if self.incoming_edges(block).all(|edge| is_outside(&edge)) {
                barriers.blocks.push(block);
            } else {
                let entries = self.incoming_edges(block).filter(is_outside);
                barriers.edges.extend(entries);
            }
        };
        for user in &self.uses {
            if let Some(block) = self.ir.parent_block(*user) {
                add(block, self.use_stops[user]);
            }
        }
        for block in &self.discovered {
            if exits.contains(block) {
                add(*block, self.kills[block]);
            }
        }
        barriers
    }

    /// The blocks whose end is in the region. All that were discovered are, until that is
    /// disproved.
    fn reached_exits(&self) -> FxHashSet<Block> {
        let mut exits: FxHashSet<Block> = self.discovered.iter().copied().collect();
        let mut disproved = self.discovered.clone();
        disproved.retain(|&block| !self.leads_only_to_uses(block, &exits));
        while let Some(block) = disproved.pop() {
            if exits.remove(&block) && !self.gens.contains(&block) {
                disproved.extend(self.incoming_edges(block).map(|edge| edge.from));
            }
        }
        exits
    }
}

fn upwards(ir: &Ir, start: Option<Op>) -> impl Iterator<Item = Op> {
    std::iter::successors(start, |&op| ir.prev_op(op))
}
