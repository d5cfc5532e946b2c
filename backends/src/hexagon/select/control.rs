//! Branches and guards.

use terrace_dialects::hexagon::{Inst, Opcode, Operand};
use terrace_dialects::machine::Instruction;
use terrace_dialects::{cfg, psi};
use terrace_ir::prelude::*;
use terrace_passes::predication::predicated_op;

use super::compare::Test;
use super::loops::{LoopEnd, LoopStart};
use super::{Guard, Selector};
use crate::hexagon::target::Hexagon;
use crate::machine::{LowerCalls, Select, Table};
use crate::selection_table;

/// The most iterations that the start of a loop holds as an immediate.
const MAX_SHORT_COUNT: i64 = 1023;

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    cfg::Br() if s.hardware_loops.starts.contains_key(&s.op()) => s.start_loop();
    cfg::Br() => s.jump();
    cfg::CondBr(condition) => s.branch(|s| s.test(condition));
    cfg::CmpIBr(..) if s.hardware_loops.ends.contains_key(&s.op()) => s.end_loop();
    cfg::CmpIBr(x, y) as br => s.branch(|s| s.compare_integers(br.predicate(&s.ir), x, y));
    cfg::CmpFBr(x, y) as br => s.branch(|s| s.compare_floats(br.predicate(&s.ir), x, y));
    psi::Guard(..) as guard => s.select_guarded(guard);
};

impl Selector {
    fn branch(&mut self, test: impl FnOnce(&mut Self) -> Test) {
        let successors = self.successors();
        let test = test(self);
        let mut jump = Inst::new(Opcode::JumpIf, [test.predicate.into()]);
        jump.is_negated = test.is_negated;
        self.push_branch(jump, successors);
    }

    fn start_loop(&mut self) -> Result {
        let LoopStart { number, trip_count } = self.hardware_loops.starts[&self.op()];
        // No op reads a trip count that was computed for this alone, so it has been passed over.
        if let Some(op) = self.ir.defining_op(trip_count)
            && self.ir.is_dead(op)
        {
            self.select_op(op)?;
        }
        let successors = self.successors();
        let (opcode, count) = match self.constant(trip_count) {
            Some(count @ 1..=MAX_SHORT_COUNT) => (Opcode::LoopI, Operand::Imm(count as i32)),
            _ => (Opcode::Loop, self.reg(trip_count).into()),
        };
        self.emit(opcode, [Operand::Imm(number), count]);
        self.push_branch(Inst::jump(), successors);
        Ok(())
    }

    fn end_loop(&mut self) {
        let LoopEnd { number, back_edge } = self.hardware_loops.ends[&self.op()];
        let successors = vec![self.successor(back_edge), self.successor(1 - back_edge)];
        self.push_branch(
            Inst::new(Opcode::EndLoop, [Operand::Imm(number)]),
            successors,
        );
    }

    fn select_guarded(&mut self, guard: psi::Guard) -> Result {
        let Some(inner) = predicated_op(&Hexagon, &self.ir, guard) else {
            return Err(self
                .ir
                .error(guard, "has no instruction: run 'psi-eliminate' first"));
        };
        if self.ir.is_dead(inner) {
            return Ok(());
        }
        let test = self.test(guard.predicate(&self.ir));
        let otherwise = guard.otherwise(&self.ir).map(|value| self.reg(value));
        self.guard = Some(Guard { test, otherwise });
        self.select_op(inner)?;
        if self.guard.take().is_some() {
            return Err(self.ir.error(inner, "has no predicated instruction"));
        }
        if let (&[outer], &[inner]) = (guard.results(&self.ir), self.ir.results(inner)) {
            let register = self.assigned(inner);
            self.bind(outer, register);
            if otherwise.is_none() {
                self.extensions[outer] = self.extensions[inner];
            }
        }
        Ok(())
    }
}
