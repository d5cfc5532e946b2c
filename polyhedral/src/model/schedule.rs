//! What a scheduler answers.

use std::collections::BTreeMap;

use super::{Problem, StatementId};
use crate::Result;
use crate::isl::{PwAff, UnionMap};

/// One dimension of time: for each statement, a function from its instances to the integers.
pub type Row = BTreeMap<StatementId, PwAff>;

/// An order of statement instances, as a tree.
///
/// Whether a loop is parallel, or permutable with its neighbours, is not recorded: it is worked out from the
/// dependences when needed, so no transform can leave a stale claim behind.
#[derive(Clone)]
pub enum Schedule {
    /// The instances that get here may run in any order, or all at once.
    Leaf(Vec<StatementId>),
    /// Instances run by increasing value of the row, and those with the same value as the inner schedule says.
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
            Self::Leaf(statements) => Self::Leaf(
                statements
                    .iter()
                    .copied()
                    .filter(|id| kept.contains(id))
                    .collect(),
            ),
            Self::Loop(row, body) => {
                let row = row
                    .iter()
                    .filter(|(id, _)| kept.contains(id))
                    .map(|(&id, time)| (id, time.clone()));
                Self::Loop(row.collect(), Box::new(body.restricted_to(kept)))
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
                let row = row
                    .iter()
                    .map(|(&id, time)| Ok((id, replace(id, time)?)))
                    .collect::<Result<_>>()?;
                Self::Loop(row, Box::new(body.with_times(replace)?))
            }
            Self::Sequence(parts) => Self::Sequence(
                parts
                    .iter()
                    .map(|part| part.with_times(replace))
                    .collect::<Result<_>>()?,
            ),
        })
    }

    /// The schedule as dimensions of time for all its statements, ordered lexicographically. A sequence becomes a row of
    /// constants, and shorter times are padded with zeros.
    pub fn rows(&self, problem: &Problem) -> Result<Vec<Row>> {
        let constant = |id: StatementId, value| {
            PwAff::linear(&problem.statements()[id].domain.space()?, value, &[], &[])
        };
        let mut rows = Vec::new();
        match self {
            Self::Leaf(_) => {}
            Self::Loop(row, body) => {
                rows.push(
                    body.statements()
                        .into_iter()
                        .map(|id| (id, row[&id].clone()))
                        .collect(),
                );
                rows.extend(body.rows(problem)?);
            }
            Self::Sequence(parts) => {
                let inner = parts
                    .iter()
                    .map(|part| part.rows(problem))
                    .collect::<Result<Vec<_>>>()?;
                rows.resize(
                    inner.iter().map(|rows| 1 + rows.len()).max().unwrap_or(0),
                    Row::new(),
                );
                for (position, (part, inner)) in parts.iter().zip(inner).enumerate() {
                    for id in part.statements() {
                        rows[0].insert(id, constant(id, position as i64)?);
                        for (depth, row) in rows[1..].iter_mut().enumerate() {
                            row.insert(
                                id,
                                inner
                                    .get(depth)
                                    .map_or_else(|| constant(id, 0), |own| Ok(own[&id].clone()))?,
                            );
                        }
                    }
                }
            }
        }
        Ok(rows)
    }

    /// The [rows](Self::rows) as a map into one anonymous space.
    pub fn to_union_map(&self, problem: &Problem) -> Result<UnionMap> {
        let rows = self.rows(problem)?;
        self.statements().into_iter().try_fold(
            problem.context().space()?.empty_union_map()?,
            |all, id| {
                let start = problem.statements()[id]
                    .domain
                    .space()?
                    .universe()?
                    .as_domain()?;
                all.add_map(&rows.iter().try_fold(start, |time, row| {
                    time.flat_range_product(&row[&id].to_map()?)
                })?)
            },
        )
    }
}
