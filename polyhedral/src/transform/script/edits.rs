//! What the steps do to a schedule. Nothing here checks that the result is legal.

use super::marks::require_parallel;
use super::{Action, Step};
use crate::isl::PwAff;
use crate::{Error, Problem, Result, Row, Schedule, StatementId};

pub(super) fn apply(step: &Step, mut schedule: Schedule, problem: &Problem) -> Result<Schedule> {
    let named = step.named(problem)?;
    let chosen = chosen(step, &schedule, problem)?;
    let first = step.loops[0];
    match step.action() {
        Action::Interchange | Action::Skew | Action::Shift | Action::Reverse => {
            for &id in &chosen {
                let mut times = times(&schedule, id);
                retime(step, &mut times)?;
                set_times(&mut schedule, id, &times);
            }
            Ok(schedule)
        }
        Action::Fuse => fuse(&schedule, first, &chosen),
        Action::Distribute => distribute(&schedule, first, &chosen, &named),
        Action::Tile => tile(&schedule, step, &chosen, problem),
        Action::Vectorise => {
            require_parallel(&schedule, problem, first, &chosen)?;
            each_loop(&schedule, first, &chosen, &mut |row, body| {
                Ok(sink(row, body))
            })
        }
        Action::Parallel | Action::Unroll => Ok(schedule),
    }
}

/// Does an affine step to the `times` of one statement, one for each loop around it.
fn retime(step: &Step, times: &mut [PwAff]) -> Result {
    let first = step.loops[0];
    match step.action() {
        Action::Interchange => times.swap(first, step.loops[1]),
        Action::Skew => {
            times[first] = times[first].add(&times[step.loops[1]].scaled(step.amount())?)?
        }
        Action::Shift => times[first] = times[first].plus(step.amount())?,
        Action::Reverse => times[first] = times[first].scaled(-1)?,
        _ => {}
    }
    Ok(())
}

/// The statements that `step` is about, all of which have its loops.
pub(super) fn chosen(
    step: &Step,
    schedule: &Schedule,
    problem: &Problem,
) -> Result<Vec<StatementId>> {
    let deepest = step.loops.iter().copied().max().unwrap_or(0);
    let has_loops = |id: &StatementId| times(schedule, *id).len() > deepest;
    let named = step.named(problem)?;
    if let Some(&id) = named.iter().find(|id| !has_loops(id)) {
        return Err(Error::Unsupported(format!(
            "{} has no loop at depth {deepest}",
            problem.names(&[id])
        )));
    }
    let chosen = if named.is_empty() {
        schedule
            .statements()
            .into_iter()
            .filter(has_loops)
            .collect()
    } else {
        named
    };
    if chosen.is_empty() {
        return Err(Error::Unsupported(format!(
            "there is no loop at depth {deepest}"
        )));
    }
    Ok(std::collections::BTreeSet::from_iter(chosen)
        .into_iter()
        .collect())
}

/// The value of each loop around a statement, from the outermost.
fn times(schedule: &Schedule, id: StatementId) -> Vec<PwAff> {
    let mut own = &schedule.restricted_to(&[id]);
    let mut times = Vec::new();
    while let Schedule::Loop(row, body) = own {
        times.push(row[&id].clone());
        own = body;
    }
    times
}

fn set_times(schedule: &mut Schedule, id: StatementId, times: &[PwAff]) {
    match schedule {
        _ if !schedule.statements().contains(&id) => {}
        Schedule::Leaf(_) => {}
        Schedule::Loop(row, body) => {
            row.insert(id, times[0].clone());
            set_times(body, id, &times[1..]);
        }
        Schedule::Sequence(parts) => {
            for part in parts {
                set_times(part, id, times);
            }
        }
    }
}

pub(super) fn holds_any(schedule: &Schedule, statements: &[StatementId]) -> bool {
    schedule
        .statements()
        .iter()
        .any(|id| statements.contains(id))
}

/// Replaces each run of siblings that `depth` loops enclose.
fn each_level(
    schedule: &Schedule,
    depth: usize,
    edit: &mut dyn FnMut(&[Schedule]) -> Result<Vec<Schedule>>,
) -> Result<Schedule> {
    Ok(match schedule {
        Schedule::Sequence(parts) if depth == 0 => Schedule::sequence(edit(parts)?),
        _ if depth == 0 => Schedule::sequence(edit(std::slice::from_ref(schedule))?),
        Schedule::Leaf(_) => schedule.clone(),
        Schedule::Loop(row, body) => {
            Schedule::nest([row.clone()], each_level(body, depth - 1, edit)?)
        }
        Schedule::Sequence(parts) => Schedule::sequence(
            parts
                .iter()
                .map(|part| each_level(part, depth, edit))
                .collect::<Result<Vec<_>>>()?,
        ),
    })
}

