//! Stack frames.
//!
//! From the top: the caller's arguments, the return address, saved registers, locals, spills,
//! buffers of a run-time size, and the arguments of calls. Only a function that has such buffers,
//! or that passes wide vectors on the stack, keeps a frame pointer. One that spills wide registers
//! rounds its stack pointer down to their size, and keeps the old one above its locals. Wide means
//! 256 or 512 bits.

use terrace_dialects::machine::{Area, Instruction};
use terrace_dialects::x86::Opcode::{
    self, Add, And, Call, Entry, Grow, Lea, Mov, Pop, Push, Ret, Shrink, Sub, Vzeroupper,
};
use terrace_dialects::x86::{Address, Base, Inst, Operand, Reg, Register, Size};
use terrace_ir::prelude::*;

use super::abi::SYSTEM_V;
use crate::machine::{Frame, FrameLayout};

/// A frame that is larger could step over the guard page below the stack.
pub(super) const PAGE_BYTES: i32 = 4096;
const WORD_BYTES: i32 = 8;
const STACK_POINTER: Operand = whole(Register::RSP);

/// Lays out the stack frame of a function whose registers are allocated, and adds its prologue and epilogues.
///
/// A function that uses registers of 256 or 512 bits also clears their upper parts before it calls or returns.
#[pass("x86-frame", on = function)]
pub(super) struct LayOutFrame {}

impl Pass for LayOutFrame {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let frame = Frame::<Inst>::measure(ir, &SYSTEM_V)?;
        if frame.instructions().next().map(|inst| inst.opcode) != Some(Entry) {
            return Err(ir.error(
                ir.root(),
                "has to start with 'x86.entry' to be given a frame",
            ));
        }
        let plan = Plan::new(&frame);
        frame.rewrite(ir, plan.prologue(), |inst, code| plan.rewrite(inst, code))
    }
}

pub(super) fn needs_frame_pointer(inst: &Inst) -> bool {
    matches!(inst.opcode, Grow | Shrink) || stores_wide_argument(inst)
}

fn is_wide(size: Size) -> bool {
    matches!(size, Size::Ymmword | Size::Zmmword)
}

/// For such an argument the psABI wants the stack pointer to be a multiple of its size at the call.
fn stores_wide_argument(inst: &Inst) -> bool {
    inst.operands.iter().any(|operand| match operand {
        Operand::Memory(address, size) => {
            is_wide(*size) && address.base == Base::Frame(Area::Outgoing)
        }
        _ => false,
    })
}

/// Whether a call or return hands over a wide register. A call lists its arguments first.
fn passes_wide_register(inst: &Inst) -> bool {
    inst.operands
        .iter()
        .take_while(|operand| matches!(operand, Operand::Implicit(..)))
        .any(|operand| matches!(operand, Operand::Implicit(_, size) if is_wide(*size)))
}

pub(super) const fn whole(register: Register) -> Operand {
    Operand::Reg(Reg::Machine(register), Size::Qword)
}

pub(super) fn word_at(register: Register, offset: i32) -> Operand {
    Operand::Memory(
        Address::new(Base::Reg(Reg::Machine(register)), offset),
        Size::Qword,
    )
}

fn adjust_stack_pointer(opcode: Opcode, number: i32) -> Inst {
    Inst::new(
        opcode,
        [
            STACK_POINTER,
            STACK_POINTER,
            Operand::Immediate(number.into()),
        ],
    )
}

/// The shape of one function's frame.
struct Plan {
    /// The registers that are pushed, `rbp` first if it is the frame pointer.
    saved: Vec<Register>,
    has_frame_pointer: bool,
    /// The size of the widest register in use, if that is wide.
    wide_bytes: Option<u32>,
    /// Whether the stack pointer is rounded down, so that no spill straddles two cache lines.
    is_realigned: bool,
    /// Whether it is rounded down under a frame pointer, for the wide arguments of calls.
    aligns_calls: bool,
    layout: FrameLayout,
}

impl Plan {
    fn new(frame: &Frame<Inst>) -> Self {
        let sizes = frame.instructions().flat_map(Inst::regs).map(|reg| reg.1);
        let wide_bytes = sizes.filter(|&size| is_wide(size)).max().map(Size::bytes);
        let has_frame_pointer = frame.instructions().any(needs_frame_pointer);
        let aligns_calls = frame.instructions().any(stores_wide_argument);
        // Arguments on the stack would be at no fixed distance from a realigned stack pointer.
        let can_realign = !has_frame_pointer && !frame.has_stack_arguments;
        let is_realigned =
            can_realign && wide_bytes.is_some_and(|bytes| frame.spill_bytes() >= bytes);
        let mut saved = frame.saved.clone();
        if has_frame_pointer {
            saved.insert(0, Register::RBP);
        }

        let alignment = match wide_bytes {
            Some(bytes) if is_realigned || aligns_calls => bytes,
            _ => SYSTEM_V.stack_alignment,
        };
        let mut layout = frame.stack([Area::Spills, Area::Locals], alignment);
        let has_calls = frame.instructions().any(Inst::is_call);
        let must_be_aligned = has_calls || layout.size > 0 || has_frame_pointer;
        // One more word holds the old stack pointer, or evens out the return address.
        if is_realigned || must_be_aligned && saved.len().is_multiple_of(2) {
            layout.size += WORD_BYTES;
        }
        Self {
            saved,
            has_frame_pointer,
            wide_bytes,
            is_realigned,
            aligns_calls,
            layout,
        }
    }

