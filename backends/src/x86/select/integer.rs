//! Scalar integers. One that is narrower than its register is extended only where that matters.

use terrace_dialects::arith::{self, IntPredicate};
use terrace_dialects::llvm::abi::Extension::{self, Sign, Zero};
use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::Size::{self, Qword};
use terrace_dialects::x86::{Condition, Operand, Reg, Register};
use terrace_dialects::{cfg, dsp, math};
use terrace_ir::prelude::*;

use super::address::{indexed, past};
use super::compare::condition_of;
use super::{Feature, Selector, read, read_in, write_in};
use crate::machine::{Select, Table, VReg, extension_for};
use crate::selection_table;

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    arith::AddI | cfg::PtrAdd (x, y) => s.add(x, y);
    arith::SubI(integer(0), x) => s.negate(x);
    arith::SubI(x, y) => s.by_lea(x).unwrap_or_else(|| s.two_address(Sub, [x, y]));
    arith::MulI(x, y) => s.multiply(x, y);
    arith::AndI(x, y) => s.two_address(And, s.commuted(x, y, s.size()));
    arith::OrI(x, y) => s.two_address(Or, s.commuted(x, y, s.size()));
    arith::XOrI(x, y) => s.two_address(Xor, s.commuted(x, y, s.size()));
    arith::ShLI(x, by) => s.by_lea(x).unwrap_or_else(|| s.shift(Shl, Shlx, x, by));
    arith::ShRSI(x, by) => s.shift(Sar, Sarx, x, by);
    arith::ShRUI(x, by) => s.shift(Shr, Shrx, x, by);
    dsp::RotateLeft(x, by) => s.rotate(x, by);
    dsp::ByteSwap(x) => s.swap_bytes(x);
    arith::DivSI(x, y) => s.divide(x, y, Sign).quotient;
    arith::DivUI(x, y) => s.divide(x, y, Zero).quotient;
    arith::RemSI(x, y) => s.divide(x, y, Sign).remainder;
    arith::RemUI(x, y) => s.divide(x, y, Zero).remainder;
    arith::MinSI(x, y) => s.extremum(IntPredicate::Slt, x, y);
    arith::MinUI(x, y) => s.extremum(IntPredicate::Ult, x, y);
    arith::MaxSI(x, y) => s.extremum(IntPredicate::Sgt, x, y);
    arith::MaxUI(x, y) => s.extremum(IntPredicate::Ugt, x, y);
    arith::MulSIExtended(x, y) => s.multiply_wide(Imulw, x, y, Sign);
    arith::MulUIExtended(x, y) => s.multiply_wide(Mul, x, y, Zero);
    arith::ExtSI | arith::IndexCast | arith::TruncI (x) => s.resize(x, Sign);
    arith::ExtUI | arith::IndexCastUI | cfg::PtrToInt | cfg::IntToPtr (x) => s.resize(x, Zero);
    math::CountLeadingZeros(x) => s.leading_zeros(x);
    math::CountTrailingZeros(x) => s.trailing_zeros(x);
    math::CountOnes(x) => s.count(Popcnt, x);
    math::AbsI(x) => s.magnitude(x);
};

struct Division {
    quotient: VReg,
    remainder: VReg,
}

impl Selector {
    /// The part of a register that the present op computes in.
    fn size(&self) -> Size {
        self.result_ty().size()
    }

    fn two_address(&mut self, opcode: Opcode, [lhs, rhs]: [Value; 2]) -> VReg {
        let size = self.size();
        let lhs = read(self.reg(lhs), size);
        let rhs = self.source_or_immediate(rhs, size);
        self.def(opcode, size, [lhs, rhs])
    }

    /// The op's result by `lea`, if that takes in other ops or saves a copy of `first`.
    fn by_lea(&mut self, first: Value) -> Option<VReg> {
        let sum = self.result_as_sum()?;
        let operands = self.ir.operands(self.op());
        let takes_in_more = sum.terms.iter().any(|term| !operands.contains(&term.value));
        if !takes_in_more && self.dies(first) {
            return None;
        }
        let address = self.address_of_sum(&sum);
        Some(self.lea(self.size(), address))
    }

