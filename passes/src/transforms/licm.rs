//! Loop-invariant code motion, for loops that are ops and loops that are blocks.
//!
//! ```text
//! for i { t = a * b; x[i] = t }   =>   t = a * b; for i { x[i] = t }
//! ```

use terrace_ir::prelude::*;

use super::edges::Preheaders;
use crate::walk;

/// With more exits and back edges than this, only a loop's header is taken to run in every
/// iteration.
const MAX_ENDS: usize = 8;

/// Moves each op that cannot trap or touch memory out of all the loops in which its operands do not change.
///
/// An op that may raise a floating-point exception leaves a loop only if it is sure to run once that is entered.
#[pass("loop-invariant-code-motion")]
pub struct LoopInvariantCodeMotion {}

impl Pass for LoopInvariantCodeMotion {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let mut preheaders = Preheaders::new(ir);
        let must_execute = must_execute_blocks(ir, &preheaders);
        // Definitions come before their uses in this order, so a whole chain leaves in one sweep.
        for op in walk::ops_by_dominance(ir) {
            if !ir.is_total(op) {
                continue;
            }
            let start = ir.parent_block(op);
            while !ir.may_raise(op) || runs_on_entry(ir, &must_execute, op) {
                let Some(next) = hoist_point(ir, &mut preheaders, op) else {
                    break;
                };
                ir.move_op(op, InsertPoint::Before(next));
            }
            context.count("ops hoisted", usize::from(ir.parent_block(op) != start));
        }
        Ok(())
    }
}

/// The blocks that each iteration of their innermost loop passes: those that dominate all its exits
/// and back edges.
fn must_execute_blocks(ir: &Ir, preheaders: &Preheaders) -> SideTable<Block, bool> {
    let mut must_execute = SideTable::<Block, bool>::default();
    let loops = &preheaders.loops;
    if loops.headers().is_empty() {
        return must_execute;
    }
    let blocks = walk::blocks(ir);
    let mut ends = SideTable::<Block, Vec<Block>>::default();
    for &block in &blocks {
        for &next in ir.block_successors(block) {
            let is_left = |&header: &Block| !loops.contains(header, next);
            for header in loops.around(block).take_while(is_left) {
                ends[header].push(block);
            }
            let is_back_edge = loops.innermost(next) == Some(next) && loops.contains(next, block);
            if is_back_edge {
                ends[next].push(block);
            }
        }
    }
    let dominance = ir.analysis::<Dominance>();
    for block in blocks {
        let Some(header) = loops.innermost(block) else {
            continue;
        };
        let ends = &ends[header];
        let dominates = |&end: &Block| dominance.block_dominates(block, end);
        must_execute[block] =
            block == header || ends.len() <= MAX_ENDS && ends.iter().all(dominates);
    }
    must_execute
}

/// Whether `op` runs whenever its innermost loop is reached.
fn runs_on_entry(ir: &Ir, must_execute: &SideTable<Block, bool>, op: Op) -> bool {
    let Some(block) = ir.parent_block(op) else {
        return false;
    };
    let is_entry = ir
        .parent_region(block)
        .and_then(|region| ir.entry_block(region))
        == Some(block);
    let holder = ir
        .block_owner(block)
        .and_then(|owner| ir.interface::<dyn LoopLike>(owner));
    must_execute[block] || is_entry && holder.is_some_and(|holder| holder.always_iterates(ir))
}

/// The op before which `op` would be out of its innermost loop, if its operands let it go there. It
/// also leaves the conditionals that lie between.
fn hoist_point(ir: &mut Ir, preheaders: &mut Preheaders, op: Op) -> Option<Op> {
    let mut holder = op;
    loop {
        let block = ir.parent_block(holder)?;
        if let Some(header) = preheaders.loops.innermost(block) {
            let varies = |&value: &Value| {
                ir.defining_block(value)
                    .is_none_or(|at| preheaders.loops.contains(header, at))
            };
            if ir.operands(op).iter().any(varies) {
                return None;
            }
            return preheaders.jump_into(ir, header);
        }

        holder = ir.block_owner(block)?;
        if holder == ir.root() || ir.has_trait(holder, Trait::Isolated) {
            return None;
        }
        let is_inside = |&operand: &Value| ir.is_defined_in(operand, holder);
        if ir.operands(op).iter().any(is_inside) {
            return None;
        }
        if let Some(repeats) = ir.interface::<dyn LoopLike>(holder)
            && repeats.loop_regions(ir).contains(&ir.parent_region(block)?)
        {
            return Some(holder);
        }
        if !ir.has_trait(holder, Trait::RecursiveEffects) {
            return None;
        }
    }
}
