//! Relocatable ELF files.

pub use object::Architecture;
pub use object::elf::RelocationType;
use object::write::{self, StandardSection, SymbolId, SymbolSection};
use object::{
    BinaryFormat, Endianness, RelocationFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope,
    elf,
};
use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use super::{Definition, Names, Object, RelocationKind, Section};

/// The most data that a file spells out.
const MAX_FILE_BYTES: u64 = 1 << 31;
/// Data of this size gets a section to itself.
const MIN_OWN_SECTION_BYTES: usize = 64 << 10;

/// What ELF has to know of a target.
pub struct ElfTarget {
    /// The instruction set.
    pub architecture: Architecture,
    /// The flags of the file's header.
    pub flags: u32,
    /// The number of each kind of relocation.
    pub relocation_type: fn(RelocationKind) -> RelocationType,
}

impl ElfTarget {
    /// For an object that is only written as assembly.
    pub const UNKNOWN: Self = Self {
        architecture: Architecture::Unknown,
        flags: 0,
        relocation_type: |_| RelocationType(0),
    };
}

impl Object {
    /// The contents of a `.o` file. x86 code is position-independent, so it also links into shared
    /// libraries.
    pub fn to_elf(&self) -> Result<Vec<u8>> {
        self.check_library_calls()?;
        let names = Names::new(self);
        let mut file = write::Object::new(
            BinaryFormat::Elf,
            self.target.architecture,
            Endianness::Little,
        );
        let e_flags = elf::FileFlags(self.target.flags);
        file.flags = object::FileFlags::Elf {
            os_abi: elf::ELFOSABI_NONE,
            abi_version: 0,
            e_flags,
        };
        // Without this section, the linker makes the stack executable.
        file.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
        if let Some(property) = self.property {
            file.add_elf_gnu_property_u32(elf::GnuPropertyType(property.kind), property.bits);
        }
        let mut ids = FxHashMap::default();
        for definition in &self.definitions {
            let name = names.plain(definition.symbol);
            ids.insert(definition.symbol, define(&mut file, definition, &name)?);
        }
        for definition in &self.definitions {
            let start = file.symbol(ids[&definition.symbol]).value;
            for relocation in &definition.relocations {
                let name = names.plain(relocation.symbol);
                let known = ids
                    .get(&relocation.symbol)
                    .copied()
                    .or_else(|| file.symbol_id(name.as_bytes()));
                let symbol = known.unwrap_or_else(|| file.add_symbol(undefined(&name)));
                let flags = RelocationFlags::Elf {
                    r_type: (self.target.relocation_type)(relocation.kind),
                };
                let entry = write::Relocation {
                    offset: start + relocation.offset,
                    symbol,
                    addend: relocation.addend,
                    flags,
                };
                let code = file.section_id(StandardSection::Text);
                file.add_relocation(code, entry)
                    .map_err(|error| Diagnostic::error(relocation.location, error))?;
            }
        }
        file.write()
            .map_err(|error| Diagnostic::error(Location::Unknown, error))
    }
}

fn undefined(name: &str) -> write::Symbol {
    write::Symbol {
        name: name.into(),
        value: 0,
        size: 0,
        kind: SymbolKind::Text,
        scope: SymbolScope::Dynamic,
        weak: false,
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    }
}

fn define<'a>(
    file: &mut write::Object<'a>,
    definition: &'a Definition,
    name: &str,
) -> Result<SymbolId> {
    let &Definition {
        size, alignment, ..
    } = definition;
    let standard = match definition.section {
        Section::Code => StandardSection::Text,
        Section::ReadOnly => StandardSection::ReadOnlyData,
        Section::Data => StandardSection::Data,
        Section::Zeroed => StandardSection::UninitializedData,
    };
    // The writer copies what is appended to a section, but can borrow the contents of a whole one.
    let is_borrowed =
        definition.section != Section::Code && definition.bytes.len() >= MIN_OWN_SECTION_BYTES;
    let section = if is_borrowed {
        file.add_subsection(standard, format!("large.{name}").as_bytes())
    } else {
        file.section_id(standard)
    };
    if size.max(alignment) >= MAX_FILE_BYTES {
        return Err(Diagnostic::error(
            definition.location,
            "a global of 2 GiB or more cannot be compiled",
        ));
    }
    let value = match definition.section {
        Section::Zeroed => file.append_section_bss(section, size, alignment),
        _ if is_borrowed => {
            file.set_section_data(section, &definition.bytes[..], alignment);
            0
        }
        _ => {
            let start = file.append_section_data(section, &definition.bytes, alignment);
            file.append_section_data(section, &vec![0; size as usize - definition.bytes.len()], 1);
            start
        }
    };
    Ok(file.add_symbol(write::Symbol {
        value,
        size,
        kind: if definition.section == Section::Code {
            SymbolKind::Text
        } else {
            SymbolKind::Data
        },
        scope: if definition.is_public {
            SymbolScope::Dynamic
        } else {
            SymbolScope::Compilation
        },
        weak: definition.is_weak,
        section: SymbolSection::Section(section),
        ..undefined(name)
    }))
}
