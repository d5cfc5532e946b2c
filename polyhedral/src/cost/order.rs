//! What a loop would cost as the innermost of its band, in bytes fetched for each iteration.
//!
//! The scheduler asks this before there are any loops to [estimate](super::nests) in full.

use super::CostModel;
use crate::nest::Stride;

/// How a load or store moves from one iteration of a loop to the next.
pub(crate) struct Movement {
    /// What each subscript grows by, where that is a constant.
    pub(crate) slopes: Vec<Option<i64>>,
    pub(crate) element_bytes: u64,
    pub(crate) writes: bool,
}

impl Movement {
    pub(crate) fn stride(&self) -> Stride {
        Stride::of_slopes(&self.slopes)
    }
}

/// What a loop of a band would be like as the innermost.
pub(crate) struct InnermostLoop {
    /// One for each load and store.
    pub(crate) movements: Vec<Movement>,
    /// Whether there would be dependences between its iterations.
    pub(crate) is_serial: bool,
}

impl CostModel {
    pub(crate) fn innermost_cost(&self, innermost: &InnermostLoop) -> u64 {
        let mut cost = 0;
        for movement in &innermost.movements {
            cost += self.bytes_fetched(movement);
            // To get no lanes is worse than a few unit strides, but better than one walk along a
            // column.
            if movement.writes && innermost.is_serial {
                cost += self.line_bytes() / 2;
            }
        }
        cost
    }

    fn bytes_fetched(&self, movement: &Movement) -> u64 {
        match movement.slopes[..] {
            [] => 0,
            [ref rows @ .., Some(column)] if rows.iter().all(|&row| row == Some(0)) => {
                let bytes = column.unsigned_abs().saturating_mul(movement.element_bytes);
                bytes.min(self.line_bytes())
            }
            _ => self.line_bytes(),
        }
    }
}
