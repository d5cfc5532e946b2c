//! Narrows a parameter that a narrow value is compared with, by clamping it outside the loop.
//!
//! ```text
//! byte > k   =>   k8 = clamp(k, 0, 255);  (byte > k8) | (k8 > k)
//! ```

use std::cmp::Ordering;

use terrace_dialects::arith::*;
use terrace_ir::prelude::*;

use super::{builder_after, lane_bits, ops_within};
use crate::analysis::{Interval, LocalRanges};

pub(super) fn narrow_compares(ir: &mut Ir, scope: Op) -> Result {
    let ranges = LocalRanges::default();
    for op in ops_within(ir, scope) {
        if let Some(compare) = ir.cast::<CmpI>(op)
            && let Some(flag) = narrow_compare(ir, scope, &ranges, compare)
        {
            ir.replace_op(op, &[flag])?;
        }
    }
    Ok(())
}

fn narrow_compare(ir: &mut Ir, scope: Op, ranges: &LocalRanges, compare: CmpI) -> Option<Value> {
    let mut predicate = compare.predicate(ir);
    let mut operands = [compare.lhs(ir), compare.rhs(ir)];
    if !ir.is_defined_in(operands[0], scope) {
        predicate = predicate.swapped();
        operands.reverse();
    }
    let [value, parameter] = operands;
    let width = lane_bits(ir, value)?;
    let range = ranges.of(ir, value)?;
    let (bits, signedness) = [8, 16]
        .into_iter()
        .flat_map(|bits| [(bits, Signedness::Unsigned), (bits, Signedness::Signed)])
        .find(|&(bits, signedness)| bits < width && range.fits(bits, signedness))?;
    let is_equality = matches!(predicate, IntPredicate::Eq | IntPredicate::Ne);
    let is_signed = is_equality || predicate.is_signed();
    if ir.is_defined_in(parameter, scope)
        || ir.constant(parameter).is_some()
        || ranges.fits(ir, parameter, bits, signedness)
        || !is_signed && signedness == Signedness::Signed
    {
        return None;
    }

    let ty = ir.ty(value);
    let (least, most) = Interval::limits(bits, signedness);
    let outside = &mut builder_after(ir, parameter);
    let upper = int(outside, most as i64, ty);
    let clamped = if is_signed {
        let lower = int(outside, least as i64, ty);
        let raised = MaxSI::build(outside, parameter, lower);
        MinSI::build(outside, raised, upper)
    } else {
        MinUI::build(outside, parameter, upper)
    };
    // Where clamping changes the parameter, this is the outcome for every value.
    let at_limit = CmpI::build(outside, predicate, clamped, parameter);

    let inside = &mut Builder::before(ir, compare);
    let within = CmpI::build(inside, predicate, value, clamped);
    Some(if predicate.admits(Ordering::Equal) {
        AndI::build(inside, within, at_limit)
    } else {
        OrI::build(inside, within, at_limit)
    })
}
