//! The cycles of a band whose register tile accumulates sums, as in a product or a convolution.
//!
//! The [kernel](BodyProfile::kernel_cycles) is only a part. The edges run smaller kernels, the
//! accumulators are loaded and stored, and packing costs more the less its buffers are reused.

mod blocking;
mod factors;
mod operand;

use terrace_ir::prelude::*;

use self::operand::Operand;
use super::cycles::ASSUMED_TRIPS;
use super::cycles::Residence;
use super::{BodyProfile, CostModel};
use crate::loops::{Blocking, Lanes, PermutableBand, TileShape};
use crate::nest::{Slant, Stride};

/// What it costs to start a loop of the sum.
const START_CYCLES: f64 = 3.0;
/// What it costs to start a tile, and that its last additions overlap with nothing.
const TILE_CYCLES: f64 = 12.0;
/// What it costs to move a cache line of accumulators in or out.
const ACCUMULATOR_LINE_CYCLES: f64 = 3.0;
/// What it costs the kernel to fetch a packed line from the second cache.
const STREAM_CYCLES: f64 = 0.5;
/// What it adds to move an element that is not beside its neighbour in the vector.
const ELEMENT_CYCLES: f64 = 1.3;
/// What it costs to get and release the buffers.
const WORKSPACE_CYCLES: f64 = 100.0;
/// By how much data may exceed the room for a block and still stay in the cache.
const BLOCK_TOLERANCE: f64 = 1.5;
/// What each further copy of the body has to gain.
const COPY_SURCHARGE: f64 = 0.001;

/// A way in which a loop runs some of its iterations.
#[derive(Clone, Copy)]
struct Part {
    copies: usize,
    has_lanes: bool,
    /// Its runs for each iteration of the loop.
    frequency: f64,
}

/// A band with the loops of a sum innermost.
pub(crate) struct SumProfile<'a> {
    model: &'a CostModel,
    body: &'a BodyProfile<'a>,
    operands: Vec<Operand>,
    sum: Vec<usize>,
    trips: Vec<Option<i64>>,
    /// For each level, the iterations in which slants shorten the sum.
    borders: Vec<i64>,
    may_cut_sum: bool,
    residence: Residence,
}

impl<'a> SumProfile<'a> {
    /// `body` describes `band` with the level `innermost` innermost.
    pub(crate) fn new(
        ir: &Ir,
        model: &'a CostModel,
        band: &PermutableBand,
        innermost: usize,
        body: &'a BodyProfile<'a>,
    ) -> Self {
        let sum = band.inner_levels(innermost);
        let trips = band.band.trips();
        let border = |level: usize| {
            let width = |slant: &Slant| {
                let other = trips[slant.partner(level)?];
                Some(other.map_or(i64::MAX, |other| slant.width(level, other)))
            };
            band.band.slants.iter().filter_map(width).max().unwrap_or(0)
        };
        let references = band.dependences.references().iter();
        let operands: Vec<Operand> = references
            .map(|reference| Operand::new(ir, band, &sum, reference))
            .collect();
        let factors = operands.iter().filter(|operand| operand.is_factor);
        let bytes: f64 = factors.map(|factor| factor.footprint(&trips)).sum();
        let residence = match bytes <= BLOCK_TOLERANCE * model.block_bytes() as f64 {
            true => Residence::SecondCache,
            false => Residence::Anywhere,
        };
        Self {
            model,
            body,
            operands,
            residence,
            borders: (0..trips.len()).map(border).collect(),
            may_cut_sum: band.band.is_perfect(),
            sum,
            trips,
        }
    }

    /// The factors that are vectors if the loop at `level` gives the lanes.
    fn vector_factors(&self, level: usize) -> impl Iterator<Item = &Operand> {
        let operands = self.operands.iter();
        operands.filter(move |operand| operand.is_factor && operand.moves_with(level))
    }

    /// The levels along which the vectors of the loop at `level` are used again.
    pub(crate) fn levels_that_reuse(&self, level: usize) -> Vec<usize> {
        let levels_of = |operand: &Operand| {
            let outer = (0..self.trips.len()).filter(|level| !self.sum.contains(level));
            outer.filter(|&level| !operand.moves_with(level)).collect()
        };
        let mut candidates = self.vector_factors(level).map(levels_of);
        let found = candidates.find(|levels: &Vec<usize>| !levels.is_empty());
        found.unwrap_or_default()
    }

    /// The vector factors that `shape` packs.
    fn packed_factors(&self, shape: &TileShape, lanes: Lanes) -> Vec<&Operand> {
        let reusing = || (0..self.trips.len()).filter(|&level| shape.reuses_vectors(level));
        let is_packed = |operand: &&Operand| {
            reusing().next().is_some() && reusing().all(|level| !operand.moves_with(level))
        };
        self.vector_factors(lanes.level).filter(is_packed).collect()
    }

