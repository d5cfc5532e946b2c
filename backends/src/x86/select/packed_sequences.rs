//! Lanewise ops on integers that take several instructions, since x86 lacks them for some widths.

use terrace_dialects::arith::{self, ShLI, ShRSI};
use terrace_dialects::llvm::abi::Extension::Zero;
use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::{Operand, Size};
use terrace_dialects::{dsp, math, vector};
use terrace_ir::Signedness::{Signed, Unsigned};
use terrace_ir::prelude::*;

use super::operands::pooled;
use super::packed::{lanewise, uniform_shift};
use super::{Selector, read};
use crate::machine::{Select, Table, VReg};
use crate::selection_table;
use crate::x86::machine_type::MachineType;
use crate::x86::{Cpu, Feature};

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    arith::ShLI | arith::ShRUI | arith::ShRSI (vector(x), y) => s.shift_lanes(x, y);
    arith::MulI(vector(x), y) => s.multiply_lanes(x, y);
    dsp::MulHighSI(vector(x), y) if s.ty(x).bits == 32 => s.multiply_high(Pmuldq, x, y);
    dsp::MulHighUI(vector(x), y) if s.ty(x).bits == 32 => s.multiply_high(Pmuludq, x, y);
    dsp::Dot4(vector(x), y) => s.dot_bytes(x, y);
    dsp::RotateLeft(vector(x), y) => s.rotate_lanes(x, y);
    dsp::ByteSwap(vector(x)) => s.pick_bytes(x, |byte, count| count - 1 - byte);
    math::CountOnes(vector(x)) => s.count_lane_ones(x);
};

/// Copies the upper half of each 64 bits into the lower.
const UPPER_HALVES: i64 = 0b11_11_01_01;

/// Whether one of these rules selects `op`, whose vectors have the lanes of `ty`.
pub(super) fn is_sequence(ir: &Ir, op: Op, ty: MachineType, cpu: Cpu) -> bool {
    let is = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
    let amounts = || ir.operands(op)[1];
    if is(&ops![arith::ShLI, arith::ShRUI, arith::ShRSI]) {
        let is_uniform = arith::splat_int(ir, amounts()).is_some()
            || ir.defined_by::<vector::Broadcast>(amounts()).is_some();
        is_uniform || ty.bits == 64 && cpu.has(Feature::Avx2)
    } else if is(&ops![dsp::RotateLeft]) {
        let moves_bytes = arith::splat_int(ir, amounts()).is_some_and(|bits| bits % 8 == 0);
        moves_bytes && cpu.has(Feature::Ssse3)
    } else if is(&ops![dsp::ByteSwap, math::CountOnes]) {
        cpu.has(Feature::Ssse3)
    } else {
        is(&ops![arith::MulI])
    }
}

/// How far the lanes of a vector are shifted.
#[derive(Clone, Copy)]
enum Amount {
    Constant(i64),
    /// The low 64 bits of the register, for all lanes.
    Uniform(VReg),
    PerLane(Value),
}

impl Selector {
    fn vector_size(&self) -> Size {
        self.result_ty().size()
    }

    /// `opcode` of a register and a constant that is `number` in each lane of so many `bits`.
    fn with_splat(&mut self, opcode: Opcode, register: VReg, bits: u32, number: u64) -> VReg {
        let size = self.vector_size();
        let constant = pooled(size, bits, |_| number);
        self.def(opcode, size, [read(register, size), constant])
    }

    fn splat_register(&mut self, bits: u32, number: u64) -> VReg {
        let size = self.vector_size();
        self.def(Movups, size, [pooled(size, bits, |_| number)])
    }

    fn shift_amount(&mut self, amounts: Value) -> Amount {
        let ty = self.result_ty();
        if let Some(amount) = arith::splat_int(&self.ir, amounts) {
            return Amount::Constant(amount & i64::from(ty.bits - 1));
        }
        // A shift of each lane by its own amount is the faster one, where there is both.
        let has_own_amounts = lanewise(ShLI::kind(), ty, self.cpu).is_some();
        match self.ir.defined_by::<vector::Broadcast>(amounts) {
            Some(broadcast) if !has_own_amounts => {
                let amount = self.extended(broadcast.source(&self.ir), Zero, Size::Dword);
                Amount::Uniform(self.move_to_vector(amount, Size::Dword))
            }
            _ => Amount::PerLane(amounts),
        }
    }

    /// Shifts lanes of so many `bits` as ops of `kind` do, if one instruction does that.
    fn shift_once(&mut self, kind: OpKind, bits: u32, value: VReg, by: Amount) -> Option<VReg> {
        let ty = MachineType {
            bits,
            ..self.result_ty()
        };
        let size = self.vector_size();
        let opcode = match by {
            Amount::PerLane(_) => lanewise(kind, ty, self.cpu)?,
            _ => uniform_shift(kind, ty, self.cpu)?,
        };
        let amount = match by {
            Amount::Constant(amount) => Operand::Immediate(amount),
            Amount::Uniform(amount) => read(amount, Size::Xmmword),
            Amount::PerLane(amounts) => self.source(amounts, size),
        };
        Some(self.def(opcode, size, [read(value, size), amount]))
    }

