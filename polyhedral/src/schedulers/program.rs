//! Integer programs with several objectives in order of importance.

use std::iter::Sum;
use std::ops::{Add, Mul, Sub};

use crate::isl::Constraints;
use crate::{Error, Result};

/// An affine function of a [`Program`]'s unknowns.
#[derive(Clone, Debug, Default)]
pub struct Form {
    /// Wider than any coefficient that isl hands over, so that sums of their products are exact.
    constant: i128,
    terms: Vec<(usize, i128)>,
}

impl Form {
    /// Its value in a solution.
    pub fn value(&self, solution: &[i64]) -> Result<i64> {
        let terms = self.terms.iter().map(|&(unknown, factor)| factor * i128::from(solution[unknown]));
        narrow(self.constant + terms.sum::<i128>())
    }

    /// The constraint row, with `skipped` more variables before the unknowns.
    fn to_row(&self, skipped: usize) -> Result<Vec<i64>> {
        let mut row = vec![self.constant];
        for &(unknown, factor) in &self.terms {
            let column = 1 + skipped + unknown;
            row.resize(row.len().max(column + 1), 0);
            row[column] += factor;
        }
        row.into_iter().map(narrow).collect()
    }
}

fn narrow(value: i128) -> Result<i64> {
    value.try_into().map_err(|_| Error::Unsupported("a coefficient does not fit in 64 bits".to_owned()))
}

impl From<i64> for Form {
    fn from(constant: i64) -> Self {
        Self { constant: constant.into(), terms: Vec::new() }
    }
}

impl Add<&Form> for Form {
    type Output = Self;

    fn add(mut self, other: &Self) -> Self {
        self.constant += other.constant;
        self.terms.extend(&other.terms);
        self
    }
}

impl Sub<&Form> for Form {
    type Output = Self;

    fn sub(self, other: &Self) -> Self {
        self + &(other * -1)
    }
}

impl Mul<i64> for &Form {
    type Output = Form;

    fn mul(self, factor: i64) -> Form {
        let factor = i128::from(factor);
        let terms = self.terms.iter().map(|&(unknown, own)| (unknown, own * factor)).collect();
        Form { constant: self.constant * factor, terms }
    }
}

impl Sum for Form {
    fn sum<I: Iterator<Item = Self>>(forms: I) -> Self {
        forms.fold(Self::default(), |sum, form| sum + &form)
    }
}

/// Constraints on integer unknowns that are not negative.
#[derive(Clone, Debug, Default)]
pub struct Program {
    unknowns: usize,
    zero: Vec<Form>,
    nonnegative: Vec<Form>,
}

impl Program {
    /// Adds an unknown. Between solutions that the objectives cannot tell apart, earlier unknowns are kept smaller.
    pub fn unknown(&mut self) -> Form {
        let form = Form { constant: 0, terms: vec![(self.unknowns, 1)] };
        self.unknowns += 1;
        self.nonnegative.push(form.clone());
        form
    }

    /// Requires `form >= 0`.
    pub fn require_nonnegative(&mut self, form: Form) {
        self.nonnegative.push(form);
    }

    /// Requires `constraints` to hold with `values` for their variables.
    pub fn require(&mut self, constraints: &Constraints, values: &[Form]) {
        let substitute = |row: &Vec<i64>| {
            let terms = row[1..].iter().zip(values).filter(|(factor, _)| **factor != 0);
            terms.map(|(&factor, value)| value * factor).sum::<Form>() + &row[0].into()
        };
        self.zero.extend(constraints.equalities.iter().map(substitute));
        self.nonnegative.extend(constraints.inequalities.iter().map(substitute));
    }

    /// The values of the unknowns that minimise the first objective, then the second, and so on; `None` if there is no
    /// solution. Every objective must be bounded below.
    pub fn minimize(&self, objectives: &[Form]) -> Result<Option<Vec<i64>>> {
        let skipped = objectives.len();
        let rows = |forms: &[Form]| forms.iter().map(|form| form.to_row(skipped)).collect::<Result<Vec<_>>>();
        let (mut equalities, mut inequalities) = (rows(&self.zero)?, rows(&self.nonnegative)?);
        inequalities.sort();
        inequalities.dedup();
        for (position, mut definition) in rows(objectives)?.into_iter().enumerate() {
            definition.resize(definition.len().max(1 + skipped), 0);
            definition[1 + position] = -1;
            equalities.push(definition);
        }
        let least = Constraints { variables: skipped + self.unknowns, equalities, inequalities }.lexmin()?;
        Ok(least.map(|mut values| values.split_off(skipped)))
    }
}
