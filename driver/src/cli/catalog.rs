//! Telling what the registry holds: lists, reference pages and shell completions.

use std::path::PathBuf;

use clap::{Arg, ArgAction, Args, Command};
use clap_complete::Shell;
use terrace_ir::{Registry, did_you_mean};

use super::messages::{Outcome, Stop, program_name};
use super::output;
use crate::tools::reference::{self, summary};

/// The flags of `opt` that print something and stop.
#[derive(Args)]
#[command(next_help_heading = "Information")]
pub(super) struct Queries {
    /// List the passes
    #[arg(long)]
    list_passes: bool,
    /// List the dialects
    #[arg(long)]
    show_dialects: bool,
    /// Print the reference of a pass with its options, of a dialect or of an op
    #[arg(long, value_name = "NAME")]
    describe: Option<String>,
}

impl Queries {
    /// The answer, if anything was asked.
    pub(super) fn answer(&self, registry: &Registry) -> Outcome<Option<String>> {
        if self.list_passes {
            return Ok(Some(columns(
                registry.passes().map(|it| (it.name, it.doc)).collect(),
            )));
        }
        if self.show_dialects {
            return Ok(Some(columns(
                registry.dialects().map(|it| (it.name, it.doc)).collect(),
            )));
        }
        self.describe
            .as_deref()
            .map(|name| describe(registry, name))
            .transpose()
    }
}

fn describe(registry: &Registry, name: &str) -> Outcome<String> {
    if let Some(text) = reference::entry(registry, name) {
        return Ok(text);
    }
    let mut known: Vec<&str> = registry.passes().map(|pass| pass.name).collect();
    known.extend(registry.dialects().map(|dialect| dialect.name));
    for dialect in registry.dialects() {
        known.extend(dialect.ops.iter().map(|kind| kind.name.as_str()));
    }
    let hint = did_you_mean(name, known);
    Err(Stop::Usage.because(format_args!(
        "there is no pass, dialect or op '{name}'{hint}"
    )))
}

/// A line for each name, with the first sentence of its documentation.
fn columns(rows: Vec<(&str, &str)>) -> String {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    rows.iter()
        .map(|(name, doc)| format!("{name:width$}  {}\n", summary(doc)))
        .collect()
}

/// Write a Markdown page for each dialect, and one for the passes
#[derive(Args)]
pub(super) struct Reference {
    /// Where to write them
    folder: PathBuf,
}

impl Reference {
    pub(super) fn execute(self, registry: &Registry) -> Outcome {
        std::fs::create_dir_all(&self.folder).map_err(|error| {
            Stop::Failed.because(format_args!(
                "cannot create '{}': {error}",
                self.folder.display()
            ))
        })?;
        for (name, text) in reference::pages(registry) {
            output::write(Some(&self.folder.join(name)), text.as_bytes())?;
        }
        Ok(())
    }
}

/// Print a script that completes commands, flags and passes in a shell
#[derive(Args)]
pub(super) struct Completions {
    shell: Shell,
}

impl Completions {
    pub(super) fn execute(self, command: Command, registry: &Registry) -> Outcome {
        let flag = |name, doc| {
            Arg::new(name)
                .long(name)
                .help(summary(doc))
                .action(ArgAction::SetTrue)
        };
        let flags = registry.passes().map(|pass| flag(pass.name, pass.doc));
        let mut script = Vec::new();
        let mut command = command.mut_subcommand("opt", |opt| opt.args(flags));
        let program = program_name();
        clap_complete::generate(
            self.shell,
            &mut command,
            program.rsplit('/').next().unwrap_or(&program),
            &mut script,
        );
        output::write(None, &script)
    }
}
