//! Writing out inner loops: short ones whole, and those with small bodies in part.

use terrace_dialects::affine::{AppliedMap, Apply, For, If};
use terrace_dialects::memref::overlap::is_overlap_fallback;
use terrace_ir::prelude::*;

use super::analysis::{innermost_loops, is_innermost};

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
    /// Whether to take loops that hold an `affine.if`. Each copy has a condition of its own, which makes scheduling slow.
    #[default(true)]
    pub conditional: bool,
}

impl Pass for UnrollShort {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        for mut op in innermost_loops(ir, ir.root()) {
            if is_overlap_fallback(ir, op.into()) {
                continue;
            }
            let mut allowed = u64::from(self.max_copies);
            while let Some(outer) = ir.parent_op(op).and_then(|outer| ir.cast::<For>(outer))
                && let Some(trips) = op
                    .trip_count(ir)
                    .filter(|trips| (1..=allowed).contains(trips))
                && op.lower_map(ir).results().len() == 1
                && trips * ir.descendants(op).count() as u64 <= self.max_ops.into()
                && is_innermost(ir, op)
                && (self.conditional || !ir.descendants(op).any(|inner| ir.is::<If>(inner)))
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
    let (start, inits) = (op.lower(ir), op.inits(ir).to_vec());
    let results = build_copies(&mut Builder::before(ir, op), op, &start, trips, inits);
    ir.replace_op(op, &results)
}

/// Builds the iterations of `op` from `start` on, and returns what the last passes on.
fn build_copies(
    builder: &mut Builder<'_>,
    op: For,
    start: &AppliedMap,
    copies: i64,
    mut carried: Vec<Value>,
) -> Vec<Value> {
    let exit = op.terminator(builder);
    let body: Vec<Op> = builder
        .ops(op.block(builder))
        .filter(|&inner| inner != exit.into())
        .collect();
    for copy in 0..copies {
        let (mut mapping, shifted) = (
            Mapping::default(),
            start.map.results()[0] + copy * op.step(builder),
        );
        let counter = Apply::create(builder, &start.with_results(vec![shifted]));
        mapping.insert(op.counter(builder), counter);
        mapping.insert_all(op.carried(builder), &carried);
        body.iter()
            .for_each(|&inner| _ = builder.insert_clone(inner, &mut mapping));
        carried = mapping.get_all(exit.values(builder));
    }
    carried
}

/// Runs several iterations at a time of each innermost affine loop within another that would mostly count and branch.
///
/// It takes loops that start at a constant, which leaves out those that only finish another's work.
#[pass("affine-unroll-small", on = function)]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UnrollSmall {
    /// The most ops in the body of such a loop.
    #[default(7)]
    pub max_ops: u32,
}

const COPIES: i64 = 4;

impl Pass for UnrollSmall {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        for op in innermost_loops(ir, ir.root()) {
            let (lower, upper) = (op.lower(ir), op.upper(ir));
            let body = || {
                ir.ops(op.block(ir))
                    .filter(|&inner| inner != op.terminator(ir).into())
            };
            let is_plain =
                |inner: Op| ir.regions(inner).is_empty() && !ir.implements::<dyn CallLike>(inner);
            if let (Some(start), &[end]) = (lower.map.as_constant(), upper.map.results())
                && let Some(stride) = op.step(ir).checked_mul(COPIES)
                && op
                    .trip_count(ir)
                    .is_none_or(|trips| trips >= (COPIES * COPIES) as u64)
                && body().count() <= self.max_ops as usize
                && body().all(is_plain)
                && ir.ancestors(op).any(|outer| ir.is::<For>(outer))
                && !is_overlap_fallback(ir, op.into())
            {
                let last_start = end - (stride - op.step(ir));
                let (inits, builder) = (op.inits(ir).to_vec(), &mut Builder::before(ir, op));
                let main = For::create(
                    builder,
                    &lower,
                    &upper.with_results(vec![last_start]),
                    stride,
                    &inits,
                );
                let (first, carried) = (
                    AppliedMap::identity(&[main.counter(builder)]),
                    main.carried(builder).to_vec(),
                );
                let inside = main.inside(builder);
                let passed = build_copies(&mut builder.at(inside), op, &first, COPIES, carried);
                main.terminator(ir).set_values(ir, &passed);

                let reached = upper
                    .with_results(vec![(last_start - start).ceil_div(stride) * stride + start]);
                let results = main.results(ir).to_vec();
                op.set_lower(ir, &AppliedMap::concat([&lower, &reached]));
                op.set_inits(ir, &results);
                context.count("loops unrolled", 1);
            }
        }
        Ok(())
    }
}
