//! What it costs to run the ops of a branch's arms without the branch.

use terrace_dialects::math::LibmFunction;
use terrace_ir::prelude::*;
use terrace_ir::target::{Cost, CostClass, Target};

/// A vector is taken to need one instruction for this many lanes.
const LANES_PER_INSTRUCTION: usize = 4;

/// Whether some processor of a target may leave `op` to the C library.
fn may_be_call(ir: &Ir, op: Op) -> bool {
    ir.implements::<dyn LibmFunction>(op) || ir.cost_class(op) == CostClass::LibraryCall
}

/// Whether `op` needs harmless operands to run unguarded: an instruction may trap, and a library
/// function may set `errno`.
pub(super) fn needs_harmless_operands(target: &dyn Target, ir: &Ir, op: Op) -> bool {
    ir.may_raise(op) && (target.has_float_traps() || may_be_call(ir, op))
}

/// The cycles that `op` adds to a block.
pub(super) fn cycles(target: &dyn Target, ir: &Ir, op: Op) -> f64 {
    let Some(&result) = ir.results(op).first() else {
        return Cost::ISSUE_SLOT;
    };
    let ty = ir.ty(result);
    let class = if may_be_call(ir, op) {
        CostClass::LibraryCall
    } else {
        ir.cost_class(op)
    };
    let busy = target.cost(class, ty).reciprocal_throughput;
    if class == CostClass::Free || busy >= 1.0 {
        return busy;
    }
    // The pipelined ops of a short arm spread over the units, so only their issue counts.
    ty.lanes().div_ceil(LANES_PER_INSTRUCTION) as f64 * Cost::ISSUE_SLOT
}

/// The cycles that it takes to give `op` harmless operands, at most: a select for each.
pub(super) fn masking_cycles(target: &dyn Target, ir: &Ir, op: Op) -> f64 {
    if !needs_harmless_operands(target, ir, op) {
        return 0.0;
    }
    let is_computed = |&&operand: &&Value| ir.constant(operand).is_none();
    ir.operands(op).iter().filter(is_computed).count() as f64 * Cost::ISSUE_SLOT
}
