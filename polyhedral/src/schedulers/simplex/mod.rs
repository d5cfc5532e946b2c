//! The lexicographic dual simplex method with Gomory's cuts, in exact arithmetic.
//!
//! isl has one too, but it counts a pivot as one operation however long the numbers have grown, so
//! no budget bounds its time. It also finds the optimum anew after each constraint, which can take
//! minutes where this takes milliseconds.

mod number;
mod tableau;

use num_bigint::BigInt;
use num_integer::Integer;

use self::number::{Number, Stop};
use self::tableau::Tableau;
use super::form::Form;
use super::program::Solution;
use crate::Result;
use crate::isl::charge;

/// How many updates an entry of a new tableau is charged as, so that a budget also bounds memory.
const SETUP_PER_ENTRY: u128 = 16;

/// What the unknowns range over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Domain {
    Integers,
    Rationals,
}

/// A program with inequalities only, over unknowns that are not negative.
pub(super) struct StandardForm<'a> {
    pub(super) unknowns: usize,
    /// Forms that must not be negative.
    pub(super) constraints: Vec<Form>,
    /// Minimised in order, and after them each unknown.
    pub(super) objectives: &'a [Form],
    pub(super) domain: Domain,
}

impl StandardForm<'_> {
    /// The one least solution, if there is any.
    pub(super) fn solve(mut self) -> Result<Option<Solution>> {
        let entries = self.unknowns as u128 * (self.unknowns + self.objectives.len()) as u128;
        charge(SETUP_PER_ENTRY * entries)?;
        let terms: usize = self.constraints.iter().map(|form| form.terms.len()).sum();
        charge(SETUP_PER_ENTRY * terms as u128)?;
        self.constraints
            .extend((0..self.unknowns).map(Form::of_unknown));
        if self.domain == Domain::Integers {
            for constraint in &mut self.constraints {
                tighten(constraint);
            }
        }
        // The first constraint that is broken enters, and small ones keep the numbers short.
        self.constraints.sort_by_cached_key(size);

        let mut outcome = self.solve_in::<i128>();
        if let Err(Stop::Overflow) = outcome {
            outcome = self.solve_in::<BigInt>();
        }
        match outcome {
            Ok(solution) => Ok(solution),
            Err(Stop::Failed(error)) => Err(error),
            Err(Stop::Overflow) => unreachable!("long integers do not overflow"),
        }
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

/// The sum of the magnitudes of its factors.
fn size(form: &Form) -> u128 {
    let magnitudes = form.terms.values().map(|factor| factor.unsigned_abs());
    magnitudes.fold(0, u128::saturating_add)
}

/// Moves the constraint `form >= 0` inwards until it touches integer points, which saves cuts.
fn tighten(form: &mut Form) {
    let common = form
        .terms
        .values()
        .fold(0, |common: i128, factor| common.gcd(factor))
        .max(1);
    for factor in form.terms.values_mut() {
        *factor /= common;
    }
    form.constant = form.constant.div_euclid(common);
}

#[cfg(test)]
mod tests;
