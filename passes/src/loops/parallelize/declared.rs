//! The loops that a program itself calls parallel.

use terrace_dialects::affine::{self, AppliedMap, For, Range};
use terrace_dialects::arith::{AddI, CeilDivSI, MulI, SubI};
use terrace_dialects::scf;
use terrace_ir::prelude::*;

/// Makes an `affine.for` of each dimension of the parallel loops without reductions, and returns those.
pub(super) fn make_affine(ir: &mut Ir) -> Result<Vec<For>> {
    let kinds = ops![affine::Parallel, scf::Parallel, scf::Forall];
    let is_declared = |&op: &Op| kinds.contains(&ir.kind(op)) && ir.results(op).is_empty();
    let mut loops = Vec::new();
    for op in ir
        .descendants(ir.root())
        .filter(is_declared)
        .collect::<Vec<_>>()
    {
        let (builder, mut counters) = (&mut Builder::before(ir, op), Vec::new());
        for (range, scale) in dimensions(builder, op) {
            let new = For::create(builder, &range.lower, &range.upper, range.step, &[]);
            let (number, inside) = (new.counter(builder), new.inside(builder));
            builder.set_point(inside);
            counters.push(scale.map_or(number, |[start, step]| {
                let offset = MulI::build(builder, number, step);
                AddI::build(builder, start, offset)
            }));
            loops.push(new);
        }
        let inside = builder.point();
        let body = ir
            .entry_block(ir.regions(op)[0])
            .expect("a verified loop has a body");
        ir.terminator(body).map_or(Ok(()), |end| ir.erase_op(end))?;
        ir.inline_block(body, inside, &counters);
        ir.erase_op(op)?;
    }
    Ok(loops)
}

/// The range of each dimension. One whose step is no constant counts iterations, and comes with its start and step.
fn dimensions(builder: &mut Builder<'_>, op: Op) -> Vec<(Range, Option<[Value; 2]>)> {
    let [lower, upper, steps]: [Vec<Value>; 3] = if let Some(op) = builder.cast::<scf::Parallel>(op)
    {
        [op.lower(builder), op.upper(builder), op.steps(builder)].map(<[Value]>::to_vec)
    } else if let Some(op) = builder.cast::<scf::Forall>(op) {
        op.bounds(builder).map(|list| {
            list.into_iter()
                .map(|index| index.to_value(builder))
                .collect()
        })
    } else {
        let ranges = builder
            .cast::<affine::Parallel>(op)
            .into_iter()
            .flat_map(|op| op.ranges(builder));
        return ranges.map(|range| (range, None)).collect();
    };
    let dimension = |dim: usize| {
        let (start, end) = (lower[dim], upper[dim]);
        if let Some(step) = builder.constant_int(steps[dim]).filter(|&step| step > 0) {
            let [lower, upper] =
                [start, end].map(|bound| AppliedMap::symbol(bound).composed(builder));
            return (Range { lower, upper, step }, None);
        }
        let length = SubI::build(builder, end, start);
        let trips = CeilDivSI::build(builder, length, steps[dim]);
        (
            Range {
                lower: AppliedMap::constant(0),
                upper: AppliedMap::symbol(trips),
                step: 1,
            },
            Some([start, steps[dim]]),
        )
    };
    (0..steps.len()).map(dimension).collect()
}
