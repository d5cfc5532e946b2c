//! Unroll-and-jam and outer-loop vectorisation of a loop whose body is several loops and plain ops.

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::analysis::{
    Dependences, has_only_numbers, has_uniform_control, innermost_loops, most_trips,
};
use super::cost::{Profile, Shape};
use super::innermost::{best_shape, meeting_point};
use super::{MIN_GAIN, Machine, cheapest, steps};

/// One of the innermost loops within the outer one.
struct Inner {
    profile: Profile,
    /// How it would run by itself, and the cycles of an iteration then.
    shape: Shape,
    cycles: f64,
}

/// The copies and lanes with which `outer` runs fastest, if that beats vectorising the loops within it alone.
fn choose(ir: &Ir, outer: For, machine: Machine) -> Option<(usize, usize)> {
    let leaves = innermost_loops(ir, outer);
    let has_two_levels =
        ir.descendants(outer).filter(|&op| ir.is::<For>(op)).count() == leaves.len();
    if !(has_two_levels
        && outer.step(ir) == 1
        && outer.inits(ir).is_empty()
        && has_uniform_control(ir, outer))
    {
        return None;
    }
    let dependences = Dependences::of(ir, outer, &[])
        .ok()
        .filter(|dependences| dependences.allows_jamming(ir))?;
    let describe = |&leaf: &For| {
        let own = Dependences::of(ir, leaf, &[])
            .ok()
            .filter(|own| meeting_point(ir, leaf, own, machine).is_none())?;
        let (shape, cycles) = best_shape(ir, leaf, &own, machine);
        let trips = vec![most_trips(ir, outer), most_trips(ir, leaf)];
        Some(Inner {
            profile: Profile::new(ir, &[outer, leaf], trips, 1, &dependences),
            shape,
            cycles,
        })
    };
    let inner: Vec<Inner> = leaves.iter().map(describe).collect::<Option<_>>()?;

    let is_parallel = dependences
        .edges
        .iter()
        .all(|edge| edge.directions[0].is_eq());
    let lanes = inner
        .iter()
        .map(|inner| machine.lanes(&inner.profile))
        .min()?
        .filter(|_| is_parallel && has_only_numbers(ir, outer));
    let choices = [2, 4, 8]
        .map(|copies| (copies, 1))
        .into_iter()
        .chain(lanes.into_iter().flat_map(|lanes| [(1, lanes), (2, lanes)]));
    let cycles = |&(copies, lanes): &(usize, usize)| {
        let of_inner = |inner: &Inner| {
            let vector = if lanes > 1 {
                Some((0, lanes))
            } else {
                inner.shape.vector.map(|(_, lanes)| (1, lanes))
            };
            inner.profile.cycles(
                &Shape {
                    copies: vec![copies, 1],
                    vector,
                    packed: 0,
                },
                machine.registers,
            )
        };
        inner.iter().map(of_inner).sum::<Option<f64>>()
    };
    let (choice, cycles) = cheapest(choices, cycles)?;
    (cycles * MIN_GAIN < inner.iter().map(|inner| inner.cycles).sum()).then_some(choice)
}

/// Runs `outer` in lockstep if that pays. Returns the innermost loops that are left without lanes.
pub(super) fn jam(
    ir: &mut Ir,
    outer: For,
    machine: Machine,
    context: &mut PassContext,
) -> Result<Option<Vec<For>>> {
    let Some((copies, lanes)) = choose(ir, outer, machine) else {
        return Ok(None);
    };
    context.remark(
        ir.location(outer),
        format_args!("jammed with {copies} copies of {lanes} lanes"),
    );
    context.count("loops jammed", 1);
    let [main, rest] = steps::run_in_lockstep(ir, outer, copies, lanes)?;
    let scalar = main.filter(|_| lanes == 1).into_iter().chain(rest);
    Ok(Some(
        scalar.flat_map(|part| innermost_loops(ir, part)).collect(),
    ))
}
