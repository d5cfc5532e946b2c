//! Guard absorption: a condition around the whole body of a loop becomes part of its bounds.
//!
//! ```text
//! for dx in 0..3 { if y >= 1 and x + dx >= 1 { S } }    =>    if y >= 1 { for dx in max(0, 1 - x)..3 { S } }
//! ```

use terrace_dialects::IfBranch;
use terrace_dialects::affine::{For, If};
use terrace_ir::prelude::*;

use super::{Refusal, require_unit_step, version};
use crate::nest::{Bounds, Limit, is_guard, slope};

/// A loop whose body is one `affine.if`, with inequalities that are linear in its counter.
pub struct GuardAbsorption {
    op: For,
    guard: If,
    limits: Vec<Limit>,
    /// The constraints that do not involve the counter.
    invariant: Vec<AppliedMap>,
}

impl GuardAbsorption {
    /// Checks the loop `op`.
    pub fn check(ir: &Ir, op: For) -> Result<Self, Refusal> {
        require_unit_step(ir, op)?;
        let guard = ir.ops(op.block(ir)).find(|&inner| is_guard(ir, inner));
        let guard = If::from_op_unchecked(guard.ok_or(Refusal::NothingToDo)?);
        let constraints = guard.condition(ir).constraints();
        let sides = guard.applied(ir).composed(ir);
        let has_equality = constraints.iter().any(|constraint| constraint.is_equality);
        if has_equality || !version::is_quasi_affine(&sides) {
            return Err(Refusal::NotLinear);
        }
        let counter = op.counter(ir);
        let mut limits = Vec::new();
        let mut invariant = Vec::new();
        for side in sides.split() {
            let slope = slope(side.map.results()[0], side.input(counter));
            let slope = slope.ok_or(Refusal::NotLinear)?;
            let rest = side.substitute(counter, &AppliedMap::constant(0));
            if rest.varies_in(ir, op) {
                return Err(Refusal::NotInvariant);
            }
            match slope {
                0 => invariant.push(rest),
                _ => limits.push(Limit::solve(slope, &rest)),
            }
        }
        Ok(Self {
            op,
            guard,
            limits,
            invariant,
        })
    }

    /// Tightens the bounds, and puts the loop under the constraints that do not involve its counter.
    pub fn apply(self, ir: &mut Ir) -> Result {
        let Self { op, guard, .. } = self;
        Bounds::of(ir, op).within(&self.limits).impose(ir, op);
        version::skip_unless(ir, op, &self.invariant);
        inline_branch(ir, guard)
    }
}

/// Replaces `guard`, which has no results, by its first branch.
pub(super) fn inline_branch(ir: &mut Ir, guard: If) -> Result {
    let body = ir.entry_block(guard.branch(ir, IfBranch::Then));
    let body = body.expect("a conditional has a first branch");
    let exit = ir.last_op(body).expect("a block has a terminator");
    ir.erase_op(exit)?;
    ir.inline_block(body, InsertPoint::Before(guard.into()), &[]);
    ir.erase_op(guard)
}
