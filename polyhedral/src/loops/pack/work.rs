//! Finding the work that can be packed.

use rustc_hash::FxHashSet;
use terrace_dialects::affine::{ArrayRef, For};
use terrace_ir::prelude::*;

use crate::nest::is_lane_type;

/// The part of an innermost body that an outer loop does not affect.
pub(super) struct InvariantWork {
    /// In the order of the text.
    ops: Vec<Op>,
    /// Those of their results that are worth a buffer and that the rest of the body uses.
    pub(super) values: Vec<Value>,
}

impl InvariantWork {
    /// The work of the last of the `inner` loops that is the same in each iteration of `outer`.
    /// The loads `read_only` are from memory that does not change meanwhile.
    pub(super) fn find(ir: &Ir, outer: For, inner: &[For], read_only: &[Op]) -> Self {
        let mut invariant: FxHashSet<Value> = inner.iter().map(|op| op.counter(ir)).collect();
        let mut ops = Vec::new();
        for op in ir.descendants(outer) {
            let is_in_last = ir.parent_op(op) == inner.last().map(|&last| last.into());
            let is_load = is_in_last && read_only.contains(&op);
            let is_pure = ir.regions(op).is_empty() && ir.is_total(op);
            let is_invariant =
                |value: &Value| invariant.contains(value) || !ir.is_defined_in(*value, outer);
            if (is_load || is_pure) && ir.operands(op).iter().all(is_invariant) {
                ops.push(op);
                invariant.extend(ir.results(op));
            }
        }
        let mut work = Self {
            ops,
            values: Vec::new(),
        };
        let loads = work.ops.iter().filter(|op| read_only.contains(op));
        let loaded = work.computed_from(ir, loads.flat_map(|&op| ir.results(op)).copied());
        let results = work.ops.iter().flat_map(|&op| ir.results(op));
        let values = results.copied().filter(|&value| {
            let is_used = ir.users(value).any(|user| !work.ops.contains(&user));
            is_used && loaded.contains(&value) && is_lane_type(ir.ty(value))
        });
        work.values = values.collect();
        work
    }

    /// Leaves only the values that change with some of `loops`.
    pub(super) fn require_varying(&mut self, ir: &Ir, loops: &[For]) {
        let varying = self.computed_from(ir, loops.iter().map(|op| op.counter(ir)));
        self.values.retain(|value| varying.contains(value));
    }

    /// `sources`, and the results that depend on them.
    fn computed_from(&self, ir: &Ir, sources: impl Iterator<Item = Value>) -> FxHashSet<Value> {
        let mut found: FxHashSet<Value> = sources.collect();
        for &op in &self.ops {
            if ir.operands(op).iter().any(|value| found.contains(value)) {
                found.extend(ir.results(op));
            }
        }
        found
    }

    /// The ops that the values need, in order.
    pub(super) fn needed(&self, ir: &Ir) -> Vec<Op> {
        let mut wanted: FxHashSet<Value> = self.values.iter().copied().collect();
        let mut needed = Vec::new();
        for &op in self.ops.iter().rev() {
            if ir.results(op).iter().any(|value| wanted.contains(value)) {
                wanted.extend(ir.operands(op));
                needed.push(op);
            }
        }
        needed.reverse();
        needed
    }

    /// Computes the values at `builder`, for the counters that `mapping` gives.
    pub(super) fn build(&self, builder: &mut Builder<'_>, mapping: &mut Mapping) -> Vec<Value> {
        for op in self.needed(builder) {
            builder.insert_clone(op, mapping);
        }
        mapping.get_all(&self.values)
    }

    /// Replaces each value by a load from its one of `buffers`, and removes what is then unused.
    pub(super) fn replace(self, ir: &mut Ir, buffers: &[Value], subscripts: &AppliedMap) -> Result {
        let needed = self.needed(ir);
        for (&value, &buffer) in self.values.iter().zip(buffers) {
            let original = ir.defining_op(value).expect("a packed value is a result");
            let ty = ir.ty(value);
            let builder = &mut Builder::before(ir, original);
            let packed = ArrayRef::load(builder, buffer, subscripts, ty);
            ir.replace_uses(value, packed);
        }
        for op in needed.into_iter().rev() {
            if ir.is_dead(op) {
                ir.erase_op(op)?;
            }
        }
        Ok(())
    }
}
