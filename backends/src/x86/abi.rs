//! The System V calling convention.

use terrace_dialects::x86::{Class, Opcode, Register};

use super::{Cpu, Feature};
use crate::machine::Abi;

const fn xmm(number: u8) -> Register {
    Register::new(Class::Xmm, number)
}

/// A gather or scatter clears its mask as it goes, so it works on a copy in one of these.
pub(super) const GATHER_MASK: Register = Register::new(Class::Kmask, 7);
pub(super) const VEX_GATHER_MASK: Register = xmm(15);

#[rustfmt::skip]
pub(super) const SYSTEM_V: Abi<Register> = Abi {
    word_bytes: 8,
    stack_alignment: 16,
    integer_arguments:
        &[Register::RDI, Register::RSI, Register::RDX, Register::RCX, Register::R8, Register::R9],
    vector_arguments: &[xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6), xmm(7)],
    integer_results: &[Register::RAX, Register::RDX],
    vector_results: &[xmm(0), xmm(1)],
    returns_buffer_address: true,
    callee_saved:
        &[Register::RBX, Register::RBP, Register::R12, Register::R13, Register::R14, Register::R15],
};

pub(super) fn caller_saved(class: Class) -> impl Iterator<Item = Register> {
    class
        .registers()
        .filter(|register| *register != Register::RSP && !SYSTEM_V.callee_saved.contains(register))
}

/// The registers that an instruction other than a call overwrites without naming them.
pub(super) fn scratch_registers(opcode: Opcode, cpu: Cpu) -> &'static [Register] {
    match opcode {
        Opcode::Switch => &[Register::R10, Register::R11],
        Opcode::Grow => &[Register::R11],
        _ if !opcode.is_indexed_access() => &[],
        _ if cpu.has(Feature::Avx512) => &[GATHER_MASK],
        _ => &[VEX_GATHER_MASK],
    }
}
