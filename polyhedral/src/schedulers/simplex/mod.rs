//! The lexicographic dual simplex method with Gomory's cuts, in exact arithmetic.
//!
//! isl has one too, but it counts a pivot as one operation however long the numbers have grown, so no budget bounds its
//! time. It also finds the optimum anew after each constraint, which can take minutes where this takes milliseconds.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{CheckedAdd, CheckedMul, CheckedSub, Signed, ToPrimitive};

use super::form::{Form, narrow};
use super::program::Solution;
use crate::isl::charge;
use crate::{Error, Result};

/// How many updates an entry of a new tableau is charged as, so that a budget also bounds memory.
const SETUP_PER_ENTRY: u128 = 16;
/// How many updates a pivot costs beside its entries, so that endless cuts in a tiny program spend a budget too.
const OVERHEAD_PER_PIVOT: usize = 100;

/// What the unknowns range over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Domain {
    Integers,
    Rationals,
}

/// A program over unknowns that are not negative.
pub(super) struct Task<'a> {
    pub(super) unknowns: usize,
    /// Forms that must not be negative.
    pub(super) constraints: Vec<Form>,
    /// Minimised in order, and after them each unknown.
    pub(super) objectives: &'a [Form],
    pub(super) domain: Domain,
}

impl Task<'_> {
    /// The one least solution, if there is any.
    pub(super) fn solve(mut self) -> Result<Option<Solution>> {
        charge(
            SETUP_PER_ENTRY
                * self.unknowns as u128
                * (self.unknowns + self.objectives.len()) as u128,
        )?;
        let terms: usize = self.constraints.iter().map(|form| form.terms.len()).sum();
        charge(SETUP_PER_ENTRY * terms as u128)?;
        self.constraints
            .extend((0..self.unknowns).map(Form::of_unknown));
        if self.domain == Domain::Integers {
            self.constraints.iter_mut().for_each(tighten);
        }
        // The first constraint that is broken enters, and small ones keep the numbers short.
        let size = |form: &Form| {
            form.terms
                .values()
                .map(|factor| factor.unsigned_abs())
                .fold(0, u128::saturating_add)
        };
        self.constraints.sort_by_cached_key(size);
        match self.solve_in::<i128>() {
            Err(Stop::Overflow) => self.solve_in::<BigInt>(),
            outcome => outcome,
        }
        .map_err(|stop| match stop {
            Stop::Failed(error) => error,
            Stop::Overflow => unreachable!("long integers do not overflow"),
        })
    }

    fn solve_in<N: Number>(&self) -> Result<Option<Solution>, Stop> {
        let mut tableau = Tableau::<N>::new(self)?;
        while let Some(row) = tableau.next_row(self)? {
            let Some(edge) = tableau.least_edge(&row)? else {
                return Ok(None);
            };
            tableau.pivot(&row, edge)?;
        }
        Ok(Some(tableau.solution()?))
    }
}

/// Moves the constraint `form >= 0` inwards until it touches integer points, which saves cuts.
fn tighten(form: &mut Form) {
    let common = form
        .terms
        .values()
        .fold(0, |common: i128, factor| common.gcd(factor))
        .max(1);
    form.terms.values_mut().for_each(|factor| *factor /= common);
    form.constant = form.constant.div_euclid(common);
}

enum Stop {
    /// The numbers have outgrown their type.
    Overflow,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

trait Number:
    Integer + Signed + CheckedAdd + CheckedSub + CheckedMul + ToPrimitive + From<i128> + Clone
{
    /// About how many machine-sized updates one with numbers of this length takes.
    fn cost(&self) -> usize;

    fn times(&self, other: &Self) -> Result<Self, Stop> {
        self.checked_mul(other).ok_or(Stop::Overflow)
    }

    /// `a * b - c * d`, whose negative can be held too.
    fn cross(a: &Self, b: &Self, c: &Self, d: &Self) -> Result<Self, Stop> {
        let difference = a.times(b)?.checked_sub(&c.times(d)?);
        difference
            .filter(|number| Self::zero().checked_sub(number).is_some())
            .ok_or(Stop::Overflow)
    }
}

impl Number for i128 {
    fn cost(&self) -> usize {
        1
    }
}

impl Number for BigInt {
    fn cost(&self) -> usize {
        const ALLOCATING: usize = 16;
        ALLOCATING + (self.bits() as usize / 32).pow(2)
    }
}

/// The values of the objectives and then of the unknowns, over one positive denominator.
struct Column<N> {
    entries: Vec<N>,
    denominator: N,
}

impl<N: Number> Column<N> {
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
        for number in self
            .entries
            .iter_mut()
            .chain([&mut self.denominator])
            .filter(|number| !number.is_zero())
        {
            *number = number.clone() / common.clone();
        }
    }
}

/// The column that is multiplied by a number M, greater than any other.
const FAR: usize = 0;
/// The column that is added as it is.
const NEAR: usize = 1;
/// The first of the columns that are multiplied by a constraint's slack.
const EDGES: usize = 2;

