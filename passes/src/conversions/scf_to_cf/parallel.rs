//! Parallel loops as nests of sequential ones.
//!
//! ```text
//! scf.parallel (%i, %j) init(%zero) {          scf.for %i iter_args(%a = %zero) {
//!   scf.reduce(%x) { %l + %r }          =>       scf.for %j iter_args(%b = %a) { yield %b + %x }
//! }                                            }
//! ```

use terrace_dialects::scf;
use terrace_ir::prelude::*;

pub(super) fn serialize(op: scf::Parallel, builder: &mut Builder<'_>) -> Result<bool> {
    let mut totals = op.inits(builder).to_vec();
    let mut nest = Vec::<scf::For>::new();
    for dim in 0..op.steps(builder).len() {
        let lower = op.lower(builder)[dim];
        let upper = op.upper(builder)[dim];
        let step = op.steps(builder)[dim];
        let inner = scf::For::create(builder, lower, upper, step, &totals);
        let results = inner.results(builder).to_vec();
        if let Some(&outer) = nest.last() {
            yield_values(builder, outer, &results);
        }
        totals = inner.carried(builder).to_vec();
        builder.set_point(inner.inside(builder));
        nest.push(inner);
    }
    let counters: Vec<Value> = nest.iter().map(|level| level.counter(builder)).collect();
    let reduce = op.terminator(builder);
    let body = op.body(builder);
    if let Some(body) = builder.entry_block(body) {
        inline_here(builder, body, &counters);
    }
    for (index, total) in totals.iter_mut().enumerate() {
        let Some(combiner) = builder.entry_block(reduce.combiners(builder)[index]) else {
            continue;
        };
        let end = super::last_op(builder, combiner);
        let part = reduce.parts(builder)[index];
        inline_here(builder, combiner, &[*total, part]);
        *total = builder.operands(end)[0];
        builder.erase_op(end)?;
    }
    builder.erase_op(reduce)?;
    if let Some(&innermost) = nest.last() {
        yield_values(builder, innermost, &totals);
    }
    let results = nest[0].results(builder).to_vec();
    builder.replace_op(op, &results)?;
    Ok(true)
}

pub(super) fn serialize_forall(op: scf::Forall, builder: &mut Builder<'_>) -> Result<bool> {
    let [lower, upper, steps] = op.bounds(builder);
    let mut counters = Vec::new();
    for dim in 0..steps.len() {
        let lower = lower[dim].to_value(builder);
        let upper = upper[dim].to_value(builder);
        let step = steps[dim].to_value(builder);
        let level = scf::For::create(builder, lower, upper, step, &[]);
        counters.push(level.counter(builder));
        builder.set_point(level.inside(builder));
    }
    if let Some(body) = builder.entry_block(op.body(builder)) {
        let end = super::last_op(builder, body);
        builder.erase_op(end)?;
        inline_here(builder, body, &counters);
    }
    builder.erase_op(op)?;
    Ok(true)
}

fn inline_here(builder: &mut Builder<'_>, block: Block, args: &[Value]) {
    let point = builder.point();
    builder.inline_block(block, point, args);
}

fn yield_values(ir: &mut Ir, level: scf::For, values: &[Value]) {
    if let InsertPoint::Before(end) = level.inside(ir) {
        ir.set_operand_group(end, 0, values);
    }
}
