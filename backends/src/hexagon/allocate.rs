//! Hexagon as the register allocator sees it.
//!
//! regalloc2 knows no registers that overlap. So each function divides the general registers: some are words, and the
//! rest are pairs, as many as its code seems to need.

use regalloc2::{Allocation, MachineEnv, PReg, PRegSet, RegClass, VReg};
use terrace_dialects::cfg::WEIGHTS_ATTR;
use terrace_dialects::hexagon::{Area, Class, Inst, Opcode, Operand, Register};
use terrace_ir::prelude::*;

use super::abi::{CALLEE_SAVED, SCRATCH, caller_saved};
use super::instruction;
use crate::regalloc::{self, Machine};

const SLOT_BYTES: usize = 4;

/// Replaces the values of Hexagon instructions by registers, adding moves and spills.
#[pass("hexagon-allocate", on = function)]
pub(super) struct Allocate {
    /// Checks the result by running it symbolically.
    check: bool,
}

impl Pass for Allocate {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let entry = ir
            .body()
            .and_then(|body| ir.first_op(body))
            .map(|op| instruction(ir, op))
            .transpose()?;
        ensure!(
            ir,
            ir.root(),
            entry.is_some_and(|inst| inst.opcode == Opcode::Entry),
            "has its registers already"
        );
        let args = ir.blocks(ir.body_region()).flat_map(|block| ir.args(block));
        let values = args.chain(ir.descendants(ir.root()).flat_map(|op| ir.results(op)));
        let classes: Vec<Class> = values
            .filter_map(|&value| Class::of(ir.ty(value)))
            .collect();
        let first_pairs = match classes
            .iter()
            .filter(|&&class| class == Class::Pair)
            .count()
        {
            0 => [CALLEE_SAVED.start, CALLEE_SAVED.end],
            pairs if pairs * 4 < classes.len() => [10, 26],
            _ => [8, 22],
        };
        regalloc::allocate(ir, &Division { first_pairs }, self.check, context)
    }
}

struct Division {
    /// The first register that is part of a pair, among the caller-saved ones and among the callee-saved ones.
    first_pairs: [u8; 2],
}

fn to_class(class: Class) -> RegClass {
    match class {
        Class::Word => RegClass::Int,
        Class::Pair => RegClass::Float,
        Class::Pred => RegClass::Vector,
    }
}

fn to_register(preg: PReg) -> Register {
    let named = if preg.class() == to_class(Class::Pred) {
        Register::predicate
    } else {
        Register::general
    };
    named(preg.hw_enc() as u8)
}

fn word(register: Register) -> PReg {
    PReg::new(register.number().into(), to_class(Class::Word))
}

fn set_of(numbers: impl Iterator<Item = u8>, class: Class) -> PRegSet {
    numbers
        .map(|number| PReg::new(number.into(), to_class(class)))
        .fold(PRegSet::empty(), PRegSet::with)
}

/// The register after an even one.
pub(super) fn high_half(pair: Register) -> Register {
    Register::general(pair.number() + 1)
}

/// The instruction that copies a register.
pub(super) fn copy(class: Class, to: Register, from: Register) -> Inst {
    match class {
        Class::Word => Inst::new(Opcode::Copy, [to, from].map(Operand::Reg)),
        Class::Pair => Inst::new(
            Opcode::Combine,
            [to, high_half(from), from].map(Operand::Reg),
        ),
        Class::Pred => Inst::new(Opcode::OrP, [to, from, from].map(Operand::Reg)),
    }
}

impl Machine for Division {
    fn registers(&self) -> MachineEnv {
        let divide = |all: std::ops::Range<u8>, first_pair: u8, predicates: u8| {
            let pairs = set_of((first_pair..all.end).step_by(2), Class::Pair);
            [
                set_of(all.start..first_pair, Class::Word),
                pairs,
                set_of(0..predicates, Class::Pred),
            ]
        };
        MachineEnv {
            preferred_regs_by_class: divide(0..CALLEE_SAVED.start, self.first_pairs[0], 4),
            non_preferred_regs_by_class: divide(CALLEE_SAVED, self.first_pairs[1], 0),
            scratch_by_class: [None; 3],
            fixed_stack_slots: Vec::new(),
        }
    }

    fn class(&self, ty: Type) -> Option<RegClass> {
        Class::of(ty).map(to_class)
    }

    fn slot_count(&self, class: RegClass) -> usize {
        if class == to_class(Class::Pair) { 2 } else { 1 }
    }

