//! Getting values into registers: constants, extensions and casts.

use terrace_dialects::hexagon::Opcode::*;
use terrace_dialects::hexagon::{Class, Operand};
use terrace_dialects::{arith, cfg, func};
use terrace_ir::prelude::*;

use super::{Rules, Selector};
use crate::hexagon::abi::{bits_of, class_for};

/// More constants than there are registers would only be spilled, and be alive in every block of their loop.
const MAX_HOISTED: usize = 32;

pub(super) fn rules(rules: &mut Rules) {
    rules.gives::<arith::ExtSI>(|s, op| s.resize(op, true));
    rules.gives::<arith::IndexCast>(|s, op| s.resize(op, true));
    rules.gives::<arith::ExtUI>(|s, op| s.resize(op, false));
    rules.gives::<arith::IndexCastUI>(|s, op| s.resize(op, false));
    rules.gives::<arith::TruncI>(|s, op| s.resize(op, false));
    rules.gives::<arith::Bitcast>(|s, op| s.resize(op, false));
    rules.gives::<cfg::PtrToInt>(|s, op| s.resize(op, false));
    rules.gives::<cfg::IntToPtr>(|s, op| s.resize(op, false));
    rules.gives::<cfg::AddressOf>(|s, op| {
        s.address_of(cfg::AddressOf::from_op_unchecked(op).symbol(&s.ir))
    });
    rules.gives::<func::Constant>(|s, op| {
        s.address_of(func::Constant::from_op_unchecked(op).value(&s.ir))
    });
}

