//! Compares, logic on predicates, and selects.

use terrace_dialects::arith::{self, FloatPredicate, IntPredicate};
use terrace_dialects::hexagon::Opcode::*;
use terrace_dialects::hexagon::{Class, Operand, Variant};
use terrace_dialects::llvm::abi::Extension::{Sign, Zero};
use terrace_ir::prelude::*;

use super::Selector;
use crate::machine::{Select, Table, VReg};
use crate::selection_table;

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    arith::CmpI(x, y) as cmp => s.truth(|s| s.compare_integers(cmp.predicate(&s.ir), x, y));
    arith::CmpF(x, y) as cmp => s.truth(|s| s.compare_floats(cmp.predicate(&s.ir), x, y));
    arith::XOrI(constant(flips), x) if s.bits(x) == 1 => s.truth(|s| s.flipped(x, flips));
    arith::XOrI(x, constant(flips)) if s.bits(x) == 1 => s.truth(|s| s.flipped(x, flips));
    arith::XOrI(x, y) if s.bits(x) == 1 => s.logic(Selector::differ, x, y);
    arith::AndI(x, y) if s.bits(x) == 1 => s.logic(Selector::both, x, y);
    arith::OrI(x, y) if s.bits(x) == 1 => s.logic(Selector::either, x, y);
    arith::Select(_, x, _) as select if s.bits(x) == 1 => s.truth(|s| s.choose_truth(select));
    arith::Select(..) as select => s.choose(select);
};

/// A truth value: a predicate register or its opposite.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub predicate: VReg,
    pub is_negated: bool,
}

impl Test {
    fn of(predicate: VReg) -> Self {
        Self {
            predicate,
            is_negated: false,
        }
    }

    fn negated(mut self) -> Self {
        self.is_negated = !self.is_negated;
        self
    }

    /// Turns what goes with true and false into what goes with a set and a clear register.
    pub(crate) fn order<T>(self, mut true_and_false: [T; 2]) -> [T; 2] {
        if self.is_negated {
            true_and_false.reverse();
        }
        true_and_false
    }
}

/// Which way a select limits a value.
#[derive(Clone, Copy)]
enum Limit {
    Lower,
    Upper,
}

impl Selector {
    pub(super) fn test(&mut self, value: Value) -> Test {
        if self.constant(value).is_some() {
            return Test::of(self.reg(value));
        }
        Test {
            predicate: self.assigned(value),
            is_negated: self.is_negated[value],
        }
    }

    /// Makes a test the result of the present op, and records its sense.
    fn truth(&mut self, test: impl FnOnce(&mut Self) -> Test) -> VReg {
        let test = test(self);
        let result = self.result();
        self.is_negated[result] = test.is_negated;
        test.predicate
    }

    fn flipped(&mut self, value: Value, flips: i64) -> Test {
        match flips {
            0 => self.test(value),
            _ => self.test(value).negated(),
        }
    }

    fn logic(&mut self, join: fn(&mut Self, Test, Test) -> Test, lhs: Value, rhs: Value) -> VReg {
        let [lhs, rhs] = self.constant_last(lhs, rhs).map(|value| self.test(value));
        self.truth(|s| join(s, lhs, rhs))
    }

    fn both(&mut self, lhs: Test, rhs: Test) -> Test {
        let registers = [lhs.predicate, rhs.predicate];
        match (lhs.is_negated, rhs.is_negated) {
            (false, false) => Test::of(self.apply(AndP, registers)),
            (false, true) => Test::of(self.apply(AndNotP, registers)),
            (true, false) => self.both(rhs, lhs),
            (true, true) => Test::of(self.apply(OrP, registers)).negated(),
        }
    }

    fn either(&mut self, lhs: Test, rhs: Test) -> Test {
        self.both(lhs.negated(), rhs.negated()).negated()
    }

    fn differ(&mut self, lhs: Test, rhs: Test) -> Test {
        Test {
            predicate: self.apply(XorP, [lhs.predicate, rhs.predicate]),
            is_negated: lhs.is_negated != rhs.is_negated,
        }
    }

