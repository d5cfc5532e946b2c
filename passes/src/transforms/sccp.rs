//! Sparse conditional constant propagation, after Wegman and Zadeck.
//!
//! ```text
//! ^loop(%x = 1):
//!   if %x != 1 { br ^loop(2) }     =>     ^loop: use 1; br ^loop
//!   use %x; br ^loop(%x)
//! ```

use terrace_ir::prelude::*;

use super::canonicalize::gather_constants;
use super::dce::remove_unreachable_blocks;
use super::simplify_cfg::take_known_branches;
use crate::analysis::{Constants, dataflow};
use crate::walk;

/// Replaces the values that are constant on every path that can run, and removes the paths that cannot.
///
/// Unlike folding it sees through loops of blocks: an argument is constant until an edge that runs shows otherwise.
#[pass("sccp")]
pub struct Sccp {}

impl Pass for Sccp {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        propagate(ir, &Constants::default(), context)
    }
}

pub(super) fn propagate(ir: &mut Ir, domain: &Constants, context: &mut PassContext) -> Result {
    let solution = dataflow::solve(ir, domain);
    for block in walk::blocks(ir) {
        for value in walk::values_defined_in(ir, block) {
            if let Some(&Some(constant)) = solution.fact(value) {
                let is_replaced = replace_by_constant(ir, value, constant)?;
                context.count("values replaced", usize::from(is_replaced));
            }
        }
    }
    take_known_branches(ir)?;
    remove_unreachable_blocks(ir)?;
    gather_constants(ir).map(drop)
}

/// Says whether `value` was not a constant op's already, and some dialect could build the constant.
pub(super) fn replace_by_constant(ir: &mut Ir, value: Value, constant: Attr) -> Result<bool> {
    if ir.constant(value).is_some() {
        return Ok(false);
    }
    let Some(block) = ir.defining_block(value) else {
        return Ok(false);
    };
    let ty = ir.ty(value);
    let location = ir.value_location(value);
    let Some(built) =
        Builder::new(ir, InsertPoint::Start(block), location).materialize(constant, ty)
    else {
        return Ok(false);
    };
    ir.replace_uses(value, built);
    if let Some(op) = ir.defining_op(value)
        && !ir.is_erased(op)
        && ir.is_dead(op)
    {
        ir.erase_op(op)?;
    }
    Ok(true)
}
