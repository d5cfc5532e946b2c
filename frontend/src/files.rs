//! The user's files, which messages point into.

use std::collections::BTreeMap;
use std::path::Path;

use terrace_ir::{Location, Name, Position, Source};

use crate::tokens::{Kind, Token, is_word_byte};

/// The files that hold regions, as they were before preprocessing.
#[derive(Default)]
pub(crate) struct Files(BTreeMap<Name, File>);

struct File {
    source: Source,
    /// The offset at which each line starts.
    line_starts: Vec<usize>,
}

impl File {
    /// One that cannot be read is empty.
    fn read(name: Name) -> Self {
        let path = Path::new(name.as_str());
        let mut text = String::new();
        if path.is_file()
            && let Ok(bytes) = std::fs::read(path)
        {
            for chunk in bytes.utf8_chunks() {
                text += chunk.valid();
                // One character for each bad byte keeps the columns.
                text += &"?".repeat(chunk.invalid().len());
            }
        }
        let source = Source::new(&name, text);
        let later_starts = source.text().match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = [0].into_iter().chain(later_starts).collect();
        Self {
            source,
            line_starts,
        }
    }

    fn line(&self, number: u32) -> Option<&str> {
        let start = *self.line_starts.get(number.checked_sub(1)? as usize)?;
        let end = self
            .line_starts
            .get(number as usize)
            .copied()
            .unwrap_or(self.source.text().len());
        Some(self.source.text()[start..end].trim_end_matches(['\n', '\r']))
    }
}

impl Files {
    /// Reads those that `tokens` come from. Without a file, messages lack only their columns and
    /// excerpts.
    pub(crate) fn read(&mut self, tokens: &[Token]) {
        for token in tokens {
            self.0
                .entry(token.file)
                .or_insert_with(|| File::read(token.file));
        }
    }

    pub(crate) fn into_sources(self) -> Vec<Source> {
        self.0.into_values().map(|file| file.source).collect()
    }

    /// Where a token stands. The preprocessor keeps no columns, so its spelling is looked for in
    /// the user's line. One that came from a macro gets the start of the line.
    pub(crate) fn locate(&self, tokens: &[Token], index: usize) -> Location {
        let Token { file, line, .. } = tokens[index];
        let source = self
            .0
            .get(&file)
            .and_then(|file| file.line(line))
            .unwrap_or_default();
        let indent = source.len() - source.trim_start().len();
        let column = find_in_line(source, tokens, index).unwrap_or(indent);
        Location::File(Position {
            file,
            line,
            column: column as u32 + 1,
        })
    }
}

/// The offset of the token at `index` in `source`, its line. The third `i` among the tokens of
/// the line is taken to be the third in its text.
fn find_in_line(source: &str, tokens: &[Token], index: usize) -> Option<usize> {
    let token = &tokens[index];
    if token.kind == Kind::Pragma {
        return None;
    }
    let is_on_line = |other: &&Token| other.file == token.file && other.line == token.line;
    let on_line = tokens[..index].iter().rev().take_while(is_on_line);
    let earlier = on_line.filter(|other| other.text == token.text).count();

    let is_word_at = |at: usize| source.as_bytes().get(at).copied().is_some_and(is_word_byte);
    let is_whole = |&at: &usize| {
        token.kind == Kind::Punctuator
            || !(is_word_at(at.wrapping_sub(1)) || is_word_at(at + token.text.len()))
    };
    let offsets = source.match_indices(token.text.as_str()).map(|(at, _)| at);
    offsets.filter(is_whole).nth(earlier)
}
