//! Floating-point arithmetic. Floats live in the same registers as integers.

use terrace_dialects::hexagon::Opcode::{self, *};
use terrace_dialects::{arith, math};
use terrace_ir::prelude::*;

use super::{Rules, Selector};

const SIGN_BIT: i32 = 31;

pub(super) fn rules(rules: &mut Rules) {
    rules.gives::<arith::AddF>(|s, op| s.on_floats::<2>(op, [SfAdd, DfAdd]));
    rules.gives::<arith::SubF>(|s, op| s.on_floats::<2>(op, [SfSub, DfSub]));
    rules.gives::<arith::ExtF>(|s, op| s.on_floats::<1>(op, [SfToDf; 2]));
    rules.gives::<arith::TruncF>(|s, op| s.on_floats::<1>(op, [DfToSf; 2]));
    rules.gives::<arith::MulF>(|s, op| match s.is_pair(s.result(op)) {
        true => s.multiply_doubles(op),
        false => s.on_floats::<2>(op, [SfMpy; 2]),
    });
    rules.does::<math::Fma>(|s, op| {
        ensure!(
            s.ir,
            op,
            !s.is_pair(s.result(op)),
            "has no instruction for 'f64' on Hexagon"
        );
        let register = s.on_floats::<3>(op, [SfFma; 2]);
        s.bind(s.result(op), register);
        Ok(())
    });
    rules.gives::<arith::NegF>(|s, op| {
        s.change_sign(op, |s, top| s.apply_with(ToggleBit, top, SIGN_BIT))
    });
    rules.gives::<math::AbsF>(|s, op| {
        s.change_sign(op, |s, top| s.apply_with(ClearBit, top, SIGN_BIT))
    });
    rules.gives::<math::CopySign>(|s, op| {
        s.change_sign(op, |s, top| {
            let [_, signed] = s.operands(op);
            let signed = if s.is_pair(signed) {
                s.halves(signed)[1]
            } else {
                s.register(signed)
            };
            let parts = [
                s.apply_with(ClearBit, top, SIGN_BIT),
                s.apply_with(AndI, signed, i32::MIN),
            ];
            s.apply(Or, parts)
        })
    });
    rules.gives::<arith::SIToFP>(|s, op| s.make_float(op, true, [[WToSf, WToDf], [DToSf, DToDf]]));
    rules.gives::<arith::UIToFP>(|s, op| {
        s.make_float(op, false, [[UwToSf, UwToDf], [UdToSf, UdToDf]])
    });
    rules.gives::<arith::FPToSI>(|s, op| s.make_integer(op, [[SfToW, DfToW], [SfToD, DfToD]]));
    rules.gives::<arith::FPToUI>(|s, op| s.make_integer(op, [[SfToUw, DfToUw], [SfToUd, DfToUd]]));
}

impl Selector<'_> {
    fn on_floats<const N: usize>(&mut self, op: Op, opcodes: [Opcode; 2]) -> Value {
        let operands = self.operands::<N>(op);
        let registers = operands.map(|value| self.register(value));
        self.apply(self.sized(operands[0], opcodes), registers)
    }

    /// Two steps scale subnormal factors, and four add up the products of their halves.
    fn multiply_doubles(&mut self, op: Op) -> Value {
        let [lhs, rhs] = self.operands(op).map(|value| self.register(value));
        let [lhs, rhs] = [[lhs, rhs], [rhs, lhs]].map(|factors| self.apply(DfMpyFix, factors));
        let sum = self.apply(DfMpyLl, [lhs, rhs]);
        let sum = self.apply(DfMpyLh, [lhs, rhs, sum]);
        let sum = self.apply(DfMpyLh, [rhs, lhs, sum]);
        self.apply(DfMpyHh, [lhs, rhs, sum])
    }

    /// The op's first operand, with `change` made to the word that has the sign.
    fn change_sign(&mut self, op: Op, change: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let value = self.ir.operands(op)[0];
        if !self.is_pair(value) {
            let register = self.register(value);
            return change(self, register);
        }
        let [low, high] = self.halves(value);
        let high = change(self, high);
        self.apply(Combine, [high, low])
    }

    /// `opcodes` go by the size of the integer, and then by that of the float.
    fn make_float(&mut self, op: Op, is_signed: bool, opcodes: [[Opcode; 2]; 2]) -> Value {
        let [integer] = self.operands(op);
        let register = self.extended(integer, is_signed);
        self.apply(
            self.sized(self.result(op), opcodes[usize::from(self.is_pair(integer))]),
            [register],
        )
    }

    fn make_integer(&mut self, op: Op, opcodes: [[Opcode; 2]; 2]) -> Value {
        self.on_floats::<1>(op, opcodes[usize::from(self.is_pair(self.result(op)))])
    }
}
