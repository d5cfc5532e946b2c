//! Branches and checks.

use terrace_dialects::x86::{Condition, Opcode, Operand, Register, Size};
use terrace_dialects::{arith, cfg};
use terrace_ir::prelude::*;
use terrace_passes::analysis::NaturalLoops;

use super::compare::Test;
use super::{Rules, Selector, Target, read, read_in};
use crate::layout::body_of;

pub(super) fn rules(rules: &mut Rules) {
    rules.does::<cfg::Br>(|s, op| {
        let targets = s.targets(op);
        s.emit_branch(Opcode::Jmp, [], targets);
    });
    rules.does::<cfg::CondBr>(|s, op| s.branch(op, |s| s.test(s.ir.operands(op)[0])));
    rules.does::<cfg::CmpIBr>(|s, op| {
        s.branch(op, |s| s.compare_integers(cfg::CmpIBr::from_op_unchecked(op).predicate(s.ir), s.operands(op)));
    });
    rules.does::<cfg::CmpFBr>(|s, op| {
        s.branch(op, |s| s.compare_floats(cfg::CmpFBr::from_op_unchecked(op).predicate(s.ir), s.operands(op)));
    });
    rules.does::<cfg::Switch>(|s, op| s.jump_through_table(op));
    rules.does::<cfg::Check>(|s, op| s.check(cfg::Check::from_op_unchecked(op)));
    rules.does::<cfg::Unreachable>(|s, _| {
        s.emit(Opcode::Ud2, [Operand::Message(Name::new("'cfg.unreachable' op was reached"))]);
    });
}

/// Gives each branch its own copy of an `x + constant` that it passes on, just before it.
///
/// An earlier `x + constant` usually folds into addresses. Computed there, it would be alive together with `x`, and the
/// loop would need a second register and a move.
pub(super) fn sink_increments(ir: &mut Ir) {
    for block in ir.blocks(body_of(ir)).collect::<Vec<_>>() {
        let Some(branch) = ir.terminator(block) else { continue };
        // A compare that only the branch reads is done by the branch, so it has to use the copy too.
        let is_fused = |&op: &Op| ir.is::<arith::CmpI>(op) && ir.only_use(ir.results(op)[0]).is_some();
        let last = ir.prev_op(branch).filter(is_fused).unwrap_or(branch);
        for position in ir.own_operands(branch).len()..ir.operands(branch).len() {
            let passed = ir.operands(branch)[position];
            let is_increment = |&op: &Op| {
                let is_sum = ir.is::<arith::AddI>(op) || ir.is::<cfg::PtrAdd>(op);
                let is_earlier = ir.parent_block(op) == Some(block) && ir.next_op(op) != Some(last);
                is_sum && is_earlier && ir.constant_int(ir.operands(op)[1]).is_some()
            };
            if let Some(increment) = ir.defining_op(passed).filter(is_increment) {
                let copy = Builder::before(ir, last).insert_clone(increment, &mut Mapping::default());
                let copy = ir.results(copy)[0];
                ir.replace_uses_if(passed, copy, |ir, found| {
                    found.user == branch || found.user == last || ir.parent_block(found.user) != Some(block)
                });
            }
        }
    }
}

/// Puts a block on each edge that leaves a loop with a constant, so that the loop does not load it in each iteration.
pub(super) fn split_constant_exits(ir: &mut Ir) {
    let loops = ir.analysis::<NaturalLoops>();
    for block in ir.blocks(body_of(ir)).collect::<Vec<_>>() {
        let Some((header, branch)) = loops.innermost(block).zip(ir.terminator(block)) else { continue };
        let mut successors = ir.all_successors(branch);
        for exit in successors.iter_mut().filter(|exit| !loops.contains(header, exit.block)) {
            if exit.args.iter().any(|&arg| ir.constant(arg).is_some()) {
                let (between, location) = (ir.create_block(&[]), ir.location(branch));
                ir.move_block(between, body_of(ir), Some(exit.block));
                let exit = std::mem::replace(exit, between.into());
                cfg::Br::build(&mut Builder::new(ir, InsertPoint::End(between), location), exit);
            }
        }
        if !successors.iter().map(|next| &next.block).eq(ir.successors(branch)) {
            ir.set_successors(branch, &successors);
        }
    }
}

impl Selector<'_> {
    fn targets(&mut self, op: Op) -> Vec<Target> {
        let ir = self.ir;
        let target = |(index, &block)| (block, ir.successor_args(op, index).iter().map(|&arg| self.reg(arg)).collect());
        ir.successors(op).iter().enumerate().map(target).collect()
    }

    fn branch(&mut self, op: Op, test: impl FnOnce(&mut Self) -> Test) {
        let mut targets = self.targets(op);
        let test = test(self);
        if test.is_negated {
            targets.reverse();
        }
        self.emit_branch(Opcode::J, test.any.into_iter().map(Operand::Condition), targets);
    }

    /// The cases count up from zero. The default becomes the last entry of the table.
    fn jump_through_table(&mut self, op: Op) {
        let mut targets = self.targets(op);
        targets.rotate_left(1);
        let flag = self.extended(self.ir.operands(op)[0], false, Size::Qword);
        let default = self.number(targets.len() as i64 - 1, Size::Qword);
        self.emit(Opcode::Cmp, [read(flag, Size::Qword), read(default, Size::Qword)]);
        let entry = self.move_if(Condition::B, Size::Qword, flag, default);
        self.emit_branch(Opcode::Switch, [read_in(entry, Register::R11, Size::Qword)], targets);
    }

    fn check(&mut self, check: cfg::Check) {
        let condition = check.condition(self.ir);
        let mut fails = self.test(condition).negated();
        if fails.is_negated {
            // That none of two conditions holds is not one jump.
            fails = self.test_register(condition).negated();
        }
        let message = Operand::Message(Name::new(&format!("check failed: {}", check.message(self.ir))));
        self.emit(Opcode::Check, fails.any.into_iter().map(Operand::Condition).chain([message]));
    }
}
