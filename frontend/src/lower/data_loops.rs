//! Loops whose bounds depend on data. The number of iterations is computed first:
//!
//! ```text
//! for (i = p[r]; i < p[r + 1]; i++)   =>   affine.for %k = 0 to %count, with i = start + k
//! ```

use std::collections::BTreeSet;

use terrace_dialects::affine::{self, AppliedMap};
use terrace_dialects::arith::{self, AddI, IndexCast, MinSI, SubI};
use terrace_ir::prelude::*;

use super::arrays::Element;
use super::loops::{Iteration, overshoot, times};
use super::maps::Dimension;
use super::{Attempt, Lowering, Version};
use crate::tree::{Comparison, Loop, Relation, Uses, VariableId, refuse};
use crate::types::Scalar;

impl Lowering<'_> {
    /// Lowers a loop that has `written` some variables. It leaves dimensions behind.
    pub(super) fn data_loop(&mut self, counted: &Loop, written: &BTreeSet<VariableId>) -> Attempt {
        if counted.stride.is_some() || self.version == Version::Fallback {
            return self.while_loop(counted, written);
        }
        self.check_invariance(counted, written)?;

        let ty = counted.start.ty;
        let known_start = self.deferring(|this| this.affine(&counted.start));
        let start = self.value_as_index(&counted.start)?;
        let first = match known_start {
            // A counter of 64 bits may be too large for a polynomial.
            Some(known) if known.needs.is_empty() && ty.bits() < 64 => known.value,
            _ => self.add_dimension(Dimension::Data { value: start, ty }),
        };
        let mut inductions = self.inductions(counted, written);
        self.scope.forget(written);
        let count = self.count_iterations(counted, start)?;

        let variable = AffineExpr::dim(self.dimensions.len());
        let iteration = Iteration {
            counter: (first + variable * counted.step).simplify(),
            number: Some(variable),
            facts: vec![variable],
            is_data: true,
            row: None,
        };
        let lower = self.applied(&[0.into()]);
        let upper = AppliedMap::identity(&[count]);
        let op = affine::For::create(&mut self.builder(), &lower, &upper, 1, &[]);
        let depended_on_data = std::mem::replace(&mut self.scope.depends_on_data, true);
        self.loop_body(counted, op, iteration, &mut inductions)?;
        self.scope.depends_on_data = depended_on_data;

        self.location = self.ir.location(op);
        let builder = &mut self.builder();
        let distance = times(builder, count, counted.step);
        let last = AddI::build(builder, start, distance);
        let last = IndexCast::build(builder, last, ty.ir());
        self.store(last, &Element::Affine(counted.counter, Vec::new()));
        self.finish_inductions(&inductions, &[op.into()], count);
        Ok(())
    }

    fn count_iterations(&mut self, counted: &Loop, start: Value) -> Attempt<Value> {
        let mut counts = Vec::new();
        for test in &counted.tests {
            let bound = self.value_as_index(&test.bound)?;
            self.location = (self.locate)(counted.at);
            counts.push(iterations_before(
                &mut self.builder(),
                test,
                start,
                bound,
                counted.step,
            ));
        }
        let builder = &mut self.builder();
        let least = counts
            .into_iter()
            .reduce(|a, b| MinSI::build(builder, a, b));
        Ok(least.expect("a loop has a test"))
    }

    /// C tests the bounds in every iteration. Here they are computed once.
    fn check_invariance(&self, counted: &Loop, written: &BTreeSet<VariableId>) -> Attempt {
        let refuse_for = |reason: &str| Ok(refuse(counted.at, "this 'for' loop", reason)?);
        for source in Uses::of_exprs(counted.bounds()).all {
            let may_change = |&target: &VariableId| {
                source == target || self.interface.may_clobber(source, target)
            };
            if written.iter().any(may_change) {
                let name = &self.interface.variables[source].name;
                return refuse_for(&format!(
                    "its bound reads '{name}', which the loop may change"
                ));
            }
        }
        let ends_in_time = |test| self.fails_before_wrapping(counted, test);
        if !counted.tests.iter().all(ends_in_time) {
            return refuse_for("its counter may wrap around before it reaches the bound");
        }
        if counted.has_wide_sum {
            return refuse_for(
                "its condition adds to a counter of 64 bits, and its bound depends on data",
            );
        }
        if counted.bounds().skip(1).any(|bound| !bound.is_harmless()) {
            return refuse_for("a later part of its condition is safe only after an earlier one");
        }
        Ok(())
    }

    /// Whether `test` ends the loop before its counter could wrap, whatever the bound is.
    fn fails_before_wrapping(&self, counted: &Loop, test: &Comparison) -> bool {
        let ty = counted.start.ty;
        if test.relation == Relation::Ne || !test.bound.ty.includes(ty) {
            return false;
        }
        // Stepping by one to before a bound of its own type, a counter cannot wrap.
        let is_tight = counted.step.abs() == 1
            && overshoot(test.relation) == 0
            && test.bound.unconverted().ty == ty;
        let is_too_wide_to_wrap = ty == Scalar::Unsigned(64) && counted.step > 0;
        !self.wraps(ty) || is_tight || is_too_wide_to_wrap
    }
}

/// How many iterations one test allows. Data may be anywhere in the range of their type, so no step
/// here may overflow.
fn iterations_before(
    builder: &mut Builder<'_>,
    test: &Comparison,
    start: Value,
    bound: Value,
    step: i64,
) -> Value {
    let low = if step > 0 { start } else { bound };
    let high = if step > 0 { bound } else { start };
    let is_unsigned = test.bound.ty == Scalar::Unsigned(64);
    let order = match (is_unsigned, overshoot(test.relation)) {
        (true, 0) => arith::IntPredicate::Ult,
        (true, _) => arith::IntPredicate::Ule,
        (false, 0) => arith::IntPredicate::Slt,
        (false, _) => arith::IntPredicate::Sle,
    };
    let is_entered = arith::CmpI::build(builder, order, low, high);
    let zero = arith::index(builder, 0);
    let one = arith::index(builder, 1);
    let excluded = arith::index(builder, 1 - overshoot(test.relation));
    let stride = arith::index(builder, step.abs());
    let most = arith::index(builder, i64::MAX - 1);

    let distance = SubI::build(builder, high, low);
    let to_last = SubI::build(builder, distance, excluded);
    let mut steps = arith::DivUI::build(builder, to_last, stride);
    if test.bound.ty.bits() == 64 {
        steps = arith::MinUI::build(builder, steps, most);
    }
    let count = AddI::build(builder, steps, one);
    arith::Select::build(builder, is_entered, count, zero)
}
