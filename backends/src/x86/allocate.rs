//! x86-64 as the register allocator sees it.

use regalloc2::{Allocation, MachineEnv, PReg, PRegSet, RegClass, VReg};
use terrace_dialects::cfg::WEIGHTS_ATTR;
use terrace_dialects::x86::{
    Address, Area, Base, Class, Inst, Opcode, Operand, Reg, Register, Size,
};
use terrace_ir::prelude::*;

use super::abi::{CALLEE_SAVED, caller_saved, destroyed_by};
use super::{Cpu, frame, instruction};
use crate::regalloc::{self, Machine};

const SLOT_BYTES: usize = 8;

/// Replaces the values of x86 instructions by registers, adding moves and spills.
#[pass("x86-allocate", on = function)]
pub(super) struct Allocate {
    /// Checks the result by running it symbolically.
    check: bool,
}

impl Pass for Allocate {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let mut target = X86 {
            cpu: Cpu::of(ir)?,
            vector_size: Size::Xmmword,
            has_frame_pointer: false,
        };
        for op in ir.descendants(ir.root()) {
            let inst = instruction(ir, op)?;
            for (reg, size) in inst.regs() {
                ensure!(
                    ir,
                    op,
                    !matches!(reg, Reg::Machine(_)),
                    "has its registers already"
                );
                target.vector_size = target.vector_size.max(size);
            }
            target.has_frame_pointer |= frame::needs_frame_pointer(&inst);
        }
        regalloc::allocate(ir, &target, self.check, context)
    }
}

struct X86 {
    cpu: Cpu,
    /// How much of a vector register a move copies: the most that the function uses.
    vector_size: Size,
    has_frame_pointer: bool,
}

fn to_class(class: Class) -> RegClass {
    if class == Class::Gpr {
        RegClass::Int
    } else {
        RegClass::Float
    }
}

fn to_preg(register: Register) -> PReg {
    PReg::new(register.number().into(), to_class(register.class()))
}

fn to_register(preg: PReg) -> Register {
    Register::new(
        if preg.class() == RegClass::Int {
            Class::Gpr
        } else {
            Class::Xmm
        },
        preg.hw_enc() as u8,
    )
}

fn set_of(registers: impl IntoIterator<Item = Register>) -> PRegSet {
    registers
        .into_iter()
        .map(to_preg)
        .fold(PRegSet::empty(), PRegSet::with)
}

impl Machine for X86 {
    fn registers(&self) -> MachineEnv {
        let saved = CALLEE_SAVED
            .into_iter()
            .filter(|&register| register != Register::RBP || !self.has_frame_pointer);
        let none = PRegSet::empty();
        MachineEnv {
            preferred_regs_by_class: [
                set_of(caller_saved(Class::Gpr)),
                set_of(caller_saved(Class::Xmm)),
                none,
            ],
            non_preferred_regs_by_class: [set_of(saved), none, none],
            scratch_by_class: [None; 3],
            fixed_stack_slots: Vec::new(),
        }
    }

    fn class(&self, ty: Type) -> Option<RegClass> {
        [Class::Gpr, Class::Xmm]
            .into_iter()
            .find(|class| class.ty() == ty)
            .map(to_class)
    }

    fn slot_count(&self, class: RegClass) -> usize {
        if class == RegClass::Int {
            1
        } else {
            self.vector_size.bytes() as usize / SLOT_BYTES
        }
    }

    fn constrain(
        &self,
        ir: &Ir,
        op: Op,
        vreg: &dyn Fn(Value) -> VReg,
        operands: &mut Vec<regalloc2::Operand>,
    ) -> Result<PRegSet> {
        let inst = instruction(ir, op)?;
        let mut clobbers = set_of(destroyed_by(inst.opcode));
        let mut results = ir.results(op).iter();
        let mut result = || vreg(*results.next().expect("the op has been verified"));
        for (position, (reg, _)) in inst.regs().into_iter().enumerate() {
            operands.push(match reg {
                Reg::Use(value, None) => regalloc2::Operand::reg_use(vreg(value)),
                Reg::Use(value, Some(register)) => {
                    regalloc2::Operand::reg_fixed_use(vreg(value), to_preg(register))
                }
                Reg::Def(None)
                    if position == 0
                        && inst.opcode.is_tied(self.cpu.has(crate::x86::Feature::Avx2)) =>
                {
                    regalloc2::Operand::reg_reuse_def(result(), 1)
                }
                Reg::Def(None) => regalloc2::Operand::reg_def(result()),
                Reg::Def(Some(register)) | Reg::Machine(register) => {
                    clobbers.remove(to_preg(register));
                    regalloc2::Operand::reg_fixed_def(result(), to_preg(register))
                }
            });
        }
        Ok(clobbers)
    }

    fn build_jump(&self, builder: &mut Builder<'_>, target: Successor) {
        Inst::new(Opcode::Jmp, []).build(builder, vec![target]);
    }

    fn build_move(&self, builder: &mut Builder<'_>, from: Allocation, to: Allocation) {
        let class = from
            .as_reg()
            .or(to.as_reg())
            .expect("one side of a move is a register")
            .class();
        let (opcode, size) = match class {
            RegClass::Int => (Opcode::Mov, Size::Qword),
            _ if from.is_reg() && to.is_reg() => (Opcode::Movaps, self.vector_size),
            _ => (Opcode::Movups, self.vector_size),
        };
        let operand = |place: Allocation| match place.as_reg() {
            Some(preg) => Operand::machine(to_register(preg), size),
            None => Operand::Memory(
                Address::new(
                    Base::Frame(Area::Spills),
                    (place.index() * SLOT_BYTES) as i32,
                ),
                size,
            ),
        };
        Inst::new(opcode, [operand(to), operand(from)]).build(builder, Vec::new());
    }

    fn build_allocated(&self, builder: &mut Builder<'_>, op: Op, registers: &[Allocation]) {
        let mut registers = registers
            .iter()
            .filter_map(|place| place.as_reg())
            .map(to_register);
        let inst = Inst::of(builder, op).expect("`constrain` has read the op");
        let inst = inst.map_regs(|_, _| {
            Reg::Machine(registers.next().expect("each operand asked for a register"))
        });
        let allocated = inst.build(
            builder,
            builder
                .successors(op)
                .iter()
                .map(|&block| block.into())
                .collect(),
        );
        let weights = builder.attr(op, WEIGHTS_ATTR);
        builder.set_attr(allocated, WEIGHTS_ATTR, weights);
    }
}
