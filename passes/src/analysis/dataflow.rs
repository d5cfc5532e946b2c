//! Sparse conditional forward dataflow: one fact for each value, over the edges that can be taken.
//!
//! A [`Domain`] says what a fact is and what ops do to facts; [`solve`] finds a fixed point,
//! optimistically. [`Constants`](super::Constants) and [`Ranges`](super::Ranges) are built on it.

use std::collections::BTreeSet;

use smallvec::SmallVec;
use terrace_ir::prelude::*;

/// How often a loop's argument is widened only as far as the loop's own test allows.
const GUIDED_WIDENINGS: u8 = 5;
/// A fact that changes more often is given up. That keeps the work linear, whatever the height of
/// the lattice.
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

    /// The facts of the results of `op`, from those of its own operands. `None` says that they are
    /// unknown.
    fn transfer(&self, ir: &Ir, op: Op, operands: &[Self::Fact]) -> Option<Results<Self::Fact>>;

    /// The position of the only successor that `branch` can take, if there is one.
    fn taken_successor(&self, _ir: &Ir, _branch: Op, _operands: &[Self::Fact]) -> Option<usize> {
        None
    }

    /// What holds of an argument that comes from outside its region, as a function's does.
    fn argument(&self, ir: &Ir, value: Value) -> Self::Fact {
        self.unknown(ir, value)
    }

    /// Guesses where a fact that has grown from `old` to `new` round a loop will end. The guess has
    /// to cover `new`.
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
    for (position, &op) in order.iter().enumerate() {
        positions[op] = position;
    }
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
        let reachable = flow.reverse_post_order(region).iter().copied();
        let unreachable = ir.blocks(region).filter(|&block| !flow.is_reachable(block));
        for op in reachable.chain(unreachable).flat_map(|block| ir.ops(block)) {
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
    /// Where each op is in the order of [`list_ops`].
    positions: SideTable<Op, usize>,
    /// How often the fact of each value has changed.
    changes: SideTable<Value, u8>,
    /// The worklist, as positions. The earliest op goes first.
    pending: BTreeSet<usize>,
}

impl<D: Domain> Solver<'_, D> {
    fn visit(&mut self, op: Op) {
        let ir = self.ir;
        let domain = self.domain;
        self.enter_regions(op);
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
            let fact = facts.next().unwrap_or_else(|| domain.unknown(ir, result));
            self.learn(result, fact);
        }
        if !ir.successors(op).is_empty() {
            self.visit_branch(op, &operands);
        }
    }

    fn enter_regions(&mut self, op: Op) {
        let ir = self.ir;
        // An unknown op may have its own ways into its blocks.
        let entries = if ir.kind(op).is_registered() {
            1
        } else {
            usize::MAX
        };
        for &region in ir.regions(op) {
            for block in ir.blocks(region).take(entries) {
                for &arg in ir.args(block) {
                    self.learn(arg, self.domain.argument(ir, arg));
                }
                self.reach(block);
            }
        }
    }

    /// Follows the edges that `branch` may take.
    fn visit_branch(&mut self, branch: Op, operands: &[D::Fact]) {
        let Some(from) = self.ir.parent_block(branch) else {
            return;
        };
        let feasible = match self.domain.taken_successor(self.ir, branch, operands) {
            Some(index) => index..index + 1,
            None => 0..self.ir.successors(branch).len(),
        };
        for index in feasible {
            self.follow(Edge {
                from,
                branch,
                index,
            });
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
        let ir = self.ir;
        let target = ir.successors(edge.branch)[edge.index];
        if ir.implements::<dyn BranchLike>(edge.branch) {
            self.pass_arguments(edge, target);
        } else {
            for &arg in ir.args(target) {
                self.learn(arg, self.domain.unknown(ir, arg));
            }
        }
        self.reach(target);
    }

    /// Gives the arguments of `target` the facts of what `edge` passes, widened on a back edge.
    fn pass_arguments(&mut self, edge: Edge, target: Block) {
        let ir = self.ir;
        let domain = self.domain;
        let is_back_edge = ir
            .first_op(target)
            .is_some_and(|op| self.positions[op] <= self.positions[edge.branch]);
        let passed_values = ir.successor_args(edge.branch, edge.index);
        for (&arg, &passed) in ir.args(target).iter().zip(passed_values) {
            let mut fact = self.fact_at(passed, Point::On(edge));
            if is_back_edge && let Some(old) = self.solution.fact(arg) {
                fact = domain.widen(old, domain.join(old, &fact));
                if self.changes[arg] < GUIDED_WIDENINGS {
                    fact = domain.refine(ir, passed, fact, Point::On(edge), &self.solution);
                }
            }
            self.learn(arg, fact);
        }
    }

    /// Joins `fact` into what is known of `value`, and queues the ops that a change bears on.
    fn learn(&mut self, value: Value, fact: D::Fact) {
        let domain = self.domain;
        let Some(old) = self.solution.fact(value) else {
            // The users of a first fact are waiting already, or not reached yet.
            self.solution.facts[value] = Some(fact);
            return;
        };
        let mut joined = domain.join(old, &fact);
        if joined == *old {
            return;
        }
        self.changes[value] = self.changes[value].saturating_add(1);
        if self.changes[value] > MAX_CHANGES {
            joined = domain.unknown(self.ir, value);
        }
        self.solution.facts[value] = Some(joined);

        self.queue_users(value);
        for &dependent in domain.refined_by(value) {
            self.queue_users(dependent);
        }
    }

    fn queue_users(&mut self, value: Value) {
        for user in self.ir.users(value) {
            if let Some(block) = self.ir.parent_block(user)
                && self.solution.reached[block]
            {
                self.pending.insert(self.positions[user]);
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
