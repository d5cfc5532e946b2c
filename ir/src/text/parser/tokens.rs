//! Punctuation, keywords, names, strings and lists.

use super::Parser;
use crate::text::{is_identifier_part, is_identifier_start};
use crate::{Diagnostic, Keyword, Name, Result};

impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.cursor.offset..]
    }

    /// The byte `ahead` bytes on, or zero past the end.
    #[inline]
    pub(super) fn peek(&self, ahead: usize) -> u8 {
        self.text
            .as_bytes()
            .get(self.cursor.offset + ahead)
            .copied()
            .unwrap_or(0)
    }

    /// Whether the input is used up.
    pub fn is_at_end(&self) -> bool {
        self.cursor.offset == self.text.len()
    }

    /// Moves past `length` bytes of one line and the trivia after them, and returns those bytes.
    #[inline]
    pub(super) fn advance(&mut self, length: usize) -> &'a str {
        let token = &self.text[self.cursor.offset..self.cursor.offset + length];
        self.cursor.offset += length;
        // Nearly always one space or none follows, which takes neither a branch nor a call.
        self.cursor.offset += usize::from(self.peek(0) == b' ');
        if self.peek(0) <= b' ' || self.peek(0) == b'/' {
            self.skip_trivia();
        }
        token
    }

    fn skip_trivia(&mut self) {
        loop {
            match self.peek(0) {
                b' ' | b'\t' | b'\r' => self.cursor.offset += 1,
                b'\n' => self.next_line(),
                b'/' if self.peek(1) == b'/' => {
                    self.cursor.offset += self.rest().find('\n').unwrap_or(self.rest().len())
                }
                _ => return,
            }
        }
    }

    pub(super) fn next_line(&mut self) {
        self.cursor.offset += 1;
        self.cursor.line += 1;
        self.cursor.line_start = self.cursor.offset;
    }

    /// The end of the run of bytes from `start` that pass `test`.
    #[inline]
    pub(super) fn run_end(&self, start: usize, test: impl Fn(u8) -> bool) -> usize {
        let text = self.text.as_bytes();
        let bytes = text.get(self.cursor.offset + start..).unwrap_or_default();
        let length = bytes.iter().position(|&byte| !test(byte));
        start + length.unwrap_or(bytes.len())
    }

    /// Whether `token`, a keyword or punctuation, comes next. A keyword has to be a whole word.
    #[inline]
    pub fn at(&self, token: &str) -> bool {
        // Tokens are too short for a call of `memcmp` to pay.
        let rest = &self.text.as_bytes()[self.cursor.offset..];
        let is_prefix = rest.len() >= token.len()
            && token
                .bytes()
                .zip(rest)
                .all(|(wanted, &found)| wanted == found);
        if !is_prefix {
            return false;
        }
        let follower = || self.peek(token.len());
        match token.as_bytes() {
            b"-" => follower() != b'>',
            [first, ..] if is_identifier_start(*first) => !is_identifier_part(follower()),
            _ => true,
        }
    }

    /// Moves past `token` if it comes next, and says whether it did.
    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.at(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    /// Moves past `token`, which has to come next.
    #[inline]
    pub fn expect(&mut self, token: &str) -> Result {
        if self.eat(token) {
            Ok(())
        } else {
            Err(self.expected(format_args!("'{token}'")))
        }
    }

    /// The bare identifier that comes next, if one does.
    #[inline]
    pub fn peek_identifier(&self) -> Option<&'a str> {
        is_identifier_start(self.peek(0))
            .then(|| &self.rest()[..self.run_end(1, is_identifier_part)])
    }

    /// A bare identifier.
    pub fn identifier(&mut self) -> Result<&'a str> {
        let word = self
            .peek_identifier()
            .ok_or_else(|| self.expected("a name"))?;
        Ok(self.advance(word.len()))
    }

    /// The length of the sigil that comes next with the name after it, as in `%x`, `^bb1` or
    /// `#map`.
    pub(super) fn sigil_length(&self, sigil: u8, what: &str) -> Result<usize> {
        let length = match self.peek(1) {
            b'0'..=b'9' => self.run_end(1, |byte| byte.is_ascii_digit()),
            _ => self.run_end(1, |byte| is_identifier_part(byte) || byte == b'-'),
        };
        if self.peek(0) == sigil && length > 1 {
            Ok(length)
        } else {
            Err(self.expected(what))
        }
    }

    /// A bare identifier or a string.
    pub fn name(&mut self) -> Result<Name> {
        if self.at("\"") {
            self.string()
        } else {
            self.identifier().map(Name::new)
        }
    }

    /// A variant of `K`, bare or quoted.
    pub fn keyword<K: Keyword>(&mut self) -> Result<K> {
        let start = self.cursor;
        if let Ok(word) = self.name()
            && let Some(variant) = K::from_keyword(&word)
        {
            return Ok(variant);
        }
        self.cursor = start;
        Err(self.expected(K::choices()))
    }

    /// `@name` or `@"name"`.
    pub fn symbol_name(&mut self) -> Result<Name> {
        if self.peek(0) != b'@' || !(self.peek(1) == b'"' || is_identifier_start(self.peek(1))) {
            return Err(self.expected("a symbol name such as '@f'"));
        }
        self.advance(1);
        self.name()
    }

    /// A string that is valid UTF-8.
    pub fn string(&mut self) -> Result<Name> {
        let start = self.location();
        let text = String::from_utf8(self.bytes()?);
        text.map(|text| Name::new(&text))
            .map_err(|_| Diagnostic::error(start, "this string has to be valid UTF-8"))
    }

    /// The length of the string literal that comes next.
    pub(super) fn string_length(&self) -> Result<usize> {
        if self.peek(0) != b'"' {
            return Err(self.expected("a string"));
        }
        let mut length = 1;
        loop {
            length = self.run_end(length, |byte| !matches!(byte, b'"' | b'\\' | b'\n'));
            match self.rest().as_bytes().get(length) {
                Some(b'"') => return Ok(length + 1),
                None | Some(b'\n') => return Err(self.error("this string is not closed")),
                Some(b'\\') if self.peek(length + 1) != b'\n' => length += 2,
                Some(_) => length += 1,
            }
        }
    }

    /// The bytes of a string, with its escapes decoded.
    pub(super) fn bytes(&mut self) -> Result<Vec<u8>> {
        let length = self.string_length()?;
        let mut encoded = self.rest()[1..length - 1].bytes();
        let mut bytes = Vec::with_capacity(length);
        while let Some(byte) = encoded.next() {
            if byte != b'\\' {
                bytes.push(byte);
                continue;
            }
            let decoded = match encoded.next() {
                None => Some(byte),
                Some(b'n') => Some(b'\n'),
                Some(b't') => Some(b'\t'),
                Some(literal @ (b'"' | b'\\')) => Some(literal),
                Some(high) => encoded.next().and_then(|low| hex_byte(high, low)),
            };
            bytes.push(decoded.ok_or_else(|| self.error("this string has an unknown escape"))?);
        }
        self.advance(length);
        Ok(bytes)
    }

    /// Moves past `<...>`, whatever is between the brackets.
    pub(super) fn skip_angle_brackets(&mut self) -> Result<&'a str> {
        let start = self.cursor.offset;
        let location = self.location();
        let mut closers = Vec::new();
        loop {
            match self.peek(0) {
                0 if self.is_at_end() => {
                    return Err(Diagnostic::error(location, "this '<' is not closed"));
                }
                b'\n' => {
                    self.next_line();
                    continue;
                }
                b'"' => self.cursor.offset += self.string_length()? - 1,
                // `->`, `>=` and `<=` are no brackets.
                b'-' if self.peek(1) == b'>' => self.cursor.offset += 1,
                b'>' if self.peek(1) == b'=' && closers.last() != Some(&b'>') => {}
                b'<' if self.peek(1) == b'=' => {}
                b'<' => closers.push(b'>'),
                b'(' => closers.push(b')'),
                b'[' => closers.push(b']'),
                b'{' => closers.push(b'}'),
                closer @ (b'>' | b')' | b']' | b'}') if closers.pop() != Some(closer) => {
                    return Err(
                        self.error(format_args!("this '{}' closes nothing", char::from(closer)))
                    );
                }
                _ => {}
            }
            self.cursor.offset = self.text.ceil_char_boundary(self.cursor.offset + 1);
            if closers.is_empty() {
                let skipped = &self.text[start..self.cursor.offset];
                self.advance(0);
                return Ok(skipped);
            }
        }
    }

    /// One or more items with commas between.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// `open item, item close`, with any number of items.
    pub fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let items = if self.at(close) {
            Vec::new()
        } else {
            self.separated(item)?
        };
        self.close_list(close)?;
        Ok(items)
    }

    pub(super) fn close_list(&mut self, close: &str) -> Result {
        if self.eat(close) {
            Ok(())
        } else {
            Err(self.expected(format_args!("',' or '{close}'")))
        }
    }

    /// `open item close`.
    pub fn between<T>(
        &mut self,
        open: &str,
        close: &str,
        item: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.expect(open)?;
        let item = item(self)?;
        self.expect(close)?;
        Ok(item)
    }
}

pub(super) fn hex_byte(high: u8, low: u8) -> Option<u8> {
    // A table has no branches, which the digits of random data would defeat.
    const NO_DIGIT: u8 = u8::MAX;
    static VALUES: [u8; 256] = {
        let mut table = [NO_DIGIT; 256];
        let mut byte = 0_u8;
        while byte.is_ascii() {
            if let Some(value) = (byte as char).to_digit(16) {
                table[byte as usize] = value as u8;
            }
            byte += 1;
        }
        table
    };
    let high = VALUES[usize::from(high)];
    let low = VALUES[usize::from(low)];
    (high | low != NO_DIGIT).then_some(high << 4 | low)
}
