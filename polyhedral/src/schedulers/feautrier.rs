//! Feautrier's greedy multi-dimensional scheduler.

use std::collections::BTreeMap;

use super::{Form, Program, Scheduler, nonnegative_forms};
use crate::isl::{Constraints, Dim, PwAff, Space};
use crate::{Dependence, Error, Graph, Problem, Result, Row, Schedule, StatementId};

/// Finds the most parallelism: each dimension of time satisfies as many dependences as an affine function can, and
/// whatever has the same time in all of them is independent.
pub struct Feautrier;

impl Scheduler for Feautrier {
    fn schedule(&self, problem: &Problem) -> Result<Schedule> {
        let mut polyhedra = Vec::new();
        for edge in problem.dependences().edges() {
            for part in edge.relation.basic_maps()? {
                polyhedra.push(Dependence { relation: part.to_map()?, ..*edge });
            }
        }
        schedule(problem, &problem.statement_ids(), &Graph::new(polyhedra)?)
    }
}

/// Orders the strongly connected components, and gives each a row and a schedule for what that row leaves open.
fn schedule(problem: &Problem, statements: &[StatementId], graph: &Graph) -> Result<Schedule> {
    if graph.edges().is_empty() {
        return Ok(Schedule::Leaf(statements.to_vec()));
    }
    let mut parts = Vec::new();
    for component in graph.components(statements) {
        let graph = graph.among(&component);
        parts.push(if graph.edges().is_empty() {
            Schedule::Leaf(component)
        } else {
            let row = next_row(problem, &component, &graph)?;
            let body = schedule(problem, &component, &graph.inside(&row)?)?;
            Schedule::Loop(row, Box::new(body))
        });
    }
    Ok(Schedule::sequence(parts))
}

/// The next row for a strongly connected component.
///
/// Where loops have constant bounds, one row such as `48i + j` can count through a whole nest. That saves no time and
/// makes slow code, so upper bounds are at first left out, as if they were parameters.
fn next_row(problem: &Problem, statements: &[StatementId], graph: &Graph) -> Result<Row> {
    for with_upper_bounds in [false, true] {
        if let Some(row) = greediest_row(problem, statements, graph, with_upper_bounds)? {
            return Ok(row);
        }
    }
    let names: Vec<&str> = statements.iter().map(|&id| problem.statements()[id].name.as_str()).collect();
    Err(Error::Unsupported(format!("no affine function satisfies a dependence among {}", names.join(", "))))
}

/// Whether `inequality` bounds one variable from above by a positive constant.
fn is_upper_bound(inequality: &[i64]) -> bool {
    let mut factors = inequality[1..].iter().filter(|&&factor| factor != 0);
    inequality[0] > 0 && factors.next().is_some_and(|&factor| factor < 0) && factors.next().is_none()
}

/// The row that reverses no edge and satisfies the most, if that is any. Of those it takes one with the least
/// coefficients.
fn greediest_row(
    problem: &Problem,
    statements: &[StatementId],
    graph: &Graph,
    with_upper_bounds: bool,
) -> Result<Option<Row>> {
    let params = problem.context().space()?;
    let mut program = Program::default();
    let delays: Vec<Form> = graph.edges().iter().map(|_| program.unknown()).collect();
    let mut times = BTreeMap::new();
    for &id in statements {
        times.insert(id, Prototype::new(&mut program, problem.statements()[id].domain.space()?)?);
    }
    // Sums and multiples of legal rows are legal, so at the optimum a delay is 1 if any row can make it so.
    for (edge, delay) in graph.edges().iter().zip(&delays) {
        program.require_nonnegative(Form::from(1) - delay);
        let slack = times[&edge.source].slack(&times[&edge.sink], delay);
        for part in edge.relation.align_params(&params)?.basic_maps()? {
            let mut polyhedron = Constraints::of(&part.remove_divs()?.wrap()?)?;
            polyhedron.inequalities.retain(|row| with_upper_bounds || !is_upper_bound(row));
            program.require(&nonnegative_forms(&polyhedron)?, &slack);
        }
    }
    let unsatisfied: Form = delays.iter().map(|delay| Form::from(1) - delay).sum();
    let objectives = [
        unsatisfied.clone(),
        times.values().flat_map(|time| time.params.clone()).sum(),
        times.values().map(|time| time.magnitude.clone()).sum(),
        times.values().map(|time| time.constant.clone()).sum(),
    ];
    match program.minimize(&objectives)? {
        Some(solution) if unsatisfied.value(&solution)? < delays.len() as i64 => {
            times.iter().map(|(&id, time)| Ok((id, time.solved(&solution)?))).collect::<Result<_>>().map(Some)
        }
        _ => Ok(None),
    }
}

/// A statement's time, with unknown coefficients.
///
/// Adding a constant or a parameter to every time changes no order, so only the iterators need negative coefficients.
struct Prototype {
    space: Space,
    constant: Form,
    params: Vec<Form>,
    iterators: Vec<Form>,
    /// The sum of the absolute values of `iterators`, once minimised.
    magnitude: Form,
}

impl Prototype {
    fn new(program: &mut Program, space: Space) -> Result<Self> {
        let mut magnitude = Form::default();
        let mut iterators = vec![Form::default(); space.dim(Dim::Out)?];
        // Ties then go to positive coefficients of outer iterators, as in the source.
        for coefficient in iterators.iter_mut().rev() {
            let (negative, positive) = (program.unknown(), program.unknown());
            magnitude = magnitude + &negative + &positive;
            *coefficient = positive - &negative;
        }
        let params = (0..space.dim(Dim::Param)?).map(|_| program.unknown()).collect();
        Ok(Self { space, constant: program.unknown(), params, iterators, magnitude })
    }

    /// The coefficients of `sink(y) - self(x) - delay`: its constant, then those of the parameters, `x` and `y`.
    fn slack(&self, sink: &Self, delay: &Form) -> Vec<Form> {
        let mut coefficients = vec![sink.constant.clone() - &self.constant - delay];
        coefficients.extend(sink.params.iter().zip(&self.params).map(|(later, earlier)| later.clone() - earlier));
        coefficients.extend(self.iterators.iter().map(|coefficient| coefficient * -1));
        coefficients.extend(sink.iterators.iter().cloned());
        coefficients
    }

    fn solved(&self, solution: &[i64]) -> Result<PwAff> {
        let values = |forms: &[Form]| forms.iter().map(|form| form.value(solution)).collect::<Result<Vec<_>>>();
        PwAff::linear(&self.space, self.constant.value(solution)?, &values(&self.params)?, &values(&self.iterators)?)
    }
}
