//! The `terrace` command, for any registry.
//!
//! A crate with dialects or passes of its own gets the whole command line like this:
//!
//! ```no_run
//! use terrace::prelude::*;
//!
//! fn main() -> std::process::ExitCode {
//!     let mut registry = terrace::registry();
//!     registry.add_dialect(Dialect::new("my", "My ops."));
//!     terrace::cli::main(registry)
//! }
//! ```
//!
//! [`Extensions`] add what is neither: a reader of other input, or an engine.

mod build;
mod catalog;
mod cc;
mod compile;
mod crash;
mod dump;
mod expectations;
mod extensions;
mod flags;
mod input;
mod opt;
mod output;
mod reduce;
mod rules;
mod run;
mod runner;
mod schedule;
mod tune;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use terrace_ir::{Diagnostic, Location, Registry};

use crate::cleanup;

pub use extensions::{Call, Engine, Extensions, Reader};

/// A multi-dialect compiler that reads and writes MLIR's text.
#[derive(Parser)]
#[command(name = "terrace", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Load the dialects that a file defines in IRDL
    #[arg(long, global = true, value_name = "FILE", help_heading = "Input")]
    irdl_file: Vec<PathBuf>,
    /// Add the rewrite rules of a file to those of the egraph pass
    #[arg(long, global = true, value_name = "FILE", help_heading = "Input")]
    rules: Vec<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    Opt(opt::Opt),
    Run(run::Run),
    Compile(compile::Compile),
    Cc(cc::Cc),
    Tune(tune::Tune),
    Reduce(reduce::Reduce),
    Reference(catalog::Reference),
    Completions(catalog::Completions),
    Schedule(schedule::Schedule),
    Rules(rules::Rules),
}

/// Why a command stopped. The user has been told by the time one exists.
#[derive(Clone, Copy, Debug)]
enum Stop {
    /// Bad input or a failed run.
    Failed = 1,
    /// Bad arguments.
    Usage = 2,
}

type Outcome<T = ()> = Result<T, Stop>;

impl Stop {
    /// Tells the user of an error that has no place in a file.
    fn because(self, message: impl Display) -> Self {
        output::tell(&Diagnostic::error(Location::Unknown, message).render(&[]));
        self
    }
}

/// Runs the command that the process's arguments give, with the dialects and passes of `registry`.
pub fn main(registry: Registry) -> ExitCode {
    cleanup::handle_signals();
    let outcome = crash::guard(|| execute(registry));
    cleanup::yield_to_signal();
    outcome.map_or_else(|stop| ExitCode::from(stop as u8), |()| ExitCode::SUCCESS)
}

fn execute(mut registry: Registry) -> Outcome {
    let syntax = Arguments::command()
        .mut_subcommand("run", |run| run::with_engines(run, &registry))
        .mut_subcommands(|command| build::with_targets(command, &registry));
    let arguments = flags::normalize(std::env::args_os().collect(), syntax.clone(), &registry)?;
    let arguments = Arguments::from_arg_matches(&syntax.clone().get_matches_from(arguments));
    let arguments = arguments.unwrap_or_else(|error| error.exit());
    arguments
        .irdl_file
        .iter()
        .try_for_each(|path| load_dialects(path, &mut registry))?;
    let context = |registry| rules::context_with(&arguments.rules, registry);
    match arguments.command {
        Command::Opt(command) => command.execute(context(registry)?),
        Command::Run(command) => command.execute(context(registry)?),
        Command::Schedule(command) => command.execute(context(registry)?),
        Command::Compile(command) => command.execute(context(registry)?),
        Command::Cc(command) => command.execute(context(registry)?),
        Command::Tune(command) => command.execute(),
        Command::Reduce(command) => command.execute(context(registry)?),
        Command::Rules(command) => command.execute(&arguments.rules, registry),
        Command::Reference(command) => command.execute(&registry),
        Command::Completions(command) => command.execute(syntax, &registry),
    }
}

fn load_dialects(path: &Path, registry: &mut Registry) -> Outcome {
    let source = input::read_source(path)?;
    crate::inputs::load_dialects(&source, registry).map_err(|error| {
        output::tell(&error.render(&[source]));
        Stop::Failed
    })
}

/// The name by which this program was started.
fn program() -> String {
    std::env::args_os()
        .next()
        .map_or_else(|| "terrace".to_owned(), |name| name.display().to_string())
}
