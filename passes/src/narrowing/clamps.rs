//! Clamp recognition: finds the choices that limit one value to constant bounds.
//!
//! ```text
//! x < 0 ? 0 : x > 255 ? 255 : x           =>   minsi(maxsi(x, 0), 255)
//! (x & ~255) != 0 ? (~x >> 31) & 255 : x   =>   the same
//! ```
//!
//! There are too many spellings to list. So an expression is run on intervals: it is a clamp if it
//! is constant below one bound and above the other, and `x` itself between them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_dialects::arith::IntPredicate::{Sge, Sle, Uge, Ule};
use terrace_dialects::arith::*;
use terrace_ir::prelude::*;

use super::{lane_bits, ops_within, resize};
use crate::analysis::{Interval, LocalRanges, range_of_result};

/// Through how many ops an expression is followed.
const MAX_DEPTH: usize = 8;
/// How many values are tried as the one that is clamped.
const MAX_SUBJECTS: usize = 4;

pub(super) fn recognize(ir: &mut Ir, scope: Op) -> Result {
    let ranges = LocalRanges::default();
    // Users come first, so that the largest expression is found.
    for op in ops_within(ir, scope).into_iter().rev() {
        if ir.is_dead(op) {
            ir.erase_op(op)?;
            continue;
        }
        let &[root] = ir.results(op) else {
            continue;
        };
        let Some(bits) = lane_bits(ir, root) else {
            continue;
        };
        let mut subjects = subjects_of(ir, root).into_iter();
        if let Some(clamp) = subjects.find_map(|it| Clamp::of(ir, &ranges, root, it)) {
            let clamped = clamp.build(&mut Builder::before(ir, op), bits);
            ir.replace_op(op, &[clamped])?;
        }
    }
    Ok(())
}

/// The operands of which `op` passes one on.
fn alternatives(ir: &Ir, op: Op) -> Option<&[Value]> {
    if ir.is::<Select>(op) {
        return Some(&ir.operands(op)[1..]);
    }
    let passes_on = ops![MinSI, MaxSI, MinUI, MaxUI, TruncI].contains(&ir.kind(op));
    passes_on.then(|| ir.operands(op))
}

/// Some of the values that `root` may pass on.
fn subjects_of(ir: &Ir, root: Value) -> SmallVec<[Value; MAX_SUBJECTS]> {
    let mut subjects = SmallVec::new();
    let mut pending = vec![root];
    for _ in 0..MAX_DEPTH * MAX_SUBJECTS {
        let Some(value) = pending.pop() else {
            break;
        };
        let is_new = value != root && ir.constant(value).is_none() && !subjects.contains(&value);
        match ir.defining_op(value).and_then(|op| alternatives(ir, op)) {
            Some(operands) => pending.extend(operands),
            None if is_new && subjects.len() < MAX_SUBJECTS => subjects.push(value),
            None => {}
        }
    }
    subjects
}

struct Clamp {
    subject: Value,
    /// The range of the subject.
    range: Interval,
    lower: i128,
    upper: i128,
}

impl Clamp {
    /// The clamp of `subject` whose low bits are `root`, if there is one.
    fn of(ir: &Ir, ranges: &LocalRanges, root: Value, subject: Value) -> Option<Self> {
        let range = ranges.of(ir, subject)?;
        let run = |least: i128, most: i128| {
            let start = Outcome {
                range: range.with_bounds(least, most),
                is_subject: true,
            };
            let mut run = Run {
                ir,
                ranges,
                outcomes: FxHashMap::from_iter([(subject, Some(start))]),
            };
            run.outcome(root, MAX_DEPTH)
        };
        let lowest = run(range.least(), range.least())?.range.only()?;
        let highest = run(range.most(), range.most())?.range.only()?;
        let (lower, upper): (i128, i128) = if lowest.signed() < highest.signed() {
            (lowest.signed().into(), highest.signed().into())
        } else {
            (lowest.unsigned().into(), highest.unsigned().into())
        };
        let lies_within = range.least() <= lower && lower + 1 < upper && upper <= range.most();
        if !lies_within || (lower, upper) == (range.least(), range.most()) {
            return None;
        }

        let is_constant = |least: i128, most: i128, constant: Int| {
            least > most || run(least, most).is_some_and(|it| it.range.only() == Some(constant))
        };
        // At a bound, either side of a compare gives the same number.
        let is_clamp = is_constant(range.least(), lower - 1, lowest)
            && is_constant(lower, lower, lowest)
            && run(lower + 1, upper - 1)?.is_subject
            && is_constant(upper, upper, highest)
            && is_constant(upper + 1, range.most(), highest);
        is_clamp.then_some(Self {
            subject,
            range,
            lower,
            upper,
        })
    }

    fn build(&self, builder: &mut Builder<'_>, bits: u32) -> Value {
        let ty = builder.ty(self.subject);
        let mut clamped = self.subject;
        if self.lower > self.range.least() {
            let lower = int(builder, self.lower as i64, ty);
            clamped = MaxSI::build(builder, clamped, lower);
        }
        if self.upper < self.range.most() {
            let upper = int(builder, self.upper as i64, ty);
            clamped = MinSI::build(builder, clamped, upper);
        }
        resize(builder, clamped, bits, Signedness::Signed)
    }
}

/// What a value is while the subject lies in one interval.
#[derive(Clone, Copy)]
struct Outcome {
    range: Interval,
    /// Whether it is the subject, or its low bits.
    is_subject: bool,
}

/// One evaluation of an expression on intervals.
struct Run<'a> {
    ir: &'a Ir,
    ranges: &'a LocalRanges,
    outcomes: FxHashMap<Value, Option<Outcome>>,
}

impl Run<'_> {
    fn outcome(&mut self, value: Value, depth: usize) -> Option<Outcome> {
        if let Some(&known) = self.outcomes.get(&value) {
            return known;
        }
        let ir = self.ir;
        let outcome = match ir.defining_op(value) {
            Some(op) if depth > 0 && ir.has_trait(op, Trait::Elementwise) => self.apply(op, depth),
            _ => self.ranges.of(ir, value).map(|range| Outcome {
                range,
                is_subject: false,
            }),
        };
        self.outcomes.insert(value, outcome);
        outcome
    }

    fn apply(&mut self, op: Op, depth: usize) -> Option<Outcome> {
        let ir = self.ir;
        let operands = ir.operands(op).iter();
        let outcomes: SmallVec<[_; 3]> = operands.map(|&it| self.outcome(it, depth - 1)).collect();
        let ranges: SmallVec<[_; 3]> = outcomes.iter().map(|&it| Some(it?.range)).collect();
        if let Some(position) = chosen_operand(ir, op, &ranges) {
            return outcomes[position];
        }
        Some(Outcome {
            range: range_of_result(ir, op, &ranges)?,
            is_subject: ir.is::<TruncI>(op) && outcomes[0]?.is_subject,
        })
    }
}

/// The position of the operand that `op` always gives, if its operands have these `ranges`.
fn chosen_operand(ir: &Ir, op: Op, ranges: &[Option<Interval>]) -> Option<usize> {
    if ir.is::<Select>(op) {
        return Some(if ranges[0]?.only()?.is_zero() { 2 } else { 1 });
    }
    let extrema = ops![MinSI, MaxSI, MinUI, MaxUI];
    let position = extrema.iter().position(|&kind| kind == ir.kind(op))?;
    let wins = [Sle, Sge, Ule, Uge][position];
    let operands = [ranges[0]?, ranges[1]?];
    (0..2).find(|&it| operands[it].compare(wins, operands[1 - it]) == Some(true))
}
