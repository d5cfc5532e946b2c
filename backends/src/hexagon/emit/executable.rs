//! Static executables for Linux.

use std::ops::Range;

use object::elf;
use rustc_hash::FxHashMap;
use terrace_dialects::hexagon::Opcode;
use terrace_ir::prelude::*;

use super::encode::{EXTENDER, UNEXTENDED_BITS, spread};
use super::{B22_PCREL, HIGH_26, V67_FLAGS, emit};
use crate::hexagon::runtime::{START, failure_text, supplier, unavailable};
use crate::object::{Definition, Relocation, Section, Symbol};

/// The address of the file's first byte. The page at zero stays unmapped.
const BASE: u64 = 0x1_0000;
const PAGE_BYTES: u64 = 0x1_0000;
/// Leaves room for the stack.
const MAX_ADDRESS: u64 = 1 << 31;
const HEADER_BYTES: u16 = 52;
const SEGMENT_HEADER_BYTES: u16 = 32;
/// The sections of each segment, and what may be done with it.
const SEGMENTS: [(&[Section], elf::ProgramFlags); 2] = [
    (
        &[Section::Code, Section::ReadOnly],
        elf::ProgramFlags(elf::PF_R.0 | elf::PF_X.0),
    ),
    (
        &[Section::Data, Section::Zeroed],
        elf::ProgramFlags(elf::PF_R.0 | elf::PF_W.0),
    ),
];

/// A linked program that needs no library.
pub struct Executable {
    bytes: Vec<u8>,
    /// Where the code of each function is, and its name.
    functions: Vec<(Range<u64>, Name)>,
    /// What the program writes when it stops on purpose, and for which op.
    failures: Vec<(Name, Location)>,
}

impl Executable {
    /// Links a module that has been through [`add_start`](crate::hexagon::add_start) and then
    /// `lower-to-hexagon`.
    pub fn link(module: &Ir) -> Result<Self> {
        let definitions = emit(module)?.0.definitions;
        let (addresses, extents) = place(&definitions)?;
        let mut bytes = vec![0; (extents[1].file_end - BASE) as usize];
        let mut functions = Vec::new();
        let mut failures = Vec::new();
        for definition in definitions
            .iter()
            .filter(|definition| definition.section != Section::Zeroed)
        {
            let address = addresses[&definition.symbol];
            let contents = &mut bytes[(address - BASE) as usize..][..definition.bytes.len()];
            contents.copy_from_slice(&definition.bytes);
            for relocation in &definition.relocations {
                relocate(
                    contents,
                    address,
                    relocation,
                    resolve(&addresses, relocation)?,
                )?;
                if let Symbol::Constant(text) = relocation.symbol {
                    failures.extend(text.get::<Name>().map(|text| (text, relocation.location)));
                }
            }
            if let (Section::Code, Symbol::Module(name)) = (definition.section, definition.symbol) {
                functions.push((address..address + definition.size, name));
            }
        }
        let entry = addresses.get(&Symbol::Module(Name::new(START)));
        let entry = entry.ok_or_else(|| {
            Diagnostic::error(Location::Unknown, "the module has no start function")
        })?;
        let headers = headers(*entry, &extents);
        bytes[..headers.len()].copy_from_slice(&headers);
        Ok(Self {
            bytes,
            functions,
            failures,
        })
    }

    /// The contents of its ELF file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The function whose code holds `address`.
    pub fn function_at(&self, address: u64) -> Option<Name> {
        let (code, name) = self
            .functions
            .get(self.functions.partition_point(|it| it.0.end <= address))?;
        code.contains(&address).then_some(*name)
    }

    /// The error that the program reports by writing `text` to standard error, if it reports one.
    pub fn failure(&self, text: &str) -> Option<Diagnostic> {
        let (text, location) = self
            .failures
            .iter()
            .find(|(known, _)| known.as_str() == text)?;
        let place = failure_text(*location, "");
        Some(Diagnostic::error(
            *location,
            text.strip_prefix(place.trim_end_matches('\n'))?.trim_end(),
        ))
    }
}

/// The addresses of a segment.
#[derive(Clone, Copy, Default)]
struct Extent {
    start: u64,
    file_end: u64,
    end: u64,
}

