//! Which loops get a run-time test for overlapping memrefs: the outermost that can, so that one
//! test serves a whole nest.

use terrace_dialects::affine::For;
use terrace_dialects::memref::overlap::is_overlap_fallback;
use terrace_ir::prelude::*;

use crate::loops::OverlapVersioning;
use crate::nest::{innermost_loops, references};

/// A test costs two compares for each pair.
const MAX_TESTED_PAIRS: usize = 48;

/// Puts each nest whose buffers may overlap under a test. Returns the innermost loops that are
/// worth working on, which those of the fallbacks are not.
pub(crate) fn version_on_overlap(ir: &mut Ir, context: &mut PassContext) -> Vec<For> {
    let mut loops = innermost_loops(ir, ir.root());
    loops.retain(|&op| !is_overlap_fallback(ir, op.into()));
    let mut last_nest = None;
    for &op in &loops {
        if last_nest.is_some_and(|nest| ir.is_within(op, nest)) {
            continue;
        }
        let Some(nest) = outermost_understood(ir, op) else {
            continue;
        };
        if let Ok(versioning) = OverlapVersioning::check(ir, nest)
            && versioning.pairs() <= MAX_TESTED_PAIRS
        {
            versioning.apply(ir);
            context.count("nests tested for overlap", 1);
        }
        last_nest = Some(nest);
    }
    loops
}

/// The outermost loop around `op`, or `op` itself, of which all references are known.
fn outermost_understood(ir: &Ir, op: For) -> Option<For> {
    let around = ir.ancestors(op).filter_map(|outer| ir.cast(outer));
    std::iter::once(op)
        .chain(around)
        .take_while(|&outer| references(ir, outer).is_ok())
        .last()
}
