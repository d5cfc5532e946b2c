//! From packets of the `hexagon` dialect to machine code or assembly. Both come from one listing.

mod encode;
mod executable;
mod listing;
mod text;

use object::{Architecture, elf};
use terrace_ir::prelude::*;

pub use self::executable::Executable;
use self::listing::Listing;
use crate::object::{ElfTarget, Object, RelocationKind};

/// The flags of an ELF header that say v67.
const V67_FLAGS: u32 = 0x67;
/// The distance of a call.
const B22_PCREL: RelocationKind = RelocationKind::Typed(elf::RelocationType(1));
/// The high 26 bits of an address, in a constant extender.
const HIGH_26: RelocationKind = RelocationKind::Typed(elf::RelocationType(17));
/// The low 6 bits of an address, in the 16-bit immediate after the extender.
const LOW_6: RelocationKind = RelocationKind::Typed(elf::RelocationType(23));

static ELF: ElfTarget = ElfTarget {
    architecture: Architecture::Hexagon,
    flags: V67_FLAGS,
    relocation_type: |kind| match kind {
        RelocationKind::Typed(number) => number,
        _ => unreachable!("the encoder names each relocation's type"),
    },
};

/// Encodes a module that the `lower-to-hexagon` pipeline has finished, as a relocatable ELF file.
pub fn emit_object(module: &Ir) -> Result<Vec<u8>> {
    emit(module)?.0.to_elf()
}

/// Writes a module that the `lower-to-hexagon` pipeline has finished as assembly.
pub fn emit_assembly(module: &Ir) -> Result<String> {
    let (object, listings) = emit(module)?;
    object.to_assembly(|position, names| text::print(&listings[position], position, names))
}

/// The object, whose functions come first, and the listing of each.
fn emit(module: &Ir) -> Result<(Object, Vec<Listing>)> {
    Object::build(module, &ELF, |function| {
        let listing = Listing::new(function)?;
        Ok((encode::define(function, &listing)?, listing))
    })
}
