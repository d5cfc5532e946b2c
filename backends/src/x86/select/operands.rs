//! Gets values as registers, immediates or memory.
//!
//! Constants are made anew for each use, so they never take a register for long. Making zero
//! changes the flags, so a rule gets all its registers before it compares.

use terrace_dialects::llvm::abi::Extension::{self, Sign};
use terrace_dialects::x86::{Address, Base, Opcode, Operand, Size};
use terrace_dialects::{arith, cfg, llvm, vector};
use terrace_ir::prelude::*;

use super::{Feature, Selector, read};
use crate::machine::{Select, VReg};

/// The address of a read-only `size` bytes, with `lane(n)` in lane `n` of `bits` bits.
fn pool_address(size: Size, bits: u32, lane: impl Fn(usize) -> u64) -> Address {
    let lanes_per_word = (64 / bits) as usize;
    let mask = u64::MAX >> (64 - bits);
    let mut words = vec![0; size.bytes().div_ceil(8) as usize];
    for position in 0..words.len() * lanes_per_word {
        let shift = (position % lanes_per_word) as u32 * bits;
        words[position / lanes_per_word] |= (lane(position) & mask) << shift;
    }
    Address::new(Base::Constant(Attr::dense_array(Type::i64(), words)), 0)
}

/// Those bytes as an operand.
pub(super) fn pooled(size: Size, bits: u32, lane: impl Fn(usize) -> u64) -> Operand {
    Operand::Memory(pool_address(size, bits, lane), size)
}

/// The bits of each lane of a constant. Scalar integers are sign-extended, and undefined is zero.
#[derive(Clone, Copy)]
enum Constant {
    Splat(u64),
    Lanes(&'static terrace_ir::Elements),
}

impl Constant {
    fn lane(self, lane: usize) -> u64 {
        match self {
            Self::Splat(bits) => bits,
            Self::Lanes(lanes) => lanes.get(lane % lanes.stored().len()),
        }
    }
}

impl Selector {
    fn constant_lanes(&self, value: Value) -> Option<Constant> {
        let op = self.ir.defining_op(value)?;
        if let Some(broadcast) = self.ir.cast::<vector::Broadcast>(op) {
            return self.constant_lanes(broadcast.source(&self.ir));
        }
        if !self.ir.operands(op).is_empty() {
            return None;
        }
        let attr = match self.ir.cast::<arith::Constant>(op) {
            Some(constant) => constant.value(&self.ir),
            None if self.ir.is::<cfg::Undef>(op) || self.ir.is::<llvm::Undef>(op) => {
                return Some(Constant::Splat(0));
            }
            None => self.ir.constant(value)?,
        };
        Some(match attr.kind() {
            AttrKind::Int(number, _) => Constant::Splat(*number as u64),
            AttrKind::Float(number) => Constant::Splat(number.bits()),
            AttrKind::Dense(lanes) => lanes
                .splat()
                .map_or(Constant::Lanes(lanes), Constant::Splat),
            _ => return None,
        })
    }

    pub(super) fn is_constant(&self, value: Value) -> bool {
        self.constant_lanes(value).is_some()
    }

    /// The bits that a constant has in every lane.
    pub(super) fn splat_bits(&self, value: Value) -> Option<u64> {
        match self.constant_lanes(value)? {
            Constant::Splat(bits) => Some(bits & u64::MAX >> (64 - self.ty(value).bits)),
            Constant::Lanes(_) => None,
        }
    }

    /// The value of a scalar integer constant, sign-extended.
    pub(super) fn integer(&self, value: Value) -> Option<i64> {
        match self.constant_lanes(value)? {
            Constant::Splat(bits) if self.ty(value).is_integer() => Some(bits as i64),
            _ => None,
        }
    }

    pub(super) fn immediate(&self, value: Value) -> Option<i32> {
        self.integer(value)?.try_into().ok()
    }

    /// Makes a constant, or the address of a buffer in the frame, in a new register.
    pub(super) fn rematerialize(&mut self, value: Value) -> Option<VReg> {
        let ty = self.ty(value);
        Some(match self.constant_lanes(value) {
            Some(Constant::Splat(bits)) if ty.is_integer() => self.number(bits as i64, ty.size()),
            Some(constant) if ty.is_bit_mask() => {
                let bit = |lane: u32| (constant.lane(lane as usize) & 1) << lane;
                self.mask_constant((0..ty.lanes).map(bit).sum())
            }
            Some(Constant::Splat(0)) => self.def(Opcode::Zero, ty.size(), []),
            Some(constant) => {
                let address = pool_address(ty.memory_size(), ty.bits, |lane| constant.lane(lane));
                self.load_from(ty, address)
            }
            None => self.lea(Size::Qword, self.buffer_address(value)?),
        })
    }

    /// The register that holds `value`, as an operand of its natural size.
    pub(super) fn operand(&mut self, value: Value) -> Operand {
        read(self.reg(value), self.ty(value).size())
    }

    /// A register whose low `size` is `number`.
    pub(super) fn number(&mut self, number: i64, size: Size) -> VReg {
        if number == 0 {
            self.def(Opcode::Zero, Size::Dword, [])
        } else if size < Size::Qword || u32::try_from(number).is_ok() {
            // Writing the low half clears the rest.
            let low = Operand::Immediate((number as i32).into());
            self.def(Opcode::Mov, Size::Dword, [low])
        } else {
            self.def(Opcode::Mov, Size::Qword, [Operand::Immediate(number)])
        }
    }

