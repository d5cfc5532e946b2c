//! `terrace run`.

use std::path::PathBuf;
use std::time::Instant;

use clap::builder::PossibleValue;
use clap::{Args, Command};
use terrace_ir::{
    Context, Data, Datum, Diagnostic, Float, FunctionType, Int, Interpreter, Ir, Name, Registry,
    Result, Type, counted, did_you_mean,
};

use super::build::Build;
use super::extensions::{Call, Extensions};
use super::input::Input;
use super::runner::Runner;
use super::{Outcome, Stop, output};

const JIT: &str = "jit";

/// Lets `--engine` name the built-in engines and those of `registry`.
pub(super) fn with_engines(run: Command, registry: &Registry) -> Command {
    let built_in = [
        (
            JIT,
            "Compile to machine code, and run that in this process or for Hexagon under qemu",
        ),
        ("interp", "Interpret, checking every memory access"),
    ];
    let added = Extensions::of(registry)
        .engines()
        .map(|engine| (engine.name(), engine.help()));
    let engines: Vec<_> = built_in
        .into_iter()
        .chain(added)
        .map(|(name, help)| PossibleValue::new(name).help(help))
        .collect();
    run.mut_args(|flag| {
        if flag.get_id() == "engine" {
            flag.value_parser(engines.clone())
        } else {
            flag
        }
    })
}

/// Run a function, and print each of its results on a line
#[derive(Args)]
pub(super) struct Run {
    /// The function to call
    #[arg(long, value_name = "NAME", default_value = "main")]
    entry: String,
    /// How to run it
    #[arg(long, default_value = JIT)]
    engine: String,
    /// Write the seconds that loading and running the code take, without the passes, to a file
    #[arg(long, value_name = "FILE")]
    save_seconds: Option<PathBuf>,
    /// Say on standard error how many packets Hexagon code ran
    #[arg(long)]
    count_packets: bool,
    #[command(flatten)]
    input: Input,
    /// The function's arguments, which are numbers
    #[arg(last = true, value_name = "ARG")]
    args: Vec<String>,
    #[command(flatten)]
    build: Build,
    #[command(flatten)]
    runner: Runner,
}

impl Run {
    pub(super) fn execute(mut self, context: Context) -> Outcome {
        self.build.assume_cpu("native");
        let is_jit = self.engine == JIT;
        if self.count_packets && (!is_jit || !self.build.is_for_hexagon()) {
            return Err(
                Stop::Usage.because("--count-packets is for machine code with --target hexagon")
            );
        }
        let context = self.build.context(context)?;
        let added = Extensions::of(context.registry())
            .engines()
            .find(|engine| engine.name() == self.engine);
        if added.is_some() && self.build.is_for_hexagon() {
            return Err(Stop::Usage.because(format_args!(
                "--engine {} runs on this processor only",
                self.engine
            )));
        }
        self.runner.start(&context)?;
        let machine = self.build.machine()?;
        let pipeline = match added {
            Some(_) => self.build.memref_pipeline(&context, &machine)?,
            None if is_jit => self.build.native_pipeline(&context, &machine)?,
            None => self.build.pipeline(&context, &machine)?,
        };
        let entry = self.entry.strip_prefix('@').unwrap_or(&self.entry);
        let mut seconds = 0.0;
        let text = self.input.process(&context, |mut module, report| {
            let (signature, args) = self.bind(&mut module, entry)?;
            if is_jit {
                machine.prepare_call(&mut module, entry)?;
            }
            self.runner
                .run(&pipeline, &self.input, &mut module, report)?;
            let start = Instant::now();
            let results = match added {
                Some(engine) => engine.call(
                    &module,
                    Call {
                        entry,
                        signature,
                        args: &args,
                        level: self.build.level(),
                    },
                    report,
                )?,
                None if self.count_packets => {
                    let (results, packets) = machine
                        .load(&module, signature)?
                        .call_counting_packets(&args)?;
                    output::tell(&format!("{packets} packets\n"));
                    results
                }
                None if is_jit => machine.load(&module, signature)?.call(&args)?,
                None => Interpreter::new(&module).call(entry, &args)?,
            };
            seconds = start.elapsed().as_secs_f64();
            Ok(results
                .iter()
                .flat_map(|result| format!("{result}\n").into_bytes())
                .collect())
        })?;
        if let Some(path) = &self.save_seconds {
            output::write(Some(path), format!("{seconds}\n").as_bytes())?;
        }
        output::write(None, &text)
    }

    /// Finds the entry function, makes it public so that no pass drops it, and reads the arguments at its types.
    fn bind(&self, module: &mut Ir, entry: &str) -> Result<(&'static FunctionType, Data)> {
        let found = module
            .symbols()
            .get(Name::new(entry))
            .and_then(|op| Some((op, module.nested(op)?)));
        let Some((op, function, signature)) =
            found.and_then(|(op, it)| Some((op, it, it.signature(it.root())?)))
        else {
            let names = module
                .children()
                .filter_map(|child| child.symbol_name(child.root()))
                .map(Name::as_str);
            let message = format!(
                "there is no function '{entry}'{}",
                did_you_mean(entry, names)
            );
            return Err(Diagnostic::error(module.location(module.root()), message));
        };
        let error = |message: String| {
            Diagnostic::error(
                function.location(function.root()),
                format!("'{entry}' {message}"),
            )
        };
        if function.body().is_none() {
            return Err(error("is only declared".to_owned()));
        }
        let is_printable =
            |ty: &&Type| Datum::from_bits(0, ty.scalar(), module.context()).is_some();
        if let Some(ty) = signature.results.iter().find(|ty| !is_printable(ty)) {
            return Err(error(format!("returns '{ty}', which cannot be printed")));
        }
        let (wanted, given) = (signature.inputs.len(), self.args.len());
        if wanted != given {
            return Err(error(format!(
                "takes {}, not {given}; they go after '--'",
                counted(wanted, "argument")
            )));
        }
        let read = |(text, &ty): (&String, &Type)| {
            number(text, ty, module.context())
                .ok_or_else(|| error(format!("takes '{ty}', which '{text}' is not")))
        };
        let args = self
            .args
            .iter()
            .zip(&signature.inputs)
            .map(read)
            .collect::<Result<_>>()?;
        if let Some(function) = module.nested_mut(op) {
            function.set_attr(function.root(), "sym_visibility", None);
        }
        Ok((signature, args))
    }
}

/// Reads a number that fits `ty`. An integer may be written signed or unsigned, in decimal or with `0x`.
fn number(text: &str, ty: Type, context: &Context) -> Option<Datum> {
    match Datum::from_bits(0, ty, context)? {
        // Going through `f64` would round twice.
        Datum::Float(_) if ty.width() == Some(32) => {
            Some(Float::from(text.parse::<f32>().ok()?).into())
        }
        Datum::Float(zero) => Some(zero.with_value(text.parse().ok()?).into()),
        Datum::Int(zero) => {
            let value = match text {
                "true" | "false" if zero.width() == 1 => i128::from(text == "true"),
                _ => text
                    .strip_prefix("0x")
                    .map_or_else(|| text.parse(), |hex| i128::from_str_radix(hex, 16))
                    .ok()?,
            };
            (-(1 << (zero.width() - 1))..1 << zero.width())
                .contains(&value)
                .then(|| Int::new(value, zero.width()).into())
        }
        _ => None,
    }
}
