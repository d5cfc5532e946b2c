//! Unswitching: a condition that does not change in a loop moves out of it.
//!
//! ```text
//! for i { if n > 4 { A } else { B };  C }    =>    if n > 4 { for i { A; C } }
//!                                                  else { for i { B; C } }
//! ```

use terrace_dialects::IfBranch;
use terrace_dialects::affine::{For, If};
use terrace_ir::prelude::*;

use super::{Refusal, require_nothing_carried, version};

/// A conditional, and a loop around it in which its condition is invariant.
#[derive(Clone, Copy, Debug)]
pub struct Unswitching {
    conditional: If,
    nest: For,
}

impl Unswitching {
    /// Checks that `conditional`, at any depth within `nest`, can be tested before it.
    pub fn check(ir: &Ir, conditional: If, nest: For) -> Result<Self, Refusal> {
        if !ir.is_within(conditional, nest) {
            return Err(Refusal::NothingToDo);
        }
        let sides = conditional.applied(ir);
        if sides.varies_in(ir, nest) {
            return Err(Refusal::NotInvariant);
        }
        if !version::is_quasi_affine(&sides) {
            return Err(Refusal::NotLinear);
        }
        require_nothing_carried(ir, nest)?;
        Ok(Self { conditional, nest })
    }

    /// Replaces the nest by a conditional with a copy of it in each branch, and returns that.
    pub fn apply(self, ir: &mut Ir) -> Result<If> {
        let inputs = self.conditional.inputs(ir).to_vec();
        let condition = self.conditional.condition(ir);
        let builder = &mut Builder::before(ir, self.nest);
        let test = If::build(builder, &inputs, condition, &[]);
        for branch in [IfBranch::Else, IfBranch::Then] {
            let end = test.add_branch(builder, branch);
            let copy = builder
                .at(InsertPoint::Before(end.into()))
                .insert_clone(self.nest, &mut Mapping::default());
            resolve_conditionals(builder, copy, test, branch)?;
        }
        ir.erase_op(self.nest)?;
        Ok(test)
    }
}

/// Replaces, within `nest`, each conditional that tests what `test` does by its branch `taken`.
pub(super) fn resolve_conditionals(ir: &mut Ir, nest: Op, test: If, taken: IfBranch) -> Result {
    for conditional in same_tests(ir, nest, test) {
        replace_by_branch(ir, conditional, taken)?;
    }
    Ok(())
}

/// The conditionals within `nest` that test what `test` does, the inner ones first.
pub(super) fn same_tests(ir: &Ir, nest: Op, test: If) -> Vec<If> {
    let is_same = |other: &If| {
        other.condition(ir) == test.condition(ir) && other.inputs(ir) == test.inputs(ir)
    };
    let all = ir.descendants_post_order(nest).into_iter();
    all.filter_map(|op| ir.cast(op)).filter(is_same).collect()
}

pub(super) fn replace_by_branch(ir: &mut Ir, conditional: If, taken: IfBranch) -> Result {
    let Some(block) = ir.entry_block(conditional.branch(ir, taken)) else {
        return ir.erase_op(conditional);
    };
    let exit = ir.terminator(block).expect("a branch ends in a yield");
    let results = ir.operands(exit).to_vec();
    ir.erase_op(exit)?;
    ir.inline_block(block, InsertPoint::Before(conditional.into()), &[]);
    ir.replace_op(conditional, &results)
}
