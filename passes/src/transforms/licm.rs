//! Loop-invariant code motion, for loops that are ops and loops that are blocks.

use terrace_ir::prelude::*;

use super::edges::Preheaders;
use crate::walk;

/// Moves each op that cannot trap or touch memory out of all the loops in which its operands do not change.
#[pass("loop-invariant-code-motion")]
pub struct LoopInvariantCodeMotion {}

impl Pass for LoopInvariantCodeMotion {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let mut preheaders = Preheaders::new(ir);
        // Definitions come before their uses in this order, so a whole chain leaves in one sweep.
        for op in walk::ops_by_dominance(ir) {
            if ir.is_speculatable(op) {
                let start = ir.parent_block(op);
                while let Some(next) = exit(ir, &mut preheaders, op) {
                    ir.move_op(op, InsertPoint::Before(next));
                }
                context.count("ops hoisted", usize::from(ir.parent_block(op) != start));
            }
        }
        Ok(())
    }
}

/// The op before which `op` would be out of its innermost loop, if it may go there. Since `op` is safe to run
/// anywhere, it also leaves the conditionals that lie between.
fn exit(ir: &mut Ir, preheaders: &mut Preheaders, op: Op) -> Option<Op> {
    let mut holder = op;
    loop {
        let block = ir.parent_block(holder)?;
        if let Some(header) = preheaders.loops.innermost(block) {
            let varies =
                |&value: &Value| ir.defining_block(value).is_none_or(|at| preheaders.loops.contains(header, at));
            return if ir.operands(op).iter().any(varies) { None } else { preheaders.jump_into(ir, header) };
        }
        holder = ir.block_owner(block).filter(|&owner| owner != ir.root() && !ir.has_trait(owner, Trait::Isolated))?;
        if ir.operands(op).iter().any(|&operand| ir.is_defined_in(operand, holder)) {
            return None;
        }
        match ir.interface::<dyn LoopLike>(holder) {
            Some(repeats) if repeats.loop_regions(ir).contains(&ir.parent_region(block)?) => return Some(holder),
            _ if ir.has_trait(holder, Trait::RecursiveEffects) => {}
            _ => return None,
        }
    }
}
