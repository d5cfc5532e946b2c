//! Ranges of integers whose ends depend on the parameters.

use terrace_ir::AffineExpr;

use crate::Result;
use crate::isl::{Constraints, Dim, Set};

/// The integers from the greatest of `lower` to the least of `upper`. Neither list is empty.
#[derive(Clone)]
pub(crate) struct Bounds {
    pub(crate) lower: Vec<AffineExpr>,
    pub(crate) upper: Vec<AffineExpr>,
}

/// The integers from `least` to `greatest`.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) least: AffineExpr,
    pub(crate) greatest: AffineExpr,
}

impl Bounds {
    /// Those of `values`, a set of one dimension, if it is bounded.
    pub(super) fn of(values: &Set) -> Result<Option<Self>> {
        let params = values.dim(Dim::Param)?;
        let Constraints {
            equalities,
            mut inequalities,
            ..
        } = Constraints::of(&values.remove_divs()?.polyhedral_hull()?)?;
        for row in equalities {
            inequalities.push(row.iter().map(|entry| -entry).collect());
            inequalities.push(row);
        }
        inequalities.sort_by_key(|row| {
            row[1..=params]
                .iter()
                .filter(|&&factor| factor != 0)
                .count()
        });

        let mut bounds = Self {
            lower: Vec::new(),
            upper: Vec::new(),
        };
        // A row says `rest + factor * value >= 0`.
        for row in inequalities {
            let factor = row[1 + params];
            let terms = (0..params).map(|at| AffineExpr::symbol(at) * row[1 + at]);
            let rest = terms.fold(AffineExpr::constant(row[0]), |sum, term| sum + term);
            match factor.signum() {
                1 => bounds.lower.push((-rest.floor_div(factor)).simplify()),
                -1 => bounds.upper.push(rest.floor_div(-factor).simplify()),
                _ => {}
            }
        }
        let is_bounded = !bounds.lower.is_empty() && !bounds.upper.is_empty();
        Ok(is_bounded.then_some(bounds))
    }

    /// The range between the bounds with the fewest parameters, which may be wider.
    pub(crate) fn simplest(&self) -> Extent {
        Extent {
            least: self.lower[0],
            greatest: self.upper[0],
        }
    }
}

impl Extent {
    /// How many integers it has, unless that is less than one.
    pub(crate) fn length(&self) -> AffineExpr {
        (self.greatest - self.least + 1).simplify()
    }
}
