//! Register allocation and stack frames.
//!
//! From the top, a frame has the saved registers, the locals, the spills and the outgoing
//! arguments.

use terrace::backends::machine::{self, Checking, Frame, Move, RegisterClass, RegisterFile};
use terrace::dialects::machine::{Area, Instruction, InstructionSet};
use terrace::prelude::*;

use crate::isa::Opcode::*;
use crate::isa::{self, Inst, LP64, Operand, Register, SCRATCH, SP, Word};

/// Replaces the values of RISC-V instructions by registers.
#[pass("riscv-allocate", on = function)]
pub struct Allocate {}

impl Pass for Allocate {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        machine::allocate(ir, self, Checking::Off, context)
    }
}

impl RegisterFile for Allocate {
    type Inst = Inst;

    fn classes(&self) -> Vec<RegisterClass<Register>> {
        vec![RegisterClass {
            ty: Word::ty(),
            caller_saved: isa::CALLER_SAVED.to_vec(),
            callee_saved: LP64.callee_saved.to_vec(),
            spill_bytes: 8,
        }]
    }

    fn move_insts(&self, _: Type, what: Move<Register>) -> Vec<Inst> {
        let slot = |offset| Operand::Frame(Area::Spills, offset);
        vec![match what {
            Move::Copy { to, from } => Addi.with([to.into(), from.into(), Operand::Imm(0)]),
            Move::Spill { offset, from } => Sd.with([from.into(), SP, slot(offset)]),
            Move::Reload { to, offset } => Ld.with([to.into(), SP, slot(offset)]),
        }]
    }
}

/// Lays out the stack frame, and adds the prologue and epilogues.
#[pass("riscv-frame", on = function)]
pub struct LayOutFrame {}

impl Pass for LayOutFrame {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let frame = Frame::<Inst>::measure(ir, &LP64)?;
        let mut saved = frame.saved.clone();
        if frame.instructions().any(Inst::is_call) {
            saved.push(isa::RETURN_ADDRESS);
        }
        let layout = frame.stack([Area::Spills, Area::Locals], LP64.stack_alignment);
        let saved_bytes = saved.len().next_multiple_of(2) as i32 * 8;
        let size = layout.size + saved_bytes;
        let slots = || saved.iter().zip((layout.size..).step_by(8));

        let mut prologue = Vec::new();
        push_at(&mut prologue, Addi, SP, -size);
        for (&register, offset) in slots() {
            push_at(&mut prologue, Sd, register.into(), offset);
        }
        frame.rewrite(ir, prologue, |inst, code| match inst.operands[..] {
            [register, SP, Operand::Frame(area, offset)] => {
                let start = layout.start(area, saved_bytes);
                push_at(code, inst.opcode, register, start + offset);
            }
            _ if inst.opcode == Ret => {
                for (&register, offset) in slots() {
                    push_at(code, Ld, register.into(), offset);
                }
                push_at(code, Addi, SP, size);
                code.push(inst);
            }
            _ => code.push(inst),
        })
    }
}

/// Adds an instruction on `register` and the place `offset` bytes above the stack pointer.
fn push_at(code: &mut Vec<Inst>, opcode: isa::Opcode, register: Operand, offset: i32) {
    if isa::short(offset.into()).is_none() {
        code.push(Li.with([SCRATCH, Operand::Imm(0), Operand::Imm(offset)]));
        code.push(Add.with([SCRATCH, SCRATCH, SP]));
        code.push(opcode.with([register, SCRATCH, Operand::Imm(0)]));
    } else if register != SP || offset != 0 {
        code.push(opcode.with([register, SP, Operand::Imm(offset)]));
    }
}