    fn shift_right(&mut self, bits: u32, value: VReg, by: Amount) -> VReg {
        let shifted = self.shift_once(arith::ShRUI::kind(), bits, value, by);
        shifted.expect("lanes of 16 bits or more have logical shifts")
    }

    fn shift_lanes(&mut self, value: Value, amounts: Value) -> VReg {
        let kind = self.ir.kind(self.op());
        let bits = self.result_ty().bits;
        let size = self.vector_size();
        let by = self.shift_amount(amounts);
        let value = self.reg(value);
        if let Some(shifted) = self.shift_once(kind, bits, value, by) {
            return shifted;
        }
        if bits == 8 {
            return self.shift_bytes(kind, value, by);
        }
        // A negative number is inverted, shifted as unsigned and inverted again.
        let tops = self.with_immediate(Psrad, size, value, 31);
        let signs = self.with_immediate(Pshufd, size, tops, UPPER_HALVES);
        let inverted = self.combine(Pxor, size, value, signs);
        let shifted = self.shift_right(bits, inverted, by);
        self.combine(Pxor, size, shifted, signs)
    }

    /// Shifts pairs of bytes, without the bits that would cross from one to the other.
    fn shift_bytes(&mut self, kind: OpKind, bytes: VReg, by: Amount) -> VReg {
        let size = self.vector_size();
        let kept = self.shifted_byte(0xff, by);
        if kind == ShLI::kind() {
            let low_bits = self.combine(Pand, size, bytes, kept);
            let shifted = self.shift_once(kind, 16, low_bits, by);
            return shifted.expect("lanes of 16 bits have shifts");
        }
        let pairs = self.shift_right(16, bytes, by);
        let shifted = self.combine(Pand, size, pairs, kept);
        if kind != ShRSI::kind() {
            return shifted;
        }
        let signs = self.shifted_byte(0x80, by);
        let flipped = self.combine(Pxor, size, shifted, signs);
        self.combine(Psubb, size, flipped, signs)
    }

    /// `byte`, shifted right, in all bytes.
    fn shifted_byte(&mut self, byte: u64, by: Amount) -> VReg {
        if let Amount::Constant(amount) = by {
            return self.splat_register(8, byte >> amount);
        }
        let even_bytes = self.splat_register(16, byte);
        let shifted = self.shift_right(16, even_bytes, by);
        self.with_splat(Pmullw, shifted, 16, 0x0101)
    }

    fn lanes_fit(&self, value: Value, bits: u32, signedness: Signedness) -> bool {
        self.ranges.fits(&self.ir, value, bits, signedness)
    }

    /// The instruction that gives the product from the lower halves of the lanes, if any does.
    fn half_multiplier(&self, lhs: Value, rhs: Value) -> Option<Opcode> {
        let both_fit = |bits, signedness| {
            self.lanes_fit(lhs, bits, signedness) && self.lanes_fit(rhs, bits, signedness)
        };
        let has_clear_half = |value| self.lanes_fit(value, 16, Unsigned);
        match self.result_ty().bits {
            32 if both_fit(16, Signed) && (has_clear_half(lhs) || has_clear_half(rhs)) => {
                Some(Pmaddwd)
            }
            64 if both_fit(32, Unsigned) => Some(Pmuludq),
            64 if both_fit(32, Signed) && self.has(Feature::Sse41) => Some(Pmuldq),
            _ => None,
        }
    }

    fn multiply_lanes(&mut self, lhs: Value, rhs: Value) -> VReg {
        let ty = self.result_ty();
        let size = ty.size();
        let whole = lanewise(arith::MulI::kind(), ty, self.cpu);
        if let Some(opcode) = self.half_multiplier(lhs, rhs).or(whole) {
            return self.vector_binary(opcode, lhs, rhs);
        }
        match ty.bits {
            8 => self.multiply_bytes(lhs, rhs),
            32 => {
                let [even, odd] = self.multiply_even_and_odd(Pmuludq, lhs, rhs);
                let even = self.with_splat(Pand, even, 64, u32::MAX.into());
                let odd = self.with_immediate(Psllq, size, odd, 32);
                self.combine(Por, size, even, odd)
            }
            _ => self.multiply_by_halves(lhs, rhs),
        }
    }

    fn multiply_bytes(&mut self, lhs: Value, rhs: Value) -> VReg {
        let size = self.vector_size();
        let [lhs, rhs] = [lhs, rhs].map(|it| self.reg(it));
        let pairs = self.combine(Pmullw, size, lhs, rhs);
        let even = self.with_splat(Pand, pairs, 16, 0x00ff);
        let lowered = self.with_immediate(Psrlw, size, lhs, 8);
        let upper = self.with_splat(Pand, rhs, 16, 0xff00);
        let odd = self.combine(Pmullw, size, lowered, upper);
        self.combine(Por, size, even, odd)
    }

