//! Branches and guards.

use terrace_dialects::cfg::WEIGHTS_ATTR;
use terrace_dialects::hexagon::{Inst, Opcode, Operand};
use terrace_dialects::{cfg, psi};
use terrace_ir::prelude::*;
use terrace_passes::predication::predicated_op;

use super::compare::Test;
use super::{Guarding, Rules, Selector};
use crate::hexagon::abi::class_for;

/// The most iterations that the start of a loop holds as an immediate.
const MAX_SHORT_COUNT: i64 = 1023;

pub(super) fn rules(rules: &mut Rules) {
    rules.does::<cfg::Br>(|s, op| s.jump(op));
    rules.does::<cfg::CondBr>(|s, op| s.branch(op, |s| s.test(s.ir.operands(op)[0])));
    rules.does::<cfg::CmpIBr>(|s, op| match s.hardware_loops.ends.get(&op) {
        Some(&(number, repeats)) => s.end_loop(op, number, repeats),
        None => {
            let predicate = cfg::CmpIBr::from_op_unchecked(op).predicate(&s.ir);
            s.branch(op, |s| s.compare_integers(predicate, s.operands(op)))
        }
    });
    rules.does::<cfg::CmpFBr>(|s, op| {
        s.branch(op, |s| {
            s.compare_floats(
                cfg::CmpFBr::from_op_unchecked(op).predicate(&s.ir),
                s.operands(op),
            )
        })
    });
    rules.does::<psi::Guard>(|s, op| s.guard(psi::Guard::from_op_unchecked(op)));
}

impl Selector<'_> {
    fn target(&mut self, op: Op, index: usize) -> Successor {
        let Successor { block, args } = self.ir.successor(op, index);
        // A constant that is passed on is copied in any case, so it costs nothing to make it here.
        let pass = |arg: Value| match self.constant_bits(arg) {
            Some(bits) => self.number_here(bits, class_for(self.bits(arg))),
            None => self.register(arg),
        };
        let args = args.into_iter().map(pass).collect();
        Successor {
            block: self.copy_of(block),
            args,
        }
    }

    fn jump(&mut self, op: Op) -> Result {
        let target = self.target(op, 0);
        if let Some(&(number, count)) = self.hardware_loops.starts.get(&op) {
            match self
                .constant_bits(count)
                .filter(|count| (1..=MAX_SHORT_COUNT).contains(count))
            {
                Some(count) => self.emit(
                    Opcode::LoopI,
                    [Operand::Imm(number), Operand::Imm(count as i32)],
                ),
                None => {
                    let count = self.register(count);
                    self.emit(Opcode::Loop, [Operand::Imm(number), count.into()])
                }
            };
        }
        Inst::new(Opcode::Jump, []).build(&mut self.ir, vec![target]);
        Ok(())
    }

    fn branch(&mut self, op: Op, test: impl FnOnce(&mut Self) -> Test) -> Result {
        let (targets, test) = ([0, 1].map(|index| self.target(op, index)), test(self));
        let inst = Inst {
            is_negated: test.is_negated,
            ..Inst::new(Opcode::JumpIf, [test.predicate.into()])
        };
        let (branch, weights) = (
            inst.build(&mut self.ir, targets.into()),
            self.ir.attr(op, WEIGHTS_ATTR),
        );
        self.ir.set_attr(branch, WEIGHTS_ATTR, weights);
        Ok(())
    }

    /// `repeats` is the position of the successor that goes round again.
    fn end_loop(&mut self, op: Op, number: i32, repeats: usize) -> Result {
        let targets = [repeats, 1 - repeats].map(|index| self.target(op, index));
        Inst::new(Opcode::EndLoop, [Operand::Imm(number)]).build(&mut self.ir, targets.into());
        Ok(())
    }

    fn guard(&mut self, guard: psi::Guard) -> Result {
        let inner = predicated_op(&crate::hexagon::target::Hexagon, &self.ir, guard);
        let inner = inner.ok_or_else(|| {
            self.ir
                .error(guard, "has no instruction: run 'psi-eliminate' first")
        })?;
        let test = self.test(guard.predicate(&self.ir));
        let otherwise = guard.otherwise(&self.ir).map(|value| self.register(value));
        self.guarding = Some(Guarding { test, otherwise });
        self.select(inner)?;
        ensure!(
            self.ir,
            inner,
            self.guarding.take().is_none(),
            "has no predicated instruction"
        );
        if let (&[outer], &[inner]) = (guard.results(&self.ir), self.ir.results(inner)) {
            self.registers[outer] = self.registers[inner];
            self.is_sign_extended[outer] =
                self.is_sign_extended[inner].filter(|_| otherwise.is_none());
        }
        Ok(())
    }
}
