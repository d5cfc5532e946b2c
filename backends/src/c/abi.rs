//! Which of MLIR's attributes about calling and linking a C file can follow.

use terrace_dialects::llvm::abi::{self, BARE_POINTERS_ATTR, Extension, Linkage, VARIADIC_ATTR};
use terrace_ir::prelude::*;

/// Refuses a function or global whose attributes ask for another ABI than its C declaration would
/// have.
pub(super) fn check(module: &Ir, symbol: Op) -> Result {
    abi::check_attributes(module, symbol)?;
    let Some(signature) = module.signature(symbol) else {
        return Ok(());
    };
    let has_bare_pointers = module.attr(symbol, BARE_POINTERS_ATTR).is_some();
    ensure!(
        module,
        symbol,
        !has_bare_pointers,
        "cannot be written in C with '{BARE_POINTERS_ATTR}'"
    );
    ensure!(
        module,
        symbol,
        !abi::is_variadic(module, symbol),
        "cannot be written in C with '{VARIADIC_ATTR}'"
    );

    for (at, &ty) in signature.inputs.iter().enumerate() {
        check_extension(
            module,
            symbol,
            ty,
            Extension::of_argument(module, symbol, at),
        )?;
    }
    for (at, &ty) in signature.results.iter().enumerate() {
        check_extension(module, symbol, ty, Extension::of_result(module, symbol, at))?;
    }
    Ok(())
}

fn check_extension(module: &Ir, function: Op, ty: Type, asked: Option<Extension>) -> Result {
    if let Some(asked) = asked
        && let Some(given) = extension_in_c(ty)
    {
        ensure!(
            module,
            function,
            asked == given,
            "cannot be written in C, which extends its '{ty}' in the other way"
        );
    }
    Ok(())
}

/// How the C type that stands for a narrow integer is passed.
fn extension_in_c(ty: Type) -> Option<Extension> {
    if !ty.is_int() {
        return None;
    }
    match ty.width()? {
        1 => Some(Extension::Zero),
        2..32 => Some(Extension::Sign),
        _ => None,
    }
}

/// Whether other files can see the function.
pub(super) fn is_exported(module: &Ir, function: Op) -> bool {
    match Linkage::of(module, function) {
        Some(linkage) => linkage != Linkage::Internal,
        None => module.is_public(function),
    }
}
