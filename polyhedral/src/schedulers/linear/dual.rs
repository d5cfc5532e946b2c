//! The best concave schedule, by parametric programming.

use super::{Objective, System};
use crate::isl::{Constraints, PwAff, Set};
use crate::schedulers::form::row_text;
use crate::{Result, Row, StatementId};

/// Gives each instance the least time that any affine schedule gives it. The result is concave and piecewise affine.
///
/// That least time is a linear program with the instance in its objective. In the dual program the instance is on the
/// right-hand side, where parametric programming can take it.
pub struct Dual;

impl Objective for Dual {
    fn choose(&self, mut system: System<'_>) -> Result<Option<Row>> {
        system.explanation.add("the one dimension", || {
            Ok(system.program.describe_constraints())
        })?;
        if !system.is_feasible()? {
            return Ok(None);
        }
        let statements = system.problem.statement_ids();
        let row = statements
            .into_iter()
            .map(|id| Ok((id, least_time(&mut system, id)?)))
            .collect::<Result<Row>>()?;
        // As for the other objectives, the least constant term becomes 0.
        let constants = row
            .values()
            .map(|time| Ok(time.to_row()?.map_or(0, |row| row[0])));
        let origin = constants
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .min()
            .unwrap_or(0);
        row.into_iter()
            .map(|(id, time)| Ok((id, time.plus(-origin)?)))
            .collect::<Result<_>>()
            .map(Some)
    }
}

fn least_time(system: &mut System<'_>, id: StatementId) -> Result<PwAff> {
    let (problem, dual) = (system.problem, system.program.dual(system.time(id))?);
    let statement = &problem.statements()[id];
    system
        .explanation
        .add(format!("the dual program of {}", statement.name), || {
            let mut names = [
                problem.parameter_names()?,
                statement.iterator_names()?,
                vec!["s".to_owned()],
            ]
            .concat();
            names.extend((0..dual.variables - names.len()).map(|at| format!("y{at}")));
            let equalities = dual
                .equalities
                .iter()
                .map(|row| format!("  {} = 0", row_text(row, &names)));
            let inequalities = dual
                .inequalities
                .iter()
                .map(|row| format!("  {} >= 0", row_text(row, &names)));
            Ok(["the time is the greatest -s with:".to_owned()]
                .into_iter()
                .chain(equalities)
                .chain(inequalities)
                .collect())
        })?;
    let space = statement.domain.space()?;
    let mut chambers = dual.rational_lexmin(&system.domains[id].constraints)?;
    chambers.sort_by_key(|chamber| chamber.conditions.equalities.len());
    let (mut candidates, mut exact) = (Vec::new(), PwAff::nowhere(&space)?);
    for chamber in &chambers {
        let optimum = &chamber.values[0];
        let time = PwAff::of_row(&space, &optimum.numerator)?
            .scaled(-1)?
            .divided_by(optimum.denominator)?;
        exact = exact
            .joined(&time.intersect_domain(&points(&chamber.conditions, &statement.domain)?)?)?;
        candidates.push(time);
    }
    // Chambers also differ in the dual's other variables. One piece for each form of the optimum is enough.
    let (mut merged, mut left) = (PwAff::nowhere(&space)?, statement.domain.clone());
    for time in candidates {
        let reach = time.eq_set(&exact)?.intersect(&left)?.coalesce()?;
        left = left.subtract(&reach)?;
        merged = merged.joined(&time.intersect_domain(&reach)?)?;
    }
    merged.floor()?.gist(&statement.domain)
}

/// The points of `domain` that meet `conditions`.
fn points(conditions: &Constraints, domain: &Set) -> Result<Set> {
    let space = domain.space()?;
    let zero = conditions
        .equalities
        .iter()
        .map(|row| PwAff::of_row(&space, row)?.zero_set());
    let nonnegative = conditions
        .inequalities
        .iter()
        .map(|row| PwAff::of_row(&space, row)?.nonneg_set());
    zero.chain(nonnegative)
        .try_fold(domain.clone(), |all, set| all.intersect(&set?))
}