    /// The distance from the stack pointer, as the prologue leaves it, to the frame pointer.
    fn frame_pointer_offset(&self) -> i32 {
        self.layout.size + (self.saved.len() as i32 - 1) * WORD_BYTES
    }

    fn align_stack_pointer(&self) -> Inst {
        let bytes = self.wide_bytes.unwrap_or(SYSTEM_V.stack_alignment);
        adjust_stack_pointer(And, -(bytes as i32))
    }

    fn old_stack_pointer(&self) -> Operand {
        word_at(Register::RSP, self.layout.size - WORD_BYTES)
    }

    fn prologue(&self) -> Vec<Inst> {
        let size = self.layout.size;
        let mut code = Vec::new();
        for &register in &self.saved {
            code.push(Inst::new(Push, [whole(register)]));
            if register == Register::RBP && self.has_frame_pointer {
                code.push(Inst::new(Mov, [whole(Register::RBP), STACK_POINTER]));
            }
        }
        if self.is_realigned {
            code.push(Inst::new(Mov, [whole(Register::R10), STACK_POINTER]));
        }
        if size >= PAGE_BYTES {
            let count = Operand::machine(Register::R11, Size::Dword);
            code.push(Inst::new(Mov, [count, Operand::Immediate(size.into())]));
            let count = Operand::Implicit(Reg::Machine(Register::R11), Size::Qword);
            code.push(Inst::new(Grow, [count]));
        } else if size > 0 {
            code.push(adjust_stack_pointer(Sub, size));
        }
        if self.is_realigned || self.aligns_calls {
            code.push(self.align_stack_pointer());
        }
        if self.is_realigned {
            code.push(Inst::new(
                Mov,
                [self.old_stack_pointer(), whole(Register::R10)],
            ));
        }
        code
    }

    fn epilogue(&self, code: &mut Vec<Inst>) {
        if self.has_frame_pointer {
            let last_saved = word_at(
                Register::RBP,
                self.layout.size - self.frame_pointer_offset(),
            );
            code.push(Inst::new(Lea, [STACK_POINTER, last_saved]));
        } else if self.is_realigned {
            code.push(Inst::new(Mov, [STACK_POINTER, self.old_stack_pointer()]));
        } else if self.layout.size > 0 {
            code.push(adjust_stack_pointer(Add, self.layout.size));
        }
        for &register in self.saved.iter().rev() {
            code.push(Inst::new(Pop, [whole(register)]));
        }
    }

    fn rewrite(&self, mut inst: Inst, code: &mut Vec<Inst>) {
        let leaves = matches!(inst.opcode, Call | Ret);
        if self.wide_bytes.is_some() && leaves && !passes_wide_register(&inst) {
            code.push(Inst::new(Vzeroupper, []));
        }
        match inst.opcode {
            Entry => {}
            Ret => {
                self.epilogue(code);
                code.push(inst);
            }
            Shrink => {
                let below_mark = word_at(Register::R11, -self.start(Area::Dynamic));
                code.push(Inst::new(Lea, [STACK_POINTER, below_mark]));
            }
            Grow if self.aligns_calls => code.extend([inst, self.align_stack_pointer()]),
            _ => {
                for operand in &mut inst.operands {
                    if let Some(address) = operand.address_mut() {
                        self.resolve(address);
                    }
                }
                code.push(inst);
            }
        }
    }

    fn start(&self, area: Area) -> i32 {
        // Above the areas lie the saved registers and the return address.
        self.layout
            .start(area, (self.saved.len() as i32 + 1) * WORD_BYTES)
    }

    /// Bases an address in the frame on a register.
    fn resolve(&self, address: &mut Address) {
        let Base::Frame(area) = address.base else {
            return;
        };
        let moves_with_stack = matches!(area, Area::Outgoing | Area::Dynamic);
        let (base, start) = if self.has_frame_pointer && !moves_with_stack {
            (
                Register::RBP,
                self.start(area) - self.frame_pointer_offset(),
            )
        } else {
            (Register::RSP, self.start(area))
        };
        address.base = Base::Reg(Reg::Machine(base));
        address.offset = start.wrapping_add(address.offset);
    }
}
