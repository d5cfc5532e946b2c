//! Tiling, and the order of the loops within a tile.

use std::num::NonZeroU32;

use super::scope::Scope;
use super::sizes::{self, Caches};
use super::strides::{self, Candidate, Stride};
use crate::isl::Dim;
use crate::{Problem, Result, Row, Schedule, StatementId};

/// How to tile the bands of a schedule: its runs of two or more loops that may be nested in any order.
///
/// Within a band, statements get loops of their own where the dependences allow, and for each the loop that is parallel
/// and walks along memory goes innermost.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tiling {
    /// The iterations of each loop in a tile.
    pub size: NonZeroU32,
    /// The same for the loop that goes innermost.
    pub inner_size: NonZeroU32,
    /// Whether to tile only the bands whose use of the cache gains by it.
    pub selective: bool,
    /// If given, these decide the sizes.
    pub(crate) caches: Option<Caches>,
}

impl Tiling {
    /// Tiles every band, with `size` in every direction.
    pub fn new(size: NonZeroU32) -> Self {
        Self {
            size,
            inner_size: size,
            selective: false,
            caches: None,
        }
    }

    /// Tiles `schedule`, which must be legal and [complete](super::complete).
    pub fn apply(&self, schedule: &Schedule, problem: &Problem) -> Result<Schedule> {
        self.tile(schedule, &Scope::root(problem))
    }

    fn tile(&self, schedule: &Schedule, scope: &Scope<'_>) -> Result<Schedule> {
        if schedule.depth() < 2 {
            return Ok(schedule.clone());
        }
        if let Schedule::Sequence(parts) = schedule {
            let parts = parts
                .iter()
                .map(|part| self.tile(part, &scope.among(&part.statements())));
            return Ok(Schedule::sequence(parts.collect::<Result<Vec<_>>>()?));
        }
        let (mut rows, body) = scope.band(schedule)?;
        let is_innermost = body.depth() == 0;
        let wants_tiles = rows.len() > 1
            && (is_innermost || !self.selective || rereads_columns(scope, &rows, body)?);
        if !wants_tiles {
            let body = self.tile(body, &scope.inside(&rows)?)?;
            return Ok(Schedule::nest(rows, body));
        }
        let statements = body.statements();
        let mut sizes = vec![u64::from(self.size.get()); rows.len()];
        if is_innermost {
            let candidates = strides::candidates(scope, &rows, &statements)?;
            let best = strides::best(&candidates);
            if self.selective
                && !gains_from_tiles(&candidates, best)
                && !sweeps_vectors(scope, &candidates, &statements)?
            {
                rows[best..].rotate_left(1);
                return peel(rows, body, scope);
            }
            sizes[best] = self.inner_size.get().into();
            if let Some(caches) = self.caches {
                sizes = sizes::fitting(caches, scope, (&rows, &statements), &candidates, best)?;
            }
        } else if let Some(caches) = self.caches {
            sizes = sizes::around_loop(caches, rows.len());
        }
        let mut tiles = Vec::new();
        for (row, size) in rows.iter().zip(sizes) {
            tiles.extend(tile_row(scope.problem, row, &statements, size as i64)?);
        }
        let points = arrange(schedule, &scope.inside_tiles(&tiles)?)?;
        Ok(Schedule::nest(tiles, points))
    }
}

/// Whether tiles keep data in the cache that would otherwise leave it between uses: lines that the innermost loop jumps
/// across, or a plane of cells that an outer loop returns to. A mere row of cells stays in the cache anyway.
fn gains_from_tiles(candidates: &[Candidate], innermost: usize) -> bool {
    let revisits = |(position, outer): (usize, &Candidate)| {
        position != innermost && (outer.strides.contains(&Stride::Zero) || outer.carries_dependence)
    };
    candidates[innermost].strides.contains(&Stride::Far)
        || (candidates.len() > 2 && candidates.iter().enumerate().any(revisits))
}

/// Whether a band repeats sweeps over vectors, each of which needs the one before. They may be longer than any cache.
fn sweeps_vectors(
    scope: &Scope<'_>,
    candidates: &[Candidate],
    statements: &[StatementId],
) -> Result<bool> {
    let accesses = statements
        .iter()
        .flat_map(|&id| &scope.problem.statements()[id].accesses);
    let ranks = accesses
        .map(|access| access.cells.dim(Dim::Out))
        .collect::<Result<Vec<_>>>()?;
    Ok(candidates
        .iter()
        .all(|candidate| candidate.carries_dependence)
        && ranks.iter().all(|&rank| rank <= 1))
}

