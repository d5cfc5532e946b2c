//! Integer arithmetic.

use terrace_ir::prelude::*;

use super::{Overflow, int_attr, splat_int, splat_of};

/// An identity of a binary op that holds whatever its other operand is.
#[derive(Clone, Copy)]
enum Law {
    /// `x op n = x`.
    Neutral(i64),
    /// `x op n = n`.
    Absorbing(i64),
    /// `x op n = 0`.
    ZeroAt(i64),
    /// `x op x = x`.
    Idempotent,
    /// `x op x = 0`.
    SelfInverse,
}

use Law::{Absorbing, Idempotent, Neutral, SelfInverse, ZeroAt};

fn fold_by_laws(ir: &Ir, op: Op, laws: &[Law]) -> Option<Folded> {
    let &[lhs, rhs] = ir.operands(op) else {
        return None;
    };
    if let Some(folded) = apply_laws(ir, lhs, rhs, laws) {
        return Some(folded);
    }
    if !ir.has_trait(op, Trait::Commutative) {
        return None;
    }
    apply_laws(ir, rhs, lhs, laws)
}

/// What `x op other` is, by the first of `laws` that applies.
fn apply_laws(ir: &Ir, x: Value, other: Value, laws: &[Law]) -> Option<Folded> {
    let constant = splat_of(ir, other).and_then(|datum| datum.int().ok());
    let other_is = |n: i64| constant.is_some_and(|constant| constant == constant.with_value(n));
    let zero = || Folded::Constant(int_attr(0, ir.ty(x)));
    laws.iter().find_map(|&law| match law {
        Neutral(n) if other_is(n) => Some(x.into()),
        Absorbing(n) if other_is(n) => Some(other.into()),
        ZeroAt(n) if other_is(n) => Some(zero()),
        Idempotent if x == other => Some(x.into()),
        SelfInverse if x == other => Some(zero()),
        _ => None,
    })
}

