//! The strips into which a band is cut, so that its packed vectors stay in the second cache.

use super::{BLOCK_TOLERANCE, Operand, SumProfile};
use crate::loops::{Blocking, TileShape};
use crate::nest::Stride;

impl SumProfile<'_> {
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
        if volume as f64 * panel as f64 > BLOCK_TOLERANCE * capacity as f64 {
            return None;
        }
        if let Some(size) = strip_size(self.trips[lanes.level], capacity / volume, panel) {
            let level = lanes.level;
            blocking.insert(0, Blocking { level, size });
        }
        Some(blocking)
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
