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

/// The names that symbols have in a file.
pub(crate) struct Names {
    made_up: FxHashMap<Symbol, String>,
}

impl Names {
    /// Numbers the constants, and renames each private symbol that is no plain word or would hide a library function.
    pub fn new(object: &Object) -> Self {
        let relocations = object
            .definitions
            .iter()
            .flat_map(|definition| &definition.relocations);
        let used: FxHashSet<Symbol> = relocations.map(|relocation| relocation.symbol).collect();
        let private = object
            .definitions
            .iter()
            .filter(|definition| !definition.is_public);
        let made_up =
            private
                .enumerate()
                .filter_map(|(number, definition)| match definition.symbol {
                    Symbol::Module(name)
                        if is_word(&name) && !used.contains(&Symbol::Library(name)) =>
                    {
                        None
                    }
                    Symbol::Module(name) | Symbol::Library(name) => Some((
                        definition.symbol,
                        format!(
                            "_{}.{number}",
                            name.replace(|letter| !is_in_word(letter), "_")
                        ),
                    )),
                    Symbol::Constant(_) => Some((definition.symbol, format!(".LC{number}"))),
                });
        Self {
            made_up: made_up.collect(),
        }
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
    /// An assembly file. `code` gives the instructions of the function at a position among the definitions.
    pub(crate) fn to_assembly(
        &self,
        mut code: impl FnMut(usize, &Names) -> String,
    ) -> Result<String> {
        self.check_library_calls()?;
        let (names, mut text, mut section) = (Names::new(self), String::new(), None);
        // Growing would copy all of it. Room that is never used costs no memory, and failing to get it is no error.
        let bytes: usize = self
            .definitions
            .iter()
            .map(|definition| definition.bytes.len())
            .sum();
        let _ = text.try_reserve(bytes * TEXT_PER_BYTE);
        for (position, definition) in self.definitions.iter().enumerate() {
            names.check_quotable(definition.symbol, definition.location)?;
            definition
                .relocations
                .iter()
                .try_for_each(|used| names.check_quotable(used.symbol, used.location))?;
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
                text += &format!(
                    "\t.{} {name}\n",
                    if definition.is_weak { "weak" } else { "globl" }
                );
            }
            if is_symbol {
                text += &format!(
                    "\t.type {name}, @{}\n",
                    if is_code { "function" } else { "object" }
                );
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

/// The sizes of the owner's name and of the contents, the note's type, the owner, and one property of four bytes.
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
            (0..repeats).for_each(|_| write_words(text, line));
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
