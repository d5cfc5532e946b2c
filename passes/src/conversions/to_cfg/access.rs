//! Loads, stores and copies.

use terrace_dialects::cfg::{self, Ptr};
use terrace_dialects::{arith, memref, scf, vector};
use terrace_ir::prelude::*;
use terrace_ir::rewrite::{Conversion, Converter};

use super::descriptor::{Descriptor, element_size};
use super::libc::Libc;
use crate::conversions::index;

pub(super) fn add_lowerings<'a>(conversion: Conversion<'a>, libc: &'a Libc) -> Conversion<'a> {
    conversion
        .with(|op: memref::Load, converter| access(op.into(), converter))
        .with(|op: memref::Store, converter| access(op.into(), converter))
        .with(|op: vector::Load, converter| access(op.into(), converter))
        .with(|op: vector::Store, converter| access(op.into(), converter))
        .with(|op: memref::Copy, converter| dense_copy(op, converter, libc))
}

fn access(op: Op, converter: &mut Converter<'_>) -> Result {
    let Some(Access { buffer, operands, value, .. }) =
        converter.interface::<dyn MemoryAccess>(op).and_then(|op| op.access(converter))
    else {
        return Err(converter.error(op, "has no lowering unless its vector has one dimension of a fixed size"));
    };
    let (size, ty) = (element_size(converter, op, converter.ty(buffer))?, converter.ty(value));
    let address = Descriptor::of(converter, op, buffer)?.address(converter, &operands, size);
    if converter.results(op).is_empty() {
        cfg::Store::build(converter, value, address);
        return converter.replace(op, &[]);
    }
    let loaded = cfg::Load::build(converter, address, ty);
    converter.replace(op, &[loaded])
}

/// Turns each copy between ranked memrefs that is not one run of bytes into loops.
pub(super) fn expand_strided_copies(ir: &mut Ir) -> Result {
    for copy in ir.find_all::<memref::Copy>() {
        let (source, target) = (copy.source(ir), copy.target(ir));
        let Some((from, to)) = ir.ty(source).as_memref().zip(ir.ty(target).as_memref()) else { continue };
        if from.layout.is_none() && to.layout.is_none() {
            continue;
        }
        let builder = &mut Builder::before(ir, copy);
        let [zero, one] = [0, 1].map(|number| arith::index(builder, number));
        let enter_loop = |dim: usize| {
            let dim = arith::index(builder, dim as i64);
            let size = memref::Dim::build(builder, source, dim);
            let level = scf::For::create(builder, zero, size, one, &[]);
            builder.set_point(level.inside(builder));
            level.counter(builder)
        };
        let subscripts: Vec<Value> = (0..from.rank()).map(enter_loop).collect();
        let element = memref::Load::build(builder, source, &subscripts);
        memref::Store::build(builder, element, target, &subscripts);
        ir.erase_op(copy)?;
    }
    Ok(())
}

fn dense_copy(op: memref::Copy, converter: &mut Converter<'_>, libc: &Libc) -> Result {
    let (source, target) = (op.source(converter), op.target(converter));
    let size = element_size(converter, op, converter.ty(source))?;
    let (source, target) = (Descriptor::of(converter, op, source)?, Descriptor::of(converter, op, target)?);
    let count = index::product(converter, &source.sizes);
    let bytes = index::scale(converter, count, size);
    // Not `memcpy`: a copy of a buffer to itself is common, and harmless.
    libc.call(converter, op, "memmove", &[target.aligned, source.aligned, bytes], &[Ptr::ty()])?;
    converter.replace(op, &[])
}
