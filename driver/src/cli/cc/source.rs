//! C files as the input of a command.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use clap::Args;
use terrace_frontend::{Options, Unit};
use terrace_ir::pass::Report;
use terrace_ir::{Context, Diagnostic, Location, Result, Severity};

use super::super::output::tell;
use super::super::{Outcome, Stop};
use super::system::{self, Preprocessed};

/// The flags that say how to read a C file.
#[derive(Args, Default)]
pub(in crate::cli) struct SourceFlags {
    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "FOLDER", help_heading = "C input")]
    include: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]", help_heading = "C input")]
    define: Vec<OsString>,
    /// Undefine a macro
    #[arg(short = 'U', value_name = "NAME", help_heading = "C input")]
    undefine: Vec<OsString>,
    /// Fail on a region that Terrace cannot take
    #[arg(long, help_heading = "C input")]
    pub strict: bool,
}

impl SourceFlags {
    /// As the system compiler takes them.
    pub fn words(&self) -> Vec<OsString> {
        let folders = self
            .include
            .iter()
            .map(|folder| ["-I".into(), folder.into()]);
        let macros = [("-D", &self.define), ("-U", &self.undefine)].into_iter();
        folders
            .chain(
                macros.flat_map(|(flag, all)| all.iter().map(move |it| [flag.into(), it.clone()])),
            )
            .flatten()
            .collect()
    }

    pub fn read(&self, context: &Context, source: &Path, embedded: bool) -> Outcome<Unit> {
        // With the definitions of macros kept, generated names can avoid them.
        let flags = [self.words(), vec!["-dD".into()]].concat();
        let Preprocessed { text, warnings } = system::preprocess(&flags, source)?;
        tell(&warnings);
        let mut options = Options::default();
        options.embedded = embedded;
        let unit = Unit::read(context, text, &options);
        if unit.regions.is_empty() && unit.refusals.is_empty() {
            let message = format_args!("'{}' has no '#pragma scop'", source.display());
            tell(&Diagnostic::new(Severity::Warning, Location::Unknown, message).render(&[]));
        }
        report_refusals(&unit, self.strict).map(|()| unit)
    }
}

pub(super) fn report_refusals(unit: &Unit, is_strict: bool) -> Outcome {
    for refusal in &unit.refusals {
        let warning = Diagnostic::new(Severity::Warning, refusal.location(), refusal.message())
            .with_note(
                Location::Unknown,
                "the region is left as it is, to the system compiler",
            );
        tell(&if is_strict { refusal } else { &warning }.render(&unit.sources));
    }
    if is_strict && !unit.refusals.is_empty() {
        Err(Stop::Failed)
    } else {
        Ok(())
    }
}

/// Runs `job`, and shows its diagnostics with the lines of the C files.
pub(in crate::cli) fn reporting<T>(
    unit: &Unit,
    job: impl FnOnce(&mut Report) -> Result<T>,
) -> Outcome<T> {
    let mut report = Report::default();
    let made = job(&mut report).map_err(|error| report.diagnostics.push(error));
    report
        .diagnostics
        .iter()
        .for_each(|diagnostic| tell(&diagnostic.render(&unit.sources)));
    made.map_err(|()| Stop::Failed)
}

/// Static functions of different files may have one name, and their regions meet in the linker.
pub(super) fn symbol_prefix(preprocessed: &[u8], destination: Option<&Path>) -> String {
    let mut hasher = DefaultHasher::new();
    (preprocessed, destination).hash(&mut hasher);
    format!("terrace_{:012x}_", hasher.finish() >> 16)
}
