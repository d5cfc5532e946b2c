//! Reading schedules that were made elsewhere.

use std::collections::BTreeMap;

use super::{Problem, Row, Schedule, StatementId};
use crate::isl::{Dim, PwAff, ScheduleTree, UnionMap};
use crate::{Error, Result};

impl Schedule {
    /// Reads an isl union map from instances to times, or an isl schedule tree. It does not [check](Self::check) it.
    pub fn parse(text: &str, problem: &Problem) -> Result<Self> {
        let is_tree = text
            .lines()
            .any(|line| !line.trim_start().starts_with('#') && line.contains('"'));
        let times = if is_tree {
            ScheduleTree::parse(text).and_then(|tree| tree.times())
        } else {
            UnionMap::parse(text)
        };
        let times = times
            .map_err(|error| error.reading("the schedule", "a union map or a schedule tree"))?;
        let params = problem.context().space()?;
        let mut functions: BTreeMap<StatementId, Vec<PwAff>> = BTreeMap::new();
        for map in times.maps()? {
            let (id, map) = (
                problem.statement_of(&map.space()?, Dim::In)?,
                map.align_params(&params)?,
            );
            let statement = &problem.statements()[id];
            let refuse = |what: &str| {
                Err(Error::Unsupported(format!(
                    "the schedule gives {} {what}",
                    statement.name
                )))
            };
            if let Ok(Some(name)) = map.space()?.dim_name(Dim::Param, params.dim(Dim::Param)?) {
                return refuse(&format!("the unknown parameter '{name}'"));
            }
            let (given, wanted) = (map.dim(Dim::In)?, statement.domain.dim(Dim::Out)?);
            if given != wanted {
                return refuse(&format!(
                    "{}, but it has {wanted}",
                    terrace_ir::counted(given, "iterator")
                ));
            }
            let map = if map.is_single_valued()? {
                map
            } else {
                map.intersect_domain(&statement.domain)?
            };
            if functions.contains_key(&id) || !map.is_single_valued()? {
                return refuse("several times for one instance");
            }
            let outputs = (0..map.dim(Dim::Out)?)
                .map(|position| map.output(position)?.gist(&statement.domain));
            functions.insert(id, outputs.collect::<Result<_>>()?);
            if !statement.domain.is_subset(&map.domain()?)? {
                return Err(Error::Illegal(format!(
                    "an instance of {} has no time",
                    statement.name
                )));
            }
        }
        if let Some(id) = problem
            .statement_ids()
            .into_iter()
            .find(|id| !functions.contains_key(id))
        {
            return Err(Error::Illegal(format!(
                "{} has no time",
                problem.statements()[id].name
            )));
        }
        let length = functions.values().map(Vec::len).max().unwrap_or(0);
        let mut rows = vec![Row::new(); length];
        for (id, mut times) in functions {
            times.resize(
                length,
                PwAff::linear(&problem.statements()[id].domain.space()?, 0, &[], &[])?,
            );
            rows.iter_mut()
                .zip(times)
                .for_each(|(row, time)| _ = row.insert(id, time));
        }
        Self::of_rows(&rows, problem.statement_ids())
    }

    /// The tree in which rows of constants are sequences and the others loops.
    fn of_rows(rows: &[Row], statements: Vec<StatementId>) -> Result<Self> {
        let Some((row, inner)) = rows.split_first() else {
            return Ok(Self::Leaf(statements));
        };
        let mut parts: BTreeMap<i64, Vec<StatementId>> = BTreeMap::new();
        for id in &statements {
            let Some(position) = row[id].to_constant()? else {
                let row = statements.iter().map(|id| (*id, row[id].clone())).collect();
                return Ok(Self::Loop(row, Box::new(Self::of_rows(inner, statements)?)));
            };
            parts.entry(position).or_default().push(*id);
        }
        Ok(Self::sequence(
            parts
                .into_values()
                .map(|part| Self::of_rows(inner, part))
                .collect::<Result<Vec<_>>>()?,
        ))
    }

    /// The schedule as an isl schedule tree, in the text that isl and [`parse`](Self::parse) read.
    pub fn to_tree_text(&self, problem: &Problem) -> Result<String> {
        self.to_isl(problem)?.to_text()
    }
}
