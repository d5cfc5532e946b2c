//! The standard pipelines. A level is nothing but a pipeline string: `terrace opt -O3 --print-pipeline` shows it.

use std::num::NonZeroU32;

use terrace_ir::pass::NamedPipeline;
use terrace_ir::{Keyword, Registry, pass};
use terrace_polyhedral::Schedulers;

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
    /// The width in bits of the target's vector registers, or zero if it has none. From 256 on it has masks too.
    #[default(128)]
    pub vector_bits: u32,
    /// The KiB of a core's first data cache, from which level 3 takes its tile sizes.
    #[default(32)]
    pub first_cache: u32,
    /// The same for the second.
    #[default(512)]
    pub second_cache: u32,
    /// The target whose costs choose between equivalent ops.
    #[default("x86_64".to_owned())]
    pub costs: String,
}

impl NamedPipeline for Optimize {
    fn expand(&self) -> String {
        let algorithm = self.schedule.as_deref().unwrap_or(Schedulers::DEFAULT);
        let caches = format!("caches={},{}", self.first_cache, self.second_cache);
        let tiles = self.tile.map_or(caches, |tile| format!("tile={tile}"));
        let inner_tiles = self.inner_tile.map(|size| format!(" inner-tile={size}")).unwrap_or_default();
        let schedule =
            format!("canonicalize,affine-schedule{{algorithm={algorithm} expand commute {tiles}{inner_tiles}}}");
        let (bits, is_highest) = (self.vector_bits, self.level == Level::O3);
        let vectorize = format!("affine-vectorize{{bits={bits} masks={} register-tile={is_highest}}}", bits >= 256);
        let simplify = format!("egraph{{target={}}},fold-ranges,canonicalize", self.costs);
        let relax_floats = match (self.fast_math, self.fp_contract) {
            (true, _) => "relax-floats{fast=true}",
            (false, true) => "relax-floats",
            (false, false) => "",
        };
        // Unrolling multiplies statements, which only the default scheduler takes in its stride.
        let unrolls_first = algorithm == Schedulers::DEFAULT && !self.structured;
        // Each stage, in order, with the lowest level that runs it.
        let stages: &[(Level, &str)] = &[
            (Level::O0, relax_floats),
            // Small helpers go first, so that the loops round them can be analysed.
            (Level::O2, "inline{threshold=16 single-call-threshold=0 trial-budget=0}"),
            (Level::O2, if unrolls_first { "affine-unroll-short" } else { "" }),
            // Before loads are forwarded, which would tie statements together by scalars.
            (Level::O3, &schedule),
            (Level::O2, if unrolls_first { "" } else { "affine-unroll-short" }),
            (Level::O1, "canonicalize,cse,forward-loads"),
            (Level::O2, "loop-invariant-code-motion"),
            (Level::O2, if self.parallel { "affine-parallelize" } else { "" }),
            (Level::O2, if self.vector_bits > 0 { &vectorize } else { "" }),
            (Level::O3, if self.vector_bits > 0 { "affine-unroll-small" } else { "" }),
            (Level::O2, "canonicalize,cse,forward-loads"),
            (Level::O0, "lower-affine,arith-expand,memref-expand,convert-scf-to-cf"),
            (Level::O2, "inline,sccp-calls"),
            // Memory is optimised before memrefs become pointers, of which less is known.
            (Level::O1, "mem2reg,sccp,canonicalize"),
            // While each loop's test still dominates its body, and again for the guards that rotation adds.
            (Level::O2, "thread-jumps,fold-ranges,canonicalize"),
            (Level::O0, "lower-dialects"),
            (Level::O1, "rotate-loops,canonicalize"),
            (Level::O2, &simplify),
            (Level::O1, "loop-invariant-code-motion,cse,forward-loads"),
            (Level::O0, "convert-to-cfg"),
            (Level::O1, "canonicalize,loop-invariant-code-motion,cse"),
            (Level::O1, "strength-reduce,loop-invariant-code-motion,cse,forward-loads,canonicalize"),
        ];
        let for_source =
            [(Level::O1, "canonicalize"), (Level::O2, if self.parallel { "affine-mark-parallel" } else { "" })];
        let scheduled = stages.iter().position(|&(_, stage)| stage == schedule).map_or(0, |last| last + 1);
        let stages = if self.structured { &[&stages[..scheduled], &for_source].concat() } else { stages };
        let stages = stages.iter().take_while(|&&(_, stage)| !(self.keep_memrefs && stage == "convert-to-cfg"));
        let chosen = stages.filter(|(lowest, stage)| self.level >= *lowest && !stage.is_empty());
        chosen.map(|(_, stage)| *stage).collect::<Vec<_>>().join(",")
    }
}

pub(crate) fn register(registry: &mut Registry) {
    registry.add_pipeline::<Optimize>();
}
