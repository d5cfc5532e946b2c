//! `for` loops: affine where the bounds allow, and counting up from zero by one where C's do not.
//!
//! ```text
//! for (i = 1; i <= n; i++)        =>   affine.for %i = 1 to %n + 1
//! for (i = n; i > 0; i -= 2)      =>   affine.for %k = 0 to ceildiv(%n, 2), with i = n - 2 * k
//! for (i = p[r]; i < p[r + 1]; i++)   =>   scf.for %k = 0 to count, with i = start + k
//! ```
//!
//! After the loop, the C variable gets the value that ended it.

use std::collections::BTreeSet;

use terrace_dialects::arith::{self, AddI, CeilDivSI, IndexCast, MaxSI, MinSI, MulI, SubI};
use terrace_dialects::{affine, scf};
use terrace_ir::prelude::*;

use super::affine::Extremum;
use super::arrays::Element;
use super::{Attempt, Lowering, Version};
use crate::tree::{Comparison, Loop, Relation, Uses, VariableId, refuse};
use crate::types::Scalar;

/// The counter times the sign of its step runs from the greatest start to before the least end.
struct Span {
    starts: Vec<AffineExpr>,
    ends: Vec<AffineExpr>,
}

/// How far past its bound a loop ends.
fn overshoot(relation: Relation) -> i64 {
    matches!(relation, Relation::Le | Relation::Ge).into()
}

/// Which of several bounds the loop meets first.
fn nearest_end(counted: &Loop) -> Extremum {
    if counted.step > 0 {
        Extremum::Min
    } else {
        Extremum::Max
    }
}

