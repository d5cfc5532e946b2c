//! Expansion: a temporary that every iteration reuses becomes an array with a copy for each.
//!
//! The statements that pass values to each other through one array form a web. If no value enters a web from before the
//! region, and none passes between iterations of its outer loops, each of those iterations can have its own cells.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::unionfind::UnionFind;
use terrace_ir::{Ir, Type};

use super::extent::{Bounds, Extent};
use super::{AffineRegion, Array, Body};
use crate::isl::{Dim, Map, PwAff, Set};
use crate::{Access, Graph, Problem, Result, Row, Schedule, Statement, StatementId};

/// Statements that can have an array of their own in place of one that they share with others.
#[derive(Clone)]
pub(crate) struct Web {
    pub(crate) array: usize,
    pub(crate) element: Type,
    pub(crate) element_bytes: i64,
    pub(crate) statements: Vec<StatementId>,
    /// The depths of the loops whose variables come before the old subscripts.
    pub(crate) loops: Vec<usize>,
    /// The values of each subscript of the new array.
    pub(crate) extents: Vec<Extent>,
}

impl AffineRegion {
    /// The webs that can be expanded.
    pub(crate) fn webs(&self, ir: &Ir) -> Result<Vec<Web>> {
        let mut webs = Vec::new();
        for (array, kind) in self.scan.arrays.iter().enumerate() {
            let element = match *kind {
                Array::Buffer(buffer) => ir.ty(buffer).element(),
                Array::Cell(ty) => Some(ty),
            };
            let Some(element) = element.filter(|element| element.as_vector().is_none()) else {
                continue;
            };
            let Some(element_bytes) = ir.context().size_of(element).map(|bytes| bytes as i64)
            else {
                continue;
            };
            if !self.is_overwritten(array)? {
                continue;
            }
            let (flow, live_in) = self.problem.flow_through(array)?;
            let mut sets = UnionFind::new(self.bodies.len());
            flow.edges()
                .iter()
                .for_each(|edge| _ = sets.union(edge.source, edge.sink));
            let mut groups: BTreeMap<usize, Vec<StatementId>> = BTreeMap::new();
            self.users(array)
                .for_each(|id| groups.entry(sets.find(id)).or_default().push(id));
            for statements in groups.into_values() {
                if statements.len() > 1 && !statements.iter().any(|id| live_in.contains(id)) {
                    let loops = self.private_loops(array, &statements, &flow.among(&statements))?;
                    let mut web = Web {
                        array,
                        element,
                        element_bytes,
                        statements,
                        loops,
                        extents: Vec::new(),
                    };
                    if let Some(extents) = web.find_extents(&self.problem)? {
                        web.extents = extents;
                        webs.push(web);
                    }
                }
            }
        }
        Ok(webs)
    }

    fn users(&self, array: usize) -> impl Iterator<Item = StatementId> {
        let uses = move |statement: &Statement| {
            statement
                .accesses
                .iter()
                .any(|access| access.array == array)
        };
        self.problem
            .statements()
            .iter()
            .enumerate()
            .filter(move |(_, statement)| uses(statement))
            .map(|(id, _)| id)
    }

