//! Index-set splitting: Feautrier's scheduler on pieces of the domains.

use super::feautrier::Greedy;
use super::{Explanation, Scheduler};
use crate::isl::{PwAff, Set};
use crate::{Error, Graph, Problem, Result, Row, Schedule, StatementId};

/// The most pieces that a strongly connected component is cut into. The integer programs grow with their square.
const MAX_PIECES: usize = 12;
/// How often cuts are followed along the edges.
const MAX_ROUNDS: usize = 3;

/// Cuts the statements on a cycle where the targets of irregular dependences begin and end, and schedules the pieces as
/// statements of their own. It keeps the cuts only if they save a dimension of time.
pub struct Piecewise;

/// Some instances of a statement.
type Piece = (StatementId, Set);

impl Scheduler for Piecewise {
    fn schedule(&self, problem: &Problem) -> Result<Schedule> {
        self.explain(problem, &mut Explanation::default())
    }

    fn explain(&self, problem: &Problem, explanation: &mut Explanation) -> Result<Schedule> {
        let graph = problem.dependences().polyhedra()?;
        let components = graph.components(&problem.statement_ids());
        let parts = components
            .iter()
            .map(|component| schedule(problem, component, &graph.among(component), explanation));
        Ok(Schedule::sequence(parts.collect::<Result<Vec<_>>>()?))
    }
}

/// `None` in place of the error by which a scheduler gives up.
fn attempt(outcome: Result<Schedule>) -> Result<Option<Schedule>> {
    match outcome {
        Err(Error::Unsupported(_)) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn schedule(
    problem: &Problem,
    statements: &[StatementId],
    graph: &Graph,
    explanation: &mut Explanation,
) -> Result<Schedule> {
    let mut best = Greedy {
        problem,
        explanation,
    }
    .schedule(statements, graph, 0);
    let mut depth = attempt(best.clone())?.map_or(usize::MAX, |whole| whole.depth());
    let mut pieces: Vec<Piece> = statements
        .iter()
        .map(|&id| (id, problem.statements()[id].domain.clone()))
        .collect();
    for _ in 0..MAX_ROUNDS {
        let finer = cut(&pieces, graph)?;
        if depth == 0 || finer.len() == pieces.len() || finer.len() > MAX_PIECES {
            break;
        }
        pieces = finer;
        let split = problem.split(&pieces)?;
        let title = format!("pieces of {}", problem.names(statements));
        explanation.add(title, || {
            split
                .statements()
                .iter()
                .map(|piece| piece.domain.to_text())
                .collect()
        })?;
        let (ids, edges) = (split.statement_ids(), split.dependences().polyhedra()?);
        if let Some(found) = attempt(
            Greedy {
                problem: &split,
                explanation,
            }
            .schedule(&ids, &edges, 0),
        )? && found.depth() < depth
        {
            depth = found.depth();
            let rows = found
                .rows(&split)?
                .iter()
                .map(|row| join(problem, row, &pieces))
                .collect::<Result<Vec<_>>>()?;
            best = Ok(Schedule::nest(rows, Schedule::Leaf(statements.to_vec())));
        }
    }
    best
}

/// Cuts each piece along the images of the others. A uniform edge within a statement would only peel off its border.
fn cut(pieces: &[Piece], graph: &Graph) -> Result<Vec<Piece>> {
    let mut finer = pieces.to_vec();
    for edge in graph.edges() {
        if edge.source == edge.sink && edge.distance()?.is_some() {
            continue;
        }
        for (_, source) in pieces.iter().filter(|(id, _)| *id == edge.source) {
            let image = source.apply(&edge.relation)?;
            for position in 0..finer.len() {
                let (id, piece) = &finer[position];
                if *id != edge.sink || finer.len() > MAX_PIECES {
                    continue;
                }
                let (outside, inside) = (piece.subtract(&image)?, piece.intersect(&image)?);
                if !outside.is_empty()? && !inside.is_empty()? {
                    finer[position].1 = outside.coalesce()?;
                    finer.push((edge.sink, inside.coalesce()?));
                }
            }
        }
    }
    Ok(finer)
}

/// The row of the whole statements that agrees with `row` on each of their `pieces`.
fn join(problem: &Problem, row: &Row, pieces: &[Piece]) -> Result<Row> {
    let mut joined = Row::new();
    for (time, (id, piece)) in row.values().zip(pieces) {
        let statement = &problem.statements()[*id];
        let part = time
            .to_map()?
            .renamed_input(&statement.name)?
            .output(0)?
            .intersect_domain(piece)?;
        let others = joined
            .remove(id)
            .map_or_else(|| PwAff::nowhere(&piece.space()?), Ok)?;
        joined.insert(*id, others.joined(&part)?);
    }
    joined
        .into_iter()
        .map(|(id, time)| Ok((id, time.gist(&problem.statements()[id].domain)?)))
        .collect()
}
