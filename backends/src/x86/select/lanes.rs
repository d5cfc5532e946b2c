//! Makes vectors of numbers, and moves lanes about.

use terrace_dialects::x86::Opcode::*;
use terrace_dialects::x86::{Operand, Size};
use terrace_dialects::{MixedIndex, vector};
use terrace_ir::prelude::*;

use super::operands::pooled;
use super::{Feature, Selector, read};
use crate::machine::{Select, Table, VReg};
use crate::selection_table;
use crate::x86::machine_type::MachineType;

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    vector::Broadcast(x) => s.broadcast(x);
    vector::FromElements(..) => s.assemble_vector();
    vector::Extract(x) as extract => s.extract(x, lane_at(extract.position(&s.ir)));
    vector::Insert(x, into) as insert => s.insert(x, into, lane_at(insert.position(&s.ir)));
    vector::Shuffle(x, y) as shuffle => s.shuffle(x, y, &shuffle.mask(&s.ir));
};

/// Most shuffles work within each part of this many bits.
const HALF_BITS: u32 = 128;
const XMM: Size = Size::Xmmword;
const YMM: Size = Size::Ymmword;
const ZMM: Size = Size::Zmmword;

/// Any lane does for an undefined one.
fn lane_at(position: MixedIndex) -> u32 {
    position.as_static().map_or(0, |lane| lane.max(0) as u32)
}

/// Where a lane of a shuffle comes from.
#[derive(Clone, Copy)]
struct Pick {
    source: Value,
    lane: u32,
}

/// Whether the lanes are neighbours in one source, from a multiple of their number.
fn is_aligned_run(picks: &[Pick]) -> bool {
    let first = picks[0];
    let follows = |(pick, lane): (&Pick, u32)| pick.source == first.source && pick.lane == lane;
    first.lane.is_multiple_of(picks.len() as u32) && picks.iter().zip(first.lane..).all(follows)
}

impl Selector {
    fn in_lowest_lane(&mut self, number: Value) -> VReg {
        let ty = self.ty(number);
        let register = self.reg(number);
        if ty.is_integer() {
            self.move_to_vector(register, ty.memory_size())
        } else {
            register
        }
    }

    /// `number` in each lane of the present op's result.
    fn broadcast(&mut self, number: Value) -> VReg {
        let ty = self.result_ty();
        if self.has(Feature::Avx2) {
            let opcode = match (ty.is_float, ty.bits, ty.size()) {
                (true, 32, _) => Vbroadcastss,
                (true, _, YMM | ZMM) => Vbroadcastsd,
                (true, ..) => Vmovddup,
                _ => ty.lane_variant([Vpbroadcastb, Vpbroadcastw, Vpbroadcastd, Vpbroadcastq]),
            };
            let lane_size = Size::holding(ty.bits);
            let source = match self.foldable_load(number, lane_size) {
                Some(_) => self.source(number, lane_size),
                None => read(self.in_lowest_lane(number), XMM),
            };
            return self.def(opcode, ty.size(), [source]);
        }
        let mut register = self.in_lowest_lane(number);
        for bits in [8, 16].into_iter().filter(|&bits| bits >= ty.bits) {
            register = self.concatenate(register, register, bits);
        }
        self.with_immediate(Pshufd, XMM, register, ty.width_variant([0, 0b01_00_01_00]))
    }

    fn assemble_vector(&mut self) -> VReg {
        let numbers = self.ir.operands(self.op()).to_vec();
        let lanes: Vec<VReg> = numbers.iter().map(|&it| self.in_lowest_lane(it)).collect();
        self.gather(&lanes, self.result_ty().bits)
    }

    fn extract(&mut self, source: Value, lane: u32) -> VReg {
        let ty = self.result_ty();
        let source = self.reg(source);
        let lowered = self.move_down(source, lane * ty.bits);
        if ty.is_integer() {
            self.move_to_general(lowered, ty.memory_size())
        } else {
            lowered
        }
    }

    fn insert(&mut self, number: Value, into: Value, position: u32) -> VReg {
        let new = self.broadcast(number);
        let old = self.reg(into);
        self.mix(self.result_ty(), new, old, |lane| lane == position as usize)
    }

    pub(super) fn upper_half(&mut self, register: VReg, size: Size) -> VReg {
        let (opcode, half) = match size {
            ZMM => (Vextracti64x4, YMM),
            _ => (Vextracti128, XMM),
        };
        self.def(opcode, half, [read(register, size), Operand::Immediate(1)])
    }

    /// Moves what starts at bit `start` to the bottom, as far as its 128-bit half goes.
    fn move_down(&mut self, mut register: VReg, start: u32) -> VReg {
        if start >= 2 * HALF_BITS {
            register = self.upper_half(register, ZMM);
        }
        if start % (2 * HALF_BITS) >= HALF_BITS {
            register = self.upper_half(register, YMM);
        }
        match start % HALF_BITS {
            0 => register,
            // This one needs no copy of its source.
            start if start.is_multiple_of(32) => {
                self.with_immediate(Pshufd, XMM, register, 0b11_10_01_00 >> (start / 16))
            }
            start => self.with_immediate(Psrldq, XMM, register, start / 8),
        }
    }

