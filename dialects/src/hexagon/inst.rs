//! An op of the dialect as a plain Rust value.

use std::fmt;

use terrace_ir::prelude::*;

use super::{Class, Opcode, Role};
use crate::machine::{
    self, FrameAccess, Instruction, MachineRegister, NamedRegister, Operands, Reg,
};

pub(super) const GLOBAL: &str = "global";
pub(super) const FLAGS: [&str; 4] = ["negated", "new", "far", "joins"];

/// A general register, which also names the pair that it starts, or a predicate register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(u8);

impl Register {
    /// The stack pointer.
    pub const SP: Self = Self(29);
    /// The frame pointer.
    pub const FP: Self = Self(30);
    /// How many registers there are.
    pub const COUNT: usize = 36;

    /// `r0` to `r31`.
    pub const fn general(number: u8) -> Self {
        Self(number % 32)
    }

    /// `p0` to `p3`.
    pub const fn predicate(number: u8) -> Self {
        Self(32 + number % 4)
    }

    /// The second register of the pair that this one starts.
    pub fn high_half(self) -> Self {
        Self::general(self.number() + 1)
    }

    /// Whether it is a predicate register.
    pub fn is_predicate(self) -> bool {
        self.0 >= 32
    }
}

impl MachineRegister for Register {
    fn number(self) -> u8 {
        self.0 % 32
    }
}

impl NamedRegister for Register {
    fn index(self) -> usize {
        self.0.into()
    }

    fn from_index(index: usize) -> Option<Self> {
        (index < Self::COUNT).then_some(Self(index as u8))
    }
}

impl fmt::Display for Register {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = if self.is_predicate() { 'p' } else { 'r' };
        write!(out, "{letter}{}", self.number())
    }
}

/// What a field of an instruction holds.
pub type Operand = machine::Operand<Register>;

/// An instruction and its operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst {
    /// What it does.
    pub opcode: Opcode,
    /// One for each of the opcode's [roles](Opcode::roles), and then those that the assembly does
    /// not show.
    pub operands: Operands<Register>,
    /// Whether it runs or jumps when its condition does not hold.
    pub is_negated: bool,
    /// Whether its guard is computed in its own packet.
    pub has_new_guard: bool,
    /// Whether its distance to a block takes a constant extender.
    pub is_far: bool,
    /// Whether it is in the packet of the instruction before it.
    pub joins: bool,
    /// The global that it loads from or stores to, if that is known.
    pub global: Option<Name>,
}

impl Inst {
    /// An instruction that starts a packet.
    pub fn new(opcode: Opcode, operands: impl IntoIterator<Item = Operand>) -> Self {
        let operands = operands.into_iter().collect();
        Self {
            opcode,
            operands,
            is_negated: false,
            has_new_guard: false,
            is_far: false,
            joins: false,
            global: None,
        }
    }

    /// Each operand, with its role if the assembly shows it.
    pub fn with_roles(&self) -> impl Iterator<Item = (Operand, Option<Role>)> {
        self.operands
            .iter()
            .copied()
            .zip(self.opcode.roles().map(Some).chain(std::iter::repeat(None)))
    }

    /// The position of the value that the first result starts as, if there is one.
    pub fn tied(&self) -> Option<usize> {
        let position = self.opcode.roles().count();
        matches!(self.operands.get(position), Some(Operand::Use(_, None))).then_some(position)
    }

    pub(super) fn pack(&self, state: &mut OpState) {
        Operand::pack(&self.operands, state);
        state.result_types = self.result_types().collect();
        if let Some(global) = self.global {
            state.add_attr(GLOBAL, global);
        }
        let flags = [self.is_negated, self.has_new_guard, self.is_far, self.joins];
        for (name, is_set) in FLAGS.into_iter().zip(flags) {
            if is_set {
                state.add_attr(name, Flag);
            }
        }
    }

    pub(super) fn result_types(&self) -> impl Iterator<Item = Type> {
        (0..self.operands.len())
            .filter(|&position| matches!(self.operands[position], Operand::Def(_)))
            .map(|position| class_at(self.opcode, position).ty())
    }
}

impl Instruction for Inst {
    type Register = Register;

    const DIALECT: &str = "hexagon";
    const NOUN: &str = "a Hexagon instruction";

    fn of(ir: &Ir, op: Op) -> Option<Self> {
        let opcode = Opcode::of(ir.kind(op))?;
        let [is_negated, has_new_guard, is_far, joins] =
            FLAGS.map(|flag| ir.attr(op, flag).is_some());
        Some(Self {
            opcode,
            operands: Operand::unpack(ir, op)?,
            is_negated,
            has_new_guard,
            is_far,
            joins,
            global: ir.attr(op, GLOBAL).and_then(Attr::get),
        })
    }

    fn build(&self, builder: &mut Builder<'_>, successors: Vec<Successor>) -> Op {
        let mut state = OpState::new(self.opcode.kind(), builder.current_location());
        state.successors = successors;
        self.pack(&mut state);
        builder.insert(state)
    }

    fn jump() -> Self {
        Self::new(Opcode::Jump, [])
    }

    fn is_call(&self) -> bool {
        self.opcode.unit().is_call()
    }

    fn visit_registers(&mut self, mut visit: impl FnMut(&mut Reg<Register>)) {
        for operand in &mut self.operands {
            operand.visit_register(&mut visit);
        }
    }

    fn frame_accesses(&self) -> impl Iterator<Item = FrameAccess> {
        self.operands.iter().filter_map(|it| it.frame_access())
    }
}

/// The class of a register operand that is not [tied](Inst::tied). Those that the assembly does not
/// show are words.
pub(super) fn class_at(opcode: Opcode, position: usize) -> Class {
    let role = opcode.roles().nth(position);
    role.and_then(Role::class).unwrap_or(Class::Word)
}

/// The class of the value that the first result starts as.
pub(super) fn tied_class(opcode: Opcode) -> Class {
    let role = opcode.roles().find(|role| role.is_written());
    role.and_then(Role::class).unwrap_or(Class::Word)
}
