//! Grouping ops into statements, and giving a cell to each value that passes from one statement to another.
//!
//! A statement ends at a loop or branch, and after a store once no value so far is needed further on. It reads its
//! cells first and writes them last, so the loop-carried values of an iteration change all at once.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_ir::{Block, Ir, Location, Op, Value};

use super::Array;
use super::construct::Construct;
use super::scan::{Guard, Scan};

/// The code of a statement.
#[derive(Clone, Default)]
pub(crate) struct Body {
    pub(crate) location: Location,
    /// The variables of the loops around it, the outermost first.
    pub(crate) iterators: Vec<Value>,
    /// Those of them that it needs as values, not only in subscripts.
    pub(crate) used_iterators: Vec<Value>,
    pub(super) guards: Vec<Guard>,
    /// Values that it takes from cells.
    pub(crate) inputs: Vec<(Value, usize)>,
    pub(crate) ops: Vec<Op>,
    /// Values that it leaves in cells.
    pub(crate) outputs: Vec<(Value, usize)>,
    /// The region's webs that it is part of.
    pub(crate) webs: Vec<usize>,
    /// The web whose final values it copies back, if that is all it does.
    pub(crate) copies_back: Option<usize>,
}

impl Body {
    pub(super) fn copy_back(location: Location, web: usize) -> Self {
        Self {
            location,
            copies_back: Some(web),
            ..Self::default()
        }
    }
}

/// The loops of the source. Branches leave no trace, since they only restrict domains.
pub(super) enum Nest {
    Loop(Vec<Nest>),
    Body(usize),
}

pub(super) struct Program {
    /// Some may be empty.
    pub(super) bodies: Vec<Body>,
    pub(super) nest: Vec<Nest>,
    pub(super) results: Vec<(Value, usize)>,
}

/// How much code one statement holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Granularity {
    /// A store and the ops that feed it.
    Store,
    /// Consecutive stores to one array at constant distances, as the copies of an unrolled loop's body make. They gain
    /// nothing by being scheduled apart, and each pair of them would cost work.
    Unrolled,
}

pub(super) fn group(ir: &Ir, ops: &[Op], scan: &mut Scan, granularity: Granularity) -> Program {
    let written = scan.written_arrays();
    let mut grouper = Grouper {
        ir,
        scan,
        granularity,
        written,
        bodies: Vec::new(),
        iterators: Vec::new(),
        guards: Vec::new(),
        places: FxHashMap::default(),
        repeatable: FxHashSet::default(),
        cells: FxHashMap::default(),
    };
    let nest = grouper.sequence(ops, Vec::new());
    let inside: FxHashSet<Op> = ops
        .iter()
        .flat_map(|&op| ir.descendants(op).chain([op]))
        .collect();
    let escaping = ops
        .iter()
        .flat_map(|&op| ir.results(op))
        .filter(|&&value| ir.users(value).any(|user| !inside.contains(&user)));
    let results = escaping
        .map(|&value| (value, grouper.cell_of(value)))
        .collect();
    // Backwards, because a statement adds outputs to those before it.
    (0..grouper.bodies.len())
        .rev()
        .for_each(|body| grouper.slice(body));
    Program {
        bodies: grouper.bodies,
        nest,
        results,
    }
}

struct Grouper<'a> {
    ir: &'a Ir,
    scan: &'a mut Scan,
    granularity: Granularity,
    written: FxHashSet<usize>,
    bodies: Vec<Body>,
    iterators: Vec<Value>,
    guards: Vec<Guard>,
    /// For each op without regions, its body and its position in the whole region.
    places: FxHashMap<Op, (usize, usize)>,
    /// Loop variables, and values that depend only on those and on memory that the region does not write. A statement
    /// computes such a value again rather than take it from a cell, which would tie the iterations together.
    repeatable: FxHashSet<Value>,
    cells: FxHashMap<Value, usize>,
}

