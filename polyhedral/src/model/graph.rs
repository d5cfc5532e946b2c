//! The dependence graph, and what remains of it as a schedule is applied from the outside in.

use std::collections::BTreeSet;

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use petgraph::unionfind::UnionFind;

use super::{Row, Statement, StatementId};
use crate::Result;
use crate::isl::{Map, PwAff, Space, UnionMap};

/// Pairs of instances of two statements, of which the first must run before the second.
#[derive(Clone)]
pub struct Dependence {
    /// The statement that goes first.
    pub source: StatementId,
    /// The statement that waits.
    pub sink: StatementId,
    /// From instances of the source to those of the sink.
    pub relation: Map,
}

/// One of [`PwAff::eq_map`], [`PwAff::lt_map`] and [`PwAff::gt_map`].
pub(crate) type Comparison = fn(&PwAff, &PwAff) -> Result<Map>;

impl Dependence {
    /// The pairs whose times in `row` compare so.
    pub(super) fn filter(&self, row: &Row, compare: Comparison) -> Result<Self> {
        let relation = self
            .relation
            .intersect(&compare(&row[&self.source], &row[&self.sink])?)?;
        Ok(Self { relation, ..*self })
    }
}

/// Dependences, none of them empty. Two statements may have several, such as one for each loop that carries some.
#[derive(Clone, Default)]
pub struct Graph {
    pub(super) edges: Vec<Dependence>,
}

impl Graph {
    /// The graph of those `edges` that are not empty.
    pub fn new(edges: impl IntoIterator<Item = Dependence>) -> Result<Self> {
        let mut kept = Vec::new();
        for edge in edges {
            if !edge.relation.is_empty()? {
                kept.push(edge);
            }
        }
        Ok(Self { edges: kept })
    }

    /// The pairs of instances, in both orders, that touch one cell which either of them writes. It leaves out the
    /// accesses that `commute`, each given as a statement and a position among its accesses.
    pub(super) fn conflicts(
        statements: &[Statement],
        commute: impl Fn([(StatementId, usize); 2]) -> bool,
    ) -> Result<Self> {
        let mut edges = Vec::new();
        for (source, first) in statements.iter().enumerate() {
            for (sink, second) in statements.iter().enumerate().skip(source) {
                let Some(relation) =
                    conflict(first, second, |a, b| commute([(source, a), (sink, b)]))?
                else {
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

    /// The dependences.
    pub fn edges(&self) -> &[Dependence] {
        &self.edges
    }

    /// The generalised dependence graph: the same pairs, with each edge one polyhedron.
    pub fn polyhedra(&self) -> Result<Self> {
        let mut edges = Vec::new();
        for edge in &self.edges {
            for part in edge.relation.basic_maps()? {
                edges.push(Dependence {
                    relation: part.to_map()?,
                    ..*edge
                });
            }
        }
        Self::new(edges)
    }

    /// All pairs in one relation, which has at least the parameters of `params`.
    pub fn to_union_map(&self, params: &Space) -> Result<UnionMap> {
        self.edges
            .iter()
            .try_fold(params.empty_union_map()?, |all, edge| {
                all.add_map(&edge.relation)
            })
    }

    /// The dependences with both ends in `statements`.
    #[must_use]
    pub fn among(&self, statements: &[StatementId]) -> Self {
        let inside = |edge: &&Dependence| {
            statements.contains(&edge.source) && statements.contains(&edge.sink)
        };
        Self {
            edges: self.edges.iter().filter(inside).cloned().collect(),
        }
    }

    /// What is left for the loops inside `row`: the pairs to which it gives the same time.
    pub fn inside(&self, row: &Row) -> Result<Self> {
        Self::new(
            self.edges
                .iter()
                .map(|edge| edge.filter(row, PwAff::eq_map))
                .collect::<Result<Vec<_>>>()?,
        )
    }

    /// Whether `row` runs no sink before its source.
    pub fn allows(&self, row: &Row) -> Result<bool> {
        Ok(self.find(row, PwAff::gt_map)?.is_none())
    }

    /// Whether a loop over `row` has no dependence between different iterations.
    pub fn is_parallel(&self, row: &Row) -> Result<bool> {
        Ok(self.find(row, PwAff::lt_map)?.is_none() && self.allows(row)?)
    }

    /// Some pairs whose times in `row` compare so.
    pub(crate) fn find(&self, row: &Row, compare: Comparison) -> Result<Option<Dependence>> {
        for edge in &self.edges {
            let found = edge.filter(row, compare)?;
            if !found.relation.is_empty()? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The groups of `statements` that dependences in either direction join, in the order of their first statements.
    pub(crate) fn connected_components(&self, statements: &[StatementId]) -> Vec<Vec<StatementId>> {
        let mut sets = UnionFind::new(statements.iter().max().map_or(0, |last| last + 1));
        for edge in &self.among(statements).edges {
            sets.union(edge.source, edge.sink);
        }
        let mut components: Vec<Vec<StatementId>> = Vec::new();
        for &id in statements {
            match components
                .iter_mut()
                .find(|component| sets.equiv(component[0], id))
            {
                Some(component) => component.push(id),
                None => components.push(vec![id]),
            }
        }
        components
    }

    /// The strongly connected components of `statements`, each after those that it depends on and otherwise in the
    /// order of their first statements.
    pub fn components(&self, statements: &[StatementId]) -> Vec<Vec<StatementId>> {
        let mut graph: DiGraphMap<StatementId, ()> = DiGraphMap::new();
        for &statement in statements {
            graph.add_node(statement);
        }
        graph.extend(
            self.among(statements)
                .edges
                .iter()
                .map(|edge| (edge.source, edge.sink)),
        );
        let mut waiting: Vec<BTreeSet<_>> = tarjan_scc(&graph)
            .into_iter()
            .map(BTreeSet::from_iter)
            .collect();
        waiting.sort();
        let mut order = Vec::new();
        let mut placed = BTreeSet::new();
        while let Some(next) = waiting.iter().position(|component| {
            let mut sources = component
                .iter()
                .flat_map(|&sink| graph.neighbors_directed(sink, petgraph::Incoming));
            sources.all(|source| placed.contains(&source) || component.contains(&source))
        }) {
            let component = waiting.remove(next);
            placed.extend(component.iter().copied());
            order.push(Vec::from_iter(component));
        }
        order
    }
}

fn conflict(
    first: &Statement,
    second: &Statement,
    commute: impl Fn(usize, usize) -> bool,
) -> Result<Option<Map>> {
    let mut seen = BTreeSet::new();
    let mut pairs = Vec::new();
    let first_classes = first.first_equal_accesses()?;
    let second_classes = second.first_equal_accesses()?;
    for (position, a) in first.accesses.iter().enumerate() {
        for (other, b) in second.accesses.iter().enumerate() {
            let may_conflict =
                a.array == b.array && (a.writes || b.writes) && !commute(position, other);
            // An unrolled sum has the same pair of accesses many times over.
            if may_conflict && seen.insert((first_classes[position], second_classes[other])) {
                pairs.push([&a.cells, &b.cells]);
            }
        }
    }
    let mut all: Option<Map> = None;
    for [a, b] in pairs {
        let same_cell = a.apply_range(&b.reverse()?)?;
        all = Some(match all {
            Some(all) => all.union(&same_cell)?,
            None => same_cell,
        });
    }
    all.map(|all| {
        all.coalesce()?
            .intersect_domain(&first.domain)?
            .intersect_range(&second.domain)
    })
    .transpose()
}
