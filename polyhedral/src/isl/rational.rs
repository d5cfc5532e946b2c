//! Linear programs over the rationals, with or without parameters.

use super::binding::{Dim, methods, textual};
use super::{BasicSet, Constraints};
use crate::{Error, Result};

textual! {
    BasicSet = isl_basic_set_read_from_str, isl_basic_set_to_str;
}

methods! {
    impl BasicSet {
        fn add_dims(kind: Dim, count: usize) -> BasicSet = take isl_basic_set_add_dims;
        pub(super) fn intersect(other: &BasicSet) -> BasicSet = take isl_basic_set_intersect;
    }
}

/// An affine function of a program's parameters, over a positive denominator.
pub(crate) struct Quotient {
    /// The constant, then the coefficient of each parameter.
    pub(crate) numerator: Vec<i64>,
    pub(crate) denominator: i64,
}

/// Values of the parameters for which the solution has one form.
pub(crate) struct Chamber {
    pub(crate) conditions: Constraints,
    /// The value of each variable that is not a parameter.
    pub(crate) values: Vec<Quotient>,
}

impl Constraints {
    /// The lexicographically least rational solution, wherever there is one. The first variables
    /// are parameters, which range over the integer points of `context`.
    pub(crate) fn rational_lexmin(&self, context: &Self) -> Result<Vec<Chamber>> {
        super::budget::check_affordable(
            self.equalities.len() + self.inequalities.len(),
            self.variables,
        )?;
        let params = context.variables;
        let unknowns = self.variables - params;
        // isl rounds constants as it builds a set, so they go in as multiples of a last variable,
        // which is then set to 1 in a set that is known to be rational.
        let homogeneous = |row: &Vec<i64>| {
            let mut moved = row.clone();
            moved.resize(self.variables + 1, 0);
            moved.push(row[0]);
            moved[0] = 0;
            moved
        };
        let variables = self.variables + 1;
        let cone = Self {
            variables,
            equalities: self.equalities.iter().map(homogeneous).collect(),
            inequalities: self.inequalities.iter().map(homogeneous).collect(),
        };
        let is_one = [vec![-1], vec![0; self.variables], vec![1]].concat();
        let unit = Self {
            variables,
            equalities: vec![is_one],
            inequalities: Vec::new(),
        };
        let all = BasicSet::parse("{ rat: [] }")?
            .add_dims(Dim::Param, params)?
            .add_dims(Dim::Out, unknowns + 1)?;
        let set = all
            .intersect(&unit.to_set_with_params(params)?)?
            .intersect(&cone.to_set_with_params(params)?)?;
        let least = set.partial_lexmin(&context.to_set_with_params(params)?.params()?)?;
        least
            .basic_sets()?
            .iter()
            .map(|part| Self::of(part)?.into_chamber(params, unknowns))
            .collect()
    }

    /// Reads a solution, in which isl has given each unknown one equality.
    fn into_chamber(mut self, params: usize, unknowns: usize) -> Result<Chamber> {
        let values = (params + 1..=params + unknowns)
            .map(|column| self.value_of(column, params))
            .collect::<Result<_>>()?;
        // What remains are the rows that are about the parameters alone.
        for rows in [&mut self.equalities, &mut self.inequalities] {
            rows.retain(|row| row[params + 1..].iter().all(|&factor| factor == 0));
            for row in rows {
                row.truncate(params + 1);
            }
        }
        Ok(Chamber {
            conditions: Self {
                variables: params,
                ..self
            },
            values,
        })
    }

    /// The unknown in `column`, from the equality in which it is the only one.
    fn value_of(&self, column: usize, params: usize) -> Result<Quotient> {
        let has_only_it =
            |row: &&Vec<i64>| (params + 1..row.len()).all(|at| (row[at] != 0) == (at == column));
        let Some(row) = self.equalities.iter().find(has_only_it) else {
            return Err(Error::Solver(
                "a linear program has no single solution".to_owned(),
            ));
        };
        let sign = row[column].signum();
        Ok(Quotient {
            numerator: row[..=params].iter().map(|factor| -factor * sign).collect(),
            denominator: row[column].abs(),
        })
    }
}
