//! What a transform knows at a node of a schedule.

use crate::isl::Map;
use crate::{Graph, Problem, Result, Row, Schedule, StatementId};

/// The loops around a node, and the dependences that they leave to it.
#[derive(Clone)]
pub(crate) struct Scope<'a> {
    pub(crate) problem: &'a Problem,
    pub(crate) graph: Graph,
    /// The outer rows, without those over tiles, which the rows within a tile determine.
    rows: Vec<Row>,
}

impl<'a> Scope<'a> {
    pub(crate) fn root(problem: &'a Problem) -> Self {
        Self {
            problem,
            graph: problem.dependences().clone(),
            rows: Vec::new(),
        }
    }

    /// The scope of one part of a sequence.
    pub(crate) fn among(&self, statements: &[StatementId]) -> Self {
        Self {
            problem: self.problem,
            graph: self.graph.among(statements),
            rows: self.rows.clone(),
        }
    }

    /// The scope within loops over `rows`.
    pub(crate) fn inside(&self, rows: &[Row]) -> Result<Self> {
        let mut inner = self.inside_tiles(rows)?;
        inner.rows.extend_from_slice(rows);
        Ok(inner)
    }

    /// The scope within loops over tiles.
    pub(crate) fn inside_tiles(&self, rows: &[Row]) -> Result<Self> {
        let graph = rows
            .iter()
            .try_fold(self.graph.clone(), |graph, row| graph.inside(row))?;
        Ok(Self {
            problem: self.problem,
            graph,
            rows: self.rows.clone(),
        })
    }

    /// The loops at the top of `schedule` that may be nested in any order, and what they enclose.
    pub(crate) fn band<'s>(&self, mut schedule: &'s Schedule) -> Result<(Vec<Row>, &'s Schedule)> {
        let mut rows = Vec::new();
        while let Schedule::Loop(row, body) = schedule
            && (rows.is_empty() || self.graph.allows(row)?)
        {
            rows.push(row.clone());
            schedule = body;
        }
        Ok((rows, schedule))
    }

    /// From all points of a statement's space to the values of the outer rows and then of `rows`.
    pub(crate) fn time(&self, id: StatementId, rows: &[Row]) -> Result<Map> {
        let start = self.problem.statements()[id]
            .domain
            .space()?
            .universe()?
            .as_domain()?;
        self.rows.iter().chain(rows).try_fold(start, |time, row| {
            time.flat_range_product(&row[&id].to_map()?)
        })
    }

    /// Those `rows` of a lone statement that make a loop, because the rows outside them do not fix
    /// their value.
    pub(crate) fn free_rows(
        &self,
        id: StatementId,
        rows: impl IntoIterator<Item = Row>,
    ) -> Result<Vec<Row>> {
        let mut free = Vec::new();
        for row in rows {
            if !self
                .time(id, &free)?
                .reverse()?
                .apply_range(&row[&id].to_map()?)?
                .is_single_valued()?
            {
                free.push(row);
            }
        }
        Ok(free)
    }
}
