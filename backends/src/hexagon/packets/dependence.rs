//! The order that the instructions of a block have to keep.
//!
//! All instructions of a packet read their registers before any writes, but for those that ask for
//! a new value.

use terrace_dialects::hexagon::{Class, Opcode, Operand, Register, Role, Unit, Variant};
use terrace_ir::Name;

use crate::hexagon::code::{Line, Registers, mask};

/// How soon an instruction can follow another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Latency {
    /// In the same packet.
    None,
    /// In the same packet, if it reads its guard as `.new`.
    NewGuard,
    /// In the same packet, if it takes the value that it stores or compares as `.new`.
    NewValue,
    /// In the next packet.
    Packet,
}

/// For each line, the earlier ones that it depends on.
pub(super) fn dependences(lines: &[Line]) -> Vec<Vec<(usize, Latency)>> {
    let effects: Vec<Effects> = lines.iter().map(Effects::of).collect();
    let mut all = Vec::with_capacity(lines.len());
    for (position, later) in effects.iter().enumerate() {
        let mut written_since = 0;
        let mut found = Vec::new();
        for (at, earlier) in effects[..position].iter().enumerate().rev() {
            written_since |= earlier.writes;
            if let Some(latency) = latency(earlier, later, written_since) {
                found.push((at, latency));
            }
        }
        all.push(found);
    }
    all
}

struct Effects<'a> {
    line: &'a Line,
    /// What it reads when its packet starts. A callee reads its arguments later.
    reads: Registers,
    writes: Registers,
    guard: Registers,
    /// The register that it could take as a new value, if it reads that for nothing else.
    forwardable: Registers,
    access: Option<Access>,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub stores: bool,
    pub base: Register,
    global: Option<Name>,
    /// The first byte and the number of bytes, unless there is an index.
    extent: Option<(i64, i64)>,
}

impl Access {
    pub(crate) fn of(line: &Line) -> Option<Self> {
        let stores = match line.unit() {
            Unit::Load | Unit::FrameReturn => false,
            Unit::Store | Unit::NewStore | Unit::Frame => true,
            _ => return None,
        };
        let is_base = |&(.., role): &(usize, Register, Option<Role>)| {
            matches!(role, Some(Role::Reads(_) | Role::Updates(_)))
        };
        let Some((position, base, role)) = line.registers().find(is_base) else {
            return Some(Self {
                stores,
                base: Register::FP,
                global: None,
                extent: None,
            });
        };
        let extent = match line.with_roles().nth(position + 1) {
            Some((Operand::Imm(offset), Some(Role::Number(room))))
                if role == Some(Role::Reads(Class::Word)) =>
            {
                Some((offset.into(), 1 << room.shift))
            }
            _ => None,
        };
        Some(Self {
            stores,
            base,
            global: line.global,
            extent,
        })
    }

    /// `written` are the registers that change between the two.
    fn may_overlap(self, other: Self, written: Registers) -> bool {
        match (self.extent, other.extent) {
            _ if self
                .global
                .zip(other.global)
                .is_some_and(|(first, second)| first != second) =>
            {
                false
            }
            // No pointer leads to what is reached through the frame pointer.
            _ if (self.base == Register::FP) != (other.base == Register::FP) => false,
            (Some((first, size)), Some((second, other_size)))
                if self.base == other.base && written & mask(self.base, Class::Word) == 0 =>
            {
                first < second + other_size && second < first + size
            }
            _ => true,
        }
    }
}

impl<'a> Effects<'a> {
    fn of(line: &'a Line) -> Self {
        let is_late =
            line.unit() != Unit::Trap && (line.unit().is_call() || line.unit().is_terminator());
        let late = if is_late {
            line.named(|role| role.is_none()) & !line.named(|role| role.is_some())
        } else {
            0
        };
        let candidate = match line.unit() {
            Unit::Store if line.opcode.variant(Variant::NewValue).is_some() => {
                line.registers().last()
            }
            _ => line.registers().find(|&(.., role)| role == Some(Role::New)),
        };
        let is_alone = |register| {
            line.registers()
                .filter(|&(_, other, _)| other == register)
                .count()
                == 1
        };
        Self {
            line,
            reads: line.reads() & !late,
            writes: line.writes(),
            guard: line.named(|role| role == Some(Role::Guard)),
            forwardable: candidate
                .filter(|it| is_alone(it.1))
                .map_or(0, |it| mask(it.1, Class::Word)),
            access: Access::of(line),
        }
    }
}

/// `written` are the registers that change from the earlier instruction up to the later.
fn latency(earlier: &Effects<'_>, later: &Effects<'_>, written: Registers) -> Option<Latency> {
    let first = earlier.line;
    let second = later.line;
    if first.unit().is_call() {
        return Some(Latency::Packet);
    }
    let is_last = second.unit().is_terminator() || second.unit().is_call();
    if first.excludes(second) && written & later.guard == 0 {
        return is_last.then_some(Latency::None);
    }
    let conflict = earlier.access.zip(later.access).filter(|&(first, second)| {
        (first.stores || second.stores) && first.may_overlap(second, written)
    });
    let is_overwritten = earlier.writes & later.writes != 0 && !second.unit().is_call();
    if is_overwritten || conflict.is_some_and(|(_, second)| !second.stores) {
        return Some(Latency::Packet);
    }
    match earlier.writes & later.reads {
        0 => (is_last || conflict.is_some() || earlier.reads & later.writes != 0)
            .then_some(Latency::None),
        flow if flow == later.guard && first.opcode != Opcode::ToPredicate => {
            Some(Latency::NewGuard)
        }
        flow if flow == later.forwardable && forwards(first, flow) => Some(Latency::NewValue),
        _ => Some(Latency::Packet),
    }
}

/// Whether other instructions of its packet can take what `line` writes to `register`.
fn forwards(line: &Line, register: Registers) -> bool {
    let is_result = line.named(|role| role == Some(Role::Writes(Class::Word))) == register;
    is_result && line.guard().is_none() && line.unit() != Unit::Float
}
