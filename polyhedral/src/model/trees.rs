//! Schedules to and from isl's trees.

use super::{Problem, Row, Schedule, StatementId};
use crate::Result;
use crate::isl::{Dim, MultiUnionPwAff, NodeKind, ScheduleNode, ScheduleTree};

impl Schedule {
    /// The tree from which to generate loops.
    pub(crate) fn to_isl(&self, problem: &Problem) -> Result<ScheduleTree> {
        match self {
            Self::Leaf(statements) => problem.domain(statements)?.to_schedule_tree(),
            Self::Loop(row, body) => {
                let times = body.statements().into_iter().map(|id| &row[&id]);
                let band = MultiUnionPwAff::from_parts(&problem.context().space()?, times)?;
                let tree = body.to_isl(problem)?.within(&band)?;
                // Splitting outer loops multiplies the code; splitting an innermost one frees it of guards.
                if body.depth() > 0 { tree.with_atomic_outer_loop() } else { Ok(tree) }
            }
            Self::Sequence(parts) => match parts.split_first() {
                None => problem.domain(&[])?.to_schedule_tree(),
                Some((first, rest)) => {
                    rest.iter().try_fold(first.to_isl(problem)?, |tree, part| tree.sequence(&part.to_isl(problem)?))
                }
            },
        }
    }

    /// Reads a tree that isl's scheduler made.
    pub(crate) fn from_isl(node: &ScheduleNode, problem: &Problem) -> Result<Self> {
        match node.kind()? {
            NodeKind::Leaf => {
                let sets = node.universe_domain()?.sets()?;
                let statements = sets.iter().map(|set| problem.statement_of(&set.space()?, Dim::Out));
                let mut statements = statements.collect::<Result<Vec<_>>>()?;
                statements.sort_unstable();
                Ok(Self::Leaf(statements))
            }
            NodeKind::Band => {
                let (band, body) = (node.band_rows()?, Self::from_isl(&node.child(0)?, problem)?);
                let time = |row, id: StatementId| Ok((id, band.part(row, &problem.statements()[id].domain.space()?)?));
                let rows = (0..band.size()?).map(|row| body.statements().into_iter().map(|id| time(row, id)).collect());
                Ok(Self::nest(rows.collect::<Result<Vec<Row>>>()?, body))
            }
            NodeKind::Other => {
                let parts = (0..node.child_count()?).map(|position| Self::from_isl(&node.child(position)?, problem));
                Ok(Self::sequence(parts.collect::<Result<Vec<_>>>()?))
            }
        }
    }
}