    /// The upper half of each 64 bits of `value`, which is in `register`, in the lower half.
    fn upper_halves(&mut self, value: Value, register: VReg) -> VReg {
        let ty = self.result_ty();
        if ty.bits == 32 && arith::splat_int(&self.ir, value).is_some() {
            return register;
        }
        self.with_immediate(Psrlq, ty.size(), register, 32)
    }

    /// The full products of the even lanes of 32 bits, and those of the odd ones.
    fn multiply_even_and_odd(&mut self, opcode: Opcode, lhs: Value, rhs: Value) -> [VReg; 2] {
        let size = self.vector_size();
        let [left, right] = [lhs, rhs].map(|it| self.reg(it));
        let odd_left = self.upper_halves(lhs, left);
        let odd_right = self.upper_halves(rhs, right);
        let odd = self.combine(opcode, size, odd_left, odd_right);
        [self.combine(opcode, size, left, right), odd]
    }

    fn multiply_high(&mut self, opcode: Opcode, lhs: Value, rhs: Value) -> VReg {
        let size = self.vector_size();
        let [even, odd] = self.multiply_even_and_odd(opcode, lhs, rhs);
        let even = self.with_immediate(Psrlq, size, even, 32);
        let odd = self.with_splat(Pand, odd, 64, u64::MAX << 32);
        self.combine(Por, size, even, odd)
    }

    /// Long multiplication of 64 bits, in digits of 32.
    fn multiply_by_halves(&mut self, lhs: Value, rhs: Value) -> VReg {
        let size = self.vector_size();
        let [left, right] = [lhs, rhs].map(|it| self.reg(it));
        let mut crossed = None;
        for (value, own, other) in [(lhs, left, right), (rhs, right, left)] {
            if !self.lanes_fit(value, 32, Unsigned) {
                let upper = self.upper_halves(value, own);
                let product = self.combine(Pmuludq, size, upper, other);
                let add = |first| self.combine(Paddq, size, first, product);
                crossed = Some(crossed.map_or(product, add));
            }
        }
        let crossed = crossed.expect("one instruction multiplies two lower halves");
        let raised = self.with_immediate(Psllq, size, crossed, 32);
        let low = self.combine(Pmuludq, size, left, right);
        self.combine(Paddq, size, low, raised)
    }

    /// It starts from zero, so that an accumulator waits only for an addition.
    fn dot_bytes(&mut self, unsigned: Value, signed: Value) -> VReg {
        let size = self.vector_size();
        let zero = self.def(Opcode::Zero, size, []);
        let unsigned = self.operand(unsigned);
        let signed = self.source(signed, size);
        self.def(Vpdpbusd, size, [read(zero, size), unsigned, signed])
    }

    fn rotate_lanes(&mut self, value: Value, amounts: Value) -> VReg {
        let ty = self.result_ty();
        let mask = i64::from(ty.bits - 1);
        let known = arith::splat_int(&self.ir, amounts).map(|amount| amount & mask);
        match (lanewise(dsp::RotateLeft::kind(), ty, self.cpu), known) {
            (Some(opcode), None) => self.apply(opcode, value, amounts),
            (Some(_), Some(amount)) => {
                let register = self.reg(value);
                let opcode = ty.width_variant([Vprold, Vprolq]);
                self.with_immediate(opcode, ty.size(), register, amount)
            }
            (None, _) => {
                let bytes = known.expect("the op has been checked") as usize / 8;
                self.pick_bytes(value, |byte, count| (byte + count - bytes) % count)
            }
        }
    }

    /// Permutes the bytes of each lane. `origin` gets a position, and how many bytes a lane has.
    fn pick_bytes(&mut self, value: Value, origin: impl Fn(usize, usize) -> usize) -> VReg {
        let size = self.vector_size();
        let count = self.result_ty().bits as usize / 8;
        let pick = |at: usize| (at % 16 - at % count + origin(at % count, count)) as u64;
        let operand = self.operand(value);
        self.def(Pshufb, size, [operand, pooled(size, 8, pick)])
    }

    /// Looks up each half of each byte in a table, and adds up the bytes of a lane.
    fn count_lane_ones(&mut self, value: Value) -> VReg {
        let size = self.vector_size();
        let low = self.reg(value);
        let high = self.with_immediate(Psrlw, size, low, 4);
        let [low, high] = [low, high].map(|register| {
            let nibbles = self.with_splat(Pand, register, 8, 0x0f);
            let ones = pooled(size, 8, |nibble| (nibble % 16).count_ones().into());
            let table = self.def(Movups, size, [ones]);
            self.combine(Pshufb, size, table, nibbles)
        });
        let bytes = self.combine(Paddb, size, low, high);
        match self.result_ty().bits {
            8 => bytes,
            16 => self.with_splat(Pmaddubsw, bytes, 8, 1),
            32 => {
                let pairs = self.with_splat(Pmaddubsw, bytes, 8, 1);
                self.with_splat(Pmaddwd, pairs, 16, 1)
            }
            _ => self.with_splat(Psadbw, bytes, 8, 0),
        }
    }
}
