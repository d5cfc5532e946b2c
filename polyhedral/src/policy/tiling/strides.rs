//! How the loops of a band move through memory, and so which of them is best innermost.
//!
//! The loops exist only as rows of a schedule so far, so the [`Stride`] of an access is worked out
//! on sets: it is the difference between the cells of consecutive iterations of one row.

use super::bands::Band;
use crate::cost::CostModel;
use crate::isl::{Dim, Map, Set};
use crate::nest::Stride;
use crate::transform::Scope;
use crate::{Problem, Result, Statement, StatementId};

/// What one row of a band would be like as the innermost loop.
pub(super) struct Candidate {
    /// One for each access of each statement.
    pub(super) strides: Vec<Stride>,
    /// Whether it has dependences between its iterations when it is the outermost loop of the band.
    pub(super) is_serial_outermost: bool,
    /// Whether it has any when it is the innermost.
    is_serial_innermost: bool,
}

impl Candidate {
    pub(super) fn has(&self, stride: Stride) -> bool {
        self.strides.contains(&stride)
    }
}

/// A candidate for each row of `band`, which encloses no other loop.
pub(super) fn candidates(scope: &Scope<'_>, band: Band<'_>) -> Result<Vec<Candidate>> {
    let rows = band.rows;
    let mut scheduled = Vec::new();
    for &id in band.statements {
        let statement = &scope.problem.statements()[id];
        let time = scope.time(id, rows)?;
        let representatives = representatives(statement)?;
        scheduled.push(ScheduledStatement {
            statement,
            time,
            representatives,
        });
    }
    let mut candidates = Vec::new();
    for (position, row) in rows.iter().enumerate() {
        let mut strides = Vec::new();
        for statement in &scheduled {
            strides.extend(statement.strides(rows.len() - position)?);
        }
        let others = [&rows[..position], &rows[position + 1..]].concat();
        candidates.push(Candidate {
            strides,
            is_serial_innermost: !scope.inside(&others)?.graph.is_parallel(row)?,
            is_serial_outermost: !scope.graph.is_parallel(row)?,
        });
    }
    Ok(candidates)
}

/// The cost model, with the sizes of a region's elements.
pub(super) struct Pricing<'a> {
    pub(super) model: &'a CostModel,
    /// For each array.
    pub(super) element_bytes: Vec<u64>,
}

impl Pricing<'_> {
    /// The position of the cheapest candidate; of equals, the one that is innermost already.
    pub(super) fn best(
        &self,
        problem: &Problem,
        statements: &[StatementId],
        candidates: &[Candidate],
    ) -> usize {
        let cost = |candidate: &Candidate| {
            let accesses = statements
                .iter()
                .flat_map(|&id| &problem.statements()[id].accesses);
            let mut cost = 0;
            for (access, &stride) in accesses.zip(&candidate.strides) {
                cost += self
                    .model
                    .access_cost(stride, self.element_bytes[access.array]);
                if access.writes && candidate.is_serial_innermost {
                    cost += self.model.serial_cost();
                }
            }
            cost
        };
        let innermost_first = (0..candidates.len()).rev();
        innermost_first
            .min_by_key(|&position| cost(&candidates[position]))
            .unwrap_or(0)
    }

    /// The size of the widest elements of the arrays that `statements` use. Scalars take no room in
    /// a cache, and count only if there is nothing else.
    pub(super) fn widest_element(
        &self,
        problem: &Problem,
        statements: &[StatementId],
    ) -> Result<u64> {
        let mut of_arrays = None;
        let mut of_all = 1;
        for access in statements
            .iter()
            .flat_map(|&id| &problem.statements()[id].accesses)
        {
            let bytes = self.element_bytes[access.array];
            of_all = of_all.max(bytes);
            if access.cells.dim(Dim::Out)? > 0 {
                of_arrays = of_arrays.max(Some(bytes));
            }
        }
        Ok(of_arrays.unwrap_or(of_all))
    }
}

/// A statement within a band.
struct ScheduledStatement<'a> {
    statement: &'a Statement,
    /// From its instances to the values of all loops around it.
    time: Map,
    /// For each access, the first that has the same strides.
    representatives: Vec<usize>,
}

impl ScheduledStatement<'_> {
    /// The stride of each access along the loop that is so many levels `from_end` of its time.
    fn strides(&self, from_end: usize) -> Result<Vec<Stride>> {
        let length = self.time.dim(Dim::Out)?;
        let tick = increment(length, length - from_end)?;
        let next = self
            .time
            .apply_range(&tick)?
            .apply_range(&self.time.reverse()?)?;
        let mut strides = Vec::new();
        for (access, &representative) in self.statement.accesses.iter().zip(&self.representatives) {
            strides.push(match strides.get(representative) {
                Some(&known) => known,
                None => stride(&next, &access.cells)?,
            });
        }
        Ok(strides)
    }
}

/// For each access, the position of the first whose subscripts differ from its own only by
/// constants.
fn representatives(statement: &Statement) -> Result<Vec<usize>> {
    let mut linear_parts = Vec::new();
    let mut firsts = Vec::new();
    for (position, access) in statement.accesses.iter().enumerate() {
        let part = linear_part(&access.cells)?;
        let first = linear_parts
            .iter()
            .position(|other| part.is_some() && *other == part);
        firsts.push(first.unwrap_or(position));
        linear_parts.push(part);
    }
    Ok(firsts)
}

/// The equations of `cells` without their constants, if it is an affine function.
fn linear_part(cells: &Map) -> Result<Option<Vec<Vec<i64>>>> {
    let Some(equalities) = cells.affine_equations()? else {
        return Ok(None);
    };
    Ok(Some(
        equalities
            .into_iter()
            .map(|row| row[1..].to_vec())
            .collect(),
    ))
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

/// How `cells` moves from an instance to the `next`. A step back costs the same as one forwards, so
/// both count as [`Stride::Unit`].
fn stride(next: &Map, cells: &Map) -> Result<Stride> {
    let moves = next.apply_range(cells)?.apply_domain(cells)?.deltas()?;
    Ok(if moves.is_empty()? {
        // The statement skips iterations of this loop, or runs in only one.
        Stride::Other
    } else if stays_in_row(&moves, 0)? {
        Stride::Zero
    } else if stays_in_row(&moves, 1)? {
        Stride::Unit
    } else {
        Stride::Other
    })
}

/// Whether `moves` change only the last subscript, and that by at most `reach`.
fn stays_in_row(moves: &Set, reach: i64) -> Result<bool> {
    let rank = moves.dim(Dim::Out)?;
    let mut allowed = moves.space()?.universe()?;
    for at in 0..rank {
        allowed = allowed.bound_magnitude(at, if at + 1 == rank { reach } else { 0 })?;
    }
    moves.is_subset(&allowed)
}
