//! A shared loop keeps a version for one thread, so that a short run loses nothing but a test.
//!
//! ```text
//! for i { S(i) }    =>    if is_large { for i { S(i) } } else { for i { S(i) } }
//! ```

use terrace_dialects::affine::For;
use terrace_dialects::{IfBranch, arith, scf};
use terrace_ir::prelude::*;

/// Builds a conditional just before `op`, with a copy of `op` in one branch.
fn branch_with_copy(ir: &mut Ir, op: For, condition: Value, branch: IfBranch) -> (scf::If, For) {
    let types = ir.types(op.results(ir));
    let builder = &mut Builder::before(ir, op);
    let choice = scf::If::build(builder, condition, &types);
    let end = choice.add_branch(builder, branch);
    builder.set_point(InsertPoint::Before(end.into()));
    let copy = builder.insert_clone(op, &mut Mapping::default());
    let results = builder.results(copy).to_vec();
    end.set_values(builder, &results);
    (choice, For::from_op_unchecked(copy))
}

/// Makes `op` the other `branch` of `choice`.
fn move_into(ir: &mut Ir, op: For, choice: scf::If, branch: IfBranch) {
    let results = op.results(ir).to_vec();
    for (&old, new) in results.iter().zip(choice.results(ir).to_vec()) {
        ir.replace_uses(old, new);
    }
    let end = choice.add_branch(&mut Builder::before(ir, choice), branch);
    ir.move_op(op, InsertPoint::Before(end.into()));
    end.set_values(ir, &results);
}

/// Runs `op` only if `is_worthwhile` holds, and a copy of it otherwise.
pub(super) fn keep_serial_copy(ir: &mut Ir, op: For, is_worthwhile: Value) {
    let (choice, _) = branch_with_copy(ir, op, is_worthwhile, IfBranch::Else);
    move_into(ir, op, choice, IfBranch::Then);
}

/// A copy of a loop that may be edited, and is then either kept as a version of it or discarded.
pub(super) struct Trial {
    original: For,
    choice: scf::If,
    pub(super) copy: For,
}

impl Trial {
    pub(super) fn new(ir: &mut Ir, original: For) -> Self {
        let always = arith::int(&mut Builder::before(ir, original), 1, Type::i1());
        let (choice, copy) = branch_with_copy(ir, original, always, IfBranch::Then);
        Self {
            original,
            choice,
            copy,
        }
    }

    /// The op before which a condition for [`keep`](Self::keep) has to be built.
    pub(super) fn start(&self) -> Op {
        self.choice.into()
    }

    /// Runs the copy where `condition` holds, and the original otherwise.
    pub(super) fn keep(self, ir: &mut Ir, condition: Value) {
        ir.set_operand(self.choice, 0, condition);
        move_into(ir, self.original, self.choice, IfBranch::Else);
    }

    pub(super) fn discard(self, ir: &mut Ir) -> Result {
        let always = ir.defining_op(self.choice.condition(ir));
        ir.erase_op(self.choice)?;
        always.map_or(Ok(()), |always| ir.erase_op(always))
    }
}
