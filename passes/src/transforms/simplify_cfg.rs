//! Control-flow simplification, which is one half of canonicalisation.
//!
//! ```text
//! ^a: cond_br %true, ^b(%x), ^c
//! ^b(%y): br ^d(%y)                  =>     ^a: use %x
//! ^d(%z): use %z
//! ```
//!
//! Each step sweeps the whole graph once and counts what it changed.

use terrace_ir::prelude::*;

use super::dce::{remove_dead_values, remove_unreachable_blocks};
use super::edges::{EdgeEdits, has_plain_edges, jump_kind};
use crate::walk;

/// Simplifies control flow and nothing else.
///
/// A branch that can go only one way becomes a jump, unreachable and empty blocks and needless block arguments go, and
/// a block is joined with its only predecessor.
#[pass("simplify-cfg")]
pub struct SimplifyCfg {
    /// How many times the whole graph may be swept.
    #[default(10)]
    max_iterations: usize,
}

impl Pass for SimplifyCfg {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        for _ in 0..self.max_iterations {
            match simplify(ir)? {
                0 => break,
                changes => context.count("changes", changes),
            }
        }
        Ok(())
    }
}

/// Runs every step once, and returns how many changes were made.
pub(super) fn simplify(ir: &mut Ir) -> Result<usize> {
    let has_branches = |region| ir.blocks(region).nth(1).is_some();
    if !walk::regions(ir).into_iter().any(has_branches) {
        return Ok(0);
    }
    let steps = [
        take_known_branches,
        remove_unreachable_blocks,
        replace_uniform_args,
        remove_dead_values,
        merge_blocks,
        bypass_empty_blocks,
    ];
    steps.iter().map(|step| step(ir)).sum()
}

/// Turns a branch that can only go one way into a jump.
pub(super) fn take_known_branches(ir: &mut Ir) -> Result<usize> {
    let mut taken = 0;
    for block in walk::blocks(ir) {
        let Some(branch) = ir
            .terminator(block)
            .filter(|&op| !ir.has_trait(op, Trait::Jump))
        else {
            continue;
        };
        let Some(target) = only_target(ir, branch) else {
            continue;
        };
        let Some(kind) = jump_kind(ir, branch) else {
            continue;
        };
        Builder::before(ir, branch).jump(kind, target);
        ir.erase_op(branch)?;
        taken += 1;
    }
    Ok(taken)
}

fn only_target(ir: &Ir, branch: Op) -> Option<Successor> {
    let interface = ir.interface::<dyn BranchLike>(branch)?;
    let constants: Vec<Option<Attr>> = ir
        .own_operands(branch)
        .iter()
        .map(|&operand| ir.constant(operand))
        .collect();
    let targets = ir.successors(branch);
    let like_first = |index: usize| {
        targets[index] == targets[0]
            && ir.successor_args(branch, index) == ir.successor_args(branch, 0)
    };
    let index = match interface.taken_successor(ir, &constants) {
        Some(index) => index,
        None if !targets.is_empty() && (1..targets.len()).all(like_first) => 0,
        None => return None,
    };
    Some(ir.successor(branch, index))
}

/// Replaces a block argument that gets the same value along every edge, not counting its own.
fn replace_uniform_args(ir: &mut Ir) -> Result<usize> {
    let flow = ir.analysis::<ControlFlow>();
    let mut pending = walk::blocks(ir);
    pending.retain(|&block| {
        !ir.args(block).is_empty() && flow.is_reachable(block) && has_plain_edges(ir, &flow, block)
    });
    let mut replaced = 0;
    for block in pending {
        for (index, arg) in ir.args(block).to_vec().into_iter().enumerate() {
            let incoming = flow
                .predecessors(block)
                .iter()
                .map(|edge| ir.successor_args(edge.branch, edge.index)[index]);
            let mut others = incoming.filter(|&value| value != arg);
            if let Some(first) = others.next()
                && ir.is_used(arg)
                && others.all(|other| other == first)
            {
                ir.replace_uses(arg, first);
                replaced += 1;
            }
        }
    }
    Ok(replaced)
}

/// Joins a block that ends in a jump with its target, if that has no other way in.
fn merge_blocks(ir: &mut Ir) -> Result<usize> {
    let flow = ir.analysis::<ControlFlow>();
    let mut merged = 0;
    for region in walk::regions(ir) {
        // In this order a chain is appended to its first block, so no op moves twice.
        for &block in flow.reverse_post_order(region) {
            let &[Edge { branch, .. }] = flow.predecessors(block) else {
                continue;
            };
            if ir.has_trait(branch, Trait::Jump) {
                let args = ir.successor_args(branch, 0).to_vec();
                ir.inline_block(block, InsertPoint::After(branch), &args);
                ir.erase_op(branch)?;
                merged += 1;
            }
        }
    }
    Ok(merged)
}

/// Sends branches straight to where a block that holds nothing but a jump would take them.
fn bypass_empty_blocks(ir: &mut Ir) -> Result<usize> {
    let flow = ir.analysis::<ControlFlow>();
    let mut edits = EdgeEdits::default();
    let mut bypassed = 0;
    for region in walk::regions(ir) {
        // Later blocks first, so that an edge into a chain goes to its end in one step. A target
        // that is still empty then is part of an endless loop, which has no end to go to.
        for &block in flow.reverse_post_order(region).iter().rev() {
            let Some(jump) = lone_jump(ir, block) else {
                continue;
            };
            let onward = ir.successor(jump, 0);
            if !has_plain_edges(ir, &flow, block) || lone_jump(ir, onward.block).is_some() {
                continue;
            }
            for edge in flow.predecessors(block) {
                let mut mapping = Mapping::default();
                mapping.insert_all(ir.args(block), ir.successor_args(edge.branch, edge.index));
                let args = mapping.get_all(&onward.args);
                let block = onward.block;
                edits.set(ir, *edge, Successor { block, args });
                bypassed += 1;
            }
        }
    }
    edits.finish(ir);
    Ok(bypassed)
}

/// The block's only op, if that is a jump and nothing else uses the block's arguments.
fn lone_jump(ir: &Ir, block: Block) -> Option<Op> {
    let jump = ir
        .first_op(block)
        .filter(|&op| ir.has_trait(op, Trait::Jump))?;
    ir.args(block)
        .iter()
        .flat_map(|&arg| ir.users(arg))
        .all(|user| user == jump)
        .then_some(jump)
}
