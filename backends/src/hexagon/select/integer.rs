//! Integer arithmetic.

use terrace_dialects::hexagon::Opcode::{self, *};
use terrace_dialects::hexagon::{Class, Operand};
use terrace_dialects::{arith, cfg, math};
use terrace_ir::prelude::*;

use super::{Rules, Selector};

pub(super) fn rules(rules: &mut Rules) {
    rules.gives::<arith::AddI>(|s, op| s.add(op));
    rules.gives::<cfg::PtrAdd>(|s, op| s.add(op));
    rules.gives::<arith::SubI>(|s, op| s.subtract(op));
    rules.gives::<arith::MulI>(|s, op| s.multiply(op));
    rules.gives::<arith::AndI>(|s, op| s.logic(op, And, AndD));
    rules.gives::<arith::OrI>(|s, op| s.logic(op, Or, OrD));
    rules.gives::<arith::XOrI>(|s, op| s.logic(op, Xor, XorD));
    rules.gives::<arith::ShLI>(|s, op| s.shift(op, [Asl, AslD], None));
    rules.gives::<arith::ShRSI>(|s, op| s.shift(op, [Asr, AsrD], Some(true)));
    rules.gives::<arith::ShRUI>(|s, op| s.shift(op, [Lsr, LsrD], Some(false)));
    rules.gives::<arith::MinSI>(|s, op| s.extremum(s.operands(op), false, true));
    rules.gives::<arith::MaxSI>(|s, op| s.extremum(s.operands(op), true, true));
    rules.gives::<arith::MinUI>(|s, op| s.extremum(s.operands(op), false, false));
    rules.gives::<arith::MaxUI>(|s, op| s.extremum(s.operands(op), true, false));
    rules.gives::<math::AbsI>(|s, op| s.magnitude(s.ir.operands(op)[0]));
    rules.gives::<math::CountLeadingZeros>(|s, op| s.count(op, Selector::leading_zeros));
    rules.gives::<math::CountTrailingZeros>(|s, op| s.count(op, Selector::trailing_zeros));
    rules.gives::<math::CountOnes>(|s, op| {
        s.count(op, |s, value| {
            let pair = s.widened(value, false);
            s.apply(Popcount, [pair])
        })
    });
}

