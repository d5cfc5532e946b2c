//! The simplex tableau, in columns: finding a broken constraint, choosing an edge, and pivoting.

use std::cmp::Ordering;

use super::number::{Number, Stop};
use super::{Domain, StandardForm};
use crate::isl::charge;
use crate::schedulers::form::{Form, narrow};
use crate::schedulers::program::Solution;
use crate::{Error, Result};

/// How many updates a pivot costs beside its entries, so that endless cuts in a tiny program spend
/// a budget too.
const OVERHEAD_PER_PIVOT: usize = 100;

/// The values of the objectives and then of the unknowns, over one positive denominator.
struct Column<N> {
    entries: Vec<N>,
    denominator: N,
}

impl<N: Number> Column<N> {
    /// Cancels the factor that the entries and the denominator share.
    fn reduce(&mut self) {
        let mut common = self.denominator.clone();
        for entry in &self.entries {
            if common.is_one() {
                return;
            }
            if !entry.is_zero() && !entry.is_multiple_of(&common) {
                common = common.gcd(&entry.mod_floor(&common));
            }
        }
        for entry in &mut self.entries {
            if !entry.is_zero() {
                *entry = entry.clone() / common.clone();
            }
        }
        self.denominator = self.denominator.clone() / common;
    }
}

/// The column that is multiplied by a number M, greater than any other.
const FAR: usize = 0;
/// The column that is added as it is.
const NEAR: usize = 1;
/// The first of the columns that are multiplied by a constraint's slack.
const EDGES: usize = 2;

/// A cone that holds every solution: the corner `M · FAR + NEAR`, and edges that are
/// lexicographically positive. So no solution is less than the corner, and each pivot moves it up
/// to a constraint that it breaks.
///
/// A row is an affine function on the cone, with an entry for each column, over that column's
/// denominator.
pub(super) struct Tableau<N> {
    columns: Vec<Column<N>>,
    objectives: usize,
}

impl<N: Number> Tableau<N> {
    pub(super) fn new(program: &StandardForm) -> Result<Self, Stop> {
        let objectives = program.objectives.len();
        let column = |part: &dyn Fn(&Form) -> i128| {
            let mut entries: Vec<N> = program
                .objectives
                .iter()
                .map(|objective| part(objective).into())
                .collect();
            entries.resize(objectives + program.unknowns, N::zero());
            Column {
                entries,
                denominator: N::one(),
            }
        };
        let mut columns = vec![column(&|_| 0), column(&|form| form.constant)];
        for unknown in 0..program.unknowns {
            columns.push(column(&|form| form.factor(unknown)));
            columns[EDGES + unknown].entries[objectives + unknown] = N::one();
        }
        let mut tableau = Self {
            columns,
            objectives,
        };
        // Where an unknown lowers an objective, start from the best corner with `Σ unknowns <= M`.
        let entries = |at: usize| &tableau.columns[at].entries;
        let least = (EDGES..tableau.columns.len()).min_by_key(|&at| entries(at));
        if let Some(edge) = least
            && entries(edge) < entries(FAR)
        {
            let mut within_m = vec![N::one(), N::zero()];
            within_m.resize(EDGES + program.unknowns, -N::one());
            tableau.pivot(&within_m, edge)?;
        }
        Ok(tableau)
    }

    /// The entry of `form`'s row in one column.
    fn entry(&self, form: &Form, at: usize) -> Result<N, Stop> {
        let Column {
            entries,
            denominator,
        } = &self.columns[at];
        let mut sum = if at == NEAR {
            denominator.times(&form.constant.into())?
        } else {
            N::zero()
        };
        for (unknown, &factor) in &form.terms {
            let value = &entries[self.objectives + unknown];
            sum = N::cross(value, &factor.into(), &sum, &-N::one())?;
        }
        Ok(sum)
    }

