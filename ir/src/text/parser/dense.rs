//! Constants with many elements: `dense<[1, 2]> : vector<2xi32>` and `array<i32: 1, 2>`.

use super::Parser;
use super::tokens::hex_byte;
use crate::attrs::from_little_endian;
use crate::{Attr, AttrKind, Diagnostic, Elements, Int, Name, Result, Type};

/// Whether constants of this element type are stored as bits rather than kept as text.
fn is_stored_as_bits(element: Type) -> bool {
    element.is_index()
        || element.as_float().is_some()
        || element.is_int() && element.width() <= Some(Int::MAX_WIDTH)
}

impl Parser<'_> {
    /// What follows `array`.
    pub(super) fn dense_array(&mut self) -> Result<Attr> {
        self.expect("<")?;
        let location = self.location();
        let element = self.ty()?;
        if !is_stored_as_bits(element) || element.is_index() {
            return Err(Diagnostic::error(
                location,
                "an array holds floats or integers of up to 64 bits",
            ));
        }
        let bits = if self.eat(":") {
            self.separated(|parser| parser.element_bits(element))?
        } else {
            Vec::new()
        };
        self.close_list(">")?;
        Ok(Attr::dense_array(element, bits))
    }

    /// `dense<...>`, followed by `: type` unless the op's syntax has given the type already.
    pub fn dense(&mut self, ty: Option<Type>) -> Result<Attr> {
        let location = self.location();
        self.expect("dense")?;
        if !self.at("<") {
            return Err(self.expected("'<'"));
        }
        // How to read the elements depends on the type, which comes after them.
        let elements = self.cursor;
        let text = self.skip_angle_brackets()?;
        let ty = match ty {
            Some(ty) => ty,
            None => self.colon_type()?,
        };
        let not_static = || {
            let message = format!("a dense constant needs a static shape, not '{ty}'");
            Diagnostic::error(location, message)
        };
        let shape = ty.shape().ok_or_else(not_static)?;
        let count = ty.element_count().ok_or_else(not_static)?;
        let element = ty.element().ok_or_else(not_static)?;
        if !is_stored_as_bits(element) {
            return Ok(Attr::new(AttrKind::Opaque(
                Name::new(&format!("dense{text}")),
                Some(ty),
            )));
        }
        let end = std::mem::replace(&mut self.cursor, elements);
        let mut bytes = Vec::new();
        self.expect("<")?;
        match self.peek(0) {
            b'>' if count == 0 => {}
            b'"' => bytes = self.hex_elements(element, count)?,
            b'[' => {
                // The type may promise more elements than the text has room for.
                bytes.reserve_exact(count.min(text.len() / 2) * Elements::bytes_for(element));
                self.nested_elements(&shape, element, &mut bytes)?;
            }
            _ => Elements::push(&mut bytes, self.element_bits(element)?, element),
        }
        self.expect(">")?;
        self.cursor = end;
        if count == 0 {
            bytes.clear();
        }
        Ok(Attr::new(AttrKind::Dense(Elements::new(ty, bytes))))
    }

    fn nested_elements(
        &mut self,
        shape: &[Option<i64>],
        element: Type,
        bytes: &mut Vec<u8>,
    ) -> Result {
        let Some((&Some(size), inner)) = shape.split_first() else {
            Elements::push(bytes, self.element_bits(element)?, element);
            return Ok(());
        };
        let location = self.location();
        let found = self.nested(|parser| {
            parser.list("[", "]", |parser| {
                parser.nested_elements(inner, element, bytes)
            })
        })?;
        if found.len() as i64 != size {
            let message = format!(
                "this list has {} elements, but the type says {size}",
                found.len()
            );
            return Err(Diagnostic::error(location, message));
        }
        Ok(())
    }

    /// `"0x..."`: the little-endian bytes of all elements or of one to repeat. `i1`s are packed
    /// eight to a byte.
    fn hex_elements(&mut self, element: Type, count: usize) -> Result<Vec<u8>> {
        let location = self.location();
        let length = self.string_length()?;
        let digits = self.advance(length)[1..length - 1].strip_prefix("0x");
        let bytes = digits.and_then(decode_hex);
        let bytes = bytes.ok_or_else(|| {
            Diagnostic::error(location, "expected \"0x\" and pairs of hexadecimal digits")
        })?;
        let byte_count = bytes.len();
        let unpacked = match element.width() {
            Some(1) => unpack_bits(&bytes, count),
            _ => pad_elements(bytes, element, count),
        };
        unpacked.ok_or_else(|| {
            let message = format!("{byte_count} bytes are not {count} of '{element}'");
            Diagnostic::error(location, message)
        })
    }
}

/// A byte for each of `count` packed bits, or one byte for a splat. `None` if the length is wrong.
fn unpack_bits(bytes: &[u8], count: usize) -> Option<Vec<u8>> {
    if let [splat @ (0 | 0xFF)] = bytes {
        return Some(vec![splat & 1]);
    }
    if bytes.len() != count.div_ceil(8) {
        return None;
    }
    Some(
        (0..count)
            .map(|bit| bytes[bit / 8] >> (bit % 8) & 1)
            .collect(),
    )
}

/// Widens `count` elements, or one for a splat, to the size that [`Elements`] stores them in.
/// `None` if the length is wrong.
fn pad_elements(bytes: Vec<u8>, element: Type, count: usize) -> Option<Vec<u8>> {
    let width = element.width().unwrap_or(64) as usize;
    let size = width.div_ceil(8).max(1);
    if bytes.len() != size && Some(bytes.len()) != count.checked_mul(size) {
        return None;
    }
    if width == 8 * Elements::bytes_for(element) {
        return Some(bytes);
    }
    let mut padded = Vec::new();
    for word in bytes.chunks(size) {
        Elements::push(&mut padded, from_little_endian(word), element);
    }
    Some(padded)
}

fn decode_hex(digits: &str) -> Option<Vec<u8>> {
    let (pairs, []) = digits.as_bytes().as_chunks() else {
        return None;
    };
    let mut bytes = Vec::with_capacity(pairs.len());
    for &[high, low] in pairs {
        bytes.push(hex_byte(high, low)?);
    }
    Some(bytes)
}