    fn trips(&self, level: usize) -> i64 {
        self.trips[level].unwrap_or(ASSUMED_TRIPS).max(1)
    }

    /// The cycles for each iteration of the original body, unless `shape` is too large for it.
    pub(crate) fn cycles(&self, shape: &TileShape, blocking: &[Blocking]) -> Option<f64> {
        let extent = |level: usize| {
            let strip = blocking.iter().find(|strip| strip.level == level);
            strip.map_or(self.trips(level), |strip| strip.size) as f64
        };
        let depth: f64 = self.sum.iter().map(|&level| extent(level)).product();
        let overhead = START_CYCLES / extent(shape.innermost) + TILE_CYCLES / depth;
        let kernels = self.kernel_cycles(shape.clone(), 0, overhead)?;
        let copies: usize = shape.copies.iter().product();
        let mut cycles = kernels * (1.0 + COPY_SURCHARGE * copies as f64);

        for operand in self.operands.iter().filter(|operand| !operand.is_factor) {
            let per_element = match shape.lanes.map(|lanes| operand.strides[lanes.level]) {
                Some(Stride::Unit | Stride::Zero) => ACCUMULATOR_LINE_CYCLES * self.lines(operand),
                _ => ELEMENT_CYCLES,
            };
            cycles += per_element / depth;
        }
        if let Some(lanes) = shape.lanes {
            cycles += self.padding_cycles(shape, lanes) + self.window_cycles(shape, lanes);
        }
        if let Some(lanes) = shape.lanes.filter(|_| !shape.packed.is_empty()) {
            let volume: f64 = (0..self.trips.len()).map(extent).product();
            cycles += WORKSPACE_CYCLES / volume;
            cycles += self.packing_cycles(shape, lanes, extent(lanes.level));
        }
        Some(cycles)
    }

    /// The cycles of the kernels for each iteration, over all parts of the loops from `level` on.
    /// Each of their own iterations takes `overhead` more.
    fn kernel_cycles(&self, shape: TileShape, level: usize, overhead: f64) -> Option<f64> {
        if level == self.trips.len() {
            let mut streamed = 0.0;
            if let Some(lanes) = shape.lanes {
                let factors = self.packed_factors(&shape, lanes).into_iter();
                let lines: f64 = factors.map(|factor| self.lines(factor)).sum();
                streamed = lines * shape.width(lanes.level).iterations() as f64;
            }
            let kernel = self.body.kernel_cycles(&shape, self.residence)?;
            return Some(kernel + STREAM_CYCLES * streamed + overhead);
        }
        let mut cycles = 0.0;
        for part in self.parts(&shape, level)? {
            let mut smaller = shape.clone();
            smaller.copies[level] = part.copies;
            smaller.lanes = shape
                .lanes
                .filter(|lanes| part.has_lanes || lanes.level != level);
            cycles += part.frequency * self.kernel_cycles(smaller, level + 1, overhead)?;
        }
        Some(cycles)
    }

    /// How the loop at `level` runs. `None` if it is too short for its copies.
    fn parts(&self, shape: &TileShape, level: usize) -> Option<Vec<Part>> {
        let width = shape.width(level);
        let trips = self.trips(level);
        let part = |copies: usize, has_lanes: bool, runs: f64| Part {
            copies,
            has_lanes,
            frequency: runs / trips as f64,
        };
        if width.iterations() == 1 {
            return Some(vec![part(1, false, trips as f64)]);
        }
        let border = self.borders[level].min(trips);
        let interior = (trips - border) as usize;
        let vectors = interior / width.lanes;
        if vectors.max(1) < width.copies || interior == 0 {
            return None;
        }
        let mut parts = vec![part(1, false, border as f64)];
        if self.trips[level].is_some() {
            let left = vectors % width.copies;
            let is_padded = !interior.is_multiple_of(width.lanes);
            parts.push(part(width.copies, true, (vectors / width.copies) as f64));
            parts.push(part(left, true, f64::from(left > 0)));
            parts.push(part(1, true, f64::from(is_padded)));
        } else {
            // Half a tile is left over on average, and runs at about half the speed.
            let tiles = interior as f64 / width.iterations() as f64;
            parts.push(part(width.copies, true, tiles + 0.25));
        }
        parts.retain(|part| part.frequency > 0.0);
        Some(parts)
    }

    /// The part of a cache line that an element of `operand` takes.
    fn lines(&self, operand: &Operand) -> f64 {
        operand.bytes as f64 / self.model.line_bytes() as f64
    }
}
