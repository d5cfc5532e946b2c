//! Running loops on several threads.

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
use self::sharing::{Chooser, Sharing};

/// Shares the outermost parallel loop of each affine nest among threads, through `cfg.fork`.
///
/// It takes `affine.parallel`, `scf.parallel` and `scf.forall` at their word, unless they have reductions. Two loops over
/// tiles of which neither is parallel run as a pipeline, if their dependences allow that. The loop moves into a function of
/// its own, so run this before `affine-vectorize`, whose buffers each thread then has to itself.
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
            for (op, sharing) in self.choose(function, context)? {
                let name = module.unused_symbol(&base);
                let Some(function) = module.nested_mut(member) else {
                    continue;
                };
                let builder = &mut Builder::before(function, op);
                let is_worthwhile = size::build_test(builder, op, sharing, self.min_iterations);
                match sharing {
                    Sharing::Freely => context.remark(function.location(op), "runs in parallel"),
                    Sharing::InColumns(inner) => {
                        context.remark(function.location(inner), "runs in parallel")
                    }
                    Sharing::InTurn(_) => {
                        context.remark(function.location(op), "runs as a pipeline of threads")
                    }
                }
                context.count("loops shared among threads", 1);
                let outlined = outline::fork(function, op, sharing, name, is_worthwhile)?;
                Builder::before(module, member).insert_nested(outlined);
            }
        }
        Ok(())
    }
}

impl Parallelize {
    fn choose(&self, ir: &mut Ir, context: &mut PassContext) -> Result<Vec<(For, Sharing)>> {
        super::steps::remove_temporaries(ir)?;
        let declared = declared::make_affine(ir)?;
        let leaves = super::steps::separate_buffers(ir, context);
        let mut starts = ir.find_all::<For>();
        let mut is_start = SideTable::<Op, bool>::default();
        leaves
            .iter()
            .chain(&declared)
            .for_each(|&op| is_start[op.into()] = true);
        starts.retain(|&op| is_start[op.into()]);
        Ok(Chooser {
            min_iterations: self.min_iterations,
            declared: &declared,
            has_private_cells: true,
        }
        .choose(ir, &starts))
    }
}
