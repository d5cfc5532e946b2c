//! The values and types of numbers as they are written.

use crate::tree::ExprKind;
use crate::types::Scalar;

/// `None` for a malformed number, or one of a type that a region cannot have.
pub(super) fn number(text: &str) -> Option<(ExprKind, Scalar)> {
    let text = text.to_ascii_lowercase().replace('\'', "");
    let hex = text.strip_prefix("0x");
    if !text.contains(['.', if hex.is_some() { 'p' } else { 'e' }]) {
        return integer(&text);
    }
    let digits = hex.unwrap_or(&text);
    let (digits, bits) = digits
        .strip_suffix('f')
        .map_or((digits, 64), |digits| (digits, 32));
    let value = match (hex, bits) {
        (Some(_), 32) => (hex_float(digits)? as f32).into(),
        (Some(_), _) => hex_float(digits)?,
        (None, 32) => digits.parse::<f32>().ok()?.into(),
        (None, _) => digits.parse().ok()?,
    };
    Some((ExprKind::Float(value), Scalar::Float(bits)))
}

fn integer(text: &str) -> Option<(ExprKind, Scalar)> {
    let (digits, suffix) = text.split_at(text.trim_end_matches(['u', 'l']).len());
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let value = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let is_allowed = |ty: &Scalar| {
        let has_sign = if suffix.contains('u') {
            !ty.is_signed()
        } else {
            ty.is_signed() || radix != 10
        };
        has_sign && (ty.bits() == 64 || !suffix.contains('l')) && ty.range().contains(&value)
    };
    let ty = [
        Scalar::INT,
        Scalar::Unsigned(32),
        Scalar::LONG,
        Scalar::Unsigned(64),
    ]
    .into_iter()
    .find(is_allowed)?;
    Some((ExprKind::Int(value), ty))
}

/// `None` unless a `double` holds the number exactly, so that nothing is rounded twice.
fn hex_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * fraction.len() as i32;
    let scale = |value: f64, exponent: i32| {
        value * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2)
    };
    let value = scale(mantissa as f64, exponent);
    (scale(value, -exponent) as u128 == mantissa).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_gets_the_first_type_that_its_form_allows() {
        let ty = |text| number(text).map(|(_, ty)| ty.name());
        assert_eq!(ty("2147483647"), Some("int"));
        assert_eq!(ty("2147483648"), Some("long"));
        assert_eq!(ty("0x80000000"), Some("unsigned"));
        assert_eq!(ty("0xeUL"), Some("unsigned long"));
        assert_eq!(ty("1.0L"), None);
        assert_eq!(ty("09"), None);
    }

    #[test]
    fn hexadecimal_floats_are_exact() {
        assert_eq!(hex_float("1.8p1"), Some(3.0));
        assert_eq!(hex_float("1p-1074"), Some(f64::from_bits(1)));
        assert_eq!(hex_float("1.00000000000001p0"), None);
    }
}
