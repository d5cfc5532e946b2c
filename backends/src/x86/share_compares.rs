//! Dropping a compare whose outcome is still in the flags.

use terrace_dialects::cfg::WEIGHTS_ATTR;
use terrace_dialects::x86::{Condition, Inst, Opcode, Operand, Reg};
use terrace_ir::prelude::*;

use super::instruction;

/// Lets one compare feed several branches, as in a three-way test. It runs once registers are allocated.
#[pass("x86-share-compares", on = function)]
pub(super) struct ShareCompares {}

impl Pass for ShareCompares {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let flow = ir.analysis::<ControlFlow>();
        // The compare that the flags hold at the end of each block, while its operands are unchanged.
        let mut at_end = SideTable::<Block, Option<Inst>>::default();
        for &block in flow.reverse_post_order(ir.body_region()) {
            let mut held = if let [only] = flow.predecessors(block) {
                at_end[only.from].clone()
            } else {
                None
            };
            let mut next = ir.first_op(block);
            while let Some(op) = next {
                let inst = instruction(ir, op)?;
                if held
                    .as_ref()
                    .is_some_and(|held| *held == inst || read_swapped(ir, op, &inst, held))
                {
                    next = ir.next_op(op);
                    ir.erase_op(op)?;
                    context.count("compares shared", 1);
                } else {
                    next = ir.next_op(op);
                    held = if is_compare(&inst) {
                        Some(inst)
                    } else {
                        held.filter(|held| preserves(&inst, held))
                    };
                }
            }
            at_end[block] = held;
        }
        Ok(())
    }
}

fn is_compare(inst: &Inst) -> bool {
    let is_stable = |operand: &Operand| {
        matches!(
            operand,
            Operand::Reg(Reg::Machine(_), _) | Operand::Immediate(_)
        )
    };
    matches!(
        inst.opcode,
        Opcode::Cmp | Opcode::Test | Opcode::Ucomiss | Opcode::Ucomisd
    ) && inst.operands.iter().all(is_stable)
}

/// Whether `inst` changes neither the flags nor an operand of `compare`.
fn preserves(inst: &Inst, compare: &Inst) -> bool {
    use Opcode::*;
    match (inst.opcode, inst.operands.first()) {
        (J | Jmp | Check, _) => true,
        (
            Mov | Movzx | Movsx | Movsxd | Lea | Cmov | Set | Movaps,
            Some(Operand::Reg(written, _)),
        ) => compare.regs().iter().all(|(read, _)| read != written),
        _ => false,
    }
}

/// If `op` is `held` with its operands swapped and only the branch after it reads it, makes that branch read `held`.
fn read_swapped(ir: &mut Ir, op: Op, inst: &Inst, held: &Inst) -> bool {
    let is_mirror = [inst.opcode, held.opcode] == [Opcode::Cmp; 2]
        && inst.operands.iter().rev().eq(&held.operands);
    let Some((branch, jump)) = ir
        .next_op(op)
        .filter(|_| is_mirror)
        .and_then(|op| Some((op, Inst::of(ir, op)?)))
    else {
        return false;
    };
    let (Opcode::J, &[Operand::Condition(condition)]) = (jump.opcode, &jump.operands[..]) else {
        return false;
    };
    use Condition::*;
    let pairs = [(E, E), (Ne, Ne), (L, G), (Le, Ge), (B, A), (Be, Ae)]
        .into_iter()
        .flat_map(|(a, b)| [(a, b), (b, a)]);
    let Some((_, swapped)) = pairs.into_iter().find(|&(from, _)| from == condition) else {
        return false;
    };
    let targets = ir
        .successors(branch)
        .iter()
        .map(|&block| block.into())
        .collect();
    let weights = ir.attr(branch, WEIGHTS_ATTR);
    let new = Inst::new(Opcode::J, [Operand::Condition(swapped)])
        .build(&mut Builder::before(ir, branch), targets);
    ir.set_attr(new, WEIGHTS_ATTR, weights);
    ir.erase_op(branch).is_ok()
}
