//! Which instructions one packet can hold.

use smallvec::SmallVec;
use terrace_dialects::hexagon::{Inst, Opcode, Operand, Role, Unit};

/// The most words in a packet, constant extenders included.
pub(in crate::hexagon) const PACKET_WORDS: usize = 4;

/// Whether a constant extender goes before the instruction.
pub(in crate::hexagon) fn is_extended(inst: &Inst) -> bool {
    inst.is_far
        || inst.with_roles().any(|operand| match operand {
            (Operand::Imm(number), Some(Role::Number(room))) => !room.fits(number.into()),
            (_, Some(Role::Number(_))) => inst.opcode != Opcode::Call,
            _ => false,
        })
}

pub(in crate::hexagon) fn word_count(inst: &Inst) -> usize {
    usize::from(inst.opcode.unit() != Unit::End) + usize::from(is_extended(inst))
}

/// The slots that can take an instruction, a bit for each.
fn slots(unit: Unit) -> u8 {
    match unit {
        Unit::Alu => 0b1111,
        Unit::Wide | Unit::Float | Unit::Logic | Unit::Jump | Unit::Call => 0b1100,
        Unit::Load | Unit::Store => 0b0011,
        Unit::NewStore | Unit::NewJump | Unit::Frame | Unit::FrameReturn => 0b0001,
        Unit::Loop => 0b1000,
        Unit::CallRegister | Unit::Return | Unit::Trap => 0b0100,
        Unit::Pseudo | Unit::End => 0,
    }
}

/// Whether the first instruction forbids the second in its packet.
fn forbids(first: &Inst, second: &Inst) -> bool {
    let other = second.opcode.unit();
    let stores = matches!(other, Unit::Store | Unit::NewStore | Unit::Frame);
    match first.opcode.unit() {
        Unit::Trap => true,
        Unit::NewStore | Unit::NewJump | Unit::FrameReturn => stores,
        Unit::Frame => stores || other == Unit::Load || other.is_call() || other.is_terminator(),
        Unit::Loop => other.is_call() || other.is_terminator() && second.opcode != Opcode::Jump,
        unit => unit.is_call() && (other.is_call() || other.is_terminator()),
    }
}

/// The positions of a packet's instructions in the order of their words, which is from the highest
/// slot down. `None` if they cannot be one packet.
pub(in crate::hexagon) fn arrange(packet: &[&Inst]) -> Option<SmallVec<[usize; 4]>> {
    for (position, first) in packet.iter().enumerate() {
        for second in &packet[..position] {
            if forbids(first, second) || forbids(second, first) {
                return None;
            }
        }
    }
    let words: usize = packet.iter().map(|inst| word_count(inst)).sum();
    if words > PACKET_WORDS {
        return None;
    }
    let waiting: SmallVec<[usize; 4]> = (0..packet.len())
        .filter(|&at| word_count(packet[at]) > 0)
        .collect();
    fill(packet, &waiting, PACKET_WORDS)
}

/// Puts the `waiting` instructions in the slots below `limit`.
fn fill(packet: &[&Inst], waiting: &[usize], limit: usize) -> Option<SmallVec<[usize; 4]>> {
    if waiting.is_empty() {
        return Some(SmallVec::new());
    }
    let slot = limit.checked_sub(1)?;
    let unit = |position: usize| packet[position].opcode.unit();
    for &position in waiting {
        if slots(unit(position)) >> slot & 1 == 0 {
            continue;
        }
        let mut rest = SmallVec::<[usize; 4]>::from_slice(waiting);
        rest.retain(|other| *other != position);
        let is_allowed = match unit(position) {
            // Slot 1 stores only beside a store in slot 0, and does so first.
            Unit::Store if slot == 1 => rest
                .iter()
                .any(|&it| unit(it) == Unit::Store && it > position),
            // A lone load goes in slot 0. qemu takes it to be there, and would cancel that slot's
            // instruction with it.
            Unit::Load if slot == 1 => rest.iter().all(|&next| unit(next) != Unit::Alu),
            _ => true,
        };
        if is_allowed && let Some(mut order) = fill(packet, &rest, slot) {
            order.insert(0, position);
            return Some(order);
        }
    }
    fill(packet, waiting, slot)
}
