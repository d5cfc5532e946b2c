//! The shape of a band, which the cost model needs to know to size its tiles.

use super::strides::Candidate;
use crate::cost::SWEEPS_PER_TILE;
use crate::isl::Dim;
use crate::{Problem, Result, Row, StatementId};

/// Permutable loops around statements.
#[derive(Clone, Copy)]
pub(super) struct Band<'a> {
    pub(super) rows: &'a [Row],
    pub(super) statements: &'a [StatementId],
}

impl Band<'_> {
    /// Whether the range of each row is the same for all values of the others, for each statement.
    pub(super) fn is_box(self, problem: &Problem) -> Result<bool> {
        for &id in self.statements {
            let domain = &problem.statements()[id].domain;
            let mut hull = domain.as_domain()?;
            let mut times = domain.as_domain()?;
            for row in self.rows {
                let time = row[&id].to_map()?;
                hull = hull.flat_range_product(&domain.product_map(&domain.apply(&time)?)?)?;
                times = times.flat_range_product(&time)?;
            }
            if !hull.range()?.is_subset(&times.range()?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The values of the row at `position`.
    pub(super) fn range(self, problem: &Problem, position: usize) -> Result<RowRange> {
        let mut range = RowRange {
            least: i64::MAX,
            greatest: i64::MIN,
        };
        for id in self.statements {
            let domain = &problem.statements()[*id].domain;
            let bounds = self.rows[position][id].intersect_domain(domain)?.bounds()?;
            let (least, greatest) = bounds.unwrap_or((i64::MIN, i64::MAX));
            range.least = range.least.min(least);
            range.greatest = range.greatest.max(greatest);
        }
        Ok(range)
    }

    /// Whether the band repeats sweeps over arrays of one dimension, each of which needs the one
    /// before. They may be longer than any cache.
    pub(super) fn sweeps_vectors(
        self,
        problem: &Problem,
        candidates: &[Candidate],
    ) -> Result<bool> {
        for &id in self.statements {
            for access in &problem.statements()[id].accesses {
                if access.cells.dim(Dim::Out)? > 1 {
                    return Ok(false);
                }
            }
        }
        Ok(candidates
            .iter()
            .all(|candidate| candidate.is_serial_outermost))
    }
}

/// The least and the greatest value of a row, or those of an `i64` where there is no constant
/// bound.
#[derive(Clone, Copy)]
pub(super) struct RowRange {
    least: i64,
    greatest: i64,
}

impl RowRange {
    pub(super) fn fits_in(self, size: i64) -> bool {
        self.greatest.saturating_sub(self.least) < size
    }

    /// The number of values, if both ends are known.
    pub(super) fn extent(self) -> Option<u64> {
        let is_known = self.least > i64::MIN && self.greatest < i64::MAX;
        is_known.then(|| self.greatest.abs_diff(self.least) + 1)
    }

    /// About `size`, such that a short range that starts near zero has an even number of equal
    /// tiles. Threads take the outermost tiles in turn, and one left over would run alone.
    pub(super) fn evened(self, size: u64) -> u64 {
        let length = u64::try_from(self.greatest).map_or(0, |greatest| greatest + 1);
        let is_short = (size + 2..size * SWEEPS_PER_TILE).contains(&length);
        if !is_short || !(0..2).contains(&self.least) {
            return size;
        }
        let tiles = length.div_ceil(size).next_multiple_of(2);
        length.div_ceil(tiles)
    }
}
