//! Vectorising one innermost loop.

use terrace_dialects::affine::{AppliedMap, For, Max};
use terrace_dialects::arith::{AddF, SubF};
use terrace_ir::prelude::*;

use super::analysis::{
    Accumulation, Band, Dependences, Held, Reference, Stride, has_maskable_control,
    has_only_numbers, most_trips,
};
use super::cost::{Profile, Shape};
use super::{Machine, steps};

/// Aligning a shorter loop costs more than it gains.
const MIN_ALIGNED_VECTORS: i64 = 32;

/// Holds in registers what `op` can, and returns the loop that takes its place.
pub(super) fn hold_fixed_elements(ir: &mut Ir, op: For) -> Result<For> {
    let Ok(dependences) = Dependences::of(ir, op, &[]) else {
        return Ok(op);
    };
    Ok(hold(ir, op, &dependences)?.unwrap_or(op))
}

/// The same, or `None` if nothing changes and `dependences` stay true.
fn hold(ir: &mut Ir, op: For, dependences: &Dependences) -> Result<Option<For>> {
    let held = Held::find(ir, &[op], 0, dependences);
    if held.is_empty() {
        return Ok(None);
    }
    let is_harmless = |cell: &Vec<Op>| {
        Reference::of(ir, cell[0]).is_some_and(|it| steps::is_stack_scalar(ir, it.buffer))
    };
    if !(held.relays.is_empty() && held.cells.iter().all(is_harmless)) {
        let non_empty: Vec<_> = Band::single(ir, op).bounds[0].non_empty().collect();
        steps::guard(ir, op, &non_empty, false);
    }
    steps::hold_in_registers(ir, op, &held).map(Some)
}

/// Why an innermost loop cannot have lanes, whatever its dependences.
fn obstacle(ir: &Ir, op: For, machine: Machine) -> Option<&'static str> {
    let obstacles = [
        (op.step(ir) != 1, "its step is not 1"),
        (
            !has_maskable_control(ir, op, machine.has_masks),
            "its iterations take branches that no mask can stand for",
        ),
        (
            !has_only_numbers(ir, op),
            "it has values of a type that does not fit in lanes",
        ),
        (
            Accumulation::all(ir, op).is_none(),
            "it carries a value that has to be computed in order",
        ),
    ];
    obstacles
        .into_iter()
        .find_map(|(applies, why)| applies.then_some(why))
}

/// The best shape for an innermost loop by itself, and the cycles of an iteration in it.
pub(super) fn best_shape(
    ir: &Ir,
    op: For,
    dependences: &Dependences,
    machine: Machine,
) -> (Shape, f64) {
    let profile = Profile::new(ir, &[op], vec![most_trips(ir, op)], 0, dependences);
    let lanes = machine.lanes(&profile).filter(|_| {
        obstacle(ir, op, machine).is_none() && dependences.against_lanes(0).next().is_none()
    });
    let vectors = lanes.into_iter().flat_map(|lanes| {
        [1, 2, 4].map(|copies| Shape {
            copies: vec![copies],
            vector: Some((0, lanes)),
            packed: 0,
        })
    });
    let shapes = [Shape::plain(1)].into_iter().chain(vectors);
    super::cheapest(shapes, |shape| profile.cycles(shape, machine.registers))
        .expect("the plain shape is possible")
}

/// The one iteration at which a moving reference meets a fixed one, if only that keeps the loop from having lanes.
pub(super) fn meeting_point(
    ir: &Ir,
    op: For,
    dependences: &Dependences,
    machine: Machine,
) -> Option<AppliedMap> {
    let counter = op.counter(ir);
    let stride = |index: usize| {
        dependences.references[index].stride(ir, counter, |value| ir.is_defined_in(value, op))
    };
    let mut points = dependences.against_lanes(0).map(|edge| {
        let (moving, fixed) = match (stride(edge.source), stride(edge.sink)) {
            (Stride::Unit, Stride::Zero) => (edge.source, edge.sink),
            (Stride::Zero, Stride::Unit) => (edge.sink, edge.source),
            _ => return None,
        };
        dependences.references[moving].meets(&dependences.references[fixed], counter)
    });
    let first = points.next()??;
    (points.all(|point| point.as_ref() == Some(&first)) && obstacle(ir, op, machine).is_none())
        .then_some(first)
}

/// Holds, splits and vectorises an innermost loop, as far as that pays.
pub(super) fn vectorize(
    ir: &mut Ir,
    op: For,
    machine: Machine,
    context: &mut PassContext,
) -> Result {
    let Some(dependences) = analyze(ir, op, context) else {
        return Ok(());
    };
    let Some(point) = meeting_point(ir, op, &dependences, machine) else {
        return hold_and_widen(ir, op, dependences, machine, context);
    };
    steps::split_at(ir, op, &point)
        .into_iter()
        .try_for_each(|part| {
            analyze(ir, part, context).map_or(Ok(()), |dependences| {
                hold_and_widen(ir, part, dependences, machine, context)
            })
        })
}

