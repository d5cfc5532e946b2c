//! Numbers, and the `dense` and `array` constants that are made of them.

use super::Parser;
use super::tokens::hex_byte;
use crate::attrs::from_little_endian;
use crate::{
    Attr, AttrKind, Diagnostic, Elements, Float, Int, Location, Name, Result, Signedness, Type,
    TypeKind,
};

/// A number as it is written, before its type is known.
#[derive(Clone, Copy)]
struct Literal<'a> {
    location: Location,
    is_negative: bool,
    digits: &'a str,
}

impl Literal<'_> {
    fn is_hex(self) -> bool {
        self.digits.starts_with("0x")
    }

    fn is_float(self) -> bool {
        self.digits.contains('.')
    }

    fn error(self, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(self.location, message)
    }

    fn value(self) -> Option<i128> {
        let magnitude = match self.digits.strip_prefix("0x") {
            Some(hex) => i128::from_str_radix(hex, 16).ok()?,
            None => self.digits.parse().ok()?,
        };
        Some(if self.is_negative {
            -magnitude
        } else {
            magnitude
        })
    }

    fn to_int(self, ty: Type) -> Result<i128> {
        if self.is_float() || !(ty.is_int() || ty.is_index()) {
            return Err(self.error(format_args!("this number cannot have type '{ty}'")));
        }
        let width = ty.width().unwrap_or(64);
        let below = |value: i128, bits: u32| bits >= 127 || value < 1 << bits;
        let fits = |&value: &i128| match ty.kind() {
            TypeKind::Int(_, Signedness::Unsigned) if value < 0 => false,
            _ if value < 0 => width > 0 && below(!value, width - 1),
            TypeKind::Int(_, Signedness::Signed) | TypeKind::Index => {
                below(value, width.saturating_sub(1))
            }
            _ => below(value, width),
        };
        self.value()
            .filter(fits)
            .ok_or_else(|| self.error(format_args!("this integer is out of range for '{ty}'")))
    }

    /// A decimal is rounded to `f64` and then to its own format, as MLIR does; a hexadecimal gives the bits.
    fn to_float(self, ty: Type) -> Result<Option<Float>> {
        let Some(kind) = ty.as_float() else {
            return Ok(None);
        };
        if self.is_hex() {
            let bits = self
                .value()
                .filter(|&bits| !self.is_negative && bits >> kind.width() == 0);
            let bits = bits
                .ok_or_else(|| self.error(format_args!("these are not the bits of an '{ty}'")))?;
            return Ok(Some(Float::from_bits(bits as u64, kind)));
        }
        let magnitude = self.digits.parse::<f64>().ok().filter(|_| self.is_float());
        let magnitude = magnitude.ok_or_else(|| {
            self.error(format_args!("an '{ty}' needs a decimal point, as in 1.0"))
        })?;
        Ok(Some(Float::new(
            if self.is_negative {
                -magnitude
            } else {
                magnitude
            },
            kind,
        )))
    }
}

/// Whether constants of this element type are stored as bits rather than kept as text.
fn is_stored_as_bits(element: Type) -> bool {
    element.is_index()
        || element.as_float().is_some()
        || element.is_int() && element.width() <= Some(Int::MAX_WIDTH)
}

impl<'a> Parser<'a> {
    /// Whether a number comes next.
    pub fn at_number(&self) -> bool {
        self.peek(0).is_ascii_digit() || self.at("-")
    }

