//! Finds the conversions of floats that saturate, and clamps the float in place of the integer.
//!
//! ```text
//! v < 0 ? 0 : v > 255 ? 255 : (uint8_t)v   =>   trunci(fptosi(min(max(v, 0), 255)))
//! ```
//!
//! An expression that compares `v` with two bounds alone does the same for all `v` between them, so
//! it is run on one number from each stretch.

use rustc_hash::FxHashMap;
use terrace_dialects::arith::FloatPredicate::{Ogt, Olt};
use terrace_dialects::arith::*;
use terrace_ir::prelude::*;

use super::{compare_behind, extension_of, lane_bits, ops_within, resize};
use crate::analysis::Interval;

/// How many values an expression may have.
const MAX_VALUES: usize = 32;
/// Every float format that has lanes holds the integers and their halves up to this.
const MAX_BOUND: f64 = 65536.0;

pub(super) fn recognize(ir: &mut Ir, scope: Op) -> Result {
    // Users come first, so that the largest expression is found.
    for op in ops_within(ir, scope).into_iter().rev() {
        if ir.is_dead(op) {
            ir.erase_op(op)?;
        } else if let Some(select) = ir.cast::<Select>(op)
            && let Some(clamp) = FloatClamp::of(ir, select)
        {
            let converted = clamp.build(&mut Builder::before(ir, op));
            ir.replace_op(op, &[converted])?;
        }
    }
    Ok(())
}

struct FloatClamp {
    root: Value,
    subject: Value,
    lower: f64,
    upper: f64,
}

/// What a value is for one number as the subject.
#[derive(Clone)]
struct Outcome {
    datum: Datum,
    /// Whether it is the subject, converted or not.
    is_subject: bool,
}

impl FloatClamp {
    fn of(ir: &Ir, root: Select) -> Option<Self> {
        let bits = lane_bits(ir, root.result(ir))?;
        let compare = ir.defined_by::<CmpF>(compare_behind(ir, root.condition(ir))?)?;
        let mut operands = ir.operands(compare).iter();
        let subject = *operands.find(|&&it| ir.constant(it).is_none())?;
        let root = root.result(ir);
        let [lower, upper] = bounds(ir, root, subject)?;
        let clamp = Self {
            root,
            subject,
            lower,
            upper,
        };

        let gives = |outcome: &Outcome, bound: f64| {
            outcome.datum.int().ok() == Some(Int::new(bound as i64, bits))
        };
        for (sample, bound) in [(lower - 1.0, lower), (upper + 1.0, upper)] {
            let beyond = clamp.run(ir, sample)?;
            if beyond.is_subject || !gives(&beyond, bound) || !gives(&clamp.run(ir, bound)?, bound)
            {
                return None;
            }
        }
        // Converting a NaN gives an undefined value, for which the lower bound may stand.
        let of_nan = clamp.run(ir, f64::NAN)?;
        let takes_nan = of_nan.is_subject || gives(&of_nan, lower);
        (takes_nan && clamp.run(ir, lower + 0.5)?.is_subject).then_some(clamp)
    }

    fn run(&self, ir: &Ir, sample: f64) -> Option<Outcome> {
        let format = ir.ty(self.subject).as_float()?;
        let start = Outcome {
            datum: Float::new(sample, format).into(),
            is_subject: true,
        };
        let mut known = FxHashMap::from_iter([(self.subject, start)]);
        self.outcome(ir, self.root, &mut known)
    }

    fn outcome(
        &self,
        ir: &Ir,
        value: Value,
        known: &mut FxHashMap<Value, Outcome>,
    ) -> Option<Outcome> {
        if let Some(outcome) = known.get(&value) {
            return Some(outcome.clone());
        }
        if let Some(constant) = ir.constant(value) {
            let datum = Datum::from_attr(constant, ir.context())?;
            let is_subject = false;
            return Some(Outcome { datum, is_subject });
        }
        let op = ir.defining_op(value)?;
        let mut operands = Vec::new();
        for &operand in ir.operands(op) {
            operands.push(self.outcome(ir, operand, known)?);
        }
        let outcome = if ir.is::<Select>(op) {
            let holds = !operands[0].datum.int().ok()?.is_zero();
            operands.swap_remove(if holds { 1 } else { 2 })
        } else {
            let is_subject = operands.len() == 1 && operands[0].is_subject;
            if is_subject && !self.survives_cast(ir, value) {
                return None;
            }
            let data: Data = operands.into_iter().map(|it| it.datum).collect();
            let datum = ir.evaluate(op, &data)?.ok()?.swap_remove(0);
            Outcome { datum, is_subject }
        };
        known.insert(value, outcome.clone());
        Some(outcome)
    }

    /// Whether the cast that gives `value` keeps the low bits of each number within the bounds.
    fn survives_cast(&self, ir: &Ir, value: Value) -> bool {
        extension_of(ir, value).is_none_or(|(input, signedness)| {
            let bits = lane_bits(ir, input).expect("an extension has lanes");
            let (least, most) = Interval::limits(bits, signedness);
            least <= self.lower as i128 && self.upper as i128 <= most
        })
    }

    fn build(&self, builder: &mut Builder<'_>) -> Value {
        let ty = builder.ty(self.subject);
        let mut clamped = self.subject;
        for (predicate, bound) in [(Ogt, self.lower), (Olt, self.upper)] {
            let bound = float(builder, bound, ty);
            let is_within = CmpF::build(builder, predicate, clamped, bound);
            clamped = Select::build(builder, is_within, clamped, bound);
        }
        // These change nothing, but tell the range. A truncation takes them in.
        let converted = FPToSI::build(builder, clamped, Type::i32());
        let [lower, upper] =
            [self.lower, self.upper].map(|it| int(builder, it as i64, Type::i32()));
        let raised = MaxSI::build(builder, converted, lower);
        let limited = MinSI::build(builder, raised, upper);
        let bits = lane_bits(builder, self.root).expect("it is an integer");
        resize(builder, limited, bits, Signedness::Signed)
    }
}

/// The two constants in the compares from which `root` is computed, if it does nothing with
/// `subject` but to compare, choose and convert it.
fn bounds(ir: &Ir, root: Value, subject: Value) -> Option<[f64; 2]> {
    let number = |value| Some(splat_of(ir, value)?.float().ok()?.to_f64());
    let mut bounds = Vec::new();
    let mut seen = vec![subject];
    let mut pending = vec![root];
    while let Some(value) = pending.pop() {
        if seen.contains(&value) || ir.constant(value).is_some() {
            continue;
        }
        let op = ir.defining_op(value).filter(|_| seen.len() < MAX_VALUES)?;
        let is = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
        let is_logic = is(&ops![CmpF, AndI, OrI, XOrI]) && ir.ty(value) == Type::i1();
        let is_cast =
            is(&ops![FPToSI, FPToUI, ExtSI, ExtUI, TruncI]) && lane_bits(ir, value).is_some();
        if !is_logic && !is_cast && !is(&ops![Select]) {
            return None;
        }
        if is(&ops![CmpF]) {
            bounds.push(ir.operands(op).iter().find_map(|&it| number(it))?);
        }
        seen.push(value);
        pending.extend(ir.operands(op));
    }
    bounds.sort_by(f64::total_cmp);
    bounds.dedup();
    let is_whole = |bound: &f64| bound.fract() == 0.0 && bound.abs() <= MAX_BOUND;
    let has_lanes = matches!(ir.ty(subject).width(), Some(32 | 64));
    let is_plain = has_lanes && bounds.iter().all(is_whole);
    bounds.try_into().ok().filter(|_| is_plain)
}
