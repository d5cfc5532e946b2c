//! Compares, predicates and selects.

use terrace_dialects::arith::{self, FloatPredicate, IntPredicate};
use terrace_dialects::hexagon::Opcode::{self, *};
use terrace_dialects::hexagon::{Class, Operand};
use terrace_ir::prelude::*;

use super::{Rules, Selector};

pub(super) fn rules(rules: &mut Rules) {
    rules.gives::<arith::CmpI>(|s, op| {
        let test = s.compare_integers(
            arith::CmpI::from_op_unchecked(op).predicate(&s.ir),
            s.operands(op),
        );
        s.hold_test(op, test)
    });
    rules.gives::<arith::CmpF>(|s, op| {
        let test = s.compare_floats(
            arith::CmpF::from_op_unchecked(op).predicate(&s.ir),
            s.operands(op),
        );
        s.hold_test(op, test)
    });
    rules.gives::<arith::Select>(|s, op| s.choose(op));
}

/// A truth value: a predicate register or its opposite.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub predicate: Value,
    pub is_negated: bool,
}

impl Test {
    fn of(predicate: Value) -> Self {
        Self {
            predicate,
            is_negated: false,
        }
    }

    pub fn negated_if(self, flips: bool) -> Self {
        Self {
            is_negated: self.is_negated != flips,
            ..self
        }
    }

    fn negated(self) -> Self {
        self.negated_if(true)
    }

    /// Turns what goes with true and false into what goes with a set and a clear register.
    pub fn order<T>(self, [if_true, if_false]: [T; 2]) -> [T; 2] {
        if self.is_negated {
            [if_false, if_true]
        } else {
            [if_true, if_false]
        }
    }
}

