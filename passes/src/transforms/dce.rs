//! Aggressive dead-code elimination.
//!
//! Everything is dead until something observable needs it, so a counter that only feeds itself
//! round a loop goes too:
//!
//! ```text
//! ^loop(%i, %unused):                        ^loop(%i):
//!   %next = arith.addi %unused, %c1     =>     ...
//!   ...                                        br ^loop(%j)
//!   br ^loop(%j, %next)
//! ```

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

/// Erases the blocks that no path from their region's entry reaches, and returns how many those
/// were.
pub fn remove_unreachable_blocks(ir: &mut Ir) -> Result<usize> {
    let flow = ir.analysis::<ControlFlow>();
    let mut removed = 0;
    for region in walk::regions(ir) {
        let Some(owner) = ir.region_owner(region) else {
            continue;
        };
        // An unknown op may have its own ways into its blocks.
        if ir.is_erased(owner) || !ir.kind(owner).is_registered() {
            continue;
        }
        let is_dead = |&block: &Block| !flow.is_reachable(block);
        let dead: Vec<Block> = ir.blocks(region).filter(is_dead).collect();
        ir.erase_blocks(&dead)?;
        removed += dead.len();
    }
    Ok(removed)
}

/// Removes the ops and block arguments that nothing observable needs, and returns how many went.
pub(crate) fn remove_dead_values(ir: &mut Ir) -> Result<usize> {
    let flow = ir.analysis::<ControlFlow>();
    let live = Liveness::compute(ir, &flow);
    let mut narrowed = walk::blocks(ir);
    narrowed.retain(|&block| {
        ir.args(block).iter().any(|&arg| !live.values[arg]) && has_plain_edges(ir, &flow, block)
    });

    // An argument can go only once the dead ops that use it have, and those only once no edge
    // passes their results.
    stop_passing_dead_args(ir, &flow, &live, &narrowed);
    let mut removed = erase_dead_ops(ir, &live)?;
    for block in narrowed {
        let before = ir.args(block).len();
        ir.retain_args(block, |arg| live.values[arg])?;
        removed += before - ir.args(block).len();
    }
    Ok(removed)
}

fn stop_passing_dead_args(ir: &mut Ir, flow: &ControlFlow, live: &Liveness, blocks: &[Block]) {
    let mut edits = EdgeEdits::default();
    for &block in blocks {
        for &edge in flow.predecessors(block) {
            let passed = ir.successor_args(edge.branch, edge.index);
            let mut args = Vec::new();
            for (&arg, &value) in ir.args(block).iter().zip(passed) {
                if live.values[arg] {
                    args.push(value);
                }
            }
            edits.set(ir, edge, Successor { block, args });
        }
    }
    edits.finish(ir);
}

fn erase_dead_ops(ir: &mut Ir, live: &Liveness) -> Result<usize> {
    let mut dead = walk::ops(ir);
    dead.retain(|&op| !live.ops[op] && ir.parent_op(op).is_some_and(|parent| live.ops[parent]));
    if dead.is_empty() {
        return Ok(0);
    }
    // They may use each other in any order, so they are gathered in one block and erased together.
    let detached = ir.create_block(&[]);
    for &op in &dead {
        ir.move_op(op, InsertPoint::End(detached));
    }
    ir.erase_blocks(&[detached])?;
    Ok(dead.len())
}

/// The ops and values that something observable needs.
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
