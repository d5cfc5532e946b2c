//! `terrace compile`.

use std::io::IsTerminal;
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use terrace_backends::c;
use terrace_ir::{Context, Ir, Result};

use super::build::Build;
use super::input::Input;
use super::runner::Runner;
use super::{Outcome, Stop, cc, output};
use crate::native::Format;
use crate::pipelines::Level;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Emit {
    /// An ELF object
    Obj,
    /// Assembly
    Asm,
    /// C with the loops as they were scheduled
    C,
    /// The IR in the target's dialect, or from C in the affine dialect
    Mlir,
}

/// Compile IR or C to machine code, or to C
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
        let context = self.build.context(context)?;
        self.runner.start(&context)?;
        let emit = self.emit.unwrap_or(
            match self
                .output
                .as_ref()
                .and_then(|path| path.extension()?.to_str())
            {
                Some("s") => Emit::Asm,
                Some("c") => Emit::C,
                Some("mlir") => Emit::Mlir,
                _ => Emit::Obj,
            },
        );
        if emit == Emit::Obj && self.output.is_none() && std::io::stdout().is_terminal() {
            return Err(Stop::Usage
                .because("an object is not for the terminal; give -o FILE or --emit asm"));
        }
        if let Some(output) = &self.output {
            output::spare_input(self.input.path(), output)?;
        }
        let bytes = match (emit, self.input.as_c()) {
            (Emit::C, Some(source)) => cc::translate(
                &context,
                source,
                &self.build.structured_pipeline(&context, Level::O3)?,
                &self.runner,
            )?,
            (Emit::C, None) => self.structured(&context, Level::O3, c::emit_module)?,
            (Emit::Mlir, Some(_)) => self.structured(&context, Level::O2, |module| {
                Ok(self.runner.printing.print(module))
            })?,
            (_, Some(source)) => {
                let format = if emit == Emit::Asm {
                    Format::Assembly
                } else {
                    Format::Object
                };
                cc::compile(&context, source, (&self.build, &self.runner), format)?
            }
            (_, None) => self.native(&context, emit)?,
        };
        output::write(self.output.as_deref(), &bytes)
    }

    fn structured(
        &self,
        context: &Context,
        default: Level,
        write: impl Fn(&Ir) -> Result<String>,
    ) -> Outcome<Vec<u8>> {
        let pipeline = self.build.structured_pipeline(context, default)?;
        self.input.process(context, |mut module, report| {
            self.runner
                .run(&pipeline, &self.input, &mut module, report)?;
            write(&module).map(String::into_bytes)
        })
    }

    fn native(&self, context: &Context, emit: Emit) -> Outcome<Vec<u8>> {
        let machine = self.build.machine()?;
        let pipeline = self.build.native_pipeline(context, &machine)?;
        self.input.process(context, |mut module, report| {
            self.runner
                .run(&pipeline, &self.input, &mut module, report)?;
            // The process is about to end, which frees it faster.
            let module = ManuallyDrop::new(module);
            match emit {
                Emit::Obj => machine.emit(&module, Format::Object),
                Emit::Asm => machine.emit(&module, Format::Assembly),
                _ => Ok(self.runner.printing.print(&module).into_bytes()),
            }
        })
    }
}
