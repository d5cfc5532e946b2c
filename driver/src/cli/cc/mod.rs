//! `terrace cc`.

mod arguments;
mod source;
mod system;
mod translate;
mod unit;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, CommandFactory, Parser};
use terrace_ir::Context;

pub(super) use self::arguments::is_c;
use self::arguments::{Arguments, Kind};
pub(super) use self::source::{SourceFlags, reporting};
pub(super) use self::translate::translate;
use self::unit::Compiler;
use super::build::Build;
use super::input::read_file;
use super::output::{spare_input, temporary_folder};
use super::runner::Runner;
use super::{Outcome, Stop};
use crate::native::{Format, Machine};

/// Stand in for the C compiler, and optimise what lies between `#pragma scop` and `#pragma endscop`
#[derive(Args)]
#[command(disable_help_flag = true)]
pub(super) struct Cc {
    /// The C compiler's arguments, and the flags that `terrace cc --help` lists
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// Stand in for the C compiler, and optimise what lies between `#pragma scop` and `#pragma endscop`
///
/// All arguments but the long flags below go to the system compiler, which is `cc` or what TERRACE_CC names. Of those,
/// -O, -march, -ffp-contract and -ffast-math also hold for the regions.
#[derive(Parser)]
#[command(name = "terrace cc", no_binary_name = true, args_override_self = true)]
#[command(mut_arg("pass_pipeline", |flag| flag.short(None)))]
#[command(override_usage = "terrace cc [OPTIONS] [THE C COMPILER'S ARGUMENTS]...")]
struct Own {
    /// Fail on a region that Terrace cannot take
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    build: Build,
    #[command(flatten)]
    runner: Runner,
}

impl Cc {
    pub(super) fn execute(self, context: Context) -> Outcome {
        let mut known = Own::command();
        known.build();
        let (mut arguments, ours) = Arguments::sort(self.arguments, &known)?;
        let is_custom = ours.iter().any(|flag| flag.to_string_lossy().starts_with("--pass-pipeline"));
        let implied = implied_flags(&arguments, is_custom).into_iter().map(OsString::from);
        let Own { strict, build, runner } = Own::parse_from(implied.chain(ours.iter().cloned()));
        runner.start(&context)?;
        // Regions and the code around them round alike, although the system compiler's default may be to fuse.
        let is_fused = ours.iter().any(|flag| flag == "--fp-contract" || flag == "--fast-math") || is_fast(&arguments);
        if !is_fused && !arguments.of(&[Kind::Source]).is_empty() {
            arguments.0.insert(0, arguments::Argument { kind: Kind::General, words: vec![NO_FUSING.into()] });
        }
        let runtime = ours.iter().any(|flag| flag == "--parallel").then_some("-lgomp");
        drive(&Compiler { context: &context, arguments: &arguments, build: &build, runner: &runner, strict }, runtime)
    }
}

const NO_FUSING: &str = "-ffp-contract=off";

/// `terrace compile` for a C file: the object or the assembly of all of it.
pub(super) fn compile(
    context: &Context,
    (source, flags): (&Path, &SourceFlags),
    (build, runner): (&Build, &Runner),
    format: Format,
) -> Outcome<Vec<u8>> {
    let words = [flags.words(), vec!["-O2".into(), "-fPIC".into(), NO_FUSING.into()]].concat();
    let (arguments, _) = Arguments::sort(words, &clap::Command::default())?;
    let folder = temporary_folder()?;
    let output = folder.path().join("output");
    Compiler { context, arguments: &arguments, build, runner, strict: flags.strict }
        .compile(source, format, &output)?;
    read_file(&output)
}

fn is_fast(arguments: &Arguments) -> bool {
    let by_level = arguments.last("-O") == Some("fast") && !arguments.has(&["-fno-fast-math"]);
    by_level || arguments.is_on(&["-ffast-math"], &["-fno-fast-math"])
}

/// Terrace's spelling of what the C compiler's flags ask for.
fn implied_flags(arguments: &Arguments, has_own_pipeline: bool) -> Vec<String> {
    const BASELINE: &str = "x86-64";
    let drops_extension = |flag: &str| {
        let extension = flag.strip_prefix("-mno-").unwrap_or_default();
        matches!(
            extension,
            "sse3"
                | "ssse3"
                | "sse4"
                | "sse4.1"
                | "sse4.2"
                | "popcnt"
                | "avx"
                | "avx2"
                | "fma"
                | "bmi"
                | "bmi2"
                | "lzcnt"
        )
    };
    let known = arguments.last("-march=").map(|cpu| if Machine::x86_64(Some(cpu)).is_ok() { cpu } else { BASELINE });
    let cpu = if arguments.flags().any(drops_extension) { Some(BASELINE) } else { known };
    let mut flags: Vec<String> = cpu.map(|cpu| format!("--cpu={cpu}")).into_iter().collect();
    if !has_own_pipeline {
        let level = arguments.last("-O").map(|level| match level {
            "" | "g" => 1,
            "fast" => 3,
            _ => level.parse().map_or(2, |level: u32| level.min(3)),
        });
        flags.extend(level.map(|level| format!("-O{level}")));
        flags.extend(matches!(arguments.last("-ffp-contract="), Some("fast" | "on")).then(|| "--fp-contract".into()));
        flags.extend(is_fast(arguments).then(|| "--fast-math".into()));
    }
    flags
}

/// Compiles each C file, and leaves the other inputs and the linking to the system compiler.
fn drive(compiler: &Compiler<'_>, runtime: Option<&str>) -> Outcome {
    let arguments = compiler.arguments;
    let stage =
        if arguments.has(&["-S"]) { Some(Format::Assembly) } else { arguments.has(&["-c"]).then_some(Format::Object) };
    let makes_no_code = arguments.has(&["-E", "-M", "-MM", "-fsyntax-only", "-###"]);
    let (sources, others) = (arguments.of(&[Kind::Source]), arguments.of(&[Kind::File]));
    let runtime = runtime.filter(|_| stage.is_none() && !makes_no_code && sources.len() + others.len() > 0);
    if sources.is_empty() || makes_no_code {
        return system::run(system::compiler().args(arguments.0.iter().flat_map(|it| &it.words)).args(runtime));
    }
    let output = arguments.output();
    if stage.is_some() && output.is_some() && sources.len() + others.len() > 1 {
        return Err(Stop::Usage.because("with -c or -S, -o can name the output of one file only"));
    }
    if let Some(output) = &output {
        sources.iter().try_for_each(|source| spare_input(source.as_ref(), output))?;
    }
    let (folder, mut rest, mut outcome) = (temporary_folder()?, system::compiler(), Ok(()));
    for (position, argument) in arguments.0.iter().enumerate() {
        if argument.kind != Kind::Source {
            rest.args(&argument.words);
            continue;
        }
        let source = Path::new(&argument.words[0]);
        let beside = |extension| PathBuf::from(source.file_name().unwrap_or_default()).with_extension(extension);
        let target = match stage {
            Some(Format::Assembly) => output.clone().unwrap_or_else(|| beside("s")),
            Some(_) => output.clone().unwrap_or_else(|| beside("o")),
            None => folder.path().join(format!("{position}.o")),
        };
        // As with cc, a file that fails does not keep the others from being compiled.
        outcome = outcome.and(compiler.compile(source, stage.unwrap_or(Format::Object), &target));
        if stage.is_none() {
            let language = arguments.0[..position].iter().rfind(|it| it.kind == Kind::Language);
            rest.args(language.map(|_| "-xnone")).arg(target).args(language.iter().flat_map(|it| &it.words));
        }
    }
    outcome?;
    if stage.is_some() && others.is_empty() { Ok(()) } else { system::run(rest.args(runtime)) }
}
