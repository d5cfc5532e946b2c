//! Rows of time whose integer coefficients are unknown.

use std::collections::BTreeMap;

use super::polyhedron::delay;
use super::{Form, Program, Solution};
use crate::isl::{Dim, PwAff};
use crate::{Dependence, Problem, Result, Row, StatementId};

/// An affine function for each of some statements.
///
/// Adding a constant or a parameter to every time changes no order, so only the iterators need negative coefficients.
pub(super) struct Prototype {
    params: usize,
    /// The constant, then the coefficients of the parameters and of the iterators.
    times: BTreeMap<StatementId, Vec<Form>>,
    /// The absolute value of each coefficient of an iterator, once minimised.
    pub(super) magnitudes: Vec<Form>,
}

impl Prototype {
    pub(super) fn new(
        program: &mut Program,
        problem: &Problem,
        statements: &[StatementId],
    ) -> Result<Self> {
        let params = problem.parameter_names()?;
        let (mut times, mut magnitudes) = (BTreeMap::new(), Vec::new());
        for &id in statements {
            let statement = &problem.statements()[id];
            let name = |variable: &str| format!("{}.{variable}", statement.name);
            let mut iterators = Vec::new();
            // Ties then go to positive coefficients of outer iterators, as in the source.
            for iterator in statement.iterator_names()?.iter().rev() {
                let (coefficient, magnitude) = program.signed_unknown(&name(iterator));
                iterators.insert(0, coefficient);
                magnitudes.push(magnitude);
            }
            let params = params
                .iter()
                .map(|param| program.unknown(name(param)))
                .collect();
            times.insert(
                id,
                [vec![program.unknown(name("1"))], params, iterators].concat(),
            );
        }
        Ok(Self {
            params: problem.context().dim(Dim::Param)?,
            times,
            magnitudes,
        })
    }

    pub(super) fn delay(&self, edge: &Dependence) -> Vec<Form> {
        delay(
            &self.times[&edge.source],
            &self.times[&edge.sink],
            self.params,
        )
    }

    /// The coefficients of a statement's iterators.
    pub(super) fn iterators(&self, id: StatementId) -> &[Form] {
        &self.times[&id][1 + self.params..]
    }

    /// The objectives that make a row simple: small coefficients of parameters, then of iterators, then constants.
    pub(super) fn simplicity(&self) -> [Form; 3] {
        [
            self.times
                .values()
                .flat_map(|time| time[1..=self.params].to_vec())
                .sum(),
            self.magnitudes.iter().cloned().sum(),
            self.times.values().map(|time| time[0].clone()).sum(),
        ]
    }

    pub(super) fn solved(&self, problem: &Problem, solution: &Solution) -> Result<Row> {
        let time = |id: StatementId, time| {
            PwAff::of_row(
                &problem.statements()[id].domain.space()?,
                &solution.numerators(time)?,
            )
        };
        self.times
            .iter()
            .map(|(&id, forms)| Ok((id, time(id, forms)?)))
            .collect()
    }
}
