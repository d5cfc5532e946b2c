//! Redundant compare elimination: drops a compare whose outcome is still in the flags.
//!
//! ```text
//! cmp rax, rcx;  j if l, ^less, ^rest          cmp rax, rcx;  j if l, ^less, ^rest
//! ^rest:                                 =>    ^rest:
//! cmp rcx, rax;  j if l, ^more, ^same          j if g, ^more, ^same
//! ```

use terrace_dialects::machine::Instruction;
use terrace_dialects::x86::{Inst, Opcode, Operand, Reg};
use terrace_ir::prelude::*;

use crate::machine::build_in_place_of;

/// Lets one compare feed several branches, as in a three-way test. It runs once registers are allocated.
#[pass("x86-share-compares", on = function)]
pub(super) struct ShareCompares {}

impl Pass for ShareCompares {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let flow = ir.analysis::<ControlFlow>();
        // The compare that the flags hold at the end of each block, while its operands are
        // unchanged.
        let mut at_end = SideTable::<Block, Option<Inst>>::default();
        for &block in flow.reverse_post_order(ir.body_region()) {
            let mut in_flags = match flow.predecessors(block) {
                [only] => at_end[only.from].clone(),
                _ => None,
            };
            let mut next = ir.first_op(block);
            while let Some(op) = next {
                let inst = Inst::read(ir, op)?;
                let is_redundant = match &in_flags {
                    Some(earlier) if is_mirror(&inst, earlier) => mirror_branch_after(ir, op)?,
                    earlier => earlier.as_ref() == Some(&inst),
                };
                next = ir.next_op(op);
                if is_redundant {
                    ir.erase_op(op)?;
                    context.count("compares shared", 1);
                } else if is_compare(&inst) {
                    in_flags = Some(inst);
                } else {
                    in_flags.take_if(|compare| !preserves(&inst, compare));
                }
            }
            at_end[block] = in_flags;
        }
        Ok(())
    }
}

fn is_compare(inst: &Inst) -> bool {
    use Opcode::*;
    let is_stable =
        |it: &Operand| matches!(it, Operand::Reg(Reg::Machine(_), _) | Operand::Immediate(_));
    matches!(inst.opcode, Cmp | Test | Ucomiss | Ucomisd) && inst.operands.iter().all(is_stable)
}

/// Whether `inst` changes neither the flags nor an operand of `compare`.
fn preserves(inst: &Inst, compare: &Inst) -> bool {
    use Opcode::*;
    let keeps_flags = matches!(
        inst.opcode,
        Mov | Movzx | Movsx | Movsxd | Lea | Cmov | Set | Movaps
    );
    match inst.operands.first() {
        Some(Operand::Reg(written, _)) if keeps_flags => {
            compare.regs().iter().all(|(read, _)| read != written)
        }
        _ => matches!(inst.opcode, J | Jmp | Check),
    }
}

/// Whether the two are `cmp a, b` and `cmp b, a`, for different `a` and `b`.
fn is_mirror(first: &Inst, second: &Inst) -> bool {
    [first.opcode, second.opcode] == [Opcode::Cmp; 2]
        && first.operands.iter().rev().eq(&second.operands)
        && first != second
}

/// Makes a branch right after `compare` read the flags of its mirror. Says whether there was one.
fn mirror_branch_after(ir: &mut Ir, compare: Op) -> Result<bool> {
    if let Some(branch) = ir.next_op(compare)
        && let Some(Inst {
            opcode: Opcode::J,
            operands,
        }) = Inst::of(ir, branch)
        && let [Operand::Condition(condition)] = operands[..]
        && let Some(swapped) = condition.swapped()
    {
        let mirrored = Inst::new(Opcode::J, [Operand::Condition(swapped)]);
        build_in_place_of(&mut Builder::before(ir, branch), &mirrored, branch);
        ir.erase_op(branch)?;
        return Ok(true);
    }
    Ok(false)
}
