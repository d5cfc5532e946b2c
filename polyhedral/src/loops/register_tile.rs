//! Register tiling: the loops of a perfect nest are interchanged, vectorised and jammed, so that
//! the innermost one updates a small block of elements that stays in registers.
//!
//! ```text
//! for i, k, j {                        for j step 4 { for i step 2 {
//!   c[i][j] += a[i][k] * b[k][j]  =>     t0, t1 = c[i][j..j + 4], c[i + 1][j..j + 4]
//! }                                      for k { t0 += a[i][k] * b[k][j..j + 4]
//!                                                t1 += a[i + 1][k] * b[k][j..j + 4] }
//!                                        c[i][j..j + 4], c[i + 1][j..j + 4] = t0, t1 } }
//! ```
//!
//! It is one transform, because the dependences of a body that has vectors in it are no longer
//! known. All steps are checked beforehand, on the scalar nest.

use terrace_dialects::affine::For;
use terrace_dialects::arith::{self, CmpI, IntPredicate};
use terrace_ir::prelude::*;

use super::interleave::{Interleaving, interleave};
use super::pack::{self, InnerLoop, InvariantWork};
use super::workspace::Workspace;
use super::{Refusal, promote, version};
use crate::nest::{Band, Dependences, Reuse, UnknownOp, has_only_numbers, innermost_loops};

/// The loop of a nest whose iterations are lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    /// Its level.
    pub level: usize,
    /// How many lanes there are.
    pub count: usize,
}

/// How the loops of a nest run side by side. A level is a loop's depth in the source, from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TileShape {
    /// The level that becomes innermost.
    pub innermost: usize,
    /// For each level, how many copies of its body there are.
    pub copies: Vec<usize>,
    /// The lanes, if there are any. Their loop becomes outermost, unless it is the innermost.
    pub lanes: Option<Lanes>,
    /// The levels before which the loads that they do not affect are [packed](super::Packing).
    pub packed: Vec<usize>,
}

impl TileShape {
    /// The copies and lanes of the loop at `level`.
    pub fn width(&self, level: usize) -> Interleaving {
        let lanes = match self.lanes {
            Some(lanes) if lanes.level == level => lanes.count,
            _ => 1,
        };
        Interleaving {
            copies: self.copies[level],
            lanes,
        }
    }

    /// The levels in their new order, from the outermost inwards.
    pub fn order(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.copies.len()).collect();
        order.sort_by_key(|&level| (level == self.innermost, self.width(level).lanes == 1));
        order
    }

    fn fits(&self, depth: usize) -> bool {
        self.copies.len() == depth
            && !self.copies.contains(&0)
            && self.innermost < depth
            && self
                .lanes
                .is_none_or(|lanes| lanes.level < depth && lanes.count > 1)
            && self
                .packed
                .iter()
                .all(|&level| level < depth && level != self.innermost)
    }
}

/// A perfect nest whose loops may be put in any order whenever their bounds form a box.
pub struct PermutableBand {
    pub(crate) band: Band,
    pub(crate) dependences: Dependences,
}

impl PermutableBand {
    /// Checks the `depth` loops that end in `innermost`.
    pub fn check(ir: &Ir, innermost: For, depth: usize) -> Result<Self, Refusal> {
        if let Some(op) = ir
            .descendants(innermost)
            .find(|&op| !ir.regions(op).is_empty())
        {
            return Err(UnknownOp::new(ir, op).into());
        }
        let band = Band::around(ir, innermost, depth).ok_or(Refusal::NotPerfect)?;
        let dependences = Dependences::assuming(ir, band.outermost().into(), &band.conditions)?;
        if !dependences.is_permutable() {
            return Err(Refusal::Dependence);
        }
        Ok(Self { band, dependences })
    }

    /// What stays in registers if the loop at `level` becomes innermost.
    pub(crate) fn reuse(&self, ir: &Ir, level: usize) -> Reuse {
        Reuse::find(ir, &self.band.loops, level, &self.dependences)
    }

    /// Checks that the loop at `level` may give the lanes.
    pub(crate) fn check_lanes(&self, ir: &Ir, level: usize) -> Result<(), Refusal> {
        if !has_only_numbers(ir, self.band.outermost()) {
            return Err(Refusal::Type);
        }
        match self.dependences.against_lanes(level).next() {
            Some(_) => Err(Refusal::Dependence),
            None => Ok(()),
        }
    }

    /// Whether, with `reuse` in registers, the innermost loop only loads from unchanging memory.
    pub(crate) fn only_reads(&self, reuse: &Reuse) -> bool {
        let mut references = self.dependences.references().iter().enumerate();
        references.all(|(index, reference)| {
            self.dependences.is_read_only(index) || reuse.is_invariant(reference.op)
        })
    }
}

/// What runs in place of a packed nest whose buffers need the heap, if it gets none.
#[derive(Clone, Debug, Default)]
pub struct Unpacked {
    /// A run of fewer iterations does not ask for memory.
    pub below_iterations: i64,
    /// How the nest is tiled then. Without a shape, it runs as in the source.
    pub shape: Option<TileShape>,
}

/// A band, and a shape that is legal for it.
pub struct RegisterTiling {
    band: Band,
    shape: TileShape,
    order: Vec<usize>,
    reuse: Reuse,
}

