//! Two rewrites of the branches of loops, which save moves once registers are allocated.
//!
//! ```text
//! j = i + 1;  load p[j];  br ^loop(j)     =>   j = i + 1;  load p[j];  k = i + 1;  br ^loop(k)
//! cond_br c, ^loop, ^exit(0)              =>   cond_br c, ^loop, ^edge;  ^edge: br ^exit(0)
//! ```

use terrace_dialects::{arith, cfg};
use terrace_ir::prelude::*;
use terrace_passes::analysis::NaturalLoops;

/// Gives each branch its own copy of an `x + constant` that it passes on, just before it.
///
/// An earlier `x + constant` usually folds into addresses. Computed there, it would be alive
/// together with `x`, and the loop would need a second register and a move.
pub(super) fn sink_increments(ir: &mut Ir) {
    for block in ir.blocks(ir.body_region()).collect::<Vec<_>>() {
        let Some(branch) = ir.terminator(block) else {
            continue;
        };
        // A compare that only the branch reads is done by the branch, so it has to use the copy
        // too.
        let is_fused =
            |&op: &Op| ir.is::<arith::CmpI>(op) && ir.only_use(ir.results(op)[0]).is_some();
        let last = ir.prev_op(branch).filter(is_fused).unwrap_or(branch);
        for position in ir.own_operands(branch).len()..ir.operands(branch).len() {
            let passed = ir.operands(branch)[position];
            let is_increment = |&op: &Op| {
                let is_sum = ir.is::<arith::AddI>(op) || ir.is::<cfg::PtrAdd>(op);
                let is_earlier = ir.parent_block(op) == Some(block) && ir.next_op(op) != Some(last);
                is_sum && is_earlier && ir.constant_int(ir.operands(op)[1]).is_some()
            };
            if let Some(increment) = ir.defining_op(passed).filter(is_increment) {
                let copy =
                    Builder::before(ir, last).insert_clone(increment, &mut Mapping::default());
                let copy = ir.results(copy)[0];
                ir.replace_uses_if(passed, copy, |ir, found| {
                    found.user == branch
                        || found.user == last
                        || ir.parent_block(found.user) != Some(block)
                });
            }
        }
    }
}

/// Puts a block on an edge of a conditional branch, so that its constants are made only when it is
/// taken. A loop would otherwise load those of its exits in each iteration. And the zeros with
/// which a tile of accumulators enters its loop would compete for registers with those that skip it.
pub(super) fn split_constant_edges(ir: &mut Ir) {
    let loops = ir.analysis::<NaturalLoops>();
    for block in ir.blocks(ir.body_region()).collect::<Vec<_>>() {
        let Some(branch) = ir
            .terminator(block)
            .filter(|&it| ir.successors(it).len() > 1)
        else {
            continue;
        };
        let header = loops.innermost(block);
        let mut successors = ir.all_successors(branch);
        for edge in &mut successors {
            let leaves_loop = header.is_some_and(|header| !loops.contains(header, edge.block));
            let is_costly = |&arg: &Value| {
                let ty = ir.ty(arg);
                let is_in_vector_register = ty.as_vector().is_some() || ty.is_float();
                ir.constant(arg).is_some() && (leaves_loop || is_in_vector_register)
            };
            if edge.args.iter().any(is_costly) {
                let between = ir.create_block(&[]);
                let location = ir.location(branch);
                ir.move_block(between, ir.body_region(), Some(edge.block));
                let onward = std::mem::replace(edge, between.into());
                cfg::Br::build(
                    &mut Builder::new(ir, InsertPoint::End(between), location),
                    onward,
                );
            }
        }
        if !successors
            .iter()
            .map(|next| &next.block)
            .eq(ir.successors(branch))
        {
            ir.set_successors(branch, &successors);
        }
    }
}
