//! How values sit in registers.

use terrace_dialects::x86::{Opcode, Size};
use terrace_ir::prelude::*;

use super::Cpu;
use crate::machine::{MAX_LANES, scalar_bits};

/// The `ss`, `sd`, `ps` and `pd` variants of an instruction.
pub(super) type FloatOpcodes = [Opcode; 4];

/// The lanes of a value. They fill the low end of a register, and the bits above them are
/// undefined.
///
/// A vector of `i1` is a mask. With AVX-512 it has a bit for each lane in a mask register.
/// Otherwise its lanes are all ones or all zeros, and as wide as those that were compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct MachineType {
    /// The width of one lane.
    pub bits: u32,
    pub lanes: u32,
    pub is_float: bool,
}

impl MachineType {
    /// That of `ty`, if x86 can compute with its lanes. A vector may still be too long to fit.
    pub(crate) fn of(ty: Type) -> Option<Self> {
        if ty.lanes() > MAX_LANES {
            return None;
        }
        let element = ty.as_vector().map_or(ty, |vector| vector.element);
        Some(Self {
            bits: scalar_bits(element, 64)?,
            lanes: ty.lanes() as u32,
            is_float: element.is_float(),
        })
    }

    pub(crate) fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// Whether it lives in a general-purpose register.
    pub(crate) fn is_integer(self) -> bool {
        !self.is_float && !self.is_vector()
    }

    /// Whether it lives in a mask register.
    pub(crate) fn is_bit_mask(self) -> bool {
        self.is_vector() && self.bits == 1
    }

    /// Whether it is a vector that one register holds.
    pub(crate) fn fits(self, cpu: Cpu) -> bool {
        let has_lanes = self.bits >= 8
            && self.bits.is_power_of_two()
            && self.is_vector()
            && self.lanes.is_power_of_two();
        has_lanes && (32..=cpu.vector_bits()).contains(&self.bits.saturating_mul(self.lanes))
    }

    /// The same with half as many lanes.
    pub(crate) fn half(mut self) -> Self {
        self.lanes /= 2;
        self
    }

    /// Whether its bits fill its [`memory_size`](Self::memory_size).
    pub(crate) fn fills_memory(self) -> bool {
        self.bits * self.lanes == self.memory_size().bytes() * 8
    }

    pub(crate) fn memory_size(self) -> Size {
        Size::holding(self.bits * self.lanes)
    }

    /// The part of a register that instructions on it write.
    pub(crate) fn size(self) -> Size {
        if self.is_bit_mask() {
            return Size::Kmask;
        }
        self.memory_size().max(if self.is_integer() {
            Size::Dword
        } else {
            Size::Xmmword
        })
    }

    /// Picks among the variants for lanes of up to 32 bits and of 64.
    pub(crate) fn width_variant<T: Copy>(self, variants: [T; 2]) -> T {
        variants[usize::from(self.bits == 64)]
    }

    pub(crate) fn float_variant(self, variants: FloatOpcodes) -> Opcode {
        variants[2 * usize::from(self.is_vector()) + usize::from(self.bits == 64)]
    }

    /// Picks among the variants for lanes of 8, 16, 32 and 64 bits.
    pub(crate) fn lane_variant<T: Copy>(self, variants: [T; 4]) -> T {
        variants[Size::holding(self.bits) as usize]
    }
}
