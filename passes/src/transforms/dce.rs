//! Dead-code removal.
//!
//! Everything is dead until something observable needs it, so a counter that only feeds itself round a loop goes too.

use terrace_ir::prelude::*;

use super::edges::{EdgeEdits, has_plain_edges};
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

/// Erases the blocks that no path from their region's entry reaches, and returns how many those were.
pub fn remove_unreachable_blocks(ir: &mut Ir) -> Result<usize> {
    let flow = ir.analysis::<ControlFlow>();
    let mut removed = 0;
    for region in walk::regions(ir) {
        // An unknown op may have its own ways into its blocks.
        if ir
            .region_owner(region)
            .is_some_and(|owner| !ir.is_erased(owner) && ir.kind(owner).is_registered())
        {
            let dead: Vec<Block> = ir
                .blocks(region)
                .filter(|&block| !flow.is_reachable(block))
                .collect();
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
    let (mut edits, mut narrowed, mut dead_args) = (EdgeEdits::default(), Vec::new(), 0);
    for block in walk::blocks(ir) {
        if ir.args(block).iter().all(|&arg| live.values[arg]) || !has_plain_edges(ir, &flow, block)
        {
            continue;
        }
        let keep: Vec<bool> = ir.args(block).iter().map(|&arg| live.values[arg]).collect();
        for edge in flow.predecessors(block) {
            let args = ir.successor_args(edge.branch, edge.index).iter().zip(&keep);
            let args = args
                .filter_map(|(&arg, &keep)| keep.then_some(arg))
                .collect();
            edits.set(ir, *edge, Successor { block, args });
        }
        dead_args += keep.iter().filter(|&&keep| !keep).count();
        narrowed.push(block);
    }
    edits.finish(ir);
    // Dead ops may use each other in any order, so they are gathered in one block and erased together.
    let is_dead =
        |&op: &Op| !live.ops[op] && ir.parent_op(op).is_some_and(|parent| live.ops[parent]);
    let dead_ops: Vec<Op> = walk::ops(ir).into_iter().filter(is_dead).collect();
    if !dead_ops.is_empty() {
        let graveyard = ir.create_block(&[]);
        dead_ops
            .iter()
            .for_each(|&op| ir.move_op(op, InsertPoint::End(graveyard)));
        ir.erase_blocks(&[graveyard])?;
    }
    narrowed
        .into_iter()
        .try_for_each(|block| ir.retain_args(block, |arg| live.values[arg]))?;
    Ok(dead_ops.len() + dead_args)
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
        let mut live = Self {
            pending_ops: vec![ir.root()],
            ..Self::default()
        };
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
            if !ir.args(block).is_empty() && !has_plain_edges(ir, flow, block) {
                self.pending_values.extend(ir.args(block));
            }
            self.pending_ops
                .extend(ir.ops(block).filter(|&inner| !ir.is_removable(inner)));
        }
    }

    fn mark_value(&mut self, ir: &Ir, flow: &ControlFlow, value: Value) {
        if std::mem::replace(&mut self.values[value], true) {
            return;
        }
        match ir.def(value) {
            ValueDef::Result(op, _) => self.pending_ops.push(op),
            ValueDef::Argument(block, index) => {
                let passed = |edge: &Edge| {
                    ir.successor_args(edge.branch, edge.index)
                        .get(index as usize)
                };
                self.pending_values
                    .extend(flow.predecessors(block).iter().filter_map(passed));
            }
            ValueDef::Nothing => {}
        }
    }
}