    /// A row that must not be negative, but is at the corner: a broken constraint, or else a cut.
    /// Without any, the corner is the optimum.
    pub(super) fn next_row(&self, program: &StandardForm) -> Result<Option<Vec<N>>, Stop> {
        let near = &self.columns[NEAR];
        let is_far = self.columns[FAR]
            .entries
            .iter()
            .any(|entry| !entry.is_zero());
        let mut terms_read = 0;
        for form in &program.constraints {
            terms_read += form.terms.len();
            let far = if is_far {
                self.entry(form, FAR)?
            } else {
                N::zero()
            };
            let is_broken =
                far.is_negative() || (far.is_zero() && self.entry(form, NEAR)?.is_negative());
            if is_broken {
                terms_read += form.terms.len() * self.columns.len();
                charge((terms_read * near.denominator.cost()) as u128)?;
                let row = (0..self.columns.len()).map(|at| self.entry(form, at));
                return Ok(Some(row.collect::<Result<_, _>>()?));
            }
        }
        charge((terms_read * near.denominator.cost()) as u128)?;
        if is_far {
            return Err(Error::Unsupported("an objective has no least value".to_owned()).into());
        }
        if program.domain == Domain::Rationals {
            return Ok(None);
        }
        let is_fraction = |entry: &N| !entry.is_multiple_of(&near.denominator);
        let fractional = near.entries.iter().position(is_fraction);
        Ok(fractional.map(|position| self.cut(position)))
    }

    /// Gomory's cut. For the value at `position` to be whole, the fractions along the edges must
    /// make up what the corner lacks.
    fn cut(&self, position: usize) -> Vec<N> {
        let fraction = |column: &Column<N>| column.entries[position].mod_floor(&column.denominator);
        let mut row: Vec<N> = self.columns.iter().map(fraction).collect();
        row[NEAR] = row[NEAR].clone() - self.columns[NEAR].denominator.clone();
        row
    }

    /// Of the edges that raise `row`, the one that costs least for it.
    pub(super) fn least_edge(&self, row: &[N]) -> Result<Option<usize>, Stop> {
        let mut rising = (EDGES..row.len()).filter(|&at| row[at].is_positive());
        let Some(mut least) = rising.next() else {
            return Ok(None);
        };
        for edge in rising {
            if self.compare_costs(row, edge, least)? == Ordering::Less {
                least = edge;
            }
        }
        Ok(Some(least))
    }

    /// Compares two edges lexicographically, each scaled so that it raises `row` by the same
    /// amount.
    fn compare_costs(&self, row: &[N], first: usize, second: usize) -> Result<Ordering, Stop> {
        let pairs = self.columns[first]
            .entries
            .iter()
            .zip(&self.columns[second].entries);
        for (of_first, of_second) in pairs {
            if of_first.is_zero() && of_second.is_zero() {
                continue;
            }
            let order = of_first
                .times(&row[second])?
                .cmp(&of_second.times(&row[first])?);
            if order != Ordering::Equal {
                return Ok(order);
            }
        }
        Ok(Ordering::Equal)
    }

    /// Makes `row` the slack of `edge`, and zero in every other column.
    pub(super) fn pivot(&mut self, row: &[N], edge: usize) -> Result<(), Stop> {
        let sign = row[edge].signum();
        let scale = row[edge].abs();
        let along = self.columns[edge]
            .entries
            .iter()
            .map(|entry| entry.times(&sign))
            .collect::<Result<Vec<N>, _>>()?;
        let mut work = OVERHEAD_PER_PIVOT;
        for (column, factor) in self.columns.iter_mut().zip(row) {
            if factor.is_zero() {
                continue;
            }
            for (entry, step) in column.entries.iter_mut().zip(&along) {
                let changes = !step.is_zero() || (!entry.is_zero() && !scale.is_one());
                if changes {
                    *entry = N::cross(entry, &scale, factor, step)?;
                }
            }
            column.denominator = column.denominator.times(&scale)?;
            work += along.len() * column.denominator.cost();
            column.reduce();
        }
        self.columns[edge] = Column {
            entries: along,
            denominator: scale,
        };
        self.columns[edge].reduce();
        Ok(charge(work as u128)?)
    }

    pub(super) fn solution(&self) -> Result<Solution> {
        let Column {
            entries,
            denominator,
        } = &self.columns[NEAR];
        let small = |number: &N| narrow(number.to_i128().unwrap_or(i128::MAX));
        let numerators = entries[self.objectives..]
            .iter()
            .map(small)
            .collect::<Result<_>>()?;
        Ok(Solution {
            numerators,
            denominator: small(denominator)?,
        })
    }
}
