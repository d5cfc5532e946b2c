//! The search for a perfect nest's register tile: its depth, its innermost loop, the loop that
//! gives the lanes, the copies of each loop, and what is packed. All combinations are estimated.

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::innermost::{best_width, split_for_lanes};
use super::{Estimate, MIN_GAIN, cheapest};
use crate::cost::{BodyProfile, CostModel, MAX_PANEL_ROWS, Pace, ROW_COPIES, VECTOR_COPIES};
use crate::loops::{
    Interleaving, Lanes, MAX_PACKED_ITERATIONS, PermutableBand, RegisterTiling, TileShape, Unpacked,
};
use crate::nest::{Dependences, Reuse};

/// The most loops that a register tile spans.
pub(super) const MAX_TILE_DEPTH: usize = 3;
/// The copies that the innermost loop may have, if it gives the lanes.
const INNERMOST_VECTOR_COPIES: [usize; 2] = [1, 2];
/// What it costs to take the packing buffers from the heap and to free them.
const HEAP_CYCLES: f64 = 400.0;
/// A band with this many iterations hardly notices that cost.
const LONG_BAND_VOLUME: f64 = 32768.0;

/// Register-tiles the nest around `op` if that pays. Returns the innermost loop that is left
/// without a tile, if there is one.
pub(super) fn tile_around(
    ir: &mut Ir,
    mut op: For,
    model: &CostModel,
    context: &mut PassContext,
) -> Result<Option<For>> {
    let mut max_depth = MAX_TILE_DEPTH;
    while let Some(plan) = choose(ir, op, max_depth, model) {
        let shape = &plan.best.choice;
        let Ok(tiling) = RegisterTiling::check(ir, &plan.band, shape.clone()) else {
            break;
        };
        plan.report(ir, context);
        let unpacked = plan.unpacked(ir);
        // The copy for tiles that are no boxes may still have a shallower band that is.
        let Some(irregular) = tiling.apply(ir, unpacked)? else {
            return Ok(None);
        };
        op = irregular;
        max_depth = shape.copies.len() - 1;
    }
    Ok(Some(op))
}

/// The pace of `op`, if it would be part of a register tile.
pub(super) fn pace(ir: &Ir, op: For, model: &CostModel) -> Option<Pace> {
    let Plan { band, best, .. } = choose(ir, op, MAX_TILE_DEPTH, model)?;
    let mut tile = Vec::new();
    for level in best.choice.order() {
        let width = best.choice.width(level);
        tile.push((band.band.loops[level], width.iterations()));
    }
    let cycles = best.cycles;
    Some(Pace { cycles, tile })
}

/// The best tile of at most `max_depth` loops, if it beats what `op` can do by itself.
fn choose(ir: &Ir, op: For, max_depth: usize, model: &CostModel) -> Option<Plan> {
    let dependences = Dependences::of(ir, op).ok()?;
    if split_for_lanes(ir, op, &dependences, model).is_some() {
        return None;
    }
    let plans = (2..=max_depth).filter_map(|depth| Plan::search(ir, op, depth, model));
    let plan = cheapest(plans, |plan| Some(plan.best.cycles))?;
    let alone = best_width(ir, op, &dependences, model);
    (plan.cycles * MIN_GAIN < alone.cycles).then_some(plan.choice)
}

/// The best shapes for one band.
struct Plan {
    band: PermutableBand,
    best: Estimate<TileShape>,
    /// The best of those that pack nothing.
    best_unpacked: Estimate<TileShape>,
}

impl Plan {
    /// For the `depth` loops that end in `innermost`, if they may be reordered at all.
    fn search(ir: &Ir, innermost: For, depth: usize, model: &CostModel) -> Option<Self> {
        let band = PermutableBand::check(ir, innermost, depth).ok()?;
        let mut estimates = Vec::new();
        // Of equal choices, the first wins, which is the one nearest to the source's order.
        for innermost in (0..depth).rev() {
            Search::new(ir, &band, innermost, model).estimate_all(&mut estimates);
        }
        let cycles = |estimate: &&Estimate<TileShape>| Some(estimate.cycles);
        let unpacked = estimates
            .iter()
            .filter(|estimate| estimate.choice.packed.is_empty());
        Some(Self {
            best: cheapest(&estimates, cycles)?.choice.clone(),
            best_unpacked: cheapest(unpacked, cycles)?.choice.clone(),
            band,
        })
    }

    fn report(&self, ir: &Ir, context: &mut PassContext) {
        let shape = &self.best.choice;
        let depth = shape.copies.len();
        for (position, level) in (1..).zip(shape.order()) {
            let Interleaving { copies, lanes } = shape.width(level);
            let place = format_args!("loop {position} of {depth}");
            context.remark(
                ir.location(self.band.band.loops[level]),
                format_args!("register-tiled as {place}, with {copies} copies of {lanes} lanes"),
            );
        }
        context.count("nests register-tiled", 1);
    }

