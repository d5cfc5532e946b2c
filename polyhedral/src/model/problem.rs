//! What a scheduler is asked.

use super::{Dependence, Graph, Schedule};
use crate::isl::{Dim, Map, Set, Space, UnionMap, UnionSet};
use crate::{Error, Result, Scheduler};

/// A statement's position in [`Problem::statements`].
pub type StatementId = usize;

/// The array cells that a statement reads or writes through one subscript expression.
#[derive(Clone)]
pub struct Access {
    /// Which array, by a number that is the same in all its accesses.
    pub array: usize,
    /// Whether it writes.
    pub writes: bool,
    /// From the statement's instances to cells.
    pub cells: Map,
}

/// Code that is scheduled as a unit, once for each point of its domain.
#[derive(Clone)]
pub struct Statement {
    /// The name of its domain's tuple.
    pub name: String,
    /// Its instances.
    pub domain: Set,
    /// What it touches; empty if the problem gives only dependences.
    pub accesses: Vec<Access>,
}

/// Statements and the dependences between their instances. All of its sets have the same parameters in the same order.
#[derive(Clone)]
pub struct Problem {
    context: Set,
    statements: Vec<Statement>,
    dependences: Graph,
    original: Option<Schedule>,
}

impl Problem {
    /// The problem of a program that runs `statements` in the order `original`. Two instances depend on each other if
    /// they touch the same cell and one of them writes it.
    pub(crate) fn of_program(context: Set, statements: Vec<Statement>, original: Schedule) -> Result<Self> {
        let dependences = Graph::conflicts(&statements)?.oriented_by(&original)?;
        Ok(Self { context, statements, dependences, original: Some(original) })
    }

    /// Reads a problem in isl's notation: a set of parameter values, a union set and a union map.
    pub fn parse(context: &str, domain: &str, dependences: &str) -> Result<Self> {
        let (domain, relations) = (UnionSet::parse(domain)?, UnionMap::parse(dependences)?);
        let context = Set::parse(context)?.align_params(&relations.space()?)?.align_params(&domain.space()?)?;
        let params = context.space()?;
        let mut statements = Vec::new();
        for set in domain.sets()? {
            let name = set.space()?.tuple_name(Dim::Out)?;
            let name = name.ok_or_else(|| Error::Unsupported("every statement needs a name".to_owned()))?;
            let domain = set.align_params(&params)?.intersect_params(&context)?;
            statements.push(Statement { name, domain, accesses: Vec::new() });
        }
        statements.sort_by(|a, b| a.name.cmp(&b.name));
        if let Some(pair) = statements.windows(2).find(|pair| pair[0].name == pair[1].name) {
            return Err(Error::Unsupported(format!("two statements are called '{}'", pair[0].name)));
        }
        let mut problem = Self { context, statements, dependences: Graph::default(), original: None };
        let mut edges = Vec::new();
        for relation in relations.maps()? {
            let space = relation.space()?;
            let (source, sink) = (problem.statement_of(&space, Dim::In)?, problem.statement_of(&space, Dim::Out)?);
            let relation = relation.align_params(&params)?.intersect_domain(&problem.statements[source].domain)?;
            edges.push(Dependence {
                source,
                sink,
                relation: relation.intersect_range(&problem.statements[sink].domain)?,
            });
        }
        edges.sort_by_key(|edge| (edge.source, edge.sink));
        problem.dependences = Graph::new(edges)?;
        Ok(problem)
    }

    /// The values that the parameters may take.
    pub fn context(&self) -> &Set {
        &self.context
    }

    /// The statements, in the order of the source if there is one.
    pub fn statements(&self) -> &[Statement] {
        &self.statements
    }

    /// The number of every statement.
    pub fn statement_ids(&self) -> Vec<StatementId> {
        (0..self.statements.len()).collect()
    }

    /// The pairs of instances whose order a schedule must keep.
    pub fn dependences(&self) -> &Graph {
        &self.dependences
    }

    /// The order of the source, if the problem comes from a program.
    pub fn original(&self) -> Option<&Schedule> {
        self.original.as_ref()
    }

    /// All instances of the given statements.
    pub fn domain(&self, statements: &[StatementId]) -> Result<UnionSet> {
        let none = self.context.space()?.empty_union_set()?;
        statements.iter().try_fold(none, |all, &id| all.add_set(&self.statements[id].domain))
    }

    /// Asks `scheduler` for a schedule and [checks](Schedule::check) it.
    pub fn solve(&self, scheduler: &dyn Scheduler) -> Result<Schedule> {
        let schedule = scheduler.schedule(self)?;
        schedule.check(self)?;
        Ok(schedule)
    }

    /// The statement that a tuple of `space` names.
    pub(crate) fn statement_of(&self, space: &Space, tuple: Dim) -> Result<StatementId> {
        self.statement_named(&space.tuple_name(tuple)?.unwrap_or_default())
    }

    pub(crate) fn statement_named(&self, name: &str) -> Result<StatementId> {
        let found = self.statements.iter().position(|statement| statement.name == name);
        found.ok_or_else(|| Error::Unsupported(format!("the domain has no statement '{name}'")))
    }
}
