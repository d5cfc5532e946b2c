//! Integer ops that a target has for numbers, spelled out in those that it has for vectors. That is
//! still faster than one lane at a time.
//!
//! ```text
//! shli x, n : vector<8xi16>   =>   trunci(shli(extui x, extui n) : vector<8xi32>)
//! ctlz x                      =>   ctpop(~(x | x >> 1 | x >> 2 | ...))
//! ```

use terrace_dialects::arith::IntPredicate::Eq;
use terrace_dialects::arith::*;
use terrace_dialects::{dsp, math};
use terrace_ir::Signedness::{Signed, Unsigned};
use terrace_ir::prelude::*;
use terrace_passes::narrowing::resize;

use super::Legality;
use super::expand::{Binary, compare, width_of, with};
use super::expand_dsp::sign_of;

/// Builds values that equal the results of `op`, if it is such an op.
pub(super) fn expand(b: &mut Builder<'_>, op: Op, target: &impl Legality) -> Option<Vec<Value>> {
    let kind = b.kind(op);
    b.ty(*b.results(op).first()?).as_vector()?;
    let result = match *b.operands(op) {
        [x] if kind == math::AbsI::kind() => {
            let sign = sign_of(b, x);
            let flipped = XOrI::build(b, x, sign);
            SubI::build(b, flipped, sign)
        }
        [x] if kind == math::CountLeadingZeros::kind() => leading_zeros(b, x),
        [x] if kind == math::CountTrailingZeros::kind() => {
            let borrowed = with(b, SubI::build, x, 1);
            let inverted = with(b, XOrI::build, x, -1);
            let below_lowest = AndI::build(b, borrowed, inverted);
            math::CountOnes::build(b, below_lowest)
        }
        [x, n] if kind == ShLI::kind() => shift(b, op, ShLI::build, [x, n], target),
        [x, n] if kind == ShRSI::kind() => shift(b, op, ShRSI::build, [x, n], target),
        [x, n] if kind == ShRUI::kind() => shift(b, op, ShRUI::build, [x, n], target),
        [x, y] if kind == MulSIExtended::kind() => {
            return Some(vec![MulI::build(b, x, y), dsp::MulHighSI::build(b, x, y)]);
        }
        [x, y] if kind == MulUIExtended::kind() => {
            return Some(vec![MulI::build(b, x, y), dsp::MulHighUI::build(b, x, y)]);
        }
        _ => return None,
    };
    Some(vec![result])
}

fn leading_zeros(b: &mut Builder<'_>, mut value: Value) -> Value {
    for step in 0..width_of(b, value).ilog2() {
        let shifted = with(b, ShRUI::build, value, 1 << step);
        value = OrI::build(b, value, shifted);
    }
    let above_highest = with(b, XOrI::build, value, -1);
    math::CountOnes::build(b, above_highest)
}

/// Shifts each lane by its own amount: in wider lanes, or else once for each bit of the amounts.
fn shift(
    b: &mut Builder<'_>,
    op: Op,
    build: Binary,
    [mut value, amounts]: [Value; 2],
    target: &impl Legality,
) -> Value {
    let bits = width_of(b, value);
    let wider = b.ty(value).with_scalar(Type::int(2 * bits));
    if target.has_instruction(b.kind(op), wider) {
        let signedness = if b.is::<ShRSI>(op) { Signed } else { Unsigned };
        let value = resize(b, value, 2 * bits, signedness);
        let amounts = resize(b, amounts, 2 * bits, Unsigned);
        let shifted = build(b, value, amounts);
        return resize(b, shifted, bits, signedness);
    }
    for step in 0..bits.ilog2() {
        let bit = with(b, AndI::build, amounts, 1 << step);
        let stays = compare(b, Eq, bit, 0);
        let shifted = with(b, build, value, 1 << step);
        value = Select::build(b, stays, value, shifted);
    }
    value
}
