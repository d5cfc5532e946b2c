//! Running loops on several threads.
//!
//! [`sharing`] finds the loops that threads may share, and [`size`] whether they are worth it.
//! [`outline`] moves each into a function, whose threads take [`pieces`] of it or form a
//! [`pipeline`]. For emitted C, [`mark`] only says which loops are parallel.

mod declared;
mod mark;
mod outline;
mod pieces;
mod pipeline;
mod private;
mod sharing;
mod size;
mod wavefront;

use terrace_dialects::affine::For;
use terrace_dialects::func::Func;
use terrace_ir::prelude::*;

pub use self::mark::MarkParallel;
use self::sharing::{Chooser, Scalars, SharedLoop, Sharing};
use crate::loops::remove_stack_temporaries;
use crate::policy::version_on_overlap;

/// Shares the outermost parallel loop of each affine nest among threads, through `cfg.fork`.
///
/// It takes `affine.parallel`, `scf.parallel` and `scf.forall` at their word, unless they have
/// reductions. Two loops over tiles of which neither is parallel run as a pipeline, if their
/// dependences allow that. The loop moves into a function of its own, so run this before
/// `affine-vectorize`, whose buffers each thread then has to itself.
#[pass("affine-parallelize", on = module)]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parallelize {
    /// A nest runs on one thread whenever it has fewer innermost iterations than this.
    #[default(100_000)]
    pub min_iterations: u32,
}

impl Pass for Parallelize {
    fn run(&self, module: &mut Ir, context: &mut PassContext) -> Result {
        let is_function = |&op: &Op| module.is::<Func>(op);
        for member in module.members().filter(is_function).collect::<Vec<_>>() {
            let base = format!(
                "{}.threads",
                module.symbol_name(member).map_or("", Name::as_str)
            );
            let Some(function) = module.nested_mut(member) else {
                continue;
            };
            for shared in self.choose(function, context)? {
                let name = module.unused_symbol(&base);
                let Some(function) = module.nested_mut(member) else {
                    continue;
                };
                let builder = &mut Builder::before(function, shared.op);
                let is_worthwhile = size::build_test(builder, shared, self.min_iterations);
                let message = match shared.sharing {
                    Sharing::Parallel | Sharing::Columns(_) => "runs in parallel",
                    Sharing::Pipeline(_) => "runs as a pipeline of threads",
                };
                context.remark(function.location(shared.divided()), message);
                context.count("loops shared among threads", 1);
                let outlined = outline::fork(function, shared, name, is_worthwhile)?;
                Builder::before(module, member).insert_nested(outlined);
            }
        }
        Ok(())
    }
}

impl Parallelize {
    fn choose(&self, ir: &mut Ir, context: &mut PassContext) -> Result<Vec<SharedLoop>> {
        remove_stack_temporaries(ir)?;
        let declared = declared::make_affine(ir)?;
        let leaves = version_on_overlap(ir, context);
        let mut is_start = SideTable::<Op, bool>::default();
        for &op in leaves.iter().chain(&declared) {
            is_start[op.into()] = true;
        }
        let mut starts = ir.find_all::<For>();
        starts.retain(|&op| is_start[op.into()]);
        let chooser = Chooser {
            min_iterations: self.min_iterations,
            declared: &declared,
            scalars: Scalars::Privatized,
        };
        Ok(chooser.choose(ir, &starts))
    }
}