    fn constrain(
        &self,
        ir: &Ir,
        op: Op,
        vreg: &dyn Fn(Value) -> VReg,
        operands: &mut Vec<regalloc2::Operand>,
    ) -> Result<PRegSet> {
        let (inst, mut clobbers) = (instruction(ir, op)?, PRegSet::empty());
        if inst.opcode.unit().is_call() {
            let preferred = self.registers().preferred_regs_by_class;
            preferred
                .into_iter()
                .for_each(|set| clobbers.union_from(set));
            debug_assert!(
                clobbers
                    .into_iter()
                    .all(|preg| caller_saved().any(|it| it == to_register(preg)))
            );
        }
        let is_virtual = |operand: &&Operand| matches!(operand, Operand::Def(_) | Operand::Use(..));
        let tied = inst
            .tied()
            .map(|position| inst.operands[..position].iter().filter(is_virtual).count());
        let mut results = ir.results(op).iter();
        let mut result = || vreg(*results.next().expect("the op has been verified"));
        for &operand in &inst.operands {
            operands.push(match (operand, tied) {
                (Operand::Use(value, None), _) => regalloc2::Operand::reg_use(vreg(value)),
                (Operand::Use(value, Some(place)), _) => {
                    regalloc2::Operand::reg_fixed_use(vreg(value), word(place))
                }
                (Operand::Def(None), Some(tied)) => {
                    regalloc2::Operand::reg_reuse_def(result(), tied)
                }
                (Operand::Def(None), None) => regalloc2::Operand::reg_def(result()),
                (Operand::Def(Some(place)), _) => {
                    clobbers.remove(word(place));
                    regalloc2::Operand::reg_fixed_def(result(), word(place))
                }
                _ => continue,
            });
        }
        Ok(clobbers)
    }

    fn build_jump(&self, builder: &mut Builder<'_>, target: Successor) {
        Inst::new(Opcode::Jump, []).build(builder, vec![target]);
    }

    fn build_move(&self, builder: &mut Builder<'_>, from: Allocation, to: Allocation) {
        let preg = from
            .as_reg()
            .or(to.as_reg())
            .expect("one side of a move is a register");
        let is_class = |class: &Class| to_class(*class) == preg.class();
        let class = [Class::Word, Class::Pair]
            .into_iter()
            .find(is_class)
            .unwrap_or(Class::Pred);
        let (load, store) = match class {
            Class::Pair => (Opcode::LoadD, Opcode::StoreD),
            _ => (Opcode::LoadW, Opcode::StoreW),
        };
        let (register, base) = (to_register(preg), Register::FP.into());
        let carrier = if class == Class::Pred {
            SCRATCH
        } else {
            register
        }
        .into();
        let slot =
            |place: Allocation| Operand::Frame(Area::Spills, (place.index() * SLOT_BYTES) as i32);
        let transfer =
            |opcode, operands| (class == Class::Pred).then(|| Inst::new(opcode, operands));
        let insts = match to.as_reg() {
            Some(to) if from.is_reg() => [Some(copy(class, to_register(to), register)), None],
            Some(_) => [
                Some(Inst::new(load, [carrier, base, slot(from)])),
                transfer(Opcode::ToPredicate, [register.into(), carrier]),
            ],
            None => [
                transfer(Opcode::FromPredicate, [carrier, register.into()]),
                Some(Inst::new(store, [base, slot(to), carrier])),
            ],
        };
        for inst in insts.into_iter().flatten() {
            inst.build(builder, Vec::new());
        }
    }

    fn build_allocated(&self, builder: &mut Builder<'_>, op: Op, registers: &[Allocation]) {
        let mut registers = registers
            .iter()
            .filter_map(|place| place.as_reg())
            .map(to_register);
        let mut inst = Inst::of(builder, op).expect("`constrain` has read the op");
        // What a call defines and what a result starts as go without saying from now on.
        let kept = inst.tied().or(inst
            .operands
            .iter()
            .position(|operand| matches!(operand, Operand::Def(Some(_)))));
        inst.operands.truncate(kept.unwrap_or(usize::MAX));
        for operand in inst
            .operands
            .iter_mut()
            .filter(|operand| matches!(operand, Operand::Def(_) | Operand::Use(..)))
        {
            *operand = registers
                .next()
                .expect("each operand asked for a register")
                .into();
        }
        let inst = match (inst.opcode, &inst.operands[..]) {
            (Opcode::Entry, _) => return,
            (Opcode::Low, &[Operand::Reg(to), Operand::Reg(pair)]) => copy(Class::Word, to, pair),
            (Opcode::High, &[Operand::Reg(to), Operand::Reg(pair)]) => {
                copy(Class::Word, to, high_half(pair))
            }
            _ => inst,
        };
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
