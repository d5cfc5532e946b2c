//! Reuse in registers: the elements that a loop need not fetch from memory in every iteration.
//!
//! ```text
//! for k { c[i][j] += a[i][k] }      c[i][j] is invariant
//! for k { x[k] += x[k - 1] }        the load of x[k - 1] is a recurrence on the store of x[k]
//! ```

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::{Construct, Dependences, Reference, is_lane_type};

/// How far before a loop an access shows that an element exists.
const MAX_DISTANCE: usize = 16;

/// A load that reads what a store wrote in an earlier iteration.
#[derive(Clone, Copy)]
pub(crate) struct Recurrence {
    pub(crate) load: Op,
    pub(crate) store: Op,
    /// How many iterations earlier.
    pub(crate) distance: i64,
}

/// What can stay in registers while a loop runs. These ops lie directly in the innermost body,
/// unless they come from [`add_conditional`](Self::add_conditional).
pub(crate) struct Reuse {
    /// For each element that every iteration touches, all references to it, in order.
    pub(crate) invariants: Vec<Vec<Op>>,
    pub(crate) recurrences: Vec<Recurrence>,
}

impl Reuse {
    /// For the loop at `level` of the perfect nest `loops`, once it is innermost. `dependences` are
    /// those of the nest.
    pub(crate) fn find(ir: &Ir, loops: &[For], level: usize, dependences: &Dependences) -> Self {
        let finder = Finder {
            ir,
            loops,
            level,
            dependences,
        };
        let mut reuse = Self {
            invariants: Vec::new(),
            recurrences: Vec::new(),
        };
        for index in (0..dependences.references().len()).filter(|&index| finder.is_plain(index)) {
            if finder.moves(index) {
                reuse.recurrences.extend(finder.recurrence(index, 1));
            } else {
                reuse.invariants.extend(finder.invariant(index));
            }
        }
        reuse
    }

    /// The recurrences of the loop `op`, of step 1, that reach back from two to `most` iterations.
    pub(crate) fn distant(ir: &Ir, op: For, dependences: &Dependences, most: i64) -> Self {
        let finder = Finder {
            ir,
            loops: &[op],
            level: 0,
            dependences,
        };
        let mut recurrences = Vec::new();
        for edge in dependences.edges() {
            let distance = dependences.distance(ir, edge, op);
            if let Some(distance) = distance.and_then(|distance| distance.map.as_constant())
                && (2..=most).contains(&distance)
                && finder.is_plain(edge.sink)
                && let Some(found) = finder.recurrence(edge.sink, distance)
                && recurrences
                    .iter()
                    .all(|other: &Recurrence| other.load != found.load)
            {
                recurrences.push(found);
            }
        }
        Self {
            invariants: Vec::new(),
            recurrences,
        }
    }

    /// Adds the invariant elements of the loop `op` that are touched in branches, if they can be
    /// loaded before it whenever it runs.
    pub(crate) fn add_conditional(&mut self, ir: &Ir, op: For, dependences: &Dependences) {
        let finder = Finder {
            ir,
            loops: &[op],
            level: 0,
            dependences,
        };
        let indices = 0..dependences.references().len();
        self.invariants
            .extend(indices.filter_map(|index| finder.conditional(index)));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.invariants.is_empty() && self.recurrences.is_empty()
    }

    /// Whether `op` is a reference to an invariant element.
    pub(crate) fn is_invariant(&self, op: Op) -> bool {
        self.invariants.iter().any(|ops| ops.contains(&op))
    }

    /// Whether the loop will carry values once these are in registers.
    pub(crate) fn carries_values(&self, ir: &Ir) -> bool {
        let is_store = |&op: &Op| ir.results(op).is_empty();
        !self.recurrences.is_empty() || self.invariants.iter().flatten().any(is_store)
    }
}

/// Looks at references by their number in `dependences`.
struct Finder<'a> {
    ir: &'a Ir,
    loops: &'a [For],
    level: usize,
    dependences: &'a Dependences,
}

