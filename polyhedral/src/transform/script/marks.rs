//! How loops are to be generated, apart from their order.

use std::collections::{BTreeMap, BTreeSet};

use super::edits::{chosen, each_loop, holds_any};
use super::{Action, Step};
use crate::isl::PwAff;
use crate::{Error, Graph, Problem, Result, Schedule, StatementId};

/// The loops of one schedule that are to be parallel or unrolled, each by a statement within it and
/// its depth.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    parallel: BTreeSet<(StatementId, usize)>,
    unrolled: BTreeMap<(StatementId, usize), i64>,
}

impl Marks {
    pub(super) fn add(&mut self, step: &Step, schedule: &Schedule, problem: &Problem) -> Result {
        let depth = step.loops[0];
        let chosen = chosen(step, schedule, problem)?;
        let mut loops = Vec::new();
        each_loop(schedule, depth, &chosen, &mut |_, body| {
            loops.extend(body.statements().into_iter().map(|id| (id, depth)));
            Ok(body.clone())
        })?;
        if step.action() == Action::Unroll {
            self.unrolled
                .extend(loops.into_iter().map(|key| (key, step.amount())));
            return Ok(());
        }
        self.parallel.extend(loops);
        require_parallel(schedule, problem, depth, &chosen)
    }

    /// Checks that no loop of `schedule` that is marked as parallel carries a dependence.
    pub(crate) fn check(&self, schedule: &Schedule, problem: &Problem) -> Result {
        for &(id, depth) in &self.parallel {
            require_parallel(schedule, problem, depth, &[id])?;
        }
        Ok(())
    }

    pub(crate) fn is_parallel(&self, statement: StatementId, depth: usize) -> bool {
        self.parallel.contains(&(statement, depth))
    }

    /// How many copies of its body the loop gets.
    pub(crate) fn copies(&self, statement: StatementId, depth: usize) -> i64 {
        self.unrolled.get(&(statement, depth)).copied().unwrap_or(1)
    }
}

/// Refuses, with a witness, a loop at `depth` around any of `chosen` that carries a dependence.
pub(super) fn require_parallel(
    schedule: &Schedule,
    problem: &Problem,
    depth: usize,
    chosen: &[StatementId],
) -> Result {
    fn visit(
        schedule: &Schedule,
        graph: &Graph,
        problem: &Problem,
        depth: usize,
        chosen: &[StatementId],
    ) -> Result {
        match schedule {
            _ if !holds_any(schedule, chosen) => Ok(()),
            Schedule::Leaf(_) => Ok(()),
            Schedule::Sequence(parts) => {
                for part in parts {
                    visit(
                        part,
                        &graph.among(&part.statements()),
                        problem,
                        depth,
                        chosen,
                    )?;
                }
                Ok(())
            }
            Schedule::Loop(row, body) if depth > 0 => {
                visit(body, &graph.inside(row)?, problem, depth - 1, chosen)
            }
            Schedule::Loop(row, _) => match graph.find(row, PwAff::lt_map)? {
                Some(carried) => Err(Error::Illegal(carried.witness(problem)?)),
                None => Ok(()),
            },
        }
    }
    visit(schedule, problem.dependences(), problem, depth, chosen)
}
