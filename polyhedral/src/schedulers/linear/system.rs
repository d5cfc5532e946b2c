//! The linear constraints that make one row of time causal.

use super::NumberedEdge;
use crate::isl::{Dim, PwAff};
use crate::schedulers::polyhedron::{delay, difference};
use crate::schedulers::{Explanation, Form, Polyhedron, Program};
use crate::{Dependence, Problem, Result, Row, StatementId};

/// All affine times that are nowhere negative and give every edge a delay of 1 or more.
///
/// A statement's time is a sum of the faces of its domain, each times an unknown μ. Each edge adds
/// the equations by which its delay less 1 is such a sum too, with unknowns λ.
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
    /// The system of some `edges` of the problem.
    pub(super) fn new(
        problem: &'a Problem,
        edges: &[NumberedEdge],
        explanation: &'a mut Explanation,
    ) -> Result<Self> {
        let params = problem.context().dim(Dim::Param)?;
        let mut program = Program::default();
        let mut domains = Vec::new();
        let mut times = Vec::new();
        for (id, statement) in problem.statements().iter().enumerate() {
            let domain = Polyhedron::of_statement(problem, id)?;
            let multiplier = format!("μ{}", statement.name);
            program.note(format!(
                "θ({}) = {}",
                statement.name,
                domain.combination_text(&multiplier)
            ));
            times.push(domain.combination(&multiplier, &mut program));
            domains.push(domain);
        }
        for NumberedEdge { number, edge } in edges {
            program.note(format!(
                "e{number}, {}, has a delay of 1 or more:",
                problem.edge_name(edge)
            ));
            let delay = delay(&times[edge.source], &times[edge.sink], params);
            let slack = difference(&delay, &[1.into()]);
            for polyhedron in Polyhedron::of_edge(problem, edge)? {
                polyhedron.require_nonnegative(&slack, &format!("λe{number}"), &mut program);
            }
        }
        let edges = edges.iter().map(|it| it.edge.clone()).collect();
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

    /// A statement's time: the constant, then the coefficients of the parameters and of its
    /// iterators.
    pub fn time(&self, statement: StatementId) -> &[Form] {
        &self.times[statement]
    }

    /// Requires that no instance of `statement` runs later than `bound`: a constant, and then any
    /// coefficients of the parameters.
    pub fn bound_time(&mut self, statement: StatementId, bound: &[Form]) {
        let multiplier = self.next_multiplier();
        let name = &self.problem.statements()[statement].name;
        self.program.note(format!("the time of {name} is bounded:"));
        let slack = difference(bound, &self.times[statement]);
        self.domains[statement].require_nonnegative(&slack, &multiplier, &mut self.program);
    }

    /// Requires that no delay along the edge at `position` is more than `bound`, which is as for
    /// [`bound_time`](Self::bound_time).
    pub fn bound_delay(&mut self, position: usize, bound: &[Form]) -> Result {
        let multiplier = self.next_multiplier();
        let edge = &self.edges[position];
        self.program
            .note(format!("the delay of e{position} is bounded:"));
        let delay = delay(
            &self.times[edge.source],
            &self.times[edge.sink],
            self.params,
        );
        let slack = difference(bound, &delay);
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

    /// The times that minimise `costs` in order, and then the multipliers μ. Rational times are
    /// rounded down, which keeps every delay at 1 or more. All are then moved together until the
    /// least constant term is 0.
    pub fn minimize(self, costs: &[Form]) -> Result<Option<Row>> {
        let solution = self.program.minimize_rational(costs)?;
        self.explanation.add("the one dimension", || {
            Ok(self.program.describe(costs, solution.as_ref()))
        })?;
        let Some(solution) = solution else {
            return Ok(None);
        };
        let denominator = solution.denominator();
        let mut numerators = Vec::new();
        for time in &self.times {
            numerators.push(solution.numerators(time)?);
        }
        let constants = numerators
            .iter()
            .map(|time| time[0].div_euclid(denominator));
        let origin = constants.min().unwrap_or(0);

        let mut row = Row::new();
        for (id, statement) in self.problem.statements().iter().enumerate() {
            let numerator = PwAff::of_row(&statement.domain.space()?, &numerators[id])?;
            let time = numerator.divided_by(denominator)?.floor()?;
            row.insert(id, time.plus(-origin)?);
        }
        Ok(Some(row))
    }
}
