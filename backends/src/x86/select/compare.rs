//! Compares into the flags, and the selects that read them. A compare is done where it is used.

use smallvec::SmallVec;
use terrace_dialects::arith::{self, FloatPredicate, IntPredicate};
use terrace_dialects::vector;
use terrace_dialects::x86::{Condition, Opcode, Operand, Size};
use terrace_ir::prelude::*;

use super::{Selector, read};
use crate::machine::{Defs, Select, Table, VReg, extension_for};
use crate::selection_table;

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    arith::CmpI | arith::CmpF | vector::Reduce (..) => s.flags_to_register();
    arith::Select(condition, x, y) if s.ty(x).is_integer() => s.select_integer(condition, x, y);
    arith::Select(condition, x, y) => s.select_float(condition, x, y);
};

/// A truth value in the flags: whether any of the conditions holds or, if negated, none.
pub(super) struct Test {
    pub any: SmallVec<[Condition; 2]>,
    pub is_negated: bool,
}

impl Test {
    fn of(any: &[Condition]) -> Self {
        Self {
            any: any.into(),
            is_negated: false,
        }
    }

    pub(crate) fn negated(mut self) -> Self {
        match &mut self.any[..] {
            [only] => *only = only.negated(),
            _ => self.is_negated = !self.is_negated,
        }
        self
    }
}

pub(super) fn condition_of(predicate: IntPredicate) -> Condition {
    match predicate {
        IntPredicate::Eq => Condition::E,
        IntPredicate::Ne => Condition::Ne,
        IntPredicate::Slt => Condition::L,
        IntPredicate::Sle => Condition::Le,
        IntPredicate::Sgt => Condition::G,
        IntPredicate::Sge => Condition::Ge,
        IntPredicate::Ult => Condition::B,
        IntPredicate::Ule => Condition::Be,
        IntPredicate::Ugt => Condition::A,
        IntPredicate::Uge => Condition::Ae,
    }
}

impl Selector {
    /// Puts an `i1` into the flags.
    pub(super) fn test(&mut self, condition: Value) -> Test {
        if let Some(xor) = self.ir.defined_by::<arith::XOrI>(condition)
            && self.integer(xor.rhs(&self.ir)) == Some(-1)
        {
            return self.test_directly(xor.lhs(&self.ir)).negated();
        }
        self.test_directly(condition)
    }

    /// Repeats the compare that gives `condition`, unless that would bring it into a loop.
    fn test_directly(&mut self, condition: Value) -> Test {
        if let Some(op) = self.ir.defining_op(condition)
            && self.is_in_same_loop(condition)
            && let Some(test) = self.compare(op)
        {
            return test;
        }
        self.test_register(condition)
    }

    pub(super) fn test_register(&mut self, condition: Value) -> Test {
        let byte = read(self.reg(condition), Size::Byte);
        self.effect(Opcode::Test, [byte, Operand::Immediate(1)]);
        Test::of(&[Condition::Ne])
    }

    /// Does `op`, if its outcome can be had in the flags.
    fn compare(&mut self, op: Op) -> Option<Test> {
        if let Some(compare) = self.ir.cast::<arith::CmpI>(op) {
            let [lhs, rhs] = self.operands(op);
            Some(self.compare_integers(compare.predicate(&self.ir), lhs, rhs))
        } else if let Some(compare) = self.ir.cast::<arith::CmpF>(op) {
            let [lhs, rhs] = self.operands(op);
            Some(self.compare_floats(compare.predicate(&self.ir), lhs, rhs))
        } else {
            let any = self.ir.cast::<vector::Reduce>(op)?;
            self.test_mask(any.source(&self.ir));
            Some(Test::of(&[Condition::Ne]))
        }
    }

