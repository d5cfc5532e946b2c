//! Moves numbers into and out of the lanes of vectors.

use terrace_dialects::x86::Opcode::*;
use terrace_dialects::x86::{Operand, Size};
use terrace_dialects::{MixedIndex, cfg, vector};
use terrace_ir::prelude::*;

use super::shuffle::{BLOCK, Mask, Pick};
use super::{Feature, Selector, read};
use crate::machine::{Select, Table, VReg};
use crate::selection_table;

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    vector::Broadcast(x) => s.broadcast(x);
    vector::FromElements(..) => s.assemble_vector();
    vector::Extract(x) as extract => s.extract(x, lane_at(extract.position(&s.ir)));
    vector::Insert(x, into) as insert => s.insert(x, into, lane_at(insert.position(&s.ir)));
    cfg::Store(inner_lane((source, lane)), _) as store => s.store_lane(store, source, lane);
};

const XMM: Size = Size::Xmmword;

/// Any lane does for an undefined one.
fn lane_at(position: MixedIndex) -> usize {
    position.as_static().map_or(0, |lane| lane.max(0) as usize)
}

impl Selector {
    fn lane_bytes(&self, value: Value) -> usize {
        self.ty(value).bits as usize / 8
    }

    fn in_lowest_lane(&mut self, number: Value) -> VReg {
        let ty = self.ty(number);
        let size = ty.memory_size();
        if !ty.is_integer() {
            return self.reg(number);
        }
        if size >= Size::Dword && self.foldable_load(number, size).is_some() {
            let memory = self.source(number, size);
            return self.def(ty.width_variant([Movss, Movsd]), XMM, [memory]);
        }
        let register = self.reg(number);
        self.move_to_vector(register, size)
    }

    /// `number` in each lane of the present op's result.
    fn broadcast(&mut self, number: Value) -> VReg {
        let ty = self.result_ty();
        if self.has(Feature::Avx2) {
            let opcode = match (ty.is_float, ty.bits, ty.size()) {
                (true, 32, _) => Vbroadcastss,
                (true, _, XMM) => Vmovddup,
                (true, ..) => Vbroadcastsd,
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
        for bytes in [1, 2].into_iter().filter(|&it| it * 8 >= ty.bits as usize) {
            register = self.concatenate(register, register, bytes);
        }
        self.with_immediate(Pshufd, XMM, register, ty.width_variant([0, 0b01_00_01_00]))
    }

    fn assemble_vector(&mut self) -> VReg {
        let numbers = self.ir.operands(self.op()).to_vec();
        self.assemble(&numbers)
    }

    fn assemble(&mut self, numbers: &[Value]) -> VReg {
        let bytes = numbers.len() * self.lane_bytes(numbers[0]);
        if numbers.len() == 1 || bytes <= BLOCK && self.has(Feature::Sse41) {
            let mut register = self.in_lowest_lane(numbers[0]);
            for (lane, &number) in numbers.iter().enumerate().skip(1) {
                register = self.append(register, lane, number);
            }
            return register;
        }
        let (low, high) = numbers.split_at(numbers.len() / 2);
        let low = self.assemble(low);
        let high = self.assemble(high);
        self.concatenate(low, high, bytes / 2)
    }

    /// Puts `number` in a `lane` of the lowest block, straight from memory if it is loaded. The
    /// lanes below that stay.
    fn append(&mut self, register: VReg, lane: usize, number: Value) -> VReg {
        let ty = self.ty(number);
        let size = ty.memory_size();
        let source = match self.foldable_load(number, size) {
            Some(_) => self.source(number, size),
            None => self.operand(number),
        };
        let is_memory = matches!(source, Operand::Memory(..));
        let (opcode, immediate) = match (ty.is_float, ty.bits) {
            (true, 32) => (Insertps, Some(lane << 4)),
            (true, _) if is_memory => (Movhps, None),
            (true, _) => (Punpcklqdq, None),
            _ => (
                ty.lane_variant([Pinsrb, Pinsrw, Pinsrd, Pinsrq]),
                Some(lane),
            ),
        };
        let mut operands = vec![read(register, XMM), source];
        operands.extend(immediate.map(|it| Operand::Immediate(it as i64)));
        self.def(opcode, XMM, operands)
    }

    /// The low `bytes` of one register, followed by those of another.
    fn concatenate(&mut self, low: VReg, high: VReg, bytes: usize) -> VReg {
        let size = Size::holding(bytes as u32 * 16).max(XMM);
        let mask = Mask::of_lanes(size, bytes, &[Pick::Of(0, 0), Pick::Of(1, 0)]);
        self.shuffle_registers(&mask, &[low, high])
    }

    /// The block of `source` that has a `lane`, and the position of that lane in it.
    fn block_with(&mut self, source: Value, lane: usize) -> (VReg, usize) {
        let lanes = BLOCK / self.lane_bytes(source);
        let mask = Mask::of_lanes(self.ty(source).size(), BLOCK, &[Pick::Of(0, lane / lanes)]);
        let register = self.reg(source);
        (self.shuffle_registers(&mask, &[register]), lane % lanes)
    }

    fn extract(&mut self, source: Value, lane: usize) -> VReg {
        let ty = self.result_ty();
        let (block, lane) = self.block_with(source, lane);
        if ty.is_integer() && lane > 0 && self.has(Feature::Sse41) {
            let opcode = ty.lane_variant([Pextrb, Pextrw, Pextrd, Pextrq]);
            let operands = [read(block, XMM), Operand::Immediate(lane as i64)];
            return self.def(opcode, ty.size(), operands);
        }
        let mask = Mask::of_lanes(XMM, self.lane_bytes(source), &[Pick::Of(0, lane)]);
        let lowered = self.shuffle_registers(&mask, &[block]);
        if ty.is_integer() {
            self.move_to_general(lowered, ty.memory_size())
        } else {
            lowered
        }
    }

    /// Matches a lane that is extracted for the present op alone, unless a plain move stores it.
    fn inner_lane(&self, number: Value) -> Option<(Value, usize)> {
        let extract = self.ir.defined_by::<vector::Extract>(number)?;
        let lane = lane_at(extract.position(&self.ir));
        let starts_block = (lane * self.lane_bytes(number)).is_multiple_of(BLOCK);
        let is_moved = starts_block && self.ty(number).is_float;
        let is_private = self.ir.only_use(number).is_some() && self.is_in_same_loop(number);
        (self.has(Feature::Sse41) && is_private && !is_moved)
            .then(|| (extract.source(&self.ir), lane))
    }

    fn store_lane(&mut self, store: cfg::Store, source: Value, lane: usize) {
        let ty = self.ty(source);
        let (block, lane) = self.block_with(source, lane);
        let address = self.address(store.pointer(&self.ir), store.offset(&self.ir));
        let operands = [
            Operand::Memory(address, Size::holding(ty.bits)),
            read(block, XMM),
            Operand::Immediate(lane as i64),
        ];
        self.effect(ty.lane_variant([Pextrb, Pextrw, Pextrd, Pextrq]), operands);
    }

    fn insert(&mut self, number: Value, into: Value, position: usize) -> VReg {
        let ty = self.result_ty();
        let sources = [self.reg(into), self.broadcast(number)];
        let pick = |lane| Pick::Of(usize::from(lane == position), lane);
        let picks: Vec<Pick> = (0..ty.lanes as usize).map(pick).collect();
        let mask = Mask::of_lanes(ty.size(), self.lane_bytes(into), &picks);
        self.shuffle_registers(&mask, &sources)
    }
}
