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
        for definition in &definitions {
            if definition.section == Section::Zeroed {
                continue;
            }
            let address = addresses[&definition.symbol];
            let contents = &mut bytes[(address - BASE) as usize..][..definition.bytes.len()];
            contents.copy_from_slice(&definition.bytes);
            for relocation in &definition.relocations {
                let target = resolve(&addresses, relocation)?;
                relocate(contents, address, relocation, target)?;
                if let Symbol::Constant(text) = relocation.symbol {
                    failures.extend(text.get::<Name>().map(|text| (text, relocation.location)));
                }
            }
            if let (Section::Code, Symbol::Module(name)) = (definition.section, definition.symbol) {
                functions.push((address..address + definition.size, name));
            }
        }
        let Some(&entry) = addresses.get(&Symbol::Module(Name::new(START))) else {
            let message = "the module has no start function";
            return Err(Diagnostic::error(Location::Unknown, message));
        };
        let headers = headers(entry, &extents);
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
        let position = self
            .functions
            .partition_point(|(code, _)| code.end <= address);
        let (code, name) = self.functions.get(position)?;
        code.contains(&address).then_some(*name)
    }

    /// The error that the program reports by writing `text` to standard error, if it reports one.
    pub fn failure(&self, text: &str) -> Option<Diagnostic> {
        let (text, location) = self
            .failures
            .iter()
            .find(|(known, _)| known.as_str() == text)?;
        let place = failure_text(*location, "");
        let message = text.strip_prefix(place.trim_end_matches('\n'))?;
        Some(Diagnostic::error(*location, message.trim_end()))
    }
}

/// The addresses of a segment.
#[derive(Clone, Copy, Default)]
struct Extent {
    start: u64,
    file_end: u64,
    end: u64,
}

impl Extent {
    /// Makes room for `definition` at the end, and returns its address.
    fn append(&mut self, definition: &Definition) -> Result<u64> {
        let address = self.end.next_multiple_of(definition.alignment);
        self.end = address.saturating_add(definition.size);
        if self.end > MAX_ADDRESS {
            let message = "code and globals can take at most 2 GiB";
            return Err(Diagnostic::error(definition.location, message));
        }
        if definition.section != Section::Zeroed {
            self.file_end = self.end;
        }
        Ok(address)
    }
}

/// Gives each definition an address, segment by segment.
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
        for &section in sections {
            for definition in definitions.iter().filter(|it| it.section == section) {
                addresses.insert(definition.symbol, extent.append(definition)?);
            }
        }
        next = extent.end.next_multiple_of(PAGE_BYTES);
    }
    Ok((addresses, extents))
}

/// A function that the module only declares is the runtime's of that name.
fn resolve(addresses: &FxHashMap<Symbol, u64>, relocation: &Relocation) -> Result<u64> {
    if let Some(&address) = addresses.get(&relocation.symbol) {
        return Ok(address);
    }
    let (Symbol::Module(name) | Symbol::Library(name)) = relocation.symbol else {
        unreachable!("every constant is defined");
    };
    let supplied = Symbol::Module(Name::new(&supplier(name)));
    addresses.get(&supplied).copied().ok_or_else(|| {
        Diagnostic::error(relocation.location, format!("this {}", unavailable(&name)))
    })
}

fn relocate(code: &mut [u8], start: u64, relocation: &Relocation, target: u64) -> Result {
    let bits = match relocation.kind {
        B22_PCREL => {
            let place = start + relocation.offset;
            let words = (target as i64 + relocation.addend - place as i64) / 4;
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
    // 32 bits, little-endian, version 1.
    let mut bytes = b"\x7fELF\x01\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    push_halves(&mut bytes, &[elf::ET_EXEC.0, elf::EM_HEXAGON.0]);
    push_words(
        &mut bytes,
        &[1, entry, HEADER_BYTES.into(), 0, V67_FLAGS.into()],
    );
    push_halves(
        &mut bytes,
        &[HEADER_BYTES, SEGMENT_HEADER_BYTES, segments.len() as u16],
    );
    // There are no section headers.
    push_halves(&mut bytes, &[0, 0, 0]);
    for (extent, (_, flags)) in segments {
        let address = extent.start;
        let file_size = extent.file_end - address;
        let memory_size = extent.end - address;
        push_words(
            &mut bytes,
            &[elf::PT_LOAD.0.into(), address - BASE, address, address],
        );
        push_words(
            &mut bytes,
            &[file_size, memory_size, flags.0.into(), PAGE_BYTES],
        );
    }
    bytes
}

fn push_halves(bytes: &mut Vec<u8>, halves: &[u16]) {
    bytes.extend(halves.iter().flat_map(|half| half.to_le_bytes()));
}

fn push_words(bytes: &mut Vec<u8>, words: &[u64]) {
    bytes.extend(words.iter().flat_map(|&word| (word as u32).to_le_bytes()));
}
