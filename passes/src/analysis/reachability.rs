//! Iterative backward reachability: how far up from some uses can one go before a barrier is in the way?

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_ir::prelude::*;

/// Finds the points from which every path gets to a use before it gets to a barrier.
///
/// The definition and the uses are barriers too, so each use that runs is matched by exactly one of the [`Barriers`]
/// that comes before it. A loop with no barrier in it is passed. Only blocks between the definition and the uses are
/// looked at.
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
    /// Discovers all that may be reached. `definition` has to dominate `uses`, which are directly in its region.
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
        let (use_stops, gens, discovered, kills) = Default::default();
        let mut this = Self {
            ir,
            flow,
            definition,
            uses: uses.to_vec(),
            is_barrier,
            stops,
            use_stops,
            gens,
            discovered,
            kills,
        };
        let mut entered = Vec::new();
        for &user in uses {
            let stop = this.stop_from(ir.prev_op(user));
            this.use_stops.insert(user, stop);
            entered.extend(ir.parent_block(user).filter(|_| stop.is_none()));
        }
        this.gens.extend(&entered);
        while let Some(block) = entered.pop() {
            for edge in this.ways_in(block) {
                if !this.kills.contains_key(&edge.from) {
                    let stop = this.stop_from(ir.last_op(edge.from));
                    this.kills.insert(edge.from, stop);
                    this.discovered.push(edge.from);
                    entered.extend(stop.is_none().then_some(edge.from));
                }
            }
        }
        this
    }

    fn stop_from(&mut self, start: Option<Op>) -> Option<Op> {
        let stop =
            upwards(self.ir, start).find(|&op| self.stops.contains(&op) || (self.is_barrier)(op));
        self.stops.extend(stop);
        stop
    }

    fn is_home(&self, block: Block) -> bool {
        self.ir.defining_block(self.definition) == Some(block)
    }

    fn ways_in(&self, block: Block) -> impl Iterator<Item = Edge> + use<'a, F> {
        let flow = self.flow;
        let edges = if self.is_home(block) {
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
        let Some(block) = ir.parent_block(op).filter(|_| self.stops.insert(op)) else {
            return;
        };
        match std::iter::successors(ir.next_op(op), |&op| ir.next_op(op))
            .find(|op| self.stops.contains(op))
        {
            Some(next) if let Some(stop) = self.use_stops.get_mut(&next) => {
                if stop.replace(op).is_none() {
                    self.gens.remove(&block);
                }
            }
            Some(_) => {}
            None => _ = self.kills.entry(block).and_modify(|kill| *kill = Some(op)),
        }
    }

    /// Whether control that enters `block` is in the region, given the blocks whose end is.
    fn is_entered(&self, block: Block, exits: &FxHashSet<Block>) -> bool {
        self.gens.contains(&block)
            || self.kills.get(&block) == Some(&None) && exits.contains(&block)
    }

    fn leads_only_to_uses(&self, block: Block, exits: &FxHashSet<Block>) -> bool {
        self.ir
            .block_successors(block)
            .iter()
            .all(|&next| !self.is_home(next) && self.is_entered(next, exits))
    }

    /// The pessimistic pass: shows `visit` each op that may be passed, once, from the uses up.
    ///
    /// Its second argument says whether the op is passed even if no loop is, by the barriers so far. It may push ops,
    /// which become barriers.
    pub fn visit_depth_first(&mut self, mut visit: impl FnMut(Op, bool, &mut Vec<Op>)) {
        let ir = self.ir;
        let mut walk = |this: &mut Self, start: Option<Op>, is_certain: bool| {
            for op in upwards(ir, start) {
                let mut added = Vec::new();
                if !this.stops.contains(&op) {
                    visit(op, is_certain, &mut added);
                }
                added
                    .into_iter()
                    .for_each(|barrier| this.add_barrier(barrier));
                if this.stops.contains(&op) {
                    break;
                }
            }
        };
        for user in self.uses.clone() {
            walk(self, ir.prev_op(user), true);
        }
        let (mut seen, mut exits) = (FxHashSet::default(), FxHashSet::default());
        let mut pending: Vec<(Block, bool)> = self
            .discovered
            .iter()
            .map(|&block| (block, false))
            .collect();
        while let Some((block, is_finished)) = pending.pop() {
            if is_finished {
                let is_certain = self.leads_only_to_uses(block, &exits);
                walk(self, ir.last_op(block), is_certain);
                exits.extend(is_certain.then_some(block));
            } else if self.kills.contains_key(&block) && seen.insert(block) {
                pending.push((block, true));
                let passable = ir
                    .block_successors(block)
                    .iter()
                    .filter(|next| self.kills.get(next) == Some(&None));
                pending.extend(passable.map(|&next| (next, false)));
            }
        }
    }

    /// Propagates to the fixed point, and says where the region begins.
    pub fn solve(&self) -> Barriers {
        let mut exits: FxHashSet<Block> = self.discovered.iter().copied().collect();
        let mut lost = self.discovered.clone();
        lost.retain(|&block| !self.leads_only_to_uses(block, &exits));
        while let Some(block) = lost.pop() {
            if exits.remove(&block) && !self.gens.contains(&block) {
                lost.extend(self.ways_in(block).map(|edge| edge.from));
            }
        }
        let mut barriers = Barriers::default();
        let from_uses = self
            .uses
            .iter()
            .filter_map(|&user| Some((self.ir.parent_block(user)?, self.use_stops[&user])));
        let from_exits = self
            .discovered
            .iter()
            .filter(|block| exits.contains(block))
            .map(|&block| (block, self.kills[&block]));
        for (block, stop) in from_uses.chain(from_exits) {
            let is_outside = |edge: &Edge| !exits.contains(&edge.from);
            match stop {
                Some(op) => barriers.ops.push(op),
                None if self.ways_in(block).all(|edge| is_outside(&edge)) => {
                    barriers.blocks.push(block)
                }
                None => barriers
                    .edges
                    .extend(self.ways_in(block).filter(is_outside)),
            }
        }
        barriers
    }
}

fn upwards(ir: &Ir, start: Option<Op>) -> impl Iterator<Item = Op> {
    std::iter::successors(start, |&op| ir.prev_op(op))
}
