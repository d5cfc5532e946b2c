//! Promotion of memory cells to values, with block arguments at the iterated dominance frontiers of
//! their stores.
//!
//! ```text
//! %p = alloca
//! ^left:  store %a, %p; br ^join            ^left:  br ^join(%a)
//! ^right: store %b, %p; br ^join      =>    ^right: br ^join(%b)
//! ^join:  %x = load %p                      ^join(%x):
//! ```
//!
//! This is the usual construction of SSA form. A first step places the arguments, and a second
//! renames, in one walk down the dominator tree for all cells.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_ir::prelude::*;

use super::dce::{remove_dead_values, remove_unreachable_blocks};
use super::edges::has_plain_edges;
use crate::analysis::{LoadOrStore, is_allocation};
use crate::walk;

/// Turns an allocation into values if it is only loaded from and stored to, at constant places, and freed.
///
/// All its uses have to be in the region that allocates it, so this does most after `convert-scf-to-cf`. A load of
/// what was never stored gives zero.
#[pass("mem2reg", on = function)]
pub struct Mem2Reg {}

impl Pass for Mem2Reg {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        remove_unreachable_blocks(ir)?;
        let flow = ir.analysis();
        let dominance = ir.analysis();
        let order = walk::ops_by_dominance(ir);
        let mut promoter = Promoter::new(&flow, &dominance);
        let mut promoted = 0;
        for &op in &order {
            if promoter.plan(ir, op).is_some() {
                promoted += 1;
            }
        }
        if promoted > 0 {
            for &op in &order {
                promoter.rename(ir, op)?;
            }
            remove_dead_values(ir)?;
        }
        context.count("allocations promoted", promoted);
        Ok(())
    }
}

fn dominance_frontiers(
    ir: &Ir,
    flow: &ControlFlow,
    dominance: &Dominance,
) -> SideTable<Block, Vec<Block>> {
    let mut frontiers = SideTable::<Block, Vec<Block>>::default();
    for join in walk::blocks(ir) {
        for edge in flow.predecessors(join) {
            let upwards = std::iter::successors(Some(edge.from), |&block| dominance.parent(block));
            for block in upwards.take_while(|&block| Some(block) != dominance.parent(join)) {
                if frontiers[block].last() == Some(&join) {
                    break;
                }
                frontiers[block].push(join);
            }
        }
    }
    frontiers
}

/// The position of a cell in [`Promoter::versions`].
type Cell = usize;

/// What an op does to a promoted allocation.
enum Step {
    Load(Cell),
    Store(Cell),
    Free,
}

struct Promoter<'a> {
    flow: &'a ControlFlow,
    dominance: &'a Dominance,
    /// Computed for the first allocation that needs them.
    frontiers: OnceCell<SideTable<Block, Vec<Block>>>,
    steps: FxHashMap<Op, Step>,
    /// The new arguments of each block, in order.
    joins: SideTable<Block, Vec<(Cell, Value)>>,
    /// For each cell, the values that it has had on the way down the dominator tree, and where it
    /// got them.
    versions: Vec<Vec<(Block, Value)>>,
    entered: FxHashSet<Block>,
}

impl<'a> Promoter<'a> {
    fn new(flow: &'a ControlFlow, dominance: &'a Dominance) -> Self {
        Self {
            flow,
            dominance,
            frontiers: OnceCell::new(),
            steps: FxHashMap::default(),
            joins: SideTable::default(),
            versions: Vec::new(),
            entered: FxHashSet::default(),
        }
    }

    /// If `op` is an allocation that can be promoted, gives its cells their first values and block
    /// arguments.
    fn plan(&mut self, ir: &mut Ir, op: Op) -> Option<()> {
        let home = ir.parent_block(op)?;
        let Promotable { cells, frees } = Promotable::of(ir, op)?;
        let mut joins = Vec::new();
        for accesses in &cells {
            joins.push(self.joins_of(ir, home, accesses)?);
        }
        let mut zeros = Vec::new();
        for accesses in &cells {
            zeros.push(Builder::before(ir, op).zero(accesses[0].place.ty)?);
        }

        for ((accesses, joins), zero) in cells.iter().zip(joins).zip(zeros) {
            let cell = self.versions.len();
            self.versions.push(vec![(home, zero)]);
            for join in joins {
                let arg = ir.add_arg(join, ir.ty(zero), ir.location(op));
                self.joins[join].push((cell, arg));
            }
            for access in accesses {
                let step = if access.is_store {
                    Step::Store(cell)
                } else {
                    Step::Load(cell)
                };
                self.steps.insert(access.op, step);
            }
        }
        for free in frees {
            self.steps.insert(free, Step::Free);
        }
        Some(())
    }

