//! An op of the dialect as a plain Rust value.

use std::fmt;

use smallvec::SmallVec;
use terrace_ir::prelude::*;

use super::{Class, Opcode, Role, Unit};

/// The attribute that has a number for each operand.
pub(super) const FORM: &str = "form";
/// The attribute that has the symbol or the text.
pub(super) const DETAIL: &str = "detail";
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

    /// The number in its name.
    pub fn number(self) -> u8 {
        self.0 % 32
    }

    /// Its position among all registers.
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Whether it is a predicate register.
    pub fn is_predicate(self) -> bool {
        self.0 >= 32
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }
}

impl fmt::Display for Register {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{}{}",
            if self.is_predicate() { 'p' } else { 'r' },
            self.number()
        )
    }
}

/// A part of the stack frame whose place is not known yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Keyword)]
pub enum Area {
    /// The arguments that the caller left on the stack.
    Incoming,
    /// The buffers of a fixed size.
    Locals,
    /// The register allocator's slots.
    Spills,
    /// The arguments of calls.
    Outgoing,
    /// What lies just above the arguments of calls.
    Dynamic,
}

/// What a field of an instruction holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A result, perhaps in a certain register.
    Def(Option<Register>),
    /// A value, perhaps in a certain register.
    Use(Value, Option<Register>),
    /// A machine register.
    Reg(Register),
    /// A number.
    Imm(i32),
    /// The address of a function or global.
    Symbol(Name),
    /// The address of a read-only copy of some text.
    Text(Name),
    /// The distance from the instruction's base register to a place in the frame.
    Frame(Area, i32),
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Use(value, None)
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Reg(register)
    }
}

/// An instruction and its operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst {
    /// What it does.
    pub opcode: Opcode,
    /// One for each of the opcode's [roles](Opcode::roles), and then those that the assembly does not show.
    pub operands: SmallVec<[Operand; 5]>,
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

const AREAS: [Area; 5] = [
    Area::Incoming,
    Area::Locals,
    Area::Spills,
    Area::Outgoing,
    Area::Dynamic,
];
const TAG_BITS: u32 = 4;
const FIRST_AREA_TAG: i64 = 6;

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

    /// Reads `op`, if it is an op of this dialect whose attributes describe its operands.
    pub fn of(ir: &Ir, op: Op) -> Option<Self> {
        let (opcode, mut values) = (Opcode::of(ir.kind(op))?, ir.own_operands(op).iter());
        let detail = || ir.attr(op, DETAIL)?.get::<Name>();
        let unpack = |&word: &i64| {
            let (tag, number) = (
                word & ((1 << TAG_BITS) - 1),
                i32::try_from(word >> TAG_BITS).ok()?,
            );
            let register = (0..Register::COUNT as i32)
                .contains(&number)
                .then_some(Register(number as u8));
            Some(match tag {
                0 => Operand::Def(register),
                1 => Operand::Use(*values.next()?, register),
                2 => Operand::Reg(register?),
                3 => Operand::Imm(number),
                4 => Operand::Symbol(detail()?),
                5 => Operand::Text(detail()?),
                _ => Operand::Frame(*AREAS.get((tag - FIRST_AREA_TAG) as usize)?, number),
            })
        };
        let operands = ir
            .attr(op, FORM)?
            .get::<Box<[i64]>>()?
            .iter()
            .map(unpack)
            .collect::<Option<_>>()?;
        let [is_negated, has_new_guard, is_far, joins] =
            FLAGS.map(|flag| ir.attr(op, flag).is_some());
        let global = ir.attr(op, GLOBAL).and_then(Attr::get);
        values.next().is_none().then_some(Self {
            opcode,
            operands,
            is_negated,
            has_new_guard,
            is_far,
            joins,
            global,
        })
    }

    /// Inserts the op, with one result for each [`Operand::Def`].
    pub fn build(&self, builder: &mut Builder<'_>, successors: Vec<Successor>) -> Op {
        let mut state = OpState::new(self.opcode.kind(), builder.current_location());
        state.successors = successors;
        self.pack(&mut state);
        builder.insert(state)
    }

    pub(super) fn pack(&self, state: &mut OpState) {
        let (mut values, mut form) = (Vec::new(), Vec::new());
        let place = |register: Option<Register>| register.map_or(-1, |register| register.0.into());
        for &operand in &self.operands {
            let (tag, number) = match operand {
                Operand::Def(register) => (0, place(register)),
                Operand::Use(value, register) => {
                    values.push(value);
                    (1, place(register))
                }
                Operand::Reg(register) => (2, place(Some(register))),
                Operand::Imm(number) => (3, number),
                Operand::Symbol(name) | Operand::Text(name) => {
                    state.add_attr(DETAIL, name);
                    (
                        if operand == Operand::Symbol(name) {
                            4
                        } else {
                            5
                        },
                        0,
                    )
                }
                Operand::Frame(area, offset) => (FIRST_AREA_TAG + area as i64, offset),
            };
            form.push(i64::from(number) << TAG_BITS | tag);
        }
        state.add_operands(&values);
        self.global
            .into_iter()
            .for_each(|global| state.add_attr(GLOBAL, global));
        state.add_attr(FORM, form.into_boxed_slice());
        state.result_types = self.result_types().collect();
        let flags = [self.is_negated, self.has_new_guard, self.is_far, self.joins];
        FLAGS
            .iter()
            .zip(flags)
            .filter(|(_, is_set)| *is_set)
            .for_each(|(flag, _)| state.add_attr(flag, Flag));
    }

    fn result_types(&self) -> impl Iterator<Item = Type> {
        let defs = self
            .with_roles()
            .enumerate()
            .filter(|(_, (operand, _))| matches!(operand, Operand::Def(_)));
        defs.map(|(position, _)| class_at(self.opcode, position, false).ty())
    }

    /// The position of the value that the first result starts as, if there is one.
    pub fn tied(&self) -> Option<usize> {
        let position = self.opcode.roles().count();
        matches!(self.operands.get(position), Some(Operand::Use(_, None))).then_some(position)
    }
}

