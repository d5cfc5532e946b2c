//! The place in the standard pipelines at which outside dialects are lowered.

use terrace_ir::prelude::*;

/// The module passes that `lower-dialects` runs: an [extension](Registry::extension_mut) of the registry.
#[derive(Default)]
pub struct Lowerings(Vec<Box<dyn Pass>>);

impl Lowerings {
    /// Adds a pass that turns a dialect into built-in ones other than `affine`.
    pub fn add(&mut self, pass: impl Pass) {
        self.0.push(Box::new(pass));
    }
}

/// Runs the lowerings that outside dialects have registered.
///
/// Every level runs it: after inlining and jump threading, which thus see those dialects' ops, and before the loop
/// passes on blocks.
#[pass("lower-dialects", on = module)]
pub struct LowerDialects {}

impl Pass for LowerDialects {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let shared = ir.context().clone();
        let mut passes = shared
            .registry()
            .extension::<Lowerings>()
            .into_iter()
            .flat_map(|lowerings| &lowerings.0);
        passes.try_for_each(|pass| pass.run(ir, context))
    }
}