    /// The low `bits` of one register, followed by those of another.
    pub(super) fn concatenate(&mut self, low: VReg, high: VReg, bits: u32) -> VReg {
        let interleave = match bits {
            8 => Punpcklbw,
            16 => Punpcklwd,
            32 => Punpckldq,
            64 => Punpcklqdq,
            256 => {
                let sources = [read(low, ZMM), read(high, YMM), Operand::Immediate(1)];
                return self.def(Vinserti64x4, ZMM, sources);
            }
            _ => {
                let sources = [read(low, YMM), read(high, XMM), Operand::Immediate(1)];
                return self.def(Vinserti128, YMM, sources);
            }
        };
        self.combine(interleave, XMM, low, high)
    }

    /// The vector of the lowest lane of each register.
    fn gather(&mut self, lanes: &[VReg], bits: u32) -> VReg {
        if let [only] = *lanes {
            return only;
        }
        let half = lanes.len() / 2;
        let low = self.gather(&lanes[..half], bits);
        let high = self.gather(&lanes[half..], bits);
        self.concatenate(low, high, half as u32 * bits)
    }

    /// The lanes of the first register that `takes_first` names, and otherwise those of the second.
    fn mix(
        &mut self,
        ty: MachineType,
        first: VReg,
        second: VReg,
        takes_first: impl Fn(usize) -> bool,
    ) -> VReg {
        let size = ty.size();
        if size == ZMM {
            let taken = (0..ty.lanes).filter(|&lane| takes_first(lane as usize));
            let mask = self.mask_constant(taken.map(|lane| 1_u64 << lane).sum());
            return self.blend_by_mask(ty, mask, first, second);
        }
        if self.has(Feature::Avx2) && ty.bits >= 32 {
            let is_taken = |dword: &u32| takes_first((dword * 32 / ty.bits) as usize);
            let taken = (0..size.bytes() / 4).filter(is_taken);
            let picks = Operand::Immediate(taken.map(|dword| 1 << dword).sum());
            return self.def(
                Vpblendd,
                size,
                [read(second, size), read(first, size), picks],
            );
        }
        let ones_if_taken = |lane| if takes_first(lane) { u64::MAX } else { 0 };
        let mask = self.def(Movups, size, [pooled(size, ty.bits, ones_if_taken)]);
        self.blend(ty, mask, first, second)
    }

    fn shuffle(&mut self, first: Value, second: Value, mask: &[i64]) -> VReg {
        let first_lanes = self.ty(first).lanes;
        let mut picks = Vec::new();
        for &position in mask {
            let position = position.max(0) as u32;
            let (source, lane) = match position.checked_sub(first_lanes) {
                None => (first, position),
                Some(lane) => (second, lane),
            };
            picks.push(Pick { source, lane });
        }
        self.pick_lanes(&picks, self.result_ty())
    }

    /// The vector of the given lanes of at most two values.
    fn pick_lanes(&mut self, picks: &[Pick], ty: MachineType) -> VReg {
        let first = picks[0].source;
        if is_aligned_run(picks) {
            let register = self.reg(first);
            return self.move_down(register, picks[0].lane * ty.bits);
        }
        let (low, high) = picks.split_at(picks.len() / 2);
        if ty.bits < 32 || is_aligned_run(low) && is_aligned_run(high) {
            let half = ty.half();
            let low = self.pick_lanes(low, half);
            let high = self.pick_lanes(high, half);
            return self.concatenate(low, high, half.lanes * ty.bits);
        }
        let of_first = self.permute(first, picks, ty);
        let Some(other) = picks.iter().find(|pick| pick.source != first) else {
            return of_first;
        };
        let of_other = self.permute(other.source, picks, ty);
        let takes_first = |lane| picks.get(lane).is_some_and(|it: &Pick| it.source == first);
        self.mix(ty, of_first, of_other, takes_first)
    }

    /// Puts lanes of at least 32 bits where `picks` wants them, as if all were of `source`.
    fn permute(&mut self, source: Value, picks: &[Pick], ty: MachineType) -> VReg {
        let register = self.reg(source);
        let dwords_per_lane = ty.bits as usize / 32;
        let source_dword = |at: usize| match picks.get(at / dwords_per_lane) {
            Some(pick) => pick.lane as usize * dwords_per_lane + at % dwords_per_lane,
            None => 0,
        };
        let size = ty.size().max(self.ty(source).size());
        if size == XMM {
            let order: usize = (0..4).map(|at| (source_dword(at) % 4) << (2 * at)).sum();
            return self.with_immediate(Pshufd, XMM, register, order as i64);
        }
        let order = self.def(
            Movups,
            size,
            [pooled(size, 32, |at| source_dword(at) as u64)],
        );
        self.combine(Vpermd, size, order, register)
    }
}
