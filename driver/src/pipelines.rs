//! The standard pipelines. A level is nothing but a pipeline string: `terrace opt -O3 --print-pipeline` shows it.

use std::num::NonZeroU32;

use terrace_ir::prelude::*;
use terrace_ir::target::{Masking, Target};
use terrace_polyhedral::Schedulers;

use self::Level::{O0, O1, O2, O3};

/// How hard to optimise. Each level does all that the one before does.
#[derive(Keyword, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Only lowers.
    #[keyword("0")]
    O0,
    /// Adds scalar clean-up.
    #[keyword("1")]
    O1,
    /// Adds inlining, the e-graph, jump threading, ranges and vectorisation.
    #[keyword("2")]
    O2,
    /// Adds polyhedral scheduling and tiling.
    #[keyword("3")]
    O3,
}

/// The target-independent passes of `-O0` to `-O3`. They leave the `cfg` dialect, which the back ends take.
#[pass("optimize")]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimize {
    /// The level.
    #[default(Level::O2)]
    pub level: Level,
    /// The loop scheduler that level 3 uses in place of its default.
    pub schedule: Option<String>,
    /// The size of level 3's tiles, in place of those that suit the caches; 0 for none.
    pub tile: Option<u32>,
    /// The same along the innermost loop, if it differs.
    pub inner_tile: Option<NonZeroU32>,
    /// Whether a multiplication and an addition may be fused, and so rounded once.
    pub fp_contract: bool,
    /// Whether floating-point arithmetic may be treated as exact and finite.
    pub fast_math: bool,
    /// Whether loops are shared among threads, from level 2 on.
    pub parallel: bool,
    /// Whether to stop at structured loops on scalars, from which C is written.
    pub structured: bool,
    /// Whether to stop before memrefs become pointers, for another compiler to go on from.
    pub keep_memrefs: bool,
    /// The target to optimise for; by default the first that is registered, `x86_64`.
    pub target: Option<String>,
    /// Its processor, as `--cpu` names one; by default the one with the fewest features.
    pub cpu: Option<String>,
    /// The width in bits of the vector registers, in place of the target's; 0 for none.
    pub vector_bits: Option<u32>,
    /// Whether lanes are loaded and stored under a mask, in place of what the target says.
    pub masks: Option<bool>,
    /// The KiB of a core's first data cache, in place of the target's. Level 3 takes its tile sizes from it.
    pub first_cache: Option<u32>,
    /// The same for the second.
    pub second_cache: Option<u32>,
    /// The target whose costs choose between equivalent ops, if that is another.
    pub costs: Option<String>,
}

impl NamedPipeline for Optimize {
    fn expand(&self, context: &Context) -> Result<String, OptionError> {
        let registry = context.registry();
        let target = &*registry.target_or_default(self.target.as_deref(), self.cpu.as_deref())?;
        let mut stages = self.scheduling(target);
        if self.structured {
            stages.extend(self.marking());
        } else {
            stages.extend(self.vectorizing(target));
            stages.extend(self.lowering(target));
            if !self.keep_memrefs {
                stages.extend(Self::making_pointers());
            }
        }
        stages.retain(|Stage(lowest, passes)| self.level >= *lowest && !passes.is_empty());
        let passes: Vec<String> = stages.into_iter().map(|Stage(_, passes)| passes).collect();
        Ok(passes.join(","))
    }
}

/// Some passes, after the lowest level that runs them.
struct Stage(Level, String);

impl Level {
    fn runs(self, passes: impl Into<String>) -> Stage {
        Stage(self, passes.into())
    }

    fn runs_if(self, applies: bool, passes: impl Into<String>) -> Stage {
        Stage(
            self,
            if applies {
                passes.into()
            } else {
                String::new()
            },
        )
    }
}

impl Optimize {
    /// The same, for `target` and its processor.
    #[must_use]
    pub fn for_target(self, target: &dyn Target) -> Self {
        Self {
            target: Some(target.name().to_owned()),
            cpu: target.cpu(),
            ..self
        }
    }

    /// The passes that it stands for.
    pub fn pipeline(&self, context: &Context) -> Result<Pipeline> {
        Pipeline::parse(context, &self.expand(context)?)
    }

