//! Which nests get register tiles, and what becomes of the parts of a nest that are no box.

mod prepare;
mod search;

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

pub(super) use self::prepare::prepare_sums;
use self::search::{Plan, Reach};
use crate::cost::{CostModel, Pace};
use crate::loops::{FullUnroll, Interleaving, PartialUnroll, RegisterTiling, count_from_zero};
use crate::nest::{MovingBounds, most_trips};

/// The most loops that a register tile spans, unless it accumulates sums.
pub(super) const MAX_TILE_DEPTH: usize = 3;
/// The most that it spans then: the seven of a batch of convolutions.
const MAX_SUM_DEPTH: usize = 7;
/// A kernel is unrolled until it has about so many ops. Each of its rows advances a pointer.
const KERNEL_OPS: usize = 256;
const MAX_KERNEL_COPIES: u64 = 4;

/// Register-tiles the nest around `op` if that pays. Returns the innermost loops that are left
/// without a tile.
pub(super) fn tile_around(
    ir: &mut Ir,
    op: For,
    model: &CostModel,
    context: &mut PassContext,
) -> Result<Vec<For>> {
    let mut tiler = Tiler {
        model,
        context,
        left: Vec::new(),
    };
    tiler.tile(ir, op, Reach::tested(MAX_SUM_DEPTH))?;
    Ok(tiler.left)
}

/// The pace of `op`, if it would be part of a register tile.
pub(super) fn pace(ir: &Ir, op: For, model: &CostModel) -> Option<Pace> {
    let plan = Plan::choose(ir, op, Reach::tested(MAX_SUM_DEPTH), model)?;
    let mut tile = Vec::new();
    for level in plan.band.order(&plan.shape) {
        let width = plan.shape.width(level);
        tile.push((plan.band.band.loops[level], width.iterations()));
    }
    let cycles = plan.cycles;
    Some(Pace { cycles, tile })
}

struct Tiler<'a> {
    model: &'a CostModel,
    context: &'a mut PassContext,
    left: Vec<For>,
}

impl Tiler<'_> {
    fn tile(&mut self, ir: &mut Ir, op: For, reach: Reach) -> Result {
        let Some(plan) = Plan::choose(ir, op, reach, self.model) else {
            self.left.push(op);
            return Ok(());
        };
        let shape = &plan.shape;
        let Ok(tiling) = RegisterTiling::check(ir, &plan.band, shape.clone(), &plan.blocking)
        else {
            self.left.push(op);
            return Ok(());
        };
        self.report(ir, &plan);
        let tiled = tiling.apply(ir, self.model.vectors.masking)?;
        if plan.accumulates && shape.lanes.is_some() {
            unroll_largest(ir, &tiled.kernels)?;
        }
        let Some(irregular) = tiled.irregular else {
            return Ok(());
        };

        let depth = shape.copies.len();
        if !plan.band.band.slants.is_empty() {
            // The copy runs only if the nest is all border.
            return Ok(());
        }
        if !plan.accumulates {
            // A shallower band may still be a box.
            return self.tile(ir, irregular, Reach::tested(depth - 1));
        }
        if depth >= MAX_TILE_DEPTH
            && let Some(strip) = prepare::cut_into_strips(ir, irregular, depth, self.model)
        {
            for border in strip.borders {
                self.tile(ir, border, Reach::tested(depth - 1))?;
            }
            return self.tile(ir, strip.interior, Reach::tested(depth));
        }
        let slanted = Reach {
            depth,
            moving: MovingBounds::Kept,
        };
        self.tile(ir, irregular, slanted)
    }

    fn report(&mut self, ir: &Ir, plan: &Plan) {
        let Plan { band, shape, .. } = plan;
        let depth = shape.copies.len();
        for (position, level) in (1..).zip(band.order(shape)) {
            let Interleaving { copies, lanes } = shape.width(level);
            let place = format_args!("loop {position} of {depth}");
            self.context.remark(
                ir.location(band.band.loops[level]),
                format_args!("register-tiled as {place}, with {copies} copies of {lanes} lanes"),
            );
        }
        self.context.count("nests register-tiled", 1);
        let packs = !shape.packed.is_empty();
        self.context.count("nests packed", packs.into());
    }
}

/// Unrolls those of the `kernels` that have the most accumulators. The others run only at edges.
fn unroll_largest(ir: &mut Ir, kernels: &[For]) -> Result {
    let accumulators = |ir: &Ir, op: For| op.inits(ir).iter().map(|&it| ir.ty(it).lanes()).sum();
    let most: Option<usize> = kernels.iter().map(|&op| accumulators(ir, op)).max();
    for &op in kernels {
        if Some(accumulators(ir, op)) != most {
            continue;
        }
        let fitting = (KERNEL_OPS / (4 * op.inits(ir).len().max(1))) as u64;
        let copies = fitting.min(MAX_KERNEL_COPIES);
        if let Ok(unroll) = FullUnroll::check(ir, op)
            && unroll.copies() <= fitting.min(2 * MAX_KERNEL_COPIES)
        {
            unroll.apply(ir)?;
        } else if copies > 1 && most_trips(ir, op).is_none_or(|trips| trips >= 8 * copies as i64) {
            count_from_zero(ir, op);
            if let Ok(unroll) = PartialUnroll::check(ir, op, 1 << copies.ilog2()) {
                unroll.apply(ir);
            }
        }
    }
    Ok(())
}
