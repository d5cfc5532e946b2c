//! What a scheduler is asked.

use terrace_ir::counted;

use super::{Dependence, Graph, Schedule};
use crate::isl::{Constraints, Dim, Map, Set, Space, UnionMap, UnionSet};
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

impl Statement {
    /// For each access, the position of the first that touches the same cells.
    pub(super) fn first_equal_accesses(&self) -> Result<Vec<usize>> {
        let mut firsts = Vec::new();
        for (position, access) in self.accesses.iter().enumerate() {
            let mut first = 0;
            while first < position && !self.accesses[first].cells.is_plainly_equal(&access.cells)? {
                first += 1;
            }
            firsts.push(first);
        }
        Ok(firsts)
    }

    /// The names of its domain's coordinates.
    pub fn iterator_names(&self) -> Result<Vec<String>> {
        dimension_names(&self.domain.space()?, Dim::Out, 'i')
    }
}

fn dimension_names(space: &Space, kind: Dim, letter: char) -> Result<Vec<String>> {
    (0..space.dim(kind)?)
        .map(|at| {
            Ok(space
                .dim_name(kind, at)?
                .unwrap_or_else(|| format!("{letter}{at}")))
        })
        .collect()
}

/// Statements and the dependences between their instances. All of its sets have the same parameters in the same order.
#[derive(Clone)]
pub struct Problem {
    context: Set,
    statements: Vec<Statement>,
    dependences: Graph,
    original: Option<Schedule>,
    is_value_based: bool,
}

impl Problem {
    /// The problem of a program that runs `statements` in the order `original`. Two instances depend on each other if
    /// they touch the same cell and one of them writes it.
    pub(crate) fn of_program(
        context: Set,
        statements: Vec<Statement>,
        original: Schedule,
    ) -> Result<Self> {
        let dependences = Graph::conflicts(&statements, |_| false)?.oriented_by(&original)?;
        Ok(Self {
            context,
            statements,
            dependences,
            original: Some(original),
            is_value_based: false,
        })
    }

    /// The problem of `statements` that have no source. They and `graph` get the parameters of `context`.
    pub(crate) fn of_graph(
        context: Set,
        mut statements: Vec<Statement>,
        graph: &Graph,
    ) -> Result<Self> {
        let params = context.space()?;
        for statement in &mut statements {
            statement.domain = statement.domain.align_params(&params)?;
        }
        let mut dependences = graph.clone();
        for edge in &mut dependences.edges {
            edge.relation = edge.relation.align_params(&params)?;
        }
        Ok(Self {
            context,
            statements,
            dependences,
            original: None,
            is_value_based: false,
        })
    }

    /// The same program without the dependences between the accesses that [`commute`](Graph::conflicts).
    pub(crate) fn with_commuting(
        &self,
        commute: impl Fn([(StatementId, usize); 2]) -> bool,
    ) -> Result<Self> {
        let Some(original) = &self.original else {
            return Ok(self.clone());
        };
        Ok(Self {
            dependences: Graph::conflicts(&self.statements, commute)?.oriented_by(original)?,
            ..self.clone()
        })
    }

    /// Reads a problem in isl's notation: a set of parameter values, a union set and a union map.
    pub fn parse(context: &str, domain: &str, dependences: &str) -> Result<Self> {
        let domain =
            UnionSet::parse(domain).map_err(|error| error.reading("the domain", "a union set"))?;
        let relations = UnionMap::parse(dependences);
        let relations = relations
            .map_err(|error| error.reading("the relation of the dependences", "a union map"))?;
        let context = Set::parse(context).map_err(|error| error.reading("the context", "a set"))?;
        if !context.is_params()? || context.is_empty()? {
            let message =
                "the context must allow values of the parameters, as in '[n] -> { : n >= 1 }'";
            return Err(Error::Unsupported(message.to_owned()));
        }
        let context = context
            .align_params(&relations.space()?)?
            .align_params(&domain.space()?)?;
        let params = context.space()?;
        let mut statements = Vec::new();
        for set in domain.sets()? {
            let name = set.space()?.tuple_name(Dim::Out)?;
            let name =
                name.ok_or_else(|| Error::Unsupported("every statement needs a name".to_owned()))?;
            if set.is_wrapping()? {
                return Err(Error::Unsupported(format!(
                    "the instances of '{name}' must be plain tuples"
                )));
            }
            let domain = set.align_params(&params)?.intersect_params(&context)?;
            statements.push(Statement {
                name,
                domain,
                accesses: Vec::new(),
            });
        }
        statements.sort_by(|a, b| a.name.cmp(&b.name));
        if let Some(pair) = statements
            .windows(2)
            .find(|pair| pair[0].name == pair[1].name)
        {
            return Err(Error::Unsupported(format!(
                "two statements are called '{}'",
                pair[0].name
            )));
        }
        // Dependences may still name a statement that never runs.
        let all = Self {
            context,
            statements,
            dependences: Graph::default(),
            original: None,
            is_value_based: false,
        };
        let mut running = Vec::new();
        for (id, statement) in all.statements.iter().enumerate() {
            running.extend((!statement.domain.is_empty()?).then_some(id));
        }
        let renumber = |id| running.partition_point(|&other| other < id);
        let edges = all.graph_of(&relations)?.edges.into_iter();
        let edges = edges.map(|edge| Dependence {
            source: renumber(edge.source),
            sink: renumber(edge.sink),
            ..edge
        });
        let statements = running
            .iter()
            .map(|&id| all.statements[id].clone())
            .collect();
        Ok(Self {
            statements,
            dependences: Graph {
                edges: edges.collect(),
            },
            ..all
        })
    }

