//! Compares into the flags, and the selects that read them. A compare is done where its result is used.

use smallvec::{SmallVec, smallvec};
use terrace_dialects::arith::{self, FloatPredicate, IntPredicate};
use terrace_dialects::vector;
use terrace_dialects::x86::{Condition, Opcode, Operand, Size};
use terrace_ir::prelude::*;

use super::{Defs, Rules, Selector, Virtual, read};

pub(super) fn rules(rules: &mut Rules) {
    rules.gives::<arith::CmpI>(|s, op| s.flag_to_register(op));
    rules.gives::<arith::CmpF>(|s, op| s.flag_to_register(op));
    rules.gives::<vector::Reduce>(|s, op| s.flag_to_register(op));
    rules.gives::<arith::Select>(|s, op| {
        if s.result_form(op).is_integer() {
            s.select_integer(op)
        } else {
            s.select_float(op)
        }
    });
}

/// A truth value in the flags: whether any of the conditions holds or, if negated, none.
pub(super) struct Test {
    pub any: SmallVec<[Condition; 2]>,
    pub is_negated: bool,
}

impl Test {
    fn of(condition: Condition) -> Self {
        Self {
            any: smallvec![condition],
            is_negated: false,
        }
    }

    pub fn negated(self) -> Self {
        match self.any[..] {
            [only] => Self::of(only.negated()),
            _ => Self {
                is_negated: !self.is_negated,
                ..self
            },
        }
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

impl Selector<'_> {
    /// Puts an `i1` into the flags.
    pub(super) fn test(&mut self, condition: Value) -> Test {
        let ir = self.ir;
        let negation = ir
            .defined_by::<arith::XOrI>(condition)
            .filter(|xor| self.integer(xor.rhs(ir)) == Some(-1));
        let tested = negation.map_or(condition, |xor| xor.lhs(ir));
        let fused = ir
            .defining_op(tested)
            .filter(|_| self.is_nearby(tested))
            .and_then(|op| self.compare(op));
        let test = fused.unwrap_or_else(|| self.test_register(tested));
        if negation.is_some() {
            test.negated()
        } else {
            test
        }
    }

    pub(super) fn test_register(&mut self, condition: Value) -> Test {
        let register = self.reg(condition);
        self.emit(
            Opcode::Test,
            [read(register, Size::Byte), Operand::Immediate(1)],
        );
        Test::of(Condition::Ne)
    }

    /// Whether any lane is on: the one reduction that the legaliser leaves.
    fn test_mask(&mut self, mask: Value) -> Test {
        let mask = self.arg(mask);
        let signs = self.def(Opcode::Movmskps, Size::Dword, [mask]);
        self.emit(Opcode::Test, [read(signs, Size::Dword); 2]);
        Test::of(Condition::Ne)
    }

    fn compare(&mut self, op: Op) -> Option<Test> {
        let ir = self.ir;
        match ir.cast::<arith::CmpI>(op) {
            None if ir.is::<vector::Reduce>(op) => Some(self.test_mask(ir.operands(op)[0])),
            Some(compare) => Some(self.compare_integers(compare.predicate(ir), self.operands(op))),
            None => ir
                .cast::<arith::CmpF>(op)
                .map(|compare| self.compare_floats(compare.predicate(ir), self.operands(op))),
        }
    }

    pub(super) fn compare_integers(
        &mut self,
        predicate: IntPredicate,
        [lhs, rhs]: [Value; 2],
    ) -> Test {
        let form = self.form(lhs);
        let size = form.memory_size();
        if self.is_constant(lhs) && !self.is_constant(rhs) {
            return self.compare_integers(predicate.swapped(), [rhs, lhs]);
        }
        let (opcode, operands) = if !form.is_whole() {
            (
                Opcode::Cmp,
                [lhs, rhs].map(|value| {
                    read(
                        self.extended(value, predicate.is_signed(), form.size()),
                        form.size(),
                    )
                }),
            )
        } else if self.integer(rhs) == Some(0) && !self.is_folded(lhs, size) {
            // `test` sets the flags as a compare of the conjunction with zero would.
            let conjunction = self
                .ir
                .defined_by::<arith::AndI>(lhs)
                .filter(|_| self.ir.only_use(lhs).is_some() && self.is_nearby(lhs));
            let [bits, mask] = conjunction.map_or([lhs, lhs], |and| self.operands(and.into()));
            let mask = self.immediate(mask).map_or_else(
                || read(self.reg(mask), size),
                |mask| Operand::Immediate(mask.into()),
            );
            (Opcode::Test, [read(self.reg(bits), size), mask])
        } else if self.foldable_load(rhs, size).is_some() {
            (
                Opcode::Cmp,
                [read(self.reg(lhs), size), self.source(rhs, size)],
            )
        } else {
            (
                Opcode::Cmp,
                [self.source(lhs, size), self.source_or_immediate(rhs, size)],
            )
        };
        self.emit(opcode, operands);
        Test::of(condition_of(predicate))
    }

    pub(super) fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        [lhs, rhs]: [Value; 2],
    ) -> Test {
        use FloatPredicate::*;
        // With a NaN, the flags say below, equal and parity at once.
        let test = match predicate {
            Olt | Ole | Ugt | Uge => return self.compare_floats(predicate.swapped(), [rhs, lhs]),
            Oeq | False => {
                return self
                    .compare_floats(predicate.negated(), [lhs, rhs])
                    .negated();
            }
            Ogt => Test::of(Condition::A),
            Oge => Test::of(Condition::Ae),
            Ult => Test::of(Condition::B),
            Ule => Test::of(Condition::Be),
            One => Test::of(Condition::Ne),
            Ueq => Test::of(Condition::E),
            Ord => Test::of(Condition::Np),
            Uno => Test::of(Condition::P),
            Une => Test {
                any: smallvec![Condition::Ne, Condition::P],
                is_negated: false,
            },
            True => Test {
                any: smallvec![Condition::Np, Condition::P],
                is_negated: false,
            },
        };
        let size = self.form(lhs).memory_size();
        let operands = [self.arg(lhs), self.source(rhs, size)];
        self.emit(
            if size == Size::Qword {
                Opcode::Ucomisd
            } else {
                Opcode::Ucomiss
            },
            operands,
        );
        test
    }

