//! Moving a parallel loop into a function that runs one thread's share of it.

use terrace_dialects::affine::{AppliedMap, Apply, For, Max, Min};
use terrace_dialects::arith::{self, AddI, MaxSI, MulI, SubI};
use terrace_dialects::cfg::Fork;
use terrace_dialects::func::{Func, Return};
use terrace_dialects::memref::{DistinctObjects, alias};
use terrace_dialects::scf;
use terrace_ir::prelude::*;

use crate::loops::analysis::references;

/// Threads take turns at several pieces each, which evens out a triangle.
const PIECES_PER_THREAD: i64 = 4;
/// A piece has room for whole register tiles.
const PIECE_GRAIN: i64 = 24;

/// Makes `op`, which stands at the builder, run only the pieces of thread number `thread` of `threads`.
fn share(builder: &mut Builder<'_>, op: For, thread: Value, threads: Value) {
    let (lower, upper, step) = (op.lower(builder), op.upper(builder), op.step(builder));
    let (start, end, mut length) =
        (Max::create(builder, &lower), Min::create(builder, &upper), arith::index(builder, step));
    // A loop with a longer step goes over tiles, and each is a piece.
    if step == 1 {
        let grains = AffineExpr::dim(0).ceil_div(AffineExpr::symbol(0) * (PIECES_PER_THREAD * PIECE_GRAIN));
        let trips = SubI::build(builder, end, start);
        let even = Apply::build(builder, &[trips, threads], AffineMap::new(1, 1, vec![grains * PIECE_GRAIN]));
        length = MaxSI::build(builder, even, length);
    }
    let (skipped, stride) = (MulI::build(builder, thread, length), MulI::build(builder, threads, length));
    let first = AddI::build(builder, start, skipped);
    let pieces = scf::For::create(builder, first, end, stride, &[]);
    let (from, inside) = (pieces.counter(builder), pieces.inside(builder));
    let to = AddI::build(&mut builder.at(inside), from, length);
    builder.move_op(op, inside);
    op.set_lower(builder, &AppliedMap::concat([&lower, &AppliedMap::symbol(from)]));
    op.set_upper(builder, &AppliedMap::concat([&upper, &AppliedMap::symbol(to)]));
}

/// The buffers of `op`, if none that it writes may overlap another.
fn distinct_buffers(ir: &Ir, op: For) -> Vec<Value> {
    let references = references(ir, op).unwrap_or_default();
    let mut buffers: Vec<Value> = references.iter().map(|reference| reference.buffer).collect();
    buffers.sort_unstable();
    buffers.dedup();
    let is_apart =
        |written: Value| buffers.iter().all(|&other| other == written || !alias::may_overlap(ir, written, other));
    if references.iter().all(|reference| !reference.is_store || is_apart(reference.buffer)) {
        buffers
    } else {
        Vec::new()
    }
}

/// Replaces the parallel loop `op` by a fork of a new function called `name`, which is returned.
pub(super) fn fork(ir: &mut Ir, op: For, name: Name, is_worthwhile: Value) -> Result<Ir> {
    let (location, buffers) = (ir.location(op), distinct_buffers(ir, op));
    // The new body is put together in a region of this function, and then copied.
    let holder = scf::ExecuteRegion::build(&mut Builder::before(ir, op), &[]);
    let (region, types) = (holder.body(ir), ir.types(&buffers));
    let block = ir.append_block(region, &[Type::index(); 2]);
    let (thread, threads) = (ir.args(block)[0], ir.args(block)[1]);
    let builder = &mut Builder::new(ir, InsertPoint::End(block), location);
    if !buffers.is_empty() {
        let promised = DistinctObjects::build(builder, &buffers, &types).results(builder).to_vec();
        for (&buffer, promised) in buffers.iter().zip(promised) {
            builder.replace_uses_if(buffer, promised, |ir, found| ir.is_within(found.user, op));
        }
    }
    share(builder, op, thread, threads);
    Return::build(builder, &[]);

    let mut args = Vec::new();
    let used: Vec<Value> = ir.descendants(holder).flat_map(|inner| ir.operands(inner)).copied().collect();
    for value in used {
        if ir.is_defined_in(value, holder) || !ir.users(value).any(|user| ir.is_within(user, holder)) {
            continue;
        }
        let (ty, constant) = (ir.ty(value), ir.constant(value));
        let copy = constant
            .and_then(|constant| Builder::new(ir, InsertPoint::Start(block), location).materialize(constant, ty));
        let inner = copy.unwrap_or_else(|| {
            args.push(value);
            ir.add_arg(block, ty, location)
        });
        ir.replace_uses_if(value, inner, |ir, found| ir.is_within(found.user, holder));
    }
    let mut function = Func::declare(ir.context(), location, &name, &ir.types(ir.args(block)), &[]);
    function.clone_region(Some(ir), region, function.regions(function.root())[0], &mut Mapping::default());
    Fork::build(&mut Builder::before(ir, holder), name.into(), is_worthwhile, &args);
    ir.erase_op(holder).map(|()| function)
}
