//! Delays adding up the lanes of a vector until the total is needed.
//!
//! ```text
//! for y { s = reduction <add> v, s }; use s   =>   for y { w += v }; use reduction <add> w, s
//! ```
//!
//! Each running total becomes a number and a vector, whose lanes are still to be added to it. So a
//! sum over short rows, or over a loop and its tail, ends in one reduction.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::arith::{self, AddI, SubI};
use terrace_dialects::vector::{Combiner, Kind, Reduce};
use terrace_ir::prelude::*;
use terrace_passes::analysis::NaturalLoops;

use super::accumulators::fold;
use super::links::{inputs, operand, output};

/// How many times as often as the code around it a loop's body is taken to run.
const ASSUMED_TRIPS: f64 = 8.0;
/// The instructions of a reduction, in units of one addition.
const REDUCTION_COST: f64 = 6.0;

/// Delays those of the `reductions` for which that pays, and returns how many totals those made.
pub(super) fn delay(ir: &mut Ir, reductions: &[Reduce]) -> Result<usize> {
    let flow = ir.analysis::<ControlFlow>();
    let loops = ir.analysis::<NaturalLoops>();
    let mut unclaimed = FxHashSet::default();
    let mut pending: Vec<Value> = reductions.iter().map(|it| it.result(ir)).collect();
    let seeds: FxHashSet<Value> = pending.iter().copied().collect();
    let next = |ir: &Ir, input: Use| {
        let result = ir.results(input.user).first().copied();
        result
            .filter(|it| seeds.contains(it))
            .or_else(|| output(ir, input))
    };
    while let Some(value) = pending.pop() {
        if unclaimed.insert(value) {
            pending.extend(ir.uses(value).filter_map(|input| next(ir, input)));
        }
    }

    let mut delayed = 0;
    for reduction in reductions {
        if ir.is_erased(*reduction) {
            continue;
        }
        let mut total = Total::default();
        let mut pending = vec![reduction.result(ir)];
        while let Some(value) = pending.pop() {
            if !unclaimed.remove(&value) {
                continue;
            }
            total.members.push(value);
            if let Some(reduction) = ir.defined_by::<Reduce>(value) {
                total.reductions.push(reduction);
                pending.extend(reduction.start(ir));
            }
            let inputs = inputs(ir, &flow, value).into_iter().flatten();
            pending.extend(inputs.map(|input| operand(ir, input)));
            for input in ir.uses(value) {
                match next(ir, input) {
                    Some(member) => pending.push(member),
                    None => total.readers.push(input),
                }
            }
        }
        if total.gains(ir, &loops) {
            total.split(ir, &flow)?;
            delayed += 1;
        }
    }
    Ok(delayed)
}

/// The numbers to which some reductions add.
#[derive(Default)]
struct Total {
    /// Results of reductions, sums and block arguments.
    members: Vec<Value>,
    reductions: Vec<Reduce>,
    /// The uses that need the whole of a member.
    readers: Vec<Use>,
}

impl Total {
    fn gains(&self, ir: &Ir, loops: &NaturalLoops) -> bool {
        let runs = |op: Op| {
            let depth = ir.parent_block(op).map_or(0, |it| loops.around(it).count());
            ASSUMED_TRIPS.powi(depth as i32)
        };
        let reductions: f64 = self.reductions.iter().map(|&it| runs(it.into())).sum();
        let reads: f64 = self.readers.iter().map(|it| runs(it.user)).sum();
        reads * REDUCTION_COST + reductions < reductions * REDUCTION_COST
    }

    fn split(&self, ir: &mut Ir, flow: &ControlFlow) -> Result {
        let types = self.reductions.iter().map(|it| ir.ty(it.source(ir)));
        let mut parts = VectorParts {
            ty: types
                .min_by_key(|ty| ty.lanes())
                .expect("it has a reduction"),
            of: self.members.iter().map(|&member| (member, None)).collect(),
        };
        let mut arguments = Vec::new();
        for &member in &self.members {
            if let ValueDef::Argument(block, position) = ir.def(member) {
                let location = ir.value_location(member);
                let part = ir.add_arg(block, parts.ty, location);
                parts.of.insert(member, Some(part));
                arguments.push((block, position as usize));
            }
        }
        for &reader in &self.readers {
            let number = operand(ir, reader);
            let part = parts.get(ir, number, reader.user);
            let b = &mut Builder::before(ir, reader.user);
            let whole = Reduce::build(b, Kind(Combiner::Add), part, Some(number));
            ir.set_operand(reader.user, reader.index, whole);
        }
        for (block, position) in arguments {
            for edge in flow.predecessors(block) {
                let mut successor = ir.successor(edge.branch, edge.index);
                let part = parts.get(ir, successor.args[position], edge.branch);
                successor.args.push(part);
                ir.set_successor(edge.branch, edge.index, successor);
            }
        }
        for &reduction in &self.reductions {
            let ty = parts.ty.scalar();
            let start = reduction.start(ir);
            let number =
                start.unwrap_or_else(|| arith::zero(&mut Builder::before(ir, reduction), ty));
            ir.replace_op(reduction, &[number])?;
        }
        Ok(())
    }
}

/// The vector that goes with each member of a total, once it is built.
struct VectorParts {
    ty: Type,
    of: FxHashMap<Value, Option<Value>>,
}

impl VectorParts {
    /// The vector that goes with `number`, for `user`. It is zero unless that is a member.
    fn get(&mut self, ir: &mut Ir, number: Value, user: Op) -> Value {
        match self.of.get(&number) {
            None => arith::zero(&mut Builder::before(ir, user), self.ty),
            Some(&Some(part)) => part,
            Some(None) => {
                let op = ir.defining_op(number).expect("arguments have their parts");
                let part = with_stack(|| self.build(ir, op));
                self.of.insert(number, Some(part));
                part
            }
        }
    }

    fn build(&mut self, ir: &mut Ir, op: Op) -> Value {
        ir.set_attr(op, "overflowFlags", None);
        let source = ir.cast::<Reduce>(op).map(|it| it.source(ir));
        let mut part = source.map(|it| fold(&mut Builder::before(ir, op), it, self.ty));
        for (index, number) in ir.operands(op).to_vec().into_iter().enumerate() {
            if !self.of.contains_key(&number) {
                continue;
            }
            let next = self.get(ir, number, op);
            let b = &mut Builder::before(ir, op);
            part = Some(if b.is::<SubI>(op) && index == 1 {
                let first = part.unwrap_or_else(|| arith::zero(b, self.ty));
                SubI::build(b, first, next)
            } else {
                part.map_or(next, |first| AddI::build(b, next, first))
            });
        }
        part.expect("a member comes from a reduction")
    }
}
