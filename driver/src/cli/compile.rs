//! `terrace compile`.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use terrace_ir::Context;

use super::build::Build;
use super::input::Input;
use super::runner::{Runner, parse_pipeline};
use super::{Outcome, Stop, cc, output};
use crate::native::Format;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Emit {
    /// An ELF object
    Obj,
    /// Assembly
    Asm,
    /// The IR in the target's dialect
    Mlir,
}

/// Compile IR to machine code
#[derive(Args)]
pub(super) struct Compile {
    /// What to write [default: by the extension of the output file, or else obj]
    #[arg(long, value_enum)]
    emit: Option<Emit>,
    /// Write to a file in place of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    build: Build,
    #[command(flatten)]
    runner: Runner,
}

impl Compile {
    pub(super) fn execute(self, context: Context) -> Outcome {
        self.runner.start(&context)?;
        let emit = self.emit.unwrap_or(match self.output.as_ref().and_then(|path| path.extension()?.to_str()) {
            Some("s") => Emit::Asm,
            Some("mlir") => Emit::Mlir,
            _ => Emit::Obj,
        });
        if emit == Emit::Obj && self.output.is_none() && std::io::stdout().is_terminal() {
            return Err(Stop::Usage.because("an object is not for the terminal; give -o FILE or --emit asm"));
        }
        if let Some(source) = self.input.as_c() {
            let format = if emit == Emit::Asm { Format::Assembly } else { Format::Object };
            return output::write(
                self.output.as_deref(),
                &cc::compile(&context, source, (&self.build, &self.runner), format)?,
            );
        }
        let machine = self.build.machine()?;
        let mut pipeline = self.build.pipeline(&context, &machine)?;
        pipeline.append(parse_pipeline(&context, &[machine.pipeline()])?);
        let bytes = self.input.process(&context, |mut module, report| {
            self.runner.run(&pipeline, &self.input, &mut module, report)?;
            match emit {
                Emit::Obj => machine.emit(&module, Format::Object),
                Emit::Asm => machine.emit(&module, Format::Assembly),
                Emit::Mlir => Ok(self.runner.printing.print(&module).into_bytes()),
            }
        })?;
        output::write(self.output.as_deref(), &bytes)
    }
}
