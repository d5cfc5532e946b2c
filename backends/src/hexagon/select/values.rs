//! Getting values into registers: constants, extensions and casts.

use terrace_dialects::hexagon::Opcode::{self, *};
use terrace_dialects::hexagon::{Class, Operand};
use terrace_dialects::llvm::abi::Extension::{self, Sign, Zero};
use terrace_dialects::{arith, cfg, func};
use terrace_ir::prelude::*;

use super::{Selector, class_for};
use crate::machine::{Select, Table, VReg};
use crate::selection_table;

/// More constants than there are registers would only be spilled, and be alive all through a loop.
const MAX_HOISTED: usize = 32;

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    arith::ExtSI | arith::IndexCast (x) => s.resize(x, Sign);
    arith::ExtUI | arith::IndexCastUI | cfg::PtrToInt | cfg::IntToPtr (x) => s.resize(x, Zero);
    arith::TruncI | arith::Bitcast (x) => s.reg(x);
    cfg::AddressOf() as address => s.compute(Set, [Operand::Symbol(address.symbol(&s.ir).root)]);
    func::Constant() as function => s.compute(Set, [Operand::Symbol(function.value(&s.ir).root)]);
};

/// A value, shifted left by a constant.
#[derive(Clone, Copy)]
pub(super) struct Shifted {
    pub value: Value,
    pub amount: i32,
}

impl Selector {
    pub(super) fn is_pair(&self, value: Value) -> bool {
        self.bits(value) > 32
    }

    /// The opcode for words or for pairs, whichever holds `value`.
    pub(super) fn sized(&self, value: Value, [word, pair]: [Opcode; 2]) -> Opcode {
        if self.is_pair(value) { pair } else { word }
    }

    pub(super) fn class_of(&self, register: VReg) -> Class {
        Class::of(self.output.ty(register.value())).expect("the value is a register")
    }

    /// As [`reg`](Self::reg), but an `i1` is in a word too.
    pub(super) fn integer(&mut self, value: Value) -> VReg {
        match self.bits(value) {
            1 => self.extended(value, Zero),
            _ => self.reg(value),
        }
    }

    /// A register that holds a constant. In a loop it is set beforehand, while it stands a chance
    /// of staying in its register.
    pub(super) fn number(&mut self, bits: i64, class: Class) -> VReg {
        let here = self.point;
        if let Some(block) = self.before_loop
            && let Some(end) = self.output.last_op(block)
            && (self.hoisted[block].contains(&bits) || self.hoisted[block].len() < MAX_HOISTED)
        {
            self.hoisted[block].insert(bits);
            self.point = InsertPoint::Before(end);
        }
        let register = self.number_here(bits, class);
        self.point = here;
        register
    }

    pub(super) fn number_here(&mut self, bits: i64, class: Class) -> VReg {
        let high = Operand::Imm((bits >> 32) as i32);
        let low = bits as i32;
        if class == Class::Pair && i8::try_from(low).is_ok() {
            return self.compute(CombineII, [high, Operand::Imm(low)]);
        }
        let word = self.compute(Set, [Operand::Imm(low)]);
        match class {
            Class::Word => word,
            // The form that extends the low half would save a word, but qemu 7.2 extends the high
            // half of that too.
            Class::Pair => self.compute(CombineIR, [high, word.into()]),
            Class::Pred => self.apply(ToPredicate, [word]),
        }
    }

    /// The value of an integer constant, read as signed or not.
    pub(super) fn extended_constant(&self, value: Value, extension: Extension) -> Option<i64> {
        let bits = self.constant(value)?;
        Some(match extension {
            Sign => bits,
            Zero => Int::new(bits, self.bits(value)).unsigned() as i64,
        })
    }

    /// An integer, extended to fill its word or pair.
    pub(super) fn extended(&mut self, value: Value, extension: Extension) -> VReg {
        let width = self.bits(value);
        if let Some(bits) = self.extended_constant(value, extension) {
            return self.number(bits, class_for(width.max(2)));
        }
        if width == 1 {
            let test = self.test(value);
            let if_true = if extension == Sign { -1 } else { 1 };
            let [if_set, if_clear] = test.order([if_true, 0].map(Operand::Imm));
            return self.compute(MuxII, [test.predicate.into(), if_set, if_clear]);
        }
        let register = self.reg(value);
        let extract = match (width, extension) {
            (32 | 64, _) => return register,
            _ if self.extensions[value] == Some(extension) => return register,
            (8, Sign) => return self.apply(Sxtb, [register]),
            (16, Sign) => return self.apply(Sxth, [register]),
            (16, Zero) => return self.apply(Zxth, [register]),
            (..=9, Zero) => return self.apply_with(AndI, register, (1 << width) - 1),
            (_, Sign) => self.sized(value, [Extract, ExtractD]),
            (_, Zero) => self.sized(value, [Extractu, ExtractuD]),
        };
        let width = Operand::Imm(width as i32);
        self.compute(extract, [register.into(), width, Operand::Imm(0)])
    }

    /// An integer, extended to fill a pair.
    pub(super) fn widened(&mut self, value: Value, extension: Extension) -> VReg {
        let register = self.extended(value, extension);
        match extension {
            _ if self.is_pair(value) => register,
            Sign => self.apply(Sxtw, [register]),
            Zero => self.compute(CombineIR, [Operand::Imm(0), register.into()]),
        }
    }

    /// The low and the high word of a pair.
    pub(super) fn halves(&mut self, value: Value) -> [VReg; 2] {
        if let Some(bits) = self.constant(value) {
            return [bits, bits >> 32].map(|half| self.number(half, Class::Word));
        }
        let pair = self.reg(value);
        [Low, High].map(|half| self.apply(half, [pair]))
    }

    fn resize(&mut self, value: Value, extension: Extension) -> VReg {
        let result = self.result();
        if self.bits(result) <= self.bits(value) {
            return self.reg(value);
        }
        self.extensions[result] = Some(extension);
        if self.is_pair(result) {
            self.widened(value, extension)
        } else {
            self.extended(value, extension)
        }
    }

    /// The `T` that defines `value`, if it is in the present op's block and nothing else uses it.
    pub(super) fn foldable<T: OpType>(&self, value: Value) -> Option<T> {
        let op = self.ir.defined_by::<T>(value)?;
        let is_beside = self.ir.parent_block(op) == self.ir.parent_block(self.op());
        (is_beside && self.ir.only_use(value).is_some()).then_some(op)
    }

    /// `value` as another value shifted left by at most `most` bits, if it is that.
    pub(super) fn as_shifted(&self, value: Value, most: u32) -> Option<Shifted> {
        let op = self.ir.defining_op(value)?;
        let &[value, by] = self.ir.operands(op) else {
            return None;
        };
        let amount = match self.constant(by)? as u64 {
            by if self.ir.is::<arith::MulI>(op) && by.is_power_of_two() => by.ilog2().into(),
            by if self.ir.is::<arith::ShLI>(op) => by,
            _ => return None,
        };
        (amount <= most.into()).then_some(Shifted {
            value,
            amount: amount as i32,
        })
    }
}
