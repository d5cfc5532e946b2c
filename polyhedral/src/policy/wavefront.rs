//! Whether the rows of a nest whose innermost loop waits for a recurrence run as a
//! [wavefront](Wavefront), and how many of them.

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::innermost::{best_width, split_for_lanes};
use super::{Estimate, MIN_GAIN, cheapest, register_tile};
use crate::cost::{BodyProfile, CostModel, Pace, ROW_COPIES};
use crate::loops::{TileShape, Wavefront};
use crate::nest::{Dependences, has_uniform_control, most_trips};

/// The front has to be this many times as long as the edges, which run one row at a time.
const MIN_FRONT: i64 = 4;

/// Turns the nests around `loops` into wavefronts where that pays. Returns the other loops, and the
/// innermost ones of the wavefronts.
pub(super) fn skew_nests(
    ir: &mut Ir,
    loops: Vec<For>,
    model: &CostModel,
    context: &mut PassContext,
) -> Result<(Vec<For>, Vec<For>)> {
    let mut others = Vec::new();
    let mut skewed = Vec::new();
    for op in loops {
        let Some(Estimate { choice, .. }) = choose(ir, op, model) else {
            others.push(op);
            continue;
        };
        let Choice {
            wavefront, rows, ..
        } = choice;
        let skew = wavefront.skew();
        let message = format_args!("runs as a wavefront of {rows} rows, with a skew of {skew}");
        context.remark(ir.location(choice.outer), message);
        context.count("wavefronts", 1);
        skewed.extend(wavefront.apply(ir, rows)?);
    }
    Ok((others, skewed))
}

/// The pace of the innermost loop `op`, if it would be part of a wavefront.
pub(super) fn pace(ir: &Ir, op: For, model: &CostModel) -> Option<Pace> {
    let Estimate { choice, cycles } = choose(ir, op, model)?;
    let tile = vec![(choice.outer, choice.rows), (op, 1)];
    Some(Pace { cycles, tile })
}

#[derive(Clone, Copy)]
struct Choice {
    outer: For,
    wavefront: Wavefront,
    rows: usize,
}

fn choose(ir: &Ir, inner: For, model: &CostModel) -> Option<Estimate<Choice>> {
    let outer = ir.cast::<For>(ir.parent_op(inner)?)?;
    Wavefront::check_structure(ir, outer).ok()?;
    let own = Dependences::of(ir, inner).ok()?;
    if own.is_parallel() || split_for_lanes(ir, inner, &own, model).is_some() {
        return None;
    }
    let dependences = Dependences::of(ir, outer).ok()?;
    // Such rows can be lanes or plain copies, and need no edges.
    if dependences.is_parallel() && has_uniform_control(ir, outer) {
        return None;
    }
    let wavefront = Wavefront::check(ir, &dependences).ok()?;

    let columns = most_trips(ir, inner);
    let trips = vec![most_trips(ir, outer), columns];
    let profile = BodyProfile::new(ir, model, &[outer, inner], trips, 1, &dependences);
    let cycles = |&rows: &usize| {
        let edges = (rows as i64 - 1) * wavefront.skew();
        if rows == 1 || columns.is_some_and(|columns| columns < (MIN_FRONT + 1) * edges) {
            return None;
        }
        profile.cycles(&TileShape {
            innermost: 1,
            copies: vec![rows, 1],
            lanes: None,
            packed: Vec::new(),
        })
    };
    let Estimate {
        choice: rows,
        cycles,
    } = cheapest(ROW_COPIES, cycles)?;
    if cycles * MIN_GAIN >= best_width(ir, inner, &own, model).cycles {
        return None;
    }
    // The estimate does not see that the rows of a register tile wait for each other.
    let tile = register_tile::pace(ir, inner, model);
    if tile.is_some_and(|tile| tile.cycles * MIN_GAIN < cycles) {
        return None;
    }
    let choice = Choice {
        outer,
        wavefront,
        rows,
    };
    Some(Estimate { choice, cycles })
}
