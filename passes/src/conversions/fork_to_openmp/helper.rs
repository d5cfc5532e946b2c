//! Defining the small private functions that the conversion adds to a module.

use terrace_dialects::func::Func;
use terrace_ir::prelude::*;

/// A private function whose body `build` fills in, from the end of its entry block.
pub(super) fn private_function(
    context: &Context,
    location: Location,
    name: Name,
    inputs: &[Type],
    results: &[Type],
    build: impl FnOnce(&mut Builder<'_>) -> Result,
) -> Result<Ir> {
    let mut function = Func::define(context, location, &name, inputs, results);
    let body = function.body().expect("a defined function has a body");
    function.set_attr(function.root(), "sym_visibility", Attr::string("private"));
    let mut builder = Builder::new(&mut function, InsertPoint::End(body), location);
    build(&mut builder)?;
    Ok(function)
}

/// Adds a [`private_function`] to `module`, before `caller`.
pub(super) fn add_function(
    module: &mut Ir,
    caller: Op,
    name: Name,
    inputs: &[Type],
    results: &[Type],
    build: impl FnOnce(&mut Builder<'_>) -> Result,
) -> Result {
    let location = module.location(caller);
    let function = private_function(module.context(), location, name, inputs, results, build)?;
    Builder::before(module, caller).insert_nested(function);
    Ok(())
}