    pub(super) fn compare_integers(
        &mut self,
        predicate: IntPredicate,
        lhs: Value,
        rhs: Value,
    ) -> Test {
        use IntPredicate::*;
        let (predicate, [lhs, rhs]) = self.order_compare(predicate, [lhs, rhs]);
        let (extension, opcodes) = match predicate {
            Ne | Sle | Ule | Sge | Uge => {
                return self
                    .compare_integers(predicate.negated(), lhs, rhs)
                    .negated();
            }
            Eq => (self.extensions[lhs].unwrap_or(Zero), [CmpEq, CmpEqD]),
            Sgt | Slt => (Sign, [CmpGt, CmpGtD]),
            Ugt | Ult => (Zero, [CmpGtu, CmpGtuD]),
        };
        if predicate == Eq
            && self.constant(rhs) == Some(0)
            && let Some(test) = self.test_bits(lhs)
        {
            return test;
        }
        let opcode = self.sized(lhs, opcodes);
        let is_less = matches!(predicate, Slt | Ult);
        let left = self.extended(lhs, extension);
        if let Some(number) = self.extended_constant(rhs, extension)
            && let Some(short) = opcode.variant(Variant::Immediate)
        {
            // `x < c` is the opposite of `x > c - 1`, unless `c` is the least number.
            let bound = number - i64::from(is_less);
            let least = if extension == Sign { i32::MIN } else { 0 };
            if bound >= least.into() && self.fits(short, bound as i32) {
                let predicate = self.apply_with(short, left, bound as i32);
                return Test {
                    predicate,
                    is_negated: is_less,
                };
            }
        }
        let right = self.extended(rhs, extension);
        let operands = if is_less {
            [right, left]
        } else {
            [left, right]
        };
        Test::of(self.apply(opcode, operands))
    }

    /// Whether `masked` is zero, if it is an `and` with a constant that one instruction can test.
    fn test_bits(&mut self, masked: Value) -> Option<Test> {
        let [value, mask] = self.operands(self.ir.defined_by::<arith::AndI>(masked)?);
        if !(2..=32).contains(&self.bits(value)) {
            return None;
        }
        let mask = self.extended_constant(mask, Zero)?;
        let register = self.reg(value);
        if mask.count_ones() == 1 {
            let is_set = Test::of(self.apply_with(TestBit, register, mask.ilog2() as i32));
            return Some(is_set.negated());
        }
        (mask < 64).then(|| Test::of(self.apply_with(BitsClear, register, mask as i32)))
    }

