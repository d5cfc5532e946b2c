//! Giving each loop of an interchanged band its lanes and copies, from the innermost outwards.
//!
//! A loop that runs several iterations at a time needs the same sum in all of them. So where slants
//! shorten the sum, as at the border of a padded image, those iterations are split off:
//!
//! ```text
//! for x in 0..n {                               for x in 0..1 { for dx in 1 - x..3 { S } }
//!   for dx in max(0, 1 - x)..3 { S }    =>      for x in 1..n step 4 { for dx in 0..3 { S; S; S; S } }
//! }
//! ```

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;
use terrace_ir::target::Masking;

use super::RegisterTiling;
use crate::loops::columns::Columns;
use crate::loops::interleave::{Interleaving, Plain, interleave, interleave_masked};
use crate::loops::pack::Panels;
use crate::loops::{promote, strip, version};
use crate::nest::{
    Bounds, Dependences, Limit, Reuse, innermost_loops, is_maskable_loop, references,
};

pub(super) struct Widener<'a> {
    pub(super) tiling: &'a RegisterTiling,
    pub(super) masking: Masking,
    /// If vectors are packed, the loop of the lanes lies in a loop over vectors already.
    pub(super) panels: Option<Panels>,
}

/// A bound that a slant puts on the loop of the sum at `level`.
#[derive(Clone)]
struct SumLimit {
    level: usize,
    limit: Limit,
}