/// A cone that holds every solution: the corner `M · FAR + NEAR`, and edges that are lexicographically positive. So no
/// solution is less than the corner, and each pivot moves it up to a constraint that it breaks.
///
/// A row is an affine function on the cone, with an entry for each column, over that column's denominator.
struct Tableau<N> {
    columns: Vec<Column<N>>,
    objectives: usize,
}

impl<N: Number> Tableau<N> {
    fn new(task: &Task) -> Result<Self, Stop> {
        let objectives = task.objectives.len();
        let column = |part: &dyn Fn(&Form) -> i128| {
            let mut entries: Vec<N> = task
                .objectives
                .iter()
                .map(|objective| part(objective).into())
                .collect();
            entries.resize(objectives + task.unknowns, N::zero());
            Column {
                entries,
                denominator: N::one(),
            }
        };
        let mut columns = vec![column(&|_| 0), column(&|form| form.constant)];
        for unknown in 0..task.unknowns {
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
        if let Some(edge) = least.filter(|&at| entries(at) < entries(FAR)) {
            tableau.pivot(
                &[vec![N::one(), N::zero()], vec![-N::one(); task.unknowns]].concat(),
                edge,
            )?;
        }
        Ok(tableau)
    }

    /// The entry of `form`'s row in one column.
    fn entry(&self, form: &Form, at: usize) -> Result<N, Stop> {
        let Column {
            entries,
            denominator,
        } = &self.columns[at];
        let constant = if at == NEAR {
            denominator.times(&form.constant.into())?
        } else {
            N::zero()
        };
        form.terms
            .iter()
            .try_fold(constant, |sum, (unknown, &factor)| {
                N::cross(
                    &entries[self.objectives + unknown],
                    &factor.into(),
                    &sum,
                    &-N::one(),
                )
            })
    }

    /// A row that must not be negative, but is at the corner.
    fn next_row(&self, task: &Task) -> Result<Option<Vec<N>>, Stop> {
        let (near, mut terms) = (&self.columns[NEAR], 0);
        let is_far = self.columns[FAR]
            .entries
            .iter()
            .any(|entry| !entry.is_zero());
        for form in &task.constraints {
            terms += form.terms.len();
            let far = if is_far {
                self.entry(form, FAR)?
            } else {
                N::zero()
            };
            if far.is_negative() || far.is_zero() && self.entry(form, NEAR)?.is_negative() {
                charge(
                    ((terms + form.terms.len() * self.columns.len()) * near.denominator.cost())
                        as u128,
                )?;
                return (0..self.columns.len())
                    .map(|at| self.entry(form, at))
                    .collect::<Result<_, _>>()
                    .map(Some);
            }
        }
        charge((terms * near.denominator.cost()) as u128)?;
        if is_far {
            return Err(Error::Unsupported("an objective has no least value".to_owned()).into());
        }
        let fractional = near
            .entries
            .iter()
            .position(|entry| !entry.is_multiple_of(&near.denominator));
        Ok(fractional
            .filter(|_| task.domain == Domain::Integers)
            .map(|position| self.cut(position)))
    }

    /// For the value at `position` to be whole, the fractions along the edges must make up what the corner lacks.
    fn cut(&self, position: usize) -> Vec<N> {
        let fraction = |column: &Column<N>| column.entries[position].mod_floor(&column.denominator);
        let mut row: Vec<N> = self.columns.iter().map(fraction).collect();
        row[NEAR] = row[NEAR].clone() - self.columns[NEAR].denominator.clone();
        row
    }

    /// Of the edges that raise `row`, the one that costs least for it.
    fn least_edge(&self, row: &[N]) -> Result<Option<usize>, Stop> {
        let mut rising = (EDGES..row.len()).filter(|&at| row[at].is_positive());
        let Some(mut least) = rising.next() else {
            return Ok(None);
        };
        for edge in rising {
            let pairs = self.columns[edge]
                .entries
                .iter()
                .zip(&self.columns[least].entries);
            for (own, other) in pairs.filter(|(own, other)| !own.is_zero() || !other.is_zero()) {
                match own.times(&row[least])?.cmp(&other.times(&row[edge])?) {
                    Ordering::Equal => continue,
                    Ordering::Less => least = edge,
                    Ordering::Greater => {}
                }
                break;
            }
        }
        Ok(Some(least))
    }

    /// Makes `row` the slack of `edge`, and zero in every other column.
    fn pivot(&mut self, row: &[N], edge: usize) -> Result<(), Stop> {
        let (sign, scale) = (row[edge].signum(), row[edge].abs());
        let along = self.columns[edge]
            .entries
            .iter()
            .map(|entry| entry.times(&sign))
            .collect::<Result<Vec<N>, _>>()?;
        let mut work = OVERHEAD_PER_PIVOT;
        for (column, factor) in self
            .columns
            .iter_mut()
            .zip(row)
            .filter(|(_, factor)| !factor.is_zero())
        {
            for (entry, step) in column.entries.iter_mut().zip(&along) {
                if !step.is_zero() || !entry.is_zero() && !scale.is_one() {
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

    fn solution(&self) -> Result<Solution> {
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

#[cfg(test)]
mod tests;
