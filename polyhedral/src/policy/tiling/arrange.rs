//! Distribution and interchange within a tile, whose data is in the cache whatever the order.
//!
//! ```text
//! for i, j { c[i][j] = 0;                      for i, j { c[i][j] = 0 }
//!            for k { c[i][j] += ... } }   =>   for i, k, j { c[i][j] += ... }
//! ```
//!
//! Statements get loops of their own where the dependences allow, and each then has its cheapest
//! loop innermost.

use super::bands::Band;
use super::strides::Pricing;
use crate::transform::Scope;
use crate::{Result, Row, Schedule};

/// Distributes and reorders the loops of `schedule`, for the sake of the innermost ones.
pub(super) fn arrange(
    schedule: &Schedule,
    scope: &Scope<'_>,
    pricing: &Pricing<'_>,
) -> Result<Schedule> {
    if schedule.depth() == 0 || is_uniform_parallel_loop(schedule, scope)? {
        return Ok(schedule.clone());
    }
    let statements = schedule.statements();
    let parts = match schedule {
        Schedule::Sequence(parts) => parts.clone(),
        _ => {
            let components = scope.graph.components(&statements);
            components
                .iter()
                .map(|component| schedule.restricted_to(component))
                .collect()
        }
    };
    if parts.len() > 1 {
        let mut arranged = Vec::new();
        for part in &parts {
            arranged.push(arrange(part, &scope.among(&part.statements()), pricing)?);
        }
        return Ok(Schedule::sequence(arranged));
    }
    let (mut rows, body) = scope.band(&parts[0])?;
    if let [outer] = &rows[..]
        && let Some(perfect) = sink_statements(outer, body, scope)?
    {
        return arrange(&perfect, scope, pricing);
    }
    if let [only] = statements[..] {
        rows = scope.free_rows(only, rows)?;
    }
    if body.depth() == 0 && rows.len() > 1 {
        let band = Band {
            rows: &rows,
            statements: &statements,
        };
        let innermost = pricing.best(&pricing.candidates(scope, band)?);
        rows[innermost..].rotate_left(1);
    }
    fix_outermost(rows, body, scope, pricing)
}

/// Settles the first of `rows` as the outer loop and arranges the rest, which may now come apart.
pub(super) fn fix_outermost(
    mut rows: Vec<Row>,
    body: &Schedule,
    scope: &Scope<'_>,
    pricing: &Pricing<'_>,
) -> Result<Schedule> {
    if matches!(body, Schedule::Leaf(statements) if statements.len() == 1) {
        return Ok(Schedule::nest(rows, body.clone()));
    }
    let inner = Schedule::nest(rows.split_off(rows.len().min(1)), body.clone());
    let inner = arrange(&inner, &scope.inside(&rows)?, pricing)?;
    Ok(Schedule::nest(rows, inner))
}

/// Code sinking: makes a band of `outer` and the one loop in its `body`, if the statements beside
/// that loop can run within it, on the diagonal.
///
/// ```text
/// for j { for k in 0..j { A };  B }    =>    for j, k in 0..=j { if k < j { A } else { B } }
/// ```
fn sink_statements(outer: &Row, body: &Schedule, scope: &Scope<'_>) -> Result<Option<Schedule>> {
    let Schedule::Sequence(parts) = body else {
        return Ok(None);
    };
    if parts.iter().map(Schedule::depth).sum::<usize>() != 1 {
        return Ok(None);
    }
    let mut row = Row::new();
    let mut leaves = Vec::new();
    for part in parts {
        let (times, leaf) = match part {
            Schedule::Loop(own, leaf) => (own, &**leaf),
            leaf => (outer, leaf),
        };
        for id in leaf.statements() {
            row.insert(id, times[&id].clone());
        }
        leaves.push(leaf.clone());
    }
    if !scope.graph.allows(outer)? || !scope.graph.allows(&row)? {
        return Ok(None);
    }
    Ok(Some(Schedule::nest(
        [outer.clone(), row],
        Schedule::sequence(leaves),
    )))
}

/// Whether `schedule` is one parallel loop in which every statement runs in every iteration. It is
/// ready for lanes as it is.
fn is_uniform_parallel_loop(schedule: &Schedule, scope: &Scope<'_>) -> Result<bool> {
    let Schedule::Loop(row, body) = schedule else {
        return Ok(false);
    };
    if body.depth() > 0 || !scope.graph.is_parallel(row)? {
        return Ok(false);
    }
    let mut iterations = Vec::new();
    for id in body.statements() {
        let time = scope.time(id, std::slice::from_ref(row))?;
        iterations.push(scope.problem.statements()[id].domain.apply(&time)?);
    }
    for pair in iterations.windows(2) {
        if !pair[0].is_equal(&pair[1])? {
            return Ok(false);
        }
    }
    Ok(true)
}
