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
    pub(crate) kind: Kind,
    pub(crate) text: String,
    pub(crate) bytes: Range<usize>,
    pub(crate) file: Name,
    pub(crate) line: u32,
}

impl Token {
    pub(crate) fn is_pragma(&self, text: &str) -> bool {
        self.kind == Kind::Pragma && self.text == text
    }

    /// The spelling of a word or punctuator, and nothing for other tokens.
    pub(crate) fn spelling(&self) -> &str {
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
    let mut lexer = Lexer {
        tokens: Vec::new(),
        file: Name::new("<input>"),
        line: 1,
    };
    let mut at = 0;
    while at < text.len() {
        let (lexeme, length) = next_lexeme(&text[at..]);
        let bytes = at..at + length;
        let spelling = String::from_utf8_lossy(&text[bytes.clone()]);
        match lexeme {
            Lexeme::Blank => {}
            Lexeme::Directive => lexer.directive(&text[bytes.clone()], bytes),
            Lexeme::Token(kind) => lexer.push(kind, without_digraph(&spelling).to_owned(), bytes),
        }
        let line_breaks = spelling.matches('\n').count();
        lexer.line = lexer.line.wrapping_add(line_breaks as u32);
        at += length;
    }
    lexer.push(Kind::End, "the end of the file".to_owned(), at..at);
    lexer.tokens
}

/// The tokens so far, and the place in the user's files that has been reached.
struct Lexer {
    tokens: Vec<Token>,
    file: Name,
    line: u32,
}

impl Lexer {
    fn push(&mut self, kind: Kind, text: String, bytes: Range<usize>) {
        self.tokens.push(Token {
            kind,
            text,
            bytes,
            file: self.file,
            line: self.line,
        });
    }

    /// A pragma becomes a token, and a line marker sets the place. Other directives mean nothing.
    fn directive(&mut self, line: &[u8], bytes: Range<usize>) {
        let spelling = String::from_utf8_lossy(&line[1..]);
        let mut words = spelling
            .split_whitespace()
            .skip_while(|&word| word == "line");
        let Some(first) = words.next() else { return };
        if first == "pragma" {
            self.push(Kind::Pragma, words.collect::<Vec<_>>().join(" "), bytes);
        } else if let Ok(next_line) = first.parse::<u32>() {
            self.line = next_line.wrapping_sub(1);
            self.file = marked_file(line).unwrap_or(self.file);
        }
    }
}

enum Lexeme {
    /// White space or a comment.
    Blank,
    /// A line that starts with `#`, without its end.
    Directive,
    Token(Kind),
}

/// What `rest`, which is not empty, starts with, and how long that is.
fn next_lexeme(rest: &[u8]) -> (Lexeme, usize) {
    const VERTICAL_TAB: u8 = 0x0b;
    let until = |end: &[u8]| {
        rest.windows(end.len())
            .position(|window| window == end)
            .unwrap_or(rest.len())
    };
    let token = |kind, length| (Lexeme::Token(kind), length);
    match rest {
        [b'/', b'/', ..] => (Lexeme::Blank, until(b"\n")),
        [b'/', b'*', ..] => (Lexeme::Blank, (until(b"*/") + 2).min(rest.len())),
        [b'#', ..] => (Lexeme::Directive, until(b"\n")),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => token(Kind::Number, number_length(rest)),
        [b'"', ..] => token(Kind::String, quoted_length(rest)),
        [b'\'', ..] => token(Kind::Character, quoted_length(rest)),
        _ if let Some(length) = raw_string_length(rest) => token(Kind::String, length),
        _ if rest[0].is_ascii_whitespace() || rest[0] == VERTICAL_TAB => (Lexeme::Blank, 1),
        _ if is_word_byte(rest[0]) => {
            let length = rest.iter().take_while(|&&byte| is_word_byte(byte)).count();
            token(Kind::Word, length)
        }
        _ => {
            let long = PUNCTUATORS
                .split(' ')
                .find(|long| rest.starts_with(long.as_bytes()));
            token(Kind::Punctuator, long.map_or(1, str::len))
        }
    }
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
    let mut head = rest.iter().take(MAX_TAG + 1);
    let tag = &rest[..head.position(|&byte| byte == b'(')?];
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
            let digits = str::from_utf8(&text[start..start + count]).ok()?;
            Some((u8::from_str_radix(digits, radix).ok()?, start + count))
        };
        let (byte, length) = match *text {
            [b'\\', b'0'..=b'7', ..] => number(1, 8, 3)?,
            [b'\\', b'x', ..] => number(2, 16, usize::MAX)?,
            [b'\\', letter, ..] => (escaped(letter)?, 2),
            _ => (text[0], 1),
        };
        bytes.push(byte);
        text = &text[length..];
    }
    Some(bytes)
}

/// The byte that a backslash and `letter` stand for.
fn escaped(letter: u8) -> Option<u8> {
    Some(match letter {
        b'a' => 0x07,
        b'b' => 0x08,
        b'e' => 0x1b,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0b,
        b'\\' | b'\'' | b'"' | b'?' => letter,
        _ => return None,
    })
}
