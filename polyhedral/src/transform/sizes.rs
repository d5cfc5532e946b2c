//! Tile sizes that follow from the caches and from what each loop of a band does.

use super::scope::Scope;
use super::strides::{Candidate, Stride};
use crate::{Result, Row, StatementId};

/// The data caches of one core, in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Caches {
    pub(crate) first: u64,
    pub(crate) second: u64,
}

/// Sizes are worked out for the widest usual element.
const CELL_BYTES: u64 = 8;
/// A register tile is at most this many bytes wide.
const PANEL_BYTES: u64 = 128;
/// The usual widths of register tiles all divide this.
const GRAIN: u64 = 48;
/// The most cells of a block that is packed on the stack, and the most rows of a panel.
const MAX_BLOCK_CELLS: u64 = 64 << 10;
const MAX_PANEL_ROWS: u64 = 512;
/// The iterations that a tile spans of a loop that repeats a sweep. More would save little, and leave threads fewer tiles.
const REPEATS: u64 = 16;

/// The sizes for a band of `depth` loops around another loop, with which its last may change places.
pub(super) fn around_loop(caches: Caches, depth: usize) -> Vec<u64> {
    (1..=depth).map(|level| if level == depth { caches.first / CELL_BYTES / 8 } else { REPEATS }).collect()
}

/// The size of tiles along each of `rows`, which enclose `statements` and no other loop. The one at `inner` goes innermost.
pub(super) fn fitting(
    caches: Caches,
    scope: &Scope<'_>,
    (rows, statements): (&[Row], &[StatementId]),
    candidates: &[Candidate],
    inner: usize,
) -> Result<Vec<u64>> {
    let in_grains = |size: u64| (size / GRAIN).max(1) * GRAIN;
    let reuses = |candidate: &Candidate| candidate.strides.contains(&Stride::Zero);
    let in_second = caches.second / CELL_BYTES;
    let in_first = caches.first / CELL_BYTES;
    let along_rows = |length, across| (0..rows.len()).map(|at| if at == inner { length } else { across }).collect();
    if rows.len() < 3 {
        // A few vectors stay in the first cache, or a square of a matrix.
        let jumps = candidates[inner].strides.contains(&Stride::Far);
        return Ok(if jumps {
            vec![in_grains(in_first.isqrt()); rows.len()]
        } else {
            along_rows(in_first / 8, REPEATS)
        });
    }
    if candidates.iter().filter(|candidate| reuses(candidate)).count() < 2 {
        // A stencil: long rows for the prefetcher, and as many of them as stay in the second cache.
        return Ok(along_rows(in_second / (8 * REPEATS), if rows.len() > 3 { REPEATS / 2 } else { REPEATS }));
    }
    if !is_box(scope, rows, statements)? {
        // Only tiles clear of the slanted faces get register tiles, so smaller ones leave less out.
        return Ok(vec![in_grains((in_second / 6).isqrt()); rows.len()]);
    }
    // A product: a panel along the sum stays in the first cache, and a block of such rows in the second.
    let along_sum = (caches.first / PANEL_BYTES).clamp(1, MAX_PANEL_ROWS);
    let size = |(position, candidate): (usize, &Candidate)| match candidate.carries_dependence {
        _ if position == inner => in_grains(in_second / 16),
        true => along_sum,
        false => in_grains(in_second.min(MAX_BLOCK_CELLS) / along_sum),
    };
    Ok(candidates.iter().enumerate().map(size).collect())
}

/// Whether the range of each row is the same for all values of the others, for each statement.
fn is_box(scope: &Scope<'_>, rows: &[Row], statements: &[StatementId]) -> Result<bool> {
    for &id in statements {
        let domain = &scope.problem.statements()[id].domain;
        let (mut hull, mut times) = (domain.as_domain()?, domain.as_domain()?);
        for row in rows {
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
