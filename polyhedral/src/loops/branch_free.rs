//! Versioning on conditionals that are never taken: a loop gets a copy without them, for the runs
//! in which their conditions fail in every iteration.
//!
//! ```text
//! for i in l..u { if i == k { A };  B }    =>    if k < l or k >= u { for i in l..u { B } }
//!                                                else { the loop as it was }
//! ```
//!
//! In a tiled triangular nest, that frees all tiles which the diagonal does not cross.

use terrace_dialects::IfBranch;
use terrace_dialects::affine::{For, If, Max, Min};
use terrace_ir::prelude::*;

use super::{Refusal, version};
use crate::nest::slope;

/// A loop, and conditionals in its body of which it can be told beforehand that none is taken.
pub struct BranchFreeVersioning {
    op: For,
    conditionals: Vec<If>,
}

impl BranchFreeVersioning {
    /// Checks that each of `conditionals` lies directly in the body of `op`, has no `else`, and
    /// depends on nothing in the loop but, linearly, its counter.
    pub fn check(ir: &Ir, op: For, conditionals: &[If]) -> Result<Self, Refusal> {
        if conditionals.is_empty() {
            return Err(Refusal::NothingToDo);
        }
        for &conditional in conditionals {
            check_conditional(ir, op, conditional)?;
        }
        let conditionals = conditionals.to_vec();
        Ok(Self { op, conditionals })
    }

    /// Removes the conditionals from the loop. Returns the copy that keeps them.
    pub fn apply(self, ir: &mut Ir) -> Result<For> {
        let Self { op, conditionals } = self;
        let lower = op.lower(ir);
        let upper = op.upper(ir);
        let builder = &mut Builder::before(ir, op);
        let range = CounterRange {
            counter: op.counter(builder),
            first: AppliedMap::symbol(Max::create(builder, &lower)),
            last: AppliedMap::symbol(Min::create(builder, &upper.shifted(-1))),
        };
        let mut never_taken = Vec::new();
        for &conditional in &conditionals {
            never_taken.push(range.build_never_taken(builder, conditional));
        }
        let copy = version::copy_unless(ir, op, &never_taken);
        for conditional in conditionals {
            ir.erase_op(conditional)?;
        }
        Ok(copy)
    }
}

fn check_conditional(ir: &Ir, op: For, conditional: If) -> Result<(), Refusal> {
    let has_else = ir
        .entry_block(conditional.branch(ir, IfBranch::Else))
        .is_some();
    if has_else || ir.parent_op(conditional) != Some(op.into()) {
        return Err(Refusal::NotPerfect);
    }
    let counter = op.counter(ir);
    let sides = conditional.applied(ir);
    let varying: Vec<Value> = (sides.operands.iter().copied())
        .filter(|&input| ir.is_defined_in(input, op))
        .collect();
    if !varying.is_empty() && varying != [counter] {
        return Err(Refusal::NotInvariant);
    }
    let is_linear =
        |&side: &AffineExpr| side.is_quasi_affine() && slope(side, sides.input(counter)).is_some();
    if sides.map.results().is_empty() || !sides.map.results().iter().all(is_linear) {
        return Err(Refusal::NotLinear);
    }
    Ok(())
}

/// A counter with its least and greatest value.
struct CounterRange {
    counter: Value,
    first: AppliedMap,
    last: AppliedMap,
}

impl CounterRange {
    /// Builds what is at least zero if one constraint of `conditional` fails over the whole range.
    fn build_never_taken(&self, builder: &mut Builder<'_>, conditional: If) -> AppliedMap {
        let sides = conditional.applied(builder);
        let mut maxima = Vec::new();
        for constraint in conditional.condition(builder).constraints() {
            maxima.push(self.greatest(&sides, constraint.expr));
            if constraint.is_equality {
                maxima.push(self.greatest(&sides, -constraint.expr));
            }
        }
        let tightest = Min::create(builder, &AppliedMap::concat(&maxima));
        AppliedMap::symbol(tightest).with_results(vec![-AffineExpr::symbol(0) - 1])
    }

    /// The greatest value of `side`, which is an expression of the inputs of `sides`.
    fn greatest(&self, sides: &AppliedMap, side: AffineExpr) -> AppliedMap {
        let rises = slope(side, sides.input(self.counter)) > Some(0);
        let end = if rises { &self.last } else { &self.first };
        sides.with_results(vec![side]).substitute(self.counter, end)
    }
}
