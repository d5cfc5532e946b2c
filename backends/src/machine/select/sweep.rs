//! Mark and sweep: removes the instructions and block arguments that selection has left unread.

use terrace_ir::prelude::*;

pub(super) fn remove_unread(ir: &mut Ir, is_removable: fn(OpKind) -> bool) -> Result {
    let flow = ir.analysis::<ControlFlow>();
    let (removable, roots): (Vec<Op>, Vec<Op>) = ir
        .descendants(ir.root())
        .partition(|&op| !ir.results(op).is_empty() && is_removable(ir.kind(op)));
    let is_read = mark(ir, &flow, &roots);

    let blocks: Vec<Block> = ir.blocks(ir.body_region()).skip(1).collect();
    for &block in &blocks {
        for edge in flow.predecessors(block) {
            let passed = ir.successor_args(edge.branch, edge.index).iter();
            let kept = passed
                .zip(ir.args(block))
                .filter(|&(_, &param)| is_read[param]);
            let args = kept.map(|(&arg, _)| arg).collect();
            ir.set_successor(edge.branch, edge.index, Successor { block, args });
        }
    }
    // Blocks are in reverse post-order, so a user comes after what it uses.
    for op in removable.into_iter().rev() {
        if !ir.results(op).iter().any(|&result| is_read[result]) {
            ir.erase_op(op)?;
        }
    }
    for block in blocks {
        ir.retain_args(block, |arg| is_read[arg])?;
    }
    Ok(())
}

/// The values that `roots` read, directly or not.
fn mark(ir: &Ir, flow: &ControlFlow, roots: &[Op]) -> SideTable<Value, bool> {
    let mut is_read = SideTable::<Value, bool>::default();
    let mut pending = Vec::<Value>::new();
    for &root in roots {
        pending.extend(ir.own_operands(root));
    }
    while let Some(value) = pending.pop() {
        if is_read[value] {
            continue;
        }
        is_read[value] = true;
        match ir.def(value) {
            ValueDef::Result(op, _) => pending.extend(ir.own_operands(op)),
            ValueDef::Argument(block, position) => {
                for edge in flow.predecessors(block) {
                    pending.push(ir.successor_args(edge.branch, edge.index)[position as usize]);
                }
            }
            ValueDef::Nothing => {}
        }
    }
    is_read
}
