//! Depth-first order for the pieces of long vectors, which keeps few of them alive at once.
//!
//! ```text
//! t0 = f(a0);  t1 = f(a1);  g(t0);  g(t1)   =>   t0 = f(a0);  g(t0);  t1 = f(a1);  g(t1)
//! ```

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use super::shared::keeps_memory;

/// Moves each vector of `block` down to its first user, but past nothing that changes memory.
pub(super) fn sink_vectors(ir: &mut Ir, block: Block) {
    let ops: Vec<Op> = ir.ops(block).collect();
    let is_free = |op: Op| keeps_memory(ir, op) && !ir.has_trait(op, Trait::Terminator);
    let stretches: Vec<&[Op]> = ops.split(|&op| !is_free(op)).collect();
    for stretch in stretches {
        sink_within(ir, stretch);
    }
}

fn sink_within(ir: &mut Ir, ops: &[Op]) {
    // For each op that has yet to move, the length of the longest chain that leads to it.
    let mut waiting = FxHashMap::<Op, usize>::default();
    let mut heights = FxHashMap::<Value, (Op, usize)>::default();
    for &op in ops {
        let mut height = 0;
        for &(source, below) in ir.operands(op).iter().filter_map(|it| heights.get(it)) {
            waiting.insert(source, below);
            height = height.max(below + 1);
        }
        if let &[result] = ir.results(op)
            && ir.ty(result).as_vector().is_some()
        {
            heights.insert(result, (op, height));
        }
    }
    let roots: Vec<Op> = ops
        .iter()
        .copied()
        .filter(|op| !waiting.contains_key(op))
        .collect();
    for root in roots {
        let mut path = vec![root];
        while let Some(&op) = path.last() {
            // The longest chain goes first, since nothing else is alive during it then.
            let sources = ir.operands(op).iter().filter_map(|&it| ir.defining_op(it));
            let next = sources
                .filter(|it| waiting.contains_key(it))
                .min_by_key(|it| Reverse(waiting[it]));
            if let Some(source) = next {
                waiting.remove(&source);
                path.push(source);
                continue;
            }
            path.pop();
            if op != root {
                ir.move_op(op, InsertPoint::Before(root));
            }
        }
    }
}
