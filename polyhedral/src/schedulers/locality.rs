//! Scheduling for locality: deep bands of permutable loops, which tiling needs, with little fusion.
//!
//! Statements share loops only if a cycle of dependences forces them to, or if they have one loop body in the source.
//! Fusing nests of different shapes would leave shallower bands. Each group that shares loops goes to a solver.

use super::farkas::charge_elimination;
use super::permutation::permuted_loops;
use super::pluto::Effort;
use super::relaxation::solve_relaxed;
use super::skewing::skewed_band;
use super::{Explanation, Fusion, Pluto, Scheduler};
use crate::isl::{Dim, weighted};
use crate::{Graph, Problem, Result, Row, Schedule, StatementId};

/// The most statements that a solver gets together: its search for a further row of a band is exponential in their
/// number. A larger group keeps the source's outer loop, within which it may come apart.
const MAX_GROUP: usize = 5;
/// The same holds for a group whose statements together have two loops beyond this depth, as the dependences between
/// them have many corners.
const USUAL_DEPTH: usize = 3;

/// Schedules for locality, with [`Pluto`]'s method as the solver. This is the default.
pub struct Locality;

impl Scheduler for Locality {
    fn schedule(&self, problem: &Problem) -> Result<Schedule> {
        self.explain(problem, &mut Explanation::default())
    }

    fn explain(&self, problem: &Problem, explanation: &mut Explanation) -> Result<Schedule> {
        let solve = &mut |problem: &Problem, group: &[StatementId], graph: &Graph, fusion| {
            Pluto {
                fusion,
                wavefront: false,
            }
            .schedule_part(problem, group, graph, Effort::Quick, explanation)
        };
        Grouping { problem, solve }.schedule(
            &problem.statement_ids(),
            problem.dependences(),
            problem.original(),
        )
    }

    fn fuses_nests(&self) -> bool {
        false
    }
}

/// Schedules for locality, with isl's scheduler as the solver.
pub struct Isl;

impl Scheduler for Isl {
    fn schedule(&self, problem: &Problem) -> Result<Schedule> {
        let solve = &mut ask_isl;
        Grouping { problem, solve }.schedule(
            &problem.statement_ids(),
            problem.dependences(),
            problem.original(),
        )
    }

    fn fuses_nests(&self) -> bool {
        false
    }
}

fn ask_isl(
    problem: &Problem,
    group: &[StatementId],
    graph: &Graph,
    fusion: Fusion,
) -> Result<Schedule> {
    charge_elimination(graph)?;
    let pairs = graph.to_union_map(&problem.context().space()?)?;
    let constraints = problem
        .domain(group)?
        .to_schedule_constraints()?
        .with_context(problem.context())?;
    let constraints = constraints
        .with_validity(&pairs)?
        .with_proximity(&pairs)?
        .with_coincidence(&pairs)?;
    let tree = weighted(super::ISL_SCHEDULER_WEIGHT, || {
        constraints.solve(fusion == Fusion::Min)
    })?;
    Schedule::from_isl(&tree.root()?, problem)
}

/// Finds a schedule for some statements and the dependences among them.
type Solver<'a> = dyn FnMut(&Problem, &[StatementId], &Graph, Fusion) -> Result<Schedule> + 'a;

struct Grouping<'a> {
    problem: &'a Problem,
    solve: &'a mut Solver<'a>,
}

