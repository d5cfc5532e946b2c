//! Schedules to and from isl's trees.

use super::{Problem, Row, Schedule, StatementId};
use crate::Result;
use crate::isl::{AstNode, Dim, MultiUnionPwAff, NodeKind, ScheduleNode, ScheduleTree, weighted};

impl Schedule {
    /// The loops that run in this order.
    pub(crate) fn generate(&self, problem: &Problem) -> Result<AstNode> {
        let tree = self.to_isl(problem)?;
        weighted(self.weight(problem)?, || tree.generate(problem.context()))
    }

    /// How many ordinary operations of isl one counts as that works on the loops of this schedule.
    pub(crate) fn weight(&self, problem: &Problem) -> Result<u64> {
        /// Skewing stays within this, at no extra cost.
        const USUAL_STEEPNESS: u64 = 4;
        const MOST_WEIGHT: u64 = 50;
        // A tableau has a column for each loop, and a row for each of their bounds.
        let of_depth = ((self.depth() as u64).pow(2) / 12).max(2);
        // Undoing a row like `158i + 25j` takes many cuts, with numbers that outgrow a word.
        let steepness = self.steepness(problem.context().dim(Dim::Param)?)?;
        let of_steepness = (steepness / USUAL_STEEPNESS).saturating_pow(2).max(1);
        // A source that has been tiled, or that skips iterations, brings divisions of its own.
        let of_domains = if problem.has_strides()? || problem.has_tiles()? {
            3
        } else {
            1
        };
        Ok(of_steepness
            .saturating_mul(of_depth * of_domains)
            .min(MOST_WEIGHT))
    }

    /// The greatest magnitude that two iterators' coefficients reach in one affine row.
    fn steepness(&self, params: usize) -> Result<u64> {
        match self {
            Self::Leaf(_) => Ok(0),
            Self::Loop(row, body) => {
                row.values()
                    .try_fold(body.steepness(params)?, |steepest, time| {
                        let row = time.to_row()?.unwrap_or_default();
                        let mut sizes: Vec<u64> = row
                            .iter()
                            .skip(1 + params)
                            .map(|factor| factor.unsigned_abs())
                            .collect();
                        sizes.sort_unstable();
                        Ok(steepest.max(sizes.into_iter().nth_back(1).unwrap_or(0)))
                    })
            }
            Self::Sequence(parts) => parts.iter().try_fold(0, |steepest, part| {
                Ok(part.steepness(params)?.max(steepest))
            }),
        }
    }

    /// The tree from which to generate loops.
    pub(crate) fn to_isl(&self, problem: &Problem) -> Result<ScheduleTree> {
        match self {
            Self::Leaf(statements) => problem.domain(statements)?.to_schedule_tree(),
            Self::Loop(row, body) => {
                let times = body.statements().into_iter().map(|id| &row[&id]);
                let band = MultiUnionPwAff::from_parts(&problem.context().space()?, times)?;
                let tree = body.to_isl(problem)?.within(&band)?;
                // Splitting outer loops multiplies the code; splitting an innermost one frees it of guards.
                if body.depth() > 0 {
                    tree.with_atomic_outer_loop()
                } else {
                    Ok(tree)
                }
            }
            Self::Sequence(parts) => match parts.split_first() {
                None => problem.domain(&[])?.to_schedule_tree(),
                Some((first, rest)) => {
                    rest.iter().try_fold(first.to_isl(problem)?, |tree, part| {
                        tree.sequence(&part.to_isl(problem)?)
                    })
                }
            },
        }
    }

    /// Reads a tree that isl's scheduler made.
    pub(crate) fn from_isl(node: &ScheduleNode, problem: &Problem) -> Result<Self> {
        match node.kind()? {
            NodeKind::Leaf => {
                let sets = node.universe_domain()?.sets()?;
                let statements = sets
                    .iter()
                    .map(|set| problem.statement_of(&set.space()?, Dim::Out));
                let mut statements = statements.collect::<Result<Vec<_>>>()?;
                statements.sort_unstable();
                Ok(Self::Leaf(statements))
            }
            NodeKind::Band => {
                let (band, body) = (node.band_rows()?, Self::from_isl(&node.child(0)?, problem)?);
                let time = |row, id: StatementId| {
                    Ok((
                        id,
                        band.part(row, &problem.statements()[id].domain.space()?)?,
                    ))
                };
                let rows = (0..band.size()?).map(|row| {
                    body.statements()
                        .into_iter()
                        .map(|id| time(row, id))
                        .collect()
                });
                Ok(Self::nest(rows.collect::<Result<Vec<Row>>>()?, body))
            }
            NodeKind::Other => {
                let parts = (0..node.child_count()?)
                    .map(|position| Self::from_isl(&node.child(position)?, problem));
                Ok(Self::sequence(parts.collect::<Result<Vec<_>>>()?))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;
    use crate::isl::with_budget;

    #[test]
    fn a_row_with_two_large_coefficients_spends_the_budget_sooner() -> Result {
        let problem = Problem::parse(
            "[n] -> { : }",
            "[n] -> { S[i, j] : 0 <= i < n and 0 <= j < 6 }",
            "{}",
        )?;
        let generate = |row: &str| {
            let schedule =
                Schedule::parse(&format!("[n] -> {{ S[i, j] -> [{row}, j] }}"), &problem)?;
            with_budget(30_000, || schedule.generate(&problem)).map(drop)
        };
        assert_eq!(
            [generate("158i + j + 25n"), generate("158i + 29j")],
            [Ok(()), Err(Error::OutOfBudget)]
        );
        Ok(())
    }
}
