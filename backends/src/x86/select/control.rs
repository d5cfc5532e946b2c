//! Branches and checks.

use terrace_dialects::cfg;
use terrace_dialects::x86::{Condition, Opcode, Operand, Register, Size};
use terrace_ir::prelude::*;

use super::compare::Test;
use super::{Rules, Selector, Target, read, read_in};

pub(super) fn rules(rules: &mut Rules) {
    rules.does::<cfg::Br>(|s, op| {
        let targets = s.targets(op);
        s.emit_branch(Opcode::Jmp, [], targets);
    });
    rules.does::<cfg::CondBr>(|s, op| s.branch(op, |s| s.test(s.ir.operands(op)[0])));
    rules.does::<cfg::CmpIBr>(|s, op| {
        s.branch(op, |s| {
            s.compare_integers(
                cfg::CmpIBr::from_op_unchecked(op).predicate(s.ir),
                s.operands(op),
            )
        });
    });
    rules.does::<cfg::CmpFBr>(|s, op| {
        s.branch(op, |s| {
            s.compare_floats(
                cfg::CmpFBr::from_op_unchecked(op).predicate(s.ir),
                s.operands(op),
            )
        });
    });
    rules.does::<cfg::Switch>(|s, op| s.jump_through_table(op));
    rules.does::<cfg::Check>(|s, op| s.check(cfg::Check::from_op_unchecked(op)));
    rules.does::<cfg::Unreachable>(|s, _| {
        s.emit(
            Opcode::Ud2,
            [Operand::Message(Name::new(cfg::Unreachable::FAILURE))],
        );
    });
}

impl Selector<'_> {
    fn targets(&mut self, op: Op) -> Vec<Target> {
        let ir = self.ir;
        let target = |(index, &block)| {
            (
                block,
                ir.successor_args(op, index)
                    .iter()
                    .map(|&arg| self.reg(arg))
                    .collect(),
            )
        };
        ir.successors(op).iter().enumerate().map(target).collect()
    }

    fn branch(&mut self, op: Op, test: impl FnOnce(&mut Self) -> Test) {
        let mut targets = self.targets(op);
        let test = test(self);
        if test.is_negated {
            targets.reverse();
        }
        self.emit_branch(
            Opcode::J,
            test.any.into_iter().map(Operand::Condition),
            targets,
        );
    }

    /// The cases count up from zero. The default becomes the last entry of the table.
    fn jump_through_table(&mut self, op: Op) {
        let mut targets = self.targets(op);
        targets.rotate_left(1);
        let flag = self.extended(self.ir.operands(op)[0], false, Size::Qword);
        let default = self.number(targets.len() as i64 - 1, Size::Qword);
        self.emit(
            Opcode::Cmp,
            [read(flag, Size::Qword), read(default, Size::Qword)],
        );
        let entry = self.move_if(Condition::B, Size::Qword, flag, default);
        self.emit_branch(
            Opcode::Switch,
            [read_in(entry, Register::R11, Size::Qword)],
            targets,
        );
    }

    fn check(&mut self, check: cfg::Check) {
        let condition = check.condition(self.ir);
        let mut fails = self.test(condition).negated();
        if fails.is_negated {
            // That none of two conditions holds is not one jump.
            fails = self.test_register(condition).negated();
        }
        let message = Operand::Message(Name::new(&check.failure(self.ir)));
        self.emit(
            Opcode::Check,
            fails
                .any
                .into_iter()
                .map(Operand::Condition)
                .chain([message]),
        );
    }
}
