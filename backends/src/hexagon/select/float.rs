//! Floating-point arithmetic. Floats live in the same registers as integers.

use terrace_dialects::hexagon::Opcode::{self, *};
use terrace_dialects::llvm::abi::Extension::{self, Sign, Zero};
use terrace_dialects::{arith, math};
use terrace_ir::prelude::*;

use super::Selector;
use crate::machine::{Select, Table, VReg};
use crate::selection_table;

const SIGN_BIT: i32 = 31;

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    arith::AddF(x, y) => s.on_floats(s.sized(x, [SfAdd, DfAdd]), [x, y]);
    arith::SubF(x, y) => s.on_floats(s.sized(x, [SfSub, DfSub]), [x, y]);
    arith::MulF(x, y) if s.is_pair(x) => s.multiply_doubles(x, y);
    arith::MulF(x, y) => s.on_floats(SfMpy, [x, y]);
    math::Fma(a, b, c) if !s.is_pair(a) => s.on_floats(SfFma, [a, b, c]);
    arith::ExtF(x) => s.on_floats(SfToDf, [x]);
    arith::TruncF(x) => s.on_floats(DfToSf, [x]);
    arith::NegF(x) => s.change_sign(x, |s, top| s.apply_with(ToggleBit, top, SIGN_BIT));
    math::AbsF(x) => s.change_sign(x, |s, top| s.apply_with(ClearBit, top, SIGN_BIT));
    math::CopySign(x, signed) => s.change_sign(x, |s, top| s.with_sign_of(top, signed));
    arith::SIToFP(x) if s.is_pair(x) => s.integer_to_float([DToSf, DToDf], x, Sign);
    arith::SIToFP(x) => s.integer_to_float([WToSf, WToDf], x, Sign);
    arith::UIToFP(x) if s.is_pair(x) => s.integer_to_float([UdToSf, UdToDf], x, Zero);
    arith::UIToFP(x) => s.integer_to_float([UwToSf, UwToDf], x, Zero);
    arith::FPToSI(x) if s.is_pair(s.result()) => s.on_floats(s.sized(x, [SfToD, DfToD]), [x]);
    arith::FPToSI(x) => s.on_floats(s.sized(x, [SfToW, DfToW]), [x]);
    arith::FPToUI(x) if s.is_pair(s.result()) => s.on_floats(s.sized(x, [SfToUd, DfToUd]), [x]);
    arith::FPToUI(x) => s.on_floats(s.sized(x, [SfToUw, DfToUw]), [x]);
};

impl Selector {
    pub(super) fn on_floats<const N: usize>(
        &mut self,
        opcode: Opcode,
        operands: [Value; N],
    ) -> VReg {
        let registers = operands.map(|value| self.reg(value));
        self.apply(opcode, registers)
    }

    /// Two steps scale subnormal factors, and four add up the products of their halves.
    fn multiply_doubles(&mut self, lhs: Value, rhs: Value) -> VReg {
        let lhs = self.reg(lhs);
        let rhs = self.reg(rhs);
        let first = self.apply(DfMpyFix, [lhs, rhs]);
        let second = self.apply(DfMpyFix, [rhs, lhs]);
        let sum = self.apply(DfMpyLl, [first, second]);
        let sum = self.apply(DfMpyLh, [first, second, sum]);
        let sum = self.apply(DfMpyLh, [second, first, sum]);
        self.apply(DfMpyHh, [first, second, sum])
    }

    /// `value`, with `change` made to the word that has the sign.
    fn change_sign(&mut self, value: Value, change: impl FnOnce(&mut Self, VReg) -> VReg) -> VReg {
        if !self.is_pair(value) {
            let register = self.reg(value);
            return change(self, register);
        }
        let [low, high] = self.halves(value);
        let high = change(self, high);
        self.apply(Combine, [high, low])
    }

    fn with_sign_of(&mut self, word: VReg, signed: Value) -> VReg {
        let top = if self.is_pair(signed) {
            self.halves(signed)[1]
        } else {
            self.reg(signed)
        };
        let magnitude = self.apply_with(ClearBit, word, SIGN_BIT);
        let sign = self.apply_with(AndI, top, i32::MIN);
        self.apply(Or, [magnitude, sign])
    }

    /// `opcodes` give an `f32` and an `f64`.
    fn integer_to_float(
        &mut self,
        opcodes: [Opcode; 2],
        value: Value,
        extension: Extension,
    ) -> VReg {
        let register = self.extended(value, extension);
        self.apply(self.sized(self.result(), opcodes), [register])
    }
}
