//! The pass that keeps the long sums of products in their results.

use terrace_dialects::affine::For;
use terrace_dialects::memref::overlap::is_overlap_fallback;
use terrace_ir::prelude::*;

use crate::loops::InPlaceSum;
use crate::nest::{Reference, SumNest, innermost_loops, references};

/// Keeps a long sum of a product or a convolution in the element that it ends up in, and not in a
/// local variable. The sum can then be cut into pieces whose factors stay in a cache.
#[pass("affine-sum-in-place", on = function)]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SumInPlace {
    /// The most terms of a sum that is left in its variable.
    #[default(640)]
    pub max_terms: u32,
}

impl Pass for SumInPlace {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        for innermost in innermost_loops(ir, ir.root()) {
            let Some(sum) = SumNest::of(ir, innermost) else {
                continue;
            };
            let around = ir.ancestors(sum.outermost());
            let around: Vec<For> = around.map_while(|op| ir.cast(op)).collect();
            if sum.terms(ir) > self.max_terms.into()
                && !is_overlap_fallback(ir, innermost.into())
                && reuses_crosswise(ir, innermost, &around)
                && let Ok(in_place) = InPlaceSum::check(ir, around[0])
            {
                in_place.apply(ir)?;
                context.count("sums kept in place", 1);
            }
        }
        Ok(())
    }
}

/// Whether two loads of `innermost` are each reused along one of the loops `around` it, along which
/// the other moves.
fn reuses_crosswise(ir: &Ir, innermost: For, around: &[For]) -> bool {
    let moves = |load: &Reference, op: For| load.subscripts.input(op.counter(ir)).is_some();
    let moves_alone = |load: &Reference, other: &Reference| {
        around
            .iter()
            .any(|&op| moves(load, op) && !moves(other, op))
    };
    let all = references(ir, innermost).unwrap_or_default();
    all.iter().any(|first| {
        let mut others = all.iter();
        others.any(|second| moves_alone(first, second) && moves_alone(second, first))
    })
}
