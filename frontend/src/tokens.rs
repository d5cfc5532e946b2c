//! The tokens of preprocessed C, each with its place in the user's files.

use std::ops::Range;

use terrace_ir::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    Number,
    Character,
    String,
    Punctuator,
    /// A whole `#pragma` line. Its text is the words after `pragma`, one space apart.
    Pragma,
    End,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub text: String,
    pub bytes: Range<usize>,
    pub file: Name,
    pub line: u32,
}

impl Token {
    pub fn is_pragma(&self, text: &str) -> bool {
        self.kind == Kind::Pragma && self.text == text
    }

    /// The spelling of a word or punctuator, and nothing for other tokens.
    pub fn spelling(&self) -> &str {
        if matches!(self.kind, Kind::Word | Kind::Punctuator) {
            &self.text
        } else {
            ""
        }
    }
}

/// Longer ones come first.
const PUNCTUATORS: &str =
    "<<= >>= ... -> ++ -- << >> <= >= == != && || += -= *= /= %= &= |= ^= <% %> <: :>";

pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'\\' | 0x80..)
}

/// Splits the preprocessor's output. The last token is [`Kind::End`].
pub(crate) fn tokenize(text: &[u8]) -> Vec<Token> {
    let (mut tokens, mut file, mut line, mut at) = (Vec::new(), Name::new("<input>"), 1_u32, 0);
    while let Some(&first) = text.get(at) {
        let rest = &text[at..];
        let until = |end: &[u8]| {
            rest.windows(end.len())
                .position(|window| window == end)
                .unwrap_or(rest.len())
        };
        let (kind, length) = match rest {
            [b'/', b'/', ..] => (None, until(b"\n")),
            [b'/', b'*', ..] => (None, (until(b"*/") + 2).min(rest.len())),
            [b'#', ..] => (Some(Kind::Pragma), until(b"\n")),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                (Some(Kind::Number), number_length(rest))
            }
            [b'"', ..] => (Some(Kind::String), quoted_length(rest)),
            [b'\'', ..] => (Some(Kind::Character), quoted_length(rest)),
            _ if let Some(length) = raw_string_length(rest) => (Some(Kind::String), length),
            _ if first.is_ascii_whitespace() || first == 0x0b => (None, 1),
            _ if is_word_byte(first) => (
                Some(Kind::Word),
                rest.iter().take_while(|&&byte| is_word_byte(byte)).count(),
            ),
            _ => {
                let long = PUNCTUATORS
                    .split(' ')
                    .find(|long| rest.starts_with(long.as_bytes()));
                (Some(Kind::Punctuator), long.map_or(1, str::len))
            }
        };
        let (bytes, spelling) = (at..at + length, String::from_utf8_lossy(&rest[..length]));
        at += length;
        match kind {
            None => line = line.wrapping_add(spelling.matches('\n').count() as u32),
            Some(Kind::Pragma) => {
                let mut words = spelling[1..]
                    .split_whitespace()
                    .skip_while(|&word| word == "line");
                match words.next() {
                    Some("pragma") => {
                        let text = words.collect::<Vec<_>>().join(" ");
                        tokens.push(Token {
                            kind: Kind::Pragma,
                            text,
                            bytes,
                            file,
                            line,
                        });
                    }
                    Some(number) if let Ok(next) = number.parse::<u32>() => {
                        line = next.wrapping_sub(1);
                        file = marked_file(&rest[..length]).unwrap_or(file);
                    }
                    _ => {}
                }
            }
            Some(kind) => {
                tokens.push(Token {
                    kind,
                    text: without_digraph(&spelling).to_owned(),
                    bytes,
                    file,
                    line,
                });
                line = line.wrapping_add(spelling.matches('\n').count() as u32);
            }
        }
    }
    tokens.push(Token {
        kind: Kind::End,
        text: "the end of the file".to_owned(),
        bytes: at..at,
        file,
        line,
    });
    tokens
}

fn without_digraph(spelling: &str) -> &str {
    match spelling {
        "<%" => "{",
        "%>" => "}",
        "<:" => "[",
        ":>" => "]",
        other => other,
    }
}

fn number_length(text: &[u8]) -> usize {
    let continues = |pair: &&[u8]| match **pair {
        [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] => true,
        _ => is_word_byte(pair[1]) || matches!(pair[1], b'.' | b'\''),
    };
    1 + text.windows(2).take_while(continues).count()
}

fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at).filter(|&&byte| byte != b'\n') {
        at += if byte == b'\\' { 2 } else { 1 };
        if byte == text[0] {
            break;
        }
    }
    at.min(text.len())
}

/// The length of GNU C's `R"tag(...)tag"`, if `text` starts with one.
fn raw_string_length(text: &[u8]) -> Option<usize> {
    const MAX_TAG: usize = 16;
    let openings: [&[u8]; 5] = [b"R\"", b"LR\"", b"uR\"", b"UR\"", b"u8R\""];
    let rest = openings
        .iter()
        .find_map(|opening| text.strip_prefix(*opening))?;
    let tag = &rest[..rest
        .iter()
        .take(MAX_TAG + 1)
        .position(|&byte| byte == b'(')?];
    let closing = [b")", tag, b"\""].concat();
    let end = rest
        .windows(closing.len())
        .position(|window| window == closing)?;
    Some(text.len() - rest.len() + end + closing.len())
}

/// The file that a line marker names.
pub(crate) fn marked_file(marker: &[u8]) -> Option<Name> {
    let quoted = &marker[marker.iter().position(|&byte| byte == b'"')?..];
    let name = unescape(quoted.get(1..quoted_length(quoted) - 1)?)?;
    Some(Name::new(&String::from_utf8_lossy(&name)))
}

/// The bytes that the inside of a literal stands for.
pub(crate) fn unescape(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while !text.is_empty() {
        let number = |start: usize, radix: u32, most: usize| {
            let count = text[start..]
                .iter()
                .take(most)
                .take_while(|&&byte| char::from(byte).is_digit(radix))
                .count();
            Some((
                u8::from_str_radix(str::from_utf8(&text[start..start + count]).ok()?, radix)
                    .ok()?,
                start + count,
            ))
        };
        let (byte, length) = match *text {
            [b'\\', b'0'..=b'7', ..] => number(1, 8, 3)?,
            [b'\\', b'x', ..] => number(2, 16, usize::MAX)?,
            [b'\\', letter, ..] => (
                b"\x07\x08\x1b\x0c\n\r\t\x0b\\'\"?"[b"abefnrtv\\'\"?"
                    .iter()
                    .position(|&known| known == letter)?],
                2,
            ),
            _ => (text[0], 1),
        };
        bytes.push(byte);
        text = &text[length..];
    }
    Some(bytes)
}
