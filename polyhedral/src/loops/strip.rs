//! Strip-mining, and the splitting of a nest into a box and the borders that slants cut into.
//!
//! ```text
//! for i, j in 0..=i { S }    =>    for s step 8 { for i in s..s + 8, j in 0..=s { S }
//!                                                 for i in s..s + 8, j in s + 1..=i { S } }
//! ```

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::Refusal;
use super::bounds::{greatest, least};
use crate::nest::{Band, Bounds, Dependences, Limit, MovingBounds, Slant, innermost_loops};

/// A permutable band whose slanted bounds all involve one loop.
///
/// In a strip of a few iterations of that loop, most of the band is a box, which can have a
/// [register tile](super::RegisterTiling). Only small triangles are left.
pub struct DiagonalStrips {
    band: Band,
    level: usize,
}

/// The innermost loops of the nests that share a strip.
#[derive(Clone, Debug)]
pub struct Strip {
    /// That of the box.
    pub interior: For,
    /// Those of the triangles.
    pub borders: Vec<For>,
}

impl DiagonalStrips {
    /// Checks the `depth` loops that end in `innermost`.
    pub fn check(ir: &Ir, innermost: For, depth: usize) -> Result<Self, Refusal> {
        let band = Band::around(ir, innermost, depth, MovingBounds::Kept);
        let band = band.filter(Band::is_perfect).ok_or(Refusal::NotPerfect)?;
        if band.slants.is_empty() {
            return Err(Refusal::NothingToDo);
        }
        let is_in_all = |&level: &usize| {
            let mut slants = band.slants.iter();
            slants.all(|slant| slant.levels.contains(&level))
        };
        let level = (0..depth).find(is_in_all).ok_or(Refusal::NotLinear)?;
        if !Dependences::of(ir, band.outermost())?.is_permutable() {
            return Err(Refusal::Dependence);
        }
        Ok(Self { band, level })
    }

    /// Cuts the band into strips of `size` iterations, which is positive.
    pub fn apply(self, ir: &mut Ir, size: u32) -> Strip {
        let Self { mut band, level } = self;
        let nest = band.outermost();
        let strips = loop_over_strips(ir, nest, &band.bounds[level], size.into());
        let start = strips.counter(ir);
        band.bounds[level] = band.bounds[level].strip(start, size.into());
        let start = AppliedMap::identity(&[start]);
        let end = start.shifted(size.into());
        let limits = [Limit::Lower(start), Limit::Upper(end)];
        tighten(ir, band.loops[level], &limits);

        let partner = |slant: &Slant| slant.partner(level);
        let mut partners: Vec<usize> = band.slants.iter().filter_map(partner).collect();
        partners.sort_unstable();
        partners.dedup();
        let mut borders = Vec::new();
        for partner in partners {
            let interior = band.interior(partner);
            for copy in cut_off_borders(ir, nest, band.loops[partner], &interior) {
                borders.extend(innermost_loops(ir, copy));
            }
            band.bounds[partner] = band.bounds[partner].within(&interior);
        }
        for (&op, bounds) in band.loops.iter().zip(&band.bounds) {
            bounds.impose(ir, op);
        }
        Strip {
            interior: band.innermost(),
            borders,
        }
    }
}

/// A perfect nest with one loop that runs far past the slants that involve it.
///
/// ```text
/// for i in 0..n, j in 0..min(96, i + 1) { S }    =>    for i in 0..95, j in 0..=i { S }
///                                                      for i in 95..n, j in 0..96 { S }
/// ```
pub(crate) struct TriangleSplit {
    band: Band,
    level: usize,
}

impl TriangleSplit {
    /// Checks that the loop at `level` of `band`, whose moving bounds are kept, may be split.
    pub(crate) fn check(ir: &Ir, band: Band, level: usize) -> Result<Self, Refusal> {
        if !band.is_perfect() {
            return Err(Refusal::NotPerfect);
        }
        if level > 0 && !Dependences::of(ir, band.outermost())?.is_permutable() {
            return Err(Refusal::Dependence);
        }
        Ok(Self { band, level })
    }

    /// Frees the band of those slants. Returns the innermost loops of the copies that keep them.
    pub(crate) fn apply(self, ir: &mut Ir) -> Vec<For> {
        let Self { mut band, level } = self;
        let interior = band.interior(level);
        let copies = cut_off_borders(ir, band.outermost(), band.loops[level], &interior);
        band.bounds[level] = band.bounds[level].within(&interior);
        for slant in band.slants.iter().filter(|it| it.partner(level).is_none()) {
            let [outer, inner] = slant.levels;
            let counter = AppliedMap::identity(&[band.loops[outer].counter(ir)]);
            band.bounds[inner] = band.bounds[inner].within(&[slant.limit(inner, &counter)]);
        }
        for (&op, bounds) in band.loops.iter().zip(&band.bounds) {
            bounds.impose(ir, op);
        }
        let innermost = |copy: For| innermost_loops(ir, copy);
        copies.into_iter().flat_map(innermost).collect()
    }
}

/// Puts `nest`, which has no results, into a loop that goes through `bounds` in steps of `size`.
pub(super) fn loop_over_strips(ir: &mut Ir, nest: For, bounds: &Bounds, size: i64) -> For {
    let builder = &mut Builder::before(ir, nest);
    let strips = For::create(builder, &bounds.lower(), &bounds.upper(), size, &[]);
    let inside = strips.inside(ir);
    ir.move_op(nest, inside);
    strips
}

/// Keeps `op`, which is `nest` or a loop in it, within the limits `interior`. Returns the copies of
/// `nest` that run the iterations before and after those.
pub(super) fn cut_off_borders(ir: &mut Ir, nest: For, op: For, interior: &[Limit]) -> Vec<For> {
    let mut lowers = Vec::new();
    let mut uppers = Vec::new();
    for limit in interior {
        match limit {
            Limit::Lower(lower) => lowers.push(lower),
            Limit::Upper(upper) => uppers.push(upper),
        }
    }
    let mut copies = Vec::new();
    let mut is_past_start = Vec::new();
    if !lowers.is_empty() {
        let start = greatest(&mut Builder::before(ir, nest), &AppliedMap::concat(lowers));
        let point = InsertPoint::Before(nest.into());
        let limits = [Limit::Upper(start.clone())];
        copies.push(copy_within(ir, nest, point, op, &limits));
        is_past_start.push(Limit::Lower(start));
    }
    if !uppers.is_empty() {
        let end = least(&mut Builder::before(ir, nest), &AppliedMap::concat(uppers));
        let point = InsertPoint::After(nest.into());
        let limits = [is_past_start, vec![Limit::Lower(end)]].concat();
        copies.push(copy_within(ir, nest, point, op, &limits));
    }
    tighten(ir, op, interior);
    copies
}

/// Inserts a copy of `nest` in which the loop `op` keeps to `limits`.
fn copy_within(ir: &mut Ir, nest: For, point: InsertPoint, op: For, limits: &[Limit]) -> For {
    let original = Bounds::of(ir, op);
    original.within(limits).impose(ir, op);
    let mut builder = Builder::before(ir, nest);
    builder.set_point(point);
    let copy = builder.insert_clone(nest, &mut Mapping::default());
    original.impose(ir, op);
    For::from_op_unchecked(copy)
}

fn tighten(ir: &mut Ir, op: For, limits: &[Limit]) {
    Bounds::of(ir, op).within(limits).impose(ir, op);
}
