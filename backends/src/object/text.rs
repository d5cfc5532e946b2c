//! What assembly files have in common: symbols, sections and data, in the GNU assembler's syntax.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_ir::prelude::*;

use super::{Definition, Object, Section, Symbol};

const BYTES_PER_LINE: usize = 32;

/// The names that symbols have in a file.
pub(crate) struct Names {
    made_up: FxHashMap<Symbol, String>,
}

impl Names {
    /// Numbers the constants, and renames each private symbol that is no plain word or would hide a library function.
    pub fn new(object: &Object) -> Self {
        let relocations = object.definitions.iter().flat_map(|definition| &definition.relocations);
        let used: FxHashSet<Symbol> = relocations.map(|relocation| relocation.symbol).collect();
        let private = object.definitions.iter().filter(|definition| !definition.is_public);
        let made_up = private.enumerate().filter_map(|(number, definition)| match definition.symbol {
            Symbol::Module(name) if is_word(&name) && !used.contains(&Symbol::Library(name)) => None,
            Symbol::Module(name) | Symbol::Library(name) => {
                Some((definition.symbol, format!("_{}.{number}", name.replace(|letter| !is_in_word(letter), "_"))))
            }
            Symbol::Constant(_) => Some((definition.symbol, format!(".LC{number}"))),
        });
        Self { made_up: made_up.collect() }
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
        if is_word(&name) || self.made_up.contains_key(&symbol) { name } else { format!("\"{name}\"") }
    }

    /// Refuses the names that assemblers misread even in quotes.
    fn check_quotable(&self, symbol: Symbol, location: Location) -> Result {
        let name = self.plain(symbol);
        match name.chars().find(|&letter| "\"\\@%,;".contains(letter) || letter.is_control()) {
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
    name.chars().all(is_in_word) && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

impl Object {
    /// An assembly file. `code` gives the instructions of the function at a position among the definitions.
    pub(crate) fn to_assembly(&self, mut code: impl FnMut(usize, &Names) -> String) -> Result<String> {
        self.check_library_calls()?;
        let (names, mut text, mut section) = (Names::new(self), String::new(), None);
        for (position, definition) in self.definitions.iter().enumerate() {
            names.check_quotable(definition.symbol, definition.location)?;
            definition.relocations.iter().try_for_each(|used| names.check_quotable(used.symbol, used.location))?;
            if section.replace(definition.section) != Some(definition.section) {
                text += match definition.section {
                    Section::Code => "\t.text\n",
                    Section::ReadOnly => "\t.section .rodata\n",
                    Section::Data => "\t.data\n",
                    Section::Zeroed => "\t.bss\n",
                };
            }
            let (kind, contents) = match definition.section {
                Section::Code => ("function", code(position, &names)),
                _ => ("object", data(definition)),
            };
            let name = names.quoted(definition.symbol);
            let visibility = if definition.is_public { format!("\t.globl {name}\n") } else { String::new() };
            text += &format!("\t.p2align {}\n", definition.alignment.ilog2());
            text += &match definition.symbol {
                Symbol::Constant(_) => format!("{name}:\n{contents}"),
                _ => format!("{visibility}\t.type {name}, @{kind}\n{name}:\n{contents}\t.size {name}, . - {name}\n\n"),
            };
        }
        Ok(text + "\t.section .note.GNU-stack,\"\",@progbits\n")
    }
}

fn data(definition: &Definition) -> String {
    let mut text = String::new();
    if matches!(definition.symbol, Symbol::Constant(attr) if attr.get::<Name>().is_some()) {
        for &byte in &definition.bytes {
            let is_plain = (b' '..=b'~').contains(&byte) && !b"\"\\".contains(&byte);
            let _ = if is_plain { text.write_char(byte.into()) } else { write!(text, "\\{byte:03o}") };
        }
        return format!("\t.ascii \"{text}\"\n");
    }
    let (words, rest) = definition.bytes.as_chunks::<8>();
    let lines: Vec<_> = words.chunks(BYTES_PER_LINE / 8).collect();
    for equal in lines.chunk_by(|first, second| first == second) {
        let words: Vec<_> = equal[0].iter().map(|&word| format!("{:#018x}", u64::from_le_bytes(word))).collect();
        let line = format!("\t.quad {}\n", words.join(", "));
        text += &if equal.len() > 3 {
            format!("\t.rept {}\n{line}\t.endr\n", equal.len())
        } else {
            line.repeat(equal.len())
        };
    }
    text.extend(rest.iter().map(|byte| format!("\t.byte {byte:#04x}\n")));
    match definition.size - definition.bytes.len() as u64 {
        0 => text,
        zeros => text + &format!("\t.zero {zeros}\n"),
    }
}
