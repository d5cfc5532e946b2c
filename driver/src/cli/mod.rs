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

mod build;
mod compile;
mod expectations;
mod flags;
mod input;
mod opt;
mod output;
mod run;
mod runner;

use std::fmt::Display;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use terrace_ir::{Context, Diagnostic, Location, Registry};

/// A multi-dialect compiler that reads and writes MLIR's text.
#[derive(Parser)]
#[command(name = "terrace", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Opt(opt::Opt),
    Run(run::Run),
    Compile(compile::Compile),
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
    let arguments = flags::normalize(std::env::args_os().collect(), &Arguments::command(), &registry);
    let outcome = arguments.and_then(|arguments| match Arguments::parse_from(arguments).command {
        Command::Opt(command) => command.execute(Context::new(registry)),
        Command::Run(command) => command.execute(Context::new(registry)),
        Command::Compile(command) => command.execute(Context::new(registry)),
    });
    outcome.map_or_else(|stop| ExitCode::from(stop as u8), |()| ExitCode::SUCCESS)
}