    /// `value` as `size` bytes of memory if that saves an instruction, and otherwise in a register.
    pub(super) fn source(&mut self, value: Value, size: Size) -> Operand {
        let ty = self.ty(value);
        if let Some(load) = self.foldable_load(value, size) {
            let address = self.address(load.pointer(&self.ir), load.offset(&self.ir));
            self.folded_load = Some(load.into());
            Operand::Memory(address, size)
        } else if ty.is_integer() {
            read(self.reg(value), size)
        } else if let Some(constant) = self.constant_lanes(value) {
            pooled(size, ty.bits, |lane| constant.lane(lane))
        } else {
            self.operand(value)
        }
    }

    /// Like [`source`](Self::source), for an instruction that takes an immediate too.
    pub(super) fn source_or_immediate(&mut self, value: Value, size: Size) -> Operand {
        match self.immediate(value) {
            Some(number) => Operand::Immediate(number.into()),
            None => self.source(value, size),
        }
    }

    /// The load of `size` bytes that gives `value`, if the present op can do it instead.
    pub(super) fn foldable_load(&self, value: Value, size: Size) -> Option<cfg::Load> {
        let ty = self.ty(value);
        // Without AVX, an instruction faults on a vector that is not aligned.
        let may_fault = size >= Size::Xmmword && !self.has(Feature::Avx2);
        if may_fault || !ty.fills_memory() || ty.memory_size() != size {
            return None;
        }
        self.sinkable_load(value)
    }

    /// Whether [`source`](Self::source) would need no register.
    pub(super) fn is_folded(&self, value: Value, size: Size) -> bool {
        self.is_constant(value)
            || self.foldable_load(value, size).is_some()
            || self.broadcast_load(value).is_some()
    }

    /// The load of the number in all lanes of `value`, if the present op can do both instead.
    fn broadcast_load(&self, value: Value) -> Option<cfg::Load> {
        let broadcast = self.ir.defined_by::<vector::Broadcast>(value)?;
        let is_embeddable = self.has(Feature::Avx512) && self.ty(value).bits >= 32;
        if !is_embeddable || self.ir.only_use(value).is_none() {
            return None;
        }
        self.sinkable_load(broadcast.source(&self.ir))
    }

    /// Like [`source`](Self::source), for an instruction that works lane by lane on lanes of the
    /// width of `value`'s. With AVX-512 each of those can broadcast a number from memory.
    pub(super) fn lanewise_source(&mut self, value: Value, size: Size) -> Operand {
        let Some(load) = self.broadcast_load(value) else {
            return self.source(value, size);
        };
        let address = self.address(load.pointer(&self.ir), load.offset(&self.ir));
        self.folded_load = Some(load.into());
        Operand::Broadcast(address, Size::holding(self.ty(value).bits))
    }

    /// Orders commutative operands: first the one to overwrite, last the one that needs no
    /// register.
    pub(super) fn commuted(&self, lhs: Value, rhs: Value, size: Size) -> [Value; 2] {
        let rank = |value| {
            // An accumulator, which is a block argument, is best left in its register.
            let is_computed = self.ir.defining_op(value).is_some();
            [
                self.is_constant(value),
                self.is_folded(value, size),
                !self.dies(value),
                is_computed,
            ]
        };
        if rank(lhs) > rank(rhs) {
            [rhs, lhs]
        } else {
            [lhs, rhs]
        }
    }

    /// An integer in a register whose low `size` is its value, read as signed or not.
    pub(super) fn extended(&mut self, value: Value, extension: Extension, size: Size) -> VReg {
        let ty = self.ty(value);
        if let Some(mut number) = self.integer(value) {
            if extension != Sign {
                number = Int::new(number, ty.bits).unsigned() as i64;
            }
            return self.number(number, size);
        }
        let is_compare = |op| ops![arith::CmpI, arith::CmpF].contains(&self.ir.kind(op));
        let is_zero_or_one = self.ir.defining_op(value).is_some_and(is_compare);
        if ty.bits >= size.bytes() * 8 || is_zero_or_one && extension != Sign {
            return self.reg(value);
        }
        let source = if ty.fills_memory() {
            self.source(value, ty.memory_size())
        } else {
            read(self.reg(value), size)
        };
        match (ty.bits, extension) {
            (8 | 16, Sign) => self.def(Opcode::Movsx, size, [source]),
            (8 | 16, Extension::Zero) => self.def(Opcode::Movzx, Size::Dword, [source]),
            (32, Sign) => self.def(Opcode::Movsxd, Size::Qword, [source]),
            (32, Extension::Zero) => self.def(Opcode::Mov, Size::Dword, [source]),
            (..32, Extension::Zero) => {
                let mask = Operand::Immediate((1 << ty.bits) - 1);
                self.def(Opcode::And, size, [source, mask])
            }
            _ => {
                let unused = Operand::Immediate((size.bytes() * 8 - ty.bits).into());
                let raised = self.def(Opcode::Shl, size, [source, unused]);
                let lower = if extension == Sign {
                    Opcode::Sar
                } else {
                    Opcode::Shr
                };
                self.def(lower, size, [read(raised, size), unused])
            }
        }
    }

    /// Copies the low `size` of a general-purpose register into a vector register.
    pub(super) fn move_to_vector(&mut self, register: VReg, size: Size) -> VReg {
        let size = size.max(Size::Dword);
        self.def(
            move_between_files(size),
            Size::Xmmword,
            [read(register, size)],
        )
    }

    /// Copies the low `size` of a vector register into a general-purpose register.
    pub(super) fn move_to_general(&mut self, register: VReg, size: Size) -> VReg {
        let size = size.max(Size::Dword);
        self.def(
            move_between_files(size),
            size,
            [read(register, Size::Xmmword)],
        )
    }
}

fn move_between_files(size: Size) -> Opcode {
    match size {
        Size::Qword => Opcode::Movq,
        _ => Opcode::Movd,
    }
}
