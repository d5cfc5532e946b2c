//! Hexagon as the register allocator sees it.
//!
//! The allocator knows no registers that overlap. So each function divides the general registers:
//! some are words, and the rest are pairs, as many as its code seems to need.

use std::ops::Range;

use terrace_dialects::hexagon::{Class, Inst, Opcode, Operand, Register};
use terrace_dialects::machine::{Area, Instruction};
use terrace_ir::prelude::*;

use super::abi::{CALLEE_SAVED, SCRATCH};
use crate::machine::{self, Checking, Move, RegisterClass, RegisterFile};

/// Replaces the values of Hexagon instructions by registers, adding moves and spills.
#[pass("hexagon-allocate", on = function)]
pub(super) struct Allocate {
    /// Checks the result by running it symbolically.
    check: bool,
}

impl Pass for Allocate {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        if let Some(first) = ir.descendants(ir.root()).next()
            && Inst::read(ir, first)?.opcode != Opcode::Entry
        {
            return Err(ir.error(ir.root(), "has its registers already"));
        }
        let registers = Registers::divided_for(ir);
        machine::allocate(ir, &registers, Checking::from_option(self.check), context)
    }
}

/// How one function divides the general registers: the first that is part of a pair.
struct Registers {
    first_caller_saved_pair: u8,
    first_callee_saved_pair: u8,
}

impl Registers {
    fn divided_for(ir: &Ir) -> Self {
        let args = ir.blocks(ir.body_region()).flat_map(|block| ir.args(block));
        let results = ir.descendants(ir.root()).flat_map(|op| ir.results(op));
        let mut values = 0;
        let mut pairs = 0;
        for class in args.chain(results).filter_map(|&it| Class::of(ir.ty(it))) {
            values += 1;
            pairs += usize::from(class == Class::Pair);
        }
        let (first_caller_saved_pair, first_callee_saved_pair) = match pairs {
            0 => (CALLEE_SAVED.start, CALLEE_SAVED.end),
            _ if pairs * 4 < values => (10, 26),
            _ => (8, 22),
        };
        Self {
            first_caller_saved_pair,
            first_callee_saved_pair,
        }
    }
}

/// The instruction that copies a register.
fn copy(class: Class, to: Register, from: Register) -> Inst {
    match class {
        Class::Word => Inst::new(Opcode::Copy, [to, from].map(Operand::Reg)),
        Class::Pair => Inst::new(
            Opcode::Combine,
            [to, from.high_half(), from].map(Operand::Reg),
        ),
        Class::Pred => Inst::new(Opcode::OrP, [to, from, from].map(Operand::Reg)),
    }
}

impl RegisterFile for Registers {
    type Inst = Inst;

    fn classes(&self) -> Vec<RegisterClass<Register>> {
        let words = |numbers: Range<u8>| numbers.map(Register::general).collect();
        let pairs = |numbers: Range<u8>| numbers.step_by(2).map(Register::general).collect();
        vec![
            RegisterClass {
                ty: Class::Word.ty(),
                caller_saved: words(0..self.first_caller_saved_pair),
                callee_saved: words(CALLEE_SAVED.start..self.first_callee_saved_pair),
                spill_bytes: 4,
            },
            RegisterClass {
                ty: Class::Pair.ty(),
                caller_saved: pairs(self.first_caller_saved_pair..CALLEE_SAVED.start),
                callee_saved: pairs(self.first_callee_saved_pair..CALLEE_SAVED.end),
                spill_bytes: 8,
            },
            RegisterClass {
                ty: Class::Pred.ty(),
                caller_saved: (0..4).map(Register::predicate).collect(),
                callee_saved: Vec::new(),
                spill_bytes: 4,
            },
        ]
    }

    fn move_insts(&self, ty: Type, what: Move<Register>) -> Vec<Inst> {
        let class = Class::of(ty).expect("the type is that of a class");
        let (load, store) = match class {
            Class::Pair => (Opcode::LoadD, Opcode::StoreD),
            _ => (Opcode::LoadW, Opcode::StoreW),
        };
        let base = Operand::Reg(Register::FP);
        let slot = |offset| Operand::Frame(Area::Spills, offset);
        let spill = |offset, from| Inst::new(store, [base, slot(offset), Operand::Reg(from)]);
        let reload = |to, offset| Inst::new(load, [Operand::Reg(to), base, slot(offset)]);
        let transfer = |opcode, to, from| Inst::new(opcode, [to, from].map(Operand::Reg));
        match what {
            Move::Copy { to, from } => vec![copy(class, to, from)],
            Move::Spill { offset, from } if class == Class::Pred => {
                vec![
                    transfer(Opcode::FromPredicate, SCRATCH, from),
                    spill(offset, SCRATCH),
                ]
            }
            Move::Reload { to, offset } if class == Class::Pred => {
                vec![
                    reload(SCRATCH, offset),
                    transfer(Opcode::ToPredicate, to, SCRATCH),
                ]
            }
            Move::Spill { offset, from } => vec![spill(offset, from)],
            Move::Reload { to, offset } => vec![reload(to, offset)],
        }
    }

    fn tied_use(&self, inst: &Inst) -> Option<usize> {
        let is_virtual = |operand: &&Operand| matches!(operand, Operand::Def(_) | Operand::Use(..));
        let before = &inst.operands[..inst.tied()?];
        Some(before.iter().filter(is_virtual).count())
    }

    fn finish(&self, selected: &Inst, mut inst: Inst) -> Option<Inst> {
        // What a call defines and what a result starts as go without saying from now on.
        let is_fixed_def = |operand: &Operand| matches!(operand, Operand::Def(Some(_)));
        let first_fixed_def = selected.operands.iter().position(is_fixed_def);
        if let Some(kept) = selected.tied().or(first_fixed_def) {
            inst.operands.truncate(kept);
        }
        Some(match (inst.opcode, &inst.operands[..]) {
            (Opcode::Entry, _) => return None,
            (Opcode::Low, &[Operand::Reg(to), Operand::Reg(pair)]) => copy(Class::Word, to, pair),
            (Opcode::High, &[Operand::Reg(to), Operand::Reg(pair)]) => {
                copy(Class::Word, to, pair.high_half())
            }
            _ => inst,
        })
    }
}
