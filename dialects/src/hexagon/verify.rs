//! Checks an op against its row of the table, so that the later stages can rely on that.

use terrace_ir::prelude::*;

use super::inst::{class_at, tied_class};
use super::{Class, Inst, Opcode, Operand, Role, Unit};
use crate::machine::{Instruction, MachineRegister};

pub(super) struct Verifier(pub Op);

impl Verify for Verifier {
    fn verify(&self, ir: &Ir) -> Result {
        let op = self.0;
        let inst = Inst::of(ir, op)
            .ok_or_else(|| ir.error(op, "has attributes that do not describe its operands"))?;
        let opcode = inst.opcode;
        let shown = opcode.roles().count();
        ensure!(
            ir,
            op,
            inst.operands.len() >= shown,
            "needs the operands of '{}'",
            opcode.assembly()
        );
        let targets = opcode.successor_count();
        ensure!(
            ir,
            op,
            ir.successors(op).len() == targets,
            "needs {}",
            counted(targets, "successor")
        );
        ensure!(
            ir,
            op,
            inst.result_types().eq(ir.types(ir.results(op))),
            "needs one result of its class for each '_'"
        );
        for (position, (operand, role)) in inst.with_roles().enumerate() {
            let is_tied = inst.tied() == Some(position);
            let class = if is_tied {
                tied_class(opcode)
            } else {
                class_at(opcode, position)
            };
            let is_right = match (operand, role) {
                (Operand::Reg(register), _) if role.is_none_or(|role| role.class().is_some()) => {
                    register.is_predicate() == (class == Class::Pred)
                        && (class != Class::Pair || register.number() % 2 == 0)
                }
                (Operand::Use(value, _), _) if ir.ty(value) != class.ty() => false,
                (Operand::Use(_, None), None) => is_tied && ir.results(op).len() == 1,
                (Operand::Use(_, Some(register)) | Operand::Def(Some(register)), None) => {
                    !register.is_predicate()
                }
                (Operand::Use(_, None), Some(role)) => matches!(role, Role::Reads(_) | Role::Guard),
                (Operand::Def(None), Some(Role::Updates(_))) => inst.tied().is_some(),
                (Operand::Def(None), Some(role)) => role.is_written(),
                (Operand::Imm(number), Some(Role::Number(room))) => {
                    room.is_extendable || room.fits(number.into())
                }
                (Operand::Imm(_), Some(Role::Distance(_))) => true,
                (Operand::Frame(..), Some(Role::Number(room))) => room.is_extendable,
                (Operand::Symbol(_), _) if opcode.unit() == Unit::Call => position == 0,
                (Operand::Symbol(_) | Operand::Text(_), Some(Role::Number(_))) => {
                    opcode == Opcode::Set
                }
                _ => false,
            };
            ensure!(
                ir,
                op,
                is_right,
                "has an operand {position} that does not suit '{}'",
                opcode.assembly()
            );
        }
        let is_guarded = opcode.roles().any(|role| role == Role::Guard);
        let has_condition = is_guarded || opcode.unit() == Unit::NewJump;
        ensure!(
            ir,
            op,
            (has_condition || !inst.is_negated) && (is_guarded || !inst.has_new_guard),
            "has no guard"
        );
        Ok(())
    }
}