/// The class of a register operand. Of those that the assembly does not show, all but a tied one are words.
pub(super) fn class_at(opcode: Opcode, position: usize, is_tied: bool) -> Class {
    let role = opcode
        .roles()
        .nth(position)
        .or_else(|| opcode.roles().find(|role| is_tied && role.is_written()));
    role.and_then(Role::class).unwrap_or(Class::Word)
}

pub(super) struct Instruction(pub Op);

impl Verify for Instruction {
    fn verify(&self, ir: &Ir) -> Result {
        let op = self.0;
        let inst = Inst::of(ir, op)
            .ok_or_else(|| ir.error(op, "has attributes that do not describe its operands"))?;
        let (opcode, shown) = (inst.opcode, inst.opcode.roles().count());
        ensure!(
            ir,
            op,
            inst.operands.len() >= shown,
            "needs the operands of '{}'",
            opcode.assembly()
        );
        let targets = opcode.successor_count();
        ensure!(
            ir,
            op,
            ir.successors(op).len() == targets,
            "needs {}",
            counted(targets, "successor")
        );
        ensure!(
            ir,
            op,
            inst.result_types().eq(ir.types(ir.results(op))),
            "needs one result of its class for each '_'"
        );
        for (position, (operand, role)) in inst.with_roles().enumerate() {
            let is_tied = inst.tied() == Some(position);
            let class = class_at(opcode, position, is_tied);
            let is_right = match (operand, role) {
                (Operand::Reg(register), _) if role.is_none_or(|role| role.class().is_some()) => {
                    register.is_predicate() == (class == Class::Pred)
                        && (class != Class::Pair || register.0 % 2 == 0)
                }
                (Operand::Use(value, _), _) if ir.ty(value) != class.ty() => false,
                (Operand::Use(_, None), None) => is_tied && ir.results(op).len() == 1,
                (Operand::Use(_, Some(register)) | Operand::Def(Some(register)), None) => {
                    !register.is_predicate()
                }
                (Operand::Use(_, None), Some(role)) => matches!(role, Role::Reads(_) | Role::Guard),
                (Operand::Def(None), Some(Role::Updates(_))) => inst.tied().is_some(),
                (Operand::Def(None), Some(role)) => role.is_written(),
                (Operand::Imm(number), Some(Role::Number(room))) => {
                    room.is_extendable || room.fits(number.into())
                }
                (Operand::Imm(_), Some(Role::Distance(_))) => true,
                (Operand::Frame(..), Some(Role::Number(room))) => room.is_extendable,
                (Operand::Symbol(_), _) if opcode.unit() == Unit::Call => position == 0,
                (Operand::Symbol(_) | Operand::Text(_), Some(Role::Number(_))) => {
                    opcode == Opcode::Set
                }
                _ => false,
            };
            ensure!(
                ir,
                op,
                is_right,
                "has an operand {position} that does not suit '{}'",
                opcode.assembly()
            );
        }
        let is_guarded = opcode.roles().any(|role| role == Role::Guard);
        let has_condition = is_guarded || opcode.unit() == Unit::NewJump;
        ensure!(
            ir,
            op,
            (has_condition || !inst.is_negated) && (is_guarded || !inst.has_new_guard),
            "has no guard"
        );
        Ok(())
    }
}
