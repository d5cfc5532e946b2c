//! Rounding divisions, in terms of those that machines have.
//!
//! ```text
//! floordivsi %a, 8    =>   shrsi %a, 3
//! ceildivui %a, %b    =>   q = divui %a, %b; select q * %b != %a, q + 1, q
//! ```

use terrace_dialects::arith::{
    AddI, AndI, CeilDivSI, CeilDivUI, CmpI, DivSI, DivUI, FloorDivSI, IntPredicate, MaximumF,
    MinimumF, MulI, Select, ShRSI, XOrI, int, splat_int,
};
use terrace_dialects::math::{ClampF, Cos, Sin, SinCos};
use terrace_ir::prelude::*;
use terrace_ir::rewrite::{Conversion, Converter};

/// Replaces `arith.floordivsi`, `arith.ceildivsi` and `arith.ceildivui` by truncating divisions or shifts.
///
/// It also splits `math.clampf` and `math.sincos` into their two halves.
#[pass("arith-expand")]
pub struct ArithExpand {}

impl Pass for ArithExpand {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        Conversion::default()
            .with(|op: FloorDivSI, converter| expand(op.into(), converter, floor_signed))
            .with(|op: CeilDivSI, converter| expand(op.into(), converter, ceil_signed))
            .with(|op: CeilDivUI, converter| expand(op.into(), converter, ceil_unsigned))
            .with(split_clamp)
            .with(split_sincos)
            .apply_shallow(ir)
    }
}

fn split_clamp(op: ClampF, converter: &mut Converter<'_>) -> Result {
    let value = op.value(converter);
    let min = op.min(converter);
    let max = op.max(converter);
    let capped = MinimumF::build(converter, value, max);
    let clamped = MaximumF::build(converter, capped, min);
    converter.replace(op, &[clamped])
}

fn split_sincos(op: SinCos, converter: &mut Converter<'_>) -> Result {
    let angle = op.operand(converter);
    let sine = Sin::build(converter, angle);
    let cosine = Cos::build(converter, angle);
    converter.replace(op, &[sine, cosine])
}

fn expand(
    op: Op,
    converter: &mut Converter<'_>,
    build: fn(&mut Builder<'_>, Value, Value) -> Value,
) -> Result {
    let dividend = converter.operands(op)[0];
    let divisor = converter.operands(op)[1];
    let quotient = build(converter, dividend, divisor);
    converter.replace(op, &[quotient])
}

fn floor_signed(builder: &mut Builder<'_>, dividend: Value, divisor: Value) -> Value {
    shift_down(builder, dividend, divisor)
        .unwrap_or_else(|| round_signed(builder, dividend, divisor, IntPredicate::Slt, -1))
}

fn ceil_signed(builder: &mut Builder<'_>, dividend: Value, divisor: Value) -> Value {
    match shift_down(builder, dividend, divisor) {
        Some(floor) => round_up(builder, floor, dividend, divisor),
        None => round_signed(builder, dividend, divisor, IntPredicate::Sge, 1),
    }
}

fn ceil_unsigned(builder: &mut Builder<'_>, dividend: Value, divisor: Value) -> Value {
    let floor = DivUI::build(builder, dividend, divisor);
    round_up(builder, floor, dividend, divisor)
}

/// The quotient rounded down, if the divisor is a constant power of two.
fn shift_down(builder: &mut Builder<'_>, dividend: Value, divisor: Value) -> Option<Value> {
    let power =
        splat_int(builder, divisor).filter(|&divisor| divisor > 0 && divisor.count_ones() == 1)?;
    let ty = builder.ty(dividend);
    let bits = int(builder, power.ilog2().into(), ty);
    Some(ShRSI::build(builder, dividend, bits))
}

fn round_up(builder: &mut Builder<'_>, floor: Value, dividend: Value, divisor: Value) -> Value {
    let inexact = is_inexact(builder, floor, dividend, divisor);
    add_if(builder, inexact, floor, 1)
}

/// Truncates, and adds `correction` to an inexact quotient whose sign compares with zero as `sign`
/// says.
fn round_signed(
    builder: &mut Builder<'_>,
    dividend: Value,
    divisor: Value,
    sign: IntPredicate,
    correction: i64,
) -> Value {
    let truncated = DivSI::build(builder, dividend, divisor);
    let inexact = is_inexact(builder, truncated, dividend, divisor);
    let ty = builder.ty(dividend);
    let signs = XOrI::build(builder, dividend, divisor);
    let zero = int(builder, 0, ty);
    let has_sign = CmpI::build(builder, sign, signs, zero);
    let is_off = AndI::build(builder, inexact, has_sign);
    add_if(builder, is_off, truncated, correction)
}

fn is_inexact(
    builder: &mut Builder<'_>,
    quotient: Value,
    dividend: Value,
    divisor: Value,
) -> Value {
    let product = MulI::build(builder, quotient, divisor);
    CmpI::build(builder, IntPredicate::Ne, product, dividend)
}

fn add_if(builder: &mut Builder<'_>, condition: Value, value: Value, amount: i64) -> Value {
    let ty = builder.ty(value);
    let amount = int(builder, amount, ty);
    let sum = AddI::build(builder, value, amount);
    Select::build(builder, condition, sum, value)
}
