//! The affine form of Farkas' lemma, which turns "for all points" into finitely many constraints.

use crate::isl::{Constraints, Dim, charge, eliminating};
use crate::{Graph, Result};

/// The affine functions that are nowhere negative on the non-empty `polyhedron`, as constraints whose variables are a
/// function's constant and then its coefficients.
///
/// By the lemma, those functions are the sums `λ₀ + Σ λₖ rowₖ` over the polyhedron's rows, where `λ₀` and the
/// multipliers of inequalities are not negative. What remains is to equate coefficients and eliminate the multipliers.
pub fn nonnegative_forms(polyhedron: &Constraints) -> Result<Constraints> {
    let coefficients = polyhedron.variables + 1;
    let rows: Vec<&Vec<i64>> = polyhedron.inequalities.iter().chain(&polyhedron.equalities).collect();
    let mut system = Constraints { variables: coefficients + rows.len(), ..Constraints::default() };
    let variable = |position: usize| {
        let mut row = vec![0; position + 1];
        row.push(1);
        row
    };
    for column in 0..coefficients {
        let mut difference = variable(column);
        difference.resize(1 + coefficients, 0);
        difference.extend(rows.iter().map(|row| -row.get(column).unwrap_or(&0)));
        // What the constants differ by is λ₀.
        if column == 0 { &mut system.inequalities } else { &mut system.equalities }.push(difference);
    }
    system.inequalities.extend((0..polyhedron.inequalities.len()).map(|row| variable(coefficients + row)));
    // The system is a cone, so isl's rounding for integer points changes nothing.
    let cone = system.to_set()?;
    let entries = usize::try_from(most_corners(polyhedron)).unwrap_or(usize::MAX).saturating_mul(coefficients);
    Constraints::of(&eliminating(entries, || {
        cone.remove_dims(Dim::Out, coefficients, rows.len())?.remove_redundancies()
    })?)
}

/// Charges the budget for isl's own use of the lemma on `graph`, which it hardly counts. Its elimination leaves a
/// constraint for each corner of a dependence, and compares those with each other.
pub(super) fn charge_elimination(graph: &Graph) -> Result {
    for edge in graph.edges() {
        // Within one statement isl works on distances, which have half the dimensions.
        let points = if edge.source == edge.sink { edge.relation.deltas()? } else { edge.relation.wrap()? };
        for part in points.remove_divs()?.basic_sets()? {
            let part = Constraints::of(&part)?;
            charge(most_corners(&part).saturating_pow(2).saturating_mul(dimensions(&part) as u128))?;
        }
    }
    Ok(())
}

fn dimensions(polyhedron: &Constraints) -> usize {
    polyhedron.variables.saturating_sub(polyhedron.equalities.len())
}

/// The bound of McMullen's upper bound theorem.
fn most_corners(polyhedron: &Constraints) -> u128 {
    let (faces, dimensions) = (polyhedron.inequalities.len(), dimensions(polyhedron));
    let choose = |all: usize, taken: usize| {
        (0..taken).fold(1u128, |ways, at| ways.saturating_mul(all.saturating_sub(at) as u128) / (at as u128 + 1))
    };
    let (down, up) = (dimensions / 2, dimensions.div_ceil(2));
    choose(faces.saturating_sub(up), down).saturating_add(choose(faces.saturating_sub(down + 1), up.saturating_sub(1)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isl::Set;

    #[test]
    fn polygons_and_cubes_have_as_many_corners_as_the_bound_allows() {
        let with =
            |faces, variables| Constraints { variables, equalities: Vec::new(), inequalities: vec![vec![0]; faces] };
        assert_eq!([most_corners(&with(7, 2)), most_corners(&with(6, 3))], [7, 8]);
    }

    #[test]
    fn a_function_is_nonnegative_on_a_segment_if_it_is_at_both_ends() -> Result {
        let segment =
            Constraints { variables: 1, equalities: Vec::new(), inequalities: vec![vec![-2, 1], vec![5, -1]] };
        let expected = Set::parse("{ [c, a] : c + 2a >= 0 and c + 5a >= 0 }")?;
        assert!(nonnegative_forms(&segment)?.to_set()?.to_set()?.is_equal(&expected)?);
        Ok(())
    }
}
