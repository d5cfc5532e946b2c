//! What it costs to bring the factors of a sum to its kernel, beyond the loads within that.

use super::{ELEMENT_CYCLES, Operand, SumProfile};
use crate::loops::{Lanes, TileShape};
use crate::nest::Stride;

/// What it costs to fetch a cache line that comes from far away.
const FAR_LINE_CYCLES: f64 = 6.0;
/// What it adds to move an element by whole vectors and shuffles.
const SHUFFLED_CYCLES: f64 = 0.3;

impl SumProfile<'_> {
    /// What it costs for each iteration that a padded vector loads strided factors lane by lane.
    pub(super) fn padding_cycles(&self, shape: &TileShape, lanes: Lanes) -> f64 {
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

    /// What it costs for each iteration to fetch vectors that slide along a short innermost loop.
    /// Each run of that starts new lines, which count if the first cache cannot keep them for the
    /// next tile that needs them.
    pub(super) fn window_cycles(&self, shape: &TileShape, lanes: Lanes) -> f64 {
        let outer = &self.sum[..self.sum.len() - 1];
        let runs: f64 = outer
            .iter()
            .map(|&level| self.trips(level) as f64)
            .product();
        let columns = shape.width(lanes.level).iterations() as f64;
        let mut cycles = 0.0;
        for factor in self.vector_factors(lanes.level) {
            let lines = columns * self.lines(factor) + 1.0;
            let bytes = runs * lines * self.model.line_bytes() as f64;
            let slides = factor.strides[shape.innermost] == Stride::Unit;
            if shape.packed.is_empty()
                && slides
                && 2.0 * bytes > self.model.first_cache_bytes() as f64
            {
                let sharing = (0..self.trips.len()).filter(|&level| !factor.moves_with(level));
                let uses: usize = sharing.map(|level| shape.copies[level]).product();
                let iterations = columns * uses as f64 * self.trips(shape.innermost) as f64;
                cycles += FAR_LINE_CYCLES * lines / iterations;
            }
        }
        cycles
    }

    /// What packing costs for each iteration, in blocks that are so many `columns` wide.
    pub(super) fn packing_cycles(&self, shape: &TileShape, lanes: Lanes, columns: f64) -> f64 {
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
            cycles += (FAR_LINE_CYCLES * self.lines(factor) + moves) / uses;
        }
        if shape.packed.contains(&lanes.level) {
            let is_scalar = |it: &&Operand| it.is_factor && !it.moves_with(lanes.level);
            for factor in self.operands.iter().filter(is_scalar) {
                let moves = match factor.strides[shape.innermost] {
                    Stride::Unit => 0.0,
                    _ => ELEMENT_CYCLES,
                };
                cycles += (FAR_LINE_CYCLES * self.lines(factor) + moves) / columns;
            }
        }
        cycles
    }
}
