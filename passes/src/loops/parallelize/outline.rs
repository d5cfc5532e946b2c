//! Moving a parallel loop into a function that runs one thread's share of it.

use terrace_dialects::affine::For;
use terrace_dialects::cfg::Fork;
use terrace_dialects::func::{Func, Return};
use terrace_dialects::memref::{Alloca, DistinctObjects, alias};
use terrace_dialects::scf;
use terrace_ir::prelude::*;

use super::pipeline::Counters;
use super::private::private_cells;
use super::{Sharing, pieces};
use crate::loops::analysis::references;

/// What a forked function is told: the number of its thread, and how many there are.
#[derive(Clone, Copy)]
pub(super) struct Team {
    pub(super) thread: Value,
    pub(super) size: Value,
}

/// The buffers of `op`, if none that it writes may overlap another.
fn distinct_buffers(ir: &Ir, op: For) -> Vec<Value> {
    let references = references(ir, op).unwrap_or_default();
    let mut buffers: Vec<Value> = references
        .iter()
        .map(|reference| reference.buffer)
        .collect();
    buffers.sort_unstable();
    buffers.dedup();
    let is_apart = |written: Value| {
        buffers
            .iter()
            .all(|&other| other == written || !alias::may_overlap(ir, written, other))
    };
    if references
        .iter()
        .all(|reference| !reference.is_store || is_apart(reference.buffer))
    {
        buffers
    } else {
        Vec::new()
    }
}

/// Replaces `op` by a fork of a new function called `name`, which is returned.
pub(super) fn fork(
    ir: &mut Ir,
    op: For,
    sharing: Sharing,
    name: Name,
    is_worthwhile: Value,
) -> Result<Ir> {
    let private = if matches!(sharing, Sharing::Freely) {
        private_cells(ir, op)
    } else {
        Vec::new()
    };
    let (location, mut buffers) = (ir.location(op), distinct_buffers(ir, op));
    buffers.retain(|buffer| !private.contains(buffer));
    let counters = matches!(sharing, Sharing::InTurn(_)).then(|| Counters::around(ir, op));
    // The new body is put together in a region of this function, and then copied.
    let holder = scf::ExecuteRegion::build(&mut Builder::before(ir, op), &[]);
    let (region, types) = (holder.body(ir), ir.types(&buffers));
    let block = ir.append_block(region, &[Type::index(); 2]);
    let team = Team {
        thread: ir.args(block)[0],
        size: ir.args(block)[1],
    };
    let builder = &mut Builder::new(ir, InsertPoint::End(block), location);
    let mut own: Vec<Value> = Vec::new();
    if !buffers.is_empty() {
        own.extend(DistinctObjects::build(builder, &buffers, &types).results(builder));
    }
    own.extend(
        builder
            .types(&private)
            .into_iter()
            .map(|ty| Alloca::build(builder, &[], &[], ty)),
    );
    for (shared, own) in buffers.into_iter().chain(private).zip(own) {
        builder.replace_uses_if(shared, own, |ir, found| ir.is_within(found.user, op));
    }
    match (sharing, counters) {
        (Sharing::InTurn(inner), Some(counters)) => counters.follow(builder, op, inner, team),
        (Sharing::InColumns(inner), _) => pieces::deal(builder, op, inner, team),
        _ => pieces::deal(builder, op, op, team),
    }
    Return::build(builder, &[]);

    let mut args = Vec::new();
    let used: Vec<Value> = ir
        .descendants(holder)
        .flat_map(|inner| ir.operands(inner))
        .copied()
        .collect();
    for value in used {
        if ir.is_defined_in(value, holder)
            || !ir.users(value).any(|user| ir.is_within(user, holder))
        {
            continue;
        }
        let (ty, constant) = (ir.ty(value), ir.constant(value));
        let copy = constant.and_then(|constant| {
            Builder::new(ir, InsertPoint::Start(block), location).materialize(constant, ty)
        });
        let inner = copy.unwrap_or_else(|| {
            args.push(value);
            ir.add_arg(block, ty, location)
        });
        ir.replace_uses_if(value, inner, |ir, found| ir.is_within(found.user, holder));
    }
    let mut function = Func::declare(
        ir.context(),
        location,
        &name,
        &ir.types(ir.args(block)),
        &[],
    );
    function.clone_region(
        Some(ir),
        region,
        function.body_region(),
        &mut Mapping::default(),
    );
    let fork = Fork::build(
        &mut Builder::before(ir, holder),
        name.into(),
        is_worthwhile,
        &args,
    );
    fork.set_pipelined(ir, counters.map(|_| Flag));
    ir.erase_op(holder).map(|()| function)
}
