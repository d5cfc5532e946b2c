//! Register tiling: the loops of a nest are interchanged, vectorised and jammed, so that the
//! innermost ones update a small block of elements that stays in registers.
//!
//! ```text
//! for i, k, j {                        for i step 2 { for j step 4 {
//!   c[i][j] += a[i][k] * b[k][j]  =>     t0, t1 = c[i][j..j + 4], c[i + 1][j..j + 4]
//! }                                      for k { t0 += a[i][k] * b[k][j..j + 4]
//!                                                t1 += a[i + 1][k] * b[k][j..j + 4] }
//!                                        c[i][j..j + 4], c[i + 1][j..j + 4] = t0, t1 } }
//! ```
//!
//! It is one transform, because the dependences of a body that has vectors in it are no longer
//! known. All steps are checked beforehand, on the scalar nest.

mod band;
mod shape;
mod widen;

use terrace_dialects::affine::For;
use terrace_dialects::arith::{self, CmpI, IntPredicate};
use terrace_ir::prelude::*;
use terrace_ir::target::Masking;

pub use self::band::PermutableBand;
pub use self::shape::{Blocking, Lanes, TileShape};
use self::widen::Widener;
use super::columns::Columns;
use super::pack::{self, InnerLoop, Panels};
use super::workspace::Workspace;
use super::{Refusal, promote, strip, version};
use crate::nest::{Band, Reuse, innermost_loops};

/// A shorter run of a band does not ask the heap for packing buffers.
const MIN_PACKED_ITERATIONS: i64 = 256;

/// A band, and a shape that is legal for it.
pub struct RegisterTiling {
    band: Band,
    shape: TileShape,
    order: Vec<usize>,
    /// The position in that order of the first loop of the sum, or else of the innermost.
    first_inner: usize,
    blocking: Vec<Blocking>,
    /// What the innermost loop keeps in registers, unless the other loops are parallel. Then each
    /// copy of the inner loops can be analysed by itself.
    reuse: Option<Reuse>,
    /// The loads from memory that the band does not change.
    read_only: Vec<Op>,
}

/// What became of a band.
#[derive(Clone, Debug)]
pub struct TiledNest {
    /// The innermost loops of the tiles: of the whole one, and of those at the edges.
    pub kernels: Vec<For>,
    /// The innermost loop of the copy that runs when the bounds are no box, if that can happen.
    pub irregular: Option<For>,
}

impl RegisterTiling {
    /// Checks that `band` may run in that `shape`, within strips of the loops that `blocking` names.
    pub fn check(
        ir: &Ir,
        band: &PermutableBand,
        shape: TileShape,
        blocking: &[Blocking],
    ) -> Result<Self, Refusal> {
        if !shape.fits(band.band.loops.len()) {
            return Err(Refusal::Shape);
        }
        if let Some(lanes) = shape.lanes {
            band.check_lanes(ir, lanes.level)?;
        }
        let inner = band.inner_levels(shape.innermost);
        let is_widened = |&level: &usize| shape.width(level).iterations() > 1;
        if inner.last() != Some(&shape.innermost) || band.sum.iter().any(is_widened) {
            return Err(Refusal::Dependence);
        }
        band.check_packed_levels(&shape)?;
        let reuse = band.reuse(ir, shape.innermost);
        if is_widened(&shape.innermost) && reuse.carries_values(ir) {
            return Err(Refusal::CarriedValue);
        }
        let accumulates = band.only_reads(&reuse) && !is_widened(&shape.innermost);
        if !accumulates && (!shape.packed.is_empty() || !blocking.is_empty()) {
            return Err(Refusal::Dependence);
        }

        let order = band.order(&shape);
        let tiling = Self {
            band: band.band.clone(),
            first_inner: order.len() - inner.len(),
            order,
            shape,
            blocking: blocking.to_vec(),
            reuse: (!accumulates).then_some(reuse),
            read_only: band.dependences.read_only_ops(),
        };
        tiling.check_packing()?;
        Ok(tiling)
    }

    fn inner_levels(&self) -> &[usize] {
        &self.order[self.first_inner..]
    }

    /// Checks that the strips keep the order of the sum, and that the buffers are small.
    fn check_packing(&self) -> Result<(), Refusal> {
        let inner = self.inner_levels();
        let lanes = self.shape.outer_lanes().map(|lanes| lanes.level);
        let mut trips = self.band.trips();
        for &Blocking { level, size } in &self.blocking {
            let is_first_of_sum = level == inner[0] && self.band.is_perfect();
            if size < 1 || !(is_first_of_sum || Some(level) == lanes) {
                return Err(Refusal::Shape);
            }
            trips[level] = Some(size);
        }
        let Some(lanes) = lanes.filter(|_| !self.shape.packed.is_empty()) else {
            return Ok(());
        };
        let spanned = inner.iter().chain(self.vector_reuse().map(|_| &lanes));
        pack::require_small(spanned.map(|&level| trips[level]))
    }

