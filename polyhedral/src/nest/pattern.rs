//! How the lanes of one reference lie in memory, when they are neighbouring iterations of a loop.

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::dependence::congruent;
use super::reference::{named_results, resolve};
use super::{Reference, is_lane_type, slope};

/// The longest stride for which all elements between the lanes are worth loading.
const MAX_STRIDE: i64 = 8;

/// Where each lane is, from the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pattern {
    /// On the same element.
    Invariant,
    /// So many elements on, which is a small number other than zero.
    Strided(i64),
    /// Each element serves so many lanes, as in `a[i / 2]`. The first lacks `phase` of them.
    Repeated { times: usize, phase: usize },
    /// Anywhere else.
    Irregular,
}

/// A reference, seen from the loop that gives the lanes.
#[derive(Clone, Debug)]
pub(crate) struct Walk {
    pub(crate) reference: Reference,
    pub(crate) pattern: Pattern,
    /// The subscripts, with the dimensions that the lanes cross merged into the last one.
    pub(crate) merged: AppliedMap,
}

impl Walk {
    /// `varies` says which values differ between the iterations of `op`.
    pub(super) fn new(
        ir: &Ir,
        reference: Reference,
        op: For,
        varies: impl Fn(Value) -> bool,
    ) -> Self {
        let counter = op.counter(ir);
        let mut walk = Self {
            merged: reference.subscripts.clone(),
            pattern: Pattern::Irregular,
            reference,
        };
        let Reference { buffer, value, .. } = walk.reference;
        let is_stored = |operand: Value| walk.reference.is_store && operand == value;
        let operands = ir.operands(walk.reference.op).iter().copied();
        let inputs = &walk.reference.subscripts.operands;
        let mut address = operands.filter(|&operand| !is_stored(operand));
        if !address.any(&varies) && !inputs.iter().copied().any(&varies) {
            walk.pattern = Pattern::Invariant;
            return walk;
        }
        let is_indirect = inputs
            .iter()
            .any(|&input| input != counter && varies(input));
        if is_indirect || !is_lane_type(ir.ty(value)) || !has_dense_rows(ir, buffer) {
            return walk;
        }
        if let Some((stride, merged)) = constant_stride(ir, &walk.reference, counter) {
            walk.pattern = Pattern::Strided(stride);
            walk.merged = merged;
        } else if let Some(pattern) = repetition(ir, &walk.reference, op) {
            walk.pattern = pattern;
        }
        walk
    }

    /// How many elements past `other` it is, if the two move together.
    pub(super) fn distance_from(&self, other: &Self) -> Option<i64> {
        let is_alike = matches!(self.pattern, Pattern::Strided(_))
            && self.pattern == other.pattern
            && self.reference.buffer == other.reference.buffer;
        if !is_alike {
            return None;
        }
        let name = |value: Value| AffineExpr::symbol(value.index());
        let own = named_results(&self.merged, name);
        let others = named_results(&other.merged, name);
        let (&own_column, own_rows) = own.split_last()?;
        let (&other_column, other_rows) = others.split_last()?;
        if own_rows != other_rows {
            return None;
        }
        (own_column - other_column).simplify().as_constant()
    }
}

/// Whether neighbours along the last dimension of `buffer` are neighbours in memory.
pub(super) fn has_dense_rows(ir: &Ir, buffer: Value) -> bool {
    let layout = ir.ty(buffer).as_memref().and_then(MemRefType::strided);
    layout.is_some_and(|layout| layout.strides.last() == Some(&Some(1)))
}

/// The stride in elements, if it is a small constant, and the [merged](Walk::merged) subscripts.
fn constant_stride(ir: &Ir, reference: &Reference, counter: Value) -> Option<(i64, AppliedMap)> {
    let memref = ir.ty(reference.buffer).as_memref()?;
    let input = reference.subscripts.input(counter);
    let subscripts = reference.subscripts.map.results();
    let moves = |&subscript: &AffineExpr| slope(subscript, input) != Some(0);
    let first = subscripts.iter().position(moves)?;
    if first + 1 < subscripts.len() && memref.layout.is_some() {
        return None;
    }
    let mut column = subscripts[first];
    for (&subscript, &size) in subscripts.iter().zip(&memref.shape).skip(first + 1) {
        column = column * size.filter(|&size| size <= MAX_STRIDE)? + subscript;
    }
    let stride = slope(column, input)?;
    if stride == 0 || !(-MAX_STRIDE..=MAX_STRIDE).contains(&stride) {
        return None;
    }
    let merged = [&subscripts[..first], &[column]].concat();
    Some((stride, reference.subscripts.with_results(merged)))
}

/// The pattern of a load whose last subscript divides the counter of `op` by a constant.
fn repetition(ir: &Ir, reference: &Reference, op: For) -> Option<Pattern> {
    let counter = op.counter(ir);
    let input = reference.subscripts.input(counter)?;
    let (&column, rows) = reference.subscripts.map.results().split_last()?;
    if reference.is_store || rows.iter().any(|row| row.contains(input)) {
        return None;
    }
    let mut terms = column.linear().terms;
    terms.retain(|(term, _)| term.contains(input));
    let [(quotient, 1)] = terms[..] else {
        return None;
    };
    let AffineExprKind::Binary(AffineOp::FloorDiv, dividend, divisor) = *quotient.kind() else {
        return None;
    };
    let times = divisor.as_constant()?;
    if !(2..=MAX_STRIDE).contains(&times) || slope(dividend, Some(input)) != Some(1) {
        return None;
    }
    let dividend = reference.subscripts.with_results(vec![dividend]);
    let starts = resolve(ir, &op.lower(ir)).split();
    let mut phases = starts
        .iter()
        .map(|start| remainder(&dividend.substitute(counter, start), times));
    let phase = phases.next()??;
    phases
        .all(|other| other == Some(phase))
        .then_some(Pattern::Repeated {
            times: times as usize,
            phase: phase as usize,
        })
}

/// The one result of `applied` modulo `divisor`, if that is a constant.
fn remainder(applied: &AppliedMap, divisor: i64) -> Option<i64> {
    let linear = congruent(applied.map.results()[0], divisor).linear();
    let mut coefficients = linear.terms.iter().map(|&(_, coefficient)| coefficient);
    coefficients
        .all(|coefficient| coefficient % divisor == 0)
        .then_some(linear.constant.rem_euclid(divisor))
}
