//! Loads, stores and copies.
//!
//! ```text
//! memref.load %m[%i, %j] : memref<?x8xf32>   =>   cfg.load %aligned + 4 * (8 * %i + %j)
//! memref.copy %a, %b                         =>   memmove, or loops if one of them has a layout
//! ```

use terrace_dialects::cfg::{self, Ptr};
use terrace_dialects::memref::VectorLayout;
use terrace_dialects::{arith, memref, scf, vector};
use terrace_ir::prelude::*;
use terrace_ir::rewrite::{Conversion, Converter};

use super::descriptor::{Descriptor, element_size};
use crate::conversions::libc::Libc;

use super::packed_vectors::PackedVector;
use crate::conversions::index;

pub(super) fn add_lowerings<'a>(conversion: Conversion<'a>, libc: &'a Libc) -> Conversion<'a> {
    conversion
        .with(|op: memref::Load, converter| load(op.into(), converter))
        .with(|op: memref::Store, converter| store(op.into(), converter))
        .with(|op: vector::Load, converter| load(op.into(), converter))
        .with(|op: vector::Store, converter| store(op.into(), converter))
        .with(masked_load)
        .with(masked_store)
        .with(gather)
        .with(scatter)
        .with(|op: memref::Copy, converter| dense_copy(op, converter, libc))
}

/// The operands of both loads are the memref and the subscripts.
fn load(op: Op, converter: &mut Converter<'_>) -> Result {
    let operands = converter.operands(op).to_vec();
    let memref = operands[0];
    let ty = converter.ty(converter.results(op)[0]);
    let address = address(converter, op, memref, &operands[1..], ty)?;
    let loaded = match VectorLayout::if_irregular(converter, memref, ty) {
        Some(layout) => PackedVector::new(converter, op, address, ty, layout)?.load(converter),
        None => cfg::Load::build(converter, address, ty),
    };
    converter.replace(op, &[loaded])
}

/// The operands of both stores are the value, the memref and the subscripts.
fn store(op: Op, converter: &mut Converter<'_>) -> Result {
    let operands = converter.operands(op).to_vec();
    let value = operands[0];
    let memref = operands[1];
    let ty = converter.ty(value);
    let address = address(converter, op, memref, &operands[2..], ty)?;
    if let Some(layout) = VectorLayout::if_irregular(converter, memref, ty) {
        PackedVector::new(converter, op, address, ty, layout)?.store(converter, value);
    } else {
        cfg::Store::build(converter, value, address);
    }
    converter.replace(op, &[])
}

fn masked_load(op: vector::MaskedLoad, converter: &mut Converter<'_>) -> Result {
    let memref = op.memref(converter);
    let indices = op.indices(converter).to_vec();
    let mask = op.mask(converter);
    let others = op.others(converter);
    let ty = converter.ty(others);
    let address = address(converter, op.into(), memref, &indices, ty)?;
    let loaded = cfg::MaskedLoad::build(converter, address, mask, ty);
    let merged = merge(converter, mask, loaded, others);
    converter.replace(op, &[merged])
}

/// Puts `others` in the lanes of `loaded` that are off, and so zero.
fn merge(builder: &mut Builder<'_>, mask: Value, loaded: Value, others: Value) -> Value {
    if arith::splat_of(builder, others).and_then(|lane| lane.bits()) == Some(0) {
        return loaded;
    }
    arith::Select::build(builder, mask, loaded, others)
}

fn gather(op: vector::Gather, converter: &mut Converter<'_>) -> Result {
    let memref = op.memref(converter);
    let subscripts = op.subscripts(converter).to_vec();
    let indices = op.indices(converter);
    let mask = op.mask(converter);
    let others = op.others(converter);
    let ty = converter.ty(others);
    let base = address(converter, op.into(), memref, &subscripts, ty)?;
    let loaded = cfg::Gather::build(converter, base, indices, mask, ty);
    let merged = merge(converter, mask, loaded, others);
    converter.replace(op, &[merged])
}

fn scatter(op: vector::Scatter, converter: &mut Converter<'_>) -> Result {
    let memref = op.memref(converter);
    let subscripts = op.subscripts(converter).to_vec();
    let indices = op.indices(converter);
    let mask = op.mask(converter);
    let value = op.value(converter);
    let ty = converter.ty(value);
    let base = address(converter, op.into(), memref, &subscripts, ty)?;
    cfg::Scatter::build(converter, value, base, indices, mask);
    converter.replace(op, &[])
}

fn masked_store(op: vector::MaskedStore, converter: &mut Converter<'_>) -> Result {
    let memref = op.memref(converter);
    let indices = op.indices(converter).to_vec();
    let mask = op.mask(converter);
    let value = op.value(converter);
    let address = address(converter, op.into(), memref, &indices, converter.ty(value))?;
    cfg::MaskedStore::build(converter, value, address, mask);
    converter.replace(op, &[])
}

/// Where `op` starts to move a `ty`.
fn address(
    converter: &mut Converter<'_>,
    op: Op,
    memref: Value,
    indices: &[Value],
    ty: Type,
) -> Result<Value> {
    let is_run = converter.ty(memref).element() == Some(ty)
        || ty
            .as_vector()
            .is_some_and(|vector| matches!(vector.scalable[..], [] | [false]));
    ensure!(
        converter,
        op,
        is_run,
        "has no lowering unless its vector has one dimension of a fixed size"
    );
    let size = element_size(converter, op, converter.ty(memref))?;
    Ok(Descriptor::of(converter, op, memref)?.address(converter, indices, size))
}

/// Turns each copy between ranked memrefs that is not one run of bytes into loops.
pub(super) fn expand_strided_copies(ir: &mut Ir) -> Result {
    for copy in ir.find_all::<memref::Copy>() {
        let source = copy.source(ir);
        let target = copy.target(ir);
        let Some(from) = ir.ty(source).as_memref() else {
            continue;
        };
        let Some(to) = ir.ty(target).as_memref() else {
            continue;
        };
        if from.layout.is_none() && to.layout.is_none() {
            continue;
        }
        let builder = &mut Builder::before(ir, copy);
        let zero = arith::index(builder, 0);
        let one = arith::index(builder, 1);
        let mut subscripts = Vec::new();
        for dim in 0..from.rank() {
            let dim = arith::index(builder, dim as i64);
            let size = memref::Dim::build(builder, source, dim);
            let level = scf::For::create(builder, zero, size, one, &[]);
            builder.set_point(level.inside(builder));
            subscripts.push(level.counter(builder));
        }
        let element = memref::Load::build(builder, source, &subscripts);
        memref::Store::build(builder, element, target, &subscripts);
        ir.erase_op(copy)?;
    }
    Ok(())
}

fn dense_copy(op: memref::Copy, converter: &mut Converter<'_>, libc: &Libc) -> Result {
    let source = op.source(converter);
    let target = op.target(converter);
    let size = element_size(converter, op, converter.ty(source))?;
    let source = Descriptor::of(converter, op, source)?;
    let target = Descriptor::of(converter, op, target)?;
    let count = index::product(converter, &source.sizes);
    let bytes = index::scale(converter, count, size);
    // Not `memcpy`: a copy of a buffer to itself is common, and harmless.
    libc.call(
        converter,
        op,
        "memmove",
        &[target.aligned, source.aligned, bytes],
        &[Ptr::ty()],
    )?;
    converter.replace(op, &[])
}
