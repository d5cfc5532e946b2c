//! Register renaming within one block, which frees its lines from anti-dependences.
//!
//! ```text
//! r0 = memw(r4);  r1 += r0;  r0 = memw(r5);  r2 += r0
//!   =>  r3 = memw(r4);  r1 += r3;  r0 = memw(r5);  r2 += r0
//! ```

use terrace_dialects::hexagon::{Class, Register, Role};

use crate::hexagon::abi::{SCRATCH, caller_saved};
use crate::hexagon::code::{CodeBlock, Line, Registers, mask};

/// Gives a register of its own to each value that lives within the block and shares one, as far as
/// some are free.
pub(super) fn rename_registers(block: &mut CodeBlock, live_out: Registers, reserved: Registers) {
    let taken = reserved | mentioned(&block.lines);
    let mut free: Vec<Register> = caller_saved()
        .filter(|&it| it != SCRATCH && taken & mask(it, Class::Word) == 0)
        .collect();
    for first in 0..block.lines.len() {
        let Some((old, last)) = live_range_from(block, live_out, first) else {
            continue;
        };
        let mut outside = block.lines[..first].iter().chain(&block.lines[last + 1..]);
        let is_shared = outside.any(|line| line.writes() & mask(old, Class::Word) != 0)
            || overwrites(&block.lines[last], old);
        let is_like_old = |new: &Register| new.is_predicate() == old.is_predicate();
        if is_shared && let Some(found) = free.iter().position(is_like_old) {
            rename(&mut block.lines[first..=last], old, free.remove(found));
        }
    }
}

/// The registers that `lines` read or write.
pub(super) fn mentioned(lines: &[Line]) -> Registers {
    lines
        .iter()
        .fold(0, |all, line| all | line.reads() | line.writes())
}

/// Moves to `new` the value that the first of `lines` writes to `old`, and that the last reads.
fn rename(lines: &mut [Line], old: Register, new: Register) {
    for (position, line) in lines.iter_mut().enumerate() {
        let starts_another = overwrites(line, old);
        for (operand, register, role) in line.registers().collect::<Vec<_>>() {
            let is_write = matches!(role, Some(Role::Writes(_)));
            let is_in_range = if position == 0 {
                is_write
            } else {
                !(is_write && starts_another)
            };
            if register == old && is_in_range {
                line.operands[operand] = new.into();
            }
        }
    }
}

fn overwrites(line: &Line, register: Register) -> bool {
    let written = line.named(|role| matches!(role, Some(Role::Writes(_))));
    line.guard().is_none() && written & mask(register, Class::Word) != 0
}

/// The word or predicate whose live range starts at a line, and the last line of that live range,
/// if it ends within the block.
fn live_range_from(
    block: &CodeBlock,
    live_out: Registers,
    first: usize,
) -> Option<(Register, usize)> {
    let live = block.liveness(live_out);
    let line = &block.lines[first];
    let (_, register, _) = line
        .registers()
        .find(|it| matches!(it.2, Some(Role::Writes(Class::Word | Class::Pred))))?;
    let bit = mask(register, Class::Word);
    let continues_earlier = line.guard().is_some() && live[first] & bit != 0;
    if live[first + 1] & bit == 0 || continues_earlier {
        return None;
    }
    for (position, line) in block.lines.iter().enumerate().skip(first + 1) {
        if line.named(|role| role.and_then(Role::class) == Some(Class::Pair)) & bit != 0 {
            return None;
        }
        if live[position + 1] & bit == 0 || overwrites(line, register) {
            return Some((register, position));
        }
    }
    None
}
