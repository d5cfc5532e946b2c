//! Which of MLIR's attributes about calling and linking a C file can follow.

use terrace_dialects::llvm::abi::{self, BARE_POINTERS_ATTR, Extension, Linkage, VARIADIC_ATTR};
use terrace_ir::prelude::*;

/// Refuses a function or global whose attributes ask for another ABI than its C declaration would have.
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

    let inputs = signature
        .inputs
        .iter()
        .enumerate()
        .map(|(at, ty)| (ty, Extension::of_argument(module, symbol, at)));
    let results = signature
        .results
        .iter()
        .enumerate()
        .map(|(at, ty)| (ty, Extension::of_result(module, symbol, at)));
    for (&ty, asked) in inputs.chain(results) {
        let agrees = asked
            .zip(extension_in_c(ty))
            .is_none_or(|(asked, given)| asked == given);
        ensure!(
            module,
            symbol,
            agrees,
            "cannot be written in C, which extends its '{ty}' in the other way"
        );
    }
    Ok(())
}

/// How the C type that stands for a narrow integer is passed.
fn extension_in_c(ty: Type) -> Option<Extension> {
    match ty.width().filter(|_| ty.is_int())? {
        1 => Some(Extension::Zero),
        2..32 => Some(Extension::Sign),
        _ => None,
    }
}

/// Whether other files can see the function.
pub(super) fn is_exported(module: &Ir, function: Op) -> bool {
    Linkage::of(module, function).map_or(module.is_public(function), |linkage| {
        linkage != Linkage::Internal
    })
}
