//! From finished functions of the `x86` dialect to machine code or assembly. Both come from one list of lines.

mod assemble;
mod encoding;
mod listing;
mod text;

use object::{Architecture, elf};
use terrace_ir::prelude::*;

use self::listing::Listing;
use crate::object::{ElfTarget, Object, Reach};

static ELF: ElfTarget = ElfTarget {
    architecture: Architecture::X86_64,
    flags: 0,
    relocation_type: |reach| match reach {
        Reach::Direct => elf::R_X86_64_PC32,
        Reach::Call => elf::R_X86_64_PLT32,
        Reach::Indirect => elf::R_X86_64_GOTPCREL,
        Reach::Typed(number) => number,
    },
};

/// Who tells the user of a failed check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failures {
    /// The code writes the message to standard error, and then traps.
    Printed,
    /// The code only traps, and the [`Jit`](crate::Jit) knows why.
    Trapped,
}

/// Encodes a module that the `lower-to-x86` pipeline has finished.
pub fn emit_object(module: &Ir, failures: Failures) -> Result<Object> {
    emit(module, failures, drop).map(|(object, _)| object)
}

/// Writes a module that the `lower-to-x86` pipeline has finished for the GNU assembler, in AT&T syntax.
pub fn emit_assembly(module: &Ir) -> Result<String> {
    let (object, listings) = emit(module, Failures::Printed, |listing| listing)?;
    object.to_assembly(|position, names| text::print(&listings[position], position, names))
}

/// The object, whose functions come first, and what `keep` makes of the listing of each.
fn emit<T: Send>(module: &Ir, failures: Failures, keep: fn(Listing) -> T) -> Result<(Object, Vec<T>)> {
    Object::build(module, &ELF, |function| {
        let listing = Listing::new(module, function, failures)?;
        Ok((assemble::assemble(function, &listing)?, keep(listing)))
    })
}
