//! The hooks at which the standard pipelines run the passes of outside crates.
//!
//! ```text
//! BeforeScheduling - schedule, tile - BeforeVectorization - lanes - blocks, inline - BeforeCfg - cfg
//! ```

use terrace_ir::pass::{Anchor, Configurable};
use terrace_ir::prelude::*;

/// A place in the pipeline of every level. A pass at any of them may produce any built-in dialect
/// down to `cfg`, `affine` included.
#[derive(Keyword, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hook {
    /// First of all. Affine loops that a pass makes here are scheduled, tiled and vectorised.
    #[keyword("before-scheduling")]
    BeforeScheduling,
    /// Once loops have their order and tiles. Affine loops made here are vectorised as they are.
    #[keyword("before-vectorization")]
    BeforeVectorization,
    /// After inlining and jump threading, which thus see the dialect's ops. Loops are blocks by
    /// then, and those that a pass makes here get only scalar optimisation.
    #[default]
    #[keyword("before-cfg")]
    BeforeCfg,
}

struct Lowering {
    hook: Hook,
    anchor: Anchor,
    pass: Box<dyn Pass>,
}

/// The passes that `lower-dialects` runs: an [extension](Registry::extension_mut) of the registry.
#[derive(Default)]
pub struct Lowerings(Vec<Lowering>);

impl Lowerings {
    /// Adds a pass at the last hook, [`Hook::BeforeCfg`].
    pub fn add(&mut self, pass: impl Pass + Configurable) -> &mut Self {
        self.add_at(Hook::BeforeCfg, pass)
    }

    /// Adds a pass at `hook`, after those that are there.
    pub fn add_at<P: Pass + Configurable>(&mut self, hook: Hook, pass: P) -> &mut Self {
        self.0.push(Lowering {
            hook,
            anchor: P::ANCHOR,
            pass: Box::new(pass),
        });
        self
    }
}

impl Hook {
    /// Whether `registry` has a pass here.
    pub fn is_used(self, registry: &Registry) -> bool {
        self.lowerings(registry).next().is_some()
    }

    fn lowerings(self, registry: &Registry) -> impl Iterator<Item = &Lowering> {
        let all = registry.extension().map_or(&[][..], |Lowerings(all)| all);
        all.iter().filter(move |lowering| lowering.hook == self)
    }
}

/// Runs the lowerings that outside dialects have registered at one hook.
///
/// Every level runs it at each hook that has any.
#[pass("lower-dialects", on = module)]
pub struct LowerDialects {
    /// The hook.
    at: Hook,
}

impl Pass for LowerDialects {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let shared = ir.context().clone();
        for lowering in self.at.lowerings(shared.registry()) {
            lowering.run(ir, context)?;
        }
        Ok(())
    }
}

impl Lowering {
    /// Runs the pass on all that its anchor names in `ir`.
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        if self.anchor == Anchor::Module {
            return self.pass.run(ir, context);
        }
        let is_function = ir.implements::<dyn FunctionLike>(ir.root());
        if !is_function {
            ir.edit_children(|children| {
                children
                    .iter_mut()
                    .try_for_each(|child| self.run(child, context))
            })?;
        }
        if ir.body().is_some() && (is_function || self.anchor == Anchor::Any) {
            self.pass.run(ir, context)?;
        }
        Ok(())
    }
}