    fn literal(&mut self) -> Result<Literal<'a>> {
        let (location, is_negative) = (self.location(), self.eat("-"));
        let digits_end = |start| self.run_end(start, |byte| byte.is_ascii_digit());
        let mut length = digits_end(0);
        if length == 0 {
            return Err(self.expected("a number"));
        } else if self.rest().starts_with("0x") && self.peek(2).is_ascii_hexdigit() {
            length = self.run_end(2, |byte| byte.is_ascii_hexdigit());
        } else if self.peek(length) == b'.' {
            length = digits_end(length + 1);
            let exponent = length + 1 + usize::from(matches!(self.peek(length + 1), b'+' | b'-'));
            if matches!(self.peek(length), b'e' | b'E') && self.peek(exponent).is_ascii_digit() {
                length = digits_end(exponent);
            }
        }
        Ok(Literal {
            location,
            is_negative,
            digits: self.advance(length),
        })
    }

    /// An integer without a type, which has to fit `T`.
    pub fn integer<T: TryFrom<i128>>(&mut self) -> Result<T> {
        if !self.at_number() {
            return Err(self.expected("an integer"));
        }
        let literal = self.literal()?;
        let problem = if literal.is_float() {
            "expected an integer"
        } else {
            "this integer is out of range"
        };
        literal
            .value()
            .and_then(|value| value.try_into().ok())
            .ok_or_else(|| literal.error(problem))
    }

    /// A number with an optional `: type`.
    pub(super) fn number_attr(&mut self) -> Result<Attr> {
        let literal = self.literal()?;
        let ty = self
            .optional_colon_type()?
            .unwrap_or(if literal.is_float() {
                Type::f64()
            } else {
                Type::i64()
            });
        if let Some(float) = literal.to_float(ty)? {
            return Ok(Attr::new(AttrKind::Float(float)));
        }
        let is_huge = !literal.is_float() && literal.value().is_none() && ty.width() >= Some(128);
        if ty.is_float() || is_huge {
            let text = format!(
                "{}{}",
                if literal.is_negative { "-" } else { "" },
                literal.digits
            );
            return Ok(Attr::new(AttrKind::Opaque(Name::new(&text), Some(ty))));
        }
        Ok(Attr::int(literal.to_int(ty)?, ty))
    }

    fn element_bits(&mut self, element: Type) -> Result<u64> {
        for (word, bit) in [("true", 1), ("false", 0)] {
            if element.is_int() && element.width() == Some(1) && self.eat(word) {
                return Ok(bit);
            }
        }
        let literal = self.literal()?;
        literal.to_float(element)?.map_or_else(
            || Ok(literal.to_int(element)? as u64),
            |float| Ok(float.bits()),
        )
    }

    /// What follows `array`.
    pub(super) fn dense_array(&mut self) -> Result<Attr> {
        self.expect("<")?;
        let (location, element) = (self.location(), self.ty()?);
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
        self.close_list(">")
            .map(|()| Attr::dense_array(element, bits))
    }

    /// `dense<...>`, followed by `: type` unless the op's syntax has given the type already.
    pub fn dense(&mut self, ty: Option<Type>) -> Result<Attr> {
        let location = self.location();
        self.expect("dense")?;
        if !self.at("<") {
            return Err(self.expected("'<'"));
        }
        // How to read the elements depends on the type, which comes after them.
        let (elements, text) = (self.cursor, self.skip_angle_brackets()?);
        let ty = ty.map_or_else(|| self.colon_type(), Ok)?;
        let (Some(shape), Some(count), Some(element)) =
            (ty.shape(), ty.element_count(), ty.element())
        else {
            return Err(Diagnostic::error(
                location,
                format_args!("a dense constant needs a static shape, not '{ty}'"),
            ));
        };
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
            return self
                .element_bits(element)
                .map(|bits| Elements::push(bytes, bits, element));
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

    /// `"0x..."`: the little-endian bytes of all elements or of one to repeat. `i1`s are packed eight to a byte.
    fn hex_elements(&mut self, element: Type, count: usize) -> Result<Vec<u8>> {
        let location = self.location();
        let length = self.string_length()?;
        let digits = self.advance(length)[1..length - 1].strip_prefix("0x");
        let bytes = digits.and_then(decode_hex);
        let bytes = bytes.ok_or_else(|| {
            Diagnostic::error(location, "expected \"0x\" and pairs of hexadecimal digits")
        })?;
        let width = element.width().unwrap_or(64) as usize;
        let size = width.div_ceil(8).max(1);
        let has_right_length =
            width != 1 && (bytes.len() == size || Some(bytes.len()) == count.checked_mul(size));
        match bytes[..] {
            [splat @ (0 | 0xFF)] if width == 1 => Ok(vec![splat & 1]),
            _ if width == 1 && bytes.len() == count.div_ceil(8) => Ok((0..count)
                .map(|bit| bytes[bit / 8] >> (bit % 8) & 1)
                .collect()),
            _ if has_right_length && width == 8 * Elements::bytes_for(element) => Ok(bytes),
            _ if has_right_length => {
                let mut padded = Vec::new();
                bytes.chunks(size).for_each(|word| {
                    Elements::push(&mut padded, from_little_endian(word), element)
                });
                Ok(padded)
            }
            _ => Err(Diagnostic::error(
                location,
                format_args!("{} bytes are not {count} of '{element}'", bytes.len()),
            )),
        }
    }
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
