//! Reading schedules that were made elsewhere.

use std::collections::BTreeMap;

use terrace_ir::counted;

use super::{Problem, Row, Schedule, Statement, StatementId};
use crate::isl::{Dim, Map, PwAff, ScheduleTree, Space, UnionMap};
use crate::{Error, Result};

const SEVERAL_TIMES: &str = "several times for one instance";

impl Schedule {
    /// Reads an isl union map from instances to times, or an isl schedule tree. It does not
    /// [check](Self::check) it.
    pub fn parse(text: &str, problem: &Problem) -> Result<Self> {
        let params = problem.context().space()?;
        let mut times: BTreeMap<StatementId, Vec<PwAff>> = BTreeMap::new();
        for map in parse_times(text)?.maps()? {
            let id = problem.statement_of(&map.space()?, Dim::In)?;
            let statement = &problem.statements()[id];
            let map = map.align_params(&params)?;
            check_space(&map, statement, &params)?;
            if times.contains_key(&id) {
                return Err(refusal(statement, SEVERAL_TIMES));
            }
            times.insert(id, time_functions(map, statement)?);
        }
        for (id, statement) in problem.statements().iter().enumerate() {
            if !times.contains_key(&id) {
                return Err(Error::Illegal(format!("{} has no time", statement.name)));
            }
        }

        let length = times.values().map(Vec::len).max().unwrap_or(0);
        let mut rows = vec![Row::new(); length];
        for (id, mut functions) in times {
            functions.resize(length, problem.statements()[id].constant_time(0)?);
            for (row, function) in rows.iter_mut().zip(functions) {
                row.insert(id, function);
            }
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
        let parts = parts.into_values().map(|part| Self::of_rows(inner, part));
        Ok(Self::sequence(parts.collect::<Result<Vec<_>>>()?))
    }

    /// The schedule as an isl schedule tree, in the text that isl and [`parse`](Self::parse) read.
    pub fn to_tree_text(&self, problem: &Problem) -> Result<String> {
        self.to_isl(problem)?.to_text()
    }
}

/// Reads either notation. Only that of trees has quotes.
fn parse_times(text: &str) -> Result<UnionMap> {
    let is_comment = |line: &str| line.trim_start().starts_with('#');
    let is_tree = text
        .lines()
        .any(|line| !is_comment(line) && line.contains('"'));
    let times = if is_tree {
        ScheduleTree::parse(text).and_then(|tree| tree.times())
    } else {
        UnionMap::parse(text)
    };
    times.map_err(|error| error.reading("the schedule", "a union map or a schedule tree"))
}

fn refusal(statement: &Statement, what: &str) -> Error {
    Error::Unsupported(format!("the schedule gives {} {what}", statement.name))
}

/// Checks that `map`, which has the problem's `params` first, has no others and takes instances of
/// `statement`.
fn check_space(map: &Map, statement: &Statement, params: &Space) -> Result {
    if let Ok(Some(name)) = map.space()?.dim_name(Dim::Param, params.dim(Dim::Param)?) {
        return Err(refusal(
            statement,
            &format!("the unknown parameter '{name}'"),
        ));
    }
    let given = map.dim(Dim::In)?;
    let wanted = statement.domain.dim(Dim::Out)?;
    if given != wanted {
        let iterators = counted(given, "iterator");
        return Err(refusal(
            statement,
            &format!("{iterators}, but it has {wanted}"),
        ));
    }
    Ok(())
}

/// A function for each dimension of the time that `map` gives `statement`.
fn time_functions(mut map: Map, statement: &Statement) -> Result<Vec<PwAff>> {
    // Outside the domain, it may be any relation.
    if !map.is_single_valued()? {
        map = map.intersect_domain(&statement.domain)?;
    }
    if !map.is_single_valued()? {
        return Err(refusal(statement, SEVERAL_TIMES));
    }
    let mut functions = Vec::new();
    for position in 0..map.dim(Dim::Out)? {
        functions.push(map.output(position)?.gist(&statement.domain)?);
    }
    statement.check_has_times(&map.domain()?)?;
    Ok(functions)
}
