//! Scalar integers. One that is narrower than its register is extended only where the upper bits matter.

use terrace_dialects::arith::{self, IntPredicate};
use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::{Address, Condition, Operand, Reg, Register, Size};
use terrace_dialects::{cfg, math};
use terrace_ir::prelude::*;

use super::address::past;
use super::compare::condition_of;
use super::{Defs, Rules, Selector, Virtual, read, read_in, write_in};
use crate::x86::Feature;

const SIGNED: bool = true;
const UNSIGNED: bool = false;

pub(super) fn rules(rules: &mut Rules) {
    rules.gives::<arith::AddI>(|s, op| s.add(op));
    rules.gives::<cfg::PtrAdd>(|s, op| s.add(op));
    rules.gives::<arith::SubI>(|s, op| s.subtract(op));
    rules.gives::<arith::MulI>(|s, op| s.multiply(op));
    rules.gives::<arith::AndI>(|s, op| s.commutative(And, op));
    rules.gives::<arith::OrI>(|s, op| s.commutative(Or, op));
    rules.gives::<arith::XOrI>(|s, op| s.commutative(Xor, op));
    rules.gives::<arith::ShLI>(|s, op| s.shift(op, [Shl, Shlx], None));
    rules.gives::<arith::ShRSI>(|s, op| s.shift(op, [Sar, Sarx], Some(SIGNED)));
    rules.gives::<arith::ShRUI>(|s, op| s.shift(op, [Shr, Shrx], Some(UNSIGNED)));
    rules.gives::<arith::DivSI>(|s, op| s.divide(op, SIGNED)[0]);
    rules.gives::<arith::DivUI>(|s, op| s.divide(op, UNSIGNED)[0]);
    rules.gives::<arith::RemSI>(|s, op| s.divide(op, SIGNED)[1]);
    rules.gives::<arith::RemUI>(|s, op| s.divide(op, UNSIGNED)[1]);
    rules.gives::<arith::MinSI>(|s, op| s.extremum(op, IntPredicate::Slt));
    rules.gives::<arith::MinUI>(|s, op| s.extremum(op, IntPredicate::Ult));
    rules.gives::<arith::MaxSI>(|s, op| s.extremum(op, IntPredicate::Sgt));
    rules.gives::<arith::MaxUI>(|s, op| s.extremum(op, IntPredicate::Ugt));
    rules.does::<arith::MulSIExtended>(|s, op| s.multiply_wide(op, SIGNED));
    rules.does::<arith::MulUIExtended>(|s, op| s.multiply_wide(op, UNSIGNED));
    rules.gives::<arith::ExtSI>(|s, op| s.resize(op, SIGNED));
    rules.gives::<arith::ExtUI>(|s, op| s.resize(op, UNSIGNED));
    rules.gives::<arith::TruncI>(|s, op| s.resize(op, SIGNED));
    rules.gives::<arith::IndexCast>(|s, op| s.resize(op, SIGNED));
    rules.gives::<arith::IndexCastUI>(|s, op| s.resize(op, UNSIGNED));
    rules.gives::<cfg::PtrToInt>(|s, op| s.resize(op, UNSIGNED));
    rules.gives::<cfg::IntToPtr>(|s, op| s.resize(op, UNSIGNED));
    rules.gives::<math::CountLeadingZeros>(|s, op| s.leading_zeros(op));
    rules.gives::<math::CountTrailingZeros>(|s, op| s.trailing_zeros(op));
    rules.gives::<math::CountOnes>(|s, op| {
        let operand = s.extended(s.ir.operands(op)[0], UNSIGNED, Size::Qword);
        s.def(Popcnt, Size::Qword, [read(operand, Size::Qword)])
    });
    rules.gives::<math::AbsI>(|s, op| {
        let size = s.result_form(op).size();
        let operand = s.extended(s.ir.operands(op)[0], SIGNED, size);
        let negated = s.def(Neg, size, [read(operand, size)]);
        s.move_if(Condition::S, size, operand, negated)
    });
}

