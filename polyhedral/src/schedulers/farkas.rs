//! The affine form of Farkas' lemma, which turns "for all points" into finitely many constraints.

use super::cone::Cone;
use crate::isl::{Constraints, charge};
use crate::{Graph, Result};

/// The affine functions that are nowhere negative on the non-empty `polyhedron`, as constraints
/// whose variables are a function's constant and then its coefficients.
///
/// By the lemma, those functions are the sums `λ₀ + Σ λₖ rowₖ` over the polyhedron's rows, where
/// `λ₀` and the multipliers of inequalities are not negative. Eliminating the multipliers leaves
/// one constraint for each corner and direction of the polyhedron, so those are found instead.
pub fn nonnegative_forms(polyhedron: &Constraints) -> Result<Constraints> {
    Cone::over(polyhedron)?.dual(polyhedron.variables + 1)
}

/// Charges the budget for isl's own use of the lemma on `graph`, which it hardly counts. It
/// eliminates a multiplier by combining all pairs of constraints, and then tests each result
/// against all the others.
pub(super) fn charge_elimination(graph: &Graph) -> Result {
    /// One test against one other constraint takes as long as a pivot does on so many rows, as the
    /// numbers grow large.
    const PIVOTED_ROWS: u128 = 200;
    for edge in graph.edges() {
        // Within one statement isl works on distances, which have half the dimensions.
        let points = if edge.source == edge.sink {
            edge.relation.deltas()?
        } else {
            edge.relation.wrap()?
        };
        for part in points.remove_divs()?.basic_sets()? {
            let part = Constraints::of(&part)?;
            let sizes = Cone::over(&part)?.naive_sizes;
            let tests: u128 = sizes.iter().map(|&rows| (rows as u128).pow(2)).sum();
            charge(tests.saturating_mul(part.variables as u128 * PIVOTED_ROWS))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isl::{Dim, Set};

    #[test]
    fn a_function_is_nonnegative_on_a_segment_if_it_is_at_both_ends() -> Result {
        let segment = Constraints {
            variables: 1,
            equalities: Vec::new(),
            inequalities: vec![vec![-2, 1], vec![5, -1]],
        };
        let expected = Set::parse("{ [c, a] : c + 2a >= 0 and c + 5a >= 0 }")?;
        assert!(
            nonnegative_forms(&segment)?
                .to_set()?
                .to_set()?
                .is_equal(&expected)?
        );
        Ok(())
    }

    /// The lemma as it is stated, with isl to eliminate the multipliers.
    fn by_elimination(polyhedron: &Constraints) -> Result<Set> {
        let coefficients = polyhedron.variables + 1;
        let rows: Vec<&Vec<i64>> = polyhedron
            .inequalities
            .iter()
            .chain(&polyhedron.equalities)
            .collect();
        let mut system = Constraints {
            variables: coefficients + rows.len(),
            ..Constraints::default()
        };
        let variable = |position: usize| [vec![0; position + 1], vec![1]].concat();
        for column in 0..coefficients {
            let mut difference = variable(column);
            difference.resize(1 + coefficients, 0);
            difference.extend(rows.iter().map(|row| -row[column]));
            // What the constants differ by is λ₀.
            if column == 0 {
                system.inequalities.push(difference);
            } else {
                system.equalities.push(difference);
            }
        }
        system
            .inequalities
            .extend((0..polyhedron.inequalities.len()).map(|row| variable(coefficients + row)));
        // The system is a cone, so isl's rounding for integer points changes nothing.
        system
            .to_set()?
            .remove_dims(Dim::Out, coefficients, rows.len())?
            .to_set()
    }

    #[test]
    fn corners_give_what_eliminating_the_multipliers_gives() -> Result {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..500 {
            let variables = rng.usize(1..=4);
            let equalities = rng.usize(..5) / 2;
            let inequalities = rng.usize(..8);
            let mut random_row = |_| {
                let mut row = vec![rng.i64(-2..=6)];
                row.extend((0..variables).map(|_| rng.i64(-2..=2)));
                row
            };
            let polyhedron = Constraints {
                variables,
                equalities: (0..equalities).map(&mut random_row).collect(),
                inequalities: (0..inequalities).map(&mut random_row).collect(),
            };
            let found = nonnegative_forms(&polyhedron)?.to_set()?.to_set()?;
            assert!(
                found.is_equal(&by_elimination(&polyhedron)?)?,
                "{polyhedron:?}"
            );
        }
        Ok(())
    }
}