impl Widener<'_> {
    /// Widens the loops of `nest`, and returns the innermost ones that they become.
    pub(super) fn widen_nest(&self, ir: &mut Ir, nest: For) -> Result<Vec<For>> {
        let before = ir.prev_op(nest);
        let after = ir.next_op(nest).expect("a block has a terminator");
        self.widen(ir, nest, 0, &[])?;
        let backwards = std::iter::successors(ir.prev_op(after), |&op| ir.prev_op(op));
        let parts = backwards.take_while(|&op| Some(op) != before);
        Ok(parts.flat_map(|op| innermost_loops(ir, op)).collect())
    }

    /// Widens `op`, which is at `position` in the new order, and the loops within it. `limits` come
    /// from the loops around it.
    fn widen(&self, ir: &mut Ir, op: For, position: usize, limits: &[SumLimit]) -> Result {
        let tiling = self.tiling;
        if position == tiling.first_inner {
            return self.finish_inner_loops(ir, op, limits);
        }
        let level = tiling.order[position];
        let width = tiling.shape.width(level);
        if width.iterations() == 1 {
            return self.leave_narrow(ir, op, position, limits);
        }
        for border in strip::cut_off_borders(ir, op, op, &tiling.band.interior(level)) {
            self.leave_narrow(ir, border, position, limits)?;
        }
        if width.lanes == 1 {
            self.widen(ir, last_loop_in(ir, op), position + 1, limits)?;
            return self.jam(ir, op, level);
        }

        let (Panels { columns, buffers }, vectors) = match &self.panels {
            Some(panels) => (panels.clone(), op),
            None => {
                let bounds = Bounds::of(ir, op);
                let builder = &mut Builder::before(ir, op);
                let columns = Columns::new(builder, &bounds, width.lanes, self.masking);
                let vectors = columns.strip_mine(ir, op);
                let buffers = Vec::new();
                (Panels { columns, buffers }, vectors)
            }
        };
        let across = last_loop_in(ir, vectors);
        self.widen(ir, last_loop_in(ir, across), position + 1, limits)?;
        columns.vectorize(ir, vectors, &buffers)?;
        self.jam(ir, vectors, level)
    }

    /// Goes on within `op`, which runs one iteration at a time, so that slants can stay as bounds.
    fn leave_narrow(&self, ir: &mut Ir, op: For, position: usize, limits: &[SumLimit]) -> Result {
        let own = self.tiling.order[position];
        let counter = AppliedMap::identity(&[op.counter(ir)]);
        let mut limits = limits.to_vec();
        for slant in &self.tiling.band.slants {
            if let Some(level) = slant.partner(own) {
                let limit = slant.limit(level, &counter);
                limits.push(SumLimit { level, limit });
            }
        }
        self.widen(ir, last_loop_in(ir, op), position + 1, &limits)
    }

    /// Gives `op` the copies of the loop at `level`, and what they leave over fewer.
    fn jam(&self, ir: &mut Ir, op: For, level: usize) -> Result {
        let shape = &self.tiling.shape;
        let side_by_side = |copies: usize| Interleaving { copies, lanes: 1 };
        let copies = shape.copies[level];
        if copies > 1
            && let Some(rest) = interleave(ir, op, side_by_side(copies))?.remainder
        {
            let copies = shape.copies_at_edge(level, rest.trip_count(ir));
            interleave(ir, rest, side_by_side(copies))?;
        }
        Ok(())
    }

    /// What the copies of `op` leave over runs under a mask, or else in single and narrower vectors.
    fn widen_innermost(&self, ir: &mut Ir, op: For) -> Result {
        let shape = &self.tiling.shape;
        let width = shape.width(shape.innermost);
        let Some(rest) = interleave(ir, op, width)?.remainder else {
            return Ok(());
        };
        // The next row's load would wait for a masked store that reaches into it.
        let only_stores =
            Dependences::of(ir, rest).is_ok_and(|all| all.never_loads_what_it_stores());
        let has_masks = width.lanes > 1 && self.masking == Masking::MaskRegisters;
        if has_masks && only_stores && is_maskable_loop(ir, rest) {
            return interleave_masked(ir, rest, width.lanes, &Plain).map(drop);
        }
        let single = Interleaving { copies: 1, ..width };
        if width.copies > 1 && interleave(ir, rest, single)?.remainder.is_none() {
            return Ok(());
        }
        if width.lanes > 2 {
            // About the square root leaves the fewest steps to this loop and the scalar one.
            let lanes = 1 << width.lanes.ilog2().div_ceil(2);
            interleave(ir, rest, Interleaving { copies: 1, lanes })?;
        }
        Ok(())
    }

    /// Widens the innermost loop `op`, or else keeps in registers what the sum that starts at `op`
    /// adds to.
    fn finish_inner_loops(&self, ir: &mut Ir, op: For, limits: &[SumLimit]) -> Result {
        let tiling = self.tiling;
        if tiling.reuse.is_some() {
            return self.widen_innermost(ir, op);
        }

        let within = ir.descendants(op).filter_map(|inner| ir.cast(inner));
        let loops: Vec<For> = std::iter::once(op).chain(within).collect();
        let mut non_empty = Vec::new();
        for (&inner, &level) in loops.iter().zip(tiling.inner_levels()) {
            let own = limits.iter().filter(|limit| limit.level == level);
            let own: Vec<Limit> = own.map(|own| own.limit.clone()).collect();
            let bounds = tiling.band.bounds[level].within(&own);
            bounds.impose(ir, inner);
            if !own.is_empty() || level >= tiling.band.perfect_depth {
                non_empty.extend(bounds.non_empty());
            }
        }
        let stores = references(ir, op).is_ok_and(|all| all.iter().any(|found| found.is_store));
        if !stores {
            return Ok(());
        }
        version::skip_unless(ir, op, &non_empty);
        for inner in loops.into_iter().rev() {
            if let Ok(dependences) = Dependences::of(ir, inner) {
                let reuse = Reuse::find(ir, &[inner], 0, &dependences);
                promote::promote(ir, inner, &reuse)?;
            }
        }
        Ok(())
    }
}

/// The next loop of the band within `op`. Those that fill packing buffers come before it.
fn last_loop_in(ir: &Ir, op: For) -> For {
    let loops = ir.ops(op.block(ir)).filter_map(|inner| ir.cast(inner));
    loops.last().expect("the band goes on")
}
