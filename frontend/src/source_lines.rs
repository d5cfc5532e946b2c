//! Finding a pragma among the lines of the user's file, whose own `#line` directives may have
//! renumbered it.

use crate::tokens::{Token, marked_file};

/// The names and numbers that the lines of a file have from some line on.
struct Numbering {
    /// The index of the first such line.
    start: usize,
    first_number: usize,
    /// `None` keeps the name from before.
    file: Option<String>,
}

/// The lines of a file as it is on disk.
pub(crate) struct SourceLines<'a> {
    lines: &'a [&'a [u8]],
    /// That of the file itself, then one for each directive. Any of those may be skipped by an
    /// `#if`.
    numberings: Vec<Numbering>,
}

impl<'a> SourceLines<'a> {
    pub(crate) fn new(name: &str, lines: &'a [&'a [u8]]) -> Self {
        let mut numberings = vec![Numbering {
            start: 0,
            first_number: 1,
            file: Some(name.to_owned()),
        }];
        numberings.extend(
            lines
                .iter()
                .enumerate()
                .filter_map(|(index, line)| read_directive(index, line)),
        );
        Self { lines, numberings }
    }

    /// The index of the line that holds nothing but `pragma`, from `first` on.
    pub(crate) fn find(&self, pragma: &Token, first: usize) -> Option<usize> {
        let mut has_seen_file = false;
        let mut beyond_directives = None;
        for (position, numbering) in self.numberings.iter().enumerate() {
            let is_of_file = numbering
                .file
                .as_ref()
                .map_or(has_seen_file, |file| file == pragma.file.as_str());
            has_seen_file |= is_of_file;
            let Some(distance) = (pragma.line as usize).checked_sub(numbering.first_number) else {
                continue;
            };
            let index = numbering.start + distance;
            let is_pragma = self
                .lines
                .get(index)
                .is_some_and(|line| spells(line, pragma));
            if !is_of_file || index < first || !is_pragma {
                continue;
            }
            let next = self.numberings.get(position + 1);
            if next.is_none_or(|next| index < next.start) {
                return Some(index);
            }
            // Right only if the directives in between are skipped.
            beyond_directives = beyond_directives.or(Some(index));
        }
        beyond_directives
    }
}

/// What the line at `index` sets, if it is `#line 7 "name"` or `# 7 "name"`.
fn read_directive(index: usize, line: &[u8]) -> Option<Numbering> {
    let rest = line.trim_ascii().strip_prefix(b"#")?.trim_ascii_start();
    let rest = rest
        .strip_prefix(b"line")
        .unwrap_or(rest)
        .trim_ascii_start();
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let first_number = str::from_utf8(&rest[..digits]).ok()?.parse::<u32>().ok()? as usize;
    let name = rest[digits..].trim_ascii_start();
    let file = if name.starts_with(b"\"") {
        Some(marked_file(name)?.as_str().to_owned())
    } else {
        None
    };
    Some(Numbering {
        start: index + 1,
        first_number,
        file,
    })
}

/// Whether `line` holds `pragma`, and besides at most a comment.
fn spells(line: &[u8], pragma: &Token) -> bool {
    let words: String = String::from_utf8_lossy(line).split_whitespace().collect();
    let Some(rest) = words
        .strip_prefix("#pragma")
        .and_then(|rest| rest.strip_prefix(&pragma.text))
    else {
        return false;
    };
    rest.is_empty() || rest.starts_with("//") || rest.starts_with("/*") && rest.ends_with("*/")
}
