//! The passes that schedule and tile the affine regions of a function.

use std::num::NonZeroU32;
use std::sync::Arc;

use terrace_ir::pass::{Pass, PassContext};
use terrace_ir::{Context, Diagnostic, Ir, LoopLike, Op, Trait, pass};

use crate::expansion::schedule_region;
use crate::generate::Replacement;
use crate::isl::with_budget;
use crate::region::holds_loop;
use crate::schedulers::{Fusion, Original};
use crate::transform::Tiling;
use crate::transform::sizes::Caches;
use crate::{AffineRegion, DEFAULT_BUDGET, Error, Result, Schedule, Scheduler, Schedulers, find_regions};

const DEFAULT_TILE: NonZeroU32 = NonZeroU32::new(32).unwrap();

/// A region that is no deeper than this gets the whole budget.
const USUAL_DEPTH: u64 = 6;

/// Tiles that were not insisted on are given up if their edge cases need more copies of the average statement.
const MAX_COPIES: usize = 12;

/// Reorders the iterations of affine loops, as a scheduling algorithm chooses.
#[pass("affine-schedule", on = function)]
#[non_exhaustive]
pub struct AffineSchedule {
    /// The scheduler: `isl`, `pluto`, `feautrier`, `feautrier-1d`, `piecewise`, `isl-feautrier`, `original` or one that
    /// was registered.
    #[default(Schedulers::DEFAULT.to_owned())]
    pub algorithm: String,
    /// What `feautrier-1d` optimises: `latency`, `lexmin`, `bounded-delay`, `dual` or one that was registered.
    pub objective: Option<String>,
    /// Which statements share loops under `pluto`.
    pub fusion: Option<Fusion>,
    /// Whether `pluto` skews bands that have no parallel loop.
    pub wavefront: bool,
    /// The size of tiles, for the bands that gain by them. It also reorders loops for the sake of the innermost one.
    /// With 0 and no `caches`, the loops follow the scheduler exactly.
    pub tile: u32,
    /// The size of tiles along the innermost loop, if it is not `tile`.
    pub inner_tile: Option<NonZeroU32>,
    /// The KiB of a core's first and second data cache. With them, each band gets the tile sizes that suit it.
    pub caches: Vec<NonZeroU32>,
    /// Whether a scalar or temporary array may get a copy for each iteration, where that gives a band of three loops.
    pub expand: bool,
    /// Whether statements that take the same integer minimum or maximum of a cell may change places.
    pub commute: bool,
    /// The most operations that the solver may spend on one region; 0 is any number.
    #[default(DEFAULT_BUDGET)]
    pub budget: u64,
}

impl AffineSchedule {
    fn scheduler(&self, context: &Context) -> Result<Arc<dyn Scheduler>, String> {
        let name = Schedulers::spell(&self.algorithm, self.objective.as_deref(), self.fusion, self.wavefront);
        Schedulers::find(context.registry(), &name)
    }
}

impl Pass for AffineSchedule {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> terrace_ir::Result {
        let scheduler = &*self.scheduler(ir.context()).map_err(|why| Diagnostic::error(ir.location(ir.root()), why))?;
        let bytes = |kib: NonZeroU32| u64::from(kib.get()) << 10;
        let caches =
            self.caches.as_array().map(|&[first, second]| Caches { first: bytes(first), second: bytes(second) });
        let tiling = |size| Tiling { size, inner_size: self.inner_tile.unwrap_or(size), selective: true, caches };
        Job {
            scheduler,
            expand: self.expand,
            commute: self.commute,
            tiling: NonZeroU32::new(self.tile).or(caches.and(Some(DEFAULT_TILE))).map(tiling),
            budget: self.budget,
        }
        .run(ir, context)
    }

    fn check_options(&self, context: &Context) -> Result<(), String> {
        if self.tile == 0 && self.inner_tile.is_some() {
            return Err("'inner-tile' needs 'tile'".to_owned());
        }
        if !self.caches.is_empty() && (self.caches.len() != 2 || self.tile != 0) {
            return Err("'caches' takes two sizes, in place of 'tile'".to_owned());
        }
        self.scheduler(context).map(drop)
    }
}

