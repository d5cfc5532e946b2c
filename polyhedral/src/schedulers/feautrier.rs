//! Feautrier's greedy multi-dimensional scheduler.

use super::polyhedron::difference;
use super::prototype::Prototype;
use super::{Explanation, Form, Polyhedron, Program, Scheduler};
use crate::{Error, Graph, Problem, Result, Row, Schedule, StatementId};

/// Finds the most parallelism: each dimension of time satisfies as many dependences as an affine function can, and
/// whatever has the same time in all of them is independent.
pub struct Feautrier;

impl Scheduler for Feautrier {
    fn schedule(&self, problem: &Problem) -> Result<Schedule> {
        self.explain(problem, &mut Explanation::default())
    }

    fn explain(&self, problem: &Problem, explanation: &mut Explanation) -> Result<Schedule> {
        Greedy {
            problem,
            explanation,
        }
        .schedule(
            &problem.statement_ids(),
            &problem.dependences().polyhedra()?,
            0,
        )
    }
}

pub(super) struct Greedy<'a> {
    pub(super) problem: &'a Problem,
    pub(super) explanation: &'a mut Explanation,
}

impl Greedy<'_> {
    /// Orders the strongly connected components, and gives each a row and a schedule for what that row leaves open.
    /// There are `depth` loops around them.
    pub(super) fn schedule(
        &mut self,
        statements: &[StatementId],
        graph: &Graph,
        depth: usize,
    ) -> Result<Schedule> {
        if graph.edges().is_empty() {
            return Ok(Schedule::Leaf(statements.to_vec()));
        }
        let mut parts = Vec::new();
        for component in graph.components(statements) {
            let graph = graph.among(&component);
            parts.push(if graph.edges().is_empty() {
                Schedule::Leaf(component)
            } else {
                let row = self.next_row(&component, &graph, depth)?;
                let body = self.schedule(&component, &graph.inside(&row)?, depth + 1)?;
                Schedule::Loop(row, Box::new(body))
            });
        }
        Ok(Schedule::sequence(parts))
    }

    /// The next row for a strongly connected component.
    ///
    /// Where loops have constant bounds, one row such as `48i + j` can count through a whole nest. That saves no time
    /// and makes slow code, so upper bounds are at first left out, as if they were parameters.
    fn next_row(&mut self, statements: &[StatementId], graph: &Graph, depth: usize) -> Result<Row> {
        for with_upper_bounds in [false, true] {
            if let Some(row) = self.greediest_row(statements, graph, depth, with_upper_bounds)? {
                return Ok(row);
            }
        }
        let names = self.problem.names(statements);
        Err(Error::Unsupported(format!(
            "no affine function satisfies a dependence among {names}"
        )))
    }

    /// The row that reverses no edge and satisfies the most, if that is any. Of those it takes one with the least
    /// coefficients.
    fn greediest_row(
        &mut self,
        statements: &[StatementId],
        graph: &Graph,
        depth: usize,
        with_upper_bounds: bool,
    ) -> Result<Option<Row>> {
        let problem = self.problem;
        let mut program = Program::default();
        let delays: Vec<Form> = (0..graph.edges().len())
            .map(|at| program.unknown(format!("δ{at}")))
            .collect();
        let times = Prototype::new(&mut program, problem, statements)?;
        // Sums and multiples of legal rows are legal, so at the optimum a delay is 1 if any row can make it so.
        for (edge, delay) in graph.edges().iter().zip(&delays) {
            program.note(format!(
                "{} has a delay of {} or more:",
                problem.edge_name(edge),
                program.text(delay)
            ));
            program.require_nonnegative(Form::from(1) - delay);
            let slack = difference(&times.delay(edge), std::slice::from_ref(delay));
            for mut polyhedron in Polyhedron::of_edge(problem, edge)? {
                polyhedron
                    .constraints
                    .inequalities
                    .retain(|row| with_upper_bounds || !is_upper_bound(row));
                polyhedron.require_nonnegative_eliminated(&[&slack], &mut program)?;
            }
        }
        let unsatisfied: Form = delays.iter().map(|delay| Form::from(1) - delay).sum();
        let objectives = [&[unsatisfied.clone()][..], &times.simplicity()].concat();
        let solution = program.minimize(&objectives)?;
        let title = format!("loop {depth} of {}", problem.names(statements));
        self.explanation.add(title, || {
            Ok(program.describe(&objectives, solution.as_ref()))
        })?;
        match solution {
            Some(solution) if solution.numerator(&unsatisfied)? < delays.len() as i64 => {
                times.solved(problem, &solution).map(Some)
            }
            _ => Ok(None),
        }
    }
}

/// Whether `inequality` bounds one variable from above by a positive constant.
fn is_upper_bound(inequality: &[i64]) -> bool {
    let mut factors = inequality[1..].iter().filter(|&&factor| factor != 0);
    inequality[0] > 0
        && factors.next().is_some_and(|&factor| factor < 0)
        && factors.next().is_none()
}
