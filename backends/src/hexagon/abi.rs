//! The C calling convention.

use std::ops::Range;

use terrace_dialects::hexagon::Register;

use crate::machine::Abi;

pub(super) const CALLEE_SAVED: Range<u8> = 16..28;
/// Kept from the allocator, since a predicate gets to the stack only through a general register.
pub(super) const SCRATCH: Register = Register::general(28);
/// Where a system call takes its number.
pub(super) const SYSTEM_CALL_NUMBER: Register = Register::general(6);

/// `N` general registers in a row.
const fn registers_from<const N: usize>(first: u8) -> [Register; N] {
    let mut registers = [SCRATCH; N];
    let mut position = 0;
    while position < N {
        registers[position] = Register::general(first + position as u8);
        position += 1;
    }
    registers
}

pub(super) const ABI: Abi<Register> = Abi {
    word_bytes: 4,
    stack_alignment: 8,
    integer_arguments: &registers_from::<6>(0),
    vector_arguments: &[],
    integer_results: &registers_from::<2>(0),
    vector_results: &[],
    returns_buffer_address: false,
    callee_saved: &registers_from::<12>(CALLEE_SAVED.start),
};

/// The registers that a call destroys.
pub(super) fn caller_saved() -> impl Iterator<Item = Register> {
    (0..CALLEE_SAVED.start)
        .map(Register::general)
        .chain([SCRATCH])
        .chain((0..4).map(Register::predicate))
}
