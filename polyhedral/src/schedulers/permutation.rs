//! Loop permutation: bands of a statement's own loops, for a deep nest such as a convolution.
//!
//! Such a nest needs no skewing, and an integer program with so many dimensions is slow.
//!
//! ```text
//! for y, x, p, q { out[y][x] += in[y + p][x + q] * w[p][q] }
//!     =>   for y, p { for q, x { ... } }
//! ```

use crate::isl::{Dim, PwAff};
use crate::{Graph, Problem, Result, Row, Schedule, StatementId};

/// The loops of the statement `id` as bands that are as deep as `graph` allows, with the parallel
/// loops first in each.
///
/// If there are several bands, the last parallel loop of the first goes innermost, where it can get
/// lanes.
pub(super) fn permuted_loops(
    problem: &Problem,
    id: StatementId,
    graph: &Graph,
) -> Result<Option<Schedule>> {
    let space = problem.statements()[id].domain.space()?;
    let mut unplaced = Vec::new();
    for position in 0..space.dim(Dim::Out)? {
        unplaced.push(Row::from([(id, PwAff::coordinate(&space, position)?)]));
    }
    let mut rows = Vec::new();
    let mut innermost = None;
    let mut graph = graph.clone();
    while !unplaced.is_empty() {
        let mut parallel = Vec::new();
        let mut sequential = Vec::new();
        for row in std::mem::take(&mut unplaced) {
            if !graph.allows(&row)? {
                unplaced.push(row);
            } else if graph.is_parallel(&row)? {
                parallel.push(row);
            } else {
                sequential.push(row);
            }
        }
        if parallel.is_empty() && sequential.is_empty() {
            return Ok(None);
        }
        graph = graph.inside_band(&sequential)?;
        if rows.is_empty() && !unplaced.is_empty() {
            innermost = parallel.pop();
        }
        rows.extend(parallel);
        rows.extend(sequential);
    }
    rows.extend(innermost);
    Ok(Some(Schedule::nest(rows, Schedule::Leaf(vec![id]))))
}