impl RegisterTiling {
    /// Checks that `band` may run in that `shape`.
    pub fn check(ir: &Ir, band: &PermutableBand, shape: TileShape) -> Result<Self, Refusal> {
        if !shape.fits(band.band.loops.len()) {
            return Err(Refusal::Shape);
        }
        if let Some(lanes) = shape.lanes {
            band.check_lanes(ir, lanes.level)?;
        }
        let reuse = band.reuse(ir, shape.innermost);
        if shape.width(shape.innermost).iterations() > 1 && reuse.carries_values(ir) {
            return Err(Refusal::CarriedValue);
        }
        let order = shape.order();
        let trips = band.band.trips();
        for (position, level) in order.iter().enumerate() {
            if !shape.packed.contains(level) {
                continue;
            }
            if !band.only_reads(&reuse) {
                return Err(Refusal::Dependence);
            }
            pack::require_small(order[position + 1..].iter().map(|&inner| trips[inner]))?;
        }
        let band = band.band.clone();
        Ok(Self {
            band,
            shape,
            order,
            reuse,
        })
    }

    /// Tiles the nest. If its bounds are not always a box, this returns the innermost loop of the
    /// copy that runs when they are not.
    pub fn apply(self, ir: &mut Ir, unpacked: Unpacked) -> Result<Option<For>> {
        let outermost = self.band.outermost();
        let mut irregular = None;
        if !self.band.conditions.is_empty() {
            let copy = version::copy_unless(ir, outermost, &self.band.conditions);
            irregular = Some(innermost_loops(ir, copy)[0]);
        }
        let bounds = self.band.bounds.iter();
        let non_empty: Vec<_> = bounds.flat_map(|bounds| bounds.non_empty()).collect();
        version::skip_unless(ir, outermost, &non_empty);

        if self.shape.packed.is_empty() {
            self.transform(ir, None)?;
        } else {
            self.transform_and_pack(ir, unpacked)?;
        }
        Ok(irregular)
    }

    fn transform_and_pack(&self, ir: &mut Ir, unpacked: Unpacked) -> Result {
        let outermost = self.band.outermost();
        let volume = self.band.build_volume(&mut Builder::before(ir, outermost));
        let workspace = Workspace::around(ir, outermost);
        self.transform(ir, Some(workspace.block))?;
        let copy = workspace.finish(ir, |builder| {
            let least = arith::index(builder, unpacked.below_iterations);
            CmpI::build(builder, IntPredicate::Uge, volume, least)
        })?;

        // The copy lies under the same tests, so it is a box too.
        if let Some(copy) = copy
            && let Some(shape) = unpacked.shape
            && let Ok(band) =
                PermutableBand::check(ir, innermost_loops(ir, copy)[0], self.order.len())
            && let Ok(tiling) = Self::check(ir, &band, shape)
        {
            tiling.transform(ir, None)?;
        }
        Ok(())
    }

    /// Transforms the band, which is known to be a box that is not empty. Packing buffers go into
    /// the block `home`; without one, nothing is packed.
    fn transform(&self, ir: &mut Ir, home: Option<Block>) -> Result {
        self.interchange(ir);
        let innermost = promote::promote(ir, self.band.innermost(), &self.reuse)?;
        let outermost = if self.order.len() == 1 {
            innermost
        } else {
            self.band.outermost()
        };
        self.tile(ir, outermost, 0, home)
    }

    /// Gives the loops the bounds of the box in the new order, and their counters the new meanings.
    fn interchange(&self, ir: &mut Ir) {
        let Band { loops, bounds, .. } = &self.band;
        for (op, &level) in loops.iter().zip(&self.order) {
            op.set_lower(ir, &bounds[level].lower());
            op.set_upper(ir, &bounds[level].upper());
        }
        // The pure ops between the loops may use any counter, so they sink into the innermost.
        let body = self.band.innermost().block(ir);
        for &inner in loops[1..].iter().rev() {
            while let Some(between) = ir.prev_op(inner) {
                ir.move_op(between, InsertPoint::Start(body));
            }
        }
        let uses_of = |&level: &usize| ir.uses(loops[level].counter(ir)).collect();
        let uses: Vec<Vec<Use>> = self.order.iter().map(uses_of).collect();
        for (op, uses) in loops.iter().zip(uses) {
            for found in uses {
                ir.set_operand(found.user, found.index, op.counter(ir));
            }
        }
    }

    /// Packs for `op`, which is at `position` in the new order, gives it its copies and lanes, and
    /// goes on with the loop within each of its parts.
    fn tile(&self, ir: &mut Ir, op: For, position: usize, home: Option<Block>) -> Result {
        let level = self.order[position];
        if let Some(home) = home
            && self.shape.packed.contains(&level)
        {
            let inner = self.inner_loops(ir, op, position);
            let is_access = |op: Op| ir.implements::<dyn MemoryAccess>(op);
            if let Ok(work) = InvariantWork::find(ir, op, &inner, is_access) {
                work.pack(ir, op, &inner, home)?;
            }
        }

        let width = self.shape.width(level);
        let whole = interleave(ir, op, width)?;
        let mut parts = Vec::from_iter(whole.main);
        match whole.remainder {
            // What the copies leave over may still fill single vectors.
            Some(remainder) if width.copies > 1 => {
                let single = interleave(ir, remainder, Interleaving { copies: 1, ..width })?;
                parts.extend(single.main);
                parts.extend(single.remainder);
            }
            remainder => parts.extend(remainder),
        }
        for part in parts {
            let inner = ir.ops(part.block(ir)).find_map(|op| ir.cast::<For>(op));
            if let Some(inner) = inner {
                self.tile(ir, inner, position + 1, home)?;
            }
        }
        Ok(())
    }

    /// The loops within `op`, which is at `position`.
    fn inner_loops(&self, ir: &Ir, op: For, position: usize) -> Vec<InnerLoop> {
        let loops = ir.descendants(op).filter_map(|inner| ir.cast(inner));
        let levels = self.order[position + 1..].iter();
        let spans = levels.filter_map(|&level| self.band.bounds[level].span());
        loops
            .zip(spans)
            .map(|(op, span)| InnerLoop { op, span })
            .collect()
    }
}
