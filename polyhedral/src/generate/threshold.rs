//! Versioning by size: a small problem keeps the source's loops, which later passes optimise too.
//!
//! ```text
//! if (m > 2048 or n > 2048) and k > 8 { the new loops } else { the loops of the source }
//! ```

use terrace_dialects::IfBranch;
use terrace_dialects::affine::{If, Max};
use terrace_ir::prelude::*;

use super::emit::applied;
use crate::AffineRegion;

/// That a parameter is greater than a number.
#[derive(Clone, Copy)]
pub(crate) struct Threshold {
    /// Its position among the region's parameters.
    pub(crate) parameter: usize,
    pub(crate) above: i64,
}

/// Makes the region's ops run only if some threshold of each of the `clauses` is passed, and a copy
/// of them otherwise. The region's invariants have to stand before it.
pub(super) fn copy_unless_passed(ir: &mut Ir, region: &AffineRegion, clauses: &[Vec<Threshold>]) {
    let builder = &mut Builder::before(ir, region.ops[0]);
    let mut margins = Vec::new();
    for clause in clauses {
        let margin = |it: &Threshold| AffineExpr::symbol(it.parameter) - (it.above + 1);
        let own: Vec<AffineExpr> = clause.iter().map(margin).collect();
        let own = applied(builder, &[], region.parameters(), &own);
        margins.push(AppliedMap::symbol(Max::create(builder, &own)));
    }
    let AppliedMap { map, operands } = AppliedMap::concat(&margins);
    let at_least_zero = |&expr: &AffineExpr| AffineConstraint {
        expr,
        is_equality: false,
    };
    let constraints = map.results().iter().map(at_least_zero).collect();
    let set = IntegerSet::new(map.dims(), map.symbols(), constraints);

    let results = region.result_values();
    let types = builder.types(&results);
    let choice = If::build(builder, &operands, set, &types);
    let large = Op::from(choice.add_branch(builder, IfBranch::Then));
    let small = Op::from(choice.add_branch(builder, IfBranch::Else));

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
