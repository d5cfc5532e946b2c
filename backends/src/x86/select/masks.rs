//! Masks in the mask registers of AVX-512: compares, logic, and selects. The bits above a mask's
//! lanes are undefined.

use terrace_dialects::arith::{self, IntPredicate};
use terrace_dialects::llvm::abi::Extension;
use terrace_dialects::vector;
use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::{OffLanes, Operand, Reg, Size};
use terrace_ir::prelude::*;

use super::operands::pooled;
use super::{Selector, read};
use crate::machine::{Select, Table, VReg};
use crate::selection_table;
use crate::x86::machine_type::MachineType;

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    arith::CmpI(x, y) as compare if s.gives_bit_mask() => s.compare_lanes(compare.predicate(&s.ir), x, y);
    arith::AndI(x, complement(y)) => s.mask_logic(Kandnq, y, x);
    arith::AndI(complement(x), y) => s.mask_logic(Kandnq, x, y);
    arith::AndI(bit_mask(x), y) => s.mask_logic(Kandq, x, y);
    arith::OrI(bit_mask(x), y) => s.mask_logic(Korq, x, y);
    arith::XOrI(bit_mask(x), y) if s.splat_bits(y) == Some(1) => s.invert_mask(x);
    arith::XOrI(bit_mask(x), y) => s.mask_logic(Kxorq, x, y);
    arith::ExtSI(bit_mask(x)) => s.mask_to_lanes(x);
    arith::ExtUI(bit_mask(x)) => s.mask_to_ones(x);
    vector::Broadcast(x) if s.gives_bit_mask() => s.broadcast_bit(x);
    vector::Shuffle(bit_mask(x), y) as shuffle => s.run_of_mask(x, y, shuffle.mask(&s.ir)[0]);
};

const K: Size = Size::Kmask;
const BLEND: [Opcode; 4] = [Vpblendmb, Vpblendmw, Vpblendmd, Vpblendmq];

/// Puts an instruction under the mask in `register`.
pub(super) fn under(register: VReg, off: OffLanes) -> Operand {
    Operand::Mask(Reg::Use(register.value(), None), off)
}

/// The number whose lowest `count` bits are set, which is at least one.
pub(super) fn low_bits(count: u32) -> u64 {
    u64::MAX >> (u64::BITS - count)
}

/// Whether a shuffle takes neighbouring lanes of its first mask, or joins two of one length.
pub(super) fn is_run_of_lanes(ir: &Ir, shuffle: vector::Shuffle) -> bool {
    let picks = shuffle.mask(ir);
    let first = ir.ty(shuffle.first(ir));
    let start = picks[0];
    let end = start + picks.len() as i64;
    let is_within = start >= 0 && end <= first.lanes() as i64;
    let joins =
        start == 0 && picks.len() == 2 * first.lanes() && ir.ty(shuffle.second(ir)) == first;
    picks.iter().copied().eq(start..end) && (is_within || joins)
}

impl Selector {
    fn gives_bit_mask(&self) -> bool {
        self.result_ty().is_bit_mask()
    }

    /// Matches an operand that is in a mask register.
    fn bit_mask(&self, value: Value) -> Option<Value> {
        self.ty(value).is_bit_mask().then_some(value)
    }

    /// Matches the complement of a mask, and gives that mask.
    fn complement(&self, value: Value) -> Option<Value> {
        let xor = self.ir.defined_by::<arith::XOrI>(self.bit_mask(value)?)?;
        let [mask, flipped] = self.operands(xor);
        (self.splat_bits(flipped) == Some(1)).then_some(mask)
    }

    /// A mask register that holds `bits`.
    pub(super) fn mask_constant(&mut self, bits: u64) -> VReg {
        self.def(Kmovq, K, [pooled(Size::Qword, 64, |_| bits)])
    }

    /// The register of `mask`, with zeros above its lanes.
    pub(super) fn exact_mask(&mut self, mask: Value) -> VReg {
        let register = self.reg(mask);
        let lanes = self.mask_constant(low_bits(self.ty(mask).lanes));
        self.combine(Kandq, K, register, lanes)
    }

    fn mask_logic(&mut self, opcode: Opcode, lhs: Value, rhs: Value) -> VReg {
        let sources = [self.operand(lhs), self.operand(rhs)];
        self.def(opcode, K, sources)
    }

    fn invert_mask(&mut self, mask: Value) -> VReg {
        if let Some(compare) = self.ir.defined_by::<arith::CmpI>(mask)
            && self.ir.only_use(mask).is_some()
            && self.is_in_same_loop(mask)
        {
            let [lhs, rhs] = self.operands(compare);
            return self.compare_lanes(compare.predicate(&self.ir).negated(), lhs, rhs);
        }
        let mask = self.operand(mask);
        self.def(Knotq, K, [mask])
    }

