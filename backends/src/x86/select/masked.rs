//! Masked loads and stores, gathers and scatters, and the test of a whole mask.

use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::{OffLanes, Operand, Reg, Size};
use terrace_dialects::{arith, cfg};
use terrace_ir::prelude::*;

use super::address::{indexed, past};
use super::masks::{low_bits, under};
use super::{Selector, read};
use crate::machine::{Select, Table, VReg};
use crate::selection_table;
use crate::x86::machine_type::MachineType;
use crate::x86::{Cpu, Feature};

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    cfg::MaskedLoad(pointer, mask) => s.masked_load(pointer, mask);
    cfg::MaskedStore(value, pointer, mask) => s.masked_store(value, pointer, mask);
    cfg::Gather(base, indices, mask) => s.gather_lanes(base, indices, mask);
    cfg::Scatter(value, base, indices, mask) => s.scatter_lanes(value, base, indices, mask);
};

const MOVE: [Opcode; 4] = [Vmovdqu8, Vmovdqu16, Vmovdqu32, Vmovdqu64];
const VEX_MOVE: [Opcode; 2] = [Vmaskmovps, Vmaskmovpd];
/// These are by the width of the indices, and then by that of the lanes.
const GATHER: [[Opcode; 2]; 2] = [[Vgatherdps, Vgatherdpd], [Vgatherqps, Vgatherqpd]];
const SCATTER: [[Opcode; 2]; 2] = [[Vscatterdps, Vscatterdpd], [Vscatterqps, Vscatterqpd]];

/// Whether one instruction does exactly this many lanes of a gather or scatter.
pub(in crate::x86) fn has_indexed_instruction(ir: &Ir, op: Op, lanes: usize, cpu: Cpu) -> bool {
    let (data, indices, feature) = match *ir.operands(op) {
        [_, indices, _] => (ir.results(op)[0], indices, Feature::Avx2),
        [value, _, indices, _] => (value, indices, Feature::Avx512),
        _ => return false,
    };
    let bits_of = |value| MachineType::of(ir.ty(value)).map_or(0, |ty| ty.bits);
    let widths = [bits_of(data), bits_of(indices)];
    let register_bits = widths[0].max(widths[1]) * lanes as u32;
    cpu.has(feature)
        && widths.iter().all(|bits| matches!(bits, 32 | 64))
        && (128..=cpu.vector_bits()).contains(&register_bits)
}

impl Selector {
    /// The mask register for an access of a `ty`. No lane beyond those of `ty` is on in it.
    fn access_mask(&mut self, mask: Value, ty: MachineType) -> VReg {
        if ty.memory_size() == ty.size() {
            self.reg(mask)
        } else {
            self.exact_mask(mask)
        }
    }

    fn masked_load(&mut self, pointer: Value, mask: Value) -> VReg {
        let ty = self.result_ty();
        let memory = Operand::Memory(self.address(pointer, 0), ty.size());
        if !self.has(Feature::Avx512) {
            let mask = self.operand(mask);
            return self.def(ty.width_variant(VEX_MOVE), ty.size(), [mask, memory]);
        }
        let mask = under(self.access_mask(mask, ty), OffLanes::Zeroed);
        self.def(ty.lane_variant(MOVE), ty.size(), [memory, mask])
    }

    fn masked_store(&mut self, value: Value, pointer: Value, mask: Value) {
        let ty = self.ty(value);
        let memory = Operand::Memory(self.address(pointer, 0), ty.size());
        let value = self.operand(value);
        if !self.has(Feature::Avx512) {
            let mask = self.operand(mask);
            return self.effect(ty.width_variant(VEX_MOVE), [memory, mask, value]);
        }
        let mask = under(self.access_mask(mask, ty), OffLanes::Kept);
        self.effect(ty.lane_variant(MOVE), [memory, value, mask]);
    }

    /// The addresses of the lanes of a `ty`.
    fn lane_addresses(&mut self, base: Value, indices: Value, ty: MachineType) -> Operand {
        let base = past(self.reg(base), 0);
        let address = indexed(base, self.reg(indices), (ty.bits / 8) as u8);
        Operand::Lanes(address, self.ty(indices).size())
    }

    fn gather_lanes(&mut self, base: Value, indices: Value, mask: Value) -> VReg {
        let ty = self.result_ty();
        let opcode = ty.width_variant(self.ty(indices).width_variant(GATHER));
        let addresses = self.lane_addresses(base, indices, ty);
        let zeros = self.def(Zero, ty.size(), []);
        let zeros = Operand::Merged(Reg::Use(zeros.value(), None), ty.size());
        let mask = if self.has(Feature::Avx512) {
            under(self.reg(mask), OffLanes::Kept)
        } else {
            self.operand(mask)
        };
        self.def(opcode, ty.size(), [addresses, zeros, mask])
    }

    fn scatter_lanes(&mut self, value: Value, base: Value, indices: Value, mask: Value) {
        let ty = self.ty(value);
        let opcode = ty.width_variant(self.ty(indices).width_variant(SCATTER));
        let addresses = self.lane_addresses(base, indices, ty);
        let mask = under(self.reg(mask), OffLanes::Kept);
        let value = self.operand(value);
        self.effect(opcode, [addresses, value, mask]);
    }

    /// Clears the zero flag if any lane is on: the one reduction that the legaliser leaves.
    pub(super) fn test_mask(&mut self, mask: Value) {
        let ty = self.ty(mask);
        if ty.is_bit_mask() && ty.lanes >= 8 {
            return self.test_mask_register(mask);
        }
        let (opcode, count) = match ty.bits {
            1 => (Kmovq, ty.lanes),
            8 | 16 => (Pmovmskb, ty.lanes * ty.bits / 8),
            _ => (Movmskps, ty.lanes * ty.bits / 32),
        };
        let size = if opcode == Kmovq {
            Size::Qword
        } else {
            Size::Dword
        };
        let mask = self.operand(mask);
        let bits = read(self.def(opcode, size, [mask]), Size::Dword);
        let defined = if ty.memory_size() == ty.size() {
            bits
        } else {
            Operand::Immediate(low_bits(count) as i64)
        };
        self.effect(Test, [bits, defined]);
    }

    fn test_mask_register(&mut self, mask: Value) {
        let opcode = match self.ty(mask).lanes {
            8 => Kortestb,
            16 => Kortestw,
            32 => Kortestd,
            _ => Kortestq,
        };
        let parts = match self.ir.defined_by::<arith::OrI>(mask) {
            Some(union) if self.is_in_same_loop(mask) => self.operands(union),
            _ => [mask; 2],
        };
        let operands = parts.map(|part| self.operand(part));
        self.effect(opcode, operands);
    }
}
