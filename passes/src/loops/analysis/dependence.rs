//! The direction vectors of the dependences within one run of a loop.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use num_integer::gcd;
use smallvec::SmallVec;
use terrace_dialects::affine::{AppliedMap, For, If};
use terrace_dialects::memref::alias;
use terrace_ir::prelude::*;
use terrace_ir::{AffineExprKind, AffineOp};

use super::constraints::Constraints;
use super::loop_of_counter;
use super::reference::{Reference, named_results, references, resolve};

/// For each loop around both references, from the root inwards, how the earlier access's counter compares to the later's.
type Directions = SmallVec<[Ordering; 3]>;

/// Two accesses that may touch one element, at least one of them writing.
pub(crate) struct Dependence {
    /// The reference that runs first.
    pub(crate) source: usize,
    pub(crate) sink: usize,
    pub(crate) directions: Directions,
}

impl Dependence {
    /// Whether the two run in different iterations of the loop at `level`, and the same iteration of every other.
    pub(crate) fn is_only_across(&self, level: usize) -> bool {
        self.directions
            .iter()
            .enumerate()
            .all(|(other, direction)| direction.is_eq() != (other == level))
    }
}

/// The references of a nest, in program order, and the dependences among them.
pub(crate) struct Dependences {
    pub(crate) references: Vec<Reference>,
    pub(crate) edges: Vec<Dependence>,
}

/// States constraints on two runs of ops within `root`, the sides 0 and 1.
struct Problem<'a> {
    ir: &'a Ir,
    root: For,
    constraints: Constraints,
}

impl Problem<'_> {
    fn unknown(&self, value: Value, side: usize) -> AffineExpr {
        AffineExpr::symbol(
            2 * value.index()
                + if self.ir.is_defined_in(value, self.root) {
                    side
                } else {
                    0
                },
        )
    }

    fn results(&self, applied: &AppliedMap, side: usize) -> Vec<AffineExpr> {
        named_results(&resolve(self.ir, applied), |value| {
            self.unknown(value, side)
        })
    }

    fn require_non_negative(&mut self, applied: &AppliedMap) {
        self.results(applied, 0)
            .into_iter()
            .for_each(|expr| self.constraints.require_non_negative(expr));
    }

    /// Adds what the loops and conditions around `op` say, for those that `select` accepts.
    fn require_reached(&mut self, op: Op, side: usize, select: impl Fn(Op) -> bool) {
        let (ir, mut inner) = (self.ir, op);
        while let Some(outer) = ir.parent_op(inner).filter(|&outer| select(outer)) {
            if let Some(outer) = ir.cast::<For>(outer) {
                let counter = self.unknown(outer.counter(ir), side);
                if outer.step(ir) > 1 && counts_in_multiples(ir, outer, outer.step(ir)) {
                    self.constraints
                        .require_zero(counter - counter.floor_div(outer.step(ir)) * outer.step(ir));
                }
                let above = self
                    .results(&outer.lower(ir), side)
                    .into_iter()
                    .map(|lower| counter - lower);
                let below = self
                    .results(&outer.upper(ir), side)
                    .into_iter()
                    .map(|upper| upper - counter - 1);
                above
                    .chain(below)
                    .for_each(|expr| self.constraints.require_non_negative(expr));
            } else if let Some(outer) = ir.cast::<If>(outer)
                && ir.parent_block(inner) == ir.entry_block(outer.then_region(ir))
            {
                for (expr, constraint) in self
                    .results(&outer.applied(ir), side)
                    .into_iter()
                    .zip(outer.condition(ir).constraints())
                {
                    let require = if constraint.is_equality {
                        Constraints::require_zero
                    } else {
                        Constraints::require_non_negative
                    };
                    require(&mut self.constraints, expr);
                }
            }
            inner = outer;
        }
    }

    /// Every direction vector over `loops` that starts with `prefix` and that `constraints` allow.
    fn directions(
        &self,
        constraints: &Constraints,
        loops: &[For],
        prefix: Directions,
        found: &mut Vec<Directions>,
    ) {
        if !constraints.may_hold() {
            return;
        }
        let Some(next) = loops.get(prefix.len()) else {
            return found.push(prefix);
        };
        let distance =
            self.unknown(next.counter(self.ir), 1) - self.unknown(next.counter(self.ir), 0);
        for direction in [Less, Equal, Greater] {
            let mut narrower = constraints.clone();
            match direction {
                Less => narrower.require_non_negative(distance - 1),
                Equal => narrower.require_zero(distance),
                Greater => narrower.require_non_negative(-distance - 1),
            }
            self.directions(
                &narrower,
                loops,
                prefix.iter().copied().chain([direction]).collect(),
                found,
            );
        }
    }

    fn directions_between(
        &self,
        first: &Reference,
        second: &Reference,
        depth: usize,
    ) -> Vec<Directions> {
        let (ir, root) = (self.ir, Op::from(self.root));
        let mut pair = Problem {
            constraints: self.constraints.clone(),
            ..*self
        };
        for (side, reference) in [first, second].into_iter().enumerate() {
            pair.require_reached(reference.op, side, |outer| ir.is_within(outer, root));
        }
        if first.buffer == second.buffer {
            for (from, to) in pair
                .results(&first.subscripts, 0)
                .into_iter()
                .zip(pair.results(&second.subscripts, 1))
            {
                pair.constraints.require_zero(from - to);
            }
        }
        let around_both = |&outer: &Op| ir.is_within(outer, root) && ir.is_within(second.op, outer);
        let mut loops: Vec<For> = ir
            .ancestors(first.op)
            .filter(around_both)
            .filter_map(|op| ir.cast(op))
            .collect();
        loops.reverse();
        loops.truncate(depth);
        let mut found = Vec::new();
        pair.directions(&pair.constraints, &loops, Directions::new(), &mut found);
        found
    }
}

