//! Saying which loops are parallel, for a back end that leaves threads and vectors to another
//! compiler.

use terrace_dialects::affine::{For, Parallel, Range};
use terrace_ir::prelude::*;

use super::sharing::{Chooser, Scalars, Sharing, is_parallel};
use super::wavefront;
use crate::policy::version_on_overlap;

/// Makes an `affine.parallel` of each loop that `affine-parallelize` would share among threads,
/// whatever its size, and of each innermost loop without dependences. A pipeline becomes
/// wavefronts.
#[pass("affine-mark-parallel", on = function)]
pub struct MarkParallel {}

impl Pass for MarkParallel {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let leaves = version_on_overlap(ir, context);
        let chooser = Chooser {
            min_iterations: 0,
            declared: &[],
            scalars: Scalars::Shared,
        };
        let mut shared = Vec::new();
        for chosen in chooser.choose(ir, &leaves) {
            if let Sharing::Pipeline(inner) = chosen.sharing {
                wavefront::skew(ir, chosen.op, inner);
            }
            shared.push(chosen.divided());
        }
        let is_open = |leaf: &For| !shared.contains(leaf) && is_parallel(ir, *leaf);
        let innermost: Vec<_> = leaves.into_iter().filter(is_open).collect();
        for op in shared.into_iter().chain(innermost) {
            context.remark(ir.location(op), "is parallel");
            let range = Range {
                lower: op.lower(ir),
                upper: op.upper(ir),
                step: op.step(ir),
            };
            let parallel = Parallel::create(&mut Builder::before(ir, op), &[range]);
            ir.erase_op(op.terminator(ir))?;
            let counter = parallel.counters(ir)[0];
            ir.inline_block(op.block(ir), parallel.inside(ir), &[counter]);
            ir.erase_op(op)?;
        }
        Ok(())
    }
}
