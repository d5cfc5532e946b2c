//! The cycles of the innermost loop of a register tile, without what happens before and after it.

use super::{BodyProfile, MAX_COPIED_OPS, Tally};
use crate::loops::TileShape;
use crate::nest::Occupancy;

impl BodyProfile<'_> {
    /// The cycles of one iteration with all the copies and lanes of `shape`, unless those are too
    /// many.
    pub(crate) fn kernel_cycles(&self, shape: &TileShape) -> Option<f64> {
        let copies: usize = shape.copies.iter().product();
        if copies > 1 && copies * self.nodes.len() > MAX_COPIED_OPS {
            return None;
        }
        let mut tally = Tally::new(self, shape, copies as f64);
        tally.add_lanes(copies as f64, Occupancy::Full);
        for node in &self.nodes {
            tally.add(node);
        }
        Some(tally.kernel_cycles())
    }
}
