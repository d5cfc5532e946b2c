//! The cycles of a band whose register tile accumulates sums, as in a product or a convolution.
//!
//! The [kernel](BodyProfile::kernel_cycles) is only a part. The edges run smaller kernels, the
//! accumulators are loaded and stored, and packing costs more the less its buffers are reused.

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::{BodyProfile, CostModel};
use crate::loops::{Blocking, Lanes, PermutableBand, TileShape};
use crate::nest::{Reference, Slant, Stride, slope};

/// The iterations of a loop whose bounds do not tell.
const ASSUMED_TRIPS: i64 = 256;
/// What it costs to start a loop of the sum.
const START_CYCLES: f64 = 3.0;
/// What it costs to start a tile, and that its last additions overlap with nothing.
const TILE_CYCLES: f64 = 12.0;
/// What it costs to move a cache line of accumulators in or out.
const ACCUMULATOR_LINE_CYCLES: f64 = 3.0;
/// What it costs to pack a cache line, which mostly comes from far away.
const PACKED_LINE_CYCLES: f64 = 6.0;
/// What it costs the kernel to fetch a packed line from the second cache.
const STREAM_CYCLES: f64 = 0.5;
/// What it adds to move an element that is not beside its neighbour in the vector.
const ELEMENT_CYCLES: f64 = 1.3;
/// The same for one that whole vectors and shuffles can move.
const SHUFFLED_CYCLES: f64 = 0.3;
/// The longest stride at which they can.
const MAX_SHUFFLED_STRIDE: i64 = 4;
/// What it costs to get and release the buffers.
const WORKSPACE_CYCLES: f64 = 100.0;
/// What each further copy of the body has to gain.
const COPY_SURCHARGE: f64 = 0.001;

/// A reference of the band.
struct Operand {
    /// One for each level.
    strides: Vec<Stride>,
    /// The same for its last subscript, if no other moves.
    steps_in_row: Vec<Option<i64>>,
    bytes: u64,
    /// Whether it changes in the sum. Otherwise it is loaded or stored once for each tile.
    is_factor: bool,
}

impl Operand {
    fn new(ir: &Ir, band: &PermutableBand, sum: &[usize], reference: &Reference) -> Self {
        let band = &band.band;
        let is_computed =
            |value| ir.is_defined_in(value, band.outermost()) && band.level_of(ir, value).is_none();
        let counters = band.loops.iter().map(|op| op.counter(ir));
        let strides: Vec<Stride> = counters
            .map(|counter| reference.stride(ir, counter, is_computed))
            .collect();
        let step_in_row = |op: &For| {
            let input = reference.subscripts.input(op.counter(ir));
            let (&column, rows) = reference.subscripts.map.results().split_last()?;
            let stays = rows.iter().all(|&row| slope(row, input) == Some(0));
            slope(column, input).filter(|_| stays)
        };
        Self {
            steps_in_row: band.loops.iter().map(step_in_row).collect(),
            bytes: ir.context().size_of(ir.ty(reference.value)).unwrap_or(1) as u64,
            is_factor: sum.iter().any(|&level| strides[level] != Stride::Zero),
            strides,
        }
    }

    fn has_short_stride(&self, level: usize) -> bool {
        self.steps_in_row[level].is_some_and(|step| (1..=MAX_SHUFFLED_STRIDE).contains(&step.abs()))
    }

