//! Removes the instructions and block arguments that selection has left unread.

use terrace_dialects::hexagon::{Opcode, Unit};
use terrace_ir::prelude::*;

fn matters_only_for_results(ir: &Ir, op: Op) -> bool {
    let is_idle = |opcode: Opcode| {
        opcode.unit().only_computes()
            || opcode.unit() == Unit::Load
            || matches!(opcode, Opcode::Low | Opcode::High)
    };
    !ir.results(op).is_empty() && Opcode::of(ir.kind(op)).is_some_and(is_idle)
}

pub(super) fn remove_unread(ir: &mut Ir) -> Result {
    let (flow, ops) = (ir.analysis::<ControlFlow>(), ir.descendants(ir.root()));
    let (mut idle, needed): (Vec<Op>, Vec<Op>) =
        ops.partition(|&op| matters_only_for_results(ir, op));
    let mut pending: Vec<Value> = needed
        .iter()
        .flat_map(|&op| ir.own_operands(op))
        .copied()
        .collect();
    let mut is_read = SideTable::<Value, bool>::default();
    while let Some(value) = pending.pop() {
        match ir.def(value) {
            _ if std::mem::replace(&mut is_read[value], true) => {}
            ValueDef::Result(op, _) => pending.extend(ir.own_operands(op)),
            ValueDef::Argument(block, position) => {
                let edges = flow.predecessors(block).iter();
                pending.extend(
                    edges.map(|edge| ir.successor_args(edge.branch, edge.index)[position as usize]),
                );
            }
            ValueDef::Nothing => {}
        }
    }
    let blocks: Vec<Block> = ir.blocks(ir.body_region()).skip(1).collect();
    for &block in &blocks {
        let params = ir.args(block).to_vec();
        for edge in flow.predecessors(block) {
            let passed = ir
                .successor_args(edge.branch, edge.index)
                .iter()
                .zip(&params);
            let args = passed
                .filter_map(|(&arg, &param)| is_read[param].then_some(arg))
                .collect();
            ir.set_successor(edge.branch, edge.index, Successor { block, args });
        }
    }
    idle.retain(|&op| !is_read[ir.results(op)[0]]);
    // Blocks are in reverse post-order, so a user comes after what it uses.
    idle.into_iter().rev().try_for_each(|op| ir.erase_op(op))?;
    blocks
        .into_iter()
        .try_for_each(|block| ir.retain_args(block, |arg| is_read[arg]))
}
