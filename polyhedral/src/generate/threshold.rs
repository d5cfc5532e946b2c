//! Versioning by size: a small problem keeps the source's loops, which later passes optimise too.
//!
//! ```text
//! if n <= 2048 { the loops of the source } else { the new loops }
//! ```

use terrace_dialects::IfBranch;
use terrace_dialects::affine::If;
use terrace_ir::prelude::*;

use super::emit::applied;
use crate::AffineRegion;

/// The greatest value that a parameter has in a small problem.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    /// Its position among the region's parameters.
    pub(crate) parameter: usize,
    pub(crate) greatest: i64,
}

/// Makes a copy of the region's ops run while all `limits` hold, and the ops themselves otherwise.
/// The region's invariants have to stand before it.
pub(super) fn copy_within_limits(ir: &mut Ir, region: &AffineRegion, limits: &[Limit]) {
    let slack = |limit: &Limit| -AffineExpr::symbol(limit.parameter) + limit.greatest;
    let slacks: Vec<AffineExpr> = limits.iter().map(slack).collect();
    let AppliedMap { map, operands } = applied(ir, &[], region.parameters(), &slacks);
    let at_least_zero = |&expr: &AffineExpr| AffineConstraint {
        expr,
        is_equality: false,
    };
    let constraints = map.results().iter().map(at_least_zero).collect();
    let set = IntegerSet::new(map.dims(), map.symbols(), constraints);

    let results = region.result_values();
    let types = ir.types(&results);
    let builder = &mut Builder::before(ir, region.ops[0]);
    let choice = If::build(builder, &operands, set, &types);
    let small = Op::from(choice.add_branch(builder, IfBranch::Then));
    let large = Op::from(choice.add_branch(builder, IfBranch::Else));

    let mut mapping = Mapping::default();
    for &op in &region.ops {
        Builder::before(ir, small).insert_clone(op, &mut mapping);
        ir.move_op(op, InsertPoint::Before(large));
    }
    ir.set_operand_group(small, 0, &mapping.get_all(&results));
    ir.set_operand_group(large, 0, &results);
    for (old, new) in results.into_iter().zip(ir.results(choice).to_vec()) {
        ir.replace_uses_if(old, new, |ir, found| !ir.is_within(found.user, choice));
    }
}
