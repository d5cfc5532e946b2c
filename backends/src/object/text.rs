//! What assembly files have in common: symbols, sections and data, in the GNU assembler's syntax.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_ir::prelude::*;

use super::{Definition, Object, Property, Section, Symbol};

const BYTES_PER_LINE: usize = 32;
/// A bound on the length of the text for a byte of data.
const TEXT_PER_BYTE: usize = 3;
/// This many equal lines are written as one that is repeated.
const MIN_REPEATS: usize = 4;

/// The name of a place within the function at that position among the definitions.
pub fn local_label(function: usize, place: usize) -> String {
    format!(".L{function}_{place}")
}

/// The names that symbols have in a file.
pub struct Names {
    made_up: FxHashMap<Symbol, String>,
}

impl Names {
    /// Numbers the constants, and renames each private symbol that is no plain word or would hide a
    /// library function.
    pub(super) fn new(object: &Object) -> Self {
        let used: FxHashSet<Symbol> = object.relocations().map(|it| it.symbol).collect();
        let private = object.definitions.iter().filter(|it| !it.is_public);
        let mut made_up = FxHashMap::default();
        for (number, definition) in private.enumerate() {
            let new_name = match definition.symbol {
                Symbol::Module(name)
                    if is_word(&name) && !used.contains(&Symbol::Library(name)) =>
                {
                    continue;
                }
                Symbol::Module(name) | Symbol::Library(name) => {
                    let word = name.replace(|letter| !is_in_word(letter), "_");
                    format!("_{word}.{number}")
                }
                Symbol::Constant(_) => format!(".LC{number}"),
            };
            made_up.insert(definition.symbol, new_name);
        }
        Self { made_up }
    }

    /// The name in a symbol table.
    pub fn plain(&self, symbol: Symbol) -> String {
        match (self.made_up.get(&symbol), symbol) {
            (None, Symbol::Module(name) | Symbol::Library(name)) => name.to_string(),
            (made_up, _) => made_up.expect("every constant is defined").clone(),
        }
    }

    /// The name as an assembler reads it.
    pub fn quoted(&self, symbol: Symbol) -> String {
        let name = self.plain(symbol);
        if is_word(&name) || self.made_up.contains_key(&symbol) {
            name
        } else {
            format!("\"{name}\"")
        }
    }

    /// Refuses the names that assemblers misread even in quotes.
    fn check_quotable(&self, symbol: Symbol, location: Location) -> Result {
        let name = self.plain(symbol);
        match name
            .chars()
            .find(|&letter| "\"\\@%,;".contains(letter) || letter.is_control())
        {
            Some(letter) => Err(Diagnostic::error(
                location,
                format_args!("assembly cannot name a symbol with {letter:?}; emit an object"),
            )),
            None => Ok(()),
        }
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_.".contains(letter)
}

fn is_word(name: &str) -> bool {
    name.chars().all(is_in_word)
        && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

impl Object {
    /// An assembly file. `code` gives the instructions of the function at a position among the
    /// definitions.
    pub fn to_assembly(&self, mut code: impl FnMut(usize, &Names) -> String) -> Result<String> {
        self.check_library_calls()?;
        let names = Names::new(self);
        let mut text = String::new();
        let mut section = None;
        // Growing would copy all of it. Room that is never used costs no memory, and failing to get
        // it is no error.
        let bytes: usize = self
            .definitions
            .iter()
            .map(|definition| definition.bytes.len())
            .sum();
        let _ = text.try_reserve(bytes * TEXT_PER_BYTE);
        for (position, definition) in self.definitions.iter().enumerate() {
            names.check_quotable(definition.symbol, definition.location)?;
            for used in &definition.relocations {
                names.check_quotable(used.symbol, used.location)?;
            }
            if section.replace(definition.section) != Some(definition.section) {
                text += match definition.section {
                    Section::Code => "\t.text\n",
                    Section::ReadOnly => "\t.section .rodata\n",
                    Section::Data => "\t.data\n",
                    Section::Zeroed => "\t.bss\n",
                };
            }
            let name = names.quoted(definition.symbol);
            let is_symbol = !matches!(definition.symbol, Symbol::Constant(_));
            let is_code = definition.section == Section::Code;
            text += &format!("\t.p2align {}\n", definition.alignment.ilog2());
            if definition.is_public {
                let binding = if definition.is_weak { "weak" } else { "globl" };
                text += &format!("\t.{binding} {name}\n");
            }
            if is_symbol {
                let kind = if is_code { "function" } else { "object" };
                text += &format!("\t.type {name}, @{kind}\n");
            }
            text += &format!("{name}:\n");
            if is_code {
                text += &code(position, &names);
            } else {
                write_data(&mut text, definition);
            }
            if is_symbol {
                text += &format!("\t.size {name}, . - {name}\n\n");
            }
        }
        text.extend(self.property.map(property_note));
        Ok(text + "\t.section .note.GNU-stack,\"\",@progbits\n")
    }
}

/// The sizes of the owner's name and of the contents, the note's type, the owner, and one property
/// of four bytes.
fn property_note(Property { kind, bits }: Property) -> String {
    let header = "\t.section .note.gnu.property,\"a\",@note\n\t.p2align 3\n\t.long 4, 16, 5\n\t.asciz \"GNU\"\n";
    format!("{header}\t.long {kind:#x}, 4, {bits}, 0\n")
}

fn write_data(text: &mut String, definition: &Definition) {
    if matches!(definition.symbol, Symbol::Constant(attr) if attr.get::<Name>().is_some()) {
        return write_string(text, &definition.bytes);
    }
    let (words, rest) = definition.bytes.as_chunks::<8>();
    let mut lines = words.chunks(BYTES_PER_LINE / 8).peekable();
    while let Some(line) = lines.next() {
        let repeats = 1 + std::iter::from_fn(|| lines.next_if_eq(&line)).count();
        if repeats < MIN_REPEATS {
            for _ in 0..repeats {
                write_words(text, line);
            }
        } else {
            *text += &format!("\t.rept {repeats}\n");
            write_words(text, line);
            *text += "\t.endr\n";
        }
    }
    text.extend(rest.iter().map(|byte| format!("\t.byte {byte:#04x}\n")));
    let zeros = definition.size - definition.bytes.len() as u64;
    if zeros > 0 {
        *text += &format!("\t.zero {zeros}\n");
    }
}

fn write_words(text: &mut String, words: &[[u8; 8]]) {
    for (position, &word) in words.iter().enumerate() {
        let separator = if position == 0 { "\t.quad " } else { ", " };
        let _ = write!(text, "{separator}{:#018x}", u64::from_le_bytes(word));
    }
    text.push('\n');
}

fn write_string(text: &mut String, bytes: &[u8]) {
    *text += "\t.ascii \"";
    for &byte in bytes {
        let is_plain = (b' '..=b'~').contains(&byte) && !b"\"\\".contains(&byte);
        let _ = if is_plain {
            text.write_char(byte.into())
        } else {
            write!(text, "\\{byte:03o}")
        };
    }
    *text += "\"\n";
}
