//! Integer arithmetic. A pair of opcodes is the one for words and the one for pairs.

use terrace_dialects::arith::{self, IntPredicate};
use terrace_dialects::hexagon::Opcode::{self, *};
use terrace_dialects::hexagon::{Class, Inst, Operand, Variant};
use terrace_dialects::llvm::abi::Extension::{self, Sign, Zero};
use terrace_dialects::{cfg, math};
use terrace_ir::prelude::*;

use super::Selector;
use crate::machine::{Select, Table, VReg, extension_for};
use crate::selection_table;

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    arith::AddI | cfg::PtrAdd (x, y) => s.add(s.constant_last(x, y));
    arith::SubI(x, y) => s.subtract(x, y);
    arith::MulI(x, y) => s.multiply(x, y);
    arith::AndI(x, y) => s.binary([And, AndD], s.constant_last(x, y));
    arith::OrI(x, y) => s.binary([Or, OrD], s.constant_last(x, y));
    arith::XOrI(x, y) => s.binary([Xor, XorD], s.constant_last(x, y));
    arith::ShLI(x, by) => s.shift([Asl, AslD], x, by, None);
    arith::ShRSI(x, by) => s.shift([Asr, AsrD], x, by, Some(Sign));
    arith::ShRUI(x, by) => s.shift([Lsr, LsrD], x, by, Some(Zero));
    arith::MinSI(x, y) => s.extremum(IntPredicate::Slt, [x, y]);
    arith::MaxSI(x, y) => s.extremum(IntPredicate::Sgt, [x, y]);
    arith::MinUI(x, y) => s.extremum(IntPredicate::Ult, [x, y]);
    arith::MaxUI(x, y) => s.extremum(IntPredicate::Ugt, [x, y]);
    math::AbsI(x) => s.magnitude(x);
    math::CountLeadingZeros(x) => s.count(x, Selector::leading_zeros);
    math::CountTrailingZeros(x) => s.count(x, Selector::trailing_zeros);
    math::CountOnes(x) => s.count(x, Selector::ones);
};

impl Selector {
    /// The operands of a commutative op, a constant last.
    pub(super) fn constant_last(&self, lhs: Value, rhs: Value) -> [Value; 2] {
        match self.constant(lhs) {
            Some(_) => [rhs, lhs],
            None => [lhs, rhs],
        }
    }

    fn compute_guarded(&mut self, opcode: Opcode, lhs: VReg, rhs: Operand) -> VReg {
        self.push_guarded(Inst::new(opcode, [Operand::Def(None), lhs.into(), rhs]))[0]
    }

    /// The form of the opcode with an immediate if that will do, and otherwise that with registers.
    fn binary(&mut self, opcodes: [Opcode; 2], [lhs, rhs]: [Value; 2]) -> VReg {
        let opcode = self.sized(lhs, opcodes);
        let lhs = self.integer(lhs);
        if let Some(short) = opcode.variant(Variant::Immediate)
            && (self.guard.is_none() || short.variant(Variant::Guarded).is_some())
            && let Some(number) = self.immediate(rhs, short)
        {
            return self.compute_guarded(short, lhs, Operand::Imm(number));
        }
        let rhs = self.integer(rhs);
        self.compute_guarded(opcode, lhs, rhs.into())
    }

    fn add(&mut self, [lhs, rhs]: [Value; 2]) -> VReg {
        if self.guard.is_none() && self.bits(lhs) > 1 && self.constant(rhs).is_none() {
            for (base, term) in [(lhs, rhs), (rhs, lhs)] {
                if let Some(sum) = self.add_product(base, term) {
                    return sum;
                }
            }
        }
        self.binary([Add, AddD], [lhs, rhs])
    }

    /// `base + term` in one instruction, if `term` is a product that allows it.
    fn add_product(&mut self, base: Value, term: Value) -> Option<VReg> {
        let product = self.foldable::<arith::MulI>(term);
        if self.is_pair(base) {
            let [lhs, rhs] = self.word_factors(self.operands(product?), Sign)?;
            let base = self.reg(base);
            return Some(self.apply(MpyWideAcc, [lhs, rhs, base]));
        }
        let is_foldable = product.is_some() || self.foldable::<arith::ShLI>(term).is_some();
        if is_foldable && let Some(shifted) = self.as_shifted(term, 7) {
            let base = self.reg(base).into();
            let index = self.reg(shifted.value).into();
            return Some(self.compute(AddAsl, [base, index, Operand::Imm(shifted.amount)]));
        }
        let [lhs, rhs] = self.operands(product?);
        let registers = [lhs, rhs, base].map(|value| self.reg(value));
        Some(self.apply(MpyAcc, registers))
    }

    fn subtract(&mut self, lhs: Value, rhs: Value) -> VReg {
        if let Some(negated) = self.constant(rhs).map(|bits| (bits as i32).wrapping_neg())
            && !self.is_pair(rhs)
            && self.fits(AddI, negated)
        {
            let lhs = self.integer(lhs);
            self.compute_guarded(AddI, lhs, Operand::Imm(negated))
        } else if let Some(number) = self.immediate(lhs, SubFrom)
            && self.guard.is_none()
        {
            let rhs = self.integer(rhs);
            self.compute(SubFrom, [Operand::Imm(number), rhs.into()])
        } else {
            self.binary([Sub, SubD], [lhs, rhs])
        }
    }

