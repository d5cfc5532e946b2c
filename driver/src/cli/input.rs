//! Reading a module, and telling the user what happened to it.

use std::path::{Path, PathBuf};

use clap::Args;
use terrace_ir::pass::Report;
use terrace_ir::{Context, Ir, Result, Source};

use super::c_source::{self, CSource, Purpose, SourceFlags};
use super::expectations;
use super::extensions::Extensions;
use super::messages::{Outcome, Stop, show};
use super::read::{Contents, read_source};

const SPLIT_MARKER: &str = "// -----";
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
    /// Succeed only if the diagnostics are those that `// expected-error {{text}}` comments
    /// announce
    #[arg(long, help_heading = "Input")]
    verify_diagnostics: bool,
    #[command(flatten)]
    c: SourceFlags,
    #[command(flatten)]
    definitions: Definitions,
}

// The files of dialects and rules, for a command that passes them on. A doc comment would become
// its help text.
#[derive(Args, Default)]
pub(super) struct Definitions {
    #[arg(from_global)]
    irdl_file: Vec<PathBuf>,
    #[arg(from_global)]
    rules: Vec<PathBuf>,
}

impl Definitions {
    pub(super) fn flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        for path in &self.irdl_file {
            flags.push(format!("--irdl-file={}", path.display()));
        }
        for path in &self.rules {
            flags.push(format!("--rules={}", path.display()));
        }
        flags
    }
}

impl Input {
    /// The file as it was named.
    pub(super) fn path(&self) -> &Path {
        &self.file
    }

    /// The file, if it is C, and the flags for it.
    pub(super) fn as_c(&self) -> Option<CSource<'_>> {
        let source = CSource {
            path: &self.file,
            flags: &self.c,
        };
        c_source::is_c(&self.file).then_some(source)
    }

    /// Whether errors are part of the plan.
    pub(super) fn expects_errors(&self) -> bool {
        self.verify_diagnostics
    }

    /// The flags that it takes to read IR like this input's.
    pub(super) fn flags(&self) -> Vec<String> {
        let mut flags = self.definitions.flags();
        if self.allow_unregistered_dialect {
            flags.push("--allow-unregistered-dialect".to_owned());
        }
        flags
    }

    /// Parses the input and hands the module to `job`, then shows the diagnostics. Returns what
    /// `job` made.
    pub(super) fn process(
        &self,
        context: &Context,
        mut job: impl FnMut(Ir, &mut Report) -> Result<Vec<u8>>,
    ) -> Outcome<Vec<u8>> {
        let context = &context
            .clone()
            .with_unregistered(self.allow_unregistered_dialect);
        if let Some(source) = self.as_c() {
            let unit = source.read(context, Purpose::Standalone)?;
            return c_source::reporting(&unit, |report| {
                unit.module.verify()?;
                job(unit.module.clone(), report)
            });
        }

        let reader = Extensions::of(context.registry()).reader();
        let contents = Contents::read(&self.file)?;
        if let Some(reader) = reader
            && reader.is_binary(&contents.bytes)
        {
            let Contents { name, bytes } = &contents;
            let parse =
                |_: &Source, report: &mut Report| reader.read_binary(context, name, bytes, report);
            return self.process_part(Source::new(name, ""), parse, &mut job);
        }
        let parse = |part: &Source, report: &mut Report| match reader {
            Some(reader) => reader.read_text(context, part, report),
            None => Ir::parse(context, part),
        };
        let whole = contents.into_text()?;
        if !self.split_input_file {
            return self.process_part(whole, parse, &mut job);
        }

        // A part that fails does not keep the others from being processed.
        let mut outputs = Vec::new();
        for part in split(&whole) {
            outputs.push(self.process_part(part, parse, &mut job));
        }
        let outputs: Vec<Vec<u8>> = outputs.into_iter().collect::<Outcome<_>>()?;
        Ok(outputs.join(format!("{SPLIT_MARKER}\n").as_bytes()))
    }

    fn process_part(
        &self,
        mut part: Source,
        parse: impl FnOnce(&Source, &mut Report) -> Result<Ir>,
        job: &mut impl FnMut(Ir, &mut Report) -> Result<Vec<u8>>,
    ) -> Outcome<Vec<u8>> {
        let mut report = Report::default();
        let module = parse(&part, &mut report);
        let is_released = part.text().len() >= LARGE_FILE_BYTES && self.can_read_again();
        if is_released {
            part = Source::new(&part.name(), "");
        }
        let made = module.and_then(|module| job(module, &mut report));

        let mut diagnostics = report.diagnostics;
        diagnostics.extend(made.as_ref().err().cloned());
        let mut has_failed = made.is_err();
        if self.verify_diagnostics {
            diagnostics = expectations::mismatches(&part, &diagnostics);
            has_failed = !diagnostics.is_empty();
        }
        if is_released && !diagnostics.is_empty() {
            part = read_source(&self.file).unwrap_or(part);
        }
        show(&diagnostics, &[part]);
        if has_failed {
            return Err(Stop::Failed);
        }
        Ok(made.unwrap_or_default())
    }

    /// Whether the text is needed only for messages, and can be read again for those.
    fn can_read_again(&self) -> bool {
        let is_file = self.file != Path::new("-") && self.file.is_file();
        is_file && !self.split_input_file && !self.verify_diagnostics
    }
}

fn split(whole: &Source) -> Vec<Source> {
    let lines: Vec<&str> = whole.text().split_inclusive('\n').collect();
    let mut parts = Vec::new();
    let mut first_line = 1;
    for part in lines.split(|line| line.trim() == SPLIT_MARKER) {
        parts.push(Source::new(&whole.name(), part.concat()).starting_at_line(first_line));
        first_line += part.len() as u32 + 1;
    }
    parts
}
