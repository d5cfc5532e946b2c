//! Value range propagation: removes the tests that range analysis decides.
//!
//! ```text
//! %i = arith.remui %x, %c8                  %i = arith.remui %x, %c8
//! %ok = arith.cmpi ult, %i, %c10      =>    use %i
//! cf.assert %ok; use %i
//! ```

use terrace_ir::prelude::*;

use super::dce::remove_unreachable_blocks;
use super::edges::jump_kind;
use super::sccp::replace_by_constant;
use crate::analysis::{Interval, Ranges, Tests};
use crate::walk;

/// Removes the checks and branches whose outcome follows from ranges or from earlier tests.
///
/// An integer that can have only one value becomes that constant.
#[pass("fold-ranges", on = function)]
pub struct FoldRanges {}

impl Pass for FoldRanges {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let ranges = ir.analysis::<Ranges>();
        fold_ranges(ir, &ranges, context)
    }
}

pub(super) fn fold_ranges(ir: &mut Ir, ranges: &Ranges, context: &mut PassContext) -> Result {
    // All is decided before the first edit, while the analysis still describes the function.
    let mut constants = Vec::new();
    let mut outcomes = Vec::new();
    for op in walk::ops(ir) {
        if let &[result] = ir.results(op) {
            if let Some(constant) = ranges.of(result).and_then(Interval::only) {
                constants.push((result, constant));
            }
        } else if ir.results(op).is_empty()
            && let Some(tester) = ir.interface::<dyn Tests>(op)
            && let Some(holds) = ranges.decide(ir, tester.test(ir), op)
        {
            outcomes.push((op, holds));
        }
    }

    for (op, holds) in outcomes {
        let is_check = ir.successors(op).is_empty();
        if is_check && holds {
            context.remark(ir.location(op), "removed a check that always holds");
            context.count("checks removed", 1);
            ir.erase_op(op)?;
        } else if !is_check && let Some(kind) = jump_kind(ir, op) {
            let target = ir.successor(op, if holds { 0 } else { 1 });
            Builder::before(ir, op).jump(kind, target);
            context.count("branches removed", 1);
            ir.erase_op(op)?;
        }
    }
    for (value, constant) in constants {
        let constant = Attr::int(constant.signed(), ir.ty(value));
        let is_replaced = replace_by_constant(ir, value, constant)?;
        context.count("values replaced", usize::from(is_replaced));
    }
    remove_unreachable_blocks(ir)?;
    Ok(())
}
