//! How slow isl's operations are on the loops of a schedule.
//!
//! The budget counts operations, but one takes far longer in a deep or steeply skewed nest. Work on
//! such a nest is [weighted](crate::isl::weighted) by this estimate.

use super::{Problem, Schedule};
use crate::Result;
use crate::isl::{Constraints, Dim};

/// Skewing stays within this, at no extra cost.
const USUAL_STEEPNESS: u64 = 4;
/// A bound with a coefficient of at least this is taken for that of a tile.
const LEAST_TILE: u64 = 8;
const MAX_WEIGHT: u64 = 50;

impl Schedule {
    /// How many ordinary operations of isl one counts as that works on the loops of this schedule.
    pub(crate) fn weight(&self, problem: &Problem) -> Result<u64> {
        // A tableau has a column for each loop, and a row for each of their bounds.
        let of_depth = ((self.depth() as u64).pow(2) / 12).max(2);
        // Undoing a row like `158i + 25j` takes many cuts, with numbers that outgrow a word.
        let steepness = self.steepness(problem.context().dim(Dim::Param)?)?;
        let of_steepness = (steepness / USUAL_STEEPNESS).saturating_pow(2).max(1);
        // A source that has been tiled, or that skips iterations, brings divisions of its own.
        let has_divisions = problem.has_strides()? || problem.has_tiles()?;
        let of_domains = if has_divisions { 3 } else { 1 };
        let weight = of_steepness.saturating_mul(of_depth * of_domains);
        Ok(weight.min(MAX_WEIGHT))
    }

    /// The greatest magnitude that two iterators' coefficients reach in one affine row.
    fn steepness(&self, params: usize) -> Result<u64> {
        let mut steepest = 0;
        match self {
            Self::Leaf(_) => {}
            Self::Loop(row, body) => {
                steepest = body.steepness(params)?;
                for time in row.values() {
                    if let Some(coefficients) = time.to_row()? {
                        let of_iterators = coefficients.into_iter().skip(1 + params);
                        steepest = steepest.max(second_largest_magnitude(of_iterators));
                    }
                }
            }
            Self::Sequence(parts) => {
                for part in parts {
                    steepest = steepest.max(part.steepness(params)?);
                }
            }
        }
        Ok(steepest)
    }
}

fn second_largest_magnitude(numbers: impl Iterator<Item = i64>) -> u64 {
    let mut magnitudes: Vec<u64> = numbers.map(i64::unsigned_abs).collect();
    magnitudes.sort_unstable();
    magnitudes.into_iter().nth_back(1).unwrap_or(0)
}

impl Problem {
    /// Whether some domain has holes, as that of a loop with a step has.
    pub(crate) fn has_strides(&self) -> Result<bool> {
        for statement in self.statements() {
            let filled = statement.domain.remove_divs()?;
            if !filled.is_subset(&statement.domain)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether some loop's bound is a large multiple of another's variable, as in a nest that has
    /// been tiled.
    fn has_tiles(&self) -> Result<bool> {
        for statement in self.statements() {
            for part in statement.domain.basic_sets()? {
                let bounds = Constraints::of(&part)?.inequalities;
                let mut factors = bounds.iter().flat_map(|row| &row[1..]);
                if factors.any(|factor| factor.unsigned_abs() >= LEAST_TILE) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;
    use crate::isl::with_budget;

    #[test]
    fn a_row_with_two_large_coefficients_spends_the_budget_sooner() -> Result {
        let problem = Problem::parse(
            "[n] -> { : }",
            "[n] -> { S[i, j] : 0 <= i < n and 0 <= j < 6 }",
            "{}",
        )?;
        let generate = |row: &str| {
            let schedule =
                Schedule::parse(&format!("[n] -> {{ S[i, j] -> [{row}, j] }}"), &problem)?;
            with_budget(30_000, || schedule.generate(&problem)).map(drop)
        };
        assert_eq!(
            [generate("158i + j + 25n"), generate("158i + 29j")],
            [Ok(()), Err(Error::OutOfBudget)]
        );
        Ok(())
    }
}