    fn add(&mut self, lhs: Value, rhs: Value) -> VReg {
        let [lhs, rhs] = self.commuted(lhs, rhs, self.size());
        if self.foldable_load(rhs, self.size()).is_none()
            && let Some(sum) = self.by_lea(lhs)
        {
            return sum;
        }
        self.two_address(Add, [lhs, rhs])
    }

    fn negate(&mut self, value: Value) -> VReg {
        let operand = self.operand(value);
        self.def(Neg, self.size(), [operand])
    }

    fn magnitude(&mut self, value: Value) -> VReg {
        let size = self.size();
        let operand = self.extended(value, Sign, size);
        let negated = self.def(Neg, size, [read(operand, size)]);
        self.move_if(Condition::S, size, operand, negated)
    }

    fn multiply(&mut self, lhs: Value, rhs: Value) -> VReg {
        let size = self.size();
        let [lhs, rhs] = self.commuted(lhs, rhs, size);
        match self.immediate(rhs) {
            Some(factor @ (3 | 5 | 9)) => {
                let operand = self.reg(lhs);
                self.lea(size, indexed(past(operand, 0), operand, factor as u8 - 1))
            }
            Some(factor @ 1..) if factor.count_ones() == 1 => {
                self.by_lea(lhs).unwrap_or_else(|| {
                    let operand = self.reg(lhs);
                    self.with_immediate(Shl, size, operand, factor.ilog2())
                })
            }
            Some(factor) => {
                let operand = self.source(lhs, size);
                self.def(Imuli, size, [operand, Operand::Immediate(factor.into())])
            }
            None => self.two_address(Imul, [lhs, rhs]),
        }
    }

    /// `opcode` shifts by an immediate or by `cl`, and `by_any_register` is its form in BMI2.
    fn shift(
        &mut self,
        opcode: Opcode,
        by_any_register: Opcode,
        value: Value,
        amount: Value,
    ) -> VReg {
        let bits = self.result_ty().bits;
        let size = self.size();
        let operand = match opcode {
            Sar => self.extended(value, Sign, size),
            Shr => self.extended(value, Zero, size),
            _ => self.reg(value),
        };
        if let Some(amount) = self.integer(amount) {
            let amount = Int::new(amount, bits).unsigned() as i64 & 63;
            return self.with_immediate(opcode, size, operand, amount);
        }
        // The processor looks at no more than the low byte of the amount.
        let amount = match bits {
            ..8 => self.extended(amount, Zero, size),
            _ => self.reg(amount),
        };
        if self.has(Feature::Bmi2) {
            return self.combine(by_any_register, size, operand, amount);
        }
        let in_cl = Operand::Reg(Reg::Use(amount.value(), Some(Register::RCX)), Size::Byte);
        self.def(opcode, size, [read(operand, size), in_cl])
    }

    fn rotate(&mut self, value: Value, amount: Value) -> VReg {
        let size = self.size();
        let operand = self.operand(value);
        let amount = match self.integer(amount) {
            Some(amount) => Operand::Immediate(amount & i64::from(self.result_ty().bits - 1)),
            None => {
                let in_cl = Reg::Use(self.reg(amount).value(), Some(Register::RCX));
                Operand::Reg(in_cl, Size::Byte)
            }
        };
        self.def(Rol, size, [operand, amount])
    }

    fn swap_bytes(&mut self, value: Value) -> VReg {
        let operand = self.operand(value);
        self.def(Bswap, self.size(), [operand])
    }

