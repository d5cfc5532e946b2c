//! The text being printed: tokens, lists, and the aliases that affine maps and sets get at the top
//! of a file.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

use crate::text::{is_identifier_part, is_identifier_start};
use crate::{Attr, AttrKind, Type};

/// The maps and sets that are printed by name, in order of first use.
#[derive(Default)]
struct Aliases {
    numbers: FxHashMap<Attr, usize>,
    maps: Vec<Attr>,
    sets: Vec<Attr>,
}

/// Collects the text of tokens, types and attributes. `write!` works on it and cannot fail.
#[derive(Default)]
pub struct Writer {
    out: String,
    naming: Naming,
}

/// How maps and sets are written.
#[derive(Default)]
enum Naming {
    #[default]
    InFull,
    ByAlias(Aliases),
    /// The text is a part, whose place in the whole decides the names. Meanwhile it has gaps.
    Later(Vec<Gap>),
}

/// Where the alias of a map or set is to be inserted.
struct Gap {
    offset: usize,
    attr: Attr,
}

impl Writer {
    pub(super) fn with_aliases() -> Self {
        Self {
            out: String::new(),
            naming: Naming::ByAlias(Aliases::default()),
        }
    }

    /// A writer for text that is to be [appended](Self::append) later.
    pub(super) fn for_part() -> Self {
        Self {
            out: String::new(),
            naming: Naming::Later(Vec::new()),
        }
    }

    /// Adds the text of `part`, as if it were written here and now.
    pub(super) fn append(&mut self, part: &Self) {
        let mut done = 0;
        if let Naming::Later(gaps) = &part.naming {
            for gap in gaps {
                self.text(&part.out[done..gap.offset]);
                self.attr(gap.attr);
                done = gap.offset;
            }
        }
        self.text(&part.out[done..]);
    }

    /// Makes room for `count` times as much text as `sample` has.
    pub(super) fn reserve_like(&mut self, sample: &[Self], count: usize) {
        let lengths = sample.iter().map(|part| part.out.len());
        // It is only a guess, so failing to get the room is no error.
        let _ = self
            .out
            .try_reserve(lengths.sum::<usize>().saturating_mul(count));
    }

    /// Makes room for `bytes` of dense constants and the text around them. It costs no memory until
    /// it is used.
    pub(super) fn reserve_for_data(&mut self, bytes: usize) {
        // Each byte takes two digits. Without the room the text only grows as usual, so failing is
        // no error.
        let _ = self.out.try_reserve(3 * bytes);
    }

    /// Writes `"0x..."`.
    pub(super) fn hex_string(&mut self, bytes: &[u8]) {
        const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
        self.out.push_str("\"0x");
        for &byte in bytes {
            self.out.push(DIGITS[usize::from(byte >> 4)].into());
            self.out.push(DIGITS[usize::from(byte & 0xf)].into());
        }
        self.out.push('"');
    }

    /// All that was written.
    pub fn finish(mut self) -> String {
        let Naming::ByAlias(aliases) = self.naming else {
            return self.out;
        };
        let mut header = Self::default();
        for (prefix, attrs) in [("#map", aliases.maps), ("#set", aliases.sets)] {
            for (number, attr) in attrs.into_iter().enumerate() {
                header.alias_name(prefix, number);
                writeln!(header, " = {attr}");
            }
        }
        if !header.out.is_empty() {
            self.out.insert_str(0, &header.out);
        }
        self.out
    }

    fn alias_name(&mut self, prefix: &str, number: usize) {
        self.text(prefix);
        if number > 0 {
            self.number(number as u64);
        }
    }

    /// Writes the alias of `attr` if it gets one, and says whether it did.
    pub(super) fn alias(&mut self, attr: Attr) -> bool {
        let is_map = match attr.kind() {
            AttrKind::AffineMap(_) => true,
            AttrKind::IntegerSet(_) => false,
            _ => return false,
        };
        let aliases = match &mut self.naming {
            Naming::InFull => return false,
            Naming::ByAlias(aliases) => aliases,
            Naming::Later(gaps) => {
                gaps.push(Gap {
                    offset: self.out.len(),
                    attr,
                });
                return true;
            }
        };
        let (prefix, list) = if is_map {
            ("#map", &mut aliases.maps)
        } else {
            ("#set", &mut aliases.sets)
        };
        let number = *aliases.numbers.entry(attr).or_insert_with(|| {
            list.push(attr);
            list.len() - 1
        });
        self.alias_name(prefix, number);
        true
    }

    /// Writes `text` as it is.
    #[inline]
    pub fn text(&mut self, text: &str) {
        // Most texts are too short for a call of `memcpy` to pay.
        match *text.as_bytes() {
            [] => {}
            // A text of one byte is ASCII. The mask tells the compiler so.
            [byte] => self.out.push(char::from(byte & 0x7f)),
            _ => self.out.push_str(text),
        }
    }

    /// Backs `write!`.
    pub fn write_fmt(&mut self, args: fmt::Arguments<'_>) {
        self.out.write_fmt(args).expect("a `String` takes any text");
    }

    /// Writes a decimal without the cost of `write!`.
    pub(super) fn number(&mut self, value: u64) {
        if value >= 10 {
            self.number(value / 10);
        }
        self.out.push(char::from(b'0' + (value % 10) as u8));
    }

    /// Writes `text` in quotes, with escapes.
    pub fn string(&mut self, text: &str) {
        self.text("\"");
        for byte in text.bytes() {
            match byte {
                b'\\' => self.text("\\\\"),
                b' '..=b'~' if byte != b'"' => self.out.push(char::from(byte)),
                _ => write!(self, "\\{byte:02X}"),
            }
        }
        self.text("\"");
    }

    /// Writes `name` bare if it is an identifier, and otherwise as a string.
    pub fn name(&mut self, name: &str) {
        let is_bare = name.bytes().next().is_some_and(is_identifier_start)
            && name.bytes().all(is_identifier_part);
        if is_bare {
            self.text(name)
        } else {
            self.string(name)
        }
    }

    /// Writes `@name`.
    pub fn symbol_name(&mut self, name: &str) {
        self.text("@");
        self.name(name);
    }

    /// Writes `open item close`.
    pub fn between(&mut self, open: &str, close: &str, item: impl FnOnce(&mut Self)) {
        self.text(open);
        item(self);
        self.text(close);
    }

    /// Writes ` : type`.
    pub fn colon_type(&mut self, ty: Type) {
        self.text(" : ");
        self.ty(ty);
    }

    /// Writes `open item, item close`.
    pub fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        items: impl IntoIterator<Item = T>,
        mut item: impl FnMut(&mut Self, T),
    ) {
        self.text(open);
        for (position, value) in items.into_iter().enumerate() {
            if position > 0 {
                self.text(", ");
            }
            item(self, value);
        }
        self.text(close);
    }
}
