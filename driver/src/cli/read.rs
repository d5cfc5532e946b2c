//! Reading the files that a command names.

use std::fmt::Display;
use std::io::{self, Read};
use std::path::Path;

use terrace_ir::{Diagnostic, Location, Name, Position, Source};

use super::messages::{Outcome, Stop};

const BYTECODE_MAGIC: &[u8] = b"ML\xefR";

/// What a file or standard input holds.
pub(super) struct Contents {
    /// The file's name in messages.
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Contents {
    /// Reads a file, or standard input for `-`.
    pub(crate) fn read(path: &Path) -> Outcome<Self> {
        if path != Path::new("-") {
            return Ok(Self {
                name: path.display().to_string(),
                bytes: read_file(path)?,
            });
        }
        let name = "<stdin>".to_owned();
        let mut bytes = Vec::new();
        io::stdin()
            .read_to_end(&mut bytes)
            .map_err(|error| unreadable(&name, &error))?;
        Ok(Self { name, bytes })
    }

    pub(crate) fn into_text(self) -> Outcome<Source> {
        if self.bytes.starts_with(BYTECODE_MAGIC) {
            let start = Position {
                file: Name::new(&self.name),
                line: 1,
                column: 1,
            };
            let message =
                "this is MLIR bytecode; convert it to text with mlir-opt, or use terrace-mlir";
            return Err(Stop::Failed.after(&Diagnostic::error(Location::File(start), message), &[]));
        }
        Source::decode(&self.name, self.bytes).map_err(|error| Stop::Failed.after(&error, &[]))
    }
}

/// Reads the text of a file, or of standard input for `-`.
pub(super) fn read_source(path: &Path) -> Outcome<Source> {
    Contents::read(path)?.into_text()
}

pub(super) fn read_file(path: &Path) -> Outcome<Vec<u8>> {
    std::fs::read(path).map_err(|error| unreadable(path.display(), &error))
}

fn unreadable(name: impl Display, error: &io::Error) -> Stop {
    Stop::Failed.because(format_args!("cannot read '{name}': {error}"))
}