impl Grouping<'_> {
    /// Schedules `statements` for the dependences in `graph`, which `source` keeps if there is one.
    fn schedule(
        &mut self,
        statements: &[StatementId],
        graph: &Graph,
        source: Option<&Schedule>,
    ) -> Result<Schedule> {
        let bodies = InnermostBodies::of(source);
        let mut groups: Vec<Vec<StatementId>> = Vec::new();
        for component in graph.components(statements) {
            match groups.last_mut() {
                Some(group) if bodies.one_holds(&[group.as_slice(), &component].concat()) => {
                    group.extend(component)
                }
                _ => groups.push(component),
            }
        }
        let mut parts = Vec::new();
        for group in &groups {
            parts.push(self.schedule_group(group, &graph.among(group), source, &bodies)?);
        }
        Ok(Schedule::sequence(parts))
    }

    fn schedule_group(
        &mut self,
        group: &[StatementId],
        graph: &Graph,
        source: Option<&Schedule>,
        bodies: &InnermostBodies,
    ) -> Result<Schedule> {
        let shares_body = bodies.one_holds(group);
        if let Some(band) = skewed_band(self.problem, group, graph)? {
            return Ok(band);
        }
        if let [only] = *group
            && self.depth(only)? > USUAL_DEPTH
            && let Some(bands) = permuted_loops(self.problem, only, graph)?
        {
            return Ok(bands);
        }
        if let Some(source) = source
            && self.is_large(group)?
        {
            let source = source.restricted_to(group);
            if shares_body {
                return Ok(source);
            }
            if let Schedule::Loop(row, body) = source {
                let inner = self.schedule(group, &graph.inside(&row)?, Some(&body))?;
                let inner = without_row(inner, &row)?;
                return Ok(Schedule::Loop(row, Box::new(inner)));
            }
        }
        // A solver would fuse unrelated statements in any of many ways that are equally good to it.
        let fusion = if shares_body {
            Fusion::Max
        } else {
            Fusion::Min
        };
        let mut parts = Vec::new();
        for part in graph.connected_components(group) {
            let solve =
                |problem: &Problem, graph: &Graph| (self.solve)(problem, &part, graph, fusion);
            parts.push(solve_relaxed(
                self.problem,
                &part,
                &graph.among(&part),
                solve,
            )?);
        }
        Ok(Schedule::sequence(parts))
    }

    fn depth(&self, id: StatementId) -> Result<usize> {
        self.problem.statements()[id].domain.dim(Dim::Out)
    }

    fn is_large(&self, group: &[StatementId]) -> Result<bool> {
        let mut excess_loops = 0;
        for &id in group {
            excess_loops += self.depth(id)?.saturating_sub(USUAL_DEPTH);
        }
        Ok(group.len() > MAX_GROUP || excess_loops > 1)
    }
}

/// Drops the loops that repeat `outer`, of which the solver was not told.
fn without_row(schedule: Schedule, outer: &Row) -> Result<Schedule> {
    Ok(match schedule {
        Schedule::Leaf(_) => schedule,
        Schedule::Sequence(parts) => Schedule::sequence(
            parts
                .into_iter()
                .map(|part| without_row(part, outer))
                .collect::<Result<Vec<_>>>()?,
        ),
        Schedule::Loop(row, body) => {
            let mut repeats = true;
            for (id, time) in &row {
                repeats = repeats && time.to_map()?.is_equal(&outer[id].to_map()?)?;
            }
            Schedule::nest((!repeats).then_some(row), without_row(*body, outer)?)
        }
    })
}

/// The statements of each innermost loop of the source.
#[derive(Default)]
struct InnermostBodies(Vec<Vec<StatementId>>);

impl InnermostBodies {
    fn of(source: Option<&Schedule>) -> Self {
        let mut bodies = Self::default();
        if let Some(source) = source {
            bodies.collect(source);
        }
        bodies
    }

    fn collect(&mut self, schedule: &Schedule) {
        match schedule {
            Schedule::Leaf(_) => {}
            Schedule::Loop(_, body) if body.depth() == 0 => self.0.push(body.statements()),
            Schedule::Loop(_, body) => self.collect(body),
            Schedule::Sequence(parts) => parts.iter().for_each(|part| self.collect(part)),
        }
    }

    fn one_holds(&self, statements: &[StatementId]) -> bool {
        self.0
            .iter()
            .any(|body| statements.iter().all(|id| body.contains(id)))
    }
}