    fn algorithm(&self) -> &str {
        self.schedule.as_deref().unwrap_or(Schedulers::DEFAULT)
    }

    /// Unrolling multiplies statements, which only the default scheduler takes in its stride.
    fn unrolls_first(&self) -> bool {
        self.algorithm() == Schedulers::DEFAULT && !self.structured
    }

    fn scheduling(&self, target: &dyn Target) -> Vec<Stage> {
        let (algorithm, caches) = (
            self.algorithm(),
            format!(
                "caches={},{}",
                self.first_cache.unwrap_or(target.caches().l1_kib),
                self.second_cache.unwrap_or(target.caches().l2_kib)
            ),
        );
        let tiles = self.tile.map_or(caches, |tile| format!("tile={tile}"));
        let inner_tiles = self
            .inner_tile
            .map(|size| format!(" inner-tile={size}"))
            .unwrap_or_default();
        vec![
            O0.runs_if(self.fast_math, "relax-floats{fast=true}"),
            O0.runs_if(self.fp_contract && !self.fast_math, "relax-floats"),
            // Small helpers go first, so that the loops round them can be analysed.
            O2.runs("inline{threshold=16 single-call-threshold=0 trial-budget=0}"),
            O3.runs_if(self.unrolls_first(), "affine-unroll-short{conditional=false}"),
            // Before loads are forwarded, which would tie statements together by scalars.
            O3.runs(format!(
                "canonicalize,affine-schedule{{algorithm={algorithm} expand commute merge {tiles}{inner_tiles}}}"
            )),
        ]
    }

    /// What is left to do when a C compiler goes on.
    fn marking(&self) -> Vec<Stage> {
        vec![
            O1.runs("canonicalize"),
            O2.runs_if(self.parallel, "affine-mark-parallel"),
        ]
    }

    fn vectorizing(&self, target: &dyn Target) -> Vec<Stage> {
        let unit = target.vector_unit();
        let bits = self.vector_bits.unwrap_or(unit.map_or(0, |unit| unit.bits));
        let masks = self
            .masks
            .unwrap_or(unit.is_some_and(|unit| unit.masking != Masking::None));
        let registers = unit.map_or(16, |unit| unit.registers);
        let is_highest = self.level == O3;
        vec![
            O2.runs("affine-unroll-short"),
            O1.runs("canonicalize,cse,forward-loads"),
            O2.runs("loop-invariant-code-motion"),
            O2.runs_if(self.parallel, "affine-parallelize"),
            O2.runs_if(
                bits > 0,
                format!("affine-vectorize{{bits={bits} registers={registers} masks={masks} register-tile={is_highest}}}"),
            ),
            O3.runs_if(bits > 0, "affine-unroll-small"),
            O2.runs("canonicalize,cse,forward-loads"),
        ]
    }

    /// Memory is optimised here, before memrefs become pointers, of which less is known.
    fn lowering(&self, target: &dyn Target) -> Vec<Stage> {
        vec![
            O0.runs("set-sqrt-errno,lower-affine,arith-expand,memref-expand,convert-scf-to-cf"),
            O2.runs("inline,sccp-calls"),
            O1.runs("mem2reg,sccp,canonicalize"),
            // While each loop's test still dominates its body, and again for the guards that rotation adds.
            O2.runs("thread-jumps,fold-ranges,canonicalize"),
            O0.runs("lower-dialects"),
            O1.runs("rotate-loops,canonicalize"),
            O2.runs(format!(
                "egraph{{target={}}},fold-ranges,canonicalize",
                self.costs.as_deref().unwrap_or(target.name())
            )),
            O1.runs("loop-invariant-code-motion,cse,forward-loads"),
        ]
    }

    fn making_pointers() -> Vec<Stage> {
        vec![
            O0.runs("convert-to-cfg"),
            O1.runs("canonicalize,loop-invariant-code-motion,cse"),
            O1.runs("strength-reduce,loop-invariant-code-motion,cse,forward-loads,canonicalize"),
        ]
    }
}

pub(crate) fn register(registry: &mut Registry) {
    registry.add_pipeline::<Optimize>();
}
