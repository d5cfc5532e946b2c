//! Unrolling by the period of a condition, which each copy of the body then knows the outcome of.
//!
//! ```text
//! for i in 0..n { if i % 2 == 0 { A(i) } else { B(i) } }    =>    for k in 0..n / 2 { A(2 * k); B(2 * k + 1) }
//!                                                                 the rest in the old loop
//! ```

use num_integer::lcm;
use terrace_dialects::IfBranch;
use terrace_dialects::affine::{For, If};
use terrace_ir::prelude::*;

use super::unswitch::replace_by_branch;
use super::{Normalization, PartialUnroll, Refusal, require_unit_step};
use crate::nest::slope;

/// A loop with conditions that only depend on small remainders of its counter.
pub(crate) struct PeriodicUnroll {
    unroll: PartialUnroll,
}

impl PeriodicUnroll {
    /// Checks that `op` has such conditions, and that they repeat within `max_period` iterations.
    pub(crate) fn check(ir: &Ir, op: For, max_period: i64) -> Result<Self, Refusal> {
        require_unit_step(ir, op)?;
        let mut period = 1;
        for conditional in ir.descendants(op).filter_map(|inner| ir.cast::<If>(inner)) {
            let sides = conditional.applied(ir).composed(ir);
            let moduli = moduli(&sides, op.counter(ir)).unwrap_or_default();
            for modulus in moduli {
                period = lcm(period, modulus.min(max_period + 1));
                if period > max_period {
                    return Err(Refusal::Shape);
                }
            }
        }
        if period == 1 {
            return Err(Refusal::NothingToDo);
        }
        let unroll = PartialUnroll::check(ir, op, period as u32)?;
        Ok(Self { unroll })
    }

    /// Builds the loop over whole periods before the old one, which runs what is left.
    pub(crate) fn apply(self, ir: &mut Ir) -> Result {
        let main = self.unroll.apply(ir);
        Normalization::check(ir, main)
            .expect("a period has several iterations")
            .apply(ir);
        for op in ir.descendants_post_order(main) {
            let Some(conditional) = ir.cast::<If>(op) else {
                continue;
            };
            let sides = conditional.applied(ir).composed(ir);
            conditional.set_applied(ir, &sides);
            if sides.operands.is_empty()
                && let Some(holds) = conditional.condition(ir).contains(&[])
            {
                replace_by_branch(ir, conditional, IfBranch::taken_if(holds))?;
            }
        }
        Ok(())
    }
}

/// The divisors in `sides`, if each is a sum of remainders of the `counter` alone.
fn moduli(sides: &AppliedMap, counter: Value) -> Option<Vec<i64>> {
    if sides.operands != [counter] {
        return None;
    }
    let terms = sides
        .map
        .results()
        .iter()
        .flat_map(|side| side.linear().terms);
    let modulus = |(term, _): (AffineExpr, i64)| {
        let AffineExprKind::Binary(AffineOp::Mod, dividend, divisor) = *term.kind() else {
            return None;
        };
        slope(dividend, sides.input(counter))?;
        divisor.as_constant().filter(|&divisor| divisor > 0)
    };
    terms.map(modulus).collect()
}
