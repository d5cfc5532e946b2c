//! How values flow through sums and block arguments.

use terrace_ir::prelude::*;

use super::is_sum;

/// The uses that give a sum its operands, or a block argument its values.
pub(super) fn inputs(ir: &Ir, flow: &ControlFlow, value: Value) -> Option<Vec<Use>> {
    match ir.def(value) {
        ValueDef::Result(user, _) if is_sum(ir, user) => {
            Some((0..2).map(|index| Use { user, index }).collect())
        }
        ValueDef::Argument(block, position) if !flow.predecessors(block).is_empty() => {
            let mut uses = Vec::new();
            for edge in flow.predecessors(block) {
                let user = edge.branch;
                let earlier = (0..edge.index).map(|it| ir.successor_args(user, it).len());
                let first = ir.own_operands(user).len() + earlier.sum::<usize>();
                let index = first + position as usize;
                uses.push(Use { user, index });
            }
            Some(uses)
        }
        _ => None,
    }
}

/// The sum or the block argument that `input` goes into.
pub(super) fn output(ir: &Ir, input: Use) -> Option<Value> {
    if is_sum(ir, input.user) {
        return Some(ir.results(input.user)[0]);
    }
    let position = input.index.checked_sub(ir.own_operands(input.user).len())?;
    let successors = ir.successors(input.user).iter();
    successors
        .flat_map(|&it| ir.args(it))
        .nth(position)
        .copied()
}

/// The value that `input` uses.
pub(super) fn operand(ir: &Ir, input: Use) -> Value {
    ir.operands(input.user)[input.index]
}