/// Defines ops `T, T -> T` that share a format and any further fields:
/// `Name "name" is(...) [laws] |lhs, rhs| meaning;`.
macro_rules! binary_ops {
    ($format:literal $fields:tt $($(#[$doc:meta])* $op:ident $name:literal is $traits:tt $laws:tt |$lhs:ident, $rhs:ident| $meaning:expr;)*) => {$(
        binary_ops!(@define $(#[$doc])* $op $name $format $traits $fields);

        #[eval]
        impl Eval for $op {
            fn eval($lhs: Int, $rhs: Int) -> Result<Int, Trap> {
                $meaning
            }
        }

        impl Fold for $op {
            fn fold(&self, ir: &Ir) -> Option<Folded> {
                fold_by_laws(ir, (*self).into(), &$laws)
            }
        }
    )*};
    (@define $(#[$doc:meta])* $op:ident $name:literal $format:literal ($($traits:ident),*) { $($fields:tt)* }) => {
        $(#[$doc])*
        #[op($name, format = $format, is(Pure, Elementwise $(, $traits)*))]
        pub struct $op<T: IntLike> { lhs: Operand<T>, rhs: Operand<T>, result: Def<T>, $($fields)* }
    };
}

binary_ops! {
    "$lhs `,` $rhs (`overflow` `` $overflow^)? attr-dict `:` type($result)"
    { #[default] #[name = "overflowFlags"] overflow: Overflow }

    /// Adds two integers, wrapping on overflow.
    AddI "arith.addi" is(Commutative) [Neutral(0)] |lhs, rhs| Ok(lhs.wrapping_add(rhs));
    /// Subtracts two integers, wrapping on overflow.
    SubI "arith.subi" is() [Neutral(0), SelfInverse] |lhs, rhs| Ok(lhs.wrapping_sub(rhs));
    /// Multiplies two integers, wrapping on overflow.
    MulI "arith.muli" is(Commutative) [Neutral(1), Absorbing(0)] |lhs, rhs| Ok(lhs.wrapping_mul(rhs));
    /// Shifts left. An amount of the width or more gives an undefined value.
    ShLI "arith.shli" is() [Neutral(0)] |lhs, rhs| Ok(lhs.with_value(lhs.unsigned() << shift_amount(rhs)?));
}

binary_ops! {
    "$lhs `,` $rhs (`exact` $exact^)? attr-dict `:` type($result)"
    { #[name = "isExact"] exact: Option<Flag> }

    /// Divides signed integers, rounding towards zero. Dividing by zero, or the least number by -1, is undefined.
    DivSI "arith.divsi" is(MayTrap) [Neutral(1)] |lhs, rhs| signed_quotient(lhs, rhs, |a, b| a.checked_div(b));
    /// Divides unsigned integers, rounding down. Dividing by zero is undefined.
    DivUI "arith.divui" is(MayTrap) [Neutral(1)] |lhs, rhs| Ok(lhs.with_value(lhs.unsigned() / divisor(rhs)?.unsigned()));
    /// Shifts right, copying the sign. An amount of the width or more gives an undefined value.
    ShRSI "arith.shrsi" is() [Neutral(0)] |lhs, rhs| Ok(lhs.with_value(lhs.signed() >> shift_amount(rhs)?));
    /// Shifts right, filling with zeros. An amount of the width or more gives an undefined value.
    ShRUI "arith.shrui" is() [Neutral(0)] |lhs, rhs| Ok(lhs.with_value(lhs.unsigned() >> shift_amount(rhs)?));
}

binary_ops! {
    "$lhs `,` $rhs attr-dict `:` type($result)" {}

    /// Divides signed integers, rounding up.
    CeilDivSI "arith.ceildivsi" is(MayTrap) [Neutral(1)] |lhs, rhs| signed_quotient(lhs, rhs, |a, b| AffineOp::CeilDiv.apply(a, b));
    /// Divides unsigned integers, rounding up.
    CeilDivUI "arith.ceildivui" is(MayTrap) [Neutral(1)] |lhs, rhs| Ok(lhs.with_value(lhs.unsigned().div_ceil(divisor(rhs)?.unsigned())));
    /// Divides signed integers, rounding down.
    FloorDivSI "arith.floordivsi" is(MayTrap) [Neutral(1)] |lhs, rhs| signed_quotient(lhs, rhs, |a, b| AffineOp::FloorDiv.apply(a, b));
    /// The remainder of `arith.divsi`, which has the sign of the dividend.
    RemSI "arith.remsi" is(MayTrap) [ZeroAt(1)] |lhs, rhs| Ok(lhs.with_value(lhs.signed().wrapping_rem(divisor(rhs)?.signed())));
    /// The remainder of `arith.divui`.
    RemUI "arith.remui" is(MayTrap) [ZeroAt(1)] |lhs, rhs| Ok(lhs.with_value(lhs.unsigned() % divisor(rhs)?.unsigned()));
    /// Bitwise and.
    AndI "arith.andi" is(Commutative) [Neutral(-1), Absorbing(0), Idempotent] |lhs, rhs| Ok(lhs & rhs);
    /// Bitwise or.
    OrI "arith.ori" is(Commutative) [Neutral(0), Absorbing(-1), Idempotent] |lhs, rhs| Ok(lhs | rhs);
    /// Bitwise exclusive or.
    XOrI "arith.xori" is(Commutative) [Neutral(0), SelfInverse] |lhs, rhs| Ok(lhs ^ rhs);
    /// The greater of two signed integers.
    MaxSI "arith.maxsi" is(Commutative) [Idempotent] |lhs, rhs| Ok(lhs.with_value(lhs.signed().max(rhs.signed())));
    /// The greater of two unsigned integers.
    MaxUI "arith.maxui" is(Commutative) [Neutral(0), Absorbing(-1), Idempotent] |lhs, rhs| Ok(lhs.with_value(lhs.unsigned().max(rhs.unsigned())));
    /// The lesser of two signed integers.
    MinSI "arith.minsi" is(Commutative) [Idempotent] |lhs, rhs| Ok(lhs.with_value(lhs.signed().min(rhs.signed())));
    /// The lesser of two unsigned integers.
    MinUI "arith.minui" is(Commutative) [Neutral(-1), Absorbing(0), Idempotent] |lhs, rhs| Ok(lhs.with_value(lhs.unsigned().min(rhs.unsigned())));
}

macro_rules! divisions {
    ($($op:ident)*) => {$(
        impl Speculate for $op {
            fn cannot_trap(&self, ir: &Ir) -> bool {
                splat_int(ir, self.rhs(ir)).is_some_and(|divisor| divisor != 0 && divisor != -1)
            }
        }
    )*};
}

divisions!(DivSI DivUI CeilDivSI CeilDivUI FloorDivSI RemSI RemUI);

fn shift_amount(amount: Int) -> Result<u64, Trap> {
    if amount.unsigned() >= amount.width().into() {
        return Err(Trap::Poison);
    }
    Ok(amount.unsigned())
}

fn divisor(value: Int) -> Result<Int, Trap> {
    if value.is_zero() {
        Err(Trap::fault("divides by zero"))
    } else {
        Ok(value)
    }
}

fn signed_quotient(lhs: Int, rhs: Int, divide: fn(i64, i64) -> Option<i64>) -> Result<Int, Trap> {
    let overflows = divisor(rhs)?.signed() == -1 && lhs.is_signed_min();
    match divide(lhs.signed(), rhs.signed()) {
        Some(quotient) if !overflows => Ok(lhs.with_value(quotient)),
        _ => Err(Trap::fault("overflows: it divides the least number by -1")),
    }
}

/// Adds unsigned integers, and gives the carry too.
#[op(
    "arith.addui_extended",
    format = "$lhs `,` $rhs attr-dict `:` type($sum) `,` type($overflow)",
    is(Pure, Elementwise, Commutative)
)]
pub struct AddUIExtended<T: IntLike> {
    lhs: Operand<T>,
    rhs: Operand<T>,
    sum: Def<T>,
    overflow: Def<MaskOf<T>>,
}

#[eval]
impl Eval for AddUIExtended {
    fn eval(lhs: Int, rhs: Int) -> (Int, bool) {
        let sum = lhs.wrapping_add(rhs);
        (sum, sum.unsigned() < lhs.unsigned())
    }
}

macro_rules! extended_products {
    ($($(#[$doc:meta])* $op:ident $name:literal $read:ident;)*) => {$(
        $(#[$doc])*
        #[op($name, format = "$lhs `,` $rhs attr-dict `:` type($lhs)", is(Pure, Elementwise, Commutative))]
        pub struct $op<T: IntLike> { lhs: Operand<T>, rhs: Operand<T>, low: Def<T>, high: Def<T> }

        #[eval]
        impl Eval for $op {
            fn eval(lhs: Int, rhs: Int) -> (Int, Int) {
                let product = i128::from(lhs.$read()).wrapping_mul(rhs.$read().into());
                (lhs.with_value(product), lhs.with_value(product >> lhs.width()))
            }
        }
    )*};
}

extended_products! {
    /// Both halves of the full product of signed integers.
    MulSIExtended "arith.mulsi_extended" signed;
    /// Both halves of the full product of unsigned integers.
    MulUIExtended "arith.mului_extended" unsigned;
}
