//! Stack frames.
//!
//! From the frame pointer down: the callee-saved pairs, spill slots, fixed buffers, buffers taken
//! while the function runs, and at the stack pointer the arguments of calls. Above it are the
//! caller's frame pointer and return address.

use terrace_dialects::hexagon::{Inst, Opcode, Operand, Register, Unit};
use terrace_dialects::machine::{Area, MachineRegister};
use terrace_ir::prelude::*;

use super::abi::ABI;
use crate::machine::{Frame, FrameLayout};

/// The most that `allocframe` takes.
const MAX_SHORT_FRAME: i32 = 0x7ff * 8;
const PAIR_BYTES: i32 = 8;
const FP: Operand = Operand::Reg(Register::FP);
const SP: Operand = Operand::Reg(Register::SP);

/// Lays out the stack frame, and adds the prologue and epilogues. A function that needs no frame gets none.
#[pass("hexagon-frame", on = function)]
pub(super) struct LayOutFrame {}

impl Pass for LayOutFrame {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let frame = Frame::<Inst>::measure(ir, &ABI)?;
        if frame
            .instructions()
            .any(|inst| inst.opcode == Opcode::AllocFrame)
        {
            return Err(ir.error(ir.root(), "has its frame already"));
        }
        let plan = Plan::new(&frame);
        frame.rewrite(ir, plan.prologue(), |inst, code| plan.rewrite(inst, code))
    }
}

/// The shape of one function's frame.
struct Plan {
    /// Whether there is one. If not, the stack pointer stands in for the frame pointer.
    exists: bool,
    saved_pairs: Vec<Register>,
    layout: FrameLayout,
    /// The distance from the stack pointer up to the frame pointer.
    size: i32,
}

impl Plan {
    fn new(frame: &Frame<Inst>) -> Self {
        let pair_of = |register: &Register| Register::general(register.number() & !1);
        let mut saved_pairs: Vec<Register> = frame.saved.iter().map(pair_of).collect();
        saved_pairs.dedup();
        let layout = frame.stack([Area::Locals, Area::Spills], ABI.stack_alignment);
        let size = layout.size + saved_pairs.len() as i32 * PAIR_BYTES;
        let calls_or_moves_stack = |inst: &Inst| match inst.opcode.unit() {
            Unit::Call | Unit::CallRegister => true,
            unit => unit.only_computes() && inst.operands.first() == Some(&SP),
        };
        let exists = size > 0 || frame.instructions().any(calls_or_moves_stack);
        Self {
            exists,
            saved_pairs,
            layout,
            size,
        }
    }

    /// Each saved pair, and the offset of its slot from the frame pointer.
    fn save_slots(&self) -> impl Iterator<Item = (Operand, Operand)> {
        let numbered = self.saved_pairs.iter().zip(1..);
        numbered.map(|(&pair, count)| (pair.into(), Operand::Imm(-PAIR_BYTES * count)))
    }

    fn prologue(&self) -> Vec<Inst> {
        let mut code = Vec::new();
        if self.size > MAX_SHORT_FRAME {
            code.push(Inst::new(Opcode::AllocFrame, [Operand::Imm(0)]));
            code.push(Inst::new(Opcode::AddI, [SP, SP, Operand::Imm(-self.size)]));
        } else if self.exists {
            code.push(Inst::new(Opcode::AllocFrame, [Operand::Imm(self.size)]));
        }
        for (pair, offset) in self.save_slots() {
            code.push(Inst::new(Opcode::StoreD, [FP, offset, pair]));
        }
        code
    }

    fn rewrite(&self, mut inst: Inst, code: &mut Vec<Inst>) {
        for operand in &mut inst.operands {
            match *operand {
                FP if !self.exists => *operand = SP,
                Operand::Frame(area, offset) => {
                    *operand = Operand::Imm(offset.wrapping_add(self.start(area)))
                }
                _ => {}
            }
        }
        if self.exists && inst.opcode == Opcode::Return {
            for (pair, offset) in self.save_slots() {
                code.push(Inst::new(Opcode::LoadD, [pair, FP, offset]));
            }
            inst.opcode = Opcode::DeallocReturn;
        }
        code.push(inst);
    }

    /// Where `area` starts, from the register that selection has based it on.
    fn start(&self, area: Area) -> i32 {
        // `allocframe` pushes the frame pointer and the return address as one more pair.
        let pushed_pairs = self.saved_pairs.len() as i32 + i32::from(self.exists);
        let from_stack_pointer = self.layout.start(area, pushed_pairs * PAIR_BYTES);
        match area {
            Area::Outgoing | Area::Dynamic => from_stack_pointer,
            Area::Incoming | Area::Spills | Area::Locals => from_stack_pointer - self.size,
        }
    }
}
