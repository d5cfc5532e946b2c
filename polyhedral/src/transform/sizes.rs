//! Tile sizes that follow from the caches and from what each loop of a band does.

use super::scope::Scope;
use super::strides::{Candidate, Stride};
use crate::{Problem, Result, Row, StatementId};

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
    (1..=depth)
        .map(|level| {
            if level == depth {
                caches.first / CELL_BYTES / 8
            } else {
                REPEATS
            }
        })
        .collect()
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
    let along_rows = |length, across| {
        let mut sizes = vec![across; rows.len()];
        sizes[0] = evened(across, range(scope.problem, &rows[0], statements)?);
        sizes[inner] = length;
        Ok(sizes)
    };
    if rows.len() < 3 {
        // A few vectors stay in the first cache, or a square of a matrix.
        let jumps = candidates[inner].strides.contains(&Stride::Far);
        return if jumps {
            Ok(vec![in_grains(in_first.isqrt()); rows.len()])
        } else {
            along_rows(in_first / 8, REPEATS)
        };
    }
    if candidates
        .iter()
        .filter(|candidate| reuses(candidate))
        .count()
        < 2
    {
        // A stencil: long rows for the prefetcher, and as many of them as stay in the second cache.
        return along_rows(
            in_second / (8 * REPEATS),
            if rows.len() > 3 { REPEATS / 2 } else { REPEATS },
        );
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

/// The least and the greatest value of `row`, or those of an `i64` where there is no constant bound.
pub(super) fn range(
    problem: &Problem,
    row: &Row,
    statements: &[StatementId],
) -> Result<(i64, i64)> {
    let (mut least, mut greatest) = (i64::MAX, i64::MIN);
    for id in statements {
        let bounds = row[id]
            .intersect_domain(&problem.statements()[*id].domain)?
            .bounds()?;
        let (low, high) = bounds.unwrap_or((i64::MIN, i64::MAX));
        (least, greatest) = (least.min(low), greatest.max(high));
    }
    Ok((least, greatest))
}

/// About `size`, such that a short range that starts near zero has an even number of equal tiles. Threads take the
/// outermost tiles in turn, and one left over would run alone.
fn evened(size: u64, (least, greatest): (i64, i64)) -> u64 {
    let length = u64::try_from(greatest).map_or(0, |greatest| greatest + 1);
    let is_short = (0..2).contains(&least) && (size + 2..size * REPEATS).contains(&length);
    if is_short {
        length.div_ceil(length.div_ceil(size).next_multiple_of(2))
    } else {
        size
    }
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
