//! The check of types that ops of several dialects share.

use terrace_ir::prelude::*;

/// Checks that `found`, described as `what`, has exactly the types `expected`.
pub(crate) fn verify_types(
    ir: &Ir,
    op: impl Into<Op>,
    what: &str,
    found: &[Value],
    expected: &[Type],
) -> Result {
    let list = |types: &[Type]| {
        types
            .iter()
            .map(Type::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let fits = found
        .iter()
        .map(|&value| ir.ty(value))
        .eq(expected.iter().copied());
    ensure!(
        ir,
        op,
        fits,
        "needs {what} to have the types ({}), not ({})",
        list(expected),
        list(&ir.types(found))
    );
    Ok(())
}
