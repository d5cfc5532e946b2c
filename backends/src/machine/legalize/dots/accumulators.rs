//! Partial reductions: a vector whose lanes are only ever added up need not keep them apart.
//!
//! ```text
//! s += extsi a * extsi b : vector<16xi32>;  reduction <add> s
//!     =>   s += dsp.dot2 (bitcast a), (bitcast b) : vector<8xi32>;  reduction <add> s
//! ```
//!
//! Such vectors form webs of sums and block arguments, which end in reductions. All of one web
//! change their type together.

use rustc_hash::FxHashSet;
use terrace_dialects::arith::{self, AddI, Select, SubI};
use terrace_dialects::vector::{Reduce, Shuffle};
use terrace_ir::prelude::*;
use terrace_passes::analysis::LocalRanges;
use terrace_passes::narrowing::Summand;

use super::links::{inputs, operand, output};
use super::{is_total, lane_bits, terms};
use crate::machine::Legality;

/// Gives fewer lanes to the webs that end in `totals` and have a narrow term, and returns how many
/// those were.
pub(super) fn shorten(ir: &mut Ir, totals: &[Reduce], target: &impl Legality) -> Result<usize> {
    let ranges = LocalRanges::default();
    for select in ir.find_all::<Select>() {
        if let Some(sum) = mask_terms(&mut Builder::before(ir, select), &ranges, select) {
            ir.replace_op(select, &[sum])?;
        }
    }

    let flow = ir.analysis::<ControlFlow>();
    let mut unclaimed = partial_sums(ir, &flow, totals);
    let mut webs = Vec::new();
    let mut claimed = FxHashSet::default();
    for &total in totals {
        let source = total.source(ir);
        if !claimed.contains(&source) {
            let web = Web::around(ir, &flow, total, &mut unclaimed);
            claimed.extend(web.members.iter().copied());
            webs.push(web);
        }
    }
    let shortened = webs.iter().filter(|web| web.shorten(ir, &ranges, target));
    Ok(shortened.count())
}

/// Turns `select(mask, s + t, s)` into `s + select(mask, t, 0)`, if some such term is narrow.
fn mask_terms(b: &mut Builder<'_>, ranges: &LocalRanges, select: Select) -> Option<Value> {
    let base = select.if_false(b);
    lane_bits(b, base)?;
    let mut steps = Vec::new();
    let mut value = base;
    while value != select.if_true(b) {
        let mut uses = b.uses(value).filter(|it| it.user != Op::from(select));
        let Use { user, index } = uses.next()?;
        let continues = b.is::<AddI>(user) || b.is::<SubI>(user) && index == 0;
        if !continues || uses.next().is_some() {
            return None;
        }
        steps.push((user, b.operands(user)[1 - index]));
        value = b.results(user)[0];
    }
    let is_narrow = |&(_, term): &(Op, Value)| Summand::of(b, ranges, term).is_some();
    if b.only_use(value).is_none() || !steps.iter().any(is_narrow) {
        return None;
    }

    let mask = select.condition(b);
    let ty = b.ty(base);
    let zero = arith::zero(b, ty);
    let mut previous = base;
    for (step, term) in steps {
        let masked = Select::build(b, mask, term, zero);
        b.place(step);
        b.set_operand(step, 0, previous);
        b.set_operand(step, 1, masked);
        previous = b.results(step)[0];
    }
    Some(previous)
}

/// The sums and block arguments that lead to `totals`, and to nothing else.
fn partial_sums(ir: &Ir, flow: &ControlFlow, totals: &[Reduce]) -> FxHashSet<Value> {
    let sources = |value| inputs(ir, flow, value).into_iter().flatten();
    let mut sums = FxHashSet::default();
    let mut pending: Vec<Value> = totals.iter().map(|total| total.source(ir)).collect();
    while let Some(value) = pending.pop() {
        if inputs(ir, flow, value).is_some() && sums.insert(value) {
            pending.extend(sources(value).map(|input| operand(ir, input)));
        }
    }

    pending.extend(&sums);
    while let Some(value) = pending.pop() {
        let is_summed = |input: Use| {
            is_total(ir, input.user) || output(ir, input).is_some_and(|it| sums.contains(&it))
        };
        if sums.contains(&value) && !ir.uses(value).all(is_summed) {
            sums.remove(&value);
            pending.extend(sources(value).map(|input| operand(ir, input)));
        }
    }
    sums
}

/// Partial sums that are connected.
struct Web {
    members: Vec<Value>,
    /// The uses by which other values come in.
    terms: Vec<Use>,
}

impl Web {
    /// Takes the web that leads to `total` out of the `unclaimed` partial sums.
    fn around(
        ir: &Ir,
        flow: &ControlFlow,
        total: Reduce,
        unclaimed: &mut FxHashSet<Value>,
    ) -> Self {
        let user = total.into();
        let mut entries = vec![Use { user, index: 0 }];
        let mut members = Vec::new();
        let mut pending = vec![total.source(ir)];
        while let Some(value) = pending.pop() {
            if !unclaimed.remove(&value) {
                continue;
            }
            members.push(value);
            for input in inputs(ir, flow, value).into_iter().flatten() {
                entries.push(input);
                pending.push(operand(ir, input));
            }
            pending.extend(ir.uses(value).filter_map(|it| output(ir, it)));
        }
        let inside: FxHashSet<Value> = members.iter().copied().collect();
        entries.retain(|&entry| !inside.contains(&operand(ir, entry)));
        Self {
            members,
            terms: entries,
        }
    }

    /// Gives it as few lanes as any of its terms can be summed into. Says whether that is fewer.
    fn shorten(&self, ir: &mut Ir, ranges: &LocalRanges, target: &impl Legality) -> bool {
        let mut summed = Vec::new();
        for &entry in &self.terms {
            let term = operand(ir, entry);
            let b = &mut Builder::before(ir, entry.user);
            summed.push(terms::sum_neighbours(b, ranges, term, target));
        }
        let types = summed.iter().flatten().map(|&sum| ir.ty(sum));
        let Some(ty) = types.min_by_key(|ty| ty.lanes()) else {
            return false;
        };
        for (&entry, sum) in self.terms.iter().zip(summed) {
            let term = sum.unwrap_or_else(|| operand(ir, entry));
            let folded = fold(&mut Builder::before(ir, entry.user), term, ty);
            ir.set_operand(entry.user, entry.index, folded);
        }
        for &member in &self.members {
            ir.set_type(member, ty);
            if let Some(sum) = ir.defining_op(member) {
                ir.set_attr(sum, "overflowFlags", None);
            }
        }
        true
    }
}

/// Adds the halves of `vector` until it has the type `ty`.
pub(super) fn fold(b: &mut Builder<'_>, mut vector: Value, ty: Type) -> Value {
    if arith::splat_int(b, vector) == Some(0) {
        return arith::zero(b, ty);
    }
    while b.ty(vector) != ty {
        let half = b.ty(vector).lanes() as i64 / 2;
        let half_type = Type::vector(&[half], ty.scalar());
        let [low, high] = [0, half].map(|start| {
            let lanes = (start..start + half).collect();
            Shuffle::build(b, vector, vector, lanes, half_type)
        });
        vector = AddI::build(b, low, high);
    }
    vector
}