impl Selector<'_> {
    /// The opcode for words or for pairs, whichever holds `value`.
    pub(super) fn sized(&self, value: Value, [word, pair]: [Opcode; 2]) -> Opcode {
        if self.is_pair(value) { pair } else { word }
    }

    /// The operands of a commutative op, a constant last.
    fn ordered(&self, op: Op) -> [Value; 2] {
        let [lhs, rhs] = self.operands(op);
        if self.constant_bits(lhs).is_some() {
            [rhs, lhs]
        } else {
            [lhs, rhs]
        }
    }

    fn compute_guarded(&mut self, opcode: Opcode, sources: [Operand; 2]) -> Value {
        let op = self.emit_guarded(opcode, std::iter::once(Operand::Def(None)).chain(sources));
        self.result(op)
    }

    /// The form of a word's opcode with an immediate if that will do, and otherwise the form with registers.
    fn binary(&mut self, [lhs, rhs]: [Value; 2], opcodes: [Opcode; 2]) -> Value {
        let (opcode, lhs) = (self.sized(lhs, opcodes), self.integer(lhs));
        let short = opcode
            .variant("I")
            .filter(|short| self.guarding.is_none() || short.variant("If").is_some());
        match short.and_then(|short| Some((short, self.immediate(rhs, short)?))) {
            Some((short, number)) => {
                self.compute_guarded(short, [lhs.into(), Operand::Imm(number)])
            }
            None => {
                let rhs = self.integer(rhs);
                self.compute_guarded(opcode, [lhs.into(), rhs.into()])
            }
        }
    }

    fn add(&mut self, op: Op) -> Value {
        let [lhs, rhs] = self.ordered(op);
        let can_fuse =
            self.guarding.is_none() && self.bits(lhs) > 1 && self.constant_bits(rhs).is_none();
        let fused = can_fuse.then(|| {
            self.add_product(op, lhs, rhs)
                .or_else(|| self.add_product(op, rhs, lhs))
        });
        fused
            .flatten()
            .unwrap_or_else(|| self.binary([lhs, rhs], [Add, AddD]))
    }

    /// `base + term` in one instruction, if `term` is a product that allows it.
    fn add_product(&mut self, op: Op, base: Value, term: Value) -> Option<Value> {
        let product = self.foldable::<arith::MulI>(term, op);
        if self.is_pair(base) {
            let [lhs, rhs] = self.word_factors(product?, true)?;
            let base = self.register(base);
            return Some(self.apply(MpyWideAcc, [lhs, rhs, base]));
        }
        product.or(self.foldable::<arith::ShLI>(term, op))?;
        if let Some((shifted, amount)) = self.as_shifted(term, 7) {
            let [base, shifted] = [base, shifted].map(|value| self.register(value).into());
            return Some(self.compute(AddAsl, [base, shifted, Operand::Imm(amount)]));
        }
        let [lhs, rhs] = self.operands(product?);
        let registers = [lhs, rhs, base].map(|value| self.register(value));
        Some(self.apply(MpyAcc, registers))
    }

    fn subtract(&mut self, op: Op) -> Value {
        let [lhs, rhs] = self.operands(op);
        let negated = self
            .constant_bits(rhs)
            .filter(|_| !self.is_pair(rhs))
            .map(|bits| (bits as i32).wrapping_neg());
        if let Some(number) = negated.filter(|&number| self.has_room(AddI, number)) {
            let lhs = self.integer(lhs);
            return self.compute_guarded(AddI, [lhs.into(), Operand::Imm(number)]);
        }
        match self
            .immediate(lhs, SubFrom)
            .filter(|_| self.guarding.is_none())
        {
            Some(number) => {
                let rhs = self.integer(rhs);
                self.compute(SubFrom, [Operand::Imm(number), rhs.into()])
            }
            None => self.binary([lhs, rhs], [Sub, SubD]),
        }
    }

    fn logic(&mut self, op: Op, word: Opcode, pair: Opcode) -> Value {
        let operands = self.ordered(op);
        if self.bits(operands[0]) > 1 {
            return self.binary(operands, [word, pair]);
        }
        let test = match (word, self.constant_bits(operands[1])) {
            (Xor, Some(flips)) => self.test(operands[0]).negated_if(flips != 0),
            _ => {
                let tests = operands.map(|value| self.test(value));
                self.join_tests(word, tests)
            }
        };
        self.hold_test(op, test)
    }

    fn multiply(&mut self, op: Op) -> Value {
        let ([lhs, rhs], result) = (self.ordered(op), self.result(op));
        if let Some((shifted, amount)) = self.as_shifted(result, self.bits(result) - 1) {
            let register = self.integer(shifted);
            return self.apply_with(self.sized(result, [AslI, AslDI]), register, amount);
        }
        if !self.is_pair(result) {
            return self.binary([lhs, rhs], [Mpy; 2]);
        }
        for (is_signed, opcode) in [(true, MpyWide), (false, MpyuWide)] {
            if let Some(factors) = self.word_factors(op, is_signed) {
                return self.apply(opcode, factors);
            }
        }
        let [[lhs_low, lhs_high], [rhs_low, rhs_high]] = [lhs, rhs].map(|value| self.halves(value));
        let product = self.apply(MpyuWide, [lhs_low, rhs_low]);
        let [low, high] = [Low, High].map(|half| self.apply(half, [product]));
        let high = self.apply(MpyAcc, [lhs_low, rhs_high, high]);
        let high = self.apply(MpyAcc, [lhs_high, rhs_low, high]);
        self.apply(Combine, [high, low])
    }

    /// The low and the high word of a pair.
    pub(super) fn halves(&mut self, value: Value) -> [Value; 2] {
        if let Some(bits) = self.constant_bits(value) {
            return [bits, bits >> 32].map(|half| self.number(half, Class::Word));
        }
        let pair = self.register(value);
        [Low, High].map(|half| self.apply(half, [pair]))
    }

    /// The two words that a wide product's factors are extended from, if they are.
    fn word_factors(&mut self, product: Op, is_signed: bool) -> Option<[Value; 2]> {
        let extensions = if is_signed {
            ops![arith::ExtSI, arith::IndexCast]
        } else {
            ops![arith::ExtUI, arith::IndexCastUI]
        };
        let factors: [Value; 2] = self.operands(product);
        let factor = |value: Value| {
            if let Some(bits) = self.constant_bits(value) {
                let fits = if is_signed {
                    i32::try_from(bits).is_ok()
                } else {
                    u32::try_from(bits).is_ok()
                };
                return fits.then(|| self.number(bits, Class::Word));
            }
            let op = self
                .ir
                .defining_op(value)
                .filter(|&op| extensions.contains(&self.ir.kind(op)))?;
            let [source] = self.operands(op);
            (!self.is_pair(source)).then(|| self.extended(source, is_signed))
        };
        let [lhs, rhs] = factors.map(factor);
        Some([lhs?, rhs?])
    }

    /// `is_signed` says what a shift to the right brings in.
    fn shift(&mut self, op: Op, opcodes: [Opcode; 2], is_signed: Option<bool>) -> Value {
        let [value, amount] = self.operands(op);
        let register = match is_signed {
            Some(is_signed) => self.extended(value, is_signed),
            None => self.integer(value),
        };
        self.is_sign_extended[self.ir.results(op)[0]] = is_signed;
        let opcode = self.sized(value, opcodes);
        if let Some((bits, short)) = self.constant_bits(amount).zip(opcode.variant("I")) {
            let mask = if self.is_pair(value) { 63 } else { 31 };
            let amount = Int::new(bits, self.bits(amount)).unsigned() & mask;
            return self.apply_with(short, register, amount as i32);
        }
        let amount = if self.is_pair(amount) {
            self.halves(amount)[0]
        } else {
            self.extended(amount, false)
        };
        self.apply(opcode, [register, amount])
    }

    pub(super) fn extremum(
        &mut self,
        operands: [Value; 2],
        is_greater: bool,
        is_signed: bool,
    ) -> Value {
        let opcodes = match (is_greater, is_signed) {
            (false, true) => [Min, MinD],
            (true, true) => [Max, MaxD],
            (false, false) => [Minu, MinuD],
            (true, false) => [Maxu, MaxuD],
        };
        let registers = operands.map(|value| self.extended(value, is_signed));
        self.apply(self.sized(operands[0], opcodes), registers)
    }

    pub(super) fn magnitude(&mut self, value: Value) -> Value {
        let register = self.extended(value, true);
        self.apply(self.sized(value, [Abs, AbsD]), [register])
    }

    /// A count of bits, which `in_word` gives, at the op's width.
    fn count(&mut self, op: Op, in_word: fn(&mut Self, Value) -> Value) -> Value {
        let [value] = self.operands(op);
        let count = in_word(self, value);
        if self.is_pair(value) {
            self.compute(CombineIR, [Operand::Imm(0), count.into()])
        } else {
            count
        }
    }

    fn leading_zeros(&mut self, value: Value) -> Value {
        let register = self.extended(value, false);
        let count = self.apply(self.sized(value, [Cl0, Cl0D]), [register]);
        match self.bits(value).next_multiple_of(32) - self.bits(value) {
            0 => count,
            unused => self.apply_with(AddI, count, -(unused as i32)),
        }
    }

    fn trailing_zeros(&mut self, value: Value) -> Value {
        let register = self.integer(value);
        let count = self.apply(self.sized(value, [Ct0, Ct0D]), [register]);
        if self.bits(value).is_multiple_of(32) {
            return count;
        }
        let most = self.number(self.bits(value).into(), Class::Word);
        self.apply(Min, [count, most])
    }
}
