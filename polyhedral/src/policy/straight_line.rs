//! Where straight-line vectorisation pays: in loops, instead of lanes across their iterations, and
//! in the scalar code that is left at the end.

use terrace_dialects::affine::For;
use terrace_dialects::memref::overlap::is_overlap_fallback;
use terrace_ir::prelude::*;

use super::trial::{Extent, Trial};
use super::{Estimate, MIN_GAIN, cheapest, innermost};
use crate::cost::CostModel;
use crate::loops::{FullUnroll, PackShape, Seed, Slp, forward_stores};
use crate::nest::{
    Dependences, MAX_SEGMENT_OPS, Segment, innermost_loops, most_trips, straight_runs,
};

/// A longer loop is not written out: it fills vectors by itself.
const MAX_UNROLLED_TRIPS: u64 = 16;
/// The most lanes of a seed, over all iterations that run together.
const MAX_LANES: usize = 256;
/// The iterations of a loop whose bounds do not tell.
const ASSUMED_TRIPS: usize = 2048;
/// What counting and branching add to each iteration.
const ITERATION_CYCLES: f64 = 0.3;
/// The loop that finishes another runs so many times fewer iterations together.
const REMAINDER_RATIO: usize = 8;
/// How often one segment is edited, each of which takes a new analysis.
const MAX_EDITS: usize = 12;

/// Packs the bodies of those `loops`, or of the nests of short loops around them, for which that is
/// faster than other lanes. Returns the other loops.
pub(super) fn pack_loops(
    ir: &mut Ir,
    loops: Vec<For>,
    model: &CostModel,
    context: &mut PassContext,
) -> Result<Vec<For>> {
    let mut packing = Packing { model, context };
    let mut left = Vec::new();
    for op in loops {
        if !packing.pack_nest(ir, op)? {
            left.push(op);
        }
    }
    Ok(left)
}

/// Packs what pays in the scalar code of a function.
pub(super) fn pack_remaining(ir: &mut Ir, model: &CostModel, context: &mut PassContext) -> Result {
    let mut packing = Packing { model, context };
    let owners = std::iter::once(ir.root()).chain(ir.descendants(ir.root()));
    let regions = owners.flat_map(|op| ir.regions(op).iter().copied());
    let blocks: Vec<Block> = regions.flat_map(|region| ir.blocks(region)).collect();
    for block in blocks {
        let ops: Vec<Op> = ir.ops(block).collect();
        if ops.first().is_some_and(|&op| !is_overlap_fallback(ir, op)) {
            packing.pack_runs(ir, straight_runs(ir, &ops))?;
        }
    }
    Ok(())
}

/// The seeds of a segment, with the iterations that do best together.
struct Choice {
    segment: Segment,
    seeds: Vec<Seed>,
    iterations: usize,
}

pub(super) struct Packing<'a> {
    pub(super) model: &'a CostModel,
    pub(super) context: &'a mut PassContext,
}

