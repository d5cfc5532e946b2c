//! Floating-point exceptions: which ops raise them, and how such an op runs harmlessly where its
//! source skips it.
//!
//! ```text
//! if c { y = log(x * 2) }   =>   y = log(select(c, x, NaN) * 2)
//! ```
//!
//! A quiet NaN passes through arithmetic and the math library without raising a flag or setting
//! `errno`. So a whole expression needs one select for each of its inputs, and none between its
//! ops.

use terrace_ir::prelude::*;

use super::{
    AddF, CmpF, Constant, DivF, ExtF, FPToSI, FPToUI, FastMath, MaxNumF, MaximumF, MinNumF,
    MinimumF, MulF, NegF, RemF, SIToFP, Select, SubF, TruncF, UIToFP, fastmath_of, float, splat_of,
    zero,
};
use crate::math;

/// Through how many ops a NaN is followed back to its select. Beyond that, a value is masked again.
const MAX_CHAIN: usize = 64;

/// Whether the flags of `op` give up infinities, NaNs and the exact behaviour of the library, and
/// with them exceptions.
fn waives_exceptions(ir: &Ir, op: Op) -> bool {
    fastmath_of(ir, op).contains(FastMath::NO_NAN | FastMath::NO_INF | FastMath::APPROXIMATE)
}

macro_rules! raising_ops {
    ($harmless:ident: $($op:ty),*) => {$(
        impl FloatExceptions for $op {
            fn harmless_operand(&self, ir: &Ir) -> Option<HarmlessOperand> {
                (!waives_exceptions(ir, (*self).into())).then_some(HarmlessOperand::$harmless)
            }
        }
    )*};
}

raising_ops!(PropagatedNan: AddF, SubF, MulF, DivF, RemF, ExtF, TruncF, math::Fma, math::Rsqrt, math::SinCos);
raising_ops!(PropagatedNan: math::Sqrt, math::Cbrt, math::Erf, math::Erfc, math::Atan2);
raising_ops!(PropagatedNan: math::Ceil, math::Floor, math::Trunc, math::Round, math::RoundEven);
raising_ops!(PropagatedNan: math::Exp, math::Exp2, math::ExpM1, math::Log, math::Log2, math::Log10, math::Log1p);
raising_ops!(PropagatedNan: math::Sin, math::Cos, math::Tan, math::Asin, math::Acos, math::Atan);
raising_ops!(PropagatedNan: math::Sinh, math::Cosh, math::Tanh, math::Asinh, math::Acosh, math::Atanh);
// A NaN to the power of zero is 1.
raising_ops!(Nan: math::PowF, math::FPowI);
raising_ops!(Zero: CmpF, FPToSI, FPToUI, MaximumF, MinimumF, MaxNumF, MinNumF, math::ClampF);

macro_rules! conversions_from_integers {
    ($($op:ty),*) => {$(
        /// All that it can raise is the inexact flag, and only if the float has fewer digits than
        /// the integer.
        impl FloatExceptions for $op {
            fn harmless_operand(&self, ir: &Ir) -> Option<HarmlessOperand> {
                let from = ir.ty(self.input(ir)).scalar().width();
                let to = ir.ty(self.result(ir)).scalar().width();
                let is_exact = from.zip(to).is_some_and(|(from, to)| 2 * from <= to);
                (!is_exact).then_some(HarmlessOperand::Zero)
            }
        }
    )*};
}

conversions_from_integers!(SIToFP, UIToFP);

/// Changes the operands of `op` so that it raises nothing where `mask` is false. Its results mean
/// nothing there.
///
/// The mask is an `i1`, or has one for each lane, and is defined before `op`. An op that raises
/// nothing stays as it is.
pub fn mask_exceptions(ir: &mut Ir, op: Op, mask: Value) {
    let Some(harmless) = ir.harmless_operand(op) else {
        return;
    };
    let operands = ir.operands(op).to_vec();
    let builder = &mut Builder::before(ir, op);

    // Beside a harmless operand any constant number will do. Constants alone can raise, as in
    // `1.0 / 0.0`.
    let mut masked: Vec<usize> = (0..operands.len())
        .filter(|&at| !is_constant_number(builder, operands[at]))
        .collect();
    let has_first_type = |&at: &usize| builder.ty(operands[at]) == builder.ty(operands[0]);
    if !masked.iter().any(has_first_type) {
        masked.push(0);
    }
    for position in masked {
        let operand = operands[position];
        if harmless != HarmlessOperand::Zero && is_nan_unless(builder, operand, mask) {
            continue;
        }
        let ty = builder.ty(operand);
        let takes_nan = harmless != HarmlessOperand::Zero && ty.scalar().is_float();
        let substitute = if takes_nan {
            float(builder, f64::NAN, ty)
        } else {
            zero(builder, ty)
        };
        let chosen = Select::build(builder, mask, operand, substitute);
        builder.set_operand(op, position, chosen);
    }
}

fn is_constant_number(ir: &Ir, value: Value) -> bool {
    splat_of(ir, value)
        .is_some_and(|constant| constant.float().is_ok_and(|number| !number.is_nan()))
}

/// Whether `value` is a quiet NaN wherever `mask` is false, because it is computed from masked
/// operands.
fn is_nan_unless(ir: &Ir, mut value: Value, mask: Value) -> bool {
    for _ in 0..MAX_CHAIN {
        if let Some(select) = ir.defined_by::<Select>(value) {
            let substitute =
                splat_of(ir, select.if_false(ir)).and_then(|constant| constant.float().ok());
            let is_our_nan =
                substitute.is_some_and(|nan| nan.bits() == nan.with_value(f64::NAN).bits());
            return select.condition(ir) == mask && is_our_nan;
        }
        let Some(op) = ir.defining_op(value) else {
            return false;
        };
        if ir.harmless_operand(op) != Some(HarmlessOperand::PropagatedNan) && !ir.is::<NegF>(op) {
            return false;
        }
        let is_computed = |&&operand: &&Value| ir.defined_by::<Constant>(operand).is_none();
        let Some(&operand) = ir.operands(op).iter().find(is_computed) else {
            return false;
        };
        value = operand;
    }
    false
}
