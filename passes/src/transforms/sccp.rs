//! Sparse conditional constant propagation, after Wegman and Zadeck, on the ops' own `eval`.

use rustc_hash::FxHashSet;
use terrace_ir::prelude::*;

use super::canonicalize::gather_constants;
use super::dce::remove_unreachable_blocks;
use super::simplify_cfg::take_known_branches;
use crate::walk;

/// Replaces the values that are constant on every path that can run, and removes the paths that cannot.
///
/// Unlike folding it sees through loops of blocks: an argument is constant until an edge that runs shows otherwise.
#[pass("sccp")]
pub struct Sccp {}

impl Pass for Sccp {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let facts = Solver::solve(ir);
        for block in walk::blocks(ir) {
            let results = ir.ops(block).flat_map(|op| ir.results(op));
            for value in ir.args(block).iter().chain(results).copied().collect::<Vec<_>>() {
                if let Fact::Constant(constant) = facts[value] {
                    context.count("values replaced", usize::from(replace(ir, block, value, constant)?));
                }
            }
        }
        take_known_branches(ir)?;
        remove_unreachable_blocks(ir)?;
        gather_constants(ir).map(drop)
    }
}

fn replace(ir: &mut Ir, block: Block, value: Value, constant: Attr) -> Result<bool> {
    if ir.constant(value).is_some() {
        return Ok(false);
    }
    let (ty, location) = (ir.ty(value), ir.value_location(value));
    let Some(built) = Builder::new(ir, InsertPoint::Start(block), location).materialize(constant, ty) else {
        return Ok(false);
    };
    ir.replace_uses(value, built);
    if let Some(op) = ir.defining_op(value).filter(|&op| !ir.is_erased(op) && ir.is_dead(op)) {
        ir.erase_op(op)?;
    }
    Ok(true)
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Fact {
    #[default]
    Unreached,
    Constant(Attr),
    Varying,
}

impl Fact {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unreached, fact) | (fact, Self::Unreached) => fact,
            _ if self == other => self,
            _ => Self::Varying,
        }
    }

    fn constant(self) -> Option<Attr> {
        if let Self::Constant(constant) = self { Some(constant) } else { None }
    }
}

struct Solver<'a> {
    ir: &'a Ir,
    facts: SideTable<Value, Fact>,
    reached: SideTable<Block, bool>,
    pending: Vec<Op>,
    queued: FxHashSet<Op>,
}

impl<'a> Solver<'a> {
    fn solve(ir: &'a Ir) -> SideTable<Value, Fact> {
        let (facts, reached, queued) = Default::default();
        let mut solver = Self { ir, facts, reached, pending: vec![ir.root()], queued };
        while let Some(op) = solver.pending.pop() {
            solver.queued.remove(&op);
            solver.enter_regions(op);
            solver.evaluate(op);
            solver.follow_successors(op);
        }
        solver.facts
    }

    fn enqueue(&mut self, op: Op) {
        if self.ir.parent_block(op).is_some_and(|block| self.reached[block]) && self.queued.insert(op) {
            self.pending.push(op);
        }
    }

    fn learn(&mut self, value: Value, fact: Fact) {
        let joined = self.facts[value].join(fact);
        if std::mem::replace(&mut self.facts[value], joined) != joined {
            self.ir.users(value).for_each(|user| self.enqueue(user));
        }
    }

    fn reach(&mut self, block: Block) {
        if !std::mem::replace(&mut self.reached[block], true) {
            let ir = self.ir;
            std::iter::successors(ir.last_op(block), |&op| ir.prev_op(op)).for_each(|op| self.enqueue(op));
        }
    }

    fn reach_blindly(&mut self, block: Block) {
        self.ir.args(block).iter().for_each(|&arg| self.learn(arg, Fact::Varying));
        self.reach(block);
    }

    fn enter_regions(&mut self, op: Op) {
        let ir = self.ir;
        let entries = if ir.kind(op).is_registered() { 1 } else { usize::MAX };
        ir.regions(op).iter().flat_map(|&region| ir.blocks(region).take(entries)).for_each(|b| self.reach_blindly(b));
    }

    fn evaluate(&mut self, op: Op) {
        let ir = self.ir;
        let computes = ir.kind(op).has_eval() && ir.has_trait(op, Trait::Pure);
        if computes && ir.operands(op).iter().any(|&operand| self.facts[operand] == Fact::Unreached) {
            return;
        }
        let data = computes.then(|| self.compute(op)).flatten();
        for (index, &result) in ir.results(op).iter().enumerate() {
            let constant = ir.constant(result).or_else(|| data.as_ref()?[index].to_attr(ir.ty(result)));
            self.learn(result, constant.map_or(Fact::Varying, Fact::Constant));
        }
    }

    fn compute(&self, op: Op) -> Option<Data> {
        let datum = |&operand: &Value| Datum::from_attr(self.facts[operand].constant()?, self.ir.context());
        let operands: Data = self.ir.operands(op).iter().map(datum).collect::<Option<_>>()?;
        self.ir.evaluate(op, &operands)?.ok()
    }

    fn follow_successors(&mut self, op: Op) {
        let ir = self.ir;
        let Some(branch) = ir.interface::<dyn BranchLike>(op) else {
            return ir.successors(op).iter().for_each(|&block| self.reach_blindly(block));
        };
        if ir.own_operands(op).iter().any(|&operand| self.facts[operand] == Fact::Unreached) {
            return;
        }
        let known: Vec<Option<Attr>> = ir.own_operands(op).iter().map(|&value| self.facts[value].constant()).collect();
        let taken = branch.taken_successor(ir, &known);
        for index in taken.map_or(0..ir.successors(op).len(), |index| index..index + 1) {
            let block = ir.successors(op)[index];
            for (&arg, &passed) in ir.args(block).iter().zip(ir.successor_args(op, index)) {
                self.learn(arg, self.facts[passed]);
            }
            self.reach(block);
        }
    }
}
