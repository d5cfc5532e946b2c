//! Parallel loops as nests of sequential ones.

use terrace_dialects::scf;
use terrace_ir::prelude::*;

pub(super) fn serialize(op: scf::Parallel, builder: &mut Builder<'_>) -> Result<bool> {
    let (mut totals, mut nest) = (op.inits(builder).to_vec(), Vec::<scf::For>::new());
    for dim in 0..op.steps(builder).len() {
        let (lower, upper, step) = (
            op.lower(builder)[dim],
            op.upper(builder)[dim],
            op.steps(builder)[dim],
        );
        let inner = scf::For::create(builder, lower, upper, step, &totals);
        let results = inner.results(builder).to_vec();
        yield_values(builder, nest.last().copied(), &results);
        totals = inner.carried(builder).to_vec();
        builder.set_point(inner.inside(builder));
        nest.push(inner);
    }
    let counters: Vec<Value> = nest.iter().map(|level| level.counter(builder)).collect();
    let (reduce, body) = (op.terminator(builder), op.body(builder));
    builder
        .entry_block(body)
        .into_iter()
        .for_each(|body| inline_here(builder, body, &counters));
    for (index, total) in totals.iter_mut().enumerate() {
        let Some(combiner) = builder.entry_block(reduce.combiners(builder)[index]) else {
            continue;
        };
        let (end, part) = (
            super::last_op(builder, combiner),
            reduce.parts(builder)[index],
        );
        inline_here(builder, combiner, &[*total, part]);
        *total = builder.operands(end)[0];
        builder.erase_op(end)?;
    }
    builder.erase_op(reduce)?;
    yield_values(builder, nest.last().copied(), &totals);
    let results = nest[0].results(builder).to_vec();
    builder.replace_op(op, &results).map(|()| true)
}

pub(super) fn serialize_forall(op: scf::Forall, builder: &mut Builder<'_>) -> Result<bool> {
    let ([lower, upper, steps], mut counters) = (op.bounds(builder), Vec::new());
    for dim in 0..steps.len() {
        let [lower, upper, step] =
            [lower[dim], upper[dim], steps[dim]].map(|bound| bound.to_value(builder));
        let level = scf::For::create(builder, lower, upper, step, &[]);
        counters.push(level.counter(builder));
        builder.set_point(level.inside(builder));
    }
    if let Some(body) = builder.entry_block(op.body(builder)) {
        let end = super::last_op(builder, body);
        builder.erase_op(end)?;
        inline_here(builder, body, &counters);
    }
    builder.erase_op(op).map(|()| true)
}

fn inline_here(builder: &mut Builder<'_>, block: Block, args: &[Value]) {
    let point = builder.point();
    builder.inline_block(block, point, args);
}

fn yield_values(ir: &mut Ir, level: Option<scf::For>, values: &[Value]) {
    if let Some(InsertPoint::Before(end)) = level.map(|level| level.inside(ir)) {
        ir.set_operand_group(end, 0, values);
    }
}
