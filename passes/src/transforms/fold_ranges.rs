//! Using what range analysis proves.

use terrace_ir::prelude::*;

use super::dce::remove_unreachable_blocks;
use super::edges::jump_kind;
use super::sccp::replace_by_constant;
use crate::analysis::{Ranges, Tests};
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
    let (mut constants, mut outcomes) = (Vec::new(), Vec::new());
    for op in walk::ops(ir) {
        match *ir.results(op) {
            [result] => constants.extend(
                ranges
                    .of(result)
                    .and_then(|range| Some((result, range.only()?))),
            ),
            [] if let Some(tester) = ir.interface::<dyn Tests>(op) => {
                outcomes.extend(
                    ranges
                        .decide(ir, tester.test(ir), op)
                        .map(|holds| (op, holds)),
                );
            }
            _ => {}
        }
    }
    for (op, holds) in outcomes {
        if ir.successors(op).is_empty() && holds {
            context.remark(ir.location(op), "removed a check that always holds");
            context.count("checks removed", 1);
            ir.erase_op(op)?;
        } else if let Some(kind) = jump_kind(ir, op).filter(|_| !ir.successors(op).is_empty()) {
            let target = ir.successor(op, usize::from(!holds));
            Builder::before(ir, op).jump(kind, target);
            context.count("branches removed", 1);
            ir.erase_op(op)?;
        }
    }
    for (value, constant) in constants {
        let constant = Attr::int(constant.signed(), ir.ty(value));
        context.count(
            "values replaced",
            usize::from(replace_by_constant(ir, value, constant)?),
        );
    }
    remove_unreachable_blocks(ir).map(drop)
}