impl Lowering<'_> {
    pub(super) fn counted_loop(&mut self, counted: &Loop) -> Attempt {
        let mut written = Uses::of(&counted.body).written;
        written.insert(counted.counter);
        let is_fallback = self.version == Version::Fallback;
        if is_fallback && self.may_be_clobbered(counted, &written) {
            return self.while_loop(counted, &written);
        }

        // The start is computed once, with what is known before the loop. The bounds are not.
        let before = self.scope.clone();
        let starts = self.extremum(&counted.start, nearest_end(counted).opposite());
        self.scope.forget(&written);
        if let Some(starts) = starts
            && let Some(span) = self.tentatively(|this| this.span(counted, starts))
        {
            return self.affine_loop(counted, &span);
        }

        let during = std::mem::replace(&mut self.scope, before);
        if is_fallback && self.check_invariance(counted, &written).is_err() {
            return self.while_loop(counted, &written);
        }
        let start = self.value_as_index(&counted.start)?;
        self.scope = during;
        self.check_invariance(counted, &written)?;
        self.general_loop(counted, start)
    }

    /// `None` unless the bounds are affine, and the counter can be required to reach them.
    fn span(&mut self, counted: &Loop, starts: Vec<AffineExpr>) -> Option<Span> {
        let sign = counted.step.signum();
        let mut span = Span {
            starts: starts.iter().map(|&start| start * sign).collect(),
            ends: Vec::new(),
        };
        for test in &counted.tests {
            for bound in self.extremum(&test.bound, nearest_end(counted))? {
                let end = bound * sign + overshoot(test.relation);
                // A loop with `!=` would miss a bound that lies behind its start.
                if test.relation == Relation::Ne
                    && !span.starts.iter().all(|&start| self.require(end - start))
                {
                    return None;
                }
                span.ends.push(end);
            }
        }

        // Every value that is tested has to survive the conversion for the comparison, and the
        // counter's own type.
        let ty = counted.start.ty;
        for test in &counted.tests {
            if !test.bound.ty.includes(ty)
                && !self.require_span_within(counted, &span, test.bound.ty)
            {
                return None;
            }
        }
        if self.wraps(ty) && !self.require_span_within(counted, &span, ty) {
            return None;
        }
        Some(span)
    }

    /// Requires that `limit` can hold each value of the counter that the loop tests.
    fn require_span_within(&mut self, counted: &Loop, span: &Span, limit: Scalar) -> bool {
        let (least, greatest) = limit.range().into_inner();
        let first = if counted.step > 0 { least } else { -greatest };
        let last = if counted.step > 0 { greatest } else { -least };
        // Affine values stay far from the ends of a type of 64 bits.
        let within_reach = |edge: i128| i32::try_from(edge / 2).is_ok().then_some(edge as i64);
        let holds_start = limit == counted.start.ty;

        if let Some(first) = within_reach(first)
            && !holds_start
            && !span.starts.iter().any(|&start| self.require(start - first))
        {
            return false;
        }
        let Some(last) = within_reach(last) else {
            return true;
        };
        let last_end = last + 1 - counted.step.abs();
        span.ends.iter().any(|&end| self.require(-end + last_end))
            && (holds_start || span.starts.iter().all(|&start| self.require(-start + last)))
    }

    fn affine_loop(&mut self, counted: &Loop, span: &Span) -> Attempt {
        let Span { starts, ends } = span;
        let variable = AffineExpr::dim(self.counters.len());
        let mut lower = starts.clone();
        let mut upper = ends.clone();
        let mut step = counted.step.abs();
        // The C counter times the sign of its step.
        let mut position = variable;
        if let [start] = starts[..]
            && counted.step != 1
        {
            // Normalise the loop, so that it counts its iterations.
            lower = vec![0.into()];
            upper = ends
                .iter()
                .map(|&end| (end - start).ceil_div(step))
                .collect();
            position = start + variable * step;
            step = 1;
        }

        let lower_map = self.applied(&lower);
        let upper_map = self.applied(&upper);
        self.location = (self.locate)(counted.at);
        let op = affine::For::create(&mut self.builder(), &lower_map, &upper_map, step, &[]);
        self.counters.push(op.counter(&self.ir));
        self.inside(op.inside(&self.ir), |this| {
            let facts = &mut this.scope.facts;
            facts.extend(lower.iter().map(|&first| variable - first));
            facts.extend(ends.iter().map(|&end| end - 1 - position));
            for &end in ends {
                facts.extend(starts.iter().map(|&start| end - 1 - start));
            }
            let counter = (position * counted.step.signum()).simplify();
            this.scope.affine_values.insert(counted.counter, counter);
            this.statements(&counted.body)
        })?;
        self.counters.pop();

        self.location = self.ir.location(op);
        self.store_exit_value(counted, span);
        Ok(())
    }

    /// Gives the C counter the value that it has after the loop.
    fn store_exit_value(&mut self, counted: &Loop, span: &Span) {
        let starts: Vec<Value> = span.starts.iter().map(|&start| self.index(start)).collect();
        let ends: Vec<Value> = span.ends.iter().map(|&end| self.index(end)).collect();
        let builder = &mut self.builder();
        let start = starts
            .into_iter()
            .reduce(|a, b| MaxSI::build(builder, a, b))
            .expect("a loop has a start");
        let count = iterations(builder, start, ends, counted.step.abs());
        let last = counter_after(builder, counted, start, count);
        let store = self.store(last, &Element::Affine(counted.counter, Vec::new()));
        if !self.scope.depends_on_data {
            self.movable_stores.insert(store);
        }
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

    /// A loop whose bounds depend on data.
    fn general_loop(&mut self, counted: &Loop, start: Value) -> Attempt {
        let bounds = counted
            .bounds()
            .map(|bound| self.value_as_index(bound))
            .collect::<Attempt<Vec<_>>>()?;
        self.location = (self.locate)(counted.at);
        let builder = &mut self.builder();
        let allowed = |(test, bound)| iterations_before(builder, test, start, bound, counted.step);
        let counts: Vec<Value> = counted.tests.iter().zip(bounds).map(allowed).collect();
        let count = counts
            .into_iter()
            .reduce(|a, b| MinSI::build(builder, a, b))
            .expect("a loop has a test");
        let start = times(builder, start, counted.step.signum());
        let zero = arith::index(builder, 0);
        let one = arith::index(builder, 1);
        let op = scf::For::create(builder, zero, count, one, &[]);
        let last = counter_after(builder, counted, start, count);
        self.inside(op.inside(&self.ir), |this| {
            let done = op.counter(&this.ir);
            let counter = counter_after(&mut this.builder(), counted, start, done);
            this.values.insert(counted.counter, counter);
            this.scope.depends_on_data = true;
            this.statements(&counted.body)
        })?;
        self.values.remove(&counted.counter);
        self.store(last, &Element::Affine(counted.counter, Vec::new()));
        Ok(())
    }
}

fn times(builder: &mut Builder<'_>, value: Value, factor: i64) -> Value {
    if factor == 1 {
        return value;
    }
    let factor = arith::index(builder, factor);
    MulI::build(builder, value, factor)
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

fn iterations(builder: &mut Builder<'_>, start: Value, ends: Vec<Value>, stride: i64) -> Value {
    let end = ends
        .into_iter()
        .reduce(|a, b| MinSI::build(builder, a, b))
        .expect("a loop has a test");
    let end = MaxSI::build(builder, end, start);
    let distance = SubI::build(builder, end, start);
    if stride == 1 {
        return distance;
    }
    let stride = arith::index(builder, stride);
    CeilDivSI::build(builder, distance, stride)
}

/// The value of the C variable after `count` iterations.
fn counter_after(builder: &mut Builder<'_>, counted: &Loop, start: Value, count: Value) -> Value {
    let distance = times(builder, count, counted.step.abs());
    let position = AddI::build(builder, start, distance);
    let value = times(builder, position, counted.step.signum());
    IndexCast::build(builder, value, counted.start.ty.ir())
}
