//! What a scheduler answers: a tree of loops and sequences.
//!
//! ```text
//! for i { A(i); for j { B(i, j) } }
//!
//! Loop({A: i, B: i}, Sequence[Leaf[A], Loop({B: j}, Leaf[B])])      as a tree
//! A[i] -> [i, 0, 0];  B[i, j] -> [i, 1, j]                          as rows of time
//! ```

use std::collections::BTreeMap;

use super::{Problem, StatementId};
use crate::Result;
use crate::isl::{PwAff, UnionMap};

/// One dimension of time: for each statement, a function from its instances to the integers.
pub type Row = BTreeMap<StatementId, PwAff>;

/// An order of statement instances, as a tree.
///
/// Whether a loop is parallel, or permutable with its neighbours, is not recorded: it is worked out
/// from the dependences when needed, so no transform can leave a stale claim behind.
#[derive(Clone)]
pub enum Schedule {
    /// The instances that get here may run in any order, or all at once.
    Leaf(Vec<StatementId>),
    /// Instances run by increasing value of the row, and those with the same value as the inner
    /// schedule says.
    Loop(Row, Box<Schedule>),
    /// One part after the other. No statement is in two of them.
    Sequence(Vec<Schedule>),
}

impl Schedule {
    /// Loops over `rows`, the outermost first, around `body`.
    pub fn nest(
        rows: impl IntoIterator<Item = Row, IntoIter: DoubleEndedIterator>,
        body: Self,
    ) -> Self {
        rows.into_iter()
            .rev()
            .fold(body, |body, row| Self::Loop(row, Box::new(body)))
    }

    /// `parts` in order, without a node of its own if there is only one.
    pub fn sequence(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Self::Sequence(inner) => flat.extend(inner),
                part => flat.push(part),
            }
        }
        if flat.len() == 1 {
            flat.remove(0)
        } else {
            Self::Sequence(flat)
        }
    }

    /// The statements that it orders.
    pub fn statements(&self) -> Vec<StatementId> {
        match self {
            Self::Leaf(statements) => statements.clone(),
            Self::Loop(_, body) => body.statements(),
            Self::Sequence(parts) => parts.iter().flat_map(Self::statements).collect(),
        }
    }

    /// The greatest number of nested loops.
    pub fn depth(&self) -> usize {
        match self {
            Self::Leaf(_) => 0,
            Self::Loop(_, body) => 1 + body.depth(),
            Self::Sequence(parts) => parts.iter().map(Self::depth).max().unwrap_or(0),
        }
    }

    /// The same order for the statements in `kept` alone.
    #[must_use]
    pub fn restricted_to(&self, kept: &[StatementId]) -> Self {
        if !self.statements().iter().any(|id| kept.contains(id)) {
            return Self::Sequence(Vec::new());
        }
        match self {
            Self::Leaf(statements) => {
                let mut statements = statements.clone();
                statements.retain(|id| kept.contains(id));
                Self::Leaf(statements)
            }
            Self::Loop(row, body) => {
                let mut row = row.clone();
                row.retain(|id, _| kept.contains(id));
                Self::Loop(row, Box::new(body.restricted_to(kept)))
            }
            Self::Sequence(parts) => {
                Self::sequence(parts.iter().map(|part| part.restricted_to(kept)))
            }
        }
    }

    /// The same tree, with what `replace` gives for each statement's time in each row.
    pub(crate) fn with_times(
        &self,
        replace: &dyn Fn(StatementId, &PwAff) -> Result<PwAff>,
    ) -> Result<Self> {
        Ok(match self {
            Self::Leaf(_) => self.clone(),
            Self::Loop(row, body) => {
                let mut new_row = Row::new();
                for (&id, time) in row {
                    new_row.insert(id, replace(id, time)?);
                }
                Self::Loop(new_row, Box::new(body.with_times(replace)?))
            }
            Self::Sequence(parts) => {
                let parts = parts.iter().map(|part| part.with_times(replace));
                Self::Sequence(parts.collect::<Result<_>>()?)
            }
        })
    }

    /// The schedule as dimensions of time for all its statements, ordered lexicographically. A
    /// sequence becomes a row of constants, and shorter times are padded with zeros.
    pub fn rows(&self, problem: &Problem) -> Result<Vec<Row>> {
        match self {
            Self::Leaf(_) => Ok(Vec::new()),
            Self::Loop(row, body) => {
                let statements = body.statements().into_iter();
                let outermost: Row = statements.map(|id| (id, row[&id].clone())).collect();
                let mut rows = vec![outermost];
                rows.extend(body.rows(problem)?);
                Ok(rows)
            }
            Self::Sequence(parts) => rows_of_sequence(parts, problem),
        }
    }

    /// The [rows](Self::rows) as a map into one anonymous space.
    pub fn to_union_map(&self, problem: &Problem) -> Result<UnionMap> {
        let rows = self.rows(problem)?;
        let mut all = problem.context().space()?.empty_union_map()?;
        for id in self.statements() {
            all = all.add_map(&problem.time_map(id, &rows)?)?;
        }
        Ok(all)
    }
}

/// A row with each statement's position among `parts`, and then the parts' own rows side by side.
fn rows_of_sequence(parts: &[Schedule], problem: &Problem) -> Result<Vec<Row>> {
    let mut rows_of_parts = Vec::new();
    for part in parts {
        rows_of_parts.push(part.rows(problem)?);
    }
    let length = rows_of_parts.iter().map(|rows| 1 + rows.len()).max();
    let mut rows = vec![Row::new(); length.unwrap_or(0)];
    for (position, (part, own_rows)) in parts.iter().zip(rows_of_parts).enumerate() {
        for id in part.statements() {
            let statement = &problem.statements()[id];
            rows[0].insert(id, statement.constant_time(position as i64)?);
            for (depth, row) in rows[1..].iter_mut().enumerate() {
                let time = match own_rows.get(depth) {
                    Some(own) => own[&id].clone(),
                    None => statement.constant_time(0)?,
                };
                row.insert(id, time);
            }
        }
    }
    Ok(rows)
}