/// Whether `body`, within the band `rows`, has a single loop that jumps through cells which a loop of the band returns to.
fn rereads_columns(scope: &Scope<'_>, rows: &[Row], body: &Schedule) -> Result<bool> {
    for id in body.statements().into_iter().filter(|_| body.depth() == 1) {
        let Schedule::Loop(inner, _) = body.restricted_to(&[id]) else {
            continue;
        };
        let candidates =
            strides::candidates(&scope.among(&[id]), &[rows, &[inner]].concat(), &[id])?;
        let (outer, inner) = (&candidates[..rows.len()], &candidates[rows.len()]);
        let is_reread = |access: usize| {
            outer
                .iter()
                .any(|candidate| candidate.strides[access] == Stride::Zero)
        };
        if inner
            .strides
            .iter()
            .enumerate()
            .any(|(access, &stride)| stride == Stride::Far && is_reread(access))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The row that counts tiles of `row`, unless all of its values fit in one.
fn tile_row(
    problem: &Problem,
    row: &Row,
    statements: &[StatementId],
    size: i64,
) -> Result<Option<Row>> {
    let (least, greatest) = sizes::range(problem, row, statements)?;
    if greatest.saturating_sub(least) < size {
        return Ok(None);
    }
    statements
        .iter()
        .map(|&id| Ok((id, row[&id].round_down(size)?)))
        .collect::<Result<_>>()
        .map(Some)
}

/// Distributes and reorders loops whose data is in the cache already, for the sake of the innermost ones.
fn arrange(schedule: &Schedule, scope: &Scope<'_>) -> Result<Schedule> {
    let statements = schedule.statements();
    let parts = match schedule {
        _ if schedule.depth() == 0 => return Ok(schedule.clone()),
        Schedule::Sequence(parts) => parts.clone(),
        _ if is_clean_inner_loop(schedule, scope)? => return Ok(schedule.clone()),
        _ => scope
            .graph
            .components(&statements)
            .iter()
            .map(|component| schedule.restricted_to(component))
            .collect(),
    };
    if parts.len() > 1 {
        let parts = parts
            .iter()
            .map(|part| arrange(part, &scope.among(&part.statements())));
        return Ok(Schedule::sequence(parts.collect::<Result<Vec<_>>>()?));
    }
    let (mut rows, body) = scope.band(&parts[0])?;
    if rows.len() == 1
        && let Some(deeper) = sunk(&rows[0], body, scope)?
    {
        return arrange(&deeper, scope);
    }
    if let [only] = statements[..] {
        rows = scope.free_rows(only, rows)?;
    }
    if body.depth() == 0 && rows.len() > 1 {
        let best = strides::best(&strides::candidates(scope, &rows, &statements)?);
        rows[best..].rotate_left(1);
    }
    peel(rows, body, scope)
}

/// A band of `outer` and the one loop in its `body`, if the statements beside that loop can join it. They run on the
/// diagonal, where a triangle's rows start or end.
fn sunk(outer: &Row, body: &Schedule, scope: &Scope<'_>) -> Result<Option<Schedule>> {
    let Schedule::Sequence(parts) = body else {
        return Ok(None);
    };
    if parts.iter().map(Schedule::depth).sum::<usize>() != 1 {
        return Ok(None);
    }
    let (mut row, mut flat) = (Row::new(), Vec::new());
    for part in parts {
        let (times, inner) = if let Schedule::Loop(own, inner) = part {
            (own, &**inner)
        } else {
            (outer, part)
        };
        row.extend(
            inner
                .statements()
                .into_iter()
                .map(|id| (id, times[&id].clone())),
        );
        flat.push(inner.clone());
    }
    let is_band = scope.graph.allows(outer)? && scope.graph.allows(&row)?;
    Ok(is_band.then(|| Schedule::nest([outer.clone(), row], Schedule::sequence(flat))))
}

/// Settles the first of `rows` as the outer loop and arranges the rest, which may now come apart.
fn peel(mut rows: Vec<Row>, body: &Schedule, scope: &Scope<'_>) -> Result<Schedule> {
    if matches!(body, Schedule::Leaf(statements) if statements.len() == 1) {
        return Ok(Schedule::nest(rows, body.clone()));
    }
    let inner = Schedule::nest(rows.split_off(rows.len().min(1)), body.clone());
    let inner = arrange(&inner, &scope.inside(&rows)?)?;
    Ok(Schedule::nest(rows, inner))
}

/// Whether `schedule` is one parallel loop in which every statement runs in every iteration.
fn is_clean_inner_loop(schedule: &Schedule, scope: &Scope<'_>) -> Result<bool> {
    let Schedule::Loop(row, body) = schedule else {
        return Ok(false);
    };
    if body.depth() > 0 || !scope.graph.is_parallel(row)? {
        return Ok(false);
    }
    let iterations = |id: StatementId| {
        scope.problem.statements()[id]
            .domain
            .apply(&scope.time(id, std::slice::from_ref(row))?)
    };
    let iterations = body
        .statements()
        .into_iter()
        .map(iterations)
        .collect::<Result<Vec<_>>>()?;
    iterations
        .windows(2)
        .try_fold(true, |same, pair| Ok(same && pair[0].is_equal(&pair[1])?))
}
