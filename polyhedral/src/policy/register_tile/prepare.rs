//! Giving the nests of sums the form that register tiles need: no guards, no local variables in
//! memory, and boxes in place of triangles.

use terrace_dialects::affine::For;
use terrace_dialects::memref::overlap::is_overlap_fallback;
use terrace_ir::prelude::*;

use super::MAX_TILE_DEPTH;
use crate::cost::CostModel;
use crate::loops::{
    DiagonalStrips, GuardAbsorption, ScalarPromotion, Strip, TriangleSplit,
    remove_stack_temporaries,
};
use crate::nest::{Band, Dependences, MovingBounds, SumNest, innermost_loops, references};

/// The fewest iterations in a strip along a diagonal. Wider strips leave larger triangles.
const MIN_STRIP: usize = 8;
/// A narrower triangle is not worth its strips.
const MIN_TRIANGLE: i64 = 32;

/// Prepares each nest that computes many sums side by side.
pub(in crate::policy) fn prepare_sums(ir: &mut Ir, model: &CostModel) -> Result {
    for innermost in innermost_loops(ir, ir.root()) {
        let sum = SumNest::of(ir, innermost).filter(SumNest::is_one_of_many);
        let Some(sum) = sum.filter(|_| !is_overlap_fallback(ir, innermost.into())) else {
            continue;
        };
        for &op in &sum.loops {
            while let Ok(absorption) = GuardAbsorption::check(ir, op) {
                absorption.apply(ir)?;
            }
        }
        for triangle in split_off_triangles(ir, innermost) {
            cut_into_strips(ir, triangle, MAX_TILE_DEPTH, model);
        }
        promote_local_variables(ir, &sum)?;
    }
    remove_stack_temporaries(ir)
}

fn promote_local_variables(ir: &mut Ir, sum: &SumNest) -> Result {
    for &op in &sum.loops {
        if let Ok(dependences) = Dependences::of(ir, op)
            && let Ok(promotion) = ScalarPromotion::check(ir, &dependences)
            && let Some(promotion) = promotion.of_local_variables(ir)
        {
            promotion.apply(ir)?;
        } else {
            break;
        }
    }
    Ok(())
}

/// Returns the innermost loops of the triangles of a nest that no test would find to be a box. If
/// one of its loops runs far past them, the rest becomes a box.
fn split_off_triangles(ir: &mut Ir, innermost: For) -> Vec<For> {
    let band = Band::around(ir, innermost, MAX_TILE_DEPTH, MovingBounds::Kept);
    let Some(band) = band.filter(|band| band.is_perfect() && !band.slants.is_empty()) else {
        return Vec::new();
    };
    let trips = band.trips();
    let overshoots = |&level: &usize| {
        let mut partners = band
            .slants
            .iter()
            .filter_map(|it| it.partner(level))
            .peekable();
        let is_short = |width: i64| {
            width >= MIN_TRIANGLE && trips[level].is_none_or(|own| own > width + MIN_TRIANGLE)
        };
        partners.peek().is_some() && partners.all(|other| trips[other].is_some_and(is_short))
    };
    if let Some(level) = (0..MAX_TILE_DEPTH).find(overshoots) {
        let split = TriangleSplit::check(ir, band, level);
        return split.map_or(Vec::new(), |split| split.apply(ir));
    }

    let mut slanted = band.slants.iter().flat_map(|slant| slant.levels);
    let is_wide = slanted.all(|level| trips[level] >= Some(MIN_TRIANGLE));
    let tested = Band::around(ir, innermost, MAX_TILE_DEPTH, MovingBounds::Tested);
    if is_wide && tested.is_none_or(|band| band.conditions.is_empty()) {
        return vec![innermost];
    }
    Vec::new()
}

/// Cuts the `depth` loops that end in `innermost` into strips along their diagonal, if it can.
pub(super) fn cut_into_strips(
    ir: &mut Ir,
    innermost: For,
    depth: usize,
    model: &CostModel,
) -> Option<Strip> {
    let strips = DiagonalStrips::check(ir, innermost, depth).ok()?;
    // The strip's loop may have to give the lanes.
    let references = references(ir, innermost).ok()?;
    let widths = references.iter().filter_map(|it| ir.ty(it.value).width());
    let lanes = widths.max().and_then(|bits| model.lanes(bits));
    Some(strips.apply(ir, lanes.unwrap_or(1).max(MIN_STRIP) as u32))
}
