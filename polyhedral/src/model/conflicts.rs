//! Memory-based dependences: the pairs of instances that touch one cell, which either writes.
//!
//! The pairs are found in both orders. [`Graph::oriented_by`] then keeps those whose source runs
//! first.

use std::collections::BTreeSet;

use super::{Access, Dependence, Graph, Statement, StatementId};
use crate::Result;
use crate::isl::Map;

impl Graph {
    /// The conflicts among `statements`, in both orders. It leaves out the accesses that `commute`,
    /// each given as a statement and a position among its accesses.
    pub(super) fn conflicts(
        statements: &[Statement],
        commute: impl Fn([(StatementId, usize); 2]) -> bool,
    ) -> Result<Self> {
        let mut edges = Vec::new();
        for (source, first) in statements.iter().enumerate() {
            for (sink, second) in statements.iter().enumerate().skip(source) {
                let commute = |a, b| commute([(source, a), (sink, b)]);
                let Some(relation) = conflict(first, second, commute)? else {
                    continue;
                };
                if source != sink {
                    edges.push(Dependence {
                        source: sink,
                        sink: source,
                        relation: relation.reverse()?,
                    });
                }
                edges.push(Dependence {
                    source,
                    sink,
                    relation,
                });
            }
        }
        Self::new(edges)
    }
}

impl Access {
    /// From each instance of this access to those of `other` that touch the same cell.
    pub(super) fn same_cell(&self, other: &Self) -> Result<Map> {
        self.cells.apply_range(&other.cells.reverse()?)
    }
}

/// The conflicts between two statements, unless their arrays alone show that there are none.
fn conflict(
    first: &Statement,
    second: &Statement,
    commute: impl Fn(usize, usize) -> bool,
) -> Result<Option<Map>> {
    // An unrolled sum has the same pair of accesses many times over, and one of them is enough.
    let first_classes = first_equal_accesses(first)?;
    let second_classes = first_equal_accesses(second)?;
    let mut seen = BTreeSet::new();

    let mut all: Option<Map> = None;
    for (a_position, a) in first.accesses.iter().enumerate() {
        for (b_position, b) in second.accesses.iter().enumerate() {
            let may_conflict =
                a.array == b.array && (a.writes || b.writes) && !commute(a_position, b_position);
            let classes = (first_classes[a_position], second_classes[b_position]);
            if !may_conflict || !seen.insert(classes) {
                continue;
            }
            let pairs = a.same_cell(b)?;
            all = Some(match all {
                Some(all) => all.union(&pairs)?,
                None => pairs,
            });
        }
    }
    let Some(all) = all else {
        return Ok(None);
    };
    let from_first = all.coalesce()?.intersect_domain(&first.domain)?;
    Ok(Some(from_first.intersect_range(&second.domain)?))
}

/// For each access of `statement`, the position of the first that touches the same cells.
fn first_equal_accesses(statement: &Statement) -> Result<Vec<usize>> {
    let accesses = &statement.accesses;
    let mut firsts = Vec::new();
    for (position, access) in accesses.iter().enumerate() {
        let mut first = 0;
        while first < position && !accesses[first].cells.is_plainly_equal(&access.cells)? {
            first += 1;
        }
        firsts.push(first);
    }
    Ok(firsts)
}
