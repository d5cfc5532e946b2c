//! `terrace opt`.

use std::path::PathBuf;

use clap::Args;
use terrace_ir::{Context, PrintOptions};

use super::input::Input;
use super::runner::{Runner, parse_pipeline};
use super::{Outcome, output};

/// Run passes on IR, and print the IR
///
/// Any pass can be given as a flag, as in --cse or --affine-tile=size=32. Passes, pipeline strings and levels (-O0 to
/// -O3) run in the order in which they are written.
#[derive(Args)]
pub(super) struct Opt {
    /// Run a pipeline string, such as 'func.func(canonicalize,cse),inline'
    #[arg(short, long, value_name = "PIPELINE")]
    pass_pipeline: Vec<String>,
    /// Write to a file in place of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the pipeline, with levels spelled out, and stop
    #[arg(long)]
    print_pipeline: bool,
    /// Print every op in generic form
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Print locations
    #[arg(long)]
    mlir_print_debuginfo: bool,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    runner: Runner,
}

impl Opt {
    pub(super) fn execute(self, context: Context) -> Outcome {
        let pipeline = parse_pipeline(&context, &self.pass_pipeline)?;
        if self.print_pipeline {
            return output::write(None, format!("{pipeline}\n").as_bytes());
        }
        let mut options = PrintOptions::default();
        (options.generic, options.locations) = (self.mlir_print_op_generic, self.mlir_print_debuginfo);
        let text = self.input.process(&context, |mut module, report| {
            self.runner.run(&pipeline, &mut module, report)?;
            Ok(module.print(options).into_bytes())
        })?;
        output::write(self.output.as_deref(), &text)
    }
}