    /// What runs when the band is too short to pay for memory from the heap, or there is none.
    fn unpacked(&self, ir: &Ir) -> Unpacked {
        // A copy that runs only when memory is short is not worth optimising.
        if self.best.choice.packed.is_empty() || self.is_always_long(ir) {
            return Unpacked::default();
        }
        let saved_cycles = (self.best_unpacked.cycles - self.best.cycles).max(0.0);
        Unpacked {
            below_iterations: (HEAP_CYCLES / saved_cycles).min(LONG_BAND_VOLUME) as i64,
            shape: Some(self.best_unpacked.choice.clone()),
        }
    }

    /// Whether the band is long, or at worst the last tile of a nest that is.
    fn is_always_long(&self, ir: &Ir) -> bool {
        let band = &self.band.band;
        let lengths = band
            .trips()
            .into_iter()
            .map(|trips| trips.unwrap_or(0) as f64);
        lengths.product::<f64>() >= LONG_BAND_VOLUME && band.has_constant_size(ir)
    }
}

/// The shapes of a band that have one level innermost.
struct Search<'a> {
    ir: &'a Ir,
    band: &'a PermutableBand,
    innermost: usize,
    trips: Vec<Option<i64>>,
    profile: BodyProfile<'a>,
    reuse: Reuse,
}

impl<'a> Search<'a> {
    fn new(ir: &'a Ir, band: &'a PermutableBand, innermost: usize, model: &'a CostModel) -> Self {
        let trips = band.band.trips();
        let loops = &band.band.loops;
        let profile = BodyProfile::new(
            ir,
            model,
            loops,
            trips.clone(),
            innermost,
            &band.dependences,
        );
        let reuse = band.reuse(ir, innermost);
        Self {
            ir,
            band,
            innermost,
            trips,
            profile,
            reuse,
        }
    }

    fn estimate_all(&self, estimates: &mut Vec<Estimate<TileShape>>) {
        for lanes in self.lane_choices() {
            let mut packings = vec![Vec::new()];
            if let Some(packed) = lanes.and_then(|lanes| self.packed_levels(lanes.level)) {
                packings.insert(0, packed);
            }
            for copies in self.copy_choices(lanes) {
                for packed in &packings {
                    let choice = TileShape {
                        innermost: self.innermost,
                        copies: copies.clone(),
                        lanes,
                        packed: packed.clone(),
                    };
                    if let Some(cycles) = self.profile.cycles(&choice) {
                        estimates.push(Estimate { choice, cycles });
                    }
                }
            }
        }
    }

    /// No lanes, and then those of each loop that may give them.
    fn lane_choices(&self) -> Vec<Option<Lanes>> {
        let mut choices = vec![None];
        let Some(count) = self.profile.lanes() else {
            return choices;
        };
        for level in 0..self.trips.len() {
            let is_in_order = level == self.innermost && self.reuse.carries_values(self.ir);
            if !is_in_order && self.band.check_lanes(self.ir, level).is_ok() {
                choices.push(Some(Lanes { level, count }));
            }
        }
        choices
    }

    /// Every way to give each level a number of copies.
    fn copy_choices(&self, lanes: Option<Lanes>) -> Vec<Vec<usize>> {
        let mut combinations = vec![Vec::new()];
        for level in 0..self.trips.len() {
            let has_lanes = lanes.is_some_and(|lanes| lanes.level == level);
            let choices: &[usize] = match (level == self.innermost, has_lanes) {
                (true, false) => &[1],
                (true, true) => &INNERMOST_VECTOR_COPIES,
                (false, true) => &VECTOR_COPIES,
                (false, false) => &ROW_COPIES,
            };
            let mut longer = Vec::new();
            for prefix in &combinations {
                longer.extend(
                    choices
                        .iter()
                        .map(|&copies| [prefix, &[copies][..]].concat()),
                );
            }
            combinations = longer;
        }
        combinations
    }

    /// The levels worth packing for, when the lanes come from the outer loop at `vector`.
    ///
    /// Each loop between that one and the innermost reuses a panel of vectors, which has to stay in
    /// the first cache. The loop with the lanes reuses a whole block, which has to stay in the
    /// second, and is packed only if that saves more than plain loads.
    fn packed_levels(&self, vector: usize) -> Option<Vec<usize>> {
        let rows = self.trips[self.innermost]?;
        let is_between = |&level: &usize| level != vector && level != self.innermost;
        let mut packed: Vec<usize> = (0..self.trips.len()).filter(is_between).collect();
        let has_panel = vector != self.innermost && !packed.is_empty();
        if !has_panel || !(1..=MAX_PANEL_ROWS).contains(&rows) || !self.band.only_reads(&self.reuse)
        {
            return None;
        }
        let lengths = packed.iter().map(|&level| self.trips[level].unwrap_or(0));
        let block = lengths.fold(rows, i64::saturating_mul);
        if (1..=MAX_PACKED_ITERATIONS).contains(&block)
            && self.profile.has_work_invariant_in(vector)
        {
            packed.push(vector);
        }
        Some(packed)
    }
}