    pub(super) fn move_if(
        &mut self,
        condition: Condition,
        size: Size,
        if_true: Virtual,
        if_false: Virtual,
    ) -> Virtual {
        self.def(
            Opcode::Cmov,
            size,
            [
                read(if_false, size),
                read(if_true, size),
                Operand::Condition(condition),
            ],
        )
    }

    /// The result of a compare as 0 or 1 in a whole register.
    fn flag_to_register(&mut self, op: Op) -> Virtual {
        let zero = self.number(0, Size::Dword);
        let test = self.compare(op).expect("the op is a compare");
        let set = |condition: Condition| {
            let condition = if test.is_negated {
                condition.negated()
            } else {
                condition
            };
            self.def(
                Opcode::Set,
                Size::Byte,
                [read(zero, Size::Byte), Operand::Condition(condition)],
            )
        };
        match test.any.iter().copied().map(set).collect::<Defs>()[..] {
            [first, second] => self.combine(
                if test.is_negated {
                    Opcode::And
                } else {
                    Opcode::Or
                },
                Size::Dword,
                first,
                second,
            ),
            ref only => only[0],
        }
    }

    fn select_integer(&mut self, op: Op) -> Virtual {
        let ([condition, if_true, if_false], size) =
            (self.operands(op), self.result_form(op).size());
        let overwrites_true = self.dies(if_true) && !self.dies(if_false);
        let mut choices = [self.reg(if_true), self.reg(if_false)];
        let mut test = self.test(condition);
        if test.is_negated || overwrites_true && test.any.len() == 1 {
            choices.reverse();
            test = test.negated();
        }
        test.any.iter().fold(choices[1], |otherwise, &condition| {
            self.move_if(condition, size, choices[0], otherwise)
        })
    }
}
