//! The user's files, which messages point into.

use std::collections::BTreeMap;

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
    fn new(source: Source) -> Self {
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
    /// Reads those that `tokens` come from. Without a file, messages lack only their columns and excerpts.
    pub fn read(&mut self, tokens: &[Token]) {
        for token in tokens {
            self.0.entry(token.file).or_insert_with(|| {
                let is_file = std::path::Path::new(token.file.as_str()).is_file();
                let bytes = is_file
                    .then(|| std::fs::read(token.file.as_str()).ok())
                    .flatten()
                    .unwrap_or_default();
                // One character for each bad byte keeps the columns.
                let pieces = bytes
                    .utf8_chunks()
                    .map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len()));
                File::new(Source::new(&token.file, pieces.collect::<String>()))
            });
        }
    }

    pub fn into_sources(self) -> Vec<Source> {
        self.0.into_values().map(|file| file.source).collect()
    }

    /// Where a token stands. The preprocessor keeps no columns, so its spelling is looked for in the user's line. One
    /// that came from a macro gets the start of the line.
    pub fn locate(&self, tokens: &[Token], index: usize) -> Location {
        let Token {
            file,
            line,
            kind,
            ref text,
            ..
        } = tokens[index];
        let source = self
            .0
            .get(&file)
            .and_then(|file| file.line(line))
            .unwrap_or_default();
        let on_line = tokens[..index]
            .iter()
            .rev()
            .take_while(|other| (other.file, other.line) == (file, line));
        let earlier = on_line.filter(|other| other.text == *text).count();
        let is_word_at = |at: usize| source.as_bytes().get(at).copied().is_some_and(is_word_byte);
        let is_whole = |&at: &usize| {
            kind == Kind::Punctuator
                || !(is_word_at(at.wrapping_sub(1)) || is_word_at(at + text.len()))
        };
        let found = source
            .match_indices(text.as_str())
            .map(|(at, _)| at)
            .filter(is_whole)
            .nth(earlier);
        let column = found
            .filter(|_| kind != Kind::Pragma)
            .unwrap_or(source.len() - source.trim_start().len());
        Location::File(Position {
            file,
            line,
            column: column as u32 + 1,
        })
    }
}
