//! Reading a module, and telling the user what happened to it.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use terrace_ir::pass::Report;
use terrace_ir::{Context, Diagnostic, Ir, Location, Name, Position, Result, Source};

use super::cc::{self, SourceFlags};
use super::extensions::Extensions;
use super::output::tell;
use super::{Outcome, Stop, expectations};

const SPLIT_MARKER: &str = "// -----";
const BYTECODE_MAGIC: &[u8] = b"ML\xefR";
/// A file of this size is not kept in memory once it is parsed.
const LARGE_FILE_BYTES: usize = 16 << 20;

/// The flags that say what to read, and how.
#[derive(Args, Default)]
pub(super) struct Input {
    /// The file to read, which is C if it ends in .c, or - for standard input
    #[arg(default_value = "-", hide_default_value = true)]
    file: PathBuf,
    /// Accept ops of unknown dialects, in generic form
    #[arg(long, help_heading = "Input")]
    allow_unregistered_dialect: bool,
    /// Treat each part between `// -----` lines as a file of its own
    #[arg(long, help_heading = "Input")]
    split_input_file: bool,
    /// Succeed only if the diagnostics are those that `// expected-error {{text}}` comments announce
    #[arg(long, help_heading = "Input")]
    verify_diagnostics: bool,
    #[command(flatten)]
    c: SourceFlags,
    #[command(flatten)]
    definitions: Definitions,
}

// The files of dialects and rules, for a command that passes them on. A doc comment would become its help text.
#[derive(Args, Default)]
pub(super) struct Definitions {
    #[arg(from_global)]
    irdl_file: Vec<PathBuf>,
    #[arg(from_global)]
    rules: Vec<PathBuf>,
}

impl Definitions {
    pub(super) fn flags(&self) -> impl Iterator<Item = String> {
        let dialects = self
            .irdl_file
            .iter()
            .map(|path| format!("--irdl-file={}", path.display()));
        dialects.chain(
            self.rules
                .iter()
                .map(|path| format!("--rules={}", path.display())),
        )
    }
}

impl Input {
    /// The file as it was named.
    pub(super) fn path(&self) -> &Path {
        &self.file
    }

    /// The file, if it is C, and the flags for it.
    pub(super) fn as_c(&self) -> Option<(&Path, &SourceFlags)> {
        cc::is_c(&self.file).then_some((&self.file, &self.c))
    }

    /// Whether errors are part of the plan.
    pub(super) fn expects_errors(&self) -> bool {
        self.verify_diagnostics
    }

    /// The flags that it takes to read IR like this input's.
    pub(super) fn flags(&self) -> Vec<String> {
        let unregistered = self
            .allow_unregistered_dialect
            .then(|| "--allow-unregistered-dialect".to_owned());
        self.definitions.flags().chain(unregistered).collect()
    }

    /// Parses the input and hands the module to `job`, then shows the diagnostics. Returns what `job` made.
    pub(super) fn process(
        &self,
        context: &Context,
        mut job: impl FnMut(Ir, &mut Report) -> Result<Vec<u8>>,
    ) -> Outcome<Vec<u8>> {
        let context = context
            .clone()
            .with_unregistered(self.allow_unregistered_dialect);
        if let Some((source, flags)) = self.as_c() {
            let unit = flags.read(&context, source, false)?;
            return cc::reporting(&unit, |report| {
                unit.module
                    .verify()
                    .and_then(|()| job(unit.module.clone(), report))
            });
        }
        let reader = Extensions::of(context.registry()).reader();
        let (name, bytes) = read_bytes(&self.file)?;
        let (whole, binary) = match reader.is_some_and(|reader| reader.is_binary(&bytes)) {
            true => (Source::new(&name, ""), Some(bytes)),
            false => (decode(&name, bytes)?, None),
        };
        let parts = if self.split_input_file {
            split(&whole)
        } else {
            vec![whole]
        };
        let mut outputs = Vec::new();
        let mut outcome = Ok(());
        for mut part in parts {
            let mut report = Report::default();
            let module = match (reader, &binary) {
                (Some(reader), Some(bytes)) => {
                    reader.read_binary(&context, &name, bytes, &mut report)
                }
                (Some(reader), None) => reader.read_text(&context, &part, &mut report),
                (None, _) => Ir::parse(&context, &part),
            };
            let is_whole_file =
                !self.split_input_file && self.file != Path::new("-") && self.file.is_file();
            let is_released =
                is_whole_file && !self.verify_diagnostics && part.text().len() >= LARGE_FILE_BYTES;
            if is_released {
                part = Source::new(&name, "");
            }
            let made = module.and_then(|module| job(module, &mut report));
            let mut failed = made.is_err();
            outputs.push(
                made.map_err(|error| report.diagnostics.push(error))
                    .unwrap_or_default(),
            );
            if self.verify_diagnostics {
                report.diagnostics = expectations::mismatches(&part, &report.diagnostics);
                failed = !report.diagnostics.is_empty();
            }
            if is_released && !report.diagnostics.is_empty() {
                part = read_source(&self.file).unwrap_or(part);
            }
            let sources = [part];
            report
                .diagnostics
                .iter()
                .for_each(|diagnostic| tell(&diagnostic.render(&sources)));
            outcome = if failed { Err(Stop::Failed) } else { outcome };
        }
        let join = |mut whole: Vec<u8>, next: Vec<u8>| {
            whole.extend(SPLIT_MARKER.bytes().chain([b'\n']).chain(next));
            whole
        };
        outcome.map(|()| outputs.into_iter().reduce(join).unwrap_or_default())
    }
}

/// Reads a file, or standard input for `-`.
pub(super) fn read_source(path: &Path) -> Outcome<Source> {
    read_bytes(path).and_then(|(name, bytes)| decode(&name, bytes))
}

/// The file's name in messages, and its contents.
fn read_bytes(path: &Path) -> Outcome<(String, Vec<u8>)> {
    if path != Path::new("-") {
        return Ok((path.display().to_string(), read_file(path)?));
    }
    let (name, mut bytes) = ("<stdin>".to_owned(), Vec::new());
    io::stdin()
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(&name, &error))?;
    Ok((name, bytes))
}

pub(super) fn read_file(path: &Path) -> Outcome<Vec<u8>> {
    std::fs::read(path).map_err(|error| unreadable(path.display(), &error))
}

fn unreadable(name: impl std::fmt::Display, error: &io::Error) -> Stop {
    Stop::Failed.because(format_args!("cannot read '{name}': {error}"))
}

fn decode(name: &str, bytes: Vec<u8>) -> Outcome<Source> {
    let source = if bytes.starts_with(BYTECODE_MAGIC) {
        let start = Location::File(Position {
            file: Name::new(name),
            line: 1,
            column: 1,
        });
        Err(Diagnostic::error(
            start,
            "this is MLIR bytecode; convert it to text with mlir-opt, or use terrace-mlir",
        ))
    } else {
        Source::decode(name, bytes)
    };
    source.map_err(|error| {
        tell(&error.render(&[]));
        Stop::Failed
    })
}

fn split(whole: &Source) -> Vec<Source> {
    let lines: Vec<&str> = whole.text().split_inclusive('\n').collect();
    let mut first_line = 1;
    let parts = lines.split(|line| line.trim() == SPLIT_MARKER).map(|part| {
        let source = Source::new(&whole.name(), part.concat()).starting_at_line(first_line);
        first_line += part.len() as u32 + 1;
        source
    });
    parts.collect()
}
