//! Feautrier's one-dimensional scheduler, whose objective can be replaced.

mod dual;
mod objectives;
mod system;

use std::sync::Arc;

pub use self::dual::Dual;
pub use self::objectives::{BoundedDelay, Latency, Lexmin};
pub use self::system::System;
use super::{Explanation, Options, Scheduler};
use crate::{Error, Problem, Result, Row, Schedule};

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
        let edges: Vec<_> = problem.dependences().polyhedra()?.edges().iter().cloned().enumerate().collect();
        if let Some(row) = self.0.choose(System::new(problem, edges.clone(), explanation)?)? {
            return Ok(Schedule::nest([row], Schedule::Leaf(statements)));
        }
        let is_feasible = |edges: Vec<_>| System::new(problem, edges, &mut Explanation::default())?.is_feasible();
        if is_feasible(edges.clone())? {
            return Err(Error::Unsupported("one-dimensional schedules exist, but none meets the objective".to_owned()));
        }
        // What is left has no schedule, and has one without any single edge.
        let mut conflict = edges;
        for position in (0..conflict.len()).rev() {
            let others = [&conflict[..position], &conflict[position + 1..]].concat();
            if !is_feasible(others.clone())? {
                conflict = others;
            }
        }
        let mut message = "no one-dimensional affine schedule exists; these edges conflict:".to_owned();
        for (number, edge) in conflict {
            message += &format!("\n  e{number}: {}", edge.describe(problem)?);
        }
        Err(Error::Unsupported(message))
    }

    fn configure(&self, options: &mut Options) -> Option<Arc<dyn Scheduler>> {
        Some(Arc::new(Self(options.objective.take()?)))
    }
}
