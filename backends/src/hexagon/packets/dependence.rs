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
        if let (Some(first), Some(second)) = (self.global, other.global)
            && first != second
        {
            return false;
        }
        // No pointer leads to what is reached through the frame pointer.
        if (self.base == Register::FP) != (other.base == Register::FP) {
            return false;
        }
        let has_same_base = self.base == other.base && written & mask(self.base, Class::Word) == 0;
        match (self.extent, other.extent) {
            (Some((first, size)), Some((second, other_size))) if has_same_base => {
                first < second + other_size && second < first + size
            }
            _ => true,
        }
    }
}

impl<'a> Effects<'a> {
    fn of(line: &'a Line) -> Self {
        Self {
            line,
            reads: line.reads() & !late_reads(line),
            writes: line.writes(),
            guard: line.named(|role| role == Some(Role::Guard)),
            forwardable: forwardable(line).map_or(0, |register| mask(register, Class::Word)),
            access: Access::of(line),
        }
    }
}

/// The arguments of a call and the results of a return, which are read after their packet.
fn late_reads(line: &Line) -> Registers {
    let unit = line.unit();
    let leaves_packet = unit.is_call() || unit.is_terminator();
    if !leaves_packet || unit == Unit::Trap {
        return 0;
    }
    let implicit = line.named(|role| role.is_none());
    let explicit = line.named(|role| role.is_some());
    implicit & !explicit
}

/// The register that `line` could take as a new value, if it reads that for nothing else.
fn forwardable(line: &Line) -> Option<Register> {
    let (_, candidate, _) = match line.unit() {
        Unit::Store if line.opcode.variant(Variant::NewValue).is_some() => line.registers().last(),
        _ => line.registers().find(|&(.., role)| role == Some(Role::New)),
    }?;
    let mentions = line
        .registers()
        .filter(|&(_, register, _)| register == candidate);
    (mentions.count() == 1).then_some(candidate)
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
    let has_conflict = match (earlier.access, later.access) {
        (Some(first), Some(second)) => {
            (first.stores || second.stores) && first.may_overlap(second, written)
        }
        _ => false,
    };
    let loads_stored = has_conflict && later.access.is_some_and(|access| !access.stores);
    let is_overwritten = earlier.writes & later.writes != 0 && !second.unit().is_call();
    if is_overwritten || loads_stored {
        return Some(Latency::Packet);
    }
    let is_anti_dependent = earlier.reads & later.writes != 0;
    let keeps_order = is_last || has_conflict || is_anti_dependent;
    match earlier.writes & later.reads {
        0 => keeps_order.then_some(Latency::None),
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
