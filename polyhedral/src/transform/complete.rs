//! Completion: loops for the instances that a schedule leaves unordered.
//!
//! ```text
//! S[i, j] -> [i + j]    =>    S[i, j] -> [i + j, j]
//! ```

use super::scope::Scope;
use crate::isl::{Dim, PwAff};
use crate::{Graph, Problem, Result, Row, Schedule};

/// Extends the leaves of `schedule` until no two instances have the same time. The new loops run
/// over a statement's own iterators, and are parallel if the schedule is legal.
pub fn complete(schedule: &Schedule, problem: &Problem) -> Result<Schedule> {
    let mut scope = Scope::root(problem);
    // Dependences play no part here, so they are not worth following down the tree.
    scope.graph = Graph::default();
    complete_in(schedule, &scope)
}

fn complete_in(schedule: &Schedule, scope: &Scope<'_>) -> Result<Schedule> {
    let parts = match schedule {
        Schedule::Loop(row, body) => {
            let body = complete_in(body, &scope.inside(std::slice::from_ref(row))?)?;
            return Ok(Schedule::Loop(row.clone(), Box::new(body)));
        }
        Schedule::Sequence(parts) => parts
            .iter()
            .map(|part| complete_in(part, scope))
            .collect::<Result<Vec<_>>>()?,
        Schedule::Leaf(statements) => {
            let mut parts = Vec::new();
            for &id in statements {
                let space = scope.problem.statements()[id].domain.space()?;
                // Inner iterators get the first pick, since they tend to walk along rows of arrays.
                let iterators = (0..space.dim(Dim::Out)?)
                    .rev()
                    .map(|at| Ok(Row::from([(id, PwAff::coordinate(&space, at)?)])));
                let rows = scope.free_rows(id, iterators.collect::<Result<Vec<_>>>()?)?;
                parts.push(Schedule::nest(
                    rows.into_iter().rev(),
                    Schedule::Leaf(vec![id]),
                ));
            }
            parts
        }
    };
    Ok(Schedule::sequence(parts))
}
