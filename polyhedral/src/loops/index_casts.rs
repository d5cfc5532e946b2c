//! Arithmetic on indices whose result is used as a number is done in the type of that number, in
//! which it can have lanes.
//!
//! ```text
//! i32((i * n + k) mod 256)    =>    (i32(i) * i32(n) + i32(k)) & 255
//! ```

use terrace_dialects::affine::{Apply, For};
use terrace_dialects::arith::{self, AddI, AndI, IndexCast, MulI, ShRUI};
use terrace_ir::prelude::*;
use terrace_ir::{AffineExprKind, AffineOp};

use super::edit::erase_dead_ops;
use crate::nest::{is_lane_type, is_progression};

/// Through how many levels of operators a cast moves.
const MAX_DEPTH: usize = 8;

/// Moves the casts from `index` in `op` to the operands of their arithmetic, where that leaves only
/// casts of the counter and of invariants.
pub(crate) fn narrow_index_arithmetic(ir: &mut Ir, op: For) -> Result {
    let casts: Vec<IndexCast> = ir.descendants(op).filter_map(|it| ir.cast(it)).collect();
    let mut has_changed = false;
    for cast in casts {
        let ty = ir.ty(cast.result(ir));
        let Some(bits) = ty.width().filter(|_| is_lane_type(ty)) else {
            continue;
        };
        let reader = Reader { ir, op, bits };
        if !is_progression(ir, op, cast.into())
            && let Some(term @ Term::Binary(..)) = reader.value(cast.input(ir), MAX_DEPTH)
        {
            let number = term.build(&mut Builder::before(ir, cast), op, ty);
            ir.replace_op(cast, &[number])?;
            has_changed = true;
        }
    }
    if has_changed {
        erase_dead_ops(ir, op)?;
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum Operator {
    Add,
    Multiply,
    And,
    ShiftRight,
}

/// How the low bits of an index follow from those of other indices.
enum Term {
    /// The counter or an invariant.
    Input(Value),
    Constant(i64),
    Binary(Operator, Box<Term>, Box<Term>),
}

impl Term {
    fn binary(operator: Operator, lhs: Self, rhs: Self) -> Self {
        Self::Binary(operator, Box::new(lhs), Box::new(rhs))
    }

    /// Builds it as a `ty`, with the casts of invariants before the loop `op`.
    fn build(&self, builder: &mut Builder<'_>, op: For, ty: Type) -> Value {
        match *self {
            Self::Input(index) if index == op.counter(builder) => {
                IndexCast::build(builder, index, ty)
            }
            Self::Input(index) => IndexCast::build(&mut Builder::before(builder, op), index, ty),
            Self::Constant(value) => arith::int(&mut Builder::before(builder, op), value, ty),
            Self::Binary(operator, ref lhs, ref rhs) => {
                let lhs = lhs.build(builder, op, ty);
                let rhs = rhs.build(builder, op, ty);
                match operator {
                    Operator::Add => AddI::build(builder, lhs, rhs),
                    Operator::Multiply => MulI::build(builder, lhs, rhs),
                    Operator::And => AndI::build(builder, lhs, rhs),
                    Operator::ShiftRight => ShRUI::build(builder, lhs, rhs),
                }
            }
        }
    }
}

/// Finds the terms for so many low `bits` of the indices in the loop `op`.
struct Reader<'a> {
    ir: &'a Ir,
    op: For,
    bits: u32,
}

impl Reader<'_> {
    fn value(&self, index: Value, depth: usize) -> Option<Term> {
        let ir = self.ir;
        if index == self.op.counter(ir) || !ir.is_defined_in(index, self.op) {
            return Some(Term::Input(index));
        }
        let op = ir.defining_op(index)?;
        let depth = depth.checked_sub(1)?;
        if ir.is::<Apply>(op) {
            let applied = AppliedMap::identity(&[index]).composed(ir);
            return self.expr(&applied, applied.map.results()[0], depth);
        }
        let operator = if ir.is::<AddI>(op) {
            Operator::Add
        } else if ir.is::<MulI>(op) {
            Operator::Multiply
        } else if ir.is::<AndI>(op) {
            Operator::And
        } else {
            return ir.constant_int(index).map(Term::Constant);
        };
        let lhs = self.value(ir.operands(op)[0], depth)?;
        let rhs = self.value(ir.operands(op)[1], depth)?;
        Some(Term::binary(operator, lhs, rhs))
    }

    fn expr(&self, applied: &AppliedMap, expr: AffineExpr, depth: usize) -> Option<Term> {
        let (op, lhs, rhs) = match *expr.kind() {
            AffineExprKind::Constant(value) => return Some(Term::Constant(value)),
            AffineExprKind::Dim(at) => return self.value(applied.operands[at], depth),
            AffineExprKind::Symbol(at) => {
                return self.value(applied.operands[applied.map.dims() + at], depth);
            }
            AffineExprKind::Binary(op, lhs, rhs) => (op, lhs, rhs),
        };
        let depth = depth.checked_sub(1)?;
        let (operator, second) = match op {
            AffineOp::Add => (Operator::Add, self.expr(applied, rhs, depth)?),
            AffineOp::Mul => (Operator::Multiply, self.expr(applied, rhs, depth)?),
            AffineOp::Mod => (Operator::And, Term::Constant((1 << logarithm(rhs)?) - 1)),
            AffineOp::FloorDiv if self.fits(applied, lhs) => {
                let amount = logarithm(rhs).filter(|&amount| amount < self.bits)?;
                (Operator::ShiftRight, Term::Constant(amount.into()))
            }
            AffineOp::FloorDiv | AffineOp::CeilDiv => return None,
        };
        Some(Term::binary(
            operator,
            self.expr(applied, lhs, depth)?,
            second,
        ))
    }

    /// Whether `expr` is a remainder or a masked value that has no bits but the low ones.
    fn fits(&self, applied: &AppliedMap, expr: AffineExpr) -> bool {
        let ir = self.ir;
        if let AffineExprKind::Binary(AffineOp::Mod, _, modulus) = *expr.kind() {
            return logarithm(modulus).is_some_and(|bits| bits <= self.bits);
        }
        let mut operands = applied.operands.iter().copied();
        let input = operands.find(|&operand| applied.input(operand) == Some(expr));
        let masked = input.and_then(|input| ir.defined_by::<AndI>(input));
        let mask = masked.and_then(|and| ir.constant_int(ir.operands(and)[1]));
        mask.and_then(i64::checked_ilog2)
            .is_some_and(|top| top < self.bits)
    }
}

/// That of a constant power of two.
fn logarithm(expr: AffineExpr) -> Option<u32> {
    let value = u64::try_from(expr.as_constant()?).ok()?;
    value.is_power_of_two().then(|| value.ilog2())
}