    pub(super) fn compare_integers(
        &mut self,
        predicate: IntPredicate,
        lhs: Value,
        rhs: Value,
    ) -> Test {
        let (predicate, [lhs, rhs]) = self.order_compare(predicate, [lhs, rhs]);
        let ty = self.ty(lhs);
        let size = ty.memory_size();
        if !ty.fills_memory() {
            let lhs = self.extended(lhs, extension_for(predicate), ty.size());
            let rhs = self.extended(rhs, extension_for(predicate), ty.size());
            self.effect(Opcode::Cmp, [read(lhs, ty.size()), read(rhs, ty.size())]);
        } else if self.integer(rhs) == Some(0) && !self.is_folded(lhs, size) {
            self.compare_with_zero(lhs, size);
        } else {
            // Only one operand can be in memory.
            let lhs = match self.foldable_load(rhs, size) {
                Some(_) => read(self.reg(lhs), size),
                None => self.source(lhs, size),
            };
            let rhs = self.source_or_immediate(rhs, size);
            self.effect(Opcode::Cmp, [lhs, rhs]);
        }
        Test::of(&[condition_of(predicate)])
    }

    /// `test a, b` sets the flags as a compare of `a & b` with zero would.
    fn compare_with_zero(&mut self, value: Value, size: Size) {
        let is_private = self.ir.only_use(value).is_some() && self.is_in_same_loop(value);
        let [bits, mask] = match self.ir.defined_by::<arith::AndI>(value) {
            Some(and) if is_private => self.operands(and),
            _ => [value, value],
        };
        let mask = match self.immediate(mask) {
            Some(mask) => Operand::Immediate(mask.into()),
            None => read(self.reg(mask), size),
        };
        let bits = read(self.reg(bits), size);
        self.effect(Opcode::Test, [bits, mask]);
    }

    pub(super) fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        lhs: Value,
        rhs: Value,
    ) -> Test {
        use FloatPredicate::*;
        // With a NaN, the flags say below, equal and parity at once.
        let conditions: &[Condition] = match predicate {
            Olt | Ole | Ugt | Uge => return self.compare_floats(predicate.swapped(), rhs, lhs),
            Oeq | False => return self.compare_floats(predicate.negated(), lhs, rhs).negated(),
            Ogt => &[Condition::A],
            Oge => &[Condition::Ae],
            Ult => &[Condition::B],
            Ule => &[Condition::Be],
            One => &[Condition::Ne],
            Ueq => &[Condition::E],
            Ord => &[Condition::Np],
            Uno => &[Condition::P],
            Une => &[Condition::Ne, Condition::P],
            True => &[Condition::Np, Condition::P],
        };
        let ty = self.ty(lhs);
        let operands = [self.operand(lhs), self.source(rhs, ty.memory_size())];
        self.effect(
            ty.width_variant([Opcode::Ucomiss, Opcode::Ucomisd]),
            operands,
        );
        Test::of(conditions)
    }

    pub(super) fn move_if(
        &mut self,
        condition: Condition,
        size: Size,
        if_true: VReg,
        if_false: VReg,
    ) -> VReg {
        let condition = Operand::Condition(condition);
        let sources = [read(if_false, size), read(if_true, size), condition];
        self.def(Opcode::Cmov, size, sources)
    }

    /// The result of the present op, a compare, as 0 or 1 in a whole register.
    fn flags_to_register(&mut self) -> VReg {
        let zero = read(self.number(0, Size::Dword), Size::Byte);
        let test = self.compare(self.op()).expect("the op is a compare");
        let mut bits = Defs::new();
        for &any in &test.any {
            let condition = if test.is_negated { any.negated() } else { any };
            bits.push(self.def(
                Opcode::Set,
                Size::Byte,
                [zero, Operand::Condition(condition)],
            ));
        }
        match bits[..] {
            [first, second] if test.is_negated => {
                self.combine(Opcode::And, Size::Dword, first, second)
            }
            [first, second] => self.combine(Opcode::Or, Size::Dword, first, second),
            _ => bits[0],
        }
    }

    fn select_integer(&mut self, condition: Value, if_true: Value, if_false: Value) -> VReg {
        let size = self.result_ty().size();
        let overwrites_true = self.dies(if_true) && !self.dies(if_false);
        let mut moved = self.reg(if_true);
        let mut result = self.reg(if_false);
        let mut test = self.test(condition);
        if test.is_negated || overwrites_true && test.any.len() == 1 {
            std::mem::swap(&mut moved, &mut result);
            test = test.negated();
        }
        for condition in test.any {
            result = self.move_if(condition, size, moved, result);
        }
        result
    }
}
