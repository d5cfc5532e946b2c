//! Partial if-conversion: what a branch computes from carried values moves behind it. Its loads and
//! stores stay under the condition.
//!
//! ```text
//! s = if c { s + a[i] } else { s }    =>    x = if c { a[i] } else { 0 };  s = c ? s + x : s
//! ```

use rustc_hash::FxHashSet;
use terrace_dialects::affine::For;
use terrace_dialects::arith::{self, Select, XOrI};
use terrace_dialects::{IfBranch, scf};
use terrace_ir::prelude::*;
use terrace_ir::target::CostClass;

use crate::loops::edit::{erase_dead_ops, with_result_types};
use crate::nest::{Dependents, is_lane_type};

/// The most conditionals of one loop that are looked at.
const MAX_CONDITIONALS: usize = 32;

/// Converts each conditional of `op` whose results depend on what `op` carries.
pub(super) fn move_updates_out(ir: &mut Ir, op: For) -> Result {
    let mut choices = ir.descendants_post_order(op);
    choices.retain(|&inner| ir.is::<scf::If>(inner) && !ir.results(inner).is_empty());
    for choice in choices.into_iter().take(MAX_CONDITIONALS) {
        let choice = scf::If::from_op_unchecked(choice);
        let dependents = Dependents::of(ir, op, op.carried(ir));
        if dependents.contains_op(choice.into())
            && let Some(then) = Arm::of(ir, choice, IfBranch::Then, &dependents)
            && let Some(otherwise) = Arm::of(ir, choice, IfBranch::Else, &dependents)
        {
            convert(ir, choice, [then, otherwise])?;
        }
    }
    Ok(())
}

/// How one branch is divided.
struct Arm {
    exit: Op,
    yielded: Vec<Value>,
    /// The ops that run behind the conditional, in order.
    moved: Vec<Op>,
    /// The values that it still computes for those, or yields.
    kept: Vec<Value>,
}

impl Arm {
    fn of(ir: &Ir, choice: scf::If, branch: IfBranch, dependents: &Dependents) -> Option<Self> {
        let block = ir.entry_block(choice.branch(ir, branch))?;
        let mut ops: Vec<Op> = ir.ops(block).collect();
        let exit = ops.pop()?;
        let is_decided_by_carried = dependents.contains(ir, choice.condition(ir));
        let mut arm = Self {
            exit,
            yielded: ir.operands(exit).to_vec(),
            moved: Vec::new(),
            kept: Vec::new(),
        };
        let mut needed: FxHashSet<Value> = arm.yielded.iter().copied().collect();
        for op in ops.into_iter().rev() {
            let has_to_move = is_decided_by_carried || dependents.contains_op(op);
            let can_move = is_cheap_and_total(ir, op);
            if has_to_move && !can_move {
                return None;
            }
            let mut results = ir.results(op).to_vec();
            results.retain(|result| needed.contains(result));
            if results.is_empty() {
                continue;
            }
            let fit_lanes = results.iter().all(|&value| is_lane_type(ir.ty(value)));
            let is_constant = ir.operands(op).is_empty();
            if has_to_move || can_move && (is_constant || !fit_lanes) {
                arm.moved.push(op);
                needed.extend(ir.operands(op));
            } else if fit_lanes {
                arm.kept.extend(results);
            } else {
                return None;
            }
        }
        arm.moved.reverse();
        Some(arm)
    }

    /// Builds the moved ops for the iterations of `mask`, and returns what the branch yielded.
    /// `results` stand for the kept values.
    fn build_moved(&self, builder: &mut Builder<'_>, results: &[Value], mask: Value) -> Vec<Value> {
        let mut mapping = Mapping::default();
        mapping.insert_all(&self.kept, results);
        for &op in &self.moved {
            let copy = builder.insert_clone(op, &mut mapping);
            arith::mask_exceptions(builder, copy, mask);
        }
        mapping.get_all(&self.yielded)
    }
}

/// Whether `op` can run in every iteration, at a cost that a loop without lanes hardly notices.
fn is_cheap_and_total(ir: &Ir, op: Op) -> bool {
    let class = ir.cost_class(op);
    ir.is_total(op) && !class.is_per_lane() && class != CostClass::FloatDivide
}

fn convert(ir: &mut Ir, choice: scf::If, [then, otherwise]: [Arm; 2]) -> Result {
    let kept = [then.kept.as_slice(), &otherwise.kept].concat();
    let types = ir.types(&kept);
    let builder = &mut Builder::before(ir, choice);
    let zeros: Vec<Value> = types.iter().map(|&ty| arith::zero(builder, ty)).collect();
    let (for_then, for_otherwise) = zeros.split_at(then.kept.len());
    builder.set_operand_group(then.exit, 0, &[&then.kept, for_otherwise].concat());
    builder.set_operand_group(otherwise.exit, 0, &[for_then, &otherwise.kept].concat());
    let rest = with_result_types(builder, choice, &types);

    let results = builder.results(rest).to_vec();
    let (of_then, of_otherwise) = results.split_at(then.kept.len());
    let condition = choice.condition(builder);
    let one = arith::int(builder, 1, Type::i1());
    let opposite = XOrI::build(builder, condition, one);
    let if_true = then.build_moved(builder, of_then, condition);
    let if_false = otherwise.build_moved(builder, of_otherwise, opposite);
    let mut chosen = Vec::new();
    for (if_true, if_false) in if_true.into_iter().zip(if_false) {
        chosen.push(Select::build(builder, condition, if_true, if_false));
    }
    ir.replace_op(choice, &chosen)?;
    erase_dead_ops(ir, rest)?;
    if ir.is_dead(rest) {
        ir.erase_op(rest)?;
    }
    Ok(())
}
