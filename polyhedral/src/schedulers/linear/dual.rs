//! The best concave schedule, by parametric programming.

use super::{Objective, System};
use crate::isl::{Constraints, PwAff, Set};
use crate::schedulers::form::row_text;
use crate::{Problem, Result, Row, Statement, StatementId};

/// Gives each instance the least time that any affine schedule gives it. The result is concave and
/// piecewise affine.
///
/// That least time is a linear program with the instance in its objective. In the dual program the
/// instance is on the right-hand side, where parametric programming can take it.
pub struct Dual;

impl Objective for Dual {
    fn choose(&self, mut system: System<'_>) -> Result<Option<Row>> {
        system.explanation.add("the one dimension", || {
            Ok(system.program.describe_constraints())
        })?;
        if !system.is_feasible()? {
            return Ok(None);
        }
        let mut row = Row::new();
        for id in system.problem.statement_ids() {
            row.insert(id, least_time(&mut system, id)?);
        }
        // As for the other objectives, the least constant term becomes 0.
        let mut constants = Vec::new();
        for time in row.values() {
            constants.push(time.to_row()?.map_or(0, |coefficients| coefficients[0]));
        }
        let origin = constants.into_iter().min().unwrap_or(0);
        for time in row.values_mut() {
            *time = time.plus(-origin)?;
        }
        Ok(Some(row))
    }
}

/// The least time that any solution of `system` gives each instance of one statement.
fn least_time(system: &mut System<'_>, id: StatementId) -> Result<PwAff> {
    let problem = system.problem;
    let statement = &problem.statements()[id];
    let dual = system.program.dual(system.time(id))?;
    let title = format!("the dual program of {}", statement.name);
    system
        .explanation
        .add(title, || describe(&dual, problem, statement))?;

    let space = statement.domain.space()?;
    let mut chambers = dual.rational_lexmin(&system.domains[id].constraints)?;
    chambers.sort_by_key(|chamber| chamber.conditions.equalities.len());
    let mut candidates = Vec::new();
    let mut exact = PwAff::nowhere(&space)?;
    for chamber in &chambers {
        // The dual's first unknown is the time's negative.
        let optimum = &chamber.values[0];
        let time = PwAff::of_row(&space, &optimum.numerator)?
            .scaled(-1)?
            .divided_by(optimum.denominator)?;
        let instances = points(&chamber.conditions, &statement.domain)?;
        exact = exact.joined(&time.intersect_domain(&instances)?)?;
        candidates.push(time);
    }

    // Chambers also differ in the dual's other variables. One piece for each form of the optimum is
    // enough.
    let mut merged = PwAff::nowhere(&space)?;
    let mut uncovered = statement.domain.clone();
    for time in candidates {
        let covered = time.eq_set(&exact)?.intersect(&uncovered)?.coalesce()?;
        uncovered = uncovered.subtract(&covered)?;
        merged = merged.joined(&time.intersect_domain(&covered)?)?;
    }
    merged.floor()?.gist(&statement.domain)
}

fn describe(dual: &Constraints, problem: &Problem, statement: &Statement) -> Result<Vec<String>> {
    let mut names = problem.parameter_names()?;
    names.extend(statement.iterator_names()?);
    names.push("s".to_owned());
    let multipliers = dual.variables - names.len();
    names.extend((0..multipliers).map(|number| format!("y{number}")));

    let mut lines = vec!["the time is the greatest -s with:".to_owned()];
    for row in &dual.equalities {
        lines.push(format!("  {} = 0", row_text(row, &names)));
    }
    for row in &dual.inequalities {
        lines.push(format!("  {} >= 0", row_text(row, &names)));
    }
    Ok(lines)
}

/// The points of `domain` that meet `conditions`.
fn points(conditions: &Constraints, domain: &Set) -> Result<Set> {
    let space = domain.space()?;
    let mut points = domain.clone();
    for row in &conditions.equalities {
        points = points.intersect(&PwAff::of_row(&space, row)?.zero_set()?)?;
    }
    for row in &conditions.inequalities {
        points = points.intersect(&PwAff::of_row(&space, row)?.nonneg_set()?)?;
    }
    Ok(points)
}
