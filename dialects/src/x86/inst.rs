//! An op of the dialect as a plain Rust value.

use smallvec::SmallVec;
use terrace_ir::prelude::*;

use super::{Opcode, Operand, Reg, Size, packing};

/// An instruction and its operands, destination first. `V` names a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst<V = Value> {
    /// What it does.
    pub opcode: Opcode,
    /// What it does that to.
    pub operands: SmallVec<[Operand<V>; 3]>,
}

impl<V: Copy> Inst<V> {
    /// An instruction.
    pub fn new(opcode: Opcode, operands: impl IntoIterator<Item = Operand<V>>) -> Self {
        Self {
            opcode,
            operands: operands.into_iter().collect(),
        }
    }

    /// The same instruction with each register replaced, in the order of the text.
    pub fn map_regs<W: Copy>(&self, mut replace: impl FnMut(Reg<V>, Size) -> Reg<W>) -> Inst<W> {
        Inst::new(
            self.opcode,
            self.operands
                .iter()
                .map(|operand| operand.map_regs(&mut replace)),
        )
    }

    /// Its registers, those of addresses too, in the order of the text.
    pub fn regs(&self) -> SmallVec<[(Reg<V>, Size); 6]> {
        let mut regs = SmallVec::new();
        for operand in &self.operands {
            operand.map_regs(|reg, size| {
                regs.push((reg, size));
                reg
            });
        }
        regs
    }
}

impl Inst {
    /// Reads `op`, if it is a well-formed op of this dialect.
    pub fn of(ir: &Ir, op: Op) -> Option<Self> {
        Some(Self {
            opcode: Opcode::of(ir.kind(op))?,
            operands: packing::unpack(ir, op)?,
        })
    }

    /// Inserts the op, with one result for each [`Reg::Def`].
    pub fn build(&self, builder: &mut Builder<'_>, successors: Vec<Successor>) -> Op {
        let mut state = OpState::new(self.opcode.kind(), builder.current_location());
        state.successors = successors;
        packing::pack(&self.operands, &mut state);
        builder.insert(state)
    }
}