fn place(definitions: &[Definition]) -> Result<(FxHashMap<Symbol, u64>, [Extent; 2])> {
    let mut addresses = FxHashMap::default();
    let mut extents = [Extent::default(); 2];
    let mut next = BASE + u64::from(HEADER_BYTES + 2 * SEGMENT_HEADER_BYTES);
    for (extent, (sections, _)) in extents.iter_mut().zip(SEGMENTS) {
        *extent = Extent {
            start: next - next % PAGE_BYTES,
            file_end: next,
            end: next,
        };
        for definition in sections
            .iter()
            .flat_map(|&section| definitions.iter().filter(move |it| it.section == section))
        {
            let address = extent.end.next_multiple_of(definition.alignment);
            addresses.insert(definition.symbol, address);
            extent.end = address.saturating_add(definition.size);
            if extent.end > MAX_ADDRESS {
                return Err(Diagnostic::error(
                    definition.location,
                    "code and globals can take at most 2 GiB",
                ));
            }
            extent.file_end = if definition.section == Section::Zeroed {
                extent.file_end
            } else {
                extent.end
            };
        }
        next = extent.end.next_multiple_of(PAGE_BYTES);
    }
    Ok((addresses, extents))
}

/// A function that the module only declares is the runtime's of that name.
fn resolve(addresses: &FxHashMap<Symbol, u64>, relocation: &Relocation) -> Result<u64> {
    match (addresses.get(&relocation.symbol), relocation.symbol) {
        (Some(&address), _) => Ok(address),
        (None, Symbol::Module(name) | Symbol::Library(name)) => {
            let supplied = addresses.get(&Symbol::Module(Name::new(&supplier(name))));
            supplied.copied().ok_or_else(|| {
                Diagnostic::error(relocation.location, format!("this {}", unavailable(&name)))
            })
        }
        (None, Symbol::Constant(_)) => unreachable!("every constant is defined"),
    }
}

fn relocate(code: &mut [u8], start: u64, relocation: &Relocation, target: u64) -> Result {
    let bits = match relocation.kind {
        B22_PCREL => {
            let words =
                (target as i64 + relocation.addend - (start + relocation.offset) as i64) / 4;
            if !(-(1 << 21)..1 << 21).contains(&words) {
                return Err(Diagnostic::error(
                    relocation.location,
                    "this call is more than 8 MiB from its function",
                ));
            }
            spread(Opcode::Call.encoding(), b'i', words as u32)
        }
        HIGH_26 => spread(EXTENDER, b'i', target as u32 >> UNEXTENDED_BITS),
        _ => spread(
            Opcode::Set.encoding(),
            b'i',
            target as u32 % (1 << UNEXTENDED_BITS),
        ),
    };
    let word = &mut code[relocation.offset as usize..];
    for (byte, more) in word.iter_mut().zip(bits.to_le_bytes()) {
        *byte |= more;
    }
    Ok(())
}

/// The file's header, and one for each segment that is not empty.
fn headers(entry: u64, extents: &[Extent; 2]) -> Vec<u8> {
    let segments: Vec<_> = extents
        .iter()
        .zip(SEGMENTS)
        .filter(|(extent, _)| extent.end > extent.start)
        .collect();
    let halves = |values: &[u16]| {
        values
            .iter()
            .flat_map(|half| half.to_le_bytes())
            .collect::<Vec<u8>>()
    };
    let words = |values: &[u64]| {
        values
            .iter()
            .flat_map(|&word| (word as u32).to_le_bytes())
            .collect::<Vec<u8>>()
    };
    // 32 bits, little-endian, version 1.
    let mut bytes = b"\x7fELF\x01\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    bytes.extend(halves(&[elf::ET_EXEC.0, elf::EM_HEXAGON.0]));
    bytes.extend(words(&[1, entry, HEADER_BYTES.into(), 0, V67_FLAGS.into()]));
    bytes.extend(halves(&[
        HEADER_BYTES,
        SEGMENT_HEADER_BYTES,
        segments.len() as u16,
        0,
        0,
        0,
    ]));
    for (extent, (_, flags)) in segments {
        let Extent {
            start,
            file_end,
            end,
        } = *extent;
        bytes.extend(words(&[elf::PT_LOAD.0.into(), start - BASE, start, start]));
        bytes.extend(words(&[
            file_end - start,
            end - start,
            flags.0.into(),
            PAGE_BYTES,
        ]));
    }
    bytes
}
