//! Value-based dependences: which write each read gets its value from.

use super::{Access, Graph, Problem, Schedule, StatementId};
use crate::Result;
use crate::isl::{Dataflow, Dim};

impl Problem {
    /// The same program with only the dependences by which values flow: from each read's last
    /// write. Its schedules are those that would be legal if no cell were written twice.
    pub fn value_based(&self) -> Result<Self> {
        let Some(original) = self.original() else {
            return Ok(self.clone());
        };
        let flow = self.dataflow(original, |_| true)?;
        let graph = self.graph_of(&flow.dependences)?;
        Ok(self.with_flow(graph.oriented_by(original)?))
    }

    /// The flow of values through one array, and the statements that may read there what no
    /// statement has written.
    pub(crate) fn flow_through(&self, array: usize) -> Result<(Graph, Vec<StatementId>)> {
        let Some(original) = self.original() else {
            return Ok((Graph::default(), self.statement_ids()));
        };
        let flow = self.dataflow(original, |access| access.array == array)?;
        let graph = self.graph_of(&flow.dependences)?;
        let mut readers = Vec::new();
        for reads in flow.unwritten.maps()? {
            if !reads.is_empty()? {
                readers.push(self.statement_of(&reads.space()?, Dim::In)?);
            }
        }
        Ok((graph, readers))
    }

    /// The flow through the chosen accesses, when the statements run in `order`.
    fn dataflow(&self, order: &Schedule, is_chosen: impl Fn(&Access) -> bool) -> Result<Dataflow> {
        let mut reads = self.context().space()?.empty_union_map()?;
        let mut writes = reads.clone();
        for statement in self.statements() {
            for access in statement.accesses.iter().filter(|access| is_chosen(access)) {
                let cells = access.cells.intersect_domain(&statement.domain)?;
                if access.writes {
                    writes = writes.add_map(&cells)?;
                } else {
                    reads = reads.add_map(&cells)?;
                }
            }
        }
        reads.last_writes(&writes, &order.to_union_map(self)?)
    }
}