    /// The blocks at which different values of a cell meet.
    fn joins_of(&self, ir: &Ir, home: Block, cell: &[LoadOrStore]) -> Option<Vec<Block>> {
        let stores = cell.iter().filter(|access| access.is_store);
        let mut pending: Vec<Block> = stores
            .filter_map(|store| ir.parent_block(store.op))
            .collect();
        let frontiers = self
            .frontiers
            .get_or_init(|| dominance_frontiers(ir, self.flow, self.dominance));
        let mut joins = Vec::new();
        let mut seen = FxHashSet::default();
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                if join != home && self.dominance.block_dominates(home, join) && seen.insert(join) {
                    joins.push(join);
                    pending.push(join);
                }
            }
        }
        joins
            .iter()
            .all(|&join| has_plain_edges(ir, self.flow, join))
            .then_some(joins)
    }

    fn rename(&mut self, ir: &mut Ir, op: Op) -> Result {
        let Some(block) = ir.parent_block(op) else {
            return Ok(());
        };
        if self.entered.insert(block) {
            for (cell, arg) in self.joins[block].clone() {
                self.versions[cell].push((block, arg));
            }
        }
        self.pass_versions(ir, block, op);
        match self.steps.get(&op) {
            Some(&Step::Load(cell)) => ir.replace_op(op, &[self.value_in(block, cell)]),
            Some(&Step::Store(cell)) => {
                // The value is read only now, since it may be that of a load which has been
                // replaced.
                self.versions[cell]
                    .extend(LoadOrStore::of(ir, op).map(|store| (block, store.value)));
                ir.erase_op(op)
            }
            Some(Step::Free) => ir.erase_op(op),
            None => Ok(()),
        }
    }

    /// Makes `branch`, at the end of `block`, pass a value for each new argument of its successors.
    fn pass_versions(&mut self, ir: &mut Ir, block: Block, branch: Op) {
        let has_new_args = |&next: &Block| !self.joins[next].is_empty();
        if !ir.successors(branch).iter().any(has_new_args) {
            return;
        }
        let mut successors = ir.all_successors(branch);
        for successor in &mut successors {
            for (cell, _) in self.joins[successor.block].clone() {
                successor.args.push(self.value_in(block, cell));
            }
        }
        ir.set_successors(branch, &successors);
    }

    /// The current value of `cell`. Versions from subtrees that the walk has left are dropped.
    fn value_in(&mut self, block: Block, cell: Cell) -> Value {
        let versions = &mut self.versions[cell];
        loop {
            let &(source, value) = versions.last().expect("an allocation dominates its uses");
            if self.dominance.block_dominates(source, block) {
                return value;
            }
            versions.pop();
        }
    }
}

/// The uses of an allocation that can become values.
struct Promotable {
    /// The loads and stores of each separate cell.
    cells: Vec<Vec<LoadOrStore>>,
    frees: Vec<Op>,
}

impl Promotable {
    fn of(ir: &Ir, op: Op) -> Option<Self> {
        let &[buffer] = ir.results(op) else {
            return None;
        };
        if !is_allocation(ir, buffer) || ir.own_effects(op)?.len() != 1 {
            return None;
        }

        let region = |op: Op| ir.parent_region(ir.parent_block(op)?);
        let free = Effect {
            kind: EffectKind::Free,
            on: Some(buffer),
        };
        let mut cells = BTreeMap::<Vec<i64>, Vec<LoadOrStore>>::new();
        let mut frees = Vec::new();
        for user in ir.users(buffer) {
            if ir.own_effects(user)?[..] == [free] && ir.results(user).is_empty() {
                frees.push(user);
                continue;
            }
            let access = LoadOrStore::of(ir, user)?;
            if region(user) != region(op) || access.place.buffer != buffer || access.value == buffer
            {
                return None;
            }
            let subscripts = access.place.constant_subscripts()?;
            cells.entry(subscripts).or_default().push(access);
        }

        let cells: Vec<Vec<LoadOrStore>> = cells.into_values().collect();
        let are_whole = cells
            .iter()
            .all(|cell| cell.iter().all(|access| access.place == cell[0].place));
        let are_apart = cells
            .windows(2)
            .all(|pair| pair[0][0].place.is_disjoint_from(&pair[1][0].place));
        (are_whole && are_apart).then_some(Self { cells, frees })
    }
}
