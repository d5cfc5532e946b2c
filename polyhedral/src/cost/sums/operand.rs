//! How the references of a band move, as a tile of sums sees them.

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use crate::loops::PermutableBand;
use crate::nest::{Reference, Stride, slope};

/// The longest stride that whole vectors and shuffles can follow.
const MAX_SHUFFLED_STRIDE: i64 = 4;

/// A reference of the band.
pub(super) struct Operand {
    /// One for each level.
    pub(super) strides: Vec<Stride>,
    /// The same for its last subscript, if no other moves.
    steps_in_row: Vec<Option<i64>>,
    pub(super) bytes: u64,
    /// Whether it changes in the sum. Otherwise it is loaded or stored once for each tile.
    pub(super) is_factor: bool,
}

impl Operand {
    pub(super) fn new(
        ir: &Ir,
        band: &PermutableBand,
        sum: &[usize],
        reference: &Reference,
    ) -> Self {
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

    /// The bytes that it touches in loops of these `trips`, or more.
    pub(super) fn footprint(&self, trips: &[Option<i64>]) -> f64 {
        let moving = (0..trips.len()).filter(|&level| self.moves_with(level));
        let lengths = moving.map(|level| trips[level].map_or(f64::INFINITY, |trips| trips as f64));
        lengths.product::<f64>() * self.bytes as f64
    }

    pub(super) fn has_short_stride(&self, level: usize) -> bool {
        self.steps_in_row[level].is_some_and(|step| (1..=MAX_SHUFFLED_STRIDE).contains(&step.abs()))
    }

    pub(super) fn moves_with(&self, level: usize) -> bool {
        self.strides[level] != Stride::Zero
    }
}