impl Finder<'_> {
    fn counter(&self) -> Value {
        self.loops[self.level].counter(self.ir)
    }

    fn runs_in_every_iteration(&self, op: Op) -> bool {
        let innermost = self.loops[self.loops.len() - 1];
        self.ir.parent_block(op) == Some(innermost.block(self.ir))
    }

    /// Whether it runs in every iteration, at subscripts that need nothing from the body.
    fn is_plain(&self, index: usize) -> bool {
        let reference = &self.dependences.references()[index];
        self.runs_in_every_iteration(reference.op) && self.has_known_subscripts(reference)
    }

    fn has_known_subscripts(&self, reference: &Reference) -> bool {
        let is_known = |&value: &Value| {
            let is_counter = self.loops.iter().any(|op| op.counter(self.ir) == value);
            is_counter || !self.ir.is_defined_in(value, self.loops[0])
        };
        reference.subscripts.operands.iter().all(is_known)
    }

    fn moves(&self, index: usize) -> bool {
        let subscripts = &self.dependences.references()[index].subscripts;
        subscripts.input(self.counter()).is_some()
    }

    /// All references to the element of `index`, if that is the first and they can share a
    /// register.
    fn invariant(&self, index: usize) -> Option<Vec<Op>> {
        let references = self.dependences.references();
        let same_place = self.dependences.at_same_place(index);
        let ops: Vec<Op> = same_place.map(|other| references[other].op).collect();
        let is_promotable = ops[0] == references[index].op
            && ops.iter().all(|&op| self.runs_in_every_iteration(op))
            && self.dependences.is_promotable(index, self.level);
        is_promotable.then_some(ops)
    }

    /// The same for an element of which some references stand in branches.
    fn conditional(&self, index: usize) -> Option<Vec<Op>> {
        let references = self.dependences.references();
        let first = &references[index];
        if self.moves(index) || !self.has_known_subscripts(first) {
            return None;
        }
        let same_place = self.dependences.at_same_place(index);
        let ops: Vec<Op> = same_place.map(|other| references[other].op).collect();
        let certain = ops.iter().filter(|&&op| self.runs_in_every_iteration(op));
        let certain = certain.count();
        let exists = certain > 0 || first.subscripts.map.results().is_empty();
        let is_promotable = ops[0] == first.op
            && certain < ops.len()
            && is_lane_type(self.ir.ty(first.value))
            && ops.iter().all(|&op| self.is_only_in_branches(op))
            && (exists || self.is_touched_just_before(first))
            && self.dependences.is_promotable(index, self.level);
        is_promotable.then_some(ops)
    }

    /// Whether nothing but conditionals lies between `op` and the loop.
    fn is_only_in_branches(&self, op: Op) -> bool {
        let ancestors = self.ir.ancestors(op);
        let mut between = ancestors.take_while(|&outer| outer != self.loops[0].into());
        between.all(|outer| {
            let construct = Construct::of(self.ir, outer);
            matches!(
                construct,
                Ok(Construct::DataBranch | Construct::Condition { .. })
            )
        })
    }

    fn is_touched_just_before(&self, reference: &Reference) -> bool {
        let ir = self.ir;
        let before = std::iter::successors(ir.prev_op(self.loops[0]), |&op| ir.prev_op(op));
        let is_harmless = |&op: &Op| ir.is_total(op) || Reference::of(ir, op).is_some();
        let recent = before.take(MAX_DISTANCE).take_while(is_harmless);
        let mut accesses = recent.filter_map(|op| Reference::of(ir, op));
        accesses.any(|earlier| earlier.is_same_place(reference))
    }

    fn recurrence(&self, index: usize, distance: i64) -> Option<Recurrence> {
        let references = self.dependences.references();
        let load = &references[index];
        if load.is_store {
            return None;
        }
        let writes = || {
            self.dependences
                .edges()
                .iter()
                .filter(|edge| edge.sink == index)
        };
        let writer = writes().next()?.source;
        let is_only_writer =
            writes().all(|edge| edge.source == writer && edge.is_only_across(self.level));
        if !is_only_writer || !self.is_plain(writer) || !self.moves(writer) {
            return None;
        }
        let step = self.loops[self.level].step(self.ir);
        let previous = AppliedMap::identity(&[self.counter()]).shifted(-step * distance);
        let store = &references[writer];
        if !store.at(self.counter(), &previous).is_same_place(load) {
            return None;
        }
        Some(Recurrence {
            load: load.op,
            store: store.op,
            distance,
        })
    }
}
