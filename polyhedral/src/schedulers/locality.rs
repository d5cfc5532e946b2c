//! isl's own scheduler, with Terrace's choice of what to fuse.

use super::Scheduler;
use crate::{Problem, Result, Schedule, StatementId};

/// Keeps dependent instances close in time and makes deep bands of permutable loops, which tiling needs.
///
/// Statements share loops only if a cycle of dependences forces them to, or if they have one loop body in the source.
/// Fusing nests of different shapes would leave shallower bands.
pub struct Isl;

impl Scheduler for Isl {
    fn schedule(&self, problem: &Problem) -> Result<Schedule> {
        let mut bodies = Vec::new();
        if let Some(original) = problem.original() {
            collect_innermost_bodies(original, &mut bodies);
        }
        let share_body =
            |statements: &[StatementId]| bodies.iter().any(|body| statements.iter().all(|id| body.contains(id)));
        let mut groups: Vec<Vec<StatementId>> = Vec::new();
        for component in problem.dependences().components(&problem.statement_ids()) {
            match groups.last_mut() {
                Some(group) if share_body(&[group.as_slice(), &component].concat()) => group.extend(component),
                _ => groups.push(component),
            }
        }
        let parts = groups.iter().map(|group| schedule_group(problem, group, share_body(group)));
        Ok(Schedule::sequence(parts.collect::<Result<Vec<_>>>()?))
    }
}

fn schedule_group(problem: &Problem, group: &[StatementId], fuse: bool) -> Result<Schedule> {
    let pairs = problem.dependences().among(group).to_union_map(&problem.context().space()?)?;
    let constraints = problem.domain(group)?.to_schedule_constraints()?.with_context(problem.context())?;
    let constraints = constraints.with_validity(&pairs)?.with_proximity(&pairs)?.with_coincidence(&pairs)?;
    Schedule::from_isl(&constraints.solve(!fuse)?.root()?, problem)
}

fn collect_innermost_bodies(schedule: &Schedule, bodies: &mut Vec<Vec<StatementId>>) {
    match schedule {
        Schedule::Leaf(_) => {}
        Schedule::Loop(_, body) if body.depth() == 0 => bodies.push(body.statements()),
        Schedule::Loop(_, body) => collect_innermost_bodies(body, bodies),
        Schedule::Sequence(parts) => parts.iter().for_each(|part| collect_innermost_bodies(part, bodies)),
    }
}
