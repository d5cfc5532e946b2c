//! Stack frames.
//!
//! From the top: the caller's arguments, the return address, saved registers, locals, spills, buffers of a run-time
//! size, and the arguments of calls. Only a function that has such buffers, or that passes 256-bit arguments on the
//! stack, keeps a frame pointer. One that spills 256-bit registers lowers its stack pointer to a multiple of their
//! size, and keeps the old one above its locals.

use terrace_dialects::x86::{Address, Area, Base, Inst, Opcode, Operand, Reg, Register, Size};
use terrace_ir::prelude::*;

use super::abi::{CALLEE_SAVED, STACK_ALIGNMENT};
use super::instruction;

/// The attribute in which a function says how many bytes its [`Area::Locals`] has.
pub(super) const LOCALS_ATTR: &str = "x86.locals";
/// A frame that is larger could step over the guard page below the stack.
pub(super) const PAGE_BYTES: i32 = 4096;
const MAX_AREA_BYTES: i64 = 1 << 29;
const WORD_BYTES: i32 = 8;
const YMM_BYTES: i32 = 32;

/// Lays out the stack frame of a function whose registers are allocated, and adds its prologue and epilogues.
///
/// A function that uses 256-bit registers also clears their upper halves before it calls or returns.
#[pass("x86-frame", on = function)]
pub(super) struct LayOutFrame {}

impl Pass for LayOutFrame {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let insts = ir
            .descendants(ir.root())
            .map(|op| Ok((op, instruction(ir, op)?)))
            .collect::<Result<Vec<_>>>()?;
        let frame = Frame::measure(ir, &insts)?;
        for (op, inst) in insts {
            let mut builder = Builder::before(ir, op);
            let mut add = |opcode, operands: &[Operand]| {
                Inst::new(opcode, operands.iter().copied()).build(&mut builder, Vec::new());
            };
            if frame.uses_ymm
                && matches!(inst.opcode, Opcode::Call | Opcode::Ret)
                && !passes_ymm(&inst)
            {
                add(Opcode::Vzeroupper, &[]);
            }
            match inst.opcode {
                Opcode::Entry => frame.prologue(&mut add),
                Opcode::Ret => {
                    frame.epilogue(&mut add);
                    continue;
                }
                Opcode::Shrink => {
                    let below_mark =
                        Operand::Memory(based(Register::R11, -frame.outgoing), Size::Qword);
                    add(Opcode::Lea, &[whole(Register::RSP), below_mark]);
                }
                Opcode::Grow if frame.aligns_calls => {
                    add(Opcode::Grow, &inst.operands);
                    align_stack_pointer(&mut add);
                }
                _ if inst
                    .operands
                    .iter()
                    .all(|operand| frame_access(operand).is_none()) =>
                {
                    continue;
                }
                opcode => add(
                    opcode,
                    &inst
                        .operands
                        .iter()
                        .map(|&operand| frame.resolve(operand))
                        .collect::<Vec<_>>(),
                ),
            }
            ir.erase_op(op)?;
        }
        ir.set_attr(ir.root(), LOCALS_ATTR, None);
        Ok(())
    }
}

pub(super) fn needs_frame_pointer(inst: &Inst) -> bool {
    matches!(inst.opcode, Opcode::Grow | Opcode::Shrink) || stores_ymm_argument(inst)
}

/// For such an argument the psABI wants the stack pointer to be a multiple of 32 at the call.
fn stores_ymm_argument(inst: &Inst) -> bool {
    inst.operands.iter().any(|operand| {
        matches!(
            operand,
            Operand::Memory(
                Address {
                    base: Base::Frame(Area::Outgoing),
                    ..
                },
                Size::Ymmword
            )
        )
    })
}

fn align_stack_pointer(add: &mut impl FnMut(Opcode, &[Operand])) {
    let stack = whole(Register::RSP);
    add(
        Opcode::And,
        &[stack, stack, Operand::Immediate((-YMM_BYTES).into())],
    );
}

/// Whether a call or return hands over a 256-bit register. A call lists its arguments, then its target, then results.
fn passes_ymm(inst: &Inst) -> bool {
    let mut arguments = inst
        .operands
        .iter()
        .take_while(|operand| matches!(operand, Operand::Implicit(..)));
    arguments.any(|operand| matches!(operand, Operand::Implicit(_, Size::Ymmword)))
}

/// The area that an operand lies in, and where in that it ends.
fn frame_access(operand: &Operand) -> Option<(Area, i64)> {
    let Operand::Memory(
        Address {
            base: Base::Frame(area),
            offset,
            ..
        },
        size,
    ) = *operand
    else {
        return None;
    };
    Some((area, i64::from(offset) + i64::from(size.bytes())))
}

fn whole(register: Register) -> Operand {
    Operand::machine(register, Size::Qword)
}

fn based(register: Register, offset: i32) -> Address {
    Address::new(Base::Reg(Reg::Machine(register)), offset)
}

#[derive(Default)]
struct Frame {
    /// The registers that are pushed, `rbp` first if it is the frame pointer.
    saved: Vec<Register>,
    has_frame_pointer: bool,
    uses_ymm: bool,
    /// Whether the stack pointer is rounded down, so that no spill straddles two cache lines.
    is_realigned: bool,
    /// Whether it is rounded down under a frame pointer, for the 256-bit arguments of calls.
    aligns_calls: bool,
    outgoing: i32,
    spills: i32,
    /// How far the stack pointer is below the saved registers.
    size: i32,
}

