//! Forwarding from the end of one iteration to the start of the next.
//!
//! ```text
//! ^loop:                                   %first = load %p
//!   %s = load %p                   =>      ^loop(%s = %first):
//!   %t = add %s, %x                          %t = add %s, %x
//!   store %t, %p; br ^loop                   store %t, %p; br ^loop(%t)
//! ```

use terrace_ir::prelude::*;

use super::Forwarder;
use super::contents::{Contents, MAX_PLACES};
use crate::analysis::LoadOrStore;
use crate::transforms::edges::append_edge_arg;

impl Forwarder<'_> {
    /// If `block` is a loop by itself, passes the values that it knows `at_end` round to its loads.
    pub(super) fn carry_loads(&mut self, block: Block, at_end: &mut Contents) {
        let Some(back_edge) = self.preheaders.only_back_edge(self.ir, block) else {
            return;
        };
        if back_edge.from != block {
            return;
        }
        for load in self.leading_loads(block) {
            let Some(next) = at_end.value_at(&load.place) else {
                continue;
            };
            let Some(jump) = self.preheaders.jump_into(self.ir, block) else {
                break;
            };
            self.ir.move_op(load.op, InsertPoint::Before(jump));
            self.context.count("loads moved before loops", 1);
            if next != load.value {
                let carried = self
                    .ir
                    .add_arg(block, load.place.ty, self.ir.location(load.op));
                append_edge_arg(self.ir, back_edge.branch, back_edge.index, next);
                self.ir.replace_uses(load.value, carried);
                append_edge_arg(self.ir, jump, 0, load.value);
                at_end.replace_value(load.value, carried);
            }
        }
    }

    /// The loads from fixed places that are sure to run, and to see memory as it is when the block
    /// starts.
    fn leading_loads(&self, block: Block) -> Vec<LoadOrStore> {
        let ir = &*self.ir;
        let mut loads = Vec::new();
        let mut stores = Vec::<LoadOrStore>::new();
        for op in ir.ops(block) {
            match LoadOrStore::of(ir, op) {
                Some(store) if store.is_store && stores.len() < MAX_PLACES => stores.push(store),
                Some(load) if !load.is_store => {
                    let varies = |&operand: &Value| ir.defining_block(operand) == Some(block);
                    let clobbers = |store: &LoadOrStore| {
                        store.place.may_overlap(ir, &self.aliasing, &load.place)
                    };
                    if !ir.operands(op).iter().any(varies) && !stores.iter().any(clobbers) {
                        loads.push(load);
                    }
                }
                None if ir.has_trait(op, Trait::Pure) && ir.regions(op).is_empty() => {}
                _ => break,
            }
        }
        loads
    }
}
