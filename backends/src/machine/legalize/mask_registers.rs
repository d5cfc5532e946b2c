//! The pieces of masks on a target with mask registers. Such a mask suits lanes of any width, so it
//! only has to be cut and joined.
//!
//! ```text
//! m : vector<64xi1>, from a compare of bytes   =>   m[0..16], m[16..32], ... beside vector<16xi32>
//! ```

use rustc_hash::FxHashMap;
use terrace_dialects::arith;
use terrace_dialects::vector::{Broadcast, Shuffle};
use terrace_ir::prelude::*;

use super::masks::is_mask;
use super::{Run, piece_type};

#[derive(Default)]
pub(super) struct MaskRegisters {
    lists: FxHashMap<Value, Vec<(Run, Value)>>,
    /// The pieces of broadcasts, by their lengths.
    splats: FxHashMap<(Value, usize), Value>,
    /// The pieces that have been cut or joined, by the blocks that they are in.
    made: FxHashMap<(Value, Run, Block), Value>,
}

impl MaskRegisters {
    /// Says that `whole` is `values` in a row.
    pub(super) fn define(&mut self, ir: &Ir, whole: Value, values: &[Value]) {
        if !is_mask(ir, whole) {
            return;
        }
        let mut pieces = Vec::new();
        let mut start = 0;
        for &value in values {
            let end = start + ir.ty(value).lanes();
            pieces.push((start..end, value));
            start = end;
        }
        self.lists.insert(whole, pieces);
    }

    /// Several lanes of `whole` as one piece, if it is a mask that has them in mask registers.
    pub(super) fn slice(&mut self, b: &mut Builder<'_>, whole: Value, run: Run) -> Option<Value> {
        if run.len() < 2 || !run.len().is_power_of_two() || !is_mask(b, whole) {
            return None;
        }
        let ty = piece_type(Type::i1(), run.len());
        if let Some(AttrKind::Dense(lanes)) = b.constant(whole).map(Attr::kind) {
            let bits = run.map(|lane| lanes.get(lane)).collect();
            return Some(arith::Constant::build(b, Attr::dense(ty, bits)));
        }
        if let Some(broadcast) = b.defined_by::<Broadcast>(whole) {
            let source = broadcast.source(b);
            let splat = self.splats.entry((whole, run.len())).or_insert_with(|| {
                Broadcast::build(&mut Builder::before(b, broadcast), source, ty)
            });
            return Some(*splat);
        }

        let list = self.lists.get(&whole)?;
        let position = list.partition_point(|(held, _)| held.end <= run.start);
        let (held, piece) = list.get(position)?.clone();
        if held == run {
            return Some(piece);
        }
        let key = (whole, run.clone(), b.block());
        if let Some(&made) = self.made.get(&key) {
            return Some(made);
        }
        let (sources, start) = if run.end <= held.end {
            ([piece; 2], run.start - held.start)
        } else {
            let middle = run.start + run.len() / 2;
            let low = self.slice(b, whole, run.start..middle)?;
            ([low, self.slice(b, whole, middle..run.end)?], 0)
        };
        let lanes = (start..start + run.len()).map(|lane| lane as i64);
        let made = Shuffle::build(b, sources[0], sources[1], lanes.collect(), ty);
        self.made.insert(key, made);
        Some(made)
    }
}
