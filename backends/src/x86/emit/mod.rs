//! From finished functions of the `x86` dialect to machine code or assembly. Both come from one
//! list of lines.

mod assemble;
mod encoding;
mod form;
mod listing;
mod text;

use object::{Architecture, elf};
use terrace_ir::prelude::*;

pub(super) use self::form::{has_evex_form, lacks_evex_form};
use self::listing::Listing;
use crate::object::{ElfTarget, Object, Property, RelocationKind};

static ELF: ElfTarget = ElfTarget {
    architecture: Architecture::X86_64,
    flags: 0,
    relocation_type: |kind| match kind {
        RelocationKind::Direct => elf::R_X86_64_PC32,
        RelocationKind::Call => elf::R_X86_64_PLT32,
        RelocationKind::Indirect => elf::R_X86_64_GOTPCREL,
        RelocationKind::Typed(number) => number,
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

/// The parts of Intel's control-flow enforcement that code is marked as fit for. A program has one
/// only if all its objects do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Protection {
    /// Indirect branch tracking (IBT): every function starts with `endbr64`.
    pub branches: bool,
    /// The shadow stack (SHSTK), which takes no other code.
    pub returns: bool,
}

impl Protection {
    fn property(self) -> Option<Property> {
        const X86_FEATURE_1_AND: u32 = 0xc000_0002;
        let bits = u32::from(self.branches) | u32::from(self.returns) << 1;
        (bits != 0).then_some(Property {
            kind: X86_FEATURE_1_AND,
            bits,
        })
    }
}

/// Encodes a module that the `lower-to-x86` pipeline has finished.
pub fn emit_object(module: &Ir, failures: Failures, protection: Protection) -> Result<Object> {
    emit(module, failures, protection, drop).map(|(object, _)| object)
}

/// Writes a module that the `lower-to-x86` pipeline has finished for the GNU assembler, in AT&T
/// syntax.
pub fn emit_assembly(module: &Ir, protection: Protection) -> Result<String> {
    let (object, listings) = emit(module, Failures::Printed, protection, |listing| listing)?;
    object.to_assembly(|position, names| text::print(&listings[position], position, names))
}

/// The object, whose functions come first, and what `keep` makes of the listing of each.
fn emit<T: Send>(
    module: &Ir,
    failures: Failures,
    protection: Protection,
    keep: fn(Listing) -> T,
) -> Result<(Object, Vec<T>)> {
    let (mut object, kept) = Object::build(module, &ELF, |function| {
        let listing = Listing::new(module, function, failures, protection)?;
        Ok((assemble::assemble(function, &listing)?, keep(listing)))
    })?;
    object.property = protection.property();
    Ok((object, kept))
}
