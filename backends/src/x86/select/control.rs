//! Branches and checks.

use terrace_dialects::cfg;
use terrace_dialects::llvm::abi::Extension;
use terrace_dialects::x86::{Condition, Inst, Opcode, Operand, Register, Size};
use terrace_ir::prelude::*;

use super::compare::Test;
use super::{Selector, read, read_in};
use crate::machine::{Select, Table};
use crate::selection_table;

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    cfg::Br() => s.jump();
    cfg::CondBr(condition) => s.branch(|s| s.test(condition));
    cfg::CmpIBr(x, y) as br => s.branch(|s| s.compare_integers(br.predicate(&s.ir), x, y));
    cfg::CmpFBr(x, y) as br => s.branch(|s| s.compare_floats(br.predicate(&s.ir), x, y));
    cfg::Switch(index) => s.jump_through_table(index);
    cfg::Check(condition) as check => s.check(condition, &check.failure(&s.ir));
    cfg::Unreachable() => s.effect(Opcode::Ud2, [message(cfg::Unreachable::FAILURE)]);
};

fn message(text: &str) -> Operand {
    Operand::Message(Name::new(text))
}

impl Selector {
    fn branch(&mut self, test: impl FnOnce(&mut Self) -> Test) {
        // Making the arguments may change the flags, so they come first.
        let mut successors = self.successors();
        let test = test(self);
        if test.is_negated {
            successors.reverse();
        }
        let conditions = test.any.into_iter().map(Operand::Condition);
        self.push_branch(Inst::new(Opcode::J, conditions), successors);
    }

    /// The cases count up from zero. The default becomes the last entry of the table.
    fn jump_through_table(&mut self, index: Value) {
        const SIZE: Size = Size::Qword;
        let mut successors = self.successors();
        successors.rotate_left(1);
        let index = self.extended(index, Extension::Zero, SIZE);
        let default = self.number(successors.len() as i64 - 1, SIZE);
        self.effect(Opcode::Cmp, [read(index, SIZE), read(default, SIZE)]);
        let entry = self.move_if(Condition::B, SIZE, index, default);
        let switch = Inst::new(Opcode::Switch, [read_in(entry, Register::R11, SIZE)]);
        self.push_branch(switch, successors);
    }

    fn check(&mut self, condition: Value, failure: &str) {
        let mut fails = self.test(condition).negated();
        if fails.is_negated {
            // That none of two conditions holds is not one jump.
            fails = self.test_register(condition).negated();
        }
        let conditions = fails.any.into_iter().map(Operand::Condition);
        self.effect(Opcode::Check, conditions.chain([message(failure)]));
    }
}