impl Frame {
    fn measure(ir: &Ir, insts: &[(Op, Inst)]) -> Result<Self> {
        let starts = insts
            .first()
            .is_some_and(|(_, inst)| inst.opcode == Opcode::Entry);
        ensure!(
            ir,
            ir.root(),
            starts,
            "has to start with 'x86.entry' to be given a frame"
        );
        let mut frame = Self::default();
        let (mut outgoing, mut spills, mut calls, mut reads_arguments) = (0, 0, false, false);
        for (op, inst) in insts {
            frame.has_frame_pointer |= needs_frame_pointer(inst);
            frame.aligns_calls |= stores_ymm_argument(inst);
            calls |= inst.opcode == Opcode::Call;
            for (reg, size) in inst.regs() {
                let Reg::Machine(register) = reg else {
                    return Err(ir.error(*op, "needs its registers allocated"));
                };
                frame.uses_ymm |= size == Size::Ymmword;
                if CALLEE_SAVED.contains(&register) && !frame.saved.contains(&register) {
                    frame.saved.push(register);
                }
            }
            for (area, end) in inst.operands.iter().filter_map(frame_access) {
                match area {
                    Area::Outgoing => outgoing = end.max(outgoing),
                    Area::Spills => spills = end.max(spills),
                    Area::Locals | Area::Dynamic => {}
                    _ => reads_arguments = true,
                }
            }
        }
        frame.saved.sort();
        frame
            .saved
            .splice(..0, frame.has_frame_pointer.then_some(Register::RBP));
        let locals = ir
            .attr(ir.root(), LOCALS_ATTR)
            .and_then(Attr::as_int)
            .unwrap_or(0);
        let sizes = [outgoing, spills, locals];
        let fits = sizes.iter().all(|size| (0..=MAX_AREA_BYTES).contains(size));
        ensure!(ir, ir.root(), fits, "needs a stack frame that is too large");
        // Arguments on the stack would be at no fixed distance.
        frame.is_realigned = frame.uses_ymm
            && spills >= YMM_BYTES.into()
            && !frame.has_frame_pointer
            && !reads_arguments;
        let alignment = if frame.is_realigned || frame.aligns_calls {
            YMM_BYTES as u32
        } else {
            STACK_ALIGNMENT
        };
        let [outgoing, spills, locals] =
            sizes.map(|size| (size as u32).next_multiple_of(alignment) as i32);
        (frame.outgoing, frame.spills, frame.size) = (outgoing, spills, outgoing + spills + locals);
        // The word holds the old stack pointer, or makes the words odd, which the return address evens out.
        if frame.is_realigned
            || (calls || frame.size > 0 || frame.has_frame_pointer)
                && frame.saved.len().is_multiple_of(2)
        {
            frame.size += WORD_BYTES;
        }
        Ok(frame)
    }

    /// The distance from the stack pointer, as the prologue leaves it, to the first saved register.
    fn height(&self) -> i32 {
        self.size + (self.saved.len() as i32 - 1) * WORD_BYTES
    }

    fn resolve(&self, operand: Operand) -> Operand {
        let Operand::Memory(
            Address {
                base: Base::Frame(area),
                index,
                offset,
            },
            size,
        ) = operand
        else {
            return operand;
        };
        let fixed = |start: i32| match self.has_frame_pointer {
            true => based(Register::RBP, start - self.height()),
            false => based(Register::RSP, start),
        };
        let start = match area {
            Area::Outgoing => based(Register::RSP, 0),
            Area::Dynamic => based(Register::RSP, self.outgoing),
            Area::Spills => fixed(self.outgoing),
            Area::Locals => fixed(self.outgoing + self.spills),
            _ => fixed(self.height() + 2 * WORD_BYTES),
        };
        Operand::Memory(
            Address {
                index,
                offset: start.offset.wrapping_add(offset),
                ..start
            },
            size,
        )
    }

    fn prologue(&self, add: &mut impl FnMut(Opcode, &[Operand])) {
        let (stack, size) = (whole(Register::RSP), Operand::Immediate(self.size.into()));
        for &register in &self.saved {
            add(Opcode::Push, &[whole(register)]);
            if register == Register::RBP && self.has_frame_pointer {
                add(Opcode::Mov, &[whole(Register::RBP), stack]);
            }
        }
        if self.is_realigned {
            add(Opcode::Mov, &[whole(Register::R10), stack]);
        }
        if self.size >= PAGE_BYTES {
            add(
                Opcode::Mov,
                &[Operand::machine(Register::R11, Size::Dword), size],
            );
            add(
                Opcode::Grow,
                &[Operand::Implicit(Reg::Machine(Register::R11), Size::Qword)],
            );
        } else if self.size > 0 {
            add(Opcode::Sub, &[stack, stack, size]);
        }
        if self.is_realigned || self.aligns_calls {
            align_stack_pointer(add);
        }
        if self.is_realigned {
            add(
                Opcode::Mov,
                &[self.old_stack_pointer(), whole(Register::R10)],
            );
        }
    }

    fn old_stack_pointer(&self) -> Operand {
        Operand::Memory(based(Register::RSP, self.size - WORD_BYTES), Size::Qword)
    }

    fn epilogue(&self, add: &mut impl FnMut(Opcode, &[Operand])) {
        let stack = whole(Register::RSP);
        if self.has_frame_pointer {
            add(
                Opcode::Lea,
                &[
                    stack,
                    Operand::Memory(based(Register::RBP, self.size - self.height()), Size::Qword),
                ],
            );
        } else if self.is_realigned {
            add(Opcode::Mov, &[stack, self.old_stack_pointer()]);
        } else if self.size > 0 {
            add(
                Opcode::Add,
                &[stack, stack, Operand::Immediate(self.size.into())],
            );
        }
        self.saved
            .iter()
            .rev()
            .for_each(|&register| add(Opcode::Pop, &[whole(register)]));
    }
}