/// The dependences of `op`, or a remark on why they are not known.
fn analyze(ir: &Ir, op: For, context: &mut PassContext) -> Option<Dependences> {
    let explain = |culprit: Op| {
        context.remark(
            ir.location(op),
            format_args!(
                "not vectorised: what '{}' does is not known",
                ir.name(culprit)
            ),
        );
    };
    Dependences::of(ir, op, &[]).map_err(explain).ok()
}

fn hold_and_widen(
    ir: &mut Ir,
    op: For,
    dependences: Dependences,
    machine: Machine,
    context: &mut PassContext,
) -> Result {
    let (op, dependences) = match hold(ir, op, &dependences)? {
        Some(changed) => (changed, analyze(ir, changed, context)),
        None => (op, Some(dependences)),
    };
    dependences.map_or(Ok(()), |dependences| {
        widen(ir, op, &dependences, machine, context)
    })
}

/// A loop that carries one sum waits for each addition, which takes longer when a multiplication is fused into it.
fn unfuse_lone_sum(ir: &mut Ir, op: For) {
    let (&[received], &[passed]) = (op.carried(ir), op.terminator(ir).values(ir)) else {
        return;
    };
    let is_sum = |&step: &Op| {
        (ir.is::<AddF>(step) || ir.is::<SubF>(step)) && ir.operands(step).contains(&received)
    };
    if let Some(sum) = ir.defining_op(passed).filter(is_sum) {
        ir.set_attr(sum, "fastmath", None);
    }
}

/// Leaves to a scalar loop the iterations before the first store of `op` is a whole number of vectors into its row.
/// Most arrays start on a vector's boundary, and then no store crosses a cache line.
fn align_stores(ir: &mut Ir, op: For, dependences: &Dependences, lanes: i64) {
    let (counter, lower) = (op.counter(ir), op.lower(ir));
    let walks = |found: &&Reference| {
        found.stride(ir, counter, |value| ir.is_defined_in(value, op)) == Stride::Unit
    };
    let Some(store) = dependences
        .references
        .iter()
        .filter(|found| found.is_store)
        .find(walks)
    else {
        return;
    };
    let layout = ir
        .ty(store.buffer)
        .as_memref()
        .and_then(MemRefType::strided)
        .expect("the store has unit stride");
    let mut distances = layout.strides.iter().rev().skip(1).chain([&layout.offset]);
    let is_long = most_trips(ir, op).is_none_or(|trips| trips >= MIN_ALIGNED_VECTORS * lanes);
    if !(is_long
        && distances.all(|distance| distance.is_some_and(|distance| distance % lanes == 0)))
    {
        return;
    }
    let has_one_start = lower.map.results().len() == 1;
    let start = if has_one_start {
        lower
    } else {
        AppliedMap::symbol(Max::create(&mut Builder::before(ir, op), &lower))
    };
    let both = AppliedMap::concat([&start, &store.at(counter, &start).subscripts]);
    let &[first, .., column] = both.map.results() else {
        return;
    };
    let skipped = (-column % lanes).simplify();
    if skipped.as_constant() != Some(0) {
        steps::split_before(ir, op, &both.with_results(vec![first + skipped]));
    }
}

fn widen(
    ir: &mut Ir,
    op: For,
    dependences: &Dependences,
    machine: Machine,
    context: &mut PassContext,
) -> Result {
    let location = ir.location(op);
    let (shape, _) = best_shape(ir, op, dependences, machine);
    let (copies, lanes) = (shape.copies[0], shape.lanes(0));
    if lanes == 1 {
        let depends = || {
            dependences
                .against_lanes(0)
                .next()
                .map(|_| "an iteration may depend on an earlier one")
        };
        let why = obstacle(ir, op, machine)
            .or_else(depends)
            .unwrap_or("it would be no faster");
        context.remark(location, format_args!("not vectorised: {why}"));
        unfuse_lone_sum(ir, op);
        return Ok(());
    }
    context.remark(
        location,
        format_args!("vectorised with {lanes} lanes, {copies} at a time"),
    );
    context.count("loops vectorised", 1);
    if machine.aligns {
        align_stores(ir, op, dependences, lanes as i64);
    }
    let [_, rest] = steps::run_in_lockstep(ir, op, copies, lanes)?;
    rest.filter(|_| copies > 1).map_or(Ok(()), |rest| {
        steps::run_in_lockstep(ir, rest, 1, lanes).map(drop)
    })
}
