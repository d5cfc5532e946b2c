//! How the loops of a band move through memory, and so which of them is best innermost.

use super::scope::Scope;
use crate::isl::{Constraints, Dim, Map};
use crate::{Result, Row, Statement, StatementId};

/// How far an access moves from one iteration of a loop to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stride {
    Zero,
    /// To the next or the previous cell in memory.
    Unit,
    Far,
}

impl Stride {
    /// Roughly the cache lines that eight iterations touch anew.
    fn cost(self) -> usize {
        match self {
            Self::Zero => 0,
            Self::Unit => 1,
            Self::Far => 8,
        }
    }
}

/// What a loop that cannot be vectorised costs for each store: more than a few unit strides, less than a far one.
const SERIAL_COST: usize = 4;

/// What one row of a band would be like as the innermost loop.
pub(super) struct Candidate {
    /// One for each access of each statement.
    pub(super) strides: Vec<Stride>,
    /// Whether it has dependences between its iterations when it is the outermost loop of the band.
    pub(super) carries_dependence: bool,
    cost: usize,
}

/// A candidate for each of `rows`, which are permutable and enclose `statements` and no other loop.
pub(super) fn candidates(
    scope: &Scope<'_>,
    rows: &[Row],
    statements: &[StatementId],
) -> Result<Vec<Candidate>> {
    let times = statements
        .iter()
        .map(|&id| scope.time(id, rows))
        .collect::<Result<Vec<_>>>()?;
    let leaders = statements
        .iter()
        .map(|&id| leaders(&scope.problem.statements()[id]))
        .collect::<Result<Vec<_>>>()?;
    let accesses = statements
        .iter()
        .flat_map(|&id| &scope.problem.statements()[id].accesses);
    let stores = accesses.filter(|access| access.writes).count();
    let mut candidates = Vec::new();
    for (position, row) in rows.iter().enumerate() {
        let mut strides = Vec::new();
        for ((&id, time), leaders) in statements.iter().zip(&times).zip(&leaders) {
            let first = strides.len();
            let length = time.dim(Dim::Out)?;
            let tick = increment(length, length - rows.len() + position)?;
            let next = time.apply_range(&tick)?.apply_range(&time.reverse()?)?;
            for (access, &leader) in leaders.iter().enumerate() {
                let cells = &scope.problem.statements()[id].accesses[access].cells;
                strides.push(if leader == access {
                    stride(&next, cells)?
                } else {
                    strides[first + leader]
                });
            }
        }
        let others = [&rows[..position], &rows[position + 1..]].concat();
        let serial = if scope.inside(&others)?.graph.is_parallel(row)? {
            0
        } else {
            SERIAL_COST * stores
        };
        let cost = serial + strides.iter().map(|stride| stride.cost()).sum::<usize>();
        candidates.push(Candidate {
            strides,
            carries_dependence: !scope.graph.is_parallel(row)?,
            cost,
        });
    }
    Ok(candidates)
}

/// For each access, the position of the first whose subscripts differ from its own only by constants, and which
/// therefore has the same strides.
fn leaders(statement: &Statement) -> Result<Vec<usize>> {
    let mut linear_parts = Vec::new();
    for access in &statement.accesses {
        linear_parts.push(linear_part(&access.cells)?);
    }
    let leader = |(position, part): (usize, &Option<_>)| match part {
        Some(_) => linear_parts
            .iter()
            .position(|other| other == part)
            .unwrap_or(position),
        None => position,
    };
    Ok(linear_parts.iter().enumerate().map(leader).collect())
}

/// The equations of `cells` without their constants, if it is an affine function.
fn linear_part(cells: &Map) -> Result<Option<Vec<Vec<i64>>>> {
    let [part] = &cells.basic_maps()?[..] else {
        return Ok(None);
    };
    let Constraints {
        variables,
        equalities,
        inequalities,
    } = Constraints::of(&part.wrap()?)?;
    let has_divisions =
        variables > cells.dim(Dim::Param)? + cells.dim(Dim::In)? + cells.dim(Dim::Out)?;
    if has_divisions || !inequalities.is_empty() {
        return Ok(None);
    }
    Ok(Some(
        equalities
            .into_iter()
            .map(|row| row[1..].to_vec())
            .collect(),
    ))
}

/// The position of the cheapest candidate; of equals, the one that is innermost already.
pub(super) fn best(candidates: &[Candidate]) -> usize {
    (0..candidates.len())
        .rev()
        .min_by_key(|&position| candidates[position].cost)
        .unwrap_or(0)
}

/// The map on tuples of `length` that adds one at `position`.
fn increment(length: usize, position: usize) -> Result<Map> {
    let inputs: Vec<_> = (0..length).map(|at| format!("t{at}")).collect();
    let mut outputs = inputs.clone();
    outputs[position] += " + 1";
    Map::parse(&format!(
        "{{ [{}] -> [{}] }}",
        inputs.join(", "),
        outputs.join(", ")
    ))
}

fn stride(next: &Map, cells: &Map) -> Result<Stride> {
    let moves = next.apply_range(cells)?.apply_domain(cells)?.deltas()?;
    if moves.is_empty()? {
        // The statement skips iterations of this loop, or runs in only one.
        return Ok(Stride::Far);
    }
    let rank = moves.dim(Dim::Out)?;
    let within = |reach: i64| {
        let last = rank.saturating_sub(1);
        let all = moves.space()?.universe()?;
        let bounded = (0..rank).try_fold(all, |set, at| {
            set.bound_magnitude(at, if at == last { reach } else { 0 })
        })?;
        moves.is_subset(&bounded)
    };
    Ok(if within(0)? {
        Stride::Zero
    } else if within(1)? {
        Stride::Unit
    } else {
        Stride::Far
    })
}