    /// The position of the outermost loop that reuses packed vectors.
    fn vector_reuse(&self) -> Option<usize> {
        let mut levels = self.order.iter();
        levels.position(|&level| self.shape.reuses_vectors(level))
    }

    /// Tiles the nest, for a target that loads and stores under such `masking`.
    pub fn apply(mut self, ir: &mut Ir, masking: Masking) -> Result<TiledNest> {
        let outermost = self.band.outermost();
        let conditions = self.conditions();
        let mut irregular = None;
        if !conditions.is_empty() {
            let copy = version::copy_unless(ir, outermost, &conditions);
            irregular = Some(innermost_loops(ir, copy)[0]);
        }
        let bounds = self.band.bounds[..self.band.perfect_depth].iter();
        let non_empty: Vec<_> = bounds.flat_map(|bounds| bounds.non_empty()).collect();
        version::skip_unless(ir, outermost, &non_empty);

        if self.shape.packed.is_empty() {
            let kernels = self.transform(ir, masking)?;
            return Ok(TiledNest { kernels, irregular });
        }
        let volume = self.band.build_volume(&mut Builder::before(ir, outermost));
        let workspace = Workspace::around(ir, outermost);
        let kernels = self.transform(ir, masking)?;
        workspace.finish(ir, |builder| {
            let least = arith::index(builder, MIN_PACKED_ITERATIONS);
            CmpI::build(builder, IntPredicate::Uge, volume, least)
        })?;
        Ok(TiledNest { kernels, irregular })
    }

    /// What has to be at least zero for the tiled nest to run.
    fn conditions(&self) -> Vec<AppliedMap> {
        let mut conditions = self.band.conditions.clone();
        if self.shape.packed.is_empty() {
            return conditions;
        }
        for &level in &self.order[..self.first_inner] {
            let interior = self.band.interior(level);
            if !interior.is_empty() {
                conditions.extend(self.band.bounds[level].within(&interior).non_empty());
            }
        }
        conditions
    }

    /// Transforms the band, of which the perfectly nested loops are not empty. Returns the kernels.
    fn transform(&mut self, ir: &mut Ir, masking: Masking) -> Result<Vec<For>> {
        let mut nest = self.band.outermost();
        for &Blocking { level, size } in &self.blocking {
            let bounds = &mut self.band.bounds[level];
            let strips = strip::loop_over_strips(ir, nest, bounds, size);
            *bounds = bounds.strip(strips.counter(ir), size);
        }
        self.interchange(ir);
        if let Some(reuse) = &self.reuse {
            let innermost = promote::promote(ir, self.band.innermost(), reuse)?;
            if self.order.len() == 1 {
                nest = innermost;
            }
        }
        let panels = self.pack(ir, masking)?;
        let widener = Widener {
            tiling: self,
            masking,
            panels,
        };
        widener.widen_nest(ir, nest)
    }

    /// Gives the loops the bounds of the box in the new order, and their counters the new meanings.
    fn interchange(&self, ir: &mut Ir) {
        let Band { loops, bounds, .. } = &self.band;
        for (&op, &level) in loops.iter().zip(&self.order) {
            bounds[level].impose(ir, op);
        }
        // The pure ops between the loops may use any counter, so they sink into the last.
        let perfect = &loops[..self.band.perfect_depth];
        let body = perfect[perfect.len() - 1].block(ir);
        for &inner in perfect[1..].iter().rev() {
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

    /// Packs the vectors that outer loops reuse, and then the scalars that the lanes' loop does.
    fn pack(&self, ir: &mut Ir, masking: Masking) -> Result<Option<Panels>> {
        let Some(lanes) = self.shape.outer_lanes() else {
            return Ok(None);
        };
        let inner_loop = |position: usize| InnerLoop {
            op: self.band.loops[position],
            bounds: self.band.bounds[self.order[position]].clone(),
        };
        let across = inner_loop(self.first_inner - 1);
        let sum: Vec<InnerLoop> = (self.first_inner..self.order.len())
            .map(inner_loop)
            .collect();

        let mut panels = None;
        let mut first_reuse = across.op;
        if let Some(position) = self.vector_reuse() {
            let outer = self.band.loops[position];
            let builder = &mut Builder::before(ir, outer);
            let columns = Columns::new(builder, &across.bounds, lanes.count, masking);
            first_reuse = columns.strip_mine(ir, across.op);
            let nest = pack::PanelNest {
                outer,
                vectors: first_reuse,
                across: &across,
                sum: &sum,
            };
            panels = Some(nest.pack(ir, columns, &self.read_only)?);
        }
        if self.shape.packed.contains(&lanes.level) {
            pack::pack_scalars(ir, first_reuse, &sum, &self.read_only, lanes.count)?;
        }
        Ok(panels)
    }
}