impl Grouper<'_> {
    /// Groups `ops`, after which the values in `outputs` go to their cells.
    fn sequence(&mut self, ops: &[Op], outputs: Vec<(Value, usize)>) -> Vec<Nest> {
        let ir = self.ir;
        let mut nest = Vec::new();
        let mut rest = ops;
        loop {
            let (straight, tail) = rest.split_at(
                rest.iter()
                    .position(|&op| !ir.regions(op).is_empty())
                    .unwrap_or(rest.len()),
            );
            let Some((&holder, tail)) = tail.split_first() else {
                self.straight_line(straight, outputs, &mut nest);
                return nest;
            };
            let cells: Vec<usize> = ir
                .results(holder)
                .iter()
                .map(|&result| self.new_cell(result))
                .collect();
            match Construct::of(ir, holder) {
                Ok(Construct::Loop {
                    ranges,
                    body,
                    initial,
                }) => {
                    self.straight_line(
                        straight,
                        initial.into_iter().zip(cells.iter().copied()).collect(),
                        &mut nest,
                    );
                    let (iterators, carried) = ir.args(body).split_at(ranges.len());
                    self.cells
                        .extend(carried.iter().copied().zip(cells.iter().copied()));
                    let inner = self.nested(body, iterators, &cells);
                    nest.extend(
                        iterators
                            .iter()
                            .fold(inner, |inner, _| vec![Nest::Loop(inner)]),
                    );
                }
                _ => {
                    self.straight_line(straight, Vec::new(), &mut nest);
                    for body in ir
                        .regions(holder)
                        .iter()
                        .filter_map(|&region| ir.entry_block(region))
                    {
                        nest.extend(self.nested(body, &[], &cells));
                    }
                }
            }
            rest = tail;
        }
    }

    /// Groups the body of a loop or branch, which yields into `cells`.
    fn nested(&mut self, body: Block, iterators: &[Value], cells: &[usize]) -> Vec<Nest> {
        let ir = self.ir;
        let outer = (self.iterators.len(), self.guards.len());
        self.iterators.extend(iterators);
        self.repeatable.extend(iterators);
        self.guards.extend(self.scan.guards[&body].iter().cloned());
        let end = ir.terminator(body);
        let ops: Vec<Op> = ir
            .ops(body)
            .filter(|&op| Some(op) != end && !self.scan.is_invariant(op))
            .collect();
        let yielded = end.map_or(&[][..], |end| ir.operands(end));
        let nest = self.sequence(
            &ops,
            yielded.iter().copied().zip(cells.iter().copied()).collect(),
        );
        self.iterators.truncate(outer.0);
        self.guards.truncate(outer.1);
        nest
    }

    /// Cuts ops without regions into bodies, of which the last writes `outputs`.
    fn straight_line(&mut self, ops: &[Op], outputs: Vec<(Value, usize)>, nest: &mut Vec<Nest>) {
        let ir = self.ir;
        let mut last_use: FxHashMap<Value, usize> = FxHashMap::default();
        for (position, &op) in ops.iter().enumerate() {
            last_use.extend(
                self.data_operands(op)
                    .into_iter()
                    .map(|operand| (operand, position)),
            );
        }
        last_use.extend(outputs.iter().map(|&(value, _)| (value, ops.len())));
        let (mut start, mut needed_until) = (0, 0);
        for (position, &op) in ops.iter().enumerate() {
            self.places
                .insert(op, (self.bodies.len(), self.places.len()));
            let reference = self.scan.references.get(&op);
            let is_steady =
                |value: &Value| !self.scan.varies(*value) || self.repeatable.contains(value);
            if reference.is_none_or(|found| !self.written.contains(&found.array))
                && self.data_operands(op).iter().all(is_steady)
            {
                self.repeatable.extend(ir.results(op));
            }
            needed_until = ir
                .results(op)
                .iter()
                .filter_map(|result| last_use.get(result))
                .fold(needed_until, |a, &b| a.max(b));
            if self.is_store(op)
                && needed_until <= position
                && !self.joins_next_store(op, &ops[position + 1..])
            {
                self.add_body(&ops[start..=position], Vec::new(), nest);
                start = position + 1;
            }
        }
        if start < ops.len() || !outputs.is_empty() {
            self.add_body(&ops[start..], outputs, nest);
        }
    }

    /// Whether `store` belongs to one statement with the first store among the `following` ops.
    fn joins_next_store(&self, store: Op, following: &[Op]) -> bool {
        let next = following.iter().find(|&&op| self.is_store(op));
        let references = &self.scan.references;
        self.granularity == Granularity::Unrolled
            && next.is_some_and(|next| references[next].moves_with(&references[&store]))
    }

    fn add_body(&mut self, ops: &[Op], outputs: Vec<(Value, usize)>, nest: &mut Vec<Nest>) {
        let stores: Vec<Op> = ops
            .iter()
            .copied()
            .filter(|&op| self.is_store(op))
            .collect();
        let of_output = || {
            outputs.first().map_or(Location::Unknown, |&(value, _)| {
                self.ir.value_location(value)
            })
        };
        let location = stores
            .last()
            .or(ops.last())
            .map_or_else(of_output, |&op| self.ir.location(op));
        nest.push(Nest::Body(self.bodies.len()));
        let (iterators, guards) = (self.iterators.clone(), self.guards.clone());
        self.bodies.push(Body {
            location,
            iterators,
            guards,
            ops: stores,
            outputs,
            ..Body::default()
        });
    }

    /// Adds to a body, which so far has only its stores and outputs, the ops and inputs that those need.
    fn slice(&mut self, index: usize) {
        let body = &self.bodies[index];
        let mut ops: FxHashSet<Op> = body.ops.iter().copied().collect();
        let mut wanted: Vec<Value> = body
            .ops
            .iter()
            .flat_map(|&op| self.data_operands(op))
            .collect();
        wanted.extend(body.outputs.iter().map(|&(value, _)| value));
        let mut seen = FxHashSet::default();
        while let Some(value) = wanted.pop() {
            if !self.scan.varies(value) || !seen.insert(value) {
                continue;
            }
            let is_at_hand = |op: &Op| {
                self.repeatable.contains(&value)
                    || self.places.get(op).is_some_and(|place| place.0 == index)
            };
            if self.bodies[index].iterators.contains(&value) {
                self.bodies[index].used_iterators.push(value);
            } else if let Some(op) = self.ir.defining_op(value).filter(is_at_hand) {
                ops.insert(op);
                wanted.extend(self.data_operands(op));
            } else {
                let cell = self.cell_of(value);
                self.bodies[index].inputs.push((value, cell));
            }
        }
        self.bodies[index].ops = ops.into_iter().collect();
        self.bodies[index].ops.sort_by_key(|op| self.places[op].1);
    }

    /// The cell that holds `value`. If there is none yet, the statement that defines it will fill one.
    fn cell_of(&mut self, value: Value) -> usize {
        if let Some(&cell) = self.cells.get(&value) {
            return cell;
        }
        let cell = self.new_cell(value);
        let definition = self
            .ir
            .defining_op(value)
            .expect("loop-carried values have cells from the start");
        self.bodies[self.places[&definition].0]
            .outputs
            .push((value, cell));
        cell
    }

    fn new_cell(&mut self, value: Value) -> usize {
        let cell = self.scan.array(Array::Cell(self.ir.ty(value)));
        self.cells.insert(value, cell);
        cell
    }

    fn is_store(&self, op: Op) -> bool {
        self.scan
            .references
            .get(&op)
            .is_some_and(|found| found.stored.is_some())
    }

    /// The operands without those of subscripts, which are generated anew from their expressions.
    fn data_operands(&self, op: Op) -> Vec<Value> {
        match self.scan.references.get(&op) {
            Some(found) => found.stored.into_iter().collect(),
            None => self.ir.operands(op).to_vec(),
        }
    }
}