    /// Whether a statement sets a cell of `array` again and again without reading it. It spares most arrays the analysis.
    fn is_overwritten(&self, array: usize) -> Result<bool> {
        for statement in self.problem.statements() {
            let own: Vec<&Access> = statement
                .accesses
                .iter()
                .filter(|access| access.array == array)
                .collect();
            if own.iter().all(|access| access.writes)
                && let Some(write) = own.first()
                && !write
                    .cells
                    .intersect_domain(&statement.domain)?
                    .reverse()?
                    .is_single_valued()?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Those loops around all `statements` that `flow` does not cross and that subscript one other array.
    /// Expanding along others would add traffic to memory, and give nothing to reuse.
    fn private_loops(
        &self,
        array: usize,
        statements: &[StatementId],
        flow: &Graph,
    ) -> Result<Vec<usize>> {
        let Some(source) = self
            .problem
            .original()
            .map(|source| source.restricted_to(statements))
        else {
            return Ok(Vec::new());
        };
        let (mut depth, mut inner) = (0, &source);
        while let Schedule::Loop(row, body) = inner
            && flow.is_parallel(row)?
        {
            (depth, inner) = (depth + 1, body);
        }
        let mut best = Vec::new();
        for Statement {
            domain, accesses, ..
        } in statements.iter().map(|&id| &self.problem.statements()[id])
        {
            let own = accesses.iter().find(|access| access.array == array);
            let rank = own.map_or(Ok(0), |access| moving_subscripts(&access.cells))?;
            for access in accesses.iter().filter(|access| access.array != array) {
                let mut fixed = subscripting_loops(&access.cells, domain)?;
                let room = fixed.len().saturating_sub(rank);
                fixed.retain(|&position| position < depth);
                let loops = fixed.split_off(fixed.len().saturating_sub(room));
                if loops.len() > best.len() {
                    best = loops;
                }
            }
        }
        Ok(best)
    }

    /// The region with an array for each of `webs`. A new statement at its end copies back each cell's last value.
    pub(crate) fn expanded(&self, webs: &[Web]) -> Result<Self> {
        let Some(source) = self.problem.original() else {
            return Ok(self.clone());
        };
        let (mut statements, mut bodies) =
            (self.problem.statements().to_vec(), self.bodies.clone());
        let mut order = vec![source.clone()];
        for (position, web) in webs.iter().enumerate() {
            let array = self.scan.arrays.len() + position;
            for &id in &web.statements {
                for access in statements[id]
                    .accesses
                    .iter_mut()
                    .filter(|access| access.array == web.array)
                {
                    *access = Access {
                        array,
                        writes: access.writes,
                        cells: web.cells(&access.cells)?,
                    };
                }
                bodies[id].webs.push(position);
            }
            let is_result = self.results.iter().any(|&(_, cell)| cell == web.array);
            if (is_result || matches!(self.scan.arrays[web.array], Array::Buffer(_)))
                && let Some(last) = self.last_cells(web, source)?
            {
                let id = statements.len();
                statements.push(copy_statement(format!("S{id}"), &last, array, web)?);
                bodies.push(Body::copy_back(self.location, position));
                let space = statements[id].domain.space()?;
                let rows = (0..web.extents.len())
                    .map(|at| Ok(Row::from([(id, PwAff::coordinate(&space, at)?)])));
                order.push(Schedule::nest(
                    rows.collect::<Result<Vec<_>>>()?,
                    Schedule::Leaf(vec![id]),
                ));
            }
        }
        let problem = Problem::of_program(
            self.problem.context().clone(),
            statements,
            Schedule::sequence(order),
        )?;
        Ok(Self {
            problem,
            bodies,
            webs: webs.to_vec(),
            ..self.clone()
        })
    }

    /// The cells of a web's new array that end up with the final value of an old cell, if there are any.
    fn last_cells(&self, web: &Web, source: &Schedule) -> Result<Option<Set>> {
        let rows = source.rows(&self.problem)?;
        // Each write to the array, with the times at which it writes each cell.
        let mut writes = Vec::new();
        for id in self.users(web.array) {
            let Statement {
                domain, accesses, ..
            } = &self.problem.statements()[id];
            let time = rows.iter().try_fold(domain.as_domain()?, |time, row| {
                time.flat_range_product(&row[&id].to_map()?)
            })?;
            for access in accesses
                .iter()
                .filter(|access| access.array == web.array && access.writes)
            {
                writes.push((
                    id,
                    &access.cells,
                    access.cells.reverse()?.apply_range(&time)?,
                    time.clone(),
                ));
            }
        }
        let Some(all) = union(writes.iter().map(|(_, _, times, _)| Ok(times.clone())))? else {
            return Ok(None);
        };
        let last = all.lexmax()?;
        let own = writes
            .iter()
            .filter(|(id, ..)| web.statements.contains(id))
            .map(|(_, cells, _, time)| {
                let instances = last.apply_range(&time.reverse()?)?.reverse()?;
                web.cells(&instances.intersect(cells)?)?.range()?.as_range()
            });
        let Some(cells) = union(own)? else {
            return Ok(None);
        };
        Ok(if cells.is_empty()? {
            None
        } else {
            Some(cells.range()?.coalesce()?)
        })
    }
}

impl Web {
    /// The access to the new array that stands for `old`.
    fn cells(&self, old: &Map) -> Result<Map> {
        let space = old.domain()?.space()?;
        let iterator = |&depth: &usize| PwAff::coordinate(&space, depth)?.to_map();
        self.loops
            .iter()
            .rev()
            .try_fold(old.clone(), |cells, depth| {
                iterator(depth)?.flat_range_product(&cells)
            })
    }

    /// A box around the cells that the web writes, if it has loops to expand over and there is such a box.
    fn find_extents(&self, problem: &Problem) -> Result<Option<Vec<Extent>>> {
        let statements = self
            .statements
            .iter()
            .filter(|_| !self.loops.is_empty())
            .map(|&id| &problem.statements()[id]);
        let written = statements.flat_map(
            |Statement {
                 domain, accesses, ..
             }| {
                let writes = accesses
                    .iter()
                    .filter(|access| access.array == self.array && access.writes);
                writes.map(|access| domain.apply(&self.cells(&access.cells)?)?.as_range())
            },
        );
        let Some(written) = union(written)? else {
            return Ok(None);
        };
        let cells = written.range()?.remove_divs()?;
        let rank = cells.dim(Dim::Out)?;
        let mut extents = Vec::new();
        for position in 0..rank {
            let values = cells
                .project_out(Dim::Out, position + 1, rank - position - 1)?
                .project_out(Dim::Out, 0, position)?;
            let Some(bounds) = Bounds::of(&values)? else {
                return Ok(None);
            };
            extents.push(bounds.simplest());
        }
        Ok(Some(extents))
    }
}

/// The loops of `domain` that each have a subscript to themselves, so that their box is no larger than the array. In a
/// band such as `a[i][j - i]`, the box of `i` and `j` would be.
fn subscripting_loops(cells: &Map, domain: &Set) -> Result<Vec<usize>> {
    let (array, mut loops) = (cells.range()?.space()?, BTreeSet::new());
    for at in 0..cells.dim(Dim::Out)? {
        let instances = cells
            .apply_range(&PwAff::coordinate(&array, at)?.to_map()?)?
            .reverse()?;
        for position in (0..domain.dim(Dim::Out)?).rev() {
            let iterator = PwAff::coordinate(&domain.space()?, position)?.to_map()?;
            if instances.apply_range(&iterator)?.is_single_valued()? && loops.insert(position) {
                break;
            }
        }
    }
    Ok(loops.into_iter().collect())
}

/// How many subscripts of an access are not constants.
fn moving_subscripts(cells: &Map) -> Result<usize> {
    (0..cells.dim(Dim::Out)?)
        .map(|at| Ok(usize::from(cells.output(at)?.to_constant()?.is_none())))
        .sum()
}

/// The statement that copies `cells` of the new `array` to the web's old one.
fn copy_statement(name: String, cells: &Set, array: usize, web: &Web) -> Result<Statement> {
    let read = cells.identity()?.renamed_input(&name)?;
    let (domain, read) = (
        read.domain()?,
        cells
            .space()?
            .universe()?
            .identity()?
            .renamed_input(&name)?,
    );
    let subscripts: Vec<String> = (0..web.extents.len())
        .map(|position| format!("i{position}"))
        .collect();
    let (all, old) = (
        subscripts.join(", "),
        subscripts[web.loops.len()..].join(", "),
    );
    let write = Map::parse(&format!("{{ {name}[{all}] -> A{}[{old}] }}", web.array))?
        .align_params(&domain.space()?)?;
    let accesses = vec![
        Access {
            array,
            writes: false,
            cells: read,
        },
        Access {
            array: web.array,
            writes: true,
            cells: write,
        },
    ];
    Ok(Statement {
        name,
        domain,
        accesses,
    })
}

fn union(mut maps: impl Iterator<Item = Result<Map>>) -> Result<Option<Map>> {
    maps.next()
        .map(|first| maps.try_fold(first?, |all, map| all.union(&map?)))
        .transpose()
}
