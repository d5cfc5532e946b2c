//! Instruction combining: joins selected instructions into those that only AVX-512 has. Doing that
//! after selection serves every rule that gives such instructions.

mod conjunction;
mod demand;
mod lanewise;
mod logic;
mod masking;

use terrace_dialects::machine::Instruction;
use terrace_dialects::x86::{Base, Inst, Operand, Reg};
use terrace_ir::prelude::*;

use super::emit::has_evex_form;
use super::{Cpu, Feature};

/// How many instructions one that reads memory is moved past at most.
const MAX_SINKING: usize = 32;

/// With AVX-512, folds blends into masked instructions, and two steps of bitwise logic into one `vpternlog`.
#[pass("x86-combine", on = function)]
pub(super) struct Combine {}

impl Pass for Combine {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let cpu = Cpu::of(ir)?;
        if !cpu.has(Feature::Avx512) {
            return Ok(());
        }
        let mut code = Code { ir, cpu };
        masking::fold_masks(&mut code)?;
        demand::mask_instructions(&mut code)?;
        masking::negate_compares(&mut code)?;
        logic::form_ternary_logic(&mut code)
    }
}

/// A function of instructions on SSA values.
struct Code<'a> {
    ir: &'a mut Ir,
    cpu: Cpu,
}

/// The value that `operand` reads from a register.
fn value_of(operand: Operand) -> Option<Value> {
    match operand {
        Operand::Reg(Reg::Use(value, None), _) | Operand::Merged(Reg::Use(value, None), _) => {
            Some(value)
        }
        _ => None,
    }
}

/// Whether `operand` is memory that a store may change.
fn is_variable_memory(operand: &Operand) -> bool {
    let address = operand.address();
    address.is_some_and(|address| !matches!(address.base, Base::Constant(_)))
}

impl Code<'_> {
    /// The instructions that have one result, from first to last.
    fn results(&self) -> Vec<Value> {
        let only_result = |op| match *self.ir.results(op) {
            [result] => Some(result),
            _ => None,
        };
        let ops = self.ir.descendants(self.ir.root());
        ops.filter_map(only_result).collect()
    }

    fn definition(&self, value: Value) -> Option<(Op, Inst)> {
        let op = self.ir.defining_op(value)?;
        Some((op, Inst::of(self.ir, op)?))
    }

    /// The instruction that gives `operand`, if only `user` reads that and could do it instead.
    fn private_definition(&self, operand: Operand, user: Op) -> Option<(Op, Inst)> {
        let value = value_of(operand)?;
        let (op, inst) = self.definition(value)?;
        let is_private = self.ir.users(value).all(|other| other == user);
        let is_near = self.ir.parent_block(op) == self.ir.parent_block(user);
        let reads_memory = inst.operands.iter().any(is_variable_memory);
        let can_move = || !reads_memory || self.is_memory_unchanged(op, user);
        (is_private && is_near && can_move()).then_some((op, inst))
    }

    fn is_memory_unchanged(&self, from: Op, to: Op) -> bool {
        let only_reads = |&op: &Op| {
            let inst = Inst::of(self.ir, op);
            inst.is_some_and(|inst| {
                matches!(inst.operands[..], [Operand::Reg(..), ..]) && !inst.is_call()
            })
        };
        let later = std::iter::successors(Some(from), |&op| self.ir.next_op(op));
        let mut harmless = later.take(MAX_SINKING).take_while(only_reads);
        harmless.any(|op| op == to)
    }

    /// Puts `inst` in the place of `op` if the processor has it, and gives the new op.
    fn replace(&mut self, op: Op, inst: &Inst) -> Result<Option<Op>> {
        if !has_evex_form(inst, self.cpu) {
            return Ok(None);
        }
        let new = inst.build(&mut Builder::before(self.ir, op), Vec::new());
        let results = self.ir.results(new).to_vec();
        self.ir.replace_op(op, &results)?;
        Ok(Some(new))
    }

    /// Puts `inst` in the place of `op` and of `absorbed`, which only `op` reads.
    fn absorb(&mut self, op: Op, absorbed: Op, inst: &Inst) -> Result<Option<Op>> {
        let Some(new) = self.replace(op, inst)? else {
            return Ok(None);
        };
        self.ir.erase_op(absorbed)?;
        Ok(Some(new))
    }
}
