//! Dead-code removal.
//!
//! Everything is dead until something observable needs it, so a counter that only feeds itself round a loop goes too.

use terrace_ir::prelude::*;

use super::edges::has_plain_edges;
use crate::walk;

/// Removes unreachable blocks, and the ops and block arguments that nothing observable depends on.
#[pass("dce")]
pub struct Dce {}

impl Pass for Dce {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        context.count("blocks removed", remove_unreachable_blocks(ir)?);
        context.count("ops and arguments removed", remove_dead_values(ir)?);
        Ok(())
    }
}

/// Returns how many blocks went.
pub(crate) fn remove_unreachable_blocks(ir: &mut Ir) -> Result<usize> {
    let flow = ir.analysis::<ControlFlow>();
    let mut removed = 0;
    for region in walk::regions(ir) {
        // An unknown op may have its own ways into its blocks.
        if ir.region_owner(region).is_some_and(|owner| !ir.is_erased(owner) && ir.kind(owner).is_registered()) {
            let dead: Vec<Block> = ir.blocks(region).filter(|&block| !flow.is_reachable(block)).collect();
            ir.erase_blocks(&dead)?;
            removed += dead.len();
        }
    }
    Ok(removed)
}

/// Returns how many ops and block arguments went.
pub(crate) fn remove_dead_values(ir: &mut Ir) -> Result<usize> {
    let flow = ir.analysis::<ControlFlow>();
    let live = Liveness::compute(ir, &flow);
    let mut dead_args = Vec::new();
    for block in walk::blocks(ir).into_iter().filter(|&block| has_plain_edges(ir, &flow, block)).collect::<Vec<_>>() {
        let keep: Vec<bool> = ir.args(block).iter().map(|&arg| live.values[arg]).collect();
        if !keep.contains(&false) {
            continue;
        }
        for edge in flow.predecessors(block) {
            let args = ir.successor_args(edge.branch, edge.index).iter().zip(&keep);
            let args = args.filter_map(|(&arg, &keep)| keep.then_some(arg)).collect();
            ir.set_successor(edge.branch, edge.index, Successor { block, args });
        }
        dead_args.extend((0..keep.len()).rev().filter(|&index| !keep[index]).map(|index| (block, index)));
    }
    // Dead ops may use each other in any order, so they are gathered in one block and erased together.
    let is_dead = |&op: &Op| !live.ops[op] && ir.parent_op(op).is_some_and(|parent| live.ops[parent]);
    let dead_ops: Vec<Op> = walk::ops(ir).into_iter().filter(is_dead).collect();
    if !dead_ops.is_empty() {
        let graveyard = ir.create_block(&[]);
        dead_ops.iter().for_each(|&op| ir.move_op(op, InsertPoint::End(graveyard)));
        ir.erase_blocks(&[graveyard])?;
    }
    dead_args.iter().try_for_each(|&(block, index)| ir.remove_arg(block, index))?;
    Ok(dead_ops.len() + dead_args.len())
}

#[derive(Default)]
struct Liveness {
    ops: SideTable<Op, bool>,
    values: SideTable<Value, bool>,
    pending_ops: Vec<Op>,
    pending_values: Vec<Value>,
}

impl Liveness {
    fn compute(ir: &Ir, flow: &ControlFlow) -> Self {
        let mut live = Self { pending_ops: vec![ir.root()], ..Self::default() };
        loop {
            if let Some(value) = live.pending_values.pop() {
                live.mark_value(ir, flow, value);
            } else if let Some(op) = live.pending_ops.pop() {
                live.mark_op(ir, flow, op);
            } else {
                return live;
            }
        }
    }

    fn mark_op(&mut self, ir: &Ir, flow: &ControlFlow, op: Op) {
        if std::mem::replace(&mut self.ops[op], true) {
            return;
        }
        self.pending_values.extend(ir.own_operands(op));
        for block in ir.regions(op).iter().flat_map(|&region| ir.blocks(region)) {
            if !has_plain_edges(ir, flow, block) {
                self.pending_values.extend(ir.args(block));
            }
            self.pending_ops.extend(ir.ops(block).filter(|&inner| !ir.is_removable(inner)));
        }
    }

    fn mark_value(&mut self, ir: &Ir, flow: &ControlFlow, value: Value) {
        if std::mem::replace(&mut self.values[value], true) {
            return;
        }
        match ir.def(value) {
            ValueDef::Result(op, _) => self.pending_ops.push(op),
            ValueDef::Argument(block, index) => {
                let passed = |edge: &Edge| ir.successor_args(edge.branch, edge.index).get(index as usize);
                self.pending_values.extend(flow.predecessors(block).iter().filter_map(passed));
            }
            ValueDef::Nothing => {}
        }
    }
}
