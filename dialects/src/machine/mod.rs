//! What dialects of machine instructions have in common. This is no dialect itself.
//!
//! Such a dialect has one op for each opcode, and a Rust value, its [`Instruction`], that is read
//! from an op and built into one. Register operands name SSA values until registers are allocated,
//! and machine registers from then on. The machine layer of the back ends works through that trait.
//!
//! | A target with | Takes from here |
//! |---|---|
//! | operands of its own, as x86's addresses | [`define_op`], [`OpcodeTable`] and the list syntax |
//! | flat operands and more to say of each opcode, as Hexagon | those and [`Operand`] |
//! | flat operands and one kind of register | all of its dialect: [`instruction_set!`] |
//!
//! [`instruction_set!`]: crate::instruction_set

mod definition;
mod operand;
mod simple;

use std::fmt::Debug;

use terrace_ir::prelude::*;

pub use self::definition::{
    DETAIL, FORM, OpcodeTable, Transfer, define_op, parse_operand_list, print_operand_list,
};
pub use self::operand::{NamedRegister, Operand, Operands};
pub use self::simple::{InstructionSet, NumberedRegister, SimpleInst, TemplatePart};

/// A register of some processor.
pub trait MachineRegister: Copy + Eq + Debug + 'static {
    /// Its number among the registers of its kind, which is below 64.
    fn number(self) -> u8;
}

/// A register operand, whose machine registers are `R`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reg<R> {
    /// Reads a value, which has to be in the machine register if one is given.
    Use(Value, Option<R>),
    /// Defines the op's next result, in the machine register if one is given.
    Def(Option<R>),
    /// A machine register, after allocation.
    Machine(R),
}

impl<R: Copy> Reg<R> {
    /// The machine register, if it is settled.
    pub fn register(self) -> Option<R> {
        match self {
            Self::Use(_, register) | Self::Def(register) => register,
            Self::Machine(register) => Some(register),
        }
    }
}

/// A part of the stack frame, whose place is not known until the frame is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Keyword)]
pub enum Area {
    /// The arguments of the function's calls.
    Outgoing,
    /// Values that found no register.
    Spills,
    /// The function's buffers of a fixed size.
    Locals,
    /// The arguments that the caller left on the stack.
    Incoming,
    /// What lies just above the outgoing arguments: the latest buffer of a run-time size.
    Dynamic,
}

/// An instruction's access to the stack frame.
#[derive(Clone, Copy, Debug)]
pub struct FrameAccess {
    /// The area that it reaches.
    pub area: Area,
    /// The offset in that area just past it. Areas are rounded up to the stack's alignment.
    pub end: i64,
}

/// An op of a machine dialect as a plain Rust value.
pub trait Instruction: Clone + PartialEq {
    /// The processor's registers.
    type Register: MachineRegister;

    /// The name of the dialect, with which the names of its passes start too.
    const DIALECT: &str;
    /// What messages call one, as in "an x86 instruction".
    const NOUN: &str;

    /// Reads `op`, if it is a well-formed op of this dialect.
    fn of(ir: &Ir, op: Op) -> Option<Self>;

    /// Inserts the op, with one result for each [`Reg::Def`].
    fn build(&self, builder: &mut Builder<'_>, successors: Vec<Successor>) -> Op;

    /// The unconditional branch.
    fn jump() -> Self;

    /// Whether it destroys the caller-saved registers.
    fn is_call(&self) -> bool;

    /// Lets `visit` read or replace each register operand, in the order of the text.
    fn visit_registers(&mut self, visit: impl FnMut(&mut Reg<Self::Register>));

    /// What it reaches of the stack frame.
    fn frame_accesses(&self) -> impl Iterator<Item = FrameAccess>;

    /// As [`of`](Self::of), with an error for any other op.
    fn read(ir: &Ir, op: Op) -> Result<Self> {
        Self::of(ir, op).ok_or_else(|| {
            let noun = Self::NOUN;
            let dialect = Self::DIALECT;
            ir.error(op, format!("is not {noun}: run '{dialect}-select' first"))
        })
    }

    /// As [`read`](Self::read), with an error too if `op` still has values.
    fn read_allocated(ir: &Ir, op: Op) -> Result<Self> {
        let inst = Self::read(ir, op)?;
        if !ir.operands(op).is_empty() || !ir.results(op).is_empty() {
            let dialect = Self::DIALECT;
            let message = format!("has no registers yet: run '{dialect}-allocate' first");
            return Err(ir.error(op, message));
        }
        Ok(inst)
    }
}