    fn compare_lanes(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> VReg {
        use IntPredicate::*;
        let ty = self.ty(lhs);
        let size = ty.size();
        if self.is_folded(lhs, size) && !self.is_folded(rhs, size) {
            return self.compare_lanes(predicate.swapped(), rhs, lhs);
        }
        if matches!(predicate, Eq | Ne) && self.splat_bits(rhs) == Some(0) {
            return self.test_lanes(predicate, lhs);
        }
        let lhs = self.operand(lhs);
        let rhs = self.lanewise_source(rhs, size);
        let code = match predicate {
            Eq => {
                let opcode = ty.lane_variant([Pcmpeqb, Pcmpeqw, Pcmpeqd, Pcmpeqq]);
                return self.def(opcode, K, [lhs, rhs]);
            }
            Slt | Ult => 1,
            Sle | Ule => 2,
            Ne => 4,
            Sge | Uge => 5,
            Sgt | Ugt => 6,
        };
        let opcode = ty.lane_variant(if predicate.is_signed() {
            [Vpcmpb, Vpcmpw, Vpcmpd, Vpcmpq]
        } else {
            [Vpcmpub, Vpcmpuw, Vpcmpud, Vpcmpuq]
        });
        self.def(opcode, K, [lhs, rhs, Operand::Immediate(code)])
    }

    /// `value == 0` or `value != 0`, together with an `and` that gives `value`.
    fn test_lanes(&mut self, predicate: IntPredicate, value: Value) -> VReg {
        let ty = self.ty(value);
        let opcode = ty.lane_variant(if predicate == IntPredicate::Eq {
            [Vptestnmb, Vptestnmw, Vptestnmd, Vptestnmq]
        } else {
            [Vptestmb, Vptestmw, Vptestmd, Vptestmq]
        });
        let is_private = self.ir.only_use(value).is_some() && self.is_in_same_loop(value);
        let sources = match self.ir.defined_by::<arith::AndI>(value) {
            Some(and) if is_private => {
                let [lhs, rhs] = self.operands(and);
                [self.operand(lhs), self.source(rhs, ty.size())]
            }
            _ => [self.operand(value); 2],
        };
        self.def(opcode, K, sources)
    }

    fn mask_to_lanes(&mut self, mask: Value) -> VReg {
        let ty = self.result_ty();
        let opcode = ty.lane_variant([Vpmovm2b, Vpmovm2w, Vpmovm2d, Vpmovm2q]);
        let mask = self.operand(mask);
        self.def(opcode, ty.size(), [mask])
    }

    fn mask_to_ones(&mut self, mask: Value) -> VReg {
        let ty = self.result_ty();
        let mask = self.reg(mask);
        self.blend_with_zero(ty, mask, pooled(ty.size(), ty.bits, |_| 1))
    }

    fn broadcast_bit(&mut self, bit: Value) -> VReg {
        let bits = self.extended(bit, Extension::Sign, Size::Qword);
        self.def(Kmovq, K, [read(bits, Size::Qword)])
    }

    /// A shuffle that [is a run of lanes](is_run_of_lanes) from `start` on.
    fn run_of_mask(&mut self, first: Value, second: Value, start: i64) -> VReg {
        let lanes = self.ty(first).lanes;
        if self.result_ty().lanes <= lanes {
            let register = self.reg(first);
            return match start {
                0 => register,
                _ => self.with_immediate(Kshiftrq, K, register, start),
            };
        }
        let opcode = match lanes {
            8 => Kunpckbw,
            16 => Kunpckwd,
            32 => Kunpckdq,
            _ => {
                let low = self.exact_mask(first);
                let high = self.reg(second);
                let high = self.with_immediate(Kshiftlq, K, high, lanes);
                return self.combine(Korq, K, low, high);
            }
        };
        self.mask_logic(opcode, second, first)
    }

    pub(super) fn select_by_mask(&mut self, mask: Value, if_true: Value, if_false: Value) -> VReg {
        let ty = self.result_ty();
        let mask = self.reg(mask);
        let if_true = self.lanewise_source(if_true, ty.size());
        if self.splat_bits(if_false) == Some(0) {
            return self.blend_with_zero(ty, mask, if_true);
        }
        let sources = [self.operand(if_false), if_true, under(mask, OffLanes::Kept)];
        self.def(ty.lane_variant(BLEND), ty.size(), sources)
    }

    fn blend_with_zero(&mut self, ty: MachineType, mask: VReg, if_set: Operand) -> VReg {
        // The instruction waits for its first source, though it takes no lane of it.
        let unused = match if_set {
            Operand::Reg(..) => if_set,
            _ => read(self.def(Zero, ty.size(), []), ty.size()),
        };
        let sources = [unused, if_set, under(mask, OffLanes::Zeroed)];
        self.def(ty.lane_variant(BLEND), ty.size(), sources)
    }
}