    pub(super) fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        lhs: Value,
        rhs: Value,
    ) -> Test {
        use FloatPredicate::*;
        let opcodes = match predicate {
            Oeq => [SfCmpEq, DfCmpEq],
            Ogt => [SfCmpGt, DfCmpGt],
            Oge => [SfCmpGe, DfCmpGe],
            Uno => [SfCmpUo, DfCmpUo],
            Olt | Ole => return self.compare_floats(predicate.swapped(), rhs, lhs),
            Une | Ule | Uge | Ult | Ugt | Ueq | Ord | True => {
                return self.compare_floats(predicate.negated(), lhs, rhs).negated();
            }
            One => {
                let is_greater = self.compare_floats(Ogt, lhs, rhs);
                let is_less = self.compare_floats(Olt, lhs, rhs);
                return self.either(is_greater, is_less);
            }
            False => return Test::of(self.number(0, Class::Pred)),
        };
        Test::of(self.on_floats(self.sized(lhs, opcodes), [lhs, rhs]))
    }

    /// The operands of a select, with its sides swapped if its condition is a negation.
    fn select_operands(&self, select: arith::Select) -> [Value; 3] {
        let [condition, if_true, if_false] = self.operands(select);
        if let Some(xor) = self.ir.defined_by::<arith::XOrI>(condition)
            && self.constant(xor.rhs(&self.ir)) == Some(-1)
        {
            return [xor.lhs(&self.ir), if_false, if_true];
        }
        [condition, if_true, if_false]
    }

    fn choose(&mut self, select: arith::Select) -> VReg {
        let [condition, if_true, if_false] = self.select_operands(select);
        if let Some(register) = self.choose_by_order(condition, [if_true, if_false]) {
            return register;
        }
        let test = self.test(condition);
        let [if_set, if_clear] = test.order([if_true, if_false]);
        let numbers = [if_set, if_clear].map(|side| self.immediate(side, MuxRI));
        let (opcode, first, second) = match numbers {
            [Some(first), Some(second @ -128..128)] => {
                (MuxII, Operand::Imm(first), Operand::Imm(second))
            }
            [_, Some(second)] => (MuxRI, self.reg(if_set).into(), Operand::Imm(second)),
            [Some(first), None] => (MuxIR, Operand::Imm(first), self.reg(if_clear).into()),
            [None, None] => {
                let opcode = self.sized(if_set, [Mux, MuxD]);
                (opcode, self.reg(if_set).into(), self.reg(if_clear).into())
            }
        };
        self.compute(opcode, [test.predicate.into(), first, second])
    }

    fn choose_truth(&mut self, select: arith::Select) -> Test {
        let [condition, if_true, if_false] = self.select_operands(select);
        let test = self.test(condition);
        for (taken, side, other) in [
            (test, if_true, if_false),
            (test.negated(), if_false, if_true),
        ] {
            if let Some(bits) = self.constant(side) {
                let other = self.test(other);
                return match bits {
                    0 => self.both(taken.negated(), other),
                    _ => self.either(taken, other),
                };
            }
        }
        let if_true = self.test(if_true);
        let if_false = self.test(if_false);
        let first = self.both(test, if_true);
        let second = self.both(test.negated(), if_false);
        self.either(first, second)
    }

    /// A select that is a minimum, a maximum or a magnitude.
    fn choose_by_order(&mut self, condition: Value, sides: [Value; 2]) -> Option<VReg> {
        use IntPredicate::*;
        let compare = self.ir.defined_by::<arith::CmpI>(condition)?;
        let [lhs, rhs] = self.operands(compare);
        let predicate = compare.predicate(&self.ir);
        let [if_less, if_greater] = match predicate {
            Eq | Ne => return None,
            Slt | Sle | Ult | Ule => sides,
            Sgt | Sge | Ugt | Uge => [sides[1], sides[0]],
        };
        if sides == [lhs, rhs] {
            return Some(self.extremum(predicate, sides));
        }
        if sides == [rhs, lhs] {
            return Some(self.extremum(predicate.swapped(), sides));
        }
        if !predicate.is_signed() {
            return None;
        }
        let bound = self.constant(rhs)?;
        // A clamp tests the value against its second limit, where a test of what the first left
        // does as well.
        let lower = self.limit_of(if_less, lhs, Limit::Lower);
        if if_greater == rhs && lower.is_some_and(|lower| lower <= bound) {
            return Some(self.extremum(Slt, sides));
        }
        let upper = self.limit_of(if_greater, lhs, Limit::Upper);
        if if_less == rhs && upper.is_some_and(|upper| upper >= bound) {
            return Some(self.extremum(Sgt, sides));
        }
        let [zero, negated] = self.operands(self.ir.defined_by::<arith::SubI>(if_less)?);
        let is_negation = self.constant(zero) == Some(0) && negated == lhs;
        (bound == 0 && is_negation && if_greater == lhs).then(|| self.magnitude(lhs))
    }

    /// The constant at which the select that gives `limited` stops `value`, as a signed number.
    fn limit_of(&self, limited: Value, value: Value, limit: Limit) -> Option<i64> {
        use IntPredicate::*;
        let [condition, if_true, if_false] = self.select_operands(self.ir.defined_by(limited)?);
        let compare = self.ir.defined_by::<arith::CmpI>(condition)?;
        let [lhs, bound] = self.operands(compare);
        let if_less_and_greater = match compare.predicate(&self.ir) {
            Slt | Sle => [if_true, if_false],
            Sgt | Sge => [if_false, if_true],
            _ => return None,
        };
        let wanted = match limit {
            Limit::Lower => [bound, value],
            Limit::Upper => [value, bound],
        };
        if lhs != value || if_less_and_greater != wanted {
            return None;
        }
        self.constant(bound)
    }
}
