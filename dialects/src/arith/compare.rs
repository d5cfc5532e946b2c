//! Compares, and the choice between two values.

use std::cmp::Ordering;

use terrace_ir::prelude::*;

use super::{FastMath, int_attr, splat_int};

/// How two integers are compared: `s` reads them as signed, and `u` as unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Keyword)]
#[allow(missing_docs)]
pub enum IntPredicate {
    Eq,
    Ne,
    Slt,
    Sle,
    Sgt,
    Sge,
    Ult,
    Ule,
    Ugt,
    Uge,
}

impl IntPredicate {
    /// Whether the predicate holds of the two.
    pub fn holds(self, lhs: Int, rhs: Int) -> bool {
        let order = if self.is_signed() {
            lhs.signed().cmp(&rhs.signed())
        } else {
            lhs.unsigned().cmp(&rhs.unsigned())
        };
        self.admits(order)
    }

    /// Whether the predicate holds of two integers that compare so, when read as it reads them.
    pub fn admits(self, order: Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Slt | Self::Ult => order.is_lt(),
            Self::Sle | Self::Ule => order.is_le(),
            Self::Sgt | Self::Ugt => order.is_gt(),
            Self::Sge | Self::Uge => order.is_ge(),
        }
    }

    /// Whether it orders the integers as signed.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }

    /// The predicate that holds exactly when this one does not.
    #[must_use]
    pub fn negated(self) -> Self {
        use IntPredicate::*;
        partner(
            self,
            &[(Eq, Ne), (Slt, Sge), (Sle, Sgt), (Ult, Uge), (Ule, Ugt)],
        )
    }

    /// The predicate that says the same of the operands in the other order.
    #[must_use]
    pub fn swapped(self) -> Self {
        use IntPredicate::*;
        partner(self, &[(Slt, Sgt), (Sle, Sge), (Ult, Ugt), (Ule, Uge)])
    }
}

/// The other half of the pair that holds `predicate`, or `predicate` itself if none does.
fn partner<P: Copy + PartialEq>(predicate: P, pairs: &[(P, P)]) -> P {
    for &(first, second) in pairs {
        if predicate == first {
            return second;
        }
        if predicate == second {
            return first;
        }
    }
    predicate
}

/// How two floats are compared: with a NaN, the ordered (`o`) predicates fail and the unordered (`u`) ones hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Keyword)]
#[allow(missing_docs)]
pub enum FloatPredicate {
    False,
    Oeq,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Ueq,
    Ugt,
    Uge,
    Ult,
    Ule,
    Une,
    Uno,
    True,
}

impl FloatPredicate {
    /// Whether the predicate holds of the two.
    pub fn holds(self, lhs: Float, rhs: Float) -> bool {
        use FloatPredicate::*;
        let Some(order) = lhs.to_f64().partial_cmp(&rhs.to_f64()) else {
            return matches!(self, Ueq | Ugt | Uge | Ult | Ule | Une | Uno | True);
        };
        match self {
            False | Uno => false,
            Oeq | Ueq => order.is_eq(),
            Ogt | Ugt => order.is_gt(),
            Oge | Uge => order.is_ge(),
            Olt | Ult => order.is_lt(),
            Ole | Ule => order.is_le(),
            One | Une => order.is_ne(),
            Ord | True => true,
        }
    }

    /// The predicate that holds exactly when this one does not.
    #[must_use]
    pub fn negated(self) -> Self {
        use FloatPredicate::*;
        partner(
            self,
            &[
                (False, True),
                (Oeq, Une),
                (Ogt, Ule),
                (Oge, Ult),
                (Olt, Uge),
                (Ole, Ugt),
                (One, Ueq),
                (Ord, Uno),
            ],
        )
    }

    /// The predicate that says the same of the operands in the other order.
    #[must_use]
    pub fn swapped(self) -> Self {
        use FloatPredicate::*;
        partner(self, &[(Ogt, Olt), (Oge, Ole), (Ugt, Ult), (Uge, Ule)])
    }
}

/// Compares two integers.
#[op(
    "arith.cmpi",
    format = "$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)",
    is(Pure, Elementwise)
)]
pub struct CmpI<T: IntLike> {
    predicate: IntPredicate,
    lhs: Operand<T>,
    rhs: Operand<T>,
    result: Def<MaskOf<T>>,
}

#[eval]
impl Eval for CmpI {
    fn eval(predicate: IntPredicate, lhs: Int, rhs: Int) -> bool {
        predicate.holds(lhs, rhs)
    }
}

/// A value equals itself.
impl Fold for CmpI {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        if self.lhs(ir) != self.rhs(ir) {
            return None;
        }
        let holds = self.predicate(ir).admits(Ordering::Equal);
        Some(int_attr(holds.into(), ir.ty(self.result(ir))).into())
    }
}

/// Compares two floats.
#[op(
    "arith.cmpf",
    format = "$predicate `,` $lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs)",
    is(Pure, Elementwise)
)]
pub struct CmpF<T: FloatLike> {
    predicate: FloatPredicate,
    lhs: Operand<T>,
    rhs: Operand<T>,
    result: Def<MaskOf<T>>,
    #[default]
    fastmath: FastMath,
}

#[eval]
impl Eval for CmpF {
    fn eval(predicate: FloatPredicate, lhs: Float, rhs: Float) -> bool {
        predicate.holds(lhs, rhs)
    }
}

/// Chooses between two values, as a whole or, with a vector condition, lane by lane.
#[op("arith.select", is(Pure, Elementwise))]
pub struct Select<T> {
    condition: Operand<impl BoolLike>,
    if_true: Operand<T>,
    if_false: Operand<T>,
    result: Def<T>,
}

#[eval]
impl Eval for Select {
    fn eval(condition: bool, if_true: Datum, if_false: Datum) -> Datum {
        if condition { if_true } else { if_false }
    }
}

impl Fold for Select {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        let if_true = self.if_true(ir);
        let if_false = self.if_false(ir);
        match splat_int(ir, self.condition(ir)) {
            Some(0) => Some(if_false.into()),
            Some(_) => Some(if_true.into()),
            None => (if_true == if_false).then_some(if_true.into()),
        }
    }
}

impl Verify for Select {
    fn verify(&self, ir: &Ir) -> Result {
        let condition = ir.ty(self.condition(ir));
        let result = ir.ty(self.result(ir));
        let fits = condition == Type::i1() || condition == result.with_scalar(Type::i1());
        ensure!(
            ir,
            *self,
            fits,
            "needs its condition to be i1 or to have the shape of '{result}'"
        );
        Ok(())
    }
}

impl Syntax for Select {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let operands = parser.operands()?;
        parser.attr_dict(state)?;
        let first = parser.colon_type()?;
        let (condition, ty) = if parser.eat(",") {
            (first, parser.ty()?)
        } else {
            (Type::i1(), first)
        };
        state.add_operands(&parser.resolve_each(&operands, &[condition, ty, ty])?);
        state.result_types.push(ty);
        Ok(())
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(" ", "", ir.operands(self));
        printer.attr_dict(self, &[]);
        printer.text(" : ");
        let condition = ir.ty(self.condition(ir));
        if condition != Type::i1() {
            printer.ty(condition);
            printer.text(", ");
        }
        printer.ty(ir.ty(self.result(ir)));
    }
}
