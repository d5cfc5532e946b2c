//! x86-64 as the register allocator sees it.

use terrace_dialects::machine::{Area, Instruction};
use terrace_dialects::x86::{
    Address, Base, Class, Inst, Opcode, Operand, Reg, Register, Shape, Size,
};
use terrace_ir::prelude::*;

use super::abi::{SYSTEM_V, caller_saved, scratch_registers};
use super::{Cpu, Feature, frame};
use crate::machine::{self, Checking, Move, RegisterClass, RegisterFile};

/// Replaces the values of x86 instructions by registers, adding moves and spills.
#[pass("x86-allocate", on = function)]
pub(super) struct Allocate {
    /// Checks the result by running it symbolically.
    check: bool,
}

impl Pass for Allocate {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let mut registers = Registers {
            cpu: Cpu::of(ir)?,
            vector_size: Size::Xmmword,
            has_frame_pointer: false,
        };
        for op in ir.descendants(ir.root()) {
            let inst = Inst::read(ir, op)?;
            for (reg, size) in inst.regs() {
                if let Reg::Machine(_) = reg {
                    return Err(ir.error(op, "has its registers already"));
                }
                registers.vector_size = registers.vector_size.max(size);
            }
            registers.has_frame_pointer |= frame::needs_frame_pointer(&inst);
        }
        machine::allocate(ir, &registers, Checking::from_option(self.check), context)
    }
}

/// Whether the second operand of `opcode` shares the register of its first.
pub(super) fn is_tied(opcode: Opcode, cpu: Cpu) -> bool {
    match opcode.shape() {
        Shape::Tied => true,
        Shape::VectorTied => !cpu.has(Feature::Avx2),
        _ => false,
    }
}

/// The registers of one function.
struct Registers {
    cpu: Cpu,
    /// How much of a vector register a move copies: the most that the function uses.
    vector_size: Size,
    has_frame_pointer: bool,
}

impl RegisterFile for Registers {
    type Inst = Inst;

    fn classes(&self) -> Vec<RegisterClass<Register>> {
        let mut saved = SYSTEM_V.callee_saved.to_vec();
        if self.has_frame_pointer {
            saved.retain(|&register| register != Register::RBP);
        }
        let class = |size: Size, callee_saved| RegisterClass {
            ty: size.class().ty(),
            caller_saved: caller_saved(size.class()).collect(),
            callee_saved,
            spill_bytes: size.bytes(),
        };
        vec![
            class(Size::Qword, saved),
            class(self.vector_size, Vec::new()),
        ]
    }

    fn move_insts(&self, ty: Type, what: Move<Register>) -> Vec<Inst> {
        let (opcode, size) = match what {
            _ if ty == Class::Gpr.ty() => (Opcode::Mov, Size::Qword),
            Move::Copy { .. } => (Opcode::Movaps, self.vector_size),
            _ => (Opcode::Movups, self.vector_size),
        };
        let register = |register| Operand::machine(register, size);
        let slot = |offset| Operand::Memory(Address::new(Base::Frame(Area::Spills), offset), size);
        let operands = match what {
            Move::Copy { to, from } => [register(to), register(from)],
            Move::Spill { offset, from } => [slot(offset), register(from)],
            Move::Reload { to, offset } => [register(to), slot(offset)],
        };
        vec![Inst::new(opcode, operands)]
    }

    fn tied_use(&self, inst: &Inst) -> Option<usize> {
        is_tied(inst.opcode, self.cpu).then_some(1)
    }

    fn clobbers(&self, inst: &Inst) -> &[Register] {
        scratch_registers(inst.opcode)
    }
}
