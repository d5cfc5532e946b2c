//! What can be said of one edge of the generalised dependence graph.

use std::collections::BTreeSet;
use std::fmt;

use super::describe::between_braces;
use super::{Access, Dependence, Problem};
use crate::Result;
use crate::isl::{Dim, Map};
use crate::schedulers::row_text;

/// What two instances do to a cell that makes their order matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The source writes it and the sink reads it.
    Flow,
    /// The source reads it and the sink writes it.
    Anti,
    /// Both write it.
    Output,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Flow => "flow",
            Self::Anti => "anti",
            Self::Output => "output",
        })
    }
}

impl Dependence {
    /// The pairs in isl's notation, without the list of parameters and what the context says of them.
    pub fn describe(&self, problem: &Problem) -> Result<String> {
        Ok(between_braces(&self.relation.gist_params(problem.context())?.to_text()?).to_owned())
    }

    /// Each way in which some of its pairs touch one cell, with the array. A problem without accesses has none.
    pub fn kinds(&self, problem: &Problem) -> Result<BTreeSet<(Kind, usize)>> {
        let mut kinds = BTreeSet::new();
        for (kind, first, second) in self.conflicts(problem) {
            if !kinds.contains(&(kind, first.array)) && !self.through(first, second)?.is_empty()? {
                kinds.insert((kind, first.array));
            }
        }
        Ok(kinds)
    }

    /// The accesses of the source and the sink that could make them depend on each other.
    pub(super) fn conflicts<'a>(
        &self,
        problem: &'a Problem,
    ) -> Vec<(Kind, &'a Access, &'a Access)> {
        let mut all = Vec::new();
        for first in &problem.statements()[self.source].accesses {
            for second in problem.statements()[self.sink]
                .accesses
                .iter()
                .filter(|other| other.array == first.array)
            {
                match (first.writes, second.writes) {
                    (true, false) => all.push((Kind::Flow, first, second)),
                    (false, true) if !problem.is_value_based() => {
                        all.push((Kind::Anti, first, second))
                    }
                    (true, true) if !problem.is_value_based() => {
                        all.push((Kind::Output, first, second))
                    }
                    _ => {}
                }
            }
        }
        all.sort_by_key(|&(kind, ..)| kind);
        all
    }

    /// Its pairs for which the two accesses touch the same cell.
    pub(super) fn through(&self, first: &Access, second: &Access) -> Result<Map> {
        self.relation
            .intersect(&first.cells.apply_range(&second.cells.reverse()?)?)
    }

    /// The function h from each sink to its source in isl's notation, without its conditions, if no sink has several.
    pub fn source_function(&self, problem: &Problem) -> Result<Option<String>> {
        let sources = self
            .relation
            .align_params(&problem.context().space()?)?
            .reverse()?;
        if !sources.is_single_valued()? {
            return Ok(None);
        }
        let function = sources.without_conditions()?;
        let (source, sink) = (
            &problem.statements()[self.source],
            &problem.statements()[self.sink],
        );
        let (params, iterators) = (problem.parameter_names()?, sink.iterator_names()?);
        let names = [&params[..], &iterators].concat();
        let subscript = |position| {
            Ok(function
                .output(position)?
                .to_row()?
                .map(|row| row_text(&row, &names)))
        };
        // isl would invent names for the sink's iterators, so affine functions are written here.
        Ok(Some(
            match (0..function.dim(Dim::Out)?)
                .map(subscript)
                .collect::<Result<Option<Vec<_>>>>()?
            {
                Some(subscripts) => {
                    let [params, iterators, subscripts] =
                        [params, iterators, subscripts].map(|list| list.join(", "));
                    format!(
                        "[{params}] -> {{ {}[{iterators}] -> {}[{subscripts}] }}",
                        sink.name, source.name
                    )
                }
                None => function.to_text()?,
            },
        ))
    }

    /// The sink less the source, if the edge is uniform: if that is the same for all pairs and parameters.
    pub fn distance(&self) -> Result<Option<Vec<i64>>> {
        if self.relation.dim(Dim::In)? != self.relation.dim(Dim::Out)? {
            return Ok(None);
        }
        let distances = self
            .relation
            .without_name(Dim::In)?
            .without_name(Dim::Out)?
            .deltas()?;
        let distances = distances.project_out(Dim::Param, 0, distances.dim(Dim::Param)?)?;
        if distances.is_singleton()? {
            distances.any_point()
        } else {
            Ok(None)
        }
    }

    /// One of its pairs in words, with the cell that both touch and small values of the parameters.
    pub(crate) fn witness(&self, problem: &Problem) -> Result<String> {
        let mut cause = None;
        for (kind, first, second) in self.conflicts(problem) {
            let pairs = self.through(first, second)?;
            if !pairs.is_empty()? {
                cause = Some((kind, first, pairs));
                break;
            }
        }
        let pairs = cause.as_ref().map_or(&self.relation, |(.., pairs)| pairs);
        let point = pairs
            .align_params(&problem.context().space()?)?
            .wrap()?
            .small_point()?
            .unwrap_or_default();
        let (source, sink) = (
            &problem.statements()[self.source],
            &problem.statements()[self.sink],
        );
        let names = problem.parameter_names()?;
        let (params, coordinates) = point.split_at(names.len());
        let (first, second) = coordinates.split_at(source.domain.dim(Dim::Out)?);
        let mut text = format!(
            "{}{first:?} must run before {}{second:?}",
            source.name, sink.name
        );
        if let Some((kind, access, _)) = cause {
            let instance = source
                .domain
                .fix(Dim::Param, params)?
                .fix(Dim::Out, first)?;
            let cell = instance
                .apply(&access.cells)?
                .any_point()?
                .unwrap_or_default();
            let (earlier, later) = match kind {
                Kind::Flow => ("writes", "reads"),
                Kind::Anti => ("reads", "overwrites"),
                Kind::Output => ("writes", "overwrites"),
            };
            text += &format!(
                ", since it {earlier} A{}{cell:?} and the other {later} it",
                access.array
            );
        }
        let values: Vec<_> = names
            .iter()
            .zip(params)
            .map(|(name, value)| format!("{name} = {value}"))
            .collect();
        Ok(if values.is_empty() {
            text
        } else {
            format!("{text} (with {})", values.join(", "))
        })
    }
}
