//! Errors, warnings and remarks, and their rendering with source lines.

use std::borrow::Cow;
use std::fmt;

use crate::{Location, Name, Position};

/// The result of anything that can fail with a located message.
pub type Result<T = (), E = Diagnostic> = std::result::Result<T, E>;

/// How serious a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The work cannot go on.
    Error,
    /// The work goes on, but probably not as the user meant.
    Warning,
    /// What an optimisation did, or why it did not.
    Remark,
    /// Detail attached to another diagnostic.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Remark => "remark",
            Self::Note => "note",
        })
    }
}

/// A located message for the user.
#[derive(Clone, PartialEq, Eq)]
pub struct Diagnostic(Box<Message>);

#[derive(Clone, PartialEq, Eq)]
struct Message {
    severity: Severity,
    location: Location,
    text: String,
    notes: Vec<Diagnostic>,
}

impl Diagnostic {
    /// A diagnostic of any severity.
    pub fn new(severity: Severity, location: Location, message: impl fmt::Display) -> Self {
        Self(Box::new(Message {
            severity,
            location,
            text: message.to_string(),
            notes: Vec::new(),
        }))
    }

    /// An error.
    pub fn error(location: Location, message: impl fmt::Display) -> Self {
        Self::new(Severity::Error, location, message)
    }

    /// Adds a note.
    #[must_use]
    pub fn with_note(mut self, location: Location, message: impl fmt::Display) -> Self {
        self.0
            .notes
            .push(Self::new(Severity::Note, location, message));
        self
    }

    /// How serious it is.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// What it points at.
    pub fn location(&self) -> Location {
        self.0.location
    }

    /// The text, without location or severity.
    pub fn message(&self) -> &str {
        &self.0.text
    }

    /// The attached notes.
    pub fn notes(&self) -> &[Diagnostic] {
        &self.0.notes
    }

    /// Renders `file:line:col: error: message`, the source line if one of `sources` has it, and
    /// then the notes.
    pub fn render(&self, sources: &[Source]) -> String {
        let position = self.location().position();
        let place = match position {
            None => String::new(),
            // Line 0 stands for a file as a whole, such as the module that its ops are put into.
            Some(position) if position.line == 0 => format!("{}: ", position.file),
            Some(position) => format!("{position}: "),
        };
        let mut out = format!("{place}{}: {}\n", self.severity(), self.message());
        if let Some(position) = position
            && let Some(excerpt) = sources.iter().find_map(|source| source.excerpt(position))
        {
            out += &excerpt;
        }
        for note in self.notes() {
            out += &note.render(sources);
        }
        out
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.render(&[]).trim_end())
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostic {}

/// A named text that locations point into.
#[derive(Clone, Debug)]
pub struct Source {
    name: Name,
    text: String,
    first_line: u32,
}

impl Source {
    /// A whole file. A leading byte-order mark is dropped, and a carriage return on its own ends a
    /// line.
    pub fn new(name: &str, text: impl Into<String>) -> Self {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Self {
            name: Name::new(name),
            text,
            first_line: 1,
        }
    }

    /// A whole file from its bytes, which are UTF-8, or UTF-16 with a byte-order mark.
    pub fn decode(name: &str, bytes: Vec<u8>) -> Result<Self> {
        let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            let before = text
                .split(char::REPLACEMENT_CHARACTER)
                .next()
                .unwrap_or_default();
            let line = before.matches('\n').count() as u32 + 1;
            let column = before.rsplit('\n').next().unwrap_or_default().len() as u32 + 1;
            let location = Location::File(Position {
                file: Name::new(name),
                line,
                column,
            });
            return Err(Diagnostic::error(
                location,
                format_args!("this is not {} text", encoding.name()),
            ));
        }
        let text = match text {
            Cow::Owned(converted) => converted,
            // The file may be most of the memory in use, so it is not copied.
            Cow::Borrowed(_) => String::from_utf8(bytes).expect("only valid UTF-8 is borrowed"),
        };
        Ok(Self::new(name, text))
    }

    /// Marks the text as the part of its file that starts on `line`.
    #[must_use]
    pub fn starting_at_line(self, line: u32) -> Self {
        Self {
            first_line: line,
            ..self
        }
    }

    /// The file's name.
    pub fn name(&self) -> Name {
        self.name
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The number of the text's first line in its file.
    pub fn first_line(&self) -> u32 {
        self.first_line
    }

    /// The line at `position` with a caret beneath it, cut to a window if it is very long.
    fn excerpt(&self, position: Position) -> Option<String> {
        const CONTEXT_BYTES: usize = 160;
        if position.file != self.name {
            return None;
        }
        let line_index = position.line.checked_sub(self.first_line)?;
        let line = self.text.lines().nth(line_index as usize)?;
        let caret = line.floor_char_boundary(position.column.saturating_sub(1) as usize);
        let start = line.floor_char_boundary(caret.saturating_sub(CONTEXT_BYTES));
        let end = line.floor_char_boundary(caret + CONTEXT_BYTES);
        let visible = |c: char| {
            if c.is_control() && c != '\t' {
                char::REPLACEMENT_CHARACTER
            } else {
                c
            }
        };
        let shown: String = line[start..end].chars().map(visible).collect();
        let padding: String = line[start..caret]
            .chars()
            .map(|c| if c == '\t' { c } else { ' ' })
            .collect();
        Some(format!("{shown}\n{padding}^\n"))
    }
}

/// Returns `"; did you mean 'x'?"` if one of `candidates` is close to `given`, and otherwise
/// nothing.
pub fn did_you_mean<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let tolerance = (given.len() / 3).clamp(1, 4);
    let scored = candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(given, candidate), candidate));
    match scored.min() {
        Some((distance, best)) if distance <= tolerance => format!("; did you mean '{best}'?"),
        _ => String::new(),
    }
}

/// Returns `"1 thing"` or `"2 things"`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Returns an error that names an op unless a condition holds:
/// `ensure!(ir, op, condition, "format", args...)`.
#[macro_export]
macro_rules! ensure {
    ($ir:expr, $op:expr, $condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($ir.error($op, format_args!($($message)+))),
        }
    };
}