    fn divide(&mut self, lhs: Value, rhs: Value, extension: Extension) -> Division {
        let size = self.size();
        let dividend = self.extended(lhs, extension, size);
        let mut divisor = self.extended(rhs, extension, size);
        if self.ir.is::<arith::RemSI>(self.op()) {
            // The least number modulo -1 is zero, but `idiv` faults on the quotient.
            let one = self.number(1, size);
            self.effect(Cmp, [read(divisor, size), Operand::Immediate(-1)]);
            divisor = self.move_if(Condition::E, size, one, divisor);
        }
        let low = read_in(dividend, Register::RAX, size);
        let (opcode, high) = match extension {
            Zero => (Div, self.number(0, size)),
            Sign => {
                let fill = if size == Qword { Cqo } else { Cdq };
                (
                    Idiv,
                    self.emit(fill, [write_in(Register::RDX, size), low])[0],
                )
            }
        };
        let results = [write_in(Register::RAX, size), write_in(Register::RDX, size)];
        let sources = [low, read_in(high, Register::RDX, size), read(divisor, size)];
        let defs = self.emit(opcode, results.into_iter().chain(sources));
        Division {
            quotient: defs[0],
            remainder: defs[1],
        }
    }

    /// The low and the high half of a product. `opcode` multiplies into `rdx:rax`.
    fn multiply_wide(
        &mut self,
        opcode: Opcode,
        lhs: Value,
        rhs: Value,
        extension: Extension,
    ) -> [VReg; 2] {
        let bits = self.result_ty().bits;
        let lhs = self.extended(lhs, extension, Qword);
        let rhs = self.extended(rhs, extension, Qword);
        if bits <= 32 {
            let product = self.combine(Imul, Qword, lhs, rhs);
            return [product, self.with_immediate(Shr, Qword, product, bits)];
        }
        let results = [Register::RAX, Register::RDX].map(|half| write_in(half, Qword));
        let sources = [read_in(lhs, Register::RAX, Qword), read(rhs, Qword)];
        let words = self.emit(opcode, results.into_iter().chain(sources));
        if bits == 64 {
            return [words[0], words[1]];
        }
        let upper = self.with_immediate(Shl, Qword, words[1], 64 - bits);
        let lower = self.with_immediate(Shr, Qword, words[0], bits);
        [words[0], self.combine(Or, Qword, upper, lower)]
    }

    /// The operand that stands to the other as `wins` says.
    fn extremum(&mut self, wins: IntPredicate, lhs: Value, rhs: Value) -> VReg {
        let size = self.size();
        let [overwritten, other] = self.commuted(lhs, rhs, size);
        let overwritten = self.extended(overwritten, extension_for(wins), size);
        let other = self.extended(other, extension_for(wins), size);
        self.effect(Cmp, [read(other, size), read(overwritten, size)]);
        self.move_if(condition_of(wins), size, other, overwritten)
    }

    fn resize(&mut self, value: Value, extension: Extension) -> VReg {
        if self.result_ty().bits > self.ty(value).bits {
            self.extended(value, extension, self.size())
        } else {
            self.reg(value)
        }
    }

    /// A count of the bits of `value`, as if that had 64.
    fn count(&mut self, opcode: Opcode, value: Value) -> VReg {
        let operand = self.extended(value, Zero, Qword);
        self.def(opcode, Qword, [read(operand, Qword)])
    }

    fn leading_zeros(&mut self, value: Value) -> VReg {
        let bits = self.result_ty().bits;
        if self.has(Feature::Lzcnt) {
            let count = self.count(Lzcnt, value);
            return match 64 - bits {
                0 => count,
                unused => self.with_immediate(Sub, Qword, count, unused),
            };
        }
        let operand = self.extended(value, Zero, Qword);
        let top = self.number((bits - 1).into(), Qword);
        let highest = self.scan(Bsr, operand, -1);
        self.combine(Sub, Qword, top, highest)
    }

    fn trailing_zeros(&mut self, value: Value) -> VReg {
        let bits = self.result_ty().bits;
        let size = self.size();
        if self.has(Feature::Bmi1) && bits == size.bytes() * 8 {
            let operand = self.source(value, size);
            return self.def(Tzcnt, size, [operand]);
        }
        let operand = self.extended(value, Zero, Qword);
        self.scan(Bsf, operand, bits.into())
    }

    /// The position of the first set bit from either end, or `if_zero`.
    fn scan(&mut self, opcode: Opcode, operand: VReg, if_zero: i64) -> VReg {
        let fallback = self.number(if_zero, Qword);
        let position = self.def(opcode, Qword, [read(operand, Qword)]);
        self.move_if(Condition::E, Qword, fallback, position)
    }
}
