//! Packing for lanes: each vector that a sum needs gets a panel, in which its values for all
//! iterations of the sum follow each other.
//!
//! ```text
//!                                           for k, v { p[v][k][0..4] = b[k][4 * v..4 * v + 4] }
//! for i, v, k { .. b[k][4 * v..4 * v + 4] }  =>  for i, v, k { .. p[v][k][0..4] }
//! ```
//!
//! The loops that fill the panels go through the source in the order in which it lies in memory.

use terrace_dialects::affine::{ArrayRef, For};
use terrace_ir::prelude::*;

use super::work::InvariantWork;
use super::{InnerLoop, is_in_row, loads, ops_of, strides, transpose};
use crate::loops::columns::{Columns, write_out};
use crate::loops::interleave::{Interleaving, interleave};
use crate::loops::workspace;
use crate::nest::{Reference, difference, slope};

/// Packed vectors.
#[derive(Clone)]
pub(in crate::loops) struct Panels {
    /// The iterations that are their lanes.
    pub(in crate::loops) columns: Columns,
    /// One for each value. Their last panel is padded.
    pub(in crate::loops) buffers: Vec<Value>,
}

/// The loops of a nest whose vectors are packed, from the outermost inwards.
pub(in crate::loops) struct PanelNest<'a> {
    /// The loop that reuses them. It runs at least once.
    pub(in crate::loops) outer: For,
    /// The loop over the vectors.
    pub(in crate::loops) vectors: For,
    /// The loop over the lanes of one, with the bounds that it had over all.
    pub(in crate::loops) across: &'a InnerLoop,
    pub(in crate::loops) sum: &'a [InnerLoop],
}

/// The order of the loops that fill panels.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Traversal {
    /// All panels advance together, since the lanes lie along the rows of the source.
    AcrossPanels,
    /// One panel after the other.
    AlongPanels,
    /// The same, with the last two subscripts of each store swapped.
    Transposed,
}

/// The loops that fill panels.
struct Fill {
    vectors: For,
    last_of_sum: For,
}

impl PanelNest<'_> {
    /// Packs the vectors that change in the sum. The loads `read_only` may be moved for that.
    pub(in crate::loops) fn pack(
        &self,
        ir: &mut Ir,
        columns: Columns,
        read_only: &[Op],
    ) -> Result<Panels> {
        let sum = ops_of(self.sum);
        let inner = [&[self.across.op], sum.as_slice()].concat();
        let mut work = InvariantWork::find(ir, self.outer, &inner, read_only);
        work.require_varying(ir, &sum);
        work.require_varying(ir, &[self.across.op]);

        let builder = &mut Builder::before(ir, self.outer);
        let buffers = workspace::build_buffers(builder, &work.values, &self.shape(&columns));
        let panels = Panels { columns, buffers };
        if work.values.is_empty() {
            return Ok(panels);
        }
        self.fill(ir, &panels, &work)?;
        let source = self.subscripts(ir, &panels.columns, self.vectors, &Mapping::default());
        work.replace(ir, &panels.buffers, &AppliedMap::concat(&source))?;
        Ok(panels)
    }

    fn shape(&self, columns: &Columns) -> Vec<i64> {
        let lanes = columns.lanes as i64;
        let mut shape = vec![num_integer::div_ceil(self.across.span().length, lanes)];
        shape.extend(self.sum.iter().map(|inner| inner.span().length));
        // Panels that are an odd number of vectors apart fall into different sets of a cache.
        shape[1] |= 1;
        shape.push(lanes);
        shape
    }

    /// Those of a panel in the loop `vectors`, for the other counters that `mapping` gives.
    fn subscripts(
        &self,
        ir: &Ir,
        columns: &Columns,
        vectors: For,
        mapping: &Mapping,
    ) -> Vec<AppliedMap> {
        let vector = vectors.counter(ir);
        let mut subscripts = vec![AppliedMap::identity(&[vector])];
        for inner in self.sum {
            subscripts.push(inner.position(mapping.get(inner.op.counter(ir))));
        }
        let column = AppliedMap::identity(&[mapping.get(self.across.op.counter(ir))]);
        subscripts.push(difference(&column, &columns.first_of(vector), 0));
        subscripts
    }

    fn fill(&self, ir: &mut Ir, panels: &Panels, work: &InvariantWork) -> Result {
        let Panels { columns, buffers } = panels;
        let traversal = self.traversal(ir, work, columns.lanes);
        let fill = self.build_fill(ir, panels, work, traversal);
        if traversal != Traversal::Transposed {
            return columns.vectorize(ir, fill.vectors, buffers);
        }
        // A square of rows along the sum is loaded, and stored as its columns.
        let lanes = columns.lanes;
        columns.keep_whole(ir, fill.vectors);
        interleave(ir, fill.last_of_sum, Interleaving { copies: 1, lanes })?;
        let rows = Interleaving {
            copies: lanes,
            lanes: 1,
        };
        write_out(ir, fill.vectors, rows)?;
        for &buffer in buffers {
            transpose::transpose_stores(ir, fill.vectors, buffer, lanes)?;
        }
        let last = self.build_fill(ir, panels, work, Traversal::AlongPanels);
        columns.pad_last(ir, last.vectors, buffers)
    }

    fn traversal(&self, ir: &Ir, work: &InvariantWork, lanes: usize) -> Traversal {
        let counter = self.across.op.counter(ir);
        let has_lanes_in_row = |load: Reference| {
            let input = load.subscripts.input(counter);
            let mut rows = load.subscripts.map.results().iter().rev().skip(1);
            rows.all(|&row| slope(row, input) == Some(0))
        };
        let last = &self.sum[self.sum.len() - 1];
        if loads(ir, work).all(has_lanes_in_row) {
            Traversal::AcrossPanels
        } else if lanes.is_power_of_two()
            && last.span().length >= lanes as i64
            && strides(ir, work, last.op).all(is_in_row)
        {
            Traversal::Transposed
        } else {
            Traversal::AlongPanels
        }
    }

    /// Builds scalar loops that fill the panels.
    fn build_fill(
        &self,
        ir: &mut Ir,
        panels: &Panels,
        work: &InvariantWork,
        traversal: Traversal,
    ) -> Fill {
        let mut loops: Vec<&InnerLoop> = self.sum.iter().collect();
        let position = match traversal {
            Traversal::AcrossPanels => loops.len(),
            Traversal::AlongPanels | Traversal::Transposed => 0,
        };
        loops.insert(position, self.across);
        let builder = &mut Builder::before(ir, self.outer);
        let mut mapping = Mapping::default();
        let mut copies = Vec::new();
        for inner in loops {
            copies.push(inner.open_copy(builder, &mut mapping));
        }
        let vectors = panels.columns.strip_mine(builder, copies.remove(position));

        let mut target = self.subscripts(builder, &panels.columns, vectors, &mapping);
        if traversal == Traversal::Transposed {
            target.swap(self.sum.len(), self.sum.len() + 1);
        }
        let target = AppliedMap::concat(&target);
        let values = work.build(builder, &mut mapping);
        for (&value, &buffer) in values.iter().zip(&panels.buffers) {
            ArrayRef::store(builder, value, buffer, &target);
        }
        Fill {
            vectors,
            last_of_sum: copies[copies.len() - 1],
        }
    }
}
