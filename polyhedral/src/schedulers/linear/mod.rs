//! Feautrier's one-dimensional scheduler, whose objective can be replaced.

mod dual;
mod objectives;
mod system;

use std::sync::Arc;

pub use self::dual::Dual;
pub use self::objectives::{BoundedDelay, Latency, Lexmin};
pub use self::system::System;
use super::{Explanation, Options, Scheduler};
use crate::{Dependence, Error, Problem, Result, Row, Schedule};

/// A way to choose among the one-dimensional schedules of a problem.
pub trait Objective: Send + Sync + 'static {
    /// The best time for each statement, or `None` if no solution of `system` will do. Most objectives add unknowns and
    /// constraints of their own, and end in [`System::minimize`].
    fn choose(&self, system: System<'_>) -> Result<Option<Row>>;
}

/// Gives each instance one number as its time, so that every sink is at least one step after its source.
pub struct Feautrier1d(Arc<dyn Objective>);

impl Feautrier1d {
    /// The scheduler that follows `objective`.
    pub fn new(objective: impl Objective) -> Self {
        Self(Arc::new(objective))
    }
}

impl Scheduler for Feautrier1d {
    fn schedule(&self, problem: &Problem) -> Result<Schedule> {
        self.explain(problem, &mut Explanation::default())
    }

    fn explain(&self, problem: &Problem, explanation: &mut Explanation) -> Result<Schedule> {
        let statements = problem.statement_ids();
        if statements.is_empty() {
            return Ok(Schedule::Leaf(statements));
        }
        let edges: Vec<_> = problem
            .dependences()
            .polyhedra()?
            .edges()
            .iter()
            .cloned()
            .enumerate()
            .collect();
        // A conflict shows in a small system long before the whole one is solved.
        let Some(conflict) = conflict(problem, edges.clone())? else {
            let row = self.0.choose(System::new(problem, edges, explanation)?)?;
            let unmet = || {
                Error::Unsupported(
                    "one-dimensional schedules exist, but none meets the objective".to_owned(),
                )
            };
            return Ok(Schedule::nest(
                [row.ok_or_else(unmet)?],
                Schedule::Leaf(statements),
            ));
        };
        System::new(problem, conflict.clone(), explanation)?.minimize(&[])?;
        let mut message =
            "no one-dimensional affine schedule exists; these edges conflict:".to_owned();
        for (number, edge) in conflict {
            message += &format!("\n  e{number}: {}", edge.describe(problem)?);
        }
        Err(Error::Unsupported(message))
    }

    fn configure(&self, options: &mut Options) -> Option<Arc<dyn Scheduler>> {
        Some(Arc::new(Self(options.objective.take()?)))
    }
}

/// Some of the numbered `edges` that have no schedule, but have one without any single edge; `None` if all have one.
fn conflict(
    problem: &Problem,
    mut edges: Vec<(usize, Dependence)>,
) -> Result<Option<Vec<(usize, Dependence)>>> {
    let is_feasible = |edges: &[_]| {
        System::new(problem, edges.to_vec(), &mut Explanation::default())?.is_feasible()
    };
    // Conflicts are mostly among few statements, so small systems come first.
    edges.sort_by_key(|(_, edge)| (edge.source.abs_diff(edge.sink), edge.source.min(edge.sink)));
    let mut count = 1;
    while is_feasible(&edges[..count.min(edges.len())])? {
        if count >= edges.len() {
            return Ok(None);
        }
        count *= 2;
    }
    edges.truncate(count);
    // Edges are dropped in ever shorter runs, and at last one by one.
    while count > 1 {
        count /= 2;
        for start in (0..edges.len()).step_by(count).rev() {
            let others = [&edges[..start], &edges[edges.len().min(start + count)..]].concat();
            if !is_feasible(&others)? {
                edges = others;
            }
        }
    }
    edges.sort_by_key(|(number, _)| *number);
    Ok(Some(edges))
}
