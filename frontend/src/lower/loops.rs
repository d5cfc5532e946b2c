//! `for` loops: affine where the bounds allow, and counting up from zero by one where C's do not.

use terrace_dialects::arith::{self, AddI, CeilDivSI, IndexCast, MaxSI, MinSI, MulI, SubI};
use terrace_dialects::{affine, scf};
use terrace_ir::prelude::*;

use super::arrays::Element;
use super::{Lowering, Step, Version};
use crate::tree::{Expr, Loop, Relation, Uses, refuse};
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

impl Lowering<'_> {
    pub(super) fn counted_loop(&mut self, counted: &Loop) -> Step {
        let mut written = Uses::of(&counted.body).written;
        written.insert(counted.counter);
        if self.version == Version::Fallback && self.may_be_disturbed(counted, &written) {
            return self.while_loop(counted, &written);
        }
        let before = self.scope.clone();
        let starts = self.extremum(&counted.start, counted.step < 0);
        self.scope
            .known
            .retain(|variable, _| !written.contains(variable));
        match starts.and_then(|starts| self.tentatively(|this| this.span(counted, starts))) {
            Some(span) => self.affine_loop(counted, &span),
            None => {
                let during = std::mem::replace(&mut self.scope, before);
                if self.version == Version::Fallback
                    && self.check_invariance(counted, &written).is_err()
                {
                    return self.while_loop(counted, &written);
                }
                let start = self.value_as_index(&counted.start)?;
                self.scope = during;
                self.check_invariance(counted, &written)?;
                self.general_loop(counted, start)
            }
        }
    }

    fn span(&mut self, counted: &Loop, starts: Vec<AffineExpr>) -> Option<Span> {
        let (sign, ty) = (counted.step.signum(), counted.start.ty);
        let mut span = Span {
            starts: starts.iter().map(|&start| start * sign).collect(),
            ends: Vec::new(),
        };
        for (relation, bound) in &counted.tests {
            let ends = self
                .extremum(bound, sign > 0)?
                .into_iter()
                .map(|end| end * sign + overshoot(*relation));
            for end in ends {
                let is_reached = *relation != Relation::Ne
                    || span.starts.iter().all(|&start| self.require(end - start));
                span.ends.push(is_reached.then_some(end)?);
            }
        }
        // Every value that is tested has to survive the counter's type, and the conversion for the comparison.
        let converted = counted
            .tests
            .iter()
            .map(|(_, bound)| bound.ty)
            .filter(|to| !to.includes(ty));
        for limit in converted
            .chain(self.wraps(ty).then_some(ty))
            .collect::<Vec<_>>()
        {
            let (least, greatest) = limit.range().into_inner();
            let (first, last) = if sign > 0 {
                (least, greatest)
            } else {
                (-greatest, -least)
            };
            let near = |edge: i128| i32::try_from(edge / 2).ok().map(|_| edge as i64);
            let starts_within = near(first).is_none_or(|first| {
                limit == ty || span.starts.iter().any(|&start| self.require(start - first))
            });
            let ends_within = near(last).is_none_or(|last| {
                span.ends
                    .iter()
                    .any(|&end| self.require(-end + (last + 1 - counted.step.abs())))
                    && (limit == ty || span.starts.iter().all(|&start| self.require(-start + last)))
            });
            (starts_within && ends_within).then_some(())?;
        }
        Some(span)
    }

    fn affine_loop(&mut self, counted: &Loop, Span { starts, ends }: &Span) -> Step {
        let (sign, stride) = (counted.step.signum(), counted.step.abs());
        let variable = AffineExpr::dim(self.counters.len());
        let (lower, upper, step, position) = match starts[..] {
            [start] if counted.step != 1 => {
                let counts = ends
                    .iter()
                    .map(|&end| (end - start).ceil_div(stride))
                    .collect();
                (vec![0.into()], counts, 1, start + variable * stride)
            }
            _ => (starts.clone(), ends.clone(), stride, variable),
        };
        let bounds = [self.applied(&lower), self.applied(&upper)];
        self.location = (self.locate)(counted.at);
        let op = affine::For::create(&mut self.builder(), &bounds[0], &bounds[1], step, &[]);
        self.counters.push(op.counter(&self.ir));
        self.inside(op.inside(&self.ir), |this| {
            let facts = &mut this.scope.facts;
            facts.extend(lower.iter().map(|&first| variable - first));
            facts.extend(ends.iter().map(|&end| end - 1 - position));
            facts.extend(
                ends.iter()
                    .flat_map(|&end| starts.iter().map(move |&start| end - 1 - start)),
            );
            this.scope
                .known
                .insert(counted.counter, (position * sign).simplify());
            this.statements(&counted.body)
        })?;
        self.counters.pop();

        self.location = self.ir.location(op);
        let (starts, ends): (Vec<_>, Vec<_>) = (
            starts.iter().map(|&it| self.index(it)).collect(),
            ends.iter().map(|&it| self.index(it)).collect(),
        );
        let builder = &mut self.builder();
        let start = starts
            .into_iter()
            .reduce(|a, b| MaxSI::build(builder, a, b))
            .expect("a loop has a start");
        let count = iterations(builder, start, ends, stride);
        let last = counter_after(builder, counted, start, count);
        let store = self.store(last, &Element::Affine(counted.counter, Vec::new()));
        self.movable_stores
            .extend((!self.scope.depends_on_data).then_some(store));
        Ok(())
    }

    /// C tests the bounds in every iteration. Here they are computed once.
    fn check_invariance(
        &self,
        counted: &Loop,
        written: &std::collections::BTreeSet<usize>,
    ) -> Step {
        let unfit = |reason: &str| Ok(refuse(counted.at, "this 'for' loop", reason)?);
        let mut read = Uses::default();
        counted.tests.iter().for_each(|(_, bound)| read.add(bound));
        for (&source, &target) in read
            .all
            .iter()
            .flat_map(|source| written.iter().map(move |target| (source, target)))
        {
            if source == target || self.interface.may_clobber(source, target) {
                let name = &self.interface.variables[source].name;
                return unfit(&format!(
                    "its bound reads '{name}', which the loop may change"
                ));
            }
        }
        let ty = counted.start.ty;
        let ends_in_time = |(relation, bound): &(Relation, Expr)| {
            // Stepping by one to before a bound of its own type, a counter cannot wrap.
            let source = if let crate::tree::ExprKind::Convert(inner) = &bound.kind {
                inner.ty
            } else {
                bound.ty
            };
            let is_tight = counted.step.abs() == 1 && overshoot(*relation) == 0 && source == ty;
            let is_too_wide_to_wrap = ty == Scalar::Unsigned(64) && counted.step > 0;
            *relation != Relation::Ne
                && bound.ty.includes(ty)
                && (!self.wraps(ty) || is_tight || is_too_wide_to_wrap)
        };
        if !counted.tests.iter().all(ends_in_time) {
            return unfit("its counter may wrap around before it reaches the bound");
        }
        if counted.has_wide_sum {
            return unfit(
                "its condition adds to a counter of 64 bits, and its bound depends on data",
            );
        }
        if counted.tests[1..]
            .iter()
            .any(|(_, bound)| !bound.is_harmless())
        {
            return unfit("a later part of its condition is safe only after an earlier one");
        }
        Ok(())
    }

    /// A loop whose bounds depend on data.
    fn general_loop(&mut self, counted: &Loop, start: Value) -> Step {
        let bounds = counted
            .tests
            .iter()
            .map(|(_, bound)| self.value_as_index(bound))
            .collect::<Step<Vec<_>>>()?;
        self.location = (self.locate)(counted.at);
        let builder = &mut self.builder();
        let allowed =
            |(test, bound)| iterations_before(builder, test, [start, bound], counted.step);
        let counts: Vec<Value> = counted.tests.iter().zip(bounds).map(allowed).collect();
        let count = counts
            .into_iter()
            .reduce(|a, b| MinSI::build(builder, a, b))
            .expect("a loop has a test");
        let start = times(builder, start, counted.step.signum());
        let [zero, one] = [0, 1].map(|number| arith::index(builder, number));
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

/// How many iterations one test allows. Data may be anywhere in the range of their type, so no step here may overflow.
fn iterations_before(
    builder: &mut Builder<'_>,
    (relation, bound): &(Relation, Expr),
    ends: [Value; 2],
    step: i64,
) -> Value {
    use arith::IntPredicate::{Sle, Slt, Ule, Ult};
    let [low, high] = if step > 0 { ends } else { [ends[1], ends[0]] };
    let order = if bound.ty == Scalar::Unsigned(64) {
        [Ult, Ule]
    } else {
        [Slt, Sle]
    };
    let is_entered = arith::CmpI::build(builder, order[overshoot(*relation) as usize], low, high);
    let [zero, one, excluded, stride, most] =
        [0, 1, 1 - overshoot(*relation), step.abs(), i64::MAX - 1]
            .map(|number| arith::index(builder, number));
    let distance = SubI::build(builder, high, low);
    let to_last = SubI::build(builder, distance, excluded);
    let steps = arith::DivUI::build(builder, to_last, stride);
    let steps = if bound.ty.bits() == 64 {
        arith::MinUI::build(builder, steps, most)
    } else {
        steps
    };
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
