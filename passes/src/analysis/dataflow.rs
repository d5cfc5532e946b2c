//! Sparse conditional forward dataflow: one fact for each value, over the edges that can be taken.
//!
//! A [`Domain`] says what a fact is and what ops do to facts; [`solve`] finds a fixed point, optimistically.
//! [`Constants`](super::Constants) and [`Ranges`](super::Ranges) are built on it.

use std::collections::BTreeSet;

use smallvec::SmallVec;
use terrace_ir::prelude::*;

/// How often a loop's argument is widened only as far as the loop's own test allows.
const GUIDED_WIDENINGS: u8 = 5;
/// A fact that changes more often is given up. That keeps the work linear, whatever the height of the lattice.
const MAX_CHANGES: u8 = 24;

/// One fact for each result of an op.
pub type Results<F> = SmallVec<[F; 2]>;

/// Where a value is used.
#[derive(Clone, Copy, Debug)]
pub enum Point {
    /// Just before an op.
    Before(Op),
    /// On the way from a branch to one of its successors.
    On(Edge),
}

/// A lattice of facts about values, and the effect of ops on them.
pub trait Domain {
    /// What may be known of a value. A value that is never computed has no fact.
    type Fact: Clone + PartialEq;

    /// What holds of `value` whatever it is.
    fn unknown(&self, ir: &Ir, value: Value) -> Self::Fact;

    /// What holds of a value of which either fact holds.
    fn join(&self, first: &Self::Fact, second: &Self::Fact) -> Self::Fact;

    /// The facts of the results of `op`, from those of its own operands. `None` says that they are unknown.
    fn transfer(&self, ir: &Ir, op: Op, operands: &[Self::Fact]) -> Option<Results<Self::Fact>>;

    /// The position of the only successor that `branch` can take, if there is one.
    fn taken_successor(&self, _ir: &Ir, _branch: Op, _operands: &[Self::Fact]) -> Option<usize> {
        None
    }

    /// What holds of an argument that comes from outside its region, as a function's does.
    fn argument(&self, ir: &Ir, value: Value) -> Self::Fact {
        self.unknown(ir, value)
    }

    /// Guesses where a fact that has grown from `old` to `new` round a loop will end. The guess has to cover `new`.
    fn widen(&self, _old: &Self::Fact, new: Self::Fact) -> Self::Fact {
        new
    }

    /// Sharpens a fact of `value` by what else is known at `point`.
    fn refine(
        &self,
        _ir: &Ir,
        _value: Value,
        fact: Self::Fact,
        _at: Point,
        _all: &Solution<Self::Fact>,
    ) -> Self::Fact {
        fact
    }

    /// The values for which [`refine`](Self::refine) reads the fact of `value`.
    fn refined_by(&self, _value: Value) -> &[Value] {
        &[]
    }
}

/// What [`solve`] finds.
pub struct Solution<F> {
    facts: SideTable<Value, Option<F>>,
    reached: SideTable<Block, bool>,
}

impl<F> Solution<F> {
    /// What holds of `value`, or `None` if it is never computed.
    pub fn fact(&self, value: Value) -> Option<&F> {
        self.facts[value].as_ref()
    }

    /// Whether control may get to `block`.
    pub fn is_reached(&self, block: Block) -> bool {
        self.reached[block]
    }
}

/// Finds the facts of `domain` for all values of `ir`.
pub fn solve<D: Domain>(ir: &Ir, domain: &D) -> Solution<D::Fact> {
    let mut order = vec![ir.root()];
    list_ops(ir, &ir.analysis(), ir.root(), &mut order);
    let mut positions = SideTable::default();
    order
        .iter()
        .enumerate()
        .for_each(|(position, &op)| positions[op] = position);
    let solution = Solution {
        facts: SideTable::default(),
        reached: SideTable::default(),
    };
    let mut solver = Solver {
        ir,
        domain,
        solution,
        positions,
        changes: SideTable::default(),
        pending: [0].into(),
    };
    while let Some(position) = solver.pending.pop_first() {
        solver.visit(order[position]);
    }
    solver.solution
}

/// Lists the ops in `parent` so that only a loop leads from one to an earlier one.
fn list_ops(ir: &Ir, flow: &ControlFlow, parent: Op, order: &mut Vec<Op>) {
    for &region in ir.regions(parent) {
        let unreachable = ir.blocks(region).filter(|&block| !flow.is_reachable(block));
        for op in flow
            .reverse_post_order(region)
            .iter()
            .copied()
            .chain(unreachable)
            .flat_map(|block| ir.ops(block))
        {
            order.push(op);
            if !ir.regions(op).is_empty() {
                with_stack(|| list_ops(ir, flow, op, order));
            }
        }
    }
}

