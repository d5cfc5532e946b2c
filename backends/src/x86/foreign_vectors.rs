//! Refusing the vectors that Terrace would pass to other compilers' code in another way than LLVM
//! does.
//!
//! The two agree on a vector that one register holds, and on an argument that fills several. LLVM
//! widens other vectors where Terrace splits them, and returns long ones in registers where Terrace
//! uses memory.

use terrace_dialects::llvm::abi::C_INTERFACE_PREFIX;
use terrace_ir::prelude::*;

use super::Cpu;
use crate::machine::Legality;

/// Refuses a declaration or a C interface with a vector that LLVM would pass in another way.
#[pass("x86-check-vectors", on = module)]
pub(super) struct CheckVectors {
    /// The processor.
    cpu: Cpu,
}

impl Pass for CheckVectors {
    fn run(&self, module: &mut Ir, _: &mut PassContext) -> Result {
        for function in module.members().filter_map(|member| module.nested(member)) {
            check(function, self.cpu.at_full_width())?;
        }
        Ok(())
    }
}

fn check(function: &Ir, cpu: Cpu) -> Result {
    let root = function.root();
    let is_c_interface = function
        .symbol_name(root)
        .is_some_and(|name| name.starts_with(C_INTERFACE_PREFIX));
    let is_foreign = is_c_interface || function.body().is_none();
    if !is_foreign {
        return Ok(());
    }
    let Some(signature) = function.signature(root) else {
        return Ok(());
    };

    let argument = signature
        .inputs
        .iter()
        .find(|&&ty| !is_one_register(ty, cpu) && !fills_registers(ty, cpu));
    let result = signature
        .results
        .iter()
        .find(|&&ty| !is_one_register(ty, cpu));
    let Some(ty) = argument.or(result) else {
        return Ok(());
    };
    let message = format_args!(
        "cannot exchange '{ty}' with other code, since no register of {cpu} holds it: use a memref"
    );
    Err(function.error(root, message))
}

fn is_one_register(ty: Type, cpu: Cpu) -> bool {
    ty.as_vector().is_none_or(|vector| vector.lanes() == 1) || !cpu.splits(ty)
}

fn fills_registers(ty: Type, cpu: Cpu) -> bool {
    let is_row = ty.as_vector().is_some_and(|vector| vector.shape.len() == 1);
    is_row
        && ty.lanes().is_power_of_two()
        && cpu
            .pieces(ty)
            .iter()
            .all(|piece| piece.as_vector().is_some())
}