    /// The pairs of `relations` that are instances.
    pub(super) fn graph_of(&self, relations: &UnionMap) -> Result<Graph> {
        let mut edges = Vec::new();
        for relation in relations.maps()? {
            let space = relation.space()?;
            let (source, sink) = (
                self.statement_of(&space, Dim::In)?,
                self.statement_of(&space, Dim::Out)?,
            );
            for (id, tuple) in [(source, Dim::In), (sink, Dim::Out)] {
                let Statement { name, domain, .. } = &self.statements[id];
                let (given, wanted) = (
                    counted(space.dim(tuple)?, "iterator"),
                    domain.dim(Dim::Out)?,
                );
                if space.dim(tuple)? != wanted {
                    return Err(Error::Unsupported(format!(
                        "a dependence gives {name} {given}, but it has {wanted}"
                    )));
                }
            }
            let relation = relation.align_params(&self.context.space()?)?;
            let relation = relation.intersect_domain(&self.statements[source].domain)?;
            edges.push(Dependence {
                source,
                sink,
                relation: relation.intersect_range(&self.statements[sink].domain)?,
            });
        }
        edges.sort_by_key(|edge| (edge.source, edge.sink));
        Graph::new(edges)
    }

    /// The same statements with `flow` as their only dependences.
    pub(super) fn with_flow(&self, flow: Graph) -> Self {
        Self {
            dependences: flow,
            is_value_based: true,
            ..self.clone()
        }
    }

    pub(super) fn is_value_based(&self) -> bool {
        self.is_value_based
    }

    /// The problem whose statements are `pieces`, each some instances of a statement of this one.
    pub(crate) fn split(&self, pieces: &[(StatementId, Set)]) -> Result<Self> {
        let (mut statements, mut wholes) = (Vec::new(), Vec::new());
        for (position, (id, piece)) in pieces.iter().enumerate() {
            let name = format!("{}_{position}", self.statements[*id].name);
            let whole = piece.identity()?.renamed_input(&name)?;
            statements.push(Statement {
                name,
                domain: whole.domain()?,
                accesses: Vec::new(),
            });
            wholes.push(whole);
        }
        let pieces_of = |id| (0..pieces.len()).filter(move |&position| pieces[position].0 == id);
        let mut edges = Vec::new();
        for edge in self.dependences.edges() {
            for (source, sink) in
                pieces_of(edge.source).flat_map(|a| pieces_of(edge.sink).map(move |b| (a, b)))
            {
                let relation = wholes[source]
                    .apply_range(&edge.relation)?
                    .apply_range(&wholes[sink].reverse()?)?;
                edges.push(Dependence {
                    source,
                    sink,
                    relation,
                });
            }
        }
        let (context, dependences) = (self.context.clone(), Graph::new(edges)?);
        Ok(Self {
            context,
            statements,
            dependences,
            original: None,
            is_value_based: false,
        })
    }

    /// Whether some domain has holes, as that of a loop with a step has.
    pub(crate) fn has_strides(&self) -> Result<bool> {
        for statement in &self.statements {
            if !statement
                .domain
                .remove_divs()?
                .is_subset(&statement.domain)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether some loop's bound is a large multiple of another's variable, as in a nest that has been tiled.
    pub(crate) fn has_tiles(&self) -> Result<bool> {
        const LEAST_TILE: u64 = 8;
        for statement in &self.statements {
            for part in statement.domain.basic_sets()? {
                let bounds = Constraints::of(&part)?.inequalities;
                if bounds
                    .iter()
                    .flat_map(|row| &row[1..])
                    .any(|factor| factor.unsigned_abs() >= LEAST_TILE)
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The names of the parameters.
    pub fn parameter_names(&self) -> Result<Vec<String>> {
        dimension_names(&self.context.space()?, Dim::Param, 'p')
    }

    /// The names of `statements`, with commas.
    pub(crate) fn names(&self, statements: &[StatementId]) -> String {
        statements
            .iter()
            .map(|&id| self.statements[id].name.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub(crate) fn edge_name(&self, edge: &Dependence) -> String {
        format!(
            "{} -> {}",
            self.statements[edge.source].name, self.statements[edge.sink].name
        )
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
        statements
            .iter()
            .try_fold(none, |all, &id| all.add_set(&self.statements[id].domain))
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
        let found = self
            .statements
            .iter()
            .position(|statement| statement.name == name);
        found.ok_or_else(|| Error::Unsupported(format!("the domain has no statement '{name}'")))
    }
}
