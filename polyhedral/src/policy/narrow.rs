//! The pass that narrows the integers of the loops that may get lanes.

use rustc_hash::FxHashSet;
use terrace_dialects::affine::For;
use terrace_dialects::arith::{ExtSI, ExtUI, MulI, Select, ShLI, ShRSI, ShRUI, TruncI};
use terrace_ir::prelude::*;
use terrace_passes::narrowing::{self, Vocabulary};
use terrace_passes::transforms::Cse;

use crate::nest::{Dependences, Reference, Stride, innermost_loops, is_lane_type};

/// Computes the integers of innermost affine loops in the narrowest types that are exact, so that
/// more lanes fit a vector.
///
/// Choices become minima, maxima and magnitudes. Saturation, averages, distances, the upper halves
/// of products, rotations and byte swaps become ops of `dsp`. A loop that has to run in order gets
/// only the last two.
#[pass("affine-narrow", on = function)]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Narrow {
    /// Builds no op of `dsp`, so that another compiler can read the result.
    pub standard_ops: bool,
}

impl Pass for Narrow {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let mut loops = innermost_loops(ir, ir.root());
        loops.retain(|&op| ir.descendants(op).any(|inner| may_narrow(ir, inner)));
        if loops.is_empty() {
            return Ok(());
        }
        // An idiom names one value several times, and forwarding loads has left copies.
        Cse {}.run(ir, context)?;
        let vocabulary = if self.standard_ops {
            Vocabulary::Standard
        } else {
            Vocabulary::Dsp
        };
        for op in loops {
            if ir.is_erased(op) {
                continue;
            }
            if !runs_in_order(ir, op) {
                let narrowed = narrowing::narrow(ir, op.into(), vocabulary, context)?;
                context.count("ops narrowed", narrowed);
            } else if vocabulary == Vocabulary::Dsp {
                narrowing::find_permutations(ir, op.into())?;
            }
        }
        Ok(())
    }
}

/// Whether `op` is one of those without which there is neither a narrow integer nor an idiom.
fn may_narrow(ir: &Ir, op: Op) -> bool {
    let is_integer = |&value: &Value| ir.ty(value).is_int() && is_lane_type(ir.ty(value));
    ops![ExtSI, ExtUI, TruncI, Select, ShLI, ShRSI, ShRUI].contains(&ir.kind(op))
        && ir.results(op).iter().any(is_integer)
}

/// Whether `op` surely stays scalar, where narrow ops would only need more extensions.
fn runs_in_order(ir: &Ir, op: For) -> bool {
    let Ok(dependences) = Dependences::of(ir, op) else {
        return true;
    };
    let passed = op.terminator(ir).values(ir).iter().copied();
    let mut cycles: Vec<(Value, Value)> = op.carried(ir).iter().copied().zip(passed).collect();
    for edge in dependences.against_lanes(0) {
        let source = &dependences.references()[edge.source];
        let sink = &dependences.references()[edge.sink];
        // Whether different buffers overlap is left to a test at run time.
        if source.buffer == sink.buffer && source.is_store && !sink.is_store {
            cycles.push((sink.value, source.value));
        }
    }
    let mut cycles = cycles.into_iter();
    cycles.any(|(from, to)| is_scrambled(ir, op, from, to))
}

/// Whether `to` is computed from `from` through an op that no reduction or scan has in its cycle.
fn is_scrambled(ir: &Ir, op: For, from: Value, to: Value) -> bool {
    let mut derived = FxHashSet::from_iter([from]);
    let mut scrambled = FxHashSet::default();
    for inner in ir.descendants(op) {
        let operands = ir.operands(inner);
        if !operands.iter().any(|operand| derived.contains(operand)) {
            continue;
        }
        derived.extend(ir.results(inner));
        let is_simple = matches!(
            ir.cost_class(inner),
            CostClass::Add | CostClass::Select | CostClass::Resize
        );
        if !is_simple
            || ops![ShLI, ShRSI, ShRUI].contains(&ir.kind(inner))
            || operands.iter().any(|operand| scrambled.contains(operand))
        {
            scrambled.extend(ir.results(inner).iter().copied());
        }
    }
    ir.ty(to).is_int() && scrambled.contains(&to)
}

/// Whether `op` multiplies narrow elements that lie side by side along the first loop around it
/// with more than `max_taps` iterations. That loop is the one to have the lanes.
pub(super) fn is_filter(ir: &Ir, op: For, max_taps: u64) -> bool {
    let mut around = ir.ancestors(op).filter_map(|outer| ir.cast::<For>(outer));
    let Some(outer) = around.find(|it| it.trip_count(ir).is_none_or(|trips| trips > max_taps))
    else {
        return false;
    };
    let counter = outer.counter(ir);
    let slides = |&factor: &Value| {
        let extension = ir
            .defining_op(factor)
            .filter(|&it| ops![ExtSI, ExtUI].contains(&ir.kind(it)));
        let load = extension.and_then(|it| ir.defining_op(ir.operands(it)[0]));
        load.and_then(|it| Reference::of(ir, it))
            .is_some_and(|reference| {
                matches!(ir.ty(reference.value).width(), Some(8 | 16))
                    && reference.stride(ir, counter, |value| value == counter) == Stride::Unit
            })
    };
    let mut products = ir.descendants(op).filter(|&inner| ir.is::<MulI>(inner));
    products.any(|product| ir.operands(product).iter().any(slides))
}
