//! Value-based dependences: which write each read gets its value from.

use super::{Access, Graph, Problem, Schedule, StatementId};
use crate::Result;
use crate::isl::{Dim, UnionMap};

impl Problem {
    /// The same program with only the dependences by which values flow: from each read's last write. Its schedules are
    /// those that would be legal if no cell were written twice.
    pub fn value_based(&self) -> Result<Self> {
        let Some(original) = self.original() else {
            return Ok(self.clone());
        };
        Ok(self.with_flow(self.flow(original, |_| true)?.0.oriented_by(original)?))
    }

    /// The flow of values through one array, and the statements that may read there what no statement has written.
    pub(crate) fn flow_through(&self, array: usize) -> Result<(Graph, Vec<StatementId>)> {
        let Some(original) = self.original() else {
            return Ok((Graph::default(), self.statement_ids()));
        };
        let (flow, unwritten) = self.flow(original, |access| access.array == array)?;
        let mut readers = Vec::new();
        for reads in unwritten.maps()? {
            if !reads.is_empty()? {
                readers.push(self.statement_of(&reads.space()?, Dim::In)?);
            }
        }
        Ok((flow, readers))
    }

    /// The flow through the chosen accesses, and the reads among them that no write comes before.
    fn flow(
        &self,
        order: &Schedule,
        is_chosen: impl Fn(&Access) -> bool,
    ) -> Result<(Graph, UnionMap)> {
        let none = self.context().space()?.empty_union_map()?;
        let (mut reads, mut writes) = (none.clone(), none);
        for statement in self.statements() {
            for access in statement.accesses.iter().filter(|access| is_chosen(access)) {
                let all = if access.writes {
                    &mut writes
                } else {
                    &mut reads
                };
                *all = all.add_map(&access.cells.intersect_domain(&statement.domain)?)?;
            }
        }
        let (flow, unwritten) = reads.last_writes(&writes, &order.to_union_map(self)?)?;
        Ok((self.graph_of(&flow)?, unwritten))
    }
}