impl Packing<'_> {
    fn check<'s>(
        &self,
        ir: &Ir,
        segment: &'s Segment,
        seeds: &'s [Seed],
        iterations: usize,
    ) -> Option<Slp<'s>> {
        let register_bits = self.model.vectors.bits;
        Slp::check(
            ir,
            segment,
            seeds,
            PackShape {
                iterations,
                register_bits,
            },
        )
        .ok()
    }

    fn apply(&mut self, ir: &mut Ir, slp: Slp<'_>) -> Result<Option<For>> {
        let place = slp.segment.around().map_or(slp.segment.ops()[0], Op::from);
        let lanes = slp
            .roots
            .iter()
            .map(|(seed, _)| seed.lanes())
            .max()
            .unwrap_or(0);
        let message = match slp.iterations {
            1 => format!("packed {lanes} statements into lanes"),
            iterations => {
                format!("packed {lanes} statements into lanes, {iterations} iterations at a time")
            }
        };
        self.context.remark(ir.location(place), message);
        self.context.count("segments packed", 1);
        self.context.count(
            "loops packed across iterations",
            usize::from(slp.iterations > 1),
        );
        slp.apply(ir)
    }

    /// Packs those `seeds` together if that pays, and says whether it did.
    pub(super) fn pack_seeds(
        &mut self,
        ir: &mut Ir,
        segment: &Segment,
        seeds: &[Seed],
    ) -> Result<bool> {
        let Some(slp) = self.check(ir, segment, seeds, 1) else {
            return Ok(false);
        };
        let pays =
            self.model.slp_cycles(ir, &slp) * MIN_GAIN < self.model.segment_cycles(ir, segment);
        if pays {
            self.apply(ir, slp)?;
        }
        Ok(pays)
    }

    fn pack_runs(&mut self, ir: &mut Ir, runs: Vec<Vec<Op>>) -> Result {
        for run in runs.into_iter().filter(|run| run.len() > 1) {
            let mut pending = vec![run];
            for _ in 0..MAX_EDITS {
                let Some(run) = pending.pop() else {
                    break;
                };
                let extent = Extent::of(ir, &run);
                if self.pack_segment(ir, &Segment::new(ir, run))? {
                    pending.extend(straight_runs(ir, &extent.ops(ir)));
                }
            }
        }
        Ok(())
    }

    /// Packs all seeds of `segment`, or else the first that pays, and says whether it did.
    fn pack_segment(&mut self, ir: &mut Ir, segment: &Segment) -> Result<bool> {
        let mut seeds = Seed::stores(segment);
        seeds.extend(Seed::carried(ir, segment));
        seeds.retain(|seed| seed.lanes() > 1);
        if seeds.len() > 1 && self.pack_seeds(ir, segment, &seeds)? {
            return Ok(true);
        }
        seeds.extend(Seed::reductions(ir, segment));
        for seed in seeds.chunks(1).take(MAX_EDITS) {
            if self.pack_seeds(ir, segment, seed)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Tries the nest around the innermost loop `op` with as many of its short loops written out as
    /// can be, and then with fewer.
    fn pack_nest(&mut self, ir: &mut Ir, op: For) -> Result<bool> {
        let Some(body) = Segment::of_body(ir, op).filter(|body| body.stores().next().is_some())
        else {
            return Ok(false);
        };
        let short = short_loops(ir, op);
        let own = self.best_choice(ir, body);
        if short.is_empty() && own.is_none() {
            return Ok(false);
        }
        let mut rival = match Dependences::of(ir, op) {
            Ok(dependences) => innermost::best_width(ir, op, &dependences, self.model).cycles,
            Err(_) => f64::INFINITY,
        };
        let own = own.filter(|own| own.cycles < rival);
        rival = own.as_ref().map_or(rival, |own| own.cycles);
        for depth in (1..=short.len()).rev() {
            if self.pack_unrolled(ir, &short[..depth], rival / MIN_GAIN)? {
                return Ok(true);
            }
        }
        let Some(own) = own else {
            return Ok(false);
        };
        self.build(ir, &own.choice)?;
        Ok(true)
    }

    /// Writes out the loops of a `nest`, innermost first, and packs them if an iteration of the
    /// innermost then takes fewer cycles than `limit`.
    fn pack_unrolled(&mut self, ir: &mut Ir, nest: &[For], limit: f64) -> Result<bool> {
        let top = nest[nest.len() - 1];
        let copies: u64 = nest.iter().filter_map(|op| op.trip_count(ir)).product();
        let around = ir.parent_op(top).and_then(|op| ir.cast::<For>(op));
        let around = around.filter(|&op| innermost_loops(ir, op) == nest[..1]);
        let Some(trial) = Trial::new(ir, around.unwrap_or(top)) else {
            return Ok(false);
        };
        for _ in nest {
            let loops = trial
                .ops(ir)
                .into_iter()
                .flat_map(|op| innermost_loops(ir, op));
            for op in loops.collect::<Vec<_>>() {
                if let Ok(unroll) = FullUnroll::check(ir, op) {
                    unroll.apply(ir)?;
                }
            }
        }
        let segment = |ir: &Ir| match around {
            Some(_) => Segment::of_body(ir, trial.copy),
            None => {
                let [run] = straight_runs(ir, &trial.ops(ir)).try_into().ok()?;
                Some(Segment::new(ir, run))
            }
        };
        if let Some(unforwarded) = segment(ir) {
            forward_stores(ir, &unforwarded)?;
        }
        let best = segment(ir).and_then(|segment| self.best_choice(ir, segment));
        let Some(best) = best.filter(|best| best.cycles < limit * copies as f64) else {
            trial.discard(ir)?;
            return Ok(false);
        };
        trial.keep(ir)?;
        self.context.count("loops unrolled", nest.len());
        self.build(ir, &best.choice)?;
        Ok(true)
    }

    /// The best way to pack all stores of `segment`, if that beats scalar code.
    fn best_choice(&self, ir: &Ir, segment: Segment) -> Option<Estimate<Choice>> {
        let mut seeds = Seed::stores(&segment);
        let longest = seeds
            .iter()
            .map(Seed::lanes)
            .max()
            .filter(|&lanes| lanes > 1)?;
        // What stays in one place is better kept in registers, by scalar promotion.
        if segment
            .stores()
            .any(|store| segment.stride(store) == Some(0))
        {
            return None;
        }
        let trips = match segment.around() {
            Some(op) => most_trips(ir, op).map_or(ASSUMED_TRIPS, |trips| trips.max(1) as usize),
            None => 1,
        };
        let is_exact = segment
            .around()
            .is_none_or(|op| op.trip_count(ir).is_some());
        let scalar = self.model.segment_cycles(ir, &segment);
        let most = self
            .iterations_to_fill(ir, &segment, &seeds)
            .min(trips)
            .min(MAX_LANES / longest);
        let cycles = |&iterations: &usize| {
            let slp = self.check(ir, &segment, &seeds, iterations)?;
            let packed = self.model.slp_cycles(ir, &slp) + ITERATION_CYCLES / iterations as f64;
            let left_over = if is_exact {
                trips % iterations
            } else {
                iterations / 2
            };
            Some(packed + (scalar - packed) * left_over as f64 / trips as f64)
        };
        let best = cheapest((0..=most.ilog2()).map(|power| 1 << power), cycles)?;
        if best.cycles * MIN_GAIN > scalar + ITERATION_CYCLES {
            return None;
        }
        let iterations = best.choice;
        seeds.retain(|seed| seed.lanes() * iterations > 1);
        Some(Estimate {
            // As in the estimates that it is compared with, the counting is left out.
            cycles: best.cycles - ITERATION_CYCLES / iterations as f64,
            choice: Choice {
                segment,
                seeds,
                iterations,
            },
        })
    }

    /// The fewest iterations with which each seed fills whole registers of the narrowest elements.
    fn iterations_to_fill(&self, ir: &Ir, segment: &Segment, seeds: &[Seed]) -> usize {
        let widths = segment
            .elements()
            .iter()
            .filter_map(|it| ir.ty(it.reference.value).width());
        let register = widths
            .min()
            .and_then(|bits| self.model.lanes(bits))
            .unwrap_or(1);
        let needed = |seed: &Seed| register >> seed.lanes().trailing_zeros();
        seeds.iter().map(needed).fold(1, usize::max)
    }

    fn build(&mut self, ir: &mut Ir, choice: &Choice) -> Result {
        let Some(slp) = self.check(ir, &choice.segment, &choice.seeds, choice.iterations) else {
            return Ok(());
        };
        let remainder = self.apply(ir, slp)?;
        let iterations = choice.iterations / REMAINDER_RATIO;
        if let Some(segment) = remainder
            .filter(|_| iterations > 1)
            .and_then(|op| Segment::of_body(ir, op))
        {
            let seeds = Seed::stores(&segment);
            self.build(
                ir,
                &Choice {
                    segment,
                    seeds,
                    iterations,
                },
            )?;
        }
        Ok(())
    }
}

/// The loops from `op` outwards that are short enough to be written out together.
fn short_loops(ir: &Ir, op: For) -> Vec<For> {
    let mut loops = Vec::new();
    let mut size = 0;
    let mut counted = 0;
    for outer in std::iter::successors(Some(op), |&it| ir.cast::<For>(ir.parent_op(it)?)) {
        let trips = FullUnroll::check(ir, outer).map_or(0, FullUnroll::copies);
        if !(1..=MAX_UNROLLED_TRIPS).contains(&trips) || innermost_loops(ir, outer) != [op] {
            break;
        }
        let all = ir.descendants(outer).count();
        size = (size + all - counted) * trips as usize;
        counted = all;
        if size > MAX_SEGMENT_OPS {
            break;
        }
        loops.push(outer);
    }
    loops
}