/// Replaces each loop at `depth` that holds any of `chosen`, given its row and its body.
pub(super) fn each_loop(
    schedule: &Schedule,
    depth: usize,
    chosen: &[StatementId],
    edit: &mut dyn FnMut(&Row, &Schedule) -> Result<Schedule>,
) -> Result<Schedule> {
    each_level(schedule, depth, &mut |parts| {
        let edited = parts.iter().map(|part| match part {
            Schedule::Loop(row, body) if holds_any(body, chosen) => edit(row, body),
            _ => Ok(part.clone()),
        });
        edited.collect()
    })
}

fn fuse(schedule: &Schedule, depth: usize, chosen: &[StatementId]) -> Result<Schedule> {
    let mut changed = false;
    let fused = each_level(schedule, depth, &mut |parts| {
        let mut fused: Vec<Schedule> = Vec::new();
        for part in parts {
            match (fused.last_mut(), part) {
                (Some(Schedule::Loop(row, body)), Schedule::Loop(next_row, next))
                    if holds_any(body, chosen) && holds_any(next, chosen) =>
                {
                    row.extend(
                        next.statements()
                            .into_iter()
                            .map(|id| (id, next_row[&id].clone())),
                    );
                    **body = Schedule::sequence([(**body).clone(), (**next).clone()]);
                    changed = true;
                }
                _ => fused.push(part.clone()),
            }
        }
        Ok(fused)
    })?;
    if !changed {
        return Err(Error::Unsupported(
            "no two such loops follow each other".to_owned(),
        ));
    }
    Ok(fused)
}

/// Cuts loops between the parts of their bodies, or if statements are `named`, between those and
/// the others.
fn distribute(
    schedule: &Schedule,
    depth: usize,
    chosen: &[StatementId],
    named: &[StatementId],
) -> Result<Schedule> {
    let mut changed = false;
    let distributed = each_loop(schedule, depth, chosen, &mut |row, body| {
        let whole = Schedule::nest([row.clone()], body.clone());
        let statements = body.statements();
        let mut inner = body;
        while let Schedule::Loop(_, body) = inner {
            inner = body;
        }
        let groups: Vec<Vec<StatementId>> = match inner {
            Schedule::Sequence(parts) if named.is_empty() => {
                parts.iter().map(Schedule::statements).collect()
            }
            _ => statements
                .chunk_by(|a, b| named.contains(a) == named.contains(b))
                .map(<[_]>::to_vec)
                .collect(),
        };
        changed |= groups.len() > 1;
        Ok(Schedule::sequence(
            groups.iter().map(|group| whole.restricted_to(group)),
        ))
    })?;
    if !changed {
        return Err(Error::Unsupported(
            "no such loop has several parts".to_owned(),
        ));
    }
    Ok(distributed)
}

/// A statement of the same nest that lacks one of the loops goes in tile 0 along it.
fn tile(
    schedule: &Schedule,
    step: &Step,
    chosen: &[StatementId],
    problem: &Problem,
) -> Result<Schedule> {
    let outermost = step.loops.iter().copied().min().unwrap_or(0);
    each_loop(schedule, outermost, chosen, &mut |row, body| {
        let tile_of = |id: StatementId, depth: usize| match times(schedule, id).get(depth) {
            Some(time) => time.round_down(step.amount()),
            None => PwAff::linear(&problem.statements()[id].domain.space()?, 0, &[], &[]),
        };
        let tiles = |&depth: &usize| {
            body.statements()
                .into_iter()
                .map(|id| Ok((id, tile_of(id, depth)?)))
                .collect()
        };
        let tiles = step.loops.iter().map(tiles).collect::<Result<Vec<Row>>>()?;
        Ok(Schedule::nest(
            tiles.into_iter().chain([row.clone()]),
            body.clone(),
        ))
    })
}

/// `body` with a loop over `row` around each of its innermost parts.
fn sink(row: &Row, body: &Schedule) -> Schedule {
    match body {
        Schedule::Loop(inner, body) => Schedule::nest([inner.clone()], sink(row, body)),
        Schedule::Sequence(parts) if body.depth() > 0 => {
            Schedule::sequence(parts.iter().map(|part| sink(row, part)))
        }
        _ => Schedule::nest([row.clone()], body.clone()).restricted_to(&body.statements()),
    }
}
