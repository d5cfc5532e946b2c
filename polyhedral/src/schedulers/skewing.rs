//! Bands for sweeps that a loop repeats, as in a stencil. Distances alone give them, at a fraction of a solver's cost.

use std::collections::BTreeMap;

use crate::isl::{Dim, PwAff, Set};
use crate::{Graph, Problem, Result, Row, Schedule, StatementId};

/// The most that a loop is skewed by for each iteration of the outermost.
const MAX_SKEW: i64 = 8;

/// By how much the iterators of a sink may exceed those of its source.
struct Distances {
    source: StatementId,
    sink: StatementId,
    vectors: Set,
}

/// One band for all of `group`, if its statements are equally deep, and each inner loop can and must be skewed by the
/// outermost for that.
pub(super) fn skewed_band(
    problem: &Problem,
    group: &[StatementId],
    graph: &Graph,
) -> Result<Option<Schedule>> {
    let spaces = group
        .iter()
        .map(|&id| problem.statements()[id].domain.space())
        .collect::<Result<Vec<_>>>()?;
    let depths = spaces
        .iter()
        .map(|space| space.dim(Dim::Out))
        .collect::<Result<Vec<_>>>()?;
    let depth = depths[0];
    if depth < 2 || depths.iter().any(|&other| other != depth) {
        return Ok(None);
    }
    let mut distances = Vec::new();
    for edge in graph.edges() {
        let vectors = edge
            .relation
            .without_name(Dim::In)?
            .without_name(Dim::Out)?
            .deltas()?;
        distances.push(Distances {
            source: edge.source,
            sink: edge.sink,
            vectors,
        });
    }
    let mut rows = Vec::new();
    for level in 0..depth {
        let Some((coefficients, shifts)) = least_skew(group, &distances, level)? else {
            return Ok(None);
        };
        if coefficients[0] == 0 {
            return Ok(None);
        }
        let times = group.iter().zip(&spaces);
        let times = times
            .map(|(id, space)| Ok((*id, PwAff::linear(space, shifts[id], &[], &coefficients)?)));
        rows.push(times.collect::<Result<Row>>()?);
    }
    let order = rows
        .iter()
        .try_fold(graph.clone(), |graph, row| graph.inside(row))?
        .components(group);
    let is_ordered = order.len() == group.len();
    Ok(is_ordered.then(|| {
        Schedule::nest(
            rows,
            Schedule::sequence(order.into_iter().map(Schedule::Leaf)),
        )
    }))
}

type Shifts = BTreeMap<StatementId, i64>;

/// The coefficients and the constants of the least skewed row for the loop at `level` that reverses no dependence.
fn least_skew(
    group: &[StatementId],
    distances: &[Distances],
    level: usize,
) -> Result<Option<(Vec<i64>, Shifts)>> {
    for skew in 0..=MAX_SKEW {
        let mut coefficients = vec![0; level + 1];
        coefficients[level] = 1;
        coefficients[0] += skew;
        if let Some(shifts) = shifts(group, distances, &coefficients)? {
            return Ok(Some((coefficients, shifts)));
        }
    }
    Ok(None)
}

/// The least delay of each statement that leaves no distance along `coefficients` negative: its longest path.
fn shifts(
    group: &[StatementId],
    distances: &[Distances],
    coefficients: &[i64],
) -> Result<Option<Shifts>> {
    let mut least = Vec::new();
    for Distances { vectors, .. } in distances {
        let along =
            PwAff::linear(&vectors.space()?, 0, &[], coefficients)?.intersect_domain(vectors)?;
        let Some(distance) = along.minimum()?.filter(|&distance| distance >= -MAX_SKEW) else {
            return Ok(None);
        };
        least.push(distance);
    }
    let mut shifts: Shifts = group.iter().map(|&id| (id, 0)).collect();
    for _ in 0..=group.len() {
        let mut is_settled = true;
        for (edge, distance) in distances.iter().zip(&least) {
            let needed = shifts[&edge.source] - distance;
            if shifts[&edge.sink] < needed {
                shifts.insert(edge.sink, needed);
                is_settled = false;
            }
        }
        if is_settled {
            return Ok(Some(shifts));
        }
    }
    Ok(None)
}
