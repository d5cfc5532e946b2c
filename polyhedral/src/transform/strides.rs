//! How the loops of a band move through memory, and so which of them is best innermost.

use super::scope::Scope;
use crate::isl::{Dim, Map};
use crate::{Result, Row, StatementId};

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

/// What a loop that cannot be vectorised costs for each statement: more than a few unit strides, less than a far one.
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
pub(super) fn candidates(scope: &Scope<'_>, rows: &[Row], statements: &[StatementId]) -> Result<Vec<Candidate>> {
    let times = statements.iter().map(|&id| scope.time(id, rows)).collect::<Result<Vec<_>>>()?;
    let mut candidates = Vec::new();
    for (position, row) in rows.iter().enumerate() {
        let mut strides = Vec::new();
        for (&id, time) in statements.iter().zip(&times) {
            let length = time.dim(Dim::Out)?;
            let tick = increment(length, length - rows.len() + position)?;
            let next = time.apply_range(&tick)?.apply_range(&time.reverse()?)?;
            for access in &scope.problem.statements()[id].accesses {
                strides.push(stride(&next, &access.cells)?);
            }
        }
        let others = [&rows[..position], &rows[position + 1..]].concat();
        let serial = if scope.inside(&others)?.graph.is_parallel(row)? { 0 } else { SERIAL_COST * statements.len() };
        let cost = serial + strides.iter().map(|stride| stride.cost()).sum::<usize>();
        candidates.push(Candidate { strides, carries_dependence: !scope.graph.is_parallel(row)?, cost });
    }
    Ok(candidates)
}

/// The position of the cheapest candidate; of equals, the one that is innermost already.
pub(super) fn best(candidates: &[Candidate]) -> usize {
    (0..candidates.len()).rev().min_by_key(|&position| candidates[position].cost).unwrap_or(0)
}

/// The map on tuples of `length` that adds one at `position`.
fn increment(length: usize, position: usize) -> Result<Map> {
    let inputs: Vec<_> = (0..length).map(|at| format!("t{at}")).collect();
    let mut outputs = inputs.clone();
    outputs[position] += " + 1";
    Map::parse(&format!("{{ [{}] -> [{}] }}", inputs.join(", "), outputs.join(", ")))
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
        let bounded = (0..rank).try_fold(all, |set, at| set.bound_magnitude(at, if at == last { reach } else { 0 }))?;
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