impl Selector<'_> {
    fn two_address(&mut self, opcode: Opcode, [lhs, rhs]: [Value; 2], size: Size) -> Virtual {
        let sources = [
            read(self.reg(lhs), size),
            self.source_or_immediate(rhs, size),
        ];
        self.def(opcode, size, sources)
    }

    fn commutative(&mut self, opcode: Opcode, op: Op) -> Virtual {
        let size = self.result_form(op).size();
        self.two_address(opcode, self.commuted(self.operands(op), size), size)
    }

    /// The op's result by `lea`, if that takes in other ops or saves a copy of `first`.
    fn by_lea(&mut self, op: Op, first: Value) -> Option<Virtual> {
        let sum = self.as_sum(op)?;
        let takes_in_more = sum
            .terms
            .iter()
            .any(|(value, _)| !self.ir.operands(op).contains(value));
        (takes_in_more || !self.dies(first)).then(|| {
            let address = self.address_of_sum(&sum);
            self.def(
                Lea,
                self.result_form(op).size(),
                [Operand::Memory(address, Size::Qword)],
            )
        })
    }

    fn add(&mut self, op: Op) -> Virtual {
        let size = self.result_form(op).size();
        let [lhs, rhs] = self.commuted(self.operands(op), size);
        let by_lea = if self.foldable_load(rhs, size).is_some() {
            None
        } else {
            self.by_lea(op, lhs)
        };
        by_lea.unwrap_or_else(|| self.two_address(Add, [lhs, rhs], size))
    }

    fn subtract(&mut self, op: Op) -> Virtual {
        let ([lhs, rhs], size) = (self.operands(op), self.result_form(op).size());
        if self.integer(lhs) == Some(0) {
            let operand = self.arg(rhs);
            return self.def(Neg, size, [operand]);
        }
        self.by_lea(op, lhs)
            .unwrap_or_else(|| self.two_address(Sub, [lhs, rhs], size))
    }

    fn multiply(&mut self, op: Op) -> Virtual {
        let size = self.result_form(op).size();
        let [lhs, rhs] = self.commuted(self.operands(op), size);
        match self.immediate(rhs) {
            Some(factor @ (3 | 5 | 9)) => {
                let operand = self.reg(lhs);
                let sum = Address {
                    index: Some((Reg::Use(operand, None), factor as u8 - 1)),
                    ..past(operand, 0)
                };
                self.def(Lea, size, [Operand::Memory(sum, Size::Qword)])
            }
            Some(factor @ 1..) if factor.count_ones() == 1 => {
                self.by_lea(op, lhs).unwrap_or_else(|| {
                    let operand = self.reg(lhs);
                    self.with_immediate(Shl, size, operand, factor.ilog2())
                })
            }
            Some(factor) => {
                let operand = self.source(lhs, size);
                self.def(Imuli, size, [operand, Operand::Immediate(factor.into())])
            }
            None => self.two_address(Imul, [lhs, rhs], size),
        }
    }

    /// `extension` says how the bits that are shifted in from above are made, if any are.
    fn shift(
        &mut self,
        op: Op,
        [opcode, by_any_register]: [Opcode; 2],
        extension: Option<bool>,
    ) -> Virtual {
        let ([lhs, rhs], form) = (self.operands(op), self.result_form(op));
        let size = form.size();
        let operand = match extension {
            Some(is_signed) => self.extended(lhs, is_signed, size),
            None if let Some(sum) = self.by_lea(op, lhs) => return sum,
            None => self.reg(lhs),
        };
        if let Some(amount) = self.integer(rhs) {
            return self.with_immediate(
                opcode,
                size,
                operand,
                Int::new(amount, form.bits).unsigned() as i64 & 63,
            );
        }
        // The processor looks at no more than the low byte of the amount.
        let amount = if form.bits < 8 {
            self.extended(rhs, UNSIGNED, size)
        } else {
            self.reg(rhs)
        };
        match self.cpu.has(Feature::Bmi2) {
            true => self.combine(by_any_register, size, operand, amount),
            false => self.def(
                opcode,
                size,
                [
                    read(operand, size),
                    Operand::Reg(Reg::Use(amount, Some(Register::RCX)), Size::Byte),
                ],
            ),
        }
    }

    /// The quotient and the remainder.
    fn divide(&mut self, op: Op, is_signed: bool) -> Defs {
        let ([lhs, rhs], size) = (self.operands(op), self.result_form(op).size());
        let (dividend, mut divisor) = (
            self.extended(lhs, is_signed, size),
            self.extended(rhs, is_signed, size),
        );
        if self.ir.is::<arith::RemSI>(op) {
            // The least number modulo -1 is zero, but `idiv` faults on the quotient.
            let one = self.number(1, size);
            self.emit(Cmp, [read(divisor, size), Operand::Immediate(-1)]);
            divisor = self.move_if(Condition::E, size, one, divisor);
        }
        let low = read_in(dividend, Register::RAX, size);
        let high = match is_signed {
            true => self.emit(
                if size == Size::Qword { Cqo } else { Cdq },
                [write_in(Register::RDX, size), low],
            )[0],
            false => self.number(0, size),
        };
        let results = [write_in(Register::RAX, size), write_in(Register::RDX, size)];
        let sources = [low, read_in(high, Register::RDX, size), read(divisor, size)];
        self.emit(
            if is_signed { Idiv } else { Div },
            results.into_iter().chain(sources),
        )
    }

    fn multiply_wide(&mut self, op: Op, is_signed: bool) {
        const SIZE: Size = Size::Qword;
        let bits = self.result_form(op).bits;
        let [lhs, rhs] = self
            .operands(op)
            .map(|value| self.extended(value, is_signed, SIZE));
        let (low, high) = if bits <= 32 {
            let product = self.combine(Imul, SIZE, lhs, rhs);
            (product, self.with_immediate(Shr, SIZE, product, bits))
        } else {
            let results = [write_in(Register::RAX, SIZE), write_in(Register::RDX, SIZE)];
            let sources = [read_in(lhs, Register::RAX, SIZE), read(rhs, SIZE)];
            let halves = self.emit(
                if is_signed { Imulw } else { Mul },
                results.into_iter().chain(sources),
            );
            let mut high = halves[1];
            if bits < 64 {
                let parts = [
                    self.with_immediate(Shl, SIZE, high, 64 - bits),
                    self.with_immediate(Shr, SIZE, halves[0], bits),
                ];
                high = self.combine(Or, SIZE, parts[0], parts[1]);
            }
            (halves[0], high)
        };
        self.ir
            .results(op)
            .iter()
            .zip([low, high])
            .for_each(|(&result, half)| self.bind(result, half));
    }

    fn extremum(&mut self, op: Op, takes_lhs: IntPredicate) -> Virtual {
        let size = self.result_form(op).size();
        let [rhs, lhs] = self
            .commuted(self.operands(op), size)
            .map(|value| self.extended(value, takes_lhs.is_signed(), size));
        self.emit(Cmp, [read(lhs, size), read(rhs, size)]);
        self.move_if(condition_of(takes_lhs), size, lhs, rhs)
    }

    fn resize(&mut self, op: Op, is_signed: bool) -> Virtual {
        let ([input], form) = (self.operands(op), self.result_form(op));
        if form.bits > self.form(input).bits {
            self.extended(input, is_signed, form.size())
        } else {
            self.reg(input)
        }
    }

    fn leading_zeros(&mut self, op: Op) -> Virtual {
        let ([input], bits) = (self.operands(op), self.result_form(op).bits);
        let operand = self.extended(input, UNSIGNED, Size::Qword);
        if self.cpu.has(Feature::Lzcnt) {
            let count = self.def(Lzcnt, Size::Qword, [read(operand, Size::Qword)]);
            return if bits == 64 {
                count
            } else {
                self.with_immediate(Sub, Size::Qword, count, 64 - bits)
            };
        }
        let (top, highest) = (
            self.number((bits - 1).into(), Size::Qword),
            self.scan(Bsr, operand, -1),
        );
        self.combine(Sub, Size::Qword, top, highest)
    }

    fn trailing_zeros(&mut self, op: Op) -> Virtual {
        let ([input], form) = (self.operands(op), self.result_form(op));
        if self.cpu.has(Feature::Bmi1) && form.bits == form.size().bytes() * 8 {
            let operand = self.source(input, form.size());
            return self.def(Tzcnt, form.size(), [operand]);
        }
        let operand = self.extended(input, UNSIGNED, Size::Qword);
        self.scan(Bsf, operand, form.bits.into())
    }

    /// The position of the first set bit from either end, or `if_zero`.
    fn scan(&mut self, opcode: Opcode, operand: Virtual, if_zero: i64) -> Virtual {
        let fallback = self.number(if_zero, Size::Qword);
        let position = self.def(opcode, Size::Qword, [read(operand, Size::Qword)]);
        self.move_if(Condition::E, Size::Qword, fallback, position)
    }
}
