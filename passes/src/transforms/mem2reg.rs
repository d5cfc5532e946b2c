//! Promotion of memory cells to values, with block arguments at the iterated dominance frontiers of their stores.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_ir::prelude::*;

use super::dce::{remove_dead_values, remove_unreachable_blocks};
use super::edges::has_plain_edges;
use crate::analysis::{Transfer, is_allocation};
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
        let (flow, dominance, order) = (ir.analysis(), ir.analysis(), walk::ops_by_dominance(ir));
        let mut promoter = Promoter::new(&flow, &dominance);
        let promoted = order
            .iter()
            .filter(|&&op| promoter.plan(ir, op).is_some())
            .count();
        if promoted > 0 {
            order.iter().try_for_each(|&op| promoter.rename(ir, op))?;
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
    /// For each cell, the values that it has had on the way down the dominator tree, and where it got them.
    versions: Vec<Vec<(Block, Value)>>,
    entered: FxHashSet<Block>,
}

impl<'a> Promoter<'a> {
    fn new(flow: &'a ControlFlow, dominance: &'a Dominance) -> Self {
        let (frontiers, steps, joins, versions, entered) = Default::default();
        Self {
            flow,
            dominance,
            frontiers,
            steps,
            joins,
            versions,
            entered,
        }
    }

    /// If `op` is an allocation that can be promoted, gives its cells their first values and block arguments.
    fn plan(&mut self, ir: &mut Ir, op: Op) -> Option<()> {
        let (home, (cells, frees)) = (ir.parent_block(op)?, cells_of(ir, op)?);
        let joins: Vec<Vec<Block>> = cells
            .iter()
            .map(|cell| self.joins_of(ir, home, cell))
            .collect::<Option<_>>()?;
        let zeros: Vec<Value> = cells
            .iter()
            .map(|cell| Builder::before(ir, op).zero(cell[0].place.ty))
            .collect::<Option<_>>()?;
        for ((transfers, joins), zero) in cells.iter().zip(joins).zip(zeros) {
            let cell = self.versions.len();
            self.versions.push(vec![(home, zero)]);
            for join in joins {
                self.joins[join].push((cell, ir.add_arg(join, ir.ty(zero), ir.location(op))));
            }
            let step = |transfer: &Transfer| {
                if transfer.is_store {
                    Step::Store(cell)
                } else {
                    Step::Load(cell)
                }
            };
            self.steps.extend(
                transfers
                    .iter()
                    .map(|transfer| (transfer.op, step(transfer))),
            );
        }
        self.steps
            .extend(frees.into_iter().map(|free| (free, Step::Free)));
        Some(())
    }

    /// The blocks at which different values of a cell meet.
    fn joins_of(&self, ir: &Ir, home: Block, cell: &[Transfer]) -> Option<Vec<Block>> {
        let stores = cell.iter().filter(|transfer| transfer.is_store);
        let mut pending: Vec<Block> = stores
            .filter_map(|store| ir.parent_block(store.op))
            .collect();
        let frontiers = self
            .frontiers
            .get_or_init(|| dominance_frontiers(ir, self.flow, self.dominance));
        let (mut joins, mut seen) = (Vec::new(), FxHashSet::default());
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
        if ir
            .successors(op)
            .iter()
            .any(|&next| !self.joins[next].is_empty())
        {
            let mut successors = ir.all_successors(op);
            for Successor { block: next, args } in &mut successors {
                args.extend(
                    self.joins[*next]
                        .clone()
                        .into_iter()
                        .map(|(cell, _)| self.value_in(block, cell)),
                );
            }
            ir.set_successors(op, &successors);
        }
        match self.steps.get(&op) {
            Some(&Step::Load(cell)) => ir.replace_op(op, &[self.value_in(block, cell)]),
            Some(&Step::Store(cell)) => {
                // The value is read only now, since it may be that of a load which has been replaced.
                self.versions[cell].extend(Transfer::of(ir, op).map(|store| (block, store.value)));
                ir.erase_op(op)
            }
            Some(Step::Free) => ir.erase_op(op),
            None => Ok(()),
        }
    }

    fn value_in(&mut self, block: Block, cell: Cell) -> Value {
        let versions = &mut self.versions[cell];
        while versions
            .pop_if(|(source, _)| !self.dominance.block_dominates(*source, block))
            .is_some()
        {}
        versions.last().expect("an allocation dominates its uses").1
    }
}

/// The loads and stores of each separate cell of the allocation `op`, and the ops that free it.
fn cells_of(ir: &Ir, op: Op) -> Option<(Vec<Vec<Transfer>>, Vec<Op>)> {
    let &[buffer] = ir.results(op) else {
        return None;
    };
    if !is_allocation(ir, buffer) || ir.own_effects(op)?.len() != 1 {
        return None;
    }
    let region = |op: Op| ir.parent_region(ir.parent_block(op)?);
    let (mut cells, mut frees) = (BTreeMap::<Vec<i64>, Vec<Transfer>>::new(), Vec::new());
    for user in ir.users(buffer) {
        let is_free = ir.own_effects(user)?[..]
            == [Effect {
                kind: EffectKind::Free,
                on: Some(buffer),
            }];
        match Transfer::of(ir, user).filter(|_| region(user) == region(op)) {
            Some(transfer) if transfer.place.buffer == buffer && transfer.value != buffer => {
                cells
                    .entry(transfer.place.constant_subscripts()?)
                    .or_default()
                    .push(transfer);
            }
            None if is_free && ir.results(user).is_empty() => frees.push(user),
            _ => return None,
        }
    }
    let cells: Vec<Vec<Transfer>> = cells.into_values().collect();
    let are_whole = cells
        .iter()
        .all(|cell| cell.iter().all(|transfer| transfer.place == cell[0].place));
    let are_apart = cells
        .windows(2)
        .all(|pair| pair[0][0].place.is_beside(&pair[1][0].place));
    (are_whole && are_apart).then_some((cells, frees))
}
