//! Numbers. A literal is read first and given a type afterwards, since its type follows it.

use super::Parser;
use crate::{
    Attr, AttrKind, Diagnostic, Float, Location, Name, Result, Signedness, Type, TypeKind,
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
        match self.value() {
            Some(value) if is_in_range(value, ty) => Ok(value),
            _ => Err(self.error(format_args!("this integer is out of range for '{ty}'"))),
        }
    }

    /// A decimal is rounded to `f64` and then to its own format, as MLIR does; a hexadecimal gives
    /// the bits.
    fn to_float(self, ty: Type) -> Result<Option<Float>> {
        let Some(kind) = ty.as_float() else {
            return Ok(None);
        };
        if self.is_hex() {
            return match self.value() {
                Some(bits) if !self.is_negative && bits >> kind.width() == 0 => {
                    Ok(Some(Float::from_bits(bits as u64, kind)))
                }
                _ => Err(self.error(format_args!("these are not the bits of an '{ty}'"))),
            };
        }
        let magnitude = match self.digits.parse::<f64>() {
            Ok(magnitude) if self.is_float() => magnitude,
            _ => return Err(self.error(format_args!("an '{ty}' needs a decimal point, as in 1.0"))),
        };
        let value = if self.is_negative {
            -magnitude
        } else {
            magnitude
        };
        Ok(Some(Float::new(value, kind)))
    }
}

/// Whether an integer or `index` type can hold `value`. A signless one takes the signed and the
/// unsigned range.
fn is_in_range(value: i128, ty: Type) -> bool {
    let width = ty.width().unwrap_or(64);
    let fits_bits = |value: i128, bits: u32| bits >= 127 || value < 1 << bits;
    match ty.kind() {
        TypeKind::Int(_, Signedness::Unsigned) if value < 0 => false,
        _ if value < 0 => width > 0 && fits_bits(!value, width - 1),
        TypeKind::Int(_, Signedness::Signed) | TypeKind::Index => {
            fits_bits(value, width.saturating_sub(1))
        }
        _ => fits_bits(value, width),
    }
}

impl<'a> Parser<'a> {
    /// Whether a number comes next.
    pub fn at_number(&self) -> bool {
        self.peek(0).is_ascii_digit() || self.at("-")
    }

    fn literal(&mut self) -> Result<Literal<'a>> {
        let location = self.location();
        let is_negative = self.eat("-");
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
        if literal.is_float() {
            return Err(literal.error("expected an integer"));
        }
        let value = literal.value().and_then(|value| value.try_into().ok());
        value.ok_or_else(|| literal.error("this integer is out of range"))
    }

    /// A number with an optional `: type`.
    pub(super) fn number_attr(&mut self) -> Result<Attr> {
        let literal = self.literal()?;
        let ty = match self.optional_colon_type()? {
            Some(ty) => ty,
            None if literal.is_float() => Type::f64(),
            None => Type::i64(),
        };
        if let Some(float) = literal.to_float(ty)? {
            return Ok(Attr::new(AttrKind::Float(float)));
        }
        let is_huge = !literal.is_float() && literal.value().is_none() && ty.width() >= Some(128);
        if ty.is_float() || is_huge {
            // Terrace cannot compute with it, so it passes through as text.
            let sign = if literal.is_negative { "-" } else { "" };
            let text = format!("{sign}{}", literal.digits);
            return Ok(Attr::new(AttrKind::Opaque(Name::new(&text), Some(ty))));
        }
        Ok(Attr::int(literal.to_int(ty)?, ty))
    }

    /// One element of a `dense` or `array` constant.
    pub(super) fn element_bits(&mut self, element: Type) -> Result<u64> {
        if element.is_int() && element.width() == Some(1) {
            if self.eat("true") {
                return Ok(1);
            }
            if self.eat("false") {
                return Ok(0);
            }
        }
        let literal = self.literal()?;
        match literal.to_float(element)? {
            Some(float) => Ok(float.bits()),
            None => Ok(literal.to_int(element)? as u64),
        }
    }
}