struct Solver<'a, D: Domain> {
    ir: &'a Ir,
    domain: &'a D,
    solution: Solution<D::Fact>,
    positions: SideTable<Op, usize>,
    changes: SideTable<Value, u8>,
    pending: BTreeSet<usize>,
}

impl<D: Domain> Solver<'_, D> {
    fn visit(&mut self, op: Op) {
        let (ir, domain) = (self.ir, self.domain);
        // An unknown op may have its own ways into its blocks.
        let entries = if ir.kind(op).is_registered() {
            1
        } else {
            usize::MAX
        };
        for block in ir
            .regions(op)
            .iter()
            .flat_map(|&region| ir.blocks(region).take(entries))
        {
            ir.args(block)
                .iter()
                .for_each(|&arg| self.learn(arg, domain.argument(ir, arg)));
            self.reach(block);
        }
        if ir.results(op).is_empty() && ir.successors(op).is_empty() {
            return;
        }
        let operands: SmallVec<[D::Fact; 3]> = ir
            .own_operands(op)
            .iter()
            .map(|&operand| self.fact_at(operand, Point::Before(op)))
            .collect();
        let mut facts = domain.transfer(ir, op, &operands).into_iter().flatten();
        for &result in ir.results(op) {
            self.learn(
                result,
                facts.next().unwrap_or_else(|| domain.unknown(ir, result)),
            );
        }
        if let Some(from) = ir
            .parent_block(op)
            .filter(|_| !ir.successors(op).is_empty())
        {
            let taken = domain.taken_successor(ir, op, &operands);
            for index in taken.map_or(0..ir.successors(op).len(), |index| index..index + 1) {
                self.follow(Edge {
                    from,
                    branch: op,
                    index,
                });
            }
        }
    }

    /// A use comes before its definition only in a graph region, and is then taken to be anything.
    fn fact_at(&self, value: Value, point: Point) -> D::Fact {
        let fact = self
            .solution
            .fact(value)
            .cloned()
            .unwrap_or_else(|| self.domain.unknown(self.ir, value));
        self.domain
            .refine(self.ir, value, fact, point, &self.solution)
    }

    fn follow(&mut self, edge: Edge) {
        let (ir, domain) = (self.ir, self.domain);
        let target = ir.successors(edge.branch)[edge.index];
        if ir.implements::<dyn BranchLike>(edge.branch) {
            let goes_back = ir
                .first_op(target)
                .is_some_and(|op| self.positions[op] <= self.positions[edge.branch]);
            for (&arg, &passed) in ir
                .args(target)
                .iter()
                .zip(ir.successor_args(edge.branch, edge.index))
            {
                let mut fact = self.fact_at(passed, Point::On(edge));
                if let Some(old) = self.solution.fact(arg).filter(|_| goes_back) {
                    fact = domain.widen(old, domain.join(old, &fact));
                    if self.changes[arg] < GUIDED_WIDENINGS {
                        fact = domain.refine(ir, passed, fact, Point::On(edge), &self.solution);
                    }
                }
                self.learn(arg, fact);
            }
        } else {
            ir.args(target)
                .iter()
                .for_each(|&arg| self.learn(arg, domain.unknown(ir, arg)));
        }
        self.reach(target);
    }

    fn learn(&mut self, value: Value, mut fact: D::Fact) {
        let (ir, domain) = (self.ir, self.domain);
        if let Some(old) = self.solution.fact(value) {
            fact = domain.join(old, &fact);
            if fact == *old {
                return;
            }
            self.changes[value] = self.changes[value].saturating_add(1);
            if self.changes[value] > MAX_CHANGES {
                fact = domain.unknown(ir, value);
            }
        }
        // The users of a first fact are waiting already, or not reached yet.
        if self.solution.facts[value].replace(fact).is_some() {
            for user in std::iter::once(&value)
                .chain(domain.refined_by(value))
                .flat_map(|&value| ir.users(value))
            {
                if ir
                    .parent_block(user)
                    .is_some_and(|block| self.solution.reached[block])
                {
                    self.pending.insert(self.positions[user]);
                }
            }
        }
    }

    fn reach(&mut self, block: Block) {
        if !std::mem::replace(&mut self.solution.reached[block], true) {
            self.pending
                .extend(self.ir.ops(block).map(|op| self.positions[op]));
        }
    }
}