    fn moves_with(&self, level: usize) -> bool {
        self.strides[level] != Stride::Zero
    }
}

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
        Self {
            model,
            body,
            operands: references
                .map(|reference| Operand::new(ir, band, &sum, reference))
                .collect(),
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

    /// The strips in which what `shape` packs stays in the cache, if there are such.
    pub(crate) fn blocking(&self, shape: &TileShape) -> Option<Vec<Blocking>> {
        let Some(lanes) = shape.lanes.filter(|_| !shape.packed.is_empty()) else {
            return Some(Vec::new());
        };
        let factors = self.packed_factors(shape, lanes);
        let bytes: u64 = factors.iter().map(|factor| factor.bytes).sum();
        let capacity = self.model.block_elements(bytes.max(1)) as i64;
        let panel = shape.width(lanes.level).iterations() as i64;
        let mut inner: i64 = 1;
        for &level in &self.sum[1..] {
            inner = inner.saturating_mul(self.trips[level]?.max(1));
        }

        // Accumulators that are scattered cost so much to move that a long sum beats a wide block.
        let is_scattered =
            |operand: &Operand| !operand.is_factor && operand.strides[lanes.level] == Stride::Other;
        let narrowest = match self.operands.iter().any(is_scattered) {
            true => panel,
            false => capacity / self.model.block_depth() as i64,
        };
        let width = narrowest.min(self.trips(lanes.level)).max(panel);
        let mut blocking = Vec::new();
        let mut depth = self.trips[self.sum[0]];
        if self.may_cut_sum
            && let Some(size) = strip_size(depth, capacity / width / inner, 1)
        {
            let level = self.sum[0];
            blocking.push(Blocking { level, size });
            depth = Some(size);
        }
        let volume = depth?.max(1).saturating_mul(inner);
        if volume.saturating_mul(panel) > capacity * 3 / 2 {
            return None;
        }
        if let Some(size) = strip_size(self.trips[lanes.level], capacity / volume, panel) {
            let level = lanes.level;
            blocking.insert(0, Blocking { level, size });
        }
        Some(blocking)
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
            cycles += self.padding_cycles(shape, lanes);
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
            return Some(self.body.kernel_cycles(&shape)? + STREAM_CYCLES * streamed + overhead);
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

    /// What it costs for each iteration that a padded vector loads strided factors lane by lane.
    fn padding_cycles(&self, shape: &TileShape, lanes: Lanes) -> f64 {
        let trips = self.trips(lanes.level);
        let interior = trips - self.borders[lanes.level].min(trips);
        if self.trips[lanes.level].is_some() && interior % lanes.count as i64 == 0 {
            return 0.0;
        }
        let mut cycles = 0.0;
        for factor in self.vector_factors(lanes.level) {
            if factor.strides[lanes.level] == Stride::Unit {
                continue;
            }
            let sharing = (0..self.trips.len()).filter(|&level| !factor.moves_with(level));
            let uses = sharing.map(|level| match shape.reuses_vectors(level) {
                true => self.trips(level) as f64,
                false => shape.copies[level] as f64,
            });
            cycles += ELEMENT_CYCLES * lanes.count as f64 / uses.product::<f64>();
        }
        cycles / trips as f64
    }

    /// What packing costs for each iteration, in blocks that are so many `columns` wide.
    fn packing_cycles(&self, shape: &TileShape, lanes: Lanes, columns: f64) -> f64 {
        let reusing = (0..self.trips.len()).filter(|&level| shape.reuses_vectors(level));
        let uses: f64 = reusing.map(|level| self.trips(level) as f64).product();
        let fills_squares = self.trips(shape.innermost) >= lanes.count as i64;
        let mut cycles = 0.0;
        for factor in self.packed_factors(shape, lanes) {
            let moves = match (factor.strides[lanes.level], factor.strides[shape.innermost]) {
                (Stride::Unit, _) => 0.0,
                _ if factor.has_short_stride(lanes.level) => SHUFFLED_CYCLES,
                (_, Stride::Unit) if fills_squares => SHUFFLED_CYCLES,
                _ => ELEMENT_CYCLES,
            };
            cycles += (PACKED_LINE_CYCLES * self.lines(factor) + moves) / uses;
        }
        if shape.packed.contains(&lanes.level) {
            let is_scalar = |it: &&Operand| it.is_factor && !it.moves_with(lanes.level);
            for factor in self.operands.iter().filter(is_scalar) {
                let moves = match factor.strides[shape.innermost] {
                    Stride::Unit => 0.0,
                    _ => ELEMENT_CYCLES,
                };
                cycles += (PACKED_LINE_CYCLES * self.lines(factor) + moves) / columns;
            }
        }
        cycles
    }

    /// The part of a cache line that an element of `operand` takes.
    fn lines(&self, operand: &Operand) -> f64 {
        operand.bytes as f64 / self.model.line_bytes() as f64
    }
}

/// A multiple of `grain` near `wanted` that cuts a loop of such `trips` into equal strips, unless
/// the loop is hardly longer.
fn strip_size(trips: Option<i64>, wanted: i64, grain: i64) -> Option<i64> {
    let size = (wanted / grain).max(1) * grain;
    let Some(trips) = trips else {
        return Some(size);
    };
    if trips <= size.max(wanted * 11 / 8) {
        return None;
    }
    let strips = num_integer::div_ceil(trips, size);
    Some(num_integer::div_ceil(trips, strips * grain) * grain)
}
