//! x86-64 as the register allocator sees it.

use terrace_dialects::machine::{Area, Instruction};
use terrace_dialects::x86::{
    Address, Base, Class, Inst, Opcode, Operand, Reg, Register, Shape, Size,
};
use terrace_ir::prelude::*;

use super::abi::{SYSTEM_V, caller_saved, scratch_registers};
use super::cpu::needs_avx512;
use super::{Cpu, Feature, emit, frame};
use crate::machine::{self, Checking, Move, RegisterClass, RegisterFile, RegisterLimit};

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
                if size.class() == Class::Xmm {
                    registers.vector_size = registers.vector_size.max(size);
                }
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
        // As a mask, `k0` stands for all lanes.
        let is_usable = |&register: &Register| {
            self.cpu.has_register(register) && register != Register::new(Class::Kmask, 0)
        };
        let class = |size: Size, callee_saved| RegisterClass {
            ty: size.class().ty(),
            caller_saved: caller_saved(size.class()).filter(is_usable).collect(),
            callee_saved,
            spill_bytes: size.bytes(),
        };
        let mut classes = vec![
            class(Size::Qword, saved),
            class(self.vector_size, Vec::new()),
        ];
        if self.cpu.has(Feature::Avx512) {
            classes.push(class(Size::Kmask, Vec::new()));
        }
        classes
    }

    /// EVEX is longer than VEX.
    fn is_costly(&self, register: Register) -> bool {
        register.class() == Class::Xmm && needs_avx512(register)
    }

    fn limit(&self, inst: &Inst) -> Option<RegisterLimit> {
        let is_limited = self.cpu.has(Feature::Avx512) && emit::lacks_evex_form(inst, self.cpu);
        is_limited.then(|| RegisterLimit {
            ty: Class::Xmm.ty(),
            count: Register::FIRST_EVEX_ONLY.into(),
        })
    }

    fn move_insts(&self, ty: Type, what: Move<Register>) -> Vec<Inst> {
        let (opcode, size) = match what {
            _ if ty == Class::Gpr.ty() => (Opcode::Mov, Size::Qword),
            _ if ty == Class::Kmask.ty() => (Opcode::Kmovq, Size::Kmask),
            Move::Copy { .. } => (Opcode::Movaps, self.vector_size),
            _ => (Opcode::Movups, self.vector_size),
        };
        let register = |register| Operand::machine(register, size);
        let slot = |offset| {
            let address = Address::new(Base::Frame(Area::Spills), offset);
            Operand::Memory(address, Size::holding(size.bytes() * 8))
        };
        let operands = match what {
            Move::Copy { to, from } => [register(to), register(from)],
            Move::Spill { offset, from } => [slot(offset), register(from)],
            Move::Reload { to, offset } => [register(to), slot(offset)],
        };
        vec![Inst::new(opcode, operands)]
    }

    fn tied_use(&self, inst: &Inst) -> Option<usize> {
        let mut position = 0;
        for mut operand in inst.operands.iter().copied() {
            if let Operand::Merged(..) = operand {
                return Some(position);
            }
            operand.visit_regs(|_, _| position += 1);
        }
        is_tied(inst.opcode, self.cpu).then_some(1)
    }

    fn clobbers(&self, inst: &Inst) -> &[Register] {
        scratch_registers(inst.opcode, self.cpu)
    }
}
