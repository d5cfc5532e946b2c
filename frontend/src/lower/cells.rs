//! Keeping the cells of scalars out of the scheduler's way.

use terrace_dialects::{affine, memref, scf};
use terrace_ir::prelude::*;

use super::Lowering;

impl Lowering<'_> {
    /// Drops the cells that only pass a value on within a block, and the stores that nothing reads. The `kept` cells are read after the region.
    pub(super) fn tidy_cells(&mut self, kept: &[Value]) {
        let is_scalar = |(&variable, &cell): (&usize, &Value)| (!self.interface.is_array(variable)).then_some(cell);
        let cells: Vec<Value> = self.memrefs.iter().filter_map(is_scalar).collect();
        let mut last_values = Vec::new();
        for cell in cells {
            if !kept.contains(&cell) {
                self.forward(cell);
            }
            let users: Vec<Op> = self.ir.users(cell).collect();
            if !users.iter().all(|&user| self.ir.is::<affine::Store>(user)) {
                continue;
            }
            if !kept.contains(&cell) {
                users.into_iter().for_each(|store| self.erase(store));
            } else if users.iter().all(|store| self.movable_stores.contains(store)) {
                last_values.extend(users);
            }
        }
        self.separate(&last_values);
    }

    /// Replaces the loads of `cell` by what was stored, if each follows a store with no loop or branch between them.
    fn forward(&mut self, cell: Value) {
        let ir = &self.ir;
        let last_store = |load: Op| {
            let earlier = std::iter::successors(ir.prev_op(load), |&op| ir.prev_op(op));
            let mut straight = earlier.take_while(|&op| ir.regions(op).is_empty());
            let store = straight.find(|&op| ir.is::<affine::Store>(op) && ir.operands(op).contains(&cell))?;
            ir.is::<affine::Load>(load).then_some((load, ir.cast::<affine::Store>(store)?))
        };
        let loads = ir.users(cell).filter(|&user| !ir.is::<affine::Store>(user));
        for (load, store) in loads.map(last_store).collect::<Option<Vec<_>>>().unwrap_or_default() {
            let value = store.value(&self.ir);
            self.ir.replace_op(load, &[value]).expect("a load has one result");
        }
    }

    /// A store of a counter's last value would keep the loops around it in order. So these stores move to the end, into
    /// copies of those loops that hold nothing else.
    fn separate(&mut self, stores: &[Op]) {
        let body = self.ir.body().expect("a defined function has a body");
        for outer in self.ir.ops(body).collect::<Vec<_>>() {
            let within = |ir: &Ir, op| [op].into_iter().chain(ir.descendants(op)).collect::<Vec<Op>>();
            let originals = within(&self.ir, outer);
            if !originals.iter().any(|op| stores.contains(op)) {
                continue;
            }
            let copy = self.builder().insert_clone(outer, &mut Mapping::default());
            for (original, copy) in originals.into_iter().zip(within(&self.ir, copy)) {
                if stores.contains(&original) {
                    self.erase(original);
                } else if self.ir.is::<affine::Store>(copy) || self.ir.is::<memref::Store>(copy) {
                    self.erase(copy);
                }
            }
        }
    }

    fn erase(&mut self, op: Op) {
        self.ir.erase_op(op).expect("the op has no used results");
    }

    pub(super) fn remove_dead_ops(&mut self) {
        // Users come after what they use, and the ops within a loop after the loop.
        let ops: Vec<Op> = self.ir.descendants(self.ir.root()).collect();
        for op in ops.into_iter().rev() {
            let is_unused = self.ir.results(op).iter().all(|&result| !self.ir.is_used(result));
            if self.ir.is_dead(op) || is_unused && self.ir.is::<terrace_dialects::func::Call>(op) {
                self.erase(op);
            } else if self.ir.is::<affine::If>(op) || self.ir.is::<scf::If>(op) {
                let otherwise = self.ir.entry_block(self.ir.regions(op)[1]);
                let empty =
                    otherwise.filter(|&block| self.ir.results(op).is_empty() && self.ir.ops(block).count() == 1);
                self.ir.erase_blocks(empty.as_slice()).expect("an empty block defines nothing");
            }
        }
    }
}
