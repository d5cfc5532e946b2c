//! The cycles of the innermost loop of a register tile, without what happens before and after it.

use super::{BodyProfile, MAX_COPIED_OPS, Tally};
use crate::loops::TileShape;
use crate::nest::Occupancy;

/// What it costs to start a cache line out of order, if the second cache has it.
const NEAR_LINE_CYCLES: f64 = 2.5;

/// Where the data of a kernel comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Residence {
    SecondCache,
    Anywhere,
}

impl BodyProfile<'_> {
    /// The cycles of one iteration with all the copies and lanes of `shape`, unless those are too
    /// many.
    pub(crate) fn kernel_cycles(&self, shape: &TileShape, residence: Residence) -> Option<f64> {
        let copies: usize = shape.copies.iter().product();
        if copies > 1 && copies * self.nodes.len() > MAX_COPIED_OPS {
            return None;
        }
        let mut tally = Tally::new(self, shape, copies as f64);
        if residence == Residence::SecondCache {
            tally.line_cycles = NEAR_LINE_CYCLES;
        }
        tally.add_lanes(copies as f64, Occupancy::Full);
        for node in &self.nodes {
            tally.add(node);
        }
        Some(tally.kernel_cycles())
    }
}
