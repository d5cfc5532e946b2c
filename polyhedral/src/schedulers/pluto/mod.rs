//! Pluto's algorithm: bands of permutable rows along which dependences are short.

mod band;
mod kernel;

use std::sync::Arc;

use terrace_ir::Keyword;

use self::band::Band;
use self::kernel::Kernel;
use super::feautrier::Greedy;
use super::{Explanation, Options, Scheduler};
use crate::isl::Dim;
use crate::{Graph, Problem, Result, Row, Schedule, StatementId};

/// Which strongly connected components share loops.
#[derive(Keyword, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fusion {
    /// None.
    #[keyword("min")]
    Min,
    /// Neighbours of the same depth with a dependence between them.
    #[default]
    #[keyword("smart")]
    Smart,
    /// All for which a common row exists.
    #[keyword("max")]
    Max,
}

/// How far the search for each row of a band goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effort {
    /// It prefers a row that is new to every statement, and tries negative coefficients for shorter distances.
    Thorough,
    /// It takes a row that is new to the statements that need the most, whose loops then keep their order whatever lies
    /// beside them. It tries negative coefficients only if there is no row without them.
    Quick,
}

/// Finds row after row, each independent of those before, that reverses no dependence and has the least bound on their
/// distances. The rows of a band may then be nested in any order, and so tiled.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Pluto {
    /// Which components share loops.
    pub fusion: Fusion,
    /// Whether a band without a parallel row starts with the sum of its first two, which makes the second parallel.
    pub wavefront: bool,
}

impl Scheduler for Pluto {
    fn schedule(&self, problem: &Problem) -> Result<Schedule> {
        self.explain(problem, &mut Explanation::default())
    }

    fn explain(&self, problem: &Problem, explanation: &mut Explanation) -> Result<Schedule> {
        self.schedule_part(
            problem,
            &problem.statement_ids(),
            problem.dependences(),
            Effort::Thorough,
            explanation,
        )
    }

    fn configure(&self, options: &mut Options) -> Option<Arc<dyn Scheduler>> {
        let fusion = options.fusion.take().unwrap_or(self.fusion);
        Some(Arc::new(Self {
            fusion,
            wavefront: std::mem::take(&mut options.wavefront) || self.wavefront,
        }))
    }
}

impl Pluto {
    /// A schedule for some of a problem's `statements`, which keeps the dependences in `graph`.
    pub(super) fn schedule_part(
        self,
        problem: &Problem,
        statements: &[StatementId],
        graph: &Graph,
        effort: Effort,
        explanation: &mut Explanation,
    ) -> Result<Schedule> {
        let kernels = problem
            .statements()
            .iter()
            .map(|statement| statement.domain.dim(Dim::Out).map(Kernel::whole));
        let mut search = Search {
            options: self,
            effort,
            problem,
            explanation,
            kernels: kernels.collect::<Result<_>>()?,
        };
        search.schedule(statements, &graph.polyhedra()?, 0)
    }
}

struct Search<'a> {
    options: Pluto,
    effort: Effort,
    problem: &'a Problem,
    explanation: &'a mut Explanation,
    /// For each statement, the directions that its rows so far do not tell apart.
    kernels: Vec<Kernel>,
}

impl Search<'_> {
    fn schedule(
        &mut self,
        statements: &[StatementId],
        graph: &Graph,
        depth: usize,
    ) -> Result<Schedule> {
        self.distribute(
            &self.groups(statements, graph, self.options.fusion),
            graph,
            depth,
        )
    }

    fn distribute(
        &mut self,
        groups: &[Vec<StatementId>],
        graph: &Graph,
        depth: usize,
    ) -> Result<Schedule> {
        let parts = groups
            .iter()
            .map(|group| self.fuse(group, &graph.among(group), depth));
        Ok(Schedule::sequence(parts.collect::<Result<Vec<_>>>()?))
    }

    /// The loops that the deepest of `statements` still needs.
    fn loops_left(&self, statements: &[StatementId]) -> usize {
        statements
            .iter()
            .map(|&id| self.kernels[id].basis().len())
            .max()
            .unwrap_or(0)
    }

    fn groups(
        &self,
        statements: &[StatementId],
        graph: &Graph,
        fusion: Fusion,
    ) -> Vec<Vec<StatementId>> {
        let joins = |group: &[StatementId], next: &[StatementId]| match fusion {
            Fusion::Min => false,
            Fusion::Smart => {
                self.loops_left(group) == self.loops_left(next)
                    && graph
                        .edges()
                        .iter()
                        .any(|edge| group.contains(&edge.source) && next.contains(&edge.sink))
            }
            Fusion::Max => true,
        };
        let mut groups: Vec<Vec<StatementId>> = Vec::new();
        for component in graph.components(statements) {
            match groups.last_mut() {
                Some(group) if joins(group, &component) => group.extend(component),
                _ => groups.push(component),
            }
        }
        groups
    }

    /// Puts `statements` in one band if there is any, and otherwise cuts them apart.
    fn fuse(
        &mut self,
        statements: &[StatementId],
        graph: &Graph,
        depth: usize,
    ) -> Result<Schedule> {
        let mut rows = Vec::new();
        if self.loops_left(statements) > 0 {
            let band = Band::new(self.problem, statements, graph)?;
            while self.loops_left(statements) > 0
                && let Some(row) = band.next_row(
                    &mut self.kernels,
                    self.effort,
                    depth + rows.len(),
                    self.explanation,
                )?
            {
                rows.push(row);
            }
        }
        if rows.is_empty() {
            let mut cuts = [Fusion::Smart, Fusion::Min]
                .into_iter()
                .map(|fusion| self.groups(statements, graph, fusion));
            return match cuts.find(|groups| groups.len() > 1) {
                Some(groups) => self.distribute(&groups, graph, depth),
                // A cycle that no further independent row respects. Satisfying edges is the only way on.
                None => Greedy {
                    problem: self.problem,
                    explanation: self.explanation,
                }
                .schedule(statements, graph, depth),
            };
        }
        let inner = rows
            .iter()
            .try_fold(graph.clone(), |graph, row| graph.inside(row))?;
        let body = self.schedule(statements, &inner, depth + rows.len())?;
        if self.options.wavefront {
            make_wavefront(&mut rows, graph)?;
        }
        Ok(Schedule::nest(rows, body))
    }
}

fn make_wavefront(rows: &mut [Row], graph: &Graph) -> Result {
    let has_parallel_row = rows.iter().try_fold(false, |found, row| {
        Ok::<_, crate::Error>(found || graph.is_parallel(row)?)
    })?;
    if let ([first, second, ..], false) = (rows, has_parallel_row) {
        for (id, time) in first {
            *time = time.add(&second[id])?;
        }
    }
    Ok(())
}
