//! Writing out short inner loops.

use terrace_dialects::affine::{Apply, For};
use terrace_ir::prelude::*;

use super::analysis::innermost_loops;

/// Replaces each short innermost affine loop within another by copies of its body, so that a longer loop gets the lanes.
#[pass("affine-unroll-short", on = function)]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UnrollShort {
    /// The most copies of a body, also over several loops around it.
    #[default(11)]
    pub max_copies: u32,
    /// The most ops that the copies may have together.
    #[default(128)]
    pub max_ops: u32,
}

impl Pass for UnrollShort {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        for mut op in innermost_loops(ir, ir.root()) {
            let mut allowed = u64::from(self.max_copies);
            while let Some(outer) = ir.parent_op(op).and_then(|outer| ir.cast::<For>(outer))
                && let Some(trips) = op.trip_count(ir).filter(|trips| (1..=allowed).contains(trips))
                && op.lower_map(ir).results().len() == 1
                && trips * ir.descendants(op).count() as u64 <= self.max_ops.into()
                && !ir.descendants(op).any(|inner| ir.implements::<dyn LoopLike>(inner))
            {
                write_out(ir, op, trips as i64)?;
                context.count("loops unrolled", 1);
                (op, allowed) = (outer, allowed / trips);
            }
        }
        Ok(())
    }
}

fn write_out(ir: &mut Ir, op: For, trips: i64) -> Result {
    let (lower, exit, mut carried) = (op.lower(ir), op.terminator(ir), op.inits(ir).to_vec());
    let body: Vec<Op> = ir.ops(op.block(ir)).filter(|&inner| inner != exit.into()).collect();
    let builder = &mut Builder::before(ir, op);
    for trip in 0..trips {
        let (mut mapping, shifted) = (Mapping::default(), lower.map.results()[0] + trip * op.step(builder));
        let counter = Apply::create(builder, &lower.with_results(vec![shifted]));
        mapping.insert(op.counter(builder), counter);
        mapping.insert_all(op.carried(builder), &carried);
        body.iter().for_each(|&inner| _ = builder.insert_clone(inner, &mut mapping));
        carried = mapping.get_all(exit.values(builder));
    }
    ir.replace_op(op, &carried)
}
