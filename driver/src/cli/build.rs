//! The flags that `run` and `compile` share: the target and the level.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use terrace_ir::pass::{NamedPipeline, Pipeline};
use terrace_ir::{Context, Diagnostic, Keyword, Location, Severity};

use super::extensions::Extensions;
use super::output::tell;
use super::runner::parse_pipeline;
use super::tune::Tuning;
use super::{Outcome, Stop};
use crate::native::Machine;
use crate::pipelines::{Level, Optimize};

/// Code in a file may run on any machine.
const BASELINE: &str = "x86-64";

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    #[value(name = "x86_64")]
    X86_64,
    Hexagon,
}

/// Where a level's passes stop.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Loops,
    MemRefs,
    Cfg,
}

#[derive(Args)]
#[command(next_help_heading = "Build")]
pub(super) struct Build {
    /// 0 only lowers, 1 adds clean-up, 2 inlining and vectorisation, 3 scheduling and tiling [default: 2, and 3
    /// for --emit c]
    #[arg(short = 'O', value_parser = level, overrides_with = "level")]
    level: Option<Level>,
    /// The loop scheduler of -O3
    #[arg(long, value_name = "ALGORITHM")]
    schedule: Option<String>,
    /// Take the scheduler and tile sizes of -O3 from a file that `terrace tune` saved
    #[arg(long, value_name = "FILE", conflicts_with_all = ["schedule", "pass_pipeline"])]
    tuning: Option<PathBuf>,
    /// Share loops among the threads of the OpenMP runtime; link with -lgomp
    #[arg(long)]
    parallel: bool,
    /// Allow fused multiply-add, which rounds once
    #[arg(long)]
    fp_contract: bool,
    /// Allow reassociation, and assume that floats are finite
    #[arg(long)]
    fast_math: bool,
    /// Run this pipeline string in place of the level's
    #[arg(short, long, value_name = "PIPELINE", conflicts_with_all = ["level", "schedule", "parallel", "fp_contract", "fast_math"])]
    pass_pipeline: Vec<String>,
    /// Keep the branches that -O2 replaces by predicates and selects
    #[arg(long)]
    no_if_convert: bool,
    /// The instruction set
    #[arg(long, value_enum, default_value = "x86_64")]
    target: Target,
    /// The processor [default: x86-64, but native for `run`; v67 for Hexagon]
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
}

fn level(text: &str) -> Result<Level, String> {
    Level::from_keyword(text).ok_or_else(|| format!("a level is {}", Level::choices()))
}

impl Build {
    /// Takes `cpu` for the x86-64 processor, unless `--cpu` names one.
    pub(super) fn assume_cpu(&mut self, cpu: &str) {
        if !self.is_for_hexagon() {
            self.cpu.get_or_insert_with(|| cpu.to_owned());
        }
    }

    pub(super) fn machine(&self) -> Outcome<Machine> {
        let machine = match self.target {
            Target::X86_64 => Machine::x86_64(Some(self.cpu.as_deref().unwrap_or(BASELINE))),
            Target::Hexagon if self.parallel => {
                Err("--parallel needs threads, which Hexagon code has not".to_owned())
            }
            Target::Hexagon => Machine::hexagon(self.cpu.as_deref()),
        };
        let optimizes =
            self.pass_pipeline.is_empty() && self.level.is_none_or(|level| level >= Level::O2);
        Ok(machine
            .map_err(|why| Stop::Usage.because(why))?
            .with_if_conversion(optimizes && !self.no_if_convert))
    }

    pub(super) fn is_for_hexagon(&self) -> bool {
        matches!(self.target, Target::Hexagon)
    }

    /// `context`, with the target's width of `index`.
    pub(super) fn context(&self, context: Context) -> Outcome<Context> {
        Ok(context.with_index_width(self.machine()?.pointer_bits()))
    }

    /// The target-independent passes.
    pub(super) fn pipeline(&self, context: &Context, machine: &Machine) -> Outcome<Pipeline> {
        self.passes(context, machine, Level::O2, End::Cfg)
    }

    /// The same, and then the machine's.
    pub(super) fn native_pipeline(
        &self,
        context: &Context,
        machine: &Machine,
    ) -> Outcome<Pipeline> {
        let mut pipeline = self.pipeline(context, machine)?;
        pipeline.append(parse_pipeline(context, &[machine.pipeline()])?);
        Ok(pipeline)
    }

    /// The target-independent passes that come before memrefs become pointers.
    pub(super) fn memref_pipeline(
        &self,
        context: &Context,
        machine: &Machine,
    ) -> Outcome<Pipeline> {
        self.passes(context, machine, Level::O2, End::MemRefs)
    }

    pub(super) fn level(&self) -> Level {
        self.level.unwrap_or(Level::O2)
    }

    /// Those that keep the loops structured, at the level `default` unless one was given.
    pub(super) fn structured_pipeline(
        &self,
        context: &Context,
        default: Level,
    ) -> Outcome<Pipeline> {
        self.passes(context, &self.machine()?, default, End::Loops)
    }

    fn passes(
        &self,
        context: &Context,
        machine: &Machine,
        default: Level,
        end: End,
    ) -> Outcome<Pipeline> {
        let level = self.level.unwrap_or(default);
        if !self.pass_pipeline.is_empty() {
            return parse_pipeline(context, &self.pass_pipeline);
        }
        let flag = self
            .schedule
            .as_ref()
            .map(|_| "--schedule")
            .or(self.tuning.as_ref().map(|_| "--tuning"));
        if let Some(flag) = flag.filter(|_| level < Level::O3) {
            tell(
                &Diagnostic::new(
                    Severity::Warning,
                    Location::Unknown,
                    format!("{flag} does nothing below -O3"),
                )
                .render(&[]),
            );
        }
        let tuning = self
            .tuning
            .as_deref()
            .map(|path| Tuning::read(path, context.registry()));
        let (schedule, tile, inner_tile) = match tuning.transpose()? {
            Some(tuning) => (Some(tuning.schedule), tuning.tile, tuning.inner_tile),
            None => (self.schedule.clone(), None, None),
        };
        let Self {
            parallel,
            fp_contract,
            fast_math,
            ..
        } = *self;
        let optimize = Optimize {
            level,
            schedule,
            tile,
            inner_tile,
            parallel,
            fp_contract,
            fast_math,
            structured: end == End::Loops,
            keep_memrefs: end == End::MemRefs,
            ..Optimize::default()
        };
        let text =
            Extensions::of(context.registry()).after_first_passes(machine.fit(optimize).expand());
        Pipeline::parse(context, &text).map_err(|error| Stop::Usage.because(error.message()))
    }
}
