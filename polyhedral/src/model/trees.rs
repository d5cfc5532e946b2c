//! Schedules to and from isl's trees.

use super::{Problem, Row, Schedule};
use crate::Result;
use crate::isl::{AstNode, Dim, MultiUnionPwAff, NodeKind, ScheduleNode, ScheduleTree, weighted};

impl Schedule {
    /// The loops that run in this order.
    pub(crate) fn generate(&self, problem: &Problem) -> Result<AstNode> {
        let tree = self.to_isl(problem)?;
        weighted(self.weight(problem)?, || tree.generate(problem.context()))
    }

    /// The tree from which to generate loops.
    pub(crate) fn to_isl(&self, problem: &Problem) -> Result<ScheduleTree> {
        match self {
            Self::Leaf(statements) => problem.domain(statements)?.to_schedule_tree(),
            Self::Loop(row, body) => {
                let times = body.statements().into_iter().map(|id| &row[&id]);
                let band = MultiUnionPwAff::from_parts(&problem.context().space()?, times)?;
                let tree = body.to_isl(problem)?.within(&band)?;
                // Splitting outer loops multiplies the code; splitting an innermost one frees it of
                // guards.
                if body.depth() > 0 {
                    tree.with_atomic_outer_loop()
                } else {
                    Ok(tree)
                }
            }
            Self::Sequence(parts) => {
                let Some((first, rest)) = parts.split_first() else {
                    return problem.domain(&[])?.to_schedule_tree();
                };
                let mut tree = first.to_isl(problem)?;
                for part in rest {
                    tree = tree.sequence(&part.to_isl(problem)?)?;
                }
                Ok(tree)
            }
        }
    }

    /// Reads a tree that isl's scheduler made.
    pub(crate) fn from_isl(node: &ScheduleNode, problem: &Problem) -> Result<Self> {
        match node.kind()? {
            NodeKind::Leaf => {
                let mut statements = Vec::new();
                for set in node.universe_domain()?.sets()? {
                    statements.push(problem.statement_of(&set.space()?, Dim::Out)?);
                }
                statements.sort_unstable();
                Ok(Self::Leaf(statements))
            }
            NodeKind::Band => {
                let band = node.band_rows()?;
                let body = Self::from_isl(&node.child(0)?, problem)?;
                let mut rows = vec![Row::new(); band.size()?];
                for (position, row) in rows.iter_mut().enumerate() {
                    for id in body.statements() {
                        let space = problem.statements()[id].domain.space()?;
                        row.insert(id, band.part(position, &space)?);
                    }
                }
                Ok(Self::nest(rows, body))
            }
            NodeKind::Other => {
                let mut parts = Vec::new();
                for position in 0..node.child_count()? {
                    parts.push(Self::from_isl(&node.child(position)?, problem)?);
                }
                Ok(Self::sequence(parts))
            }
        }
    }
}
