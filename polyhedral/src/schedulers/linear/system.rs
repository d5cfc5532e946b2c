//! The linear constraints that make one row of time causal.

use crate::isl::{Dim, PwAff};
use crate::schedulers::polyhedron::{delay, difference};
use crate::schedulers::{Explanation, Form, Polyhedron, Program};
use crate::{Dependence, Problem, Result, Row, StatementId};

/// All affine times that are nowhere negative and give every edge a delay of 1 or more.
///
/// A statement's time is a sum of the faces of its domain, each times an unknown μ. Each edge adds the equations by
/// which its delay less 1 is such a sum too, with unknowns λ.
pub struct System<'a> {
    pub(super) problem: &'a Problem,
    pub(super) program: Program,
    pub(super) domains: Vec<Polyhedron>,
    pub(super) explanation: &'a mut Explanation,
    times: Vec<Vec<Form>>,
    edges: Vec<Dependence>,
    params: usize,
    /// How many sets of multipliers objectives have added.
    bounds: usize,
}

impl<'a> System<'a> {
    /// The system of `edges`, each of which comes with its number in the problem's graph.
    pub(super) fn new(
        problem: &'a Problem,
        edges: Vec<(usize, Dependence)>,
        explanation: &'a mut Explanation,
    ) -> Result<Self> {
        let (mut program, params) = (Program::default(), problem.context().dim(Dim::Param)?);
        let (mut domains, mut times) = (Vec::new(), Vec::new());
        for (id, statement) in problem.statements().iter().enumerate() {
            let (domain, multiplier) = (
                Polyhedron::of_statement(problem, id)?,
                format!("μ{}", statement.name),
            );
            program.note(format!(
                "θ({}) = {}",
                statement.name,
                domain.combination_text(&multiplier)
            ));
            times.push(domain.combination(&multiplier, &mut program));
            domains.push(domain);
        }
        for (number, edge) in &edges {
            program.note(format!(
                "e{number}, {}, has a delay of 1 or more:",
                problem.edge_name(edge)
            ));
            let slack = difference(
                &delay(&times[edge.source], &times[edge.sink], params),
                &[1.into()],
            );
            for polyhedron in Polyhedron::of_edge(problem, edge)? {
                polyhedron.require_nonnegative(&slack, &format!("λe{number}"), &mut program);
            }
        }
        let edges = edges.into_iter().map(|(_, edge)| edge).collect();
        Ok(Self {
            problem,
            program,
            domains,
            explanation,
            times,
            edges,
            params,
            bounds: 0,
        })
    }

    /// What is being scheduled.
    pub fn problem(&self) -> &'a Problem {
        self.problem
    }

    /// The edges, each one polyhedron.
    pub fn edges(&self) -> &[Dependence] {
        &self.edges
    }

    /// The constraints so far, to which an objective may add.
    pub fn program(&mut self) -> &mut Program {
        &mut self.program
    }

    /// A statement's time: the constant, then the coefficients of the parameters and of its iterators.
    pub fn time(&self, statement: StatementId) -> &[Form] {
        &self.times[statement]
    }

    /// Requires that no instance of `statement` runs later than `bound`: a constant, and then any coefficients of the
    /// parameters.
    pub fn bound_time(&mut self, statement: StatementId, bound: &[Form]) {
        let (multiplier, name) = (
            self.next_multiplier(),
            &self.problem.statements()[statement].name,
        );
        self.program.note(format!("the time of {name} is bounded:"));
        let slack = difference(bound, &self.times[statement]);
        self.domains[statement].require_nonnegative(&slack, &multiplier, &mut self.program);
    }

    /// Requires that no delay along the edge at `position` is more than `bound`, which is as for
    /// [`bound_time`](Self::bound_time).
    pub fn bound_delay(&mut self, position: usize, bound: &[Form]) -> Result {
        let (multiplier, edge) = (self.next_multiplier(), &self.edges[position]);
        self.program
            .note(format!("the delay of e{position} is bounded:"));
        let slack = difference(
            bound,
            &delay(
                &self.times[edge.source],
                &self.times[edge.sink],
                self.params,
            ),
        );
        for polyhedron in Polyhedron::of_edge(self.problem, edge)? {
            polyhedron.require_nonnegative(&slack, &multiplier, &mut self.program);
        }
        Ok(())
    }

    fn next_multiplier(&mut self) -> String {
        self.bounds += 1;
        format!("ν{}", self.bounds - 1)
    }

    pub(super) fn is_feasible(&self) -> Result<bool> {
        Ok(self.program.minimize_rational(&[])?.is_some())
    }

    /// The times that minimise `costs` in order, and then the multipliers μ. Rational times are rounded down, which
    /// keeps every delay at 1 or more. All are then moved together until the least constant term is 0.
    pub fn minimize(self, costs: &[Form]) -> Result<Option<Row>> {
        let solution = self.program.minimize_rational(costs)?;
        self.explanation.add("the one dimension", || {
            Ok(self.program.describe(costs, solution.as_ref()))
        })?;
        let Some(solution) = solution else {
            return Ok(None);
        };
        let rows = self
            .times
            .iter()
            .map(|time| solution.numerators(time))
            .collect::<Result<Vec<_>>>()?;
        let origin = rows
            .iter()
            .map(|row| row[0].div_euclid(solution.denominator()))
            .min()
            .unwrap_or(0);
        let time = |(id, row): (StatementId, &Vec<i64>)| {
            let exact = PwAff::of_row(&self.problem.statements()[id].domain.space()?, row)?;
            Ok((
                id,
                exact
                    .divided_by(solution.denominator())?
                    .floor()?
                    .plus(-origin)?,
            ))
        };
        rows.iter()
            .enumerate()
            .map(time)
            .collect::<Result<_>>()
            .map(Some)
    }
}
