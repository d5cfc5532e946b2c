//! Figures by which schedules are compared.

use super::describe::between_braces;
use super::{Graph, Problem, Schedule};
use crate::Result;
use crate::isl::{Dim, PwAff, Set};
use crate::schedulers::row_text;
use crate::transform::complete;

/// The loops that a schedule gives, once it is [complete].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// How many there are.
    pub loops: usize,
    /// How many of them carry no dependence.
    pub parallel_loops: usize,
    /// The depth of each run of loops that may be nested in any order.
    pub bands: Vec<usize>,
    /// For each statement, the depth of the deepest band around it.
    pub deepest_bands: Vec<usize>,
}

impl Schedule {
    /// The most dimensions of time that are not constant for any one statement.
    pub fn dimensions(&self, problem: &Problem) -> Result<usize> {
        let rows = self.rows(problem)?;
        let mut most = 0;
        for id in self.statements() {
            let mut varying = 0;
            for row in &rows {
                if row[&id].to_constant()?.is_none() {
                    varying += 1;
                }
            }
            most = most.max(varying);
        }
        Ok(most)
    }

    /// For each of the [rows](Self::rows), the positions in `graph` of the edges of which it is the
    /// first to order some pairs.
    pub fn carried(&self, problem: &Problem, graph: &Graph) -> Result<Vec<Vec<usize>>> {
        let rows = self.rows(problem)?;
        let mut carried = vec![Vec::new(); rows.len()];
        for (position, edge) in graph.edges().iter().enumerate() {
            let mut left = edge.clone();
            for (row, carried) in rows.iter().zip(&mut carried) {
                if !left.filter(row, PwAff::lt_map)?.relation.is_empty()? {
                    carried.push(position);
                }
                left = left.filter(row, PwAff::eq_map)?;
            }
        }
        Ok(carried)
    }

    /// The times at which something runs, or `None` if there is no statement.
    pub fn times(&self, problem: &Problem) -> Result<Option<Set>> {
        let domain = problem.domain(&problem.statement_ids())?;
        Ok(domain.apply(&self.to_union_map(problem)?)?.sets()?.pop())
    }

    /// The last time less the first as a formula in the parameters, if time has one dimension and
    /// is bounded.
    pub fn latency(&self, problem: &Problem) -> Result<Option<String>> {
        let Some(times) = self.times(problem)? else {
            return Ok(None);
        };
        if times.dim(Dim::Out)? != 1 || !times.is_bounded()? {
            return Ok(None);
        }
        let times = times
            .align_params(&problem.context().space()?)?
            .as_range()?;
        let latency = times.greatest(0)?.add(&times.least(0)?.scaled(-1)?)?;
        let latency = latency.gist(&latency.domain()?)?;
        Ok(Some(match latency.to_row()? {
            Some(row) => row_text(&row, &problem.parameter_names()?),
            None => between_braces(&latency.to_text()?)
                .replace("[] -> [(", "")
                .replace(")]", ""),
        }))
    }

    /// Counts its loops.
    pub fn shape(&self, problem: &Problem) -> Result<Shape> {
        let mut shape = Shape {
            deepest_bands: vec![0; problem.statements().len()],
            ..Shape::default()
        };
        complete(self, problem)?.count(problem.dependences(), None, &mut shape)?;
        Ok(shape)
    }

    /// `band` has the dependences at the start of the band that the loop just outside belongs to.
    fn count(&self, graph: &Graph, band: Option<&Graph>, shape: &mut Shape) -> Result {
        match self {
            Self::Leaf(_) => Ok(()),
            Self::Sequence(parts) => {
                for part in parts {
                    part.count(&graph.among(&part.statements()), None, shape)?;
                }
                Ok(())
            }
            Self::Loop(row, body) => {
                shape.loops += 1;
                shape.parallel_loops += usize::from(graph.is_parallel(row)?);
                let band = match (band, shape.bands.last_mut()) {
                    (Some(band), Some(depth)) if band.allows(row)? => {
                        *depth += 1;
                        band
                    }
                    _ => {
                        shape.bands.push(1);
                        graph
                    }
                };
                let depth = shape.bands[shape.bands.len() - 1];
                for id in body.statements() {
                    shape.deepest_bands[id] = shape.deepest_bands[id].max(depth);
                }
                body.count(&graph.inside(row)?, Some(band), shape)
            }
        }
    }
}
