//! isl's own scheduler, with Terrace's choice of what to fuse.

use super::Scheduler;
use super::farkas::charge_elimination;
use super::skewing::skewed_band;
use crate::isl::Dim;
use crate::{Graph, Problem, Result, Row, Schedule, StatementId};

/// The most statements that isl schedules together: its search for a further row of a band is exponential in their
/// number. A larger group keeps the source's outer loop, within which it may come apart.
const MAX_GROUP: usize = 5;
/// The same holds for a group with two statements deeper than this. isl applies Farkas' lemma by elimination, which takes
/// minutes on the dependences between them.
const MAX_SHARED_DEPTH: usize = 3;

/// Keeps dependent instances close in time and makes deep bands of permutable loops, which tiling needs.
///
/// Statements share loops only if a cycle of dependences forces them to, or if they have one loop body in the source.
/// Fusing nests of different shapes would leave shallower bands.
pub struct Isl;

impl Scheduler for Isl {
    fn schedule(&self, problem: &Problem) -> Result<Schedule> {
        schedule(problem, &problem.statement_ids(), problem.dependences(), problem.original())
    }
}

/// Schedules `statements` for the dependences in `graph`, which `source` keeps if there is one.
fn schedule(
    problem: &Problem,
    statements: &[StatementId],
    graph: &Graph,
    source: Option<&Schedule>,
) -> Result<Schedule> {
    let mut bodies = Vec::new();
    if let Some(source) = source {
        collect_innermost_bodies(source, &mut bodies);
    }
    let share_body = |group: &[StatementId]| bodies.iter().any(|body| group.iter().all(|id| body.contains(id)));
    let mut groups: Vec<Vec<StatementId>> = Vec::new();
    for component in graph.components(statements) {
        match groups.last_mut() {
            Some(group) if share_body(&[group.as_slice(), &component].concat()) => group.extend(component),
            _ => groups.push(component),
        }
    }
    let schedule_group = |group: &Vec<StatementId>| {
        let graph = graph.among(group);
        if let Some(band) = skewed_band(problem, group, &graph)? {
            return Ok(band);
        }
        let depths =
            group.iter().map(|&id| problem.statements()[id].domain.dim(Dim::Out)).collect::<Result<Vec<_>>>()?;
        let is_large = group.len() > MAX_GROUP || depths.iter().filter(|&&depth| depth > MAX_SHARED_DEPTH).count() > 1;
        match source.filter(|_| is_large).map(|source| source.restricted_to(group)) {
            Some(source) if share_body(group) => Ok(source),
            Some(Schedule::Loop(row, body)) => {
                let inner = schedule(problem, group, &graph.inside(&row)?, Some(&body))?;
                let inner = without_row(inner, &row)?;
                Ok(Schedule::Loop(row, Box::new(inner)))
            }
            _ => ask_isl(problem, group, &graph, share_body(group)),
        }
    };
    Ok(Schedule::sequence(groups.iter().map(schedule_group).collect::<Result<Vec<_>>>()?))
}

fn ask_isl(problem: &Problem, group: &[StatementId], graph: &Graph, fuse: bool) -> Result<Schedule> {
    charge_elimination(graph)?;
    let pairs = graph.to_union_map(&problem.context().space()?)?;
    let constraints = problem.domain(group)?.to_schedule_constraints()?.with_context(problem.context())?;
    let constraints = constraints.with_validity(&pairs)?.with_proximity(&pairs)?.with_coincidence(&pairs)?;
    Schedule::from_isl(&constraints.solve(!fuse)?.root()?, problem)
}

/// Drops the loops that repeat `outer`, of which isl was not told.
fn without_row(schedule: Schedule, outer: &Row) -> Result<Schedule> {
    Ok(match schedule {
        Schedule::Leaf(_) => schedule,
        Schedule::Sequence(parts) => {
            Schedule::sequence(parts.into_iter().map(|part| without_row(part, outer)).collect::<Result<Vec<_>>>()?)
        }
        Schedule::Loop(row, body) => {
            let mut repeats = true;
            for (id, time) in &row {
                repeats = repeats && time.to_map()?.is_equal(&outer[id].to_map()?)?;
            }
            Schedule::nest((!repeats).then_some(row), without_row(*body, outer)?)
        }
    })
}

fn collect_innermost_bodies(schedule: &Schedule, bodies: &mut Vec<Vec<StatementId>>) {
    match schedule {
        Schedule::Leaf(_) => {}
        Schedule::Loop(_, body) if body.depth() == 0 => bodies.push(body.statements()),
        Schedule::Loop(_, body) => collect_innermost_bodies(body, bodies),
        Schedule::Sequence(parts) => parts.iter().for_each(|part| collect_innermost_bodies(part, bodies)),
    }
}
