//! Versioning on the length of rows: where an inner loop has as many iterations each time that it
//! runs, the loop around it gets a copy for a range of such lengths.
//!
//! ```text
//! for y { for x in 0..w { S } }    =>    if 4 <= w <= 8 { for y { for x in 0..min(w, 8) { S } } }
//!                                        else { for y { for x in 0..w { S } } }
//! ```

use std::ops::RangeInclusive;

use terrace_dialects::affine::{For, If};
use terrace_ir::prelude::*;

use super::bounds::distance;
use super::{Refusal, require_unit_step, version};
use crate::nest::innermost_loops;

/// An innermost loop whose length is invariant in the loop around it, which holds no other.
pub(crate) struct RowVersioning {
    rows: For,
    length: AppliedMap,
}

impl RowVersioning {
    /// Checks that the length of `row` is not a constant, and can be tested before the loop around.
    pub(crate) fn check(ir: &Ir, row: For) -> Result<Self, Refusal> {
        require_unit_step(ir, row)?;
        let around = ir.ancestors(row).find(|&outer| !ir.is::<If>(outer));
        let rows = around.and_then(|outer| ir.cast::<For>(outer));
        let rows = rows.ok_or(Refusal::NotPerfect)?;
        if innermost_loops(ir, rows) != [row] {
            return Err(Refusal::NotPerfect);
        }
        if row.lower_map(ir).results().len() != 1 || row.upper_map(ir).results().len() != 1 {
            return Err(Refusal::UnknownTrips);
        }
        if row.trip_count(ir).is_some() {
            return Err(Refusal::NothingToDo);
        }
        let length = distance(&row.lower(ir), &row.upper(ir)).composed(ir);
        if length.varies_in(ir, rows) {
            return Err(Refusal::NotInvariant);
        }
        if !version::is_quasi_affine(&length) {
            return Err(Refusal::NotLinear);
        }
        Ok(Self { rows, length })
    }

    /// The loop that is copied.
    pub(crate) fn rows(&self) -> For {
        self.rows
    }

    /// Runs a copy of the nest for these `lengths`, and returns its inner loop. The original keeps
    /// the others, and can be versioned again.
    pub(crate) fn apply(&self, ir: &mut Ir, lengths: &RangeInclusive<usize>) -> For {
        let least = *lengths.start() as i64;
        let most = *lengths.end() as i64;
        let conditions = [
            self.length.shifted(-least),
            distance(&self.length, &AppliedMap::constant(most)),
        ];
        let rows = version::copy_if(ir, self.rows, &conditions);
        let row = innermost_loops(ir, rows)[0];
        // The second bound only tells later passes how short the loop is.
        let limit = row.lower(ir).shifted(most);
        let upper = AppliedMap::concat([&row.upper(ir), &limit]);
        row.set_upper(ir, &upper);
        row
    }
}
