//! Whether a loop around several innermost ones is jammed or gets the lanes itself.

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::innermost::{best_width, split_for_lanes};
use super::{Estimate, cheapest, min_gain_over};
use crate::cost::{BodyProfile, CostModel, Pace};
use crate::loops::{Interleaving, Lanes, TileShape, UnrollAndJam, Vectorization};
use crate::nest::{Dependences, innermost_loops, most_trips};

/// The copies that the outer loop may have without lanes.
const SCALAR_COPIES: [usize; 3] = [2, 4, 8];
/// The same with lanes.
const VECTOR_COPIES: [usize; 2] = [1, 2];

/// Jams or vectorises `outer`, if that beats vectorising the loops within it alone. Then returns
/// the innermost loops that are left without lanes.
pub(super) fn jam(
    ir: &mut Ir,
    outer: For,
    model: &CostModel,
    context: &mut PassContext,
) -> Result<Option<Vec<For>>> {
    let Some(Choice {
        width,
        jamming,
        vectorization,
        ..
    }) = choose(ir, outer, model)
    else {
        return Ok(None);
    };
    let Interleaving { copies, lanes } = width;
    let message = format_args!("jammed with {copies} copies of {lanes} lanes");
    context.remark(ir.location(outer), message);
    context.count("loops jammed", 1);

    let mut scalar = Vec::new();
    match vectorization {
        Some(vectorization) if lanes > 1 => {
            scalar.extend(vectorization.apply(ir, width)?.remainder)
        }
        _ => {
            let parts = jamming.apply(ir, copies)?;
            scalar.extend(parts.main);
            scalar.extend(parts.remainder);
        }
    }
    let leaves = scalar
        .into_iter()
        .flat_map(|part| innermost_loops(ir, part));
    Ok(Some(leaves.collect()))
}

/// The pace of each innermost loop within `outer`, if that would be jammed.
pub(super) fn paces(ir: &Ir, outer: For, model: &CostModel) -> Vec<(For, Pace)> {
    let Some(Choice { width, cycles, .. }) = choose(ir, outer, model) else {
        return Vec::new();
    };
    let mut paces = Vec::new();
    for (leaf, cycles) in innermost_loops(ir, outer).into_iter().zip(cycles) {
        let tile = vec![(outer, width.iterations()), (leaf, 1)];
        paces.push((leaf, Pace { cycles, tile }));
    }
    paces
}

/// A width for the outer loop, and the transforms that are legal for it.
struct Choice {
    width: Interleaving,
    /// For an iteration of each innermost loop.
    cycles: Vec<f64>,
    jamming: UnrollAndJam,
    vectorization: Option<Vectorization>,
}

fn choose(ir: &Ir, outer: For, model: &CostModel) -> Option<Choice> {
    let leaves = innermost_loops(ir, outer);
    let all_loops = ir.descendants(outer).filter(|&op| ir.is::<For>(op));
    if all_loops.count() != leaves.len() {
        return None;
    }
    UnrollAndJam::check_structure(ir, outer).ok()?;
    let dependences = Dependences::of(ir, outer).ok()?;
    let jamming = UnrollAndJam::check(ir, &dependences).ok()?;
    let vectorization = Vectorization::check(ir, &dependences, model.vectors.masking).ok();
    let leaves: Vec<Leaf<'_>> = leaves
        .into_iter()
        .map(|leaf| Leaf::new(ir, model, outer, leaf, &dependences))
        .collect::<Option<_>>()?;

    let mut widths = Vec::from(SCALAR_COPIES.map(|copies| Interleaving { copies, lanes: 1 }));
    let fewest_lanes = leaves.iter().map(|leaf| leaf.profile.lanes()).min()?;
    if vectorization.is_some()
        && let Some(lanes) = fewest_lanes
    {
        widths.extend(VECTOR_COPIES.map(|copies| Interleaving { copies, lanes }));
    }
    let best = cheapest(widths, |&width| {
        leaves.iter().map(|leaf| leaf.cycles(width)).sum()
    })?;
    let to_beat =
        |leaf: &Leaf<'_>| leaf.alone.cycles / min_gain_over(leaf.alone.choice, leaf.trips);
    if best.cycles >= leaves.iter().map(to_beat).sum() {
        return None;
    }
    let cycles = leaves.iter().map(|leaf| leaf.cycles(best.choice));
    Some(Choice {
        width: best.choice,
        cycles: cycles.collect::<Option<_>>()?,
        jamming,
        vectorization,
    })
}

/// One of the innermost loops within the outer one.
struct Leaf<'a> {
    /// Of the nest of the two.
    profile: BodyProfile<'a>,
    /// The most iterations that it has, if that is known.
    trips: Option<i64>,
    /// How it would run by itself.
    alone: Estimate<Interleaving>,
}

impl<'a> Leaf<'a> {
    /// `None` if the loop is better split, which jamming would prevent.
    fn new(
        ir: &Ir,
        model: &'a CostModel,
        outer: For,
        leaf: For,
        of_outer: &Dependences,
    ) -> Option<Self> {
        let own = Dependences::of(ir, leaf).ok()?;
        if split_for_lanes(ir, leaf, &own, model).is_some() {
            return None;
        }
        let trips = vec![most_trips(ir, outer), most_trips(ir, leaf)];
        Some(Self {
            profile: BodyProfile::new(ir, model, &[outer, leaf], trips, 1, of_outer),
            trips: most_trips(ir, leaf),
            alone: best_width(ir, leaf, &own, model),
        })
    }

    /// Its cycles if the outer loop has that `width`. It keeps its own lanes unless that has some.
    fn cycles(&self, width: Interleaving) -> Option<f64> {
        let lanes = match (width.lanes, self.alone.choice.lanes) {
            (1, 1) => None,
            (1, count) => Some(Lanes { level: 1, count }),
            (count, _) => Some(Lanes { level: 0, count }),
        };
        let cycles = self.profile.cycles(&TileShape {
            innermost: 1,
            copies: vec![width.copies, 1],
            lanes,
            packed: Vec::new(),
        })?;
        // A short loop with lanes of its own spends much of its time on combining them.
        let has_own_lanes = lanes.is_some_and(|lanes| lanes.level == 1);
        let trips = self.trips.filter(|_| has_own_lanes);
        let ending = trips.map_or(0.0, |trips| {
            self.profile.ending_cycles() / trips.max(1) as f64
        });
        Some(cycles + ending)
    }
}
