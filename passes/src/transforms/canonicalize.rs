//! Canonicalisation: local rewrites and control-flow clean-up, in turn, until neither finds
//! anything.
//!
//! ```text
//! %y = arith.addi %x, %c0
//! cf.cond_br %true, ^a(%y), ^b     =>     use %x
//! ^a(%z): use %z
//! ```

use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use super::simplify_cfg;
use crate::walk;

/// Folds ops, applies their own rules, removes dead code and simplifies control flow.
///
/// Constants are merged and moved to the start of the function. A branch that can go only one way becomes a jump,
/// unreachable and empty blocks and needless block arguments go, and a block is joined with its only predecessor.
#[pass("canonicalize")]
pub struct Canonicalizer {
    /// How many times rewrites and control-flow clean-up may take turns.
    #[default(10)]
    max_iterations: usize,
}

impl Pass for Canonicalizer {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let patterns = Patterns::default().with_canonicalization();
        gather_constants(ir)?;
        for _ in 0..self.max_iterations {
            let outcome = patterns.apply(ir)?;
            let merged = gather_constants(ir)?;
            let simplified = simplify_cfg::simplify(ir)?;
            context.count("rewrites", outcome.rewrites + simplified);
            if outcome.converged && merged + simplified == 0 {
                return Ok(());
            }
        }
        context.remark(
            ir.location(ir.root()),
            format_args!("stopped after {} iterations", self.max_iterations),
        );
        Ok(())
    }
}

/// Leaves one op for each constant, at the start of the outermost region that may hold it. Returns
/// how many went.
pub(super) fn gather_constants(ir: &mut Ir) -> Result<usize> {
    let mut known = FxHashMap::default();
    let mut last_placed: FxHashMap<Block, Op> = FxHashMap::default();
    let mut merged = 0;
    for op in walk::ops(ir) {
        let &[result] = ir.results(op) else { continue };
        if ir.constant(result).is_none() {
            continue;
        }
        let Some(home) = walk::outermost_entry(ir, op) else {
            continue;
        };
        let first = *known
            .entry((home, ir.kind(op), ir.attrs(op), ir.ty(result)))
            .or_insert(result);
        if first != result {
            ir.replace_op(op, &[first])?;
            merged += 1;
        } else {
            let point = match last_placed.insert(home, op) {
                Some(previous) => InsertPoint::After(previous),
                None => InsertPoint::Start(home),
            };
            ir.move_op(op, point);
        }
    }
    Ok(merged)
}