/// Whether every value of the counter of `op` is a multiple of `unit`.
fn counts_in_multiples(ir: &Ir, op: For, unit: i64) -> bool {
    let lower = resolve(ir, &op.lower(ir));
    let is_multiple = |&(term, coefficient): &(AffineExpr, i64)| {
        let outer = || {
            lower
                .operands
                .iter()
                .find(|&&value| lower.input(value) == Some(term))
                .and_then(|&value| loop_of_counter(ir, value))
        };
        let needed = unit / gcd(unit, coefficient % unit);
        needed == 1 || outer().is_some_and(|outer| counts_in_multiples(ir, outer, needed))
    };
    let mut starts = lower
        .map
        .results()
        .iter()
        .map(|&start| congruent(start, unit).linear());
    op.step(ir) % unit == 0
        && starts.all(|start| start.constant % unit == 0 && start.terms.iter().all(is_multiple))
}

/// An expression that equals `expr` modulo `unit`, without the remainders that do not matter for that.
fn congruent(expr: AffineExpr, unit: i64) -> AffineExpr {
    let linear = expr.linear();
    let plain = |&(term, factor): &(AffineExpr, i64)| match *term.kind() {
        AffineExprKind::Binary(AffineOp::Mod, dividend, by)
            if by
                .as_constant()
                .is_some_and(|by| by % (unit / gcd(unit, factor % unit)) == 0) =>
        {
            dividend * factor
        }
        _ => term * factor,
    };
    linear
        .terms
        .iter()
        .map(plain)
        .fold(linear.constant.into(), |sum: AffineExpr, term| sum + term)
}

/// What holds whenever `root` starts, given that each result of `assumed` is at least zero.
fn surroundings<'a>(ir: &'a Ir, root: For, assumed: &[AppliedMap]) -> Problem<'a> {
    let mut problem = Problem {
        ir,
        root,
        constraints: Constraints::default(),
    };
    problem.require_reached(root.into(), 0, |_| true);
    assumed
        .iter()
        .for_each(|applied| problem.require_non_negative(applied));
    problem
}

/// Whether `root` may ever start with each result of `assumed` at least zero.
pub(super) fn may_hold(ir: &Ir, root: For, assumed: &[AppliedMap]) -> bool {
    surroundings(ir, root, assumed).constraints.may_hold()
}

impl Dependences {
    /// Analyses the runs of `root` in which each result of `assumed` is at least zero, or names the op that prevents that.
    pub(crate) fn of(ir: &Ir, root: For, assumed: &[AppliedMap]) -> Result<Self, Op> {
        Self::down_to(ir, root, assumed, usize::MAX)
    }

