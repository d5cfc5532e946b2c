//! Store-to-load forwarding within a segment, which clears the way after unrolling.
//!
//! ```text
//! c[0] = x;  c[0] = c[0] + y    =>    c[0] = x + y
//! ```

use terrace_ir::prelude::*;

use crate::nest::{Element, Reference, Segment};

/// Gives each load what was stored at its place before, and drops each store that another
/// overwrites before anything reads it.
pub(crate) fn forward_stores(ir: &mut Ir, segment: &Segment) -> Result {
    // The stores whose values are still in memory, each with whether it may have been read.
    let mut current: Vec<(&Element, bool)> = Vec::new();
    for element in segment.elements() {
        let op = element.reference.op;
        let is_same =
            |it: &&(&Element, bool)| (it.0.row, it.0.offset) == (element.row, element.offset);
        let earlier = current.iter().find(is_same).copied();
        if element.reference.is_store {
            if let Some((overwritten, false)) = earlier {
                ir.erase_op(overwritten.reference.op)?;
            }
            current.retain(|(store, _)| !segment.may_coincide(store, element));
            current.push((element, false));
        } else if let Some((store, _)) = earlier {
            // Its value may itself have been forwarded.
            let stored = Reference::of(ir, store.reference.op).expect("it is still a store");
            ir.replace_op(op, &[stored.value])?;
        } else {
            for (store, is_read) in &mut current {
                *is_read |= segment.may_coincide(store, element);
            }
        }
    }
    Ok(())
}