    fn multiply(&mut self, lhs: Value, rhs: Value) -> VReg {
        if let Some(shifted) = self.as_shifted(self.result(), self.bits(lhs) - 1) {
            let register = self.integer(shifted.value);
            return self.apply_with(self.sized(lhs, [AslI, AslDI]), register, shifted.amount);
        }
        let [first, second] = self.constant_last(lhs, rhs);
        if !self.is_pair(lhs) {
            return self.binary([Mpy; 2], [first, second]);
        }
        for (extension, opcode) in [(Sign, MpyWide), (Zero, MpyuWide)] {
            if let Some(factors) = self.word_factors([lhs, rhs], extension) {
                return self.apply(opcode, factors);
            }
        }
        let [first_low, first_high] = self.halves(first);
        let [second_low, second_high] = self.halves(second);
        let product = self.apply(MpyuWide, [first_low, second_low]);
        let low = self.apply(Low, [product]);
        let high = self.apply(High, [product]);
        let high = self.apply(MpyAcc, [first_low, second_high, high]);
        let high = self.apply(MpyAcc, [first_high, second_low, high]);
        self.apply(Combine, [high, low])
    }

    /// The two words that a wide product's factors are extended from, if they are.
    fn word_factors(&mut self, factors: [Value; 2], extension: Extension) -> Option<[VReg; 2]> {
        let [lhs, rhs] = factors.map(|factor| self.unextended_word(factor, extension));
        Some([lhs?, rhs?])
    }

    fn unextended_word(&mut self, value: Value, extension: Extension) -> Option<VReg> {
        if let Some(bits) = self.constant(value) {
            let fits = match extension {
                Sign => i32::try_from(bits).is_ok(),
                Zero => u32::try_from(bits).is_ok(),
            };
            return fits.then(|| self.number(bits, Class::Word));
        }
        let casts = match extension {
            Sign => ops![arith::ExtSI, arith::IndexCast],
            Zero => ops![arith::ExtUI, arith::IndexCastUI],
        };
        let cast = self.ir.defining_op(value)?;
        if !casts.contains(&self.ir.kind(cast)) {
            return None;
        }
        let [source] = self.operands(cast);
        (!self.is_pair(source)).then(|| self.extended(source, extension))
    }

    /// `fill` says what a shift to the right brings in.
    fn shift(
        &mut self,
        opcodes: [Opcode; 2],
        value: Value,
        amount: Value,
        fill: Option<Extension>,
    ) -> VReg {
        let register = match fill {
            Some(extension) => self.extended(value, extension),
            None => self.integer(value),
        };
        let result = self.result();
        self.extensions[result] = fill;
        let opcode = self.sized(value, opcodes);
        if let Some(amount) = self.extended_constant(amount, Zero)
            && let Some(short) = opcode.variant(Variant::Immediate)
        {
            let mask = if self.is_pair(value) { 63 } else { 31 };
            return self.apply_with(short, register, amount as i32 & mask);
        }
        let amount = if self.is_pair(amount) {
            self.halves(amount)[0]
        } else {
            self.extended(amount, Zero)
        };
        self.apply(opcode, [register, amount])
    }

    /// The operand that stands to the other as the order `wins` says.
    pub(super) fn extremum(&mut self, wins: IntPredicate, operands: [Value; 2]) -> VReg {
        use IntPredicate::*;
        let opcodes = match wins {
            Slt | Sle => [Min, MinD],
            Sgt | Sge => [Max, MaxD],
            Ult | Ule => [Minu, MinuD],
            Ugt | Uge => [Maxu, MaxuD],
            Eq | Ne => unreachable!("equality is no order"),
        };
        let registers = operands.map(|value| self.extended(value, extension_for(wins)));
        self.apply(self.sized(operands[0], opcodes), registers)
    }

    pub(super) fn magnitude(&mut self, value: Value) -> VReg {
        let register = self.extended(value, Sign);
        self.apply(self.sized(value, [Abs, AbsD]), [register])
    }

    /// A count of bits, which `in_word` gives, at the width of `value`.
    fn count(&mut self, value: Value, in_word: fn(&mut Self, Value) -> VReg) -> VReg {
        let count = in_word(self, value);
        if !self.is_pair(value) {
            return count;
        }
        self.compute(CombineIR, [Operand::Imm(0), count.into()])
    }

    fn ones(&mut self, value: Value) -> VReg {
        let pair = self.widened(value, Zero);
        self.apply(Popcount, [pair])
    }

    fn leading_zeros(&mut self, value: Value) -> VReg {
        let register = self.extended(value, Zero);
        let count = self.apply(self.sized(value, [Cl0, Cl0D]), [register]);
        match self.bits(value).next_multiple_of(32) - self.bits(value) {
            0 => count,
            unused => self.apply_with(AddI, count, -(unused as i32)),
        }
    }

    fn trailing_zeros(&mut self, value: Value) -> VReg {
        let register = self.integer(value);
        let count = self.apply(self.sized(value, [Ct0, Ct0D]), [register]);
        if self.bits(value).is_multiple_of(32) {
            return count;
        }
        let most = self.number(self.bits(value).into(), Class::Word);
        self.apply(Min, [count, most])
    }
}