impl Selector<'_> {
    pub(super) fn bits(&self, value: Value) -> u32 {
        bits_of(self.ir.ty(value)).expect("the types have been checked")
    }

    pub(super) fn is_pair(&self, value: Value) -> bool {
        self.bits(value) > 32
    }

    pub(super) fn class_of(&self, register: Value) -> Class {
        Class::of(self.ir.ty(register)).expect("the value is a register")
    }

    /// The bits of a constant number, sign-extended. An undefined one is zero.
    pub(super) fn constant_bits(&self, value: Value) -> Option<i64> {
        let width = bits_of(self.ir.ty(value))?;
        if self.ir.defined_by::<cfg::Undef>(value).is_some() {
            return Some(0);
        }
        Some(Int::new(arith::splat_of(&self.ir, value)?.bits()?, width).signed())
    }

    /// Says that `register` holds `value`. It may be wider than the value needs.
    pub(super) fn bind(&mut self, value: Value, mut register: Value) {
        if self.class_of(register) == Class::Pair && !self.is_pair(value) {
            register = self.apply(Low, [register]);
        }
        if self.class_of(register) == Class::Word && self.bits(value) == 1 {
            register = self.apply_with(TestBit, register, 0);
        }
        self.registers[value] = Some(register);
    }

    /// The register of the value's own class that holds it.
    pub(super) fn register(&mut self, value: Value) -> Value {
        if let Some(bits) = self.constant_bits(value) {
            return self.number(bits, class_for(self.bits(value)));
        }
        let register = self.registers[value].expect("definitions come before their uses");
        if self.is_negated[value] {
            self.apply(NotP, [register])
        } else {
            register
        }
    }

    /// As [`register`](Self::register), but an `i1` is in a word too.
    pub(super) fn integer(&mut self, value: Value) -> Value {
        if self.bits(value) == 1 {
            self.extended(value, false)
        } else {
            self.register(value)
        }
    }

    /// A register that holds a constant. In a loop, it is set before the loop, as long as it stands a chance of staying.
    pub(super) fn number(&mut self, bits: i64, class: Class) -> Value {
        let here = self.ir.point();
        if let Some((block, end)) = self
            .before_loop
            .and_then(|block| Some((block, self.ir.last_op(block)?)))
            && (self.hoisted[block].contains(&bits) || self.hoisted[block].len() < MAX_HOISTED)
        {
            self.hoisted[block].insert(bits);
            self.ir.set_point(InsertPoint::Before(end));
        }
        let register = self.number_here(bits, class);
        self.ir.set_point(here);
        register
    }

    pub(super) fn number_here(&mut self, bits: i64, class: Class) -> Value {
        let (high, low) = ((bits >> 32) as i32, bits as i32);
        let halves = [Operand::Imm(high), Operand::Imm(low)];
        match class {
            Class::Word => self.compute(Set, [Operand::Imm(low)]),
            Class::Pair if i8::try_from(low).is_ok() => self.compute(CombineII, halves),
            // The form that extends the low half would save a word, but qemu 7.2 extends the high half of that too.
            Class::Pair => {
                let low = self.number_here(bits, Class::Word);
                self.compute(CombineIR, [Operand::Imm(high), low.into()])
            }
            Class::Pred => {
                let word = self.number_here(bits, Class::Word);
                self.apply(ToPredicate, [word])
            }
        }
    }

    /// An integer, extended to fill its word or pair.
    pub(super) fn extended(&mut self, value: Value, is_signed: bool) -> Value {
        let width = self.bits(value);
        if let Some(bits) = self.constant_bits(value) {
            let bits = if is_signed {
                bits
            } else {
                Int::new(bits, width).unsigned() as i64
            };
            return self.number(bits, class_for(width.max(2)));
        }
        if width == 1 {
            let test = self.test(value);
            let [if_set, if_clear] =
                test.order([if is_signed { -1 } else { 1 }, 0].map(Operand::Imm));
            return self.compute(MuxII, [test.predicate.into(), if_set, if_clear]);
        }
        let register = self.register(value);
        let opcode = match (width, is_signed) {
            (32 | 64, _) => return register,
            _ if self.is_sign_extended[value] == Some(is_signed) => return register,
            (8, true) => return self.apply(Sxtb, [register]),
            (16, true) => return self.apply(Sxth, [register]),
            (16, false) => return self.apply(Zxth, [register]),
            (..=9, false) => return self.apply_with(AndI, register, (1 << width) - 1),
            (..32, true) => Extract,
            (..32, false) => Extractu,
            (_, true) => ExtractD,
            (_, false) => ExtractuD,
        };
        self.compute(
            opcode,
            [register.into(), Operand::Imm(width as i32), Operand::Imm(0)],
        )
    }

    /// An integer, extended to fill a pair.
    pub(super) fn widened(&mut self, value: Value, is_signed: bool) -> Value {
        let register = self.extended(value, is_signed);
        match self.class_of(register) {
            Class::Pair => register,
            _ if is_signed => self.apply(Sxtw, [register]),
            _ => self.compute(CombineIR, [Operand::Imm(0), register.into()]),
        }
    }

    fn resize(&mut self, op: Op, is_signed: bool) -> Value {
        let ([source], result) = (self.operands(op), self.result(op));
        if self.bits(result) <= self.bits(source) {
            return self.register(source);
        }
        self.is_sign_extended[result] = Some(is_signed);
        if self.is_pair(result) {
            self.widened(source, is_signed)
        } else {
            self.extended(source, is_signed)
        }
    }

    fn address_of(&mut self, symbol: SymbolRef) -> Value {
        self.compute(Set, [Operand::Symbol(symbol.root)])
    }

    /// The op of kind `T` that defines `value`, if it is in the block of `user` and only that uses it.
    pub(super) fn foldable<T: OpType>(&self, value: Value, user: Op) -> Option<Op> {
        let op = self
            .ir
            .defining_op(value)
            .filter(|&op| self.ir.is::<T>(op) && self.ir.only_use(value).is_some())?;
        (self.ir.parent_block(op) == self.ir.parent_block(user)).then_some(op)
    }

    /// `value` as another value shifted left by at most `most` bits, if it is that.
    pub(super) fn as_shifted(&self, value: Value, most: u32) -> Option<(Value, i32)> {
        let op = self.ir.defining_op(value)?;
        let &[shifted, by] = self.ir.operands(op) else {
            return None;
        };
        let amount = match self.constant_bits(by)? as u64 {
            factor if self.ir.is::<arith::MulI>(op) && factor.is_power_of_two() => {
                factor.ilog2().into()
            }
            amount if self.ir.is::<arith::ShLI>(op) => amount,
            _ => return None,
        };
        (amount <= most.into()).then_some((shifted, amount as i32))
    }
}
