//! Saying which loops are parallel, for a back end that leaves threads and vectors to another compiler.

use terrace_dialects::affine::{For, Parallel, Range};
use terrace_ir::prelude::*;

use super::{Parallelize, Sharing, sharing, wavefront};

/// Makes an `affine.parallel` of each loop that `affine-parallelize` would share among threads, whatever its size, and
/// of each innermost loop without dependences.
#[pass("affine-mark-parallel", on = function)]
pub struct MarkParallel {}

impl Pass for MarkParallel {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let leaves = crate::loops::separate_buffers(ir, context);
        let shared = Parallelize { min_iterations: 0 }.choose(ir, &leaves);
        let is_open = |&leaf: &For| shared.iter().all(|&(op, _)| op != leaf) && sharing(ir, leaf).is_some();
        let innermost: Vec<_> = leaves.into_iter().filter(is_open).map(|leaf| (leaf, Sharing::Freely)).collect();
        for (op, sharing) in shared.into_iter().chain(innermost) {
            if let Sharing::AsWavefronts(inner) = sharing {
                wavefront::skew(ir, op, inner);
            }
            context.remark(ir.location(op), "is parallel");
            let range = Range { lower: op.lower(ir), upper: op.upper(ir), step: op.step(ir) };
            let parallel = Parallel::create(&mut Builder::before(ir, op), &[range]);
            ir.erase_op(op.terminator(ir))?;
            let counter = parallel.counters(ir)[0];
            ir.inline_block(op.block(ir), parallel.inside(ir), &[counter]);
            ir.erase_op(op)?;
        }
        Ok(())
    }
}