    /// Finds only the directions of the outermost `depth` loops. Where those are all equal, the order of the ends is unknown.
    pub(crate) fn of_outer_loops(ir: &Ir, root: For, depth: usize) -> Result<Self, Op> {
        Self::down_to(ir, root, &[], depth)
    }

    fn down_to(ir: &Ir, root: For, assumed: &[AppliedMap], depth: usize) -> Result<Self, Op> {
        let (references, problem) = (references(ir, root)?, surroundings(ir, root, assumed));
        let mut edges = Vec::new();
        for (earlier, first) in references.iter().enumerate() {
            for (later, second) in references.iter().enumerate().skip(earlier) {
                if !(first.is_store || second.is_store)
                    || !alias::may_overlap(ir, first.buffer, second.buffer)
                {
                    continue;
                }
                for directions in problem.directions_between(first, second, depth) {
                    match directions.iter().find(|direction| direction.is_ne()) {
                        Some(Greater) | None if earlier == later => {}
                        Some(Greater) => {
                            let directions = directions
                                .iter()
                                .map(|direction| direction.reverse())
                                .collect();
                            edges.push(Dependence {
                                source: later,
                                sink: earlier,
                                directions,
                            });
                        }
                        _ => edges.push(Dependence {
                            source: earlier,
                            sink: later,
                            directions,
                        }),
                    }
                }
            }
        }
        Ok(Self { references, edges })
    }

    /// The dependences that reference number `reference` is an end of.
    pub(crate) fn touching(&self, reference: usize) -> impl Iterator<Item = &Dependence> {
        self.edges
            .iter()
            .filter(move |edge| edge.source == reference || edge.sink == reference)
    }

    /// Whether it is a load of memory that the nest does not change.
    pub(crate) fn is_read_only(&self, reference: usize) -> bool {
        !self.references[reference].is_store && self.touching(reference).next().is_none()
    }

    /// Whether only references with its very subscripts touch its elements.
    pub(crate) fn is_exclusive(&self, reference: usize) -> bool {
        self.twins(reference)
            .flat_map(|twin| self.touching(twin))
            .all(|edge| self.references[edge.source].is_same_place(&self.references[edge.sink]))
    }

    /// The references with the buffer and subscripts of `reference`, itself included.
    pub(crate) fn twins(&self, reference: usize) -> impl Iterator<Item = usize> {
        (0..self.references.len())
            .filter(move |&other| self.references[other].is_same_place(&self.references[reference]))
    }

    /// Whether, if its subscripts do not change with the loop at `level`, its element can stay in a register during that.
    pub(crate) fn is_holdable(&self, reference: usize, level: usize) -> bool {
        let stays_within = |edge: &Dependence| {
            edge.is_only_across(level) || edge.directions.iter().all(|direction| direction.is_eq())
        };
        self.is_exclusive(reference)
            && self
                .twins(reference)
                .flat_map(|twin| self.touching(twin))
                .all(stays_within)
    }

    /// Whether the loops of a perfect nest may be tiled and put in any order.
    pub(crate) fn is_permutable(&self) -> bool {
        self.edges
            .iter()
            .all(|edge| !edge.directions.contains(&Greater))
    }

    /// The dependences that break if the loop at `level`, made innermost, runs each op for several lanes at once.
    pub(crate) fn against_lanes(&self, level: usize) -> impl Iterator<Item = &Dependence> {
        self.edges
            .iter()
            .filter(move |edge| edge.is_only_across(level) && edge.source >= edge.sink)
    }

    /// Whether iterations of the root can share the loops within it, each running a stretch of plain ops in turn.
    pub(crate) fn allows_jamming(&self, ir: &Ir) -> bool {
        self.edges
            .iter()
            .filter(|edge| edge.directions[0].is_ne())
            .all(|edge| {
                let (source, sink) = (
                    self.references[edge.source].op,
                    self.references[edge.sink].op,
                );
                let mut stretch = std::iter::successors(Some(sink), |&op| ir.next_op(op))
                    .take_while(|&op| ir.regions(op).is_empty());
                match edge.directions[1..]
                    .iter()
                    .find(|direction| direction.is_ne())
                {
                    Some(direction) => direction.is_lt(),
                    None => edge.source < edge.sink || stretch.any(|op| op == source),
                }
            })
    }
}
