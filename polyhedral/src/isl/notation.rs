//! Refusing the text on which isl's parsers crash.

use std::ffi::{CStr, CString};

use crate::{Error, Result};

/// isl's parser recurses for each bracket.
const MAX_NESTING: usize = 256;

fn syntax_error() -> Error {
    Error::Solver("syntax error".to_owned())
}

/// `text` for isl, with continued lines joined as isl would join them.
pub(super) fn screen(text: &str) -> Result<CString> {
    let mut depth = 0_usize;
    for byte in text.bytes() {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_NESTING {
            return Err(Error::Unsupported(format!(
                "brackets nest deeper than the limit of {MAX_NESTING}"
            )));
        }
    }
    let joined = text.replace("\\\n", "");
    if joined.contains("\\\n") {
        Err(syntax_error())
    } else {
        CString::new(joined).map_err(|_| syntax_error())
    }
}

/// Refuses a schedule tree with a number outside a string, other than as the value of `permutable`
/// or `coincident`. Where isl wants a key or a string, it takes a number for a pointer.
pub(super) fn check_tree(text: &CStr) -> Result {
    let tokens: Vec<&[u8]> = text
        .to_bytes()
        .split(|&byte| byte == b'\n')
        .flat_map(tokens)
        .collect();
    let is_number = |token: &[u8]| token[0].is_ascii_digit();
    let is_key = |token: &[u8], key: &[u8]| token == key || token.strip_prefix(b"\"") == Some(key);
    let mut rest = &tokens[..];
    loop {
        rest = match rest {
            [] => return Ok(()),
            [key, b":", number, rest @ ..] if is_key(key, b"permutable") && is_number(number) => {
                rest
            }
            [key, b":", b"[", rest @ ..] if is_key(key, b"coincident") => {
                let in_list = |token: &&&[u8]| is_number(token) || **token == b",";
                &rest[rest.iter().take_while(in_list).count()..]
            }
            [token, ..] if is_number(token) => return Err(syntax_error()),
            [_, rest @ ..] => rest,
        };
    }
}

/// The words, numbers, strings and other characters of a line, up to any comment. A string keeps
/// its opening quote.
fn tokens(line: &[u8]) -> Vec<&[u8]> {
    let mut tokens = Vec::new();
    let mut rest = line.trim_ascii_start();
    while let Some(&first) = rest.first()
        && first != b'#'
    {
        let continues = |&&byte: &&u8| match first {
            b'"' => byte != b'"',
            b'0'..=b'9' => byte.is_ascii_digit(),
            _ => first.is_ascii_alphabetic() && (byte.is_ascii_alphanumeric() || byte == b'_'),
        };
        let length = 1 + rest[1..].iter().take_while(continues).count();
        tokens.push(&rest[..length]);
        let closing_quote = usize::from(first == b'"');
        rest = rest.get(length + closing_quote..).unwrap_or_default();
        rest = rest.trim_ascii_start();
    }
    tokens
}