/// Tiles every band of two or more affine loops that may be nested in any order.
#[pass("affine-tile", on = function)]
#[non_exhaustive]
pub struct AffineTile {
    /// The iterations of each loop in a tile.
    #[default(DEFAULT_TILE)]
    pub size: NonZeroU32,
    /// The most operations that the solver may spend on one region; 0 is any number.
    #[default(DEFAULT_BUDGET)]
    pub budget: u64,
}

impl Pass for AffineTile {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> terrace_ir::Result {
        Job {
            scheduler: &Original,
            expand: false,
            commute: false,
            tiling: Some(Tiling::new(self.size)),
            budget: self.budget,
        }
        .run(ir, context)
    }
}

struct Job<'a> {
    scheduler: &'a dyn Scheduler,
    expand: bool,
    commute: bool,
    tiling: Option<Tiling>,
    budget: u64,
}

impl Job<'_> {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> terrace_ir::Result {
        let found = find_regions(ir);
        for obstacle in found.obstacles {
            context.remark(obstacle.location, format_args!("loop left as it is: {}", obstacle.reason));
        }
        found.runs.iter().try_for_each(|ops| self.run_on(ir, ops, context))
    }

    fn run_on(&self, ir: &mut Ir, ops: &[Op], context: &mut PassContext) -> terrace_ir::Result {
        let nests: Vec<Op> = ops.iter().copied().filter(|&op| holds_loop(ir, op)).collect();
        let location = ir.location(nests[0]);
        match with_budget(self.budget_for(ir, &nests), || self.plan(ir, ops)) {
            Ok(Some(replacement)) => {
                let test =
                    if replacement.tests_overlap() { ", if a run-time test finds the memrefs distinct" } else { "" };
                context.remark(location, format_args!("loops reordered{test}"));
                context.count("regions reordered", 1);
                if replacement.expansions() > 0 {
                    context.remark(location, format_args!("temporaries expanded: {}", replacement.expansions()));
                }
                return replacement.apply(ir);
            }
            Ok(None) => context.remark(location, "loops left as they are: the schedule keeps their order"),
            Err(Error::OutOfBudget) if nests.len() > 1 => {
                context.remark(location, format_args!("loop nests taken one by one: {}", Error::OutOfBudget));
                return nests.iter().try_for_each(|&nest| self.run_on(ir, &[nest], context));
            }
            // A scheduler's fault, which its author wants to hear of even without remarks.
            Err(error @ Error::Illegal(_)) => context.warn(location, format_args!("loops left as they are: {error}")),
            Err(error) => context.remark(location, format_args!("loops left as they are: {error}")),
        }
        Ok(())
    }

    /// An operation of the solver takes longer the more dimensions there are, so a deep region gets fewer.
    fn budget_for(&self, ir: &Ir, nests: &[Op]) -> u64 {
        let is_loop = |&op: &Op| ir.implements::<dyn LoopLike>(op);
        let depth = |&nest: &Op| {
            let around = |op| ir.ancestors(op).take_while(|&outer| ir.is_within(outer, nest)).filter(is_loop).count();
            ir.descendants(nest).filter(|&op| ir.has_trait(op, Trait::Terminator)).map(around).max()
        };
        let depth = nests.iter().filter_map(depth).max().unwrap_or(0) as u64;
        self.budget.div_ceil((depth.pow(3) / USUAL_DEPTH.pow(3)).max(1))
    }

    fn plan(&self, ir: &Ir, ops: &[Op]) -> Result<Option<Replacement>> {
        let region = AffineRegion::new(ir, ops)?;
        let region = if self.commute { region.with_commuting_extremes(ir)? } else { region };
        let (region, untiled) = schedule_region(ir, region, self.scheduler, self.expand)?;
        let problem = region.problem();
        let generate = |schedule: &Schedule| {
            let is_new = !schedule.keeps_original_order(problem)?;
            is_new.then(|| Replacement::new(ir, &region, schedule)).transpose()
        };
        let Some(tiling) = self.tiling else { return generate(&untiled) };
        let most_copies = MAX_COPIES * problem.statements().len();
        match generate(&tiling.apply(&untiled, problem)?) {
            Ok(Some(tiled)) if tiling.selective && tiled.statement_copies() > most_copies => generate(&untiled),
            Err(Error::Unsupported(_)) if tiling.selective => generate(&untiled),
            outcome => outcome,
        }
    }
}