impl Selector<'_> {
    pub(super) fn test(&mut self, value: Value) -> Test {
        match self.registers[value] {
            Some(predicate) => Test {
                predicate,
                is_negated: self.is_negated[value],
            },
            None => Test::of(self.register(value)),
        }
    }

    /// Makes `test` the result of `op`.
    pub(super) fn hold_test(&mut self, op: Op, test: Test) -> Value {
        self.is_negated[self.ir.results(op)[0]] = test.is_negated;
        test.predicate
    }

    /// The `And`, `Or` or `Xor` of two truth values.
    pub(super) fn join_tests(&mut self, logic: Opcode, [lhs, rhs]: [Test; 2]) -> Test {
        let registers = [lhs.predicate, rhs.predicate];
        match (logic, lhs.is_negated, rhs.is_negated) {
            (Xor, ..) => {
                Test::of(self.apply(XorP, registers)).negated_if(lhs.is_negated != rhs.is_negated)
            }
            (Or, ..) => self
                .join_tests(And, [lhs.negated(), rhs.negated()])
                .negated(),
            (_, false, false) => Test::of(self.apply(AndP, registers)),
            (_, false, true) => Test::of(self.apply(AndNotP, registers)),
            (_, true, false) => self.join_tests(And, [rhs, lhs]),
            (_, true, true) => Test::of(self.apply(OrP, registers)).negated(),
        }
    }

    pub(super) fn compare_integers(
        &mut self,
        predicate: IntPredicate,
        [lhs, rhs]: [Value; 2],
    ) -> Test {
        use IntPredicate::*;
        if self.constant_bits(lhs).is_some() && self.constant_bits(rhs).is_none() {
            return self.compare_integers(predicate.swapped(), [rhs, lhs]);
        }
        let (is_signed, opcodes) = match predicate {
            Ne | Sle | Ule | Sge | Uge => {
                return self
                    .compare_integers(predicate.negated(), [lhs, rhs])
                    .negated();
            }
            Eq => (self.is_sign_extended[lhs] == Some(true), [CmpEq, CmpEqD]),
            Sgt | Slt => (true, [CmpGt, CmpGtD]),
            Ugt | Ult => (false, [CmpGtu, CmpGtuD]),
        };
        if let Some(test) = self
            .test_bits(lhs)
            .filter(|_| predicate == Eq && self.constant_bits(rhs) == Some(0))
        {
            return test;
        }
        let (opcode, is_less) = (self.sized(lhs, opcodes), matches!(predicate, Slt | Ult));
        let left = self.extended(lhs, is_signed);
        if let Some((bits, short)) = self.constant_bits(rhs).zip(opcode.variant("I")) {
            // `x < c` is the opposite of `x > c - 1`, unless `c` is the least number.
            let number = if is_signed {
                bits
            } else {
                Int::new(bits, self.bits(rhs)).unsigned() as i64
            };
            let bound = number - i64::from(is_less);
            if bound >= if is_signed { i32::MIN.into() } else { 0 }
                && self.has_room(short, bound as i32)
            {
                return Test::of(self.apply_with(short, left, bound as i32)).negated_if(is_less);
            }
        }
        let right = self.extended(rhs, is_signed);
        Test::of(self.apply(
            opcode,
            if is_less {
                [right, left]
            } else {
                [left, right]
            },
        ))
    }

    /// Whether `masked` is zero, if it is an `and` with a constant that one instruction can test.
    fn test_bits(&mut self, masked: Value) -> Option<Test> {
        let [value, mask] = self.operands(self.ir.defined_by::<arith::AndI>(masked)?.into());
        let width = Some(self.bits(value)).filter(|width| (2..=32).contains(width))?;
        let mask = Int::new(self.constant_bits(mask)?, width).unsigned();
        let register = self.register(value);
        match mask {
            _ if mask.is_power_of_two() => {
                Some(Test::of(self.apply_with(TestBit, register, mask.ilog2() as i32)).negated())
            }
            ..64 => Some(Test::of(self.apply_with(BitsClear, register, mask as i32))),
            _ => None,
        }
    }

    pub(super) fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        [lhs, rhs]: [Value; 2],
    ) -> Test {
        use FloatPredicate::*;
        let opcodes = match predicate {
            Oeq | Une => [SfCmpEq, DfCmpEq],
            Ogt | Olt | Ule | Uge => [SfCmpGt, DfCmpGt],
            Oge | Ole | Ult | Ugt => [SfCmpGe, DfCmpGe],
            Uno | Ord => [SfCmpUo, DfCmpUo],
            One | Ueq => {
                let sides = [Ogt, Olt].map(|side| self.compare_floats(side, [lhs, rhs]));
                return self.join_tests(Or, sides).negated_if(predicate == Ueq);
            }
            True | False => {
                return Test::of(self.number(0, Class::Pred)).negated_if(predicate == True);
            }
        };
        let operands = if matches!(predicate, Olt | Ole | Uge | Ugt) {
            [rhs, lhs]
        } else {
            [lhs, rhs]
        };
        let registers = operands.map(|value| self.register(value));
        let test = Test::of(self.apply(self.sized(lhs, opcodes), registers));
        test.negated_if(matches!(predicate, Une | Ule | Uge | Ult | Ugt | Ord))
    }

    fn choose(&mut self, op: Op) -> Value {
        let [condition, if_true, if_false] = self.plain_select(op);
        if self.bits(if_true) == 1 {
            let test = self.choose_truth(condition, [if_true, if_false]);
            return self.hold_test(op, test);
        }
        if let Some(register) = self.choose_by_order(condition, [if_true, if_false]) {
            return register;
        }
        let test = self.test(condition);
        let sides = test.order([if_true, if_false]);
        let small = sides.map(|side| self.immediate(side, MuxRI));
        let (opcode, numbers) = match small {
            [Some(_), Some(second)] if i8::try_from(second).is_ok() => (MuxII, small),
            [_, Some(second)] => (MuxRI, [None, Some(second)]),
            [Some(_), None] => (MuxIR, small),
            [None, None] => (self.sized(if_true, [Mux, MuxD]), small),
        };
        let [first, second] = [0, 1].map(|side| {
            numbers[side].map_or_else(|| self.register(sides[side]).into(), Operand::Imm)
        });
        self.compute(opcode, [test.predicate.into(), first, second])
    }

    /// The operands of a select, with its sides swapped if its condition is a negation.
    fn plain_select(&self, select: Op) -> [Value; 3] {
        let [condition, if_true, if_false] = self.operands(select);
        match self
            .ir
            .defined_by::<arith::XOrI>(condition)
            .map(|xor| self.operands(xor.into()))
        {
            Some([plain, flips]) if self.constant_bits(flips) == Some(-1) => {
                [plain, if_false, if_true]
            }
            _ => [condition, if_true, if_false],
        }
    }

    /// The constant that `limited` keeps `value` at or above, or with `is_upper` at or below, as signed numbers.
    fn limit_of(&self, limited: Value, value: Value, is_upper: bool) -> Option<i64> {
        use IntPredicate::*;
        let [condition, if_true, if_false] =
            self.plain_select(self.ir.defined_by::<arith::Select>(limited)?.into());
        let compare = self.ir.defined_by::<arith::CmpI>(condition)?;
        let [lhs, limit] = self.operands(compare.into());
        let [if_less, if_greater] = match compare.predicate(&self.ir) {
            Slt | Sle => [if_true, if_false],
            Sgt | Sge => [if_false, if_true],
            _ => return None,
        };
        let wanted = if is_upper {
            [value, limit]
        } else {
            [limit, value]
        };
        self.constant_bits(limit)
            .filter(|_| lhs == value && [if_less, if_greater] == wanted)
    }

    fn choose_truth(&mut self, condition: Value, sides: [Value; 2]) -> Test {
        let test = self.test(condition);
        for (taken, known, other) in [
            (test, sides[0], sides[1]),
            (test.negated(), sides[1], sides[0]),
        ] {
            if let Some(bits) = self.constant_bits(known) {
                let (logic, other) = (if bits == 0 { And } else { Or }, self.test(other));
                return self.join_tests(logic, [taken.negated_if(bits == 0), other]);
            }
        }
        let [first, second] = sides.map(|side| self.test(side));
        let parts =
            [[test, first], [test.negated(), second]].map(|pair| self.join_tests(And, pair));
        self.join_tests(Or, parts)
    }

    /// A select that is a minimum, a maximum or a magnitude.
    fn choose_by_order(&mut self, condition: Value, sides: [Value; 2]) -> Option<Value> {
        use IntPredicate::*;
        let compare = self.ir.defined_by::<arith::CmpI>(condition)?;
        let ([lhs, rhs], predicate) = (self.operands(compare.into()), compare.predicate(&self.ir));
        let is_greater = match predicate {
            Eq | Ne => return None,
            _ => matches!(predicate, Sgt | Sge | Ugt | Uge),
        };
        let [if_less, if_greater] = if is_greater {
            [sides[1], sides[0]]
        } else {
            sides
        };
        if sides == [lhs, rhs] || sides == [rhs, lhs] {
            return Some(self.extremum(sides, if_greater == lhs, predicate.is_signed()));
        }
        // A clamp tests the value against its second limit, where a test of what the first left does as well.
        if let Some(limit) = self.constant_bits(rhs).filter(|_| predicate.is_signed()) {
            if if_greater == rhs
                && self
                    .limit_of(if_less, lhs, false)
                    .is_some_and(|lower| lower <= limit)
            {
                return Some(self.extremum(sides, false, true));
            }
            if if_less == rhs
                && self
                    .limit_of(if_greater, lhs, true)
                    .is_some_and(|upper| upper >= limit)
            {
                return Some(self.extremum(sides, true, true));
            }
        }
        let [zero, negated] = self.operands(self.ir.defined_by::<arith::SubI>(if_less)?.into());
        let are_zero = [zero, rhs].map(|value| self.constant_bits(value)) == [Some(0); 2];
        (are_zero && predicate.is_signed() && [negated, if_greater] == [lhs; 2])
            .then(|| self.magnitude(lhs))
    }
}
