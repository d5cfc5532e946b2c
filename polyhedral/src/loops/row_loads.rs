//! Row loads for lanes that lie down a column: several iterations load a short run of each row, and
//! take their columns from that by shuffles.
//!
//! ```text
//! for k { f([a[0][k], a[1][k]]) }    =>    for k step 2 { r = a[0][k..k + 2];  s = a[1][k..k + 2]
//!                                                         f([r0, s0]);  f([r1, s1]) }
//! ```

use terrace_dialects::affine::{ArrayRef, For};
use terrace_dialects::memref::alias::may_overlap;
use terrace_dialects::vector::FromElements;
use terrace_ir::prelude::*;

use super::interleave::{concatenate, pick};
use super::{PartialUnroll, Refusal, require_unit_step};
use crate::nest::{Reference, Stride, is_lane_type};

/// An innermost loop that puts vectors together from elements which each walk along a row.
pub(crate) struct RowLoads {
    op: For,
    columns: Vec<FromElements>,
}

impl RowLoads {
    /// Checks that `op` has such vectors, from buffers that it does not change.
    pub(crate) fn check(ir: &Ir, op: For) -> Result<Self, Refusal> {
        require_unit_step(ir, op)?;
        let body: Vec<Op> = ir.ops(op.block(ir)).collect();
        let mut columns: Vec<FromElements> = body.iter().filter_map(|&it| ir.cast(it)).collect();
        columns.retain(|&column| rows_of(ir, op, column).is_some());
        if columns.is_empty() || body.iter().any(|&it| !ir.regions(it).is_empty()) {
            return Err(Refusal::NothingToDo);
        }
        let mut effects = ir.effects(op).ok_or(Refusal::Dependence)?;
        effects.retain(|effect| effect.kind != EffectKind::Read);
        let changes = |row: Reference| {
            let touches = |buffer: Value| may_overlap(ir, buffer, row.buffer);
            effects.iter().any(|effect| effect.on.is_none_or(touches))
        };
        if columns
            .iter()
            .filter_map(|&column| rows_of(ir, op, column))
            .flatten()
            .any(changes)
        {
            return Err(Refusal::Dependence);
        }
        Ok(Self { op, columns })
    }

    /// The types of those vectors.
    pub(crate) fn types(&self, ir: &Ir) -> Vec<Type> {
        self.columns
            .iter()
            .map(|column| ir.ty(column.result(ir)))
            .collect()
    }

    /// Builds a loop that runs so many `iterations` at a time. The old one runs those left over.
    pub(crate) fn apply(self, ir: &mut Ir, iterations: usize) -> Result {
        let unroll = PartialUnroll::check(ir, self.op, iterations as u32);
        let unroll = unroll.map_err(|refusal| ir.error(self.op, refusal))?;
        let vectors = |ir: &Ir, op: For| -> Vec<FromElements> {
            ir.ops(op.block(ir)).filter_map(|it| ir.cast(it)).collect()
        };
        let main = unroll.apply(ir);
        let old = vectors(ir, self.op);
        let new = vectors(ir, main);
        for position in (0..old.len()).filter(|&it| self.columns.contains(&old[it])) {
            let copies: Vec<FromElements> = new
                .iter()
                .copied()
                .skip(position)
                .step_by(old.len())
                .collect();
            let Some(rows) = rows_of(ir, main, copies[0]) else {
                continue;
            };
            let builder = &mut Builder::before(ir, copies[0]);
            let mut runs = Vec::new();
            for row in &rows {
                let ty = Type::vector(&[iterations as i64], builder.ty(row.value));
                runs.push(ArrayRef::load(builder, row.buffer, &row.subscripts, ty));
            }
            let block = concatenate(builder, &runs);
            for (column, &copy) in copies.iter().enumerate() {
                let lanes = (0..rows.len()).map(|row| row * iterations + column);
                let vector = pick(&mut Builder::before(ir, copy), block, lanes);
                ir.replace_op(copy, &[vector])?;
            }
        }
        Ok(())
    }
}

/// The loads of the lanes of `column`, if each goes along a row in the loop `op`.
fn rows_of(ir: &Ir, op: For, column: FromElements) -> Option<Vec<Reference>> {
    let row = |&lane: &Value| {
        let load = Reference::of(ir, ir.defining_op(lane)?)?;
        let walks = load.stride_in(ir, op, op.counter(ir)) == Stride::Unit;
        (walks && is_lane_type(ir.ty(lane)) && !ir.is_defined_in(load.buffer, op)).then_some(load)
    };
    let is_flat = ir.ty(column.result(ir)).as_vector()?.shape.len() == 1;
    column
        .elements(ir)
        .iter()
        .map(row)
        .collect::<Option<_>>()
        .filter(|_| is_flat)
}
