//! An op of the dialect as a plain Rust value.

use smallvec::SmallVec;
use terrace_ir::prelude::*;

use super::{Base, Opcode, Operand, Reg, Register, Size, packing};
use crate::machine::{FrameAccess, Instruction};

/// An instruction and its operands, destination first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst {
    /// What it does.
    pub opcode: Opcode,
    /// What it does that to.
    pub operands: SmallVec<[Operand; 3]>,
}

impl Inst {
    /// An instruction.
    pub fn new(opcode: Opcode, operands: impl IntoIterator<Item = Operand>) -> Self {
        Self {
            opcode,
            operands: operands.into_iter().collect(),
        }
    }

    /// Its registers, those of addresses too, in the order of the text.
    pub fn regs(&self) -> SmallVec<[(Reg, Size); 6]> {
        let mut regs = SmallVec::new();
        for mut operand in self.operands.iter().copied() {
            operand.visit_regs(|reg, size| regs.push((*reg, size)));
        }
        regs
    }
}

impl Instruction for Inst {
    type Register = Register;

    const DIALECT: &str = "x86";
    const NOUN: &str = "an x86 instruction";

    fn of(ir: &Ir, op: Op) -> Option<Self> {
        Some(Self {
            opcode: Opcode::of(ir.kind(op))?,
            operands: packing::unpack(ir, op)?,
        })
    }

    fn build(&self, builder: &mut Builder<'_>, successors: Vec<Successor>) -> Op {
        let mut state = OpState::new(self.opcode.kind(), builder.current_location());
        state.successors = successors;
        packing::pack(&self.operands, &mut state);
        builder.insert(state)
    }

    fn jump() -> Self {
        Self::new(Opcode::Jmp, [])
    }

    fn is_call(&self) -> bool {
        self.opcode == Opcode::Call
    }

    fn visit_registers(&mut self, mut visit: impl FnMut(&mut Reg)) {
        for operand in &mut self.operands {
            operand.visit_regs(|reg, _| visit(reg));
        }
    }

    fn frame_accesses(&self) -> impl Iterator<Item = FrameAccess> {
        self.operands.iter().filter_map(|operand| match *operand {
            Operand::Memory(address, size) | Operand::Broadcast(address, size)
                if let Base::Frame(area) = address.base =>
            {
                let end = i64::from(address.offset) + i64::from(size.bytes());
                Some(FrameAccess { area, end })
            }
            _ => None,
        })
    }
}
