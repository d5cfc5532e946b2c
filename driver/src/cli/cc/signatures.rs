//! Dead argument elimination for regions. Their only caller is written afterwards, so it can leave
//! out the fields of descriptors that no code reads, and pass most of the rest in registers.

use terrace_frontend::{Region, Unit};
use terrace_ir::prelude::*;

/// The attribute of a region's function, with the positions that its removed arguments had.
const REMOVED: &str = "terrace.removed_arguments";

/// Removes the unused arguments of the functions that are marked as regions.
#[pass("remove-unused-arguments", on = function)]
pub(super) struct RemoveUnusedArguments {}

impl Pass for RemoveUnusedArguments {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let function = ir.root();
        let (Some(body), Some(_)) = (ir.body(), ir.attr(function, REMOVED)) else {
            return Ok(());
        };
        let arguments = ir.args(body).to_vec();
        // Positions count the fields of descriptors.
        if arguments.iter().any(|&it| ir.ty(it).as_memref().is_some()) {
            return Ok(());
        }
        let mut attrs = ir
            .attr(function, "arg_attrs")
            .and_then(Attr::get::<Vec<Dictionary>>);
        let mut removed = Vec::new();
        for (position, &argument) in arguments.iter().enumerate().rev() {
            if ir.is_used(argument) {
                continue;
            }
            ir.remove_arg(body, position)?;
            removed.push(position as i64);
            if let Some(attrs) = &mut attrs {
                attrs.remove(position);
            }
        }
        if let Some(attrs) = attrs {
            ir.set_attr(function, "arg_attrs", attrs.to_attr());
        }
        let signature = Type::function(&ir.types(ir.args(body)), &[]);
        ir.set_attr(function, "function_type", signature.to_attr());
        ir.set_attr(function, REMOVED, removed.to_attr());
        Ok(())
    }
}

/// The module of `unit`, with its regions marked for [`RemoveUnusedArguments`].
pub(super) fn marked_module(unit: &Unit) -> Ir {
    let mut module = unit.module.clone();
    for region in &unit.regions {
        let op = module.symbols().get(Name::new(region.name()));
        if let Some(function) = op.and_then(|op| module.nested_mut(op)) {
            function.set_attr(function.root(), REMOVED, Vec::<i64>::new().to_attr());
        }
    }
    module
}

/// Whether the function of `region` in `module` still has the argument that was at `position`.
pub(super) fn is_passed(module: &Ir, region: &Region, position: usize) -> bool {
    let op = module.symbols().get(Name::new(region.name()));
    let function = op.and_then(|op| module.nested(op));
    let removed = function.and_then(|it| it.attr(it.root(), REMOVED)?.get::<Vec<i64>>());
    !removed.unwrap_or_default().contains(&(position as i64))
}
