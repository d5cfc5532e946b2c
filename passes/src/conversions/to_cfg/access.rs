//! Loads, stores and copies.

use terrace_dialects::cfg::{self, Ptr};
use terrace_dialects::memref::VectorLayout;
use terrace_dialects::{arith, memref, scf, vector};
use terrace_ir::prelude::*;
use terrace_ir::rewrite::{Conversion, Converter};

use super::descriptor::{Descriptor, element_size};
use super::libc::Libc;
use super::packed_vectors::PackedVector;
use crate::conversions::index;

pub(super) fn add_lowerings<'a>(conversion: Conversion<'a>, libc: &'a Libc) -> Conversion<'a> {
    conversion
        .with(|op: memref::Load, converter| access(op.into(), converter))
        .with(|op: memref::Store, converter| access(op.into(), converter))
        .with(|op: vector::Load, converter| access(op.into(), converter))
        .with(|op: vector::Store, converter| access(op.into(), converter))
        .with(masked_load)
        .with(masked_store)
        .with(|op: memref::Copy, converter| dense_copy(op, converter, libc))
}

/// The operands of all four ops are what is stored, if anything, the memref, and the subscripts.
fn access(op: Op, converter: &mut Converter<'_>) -> Result {
    let (operands, loaded) = (
        converter.operands(op).to_vec(),
        converter.results(op).first().copied(),
    );
    let (value, operands) =
        loaded.map_or((operands[0], &operands[1..]), |loaded| (loaded, &operands));
    let ty = converter.ty(value);
    let address = address(converter, op, operands[0], &operands[1..], ty)?;
    if let Some(layout) = VectorLayout::if_irregular(converter, operands[0], ty) {
        let place = PackedVector::new(converter, op, address, ty, layout)?;
        if loaded.is_none() {
            place.store(converter, value);
            return converter.replace(op, &[]);
        }
        let loaded = place.load(converter);
        return converter.replace(op, &[loaded]);
    }
    if loaded.is_none() {
        cfg::Store::build(converter, value, address);
        return converter.replace(op, &[]);
    }
    let loaded = cfg::Load::build(converter, address, ty);
    converter.replace(op, &[loaded])
}

fn masked_load(op: vector::MaskedLoad, converter: &mut Converter<'_>) -> Result {
    let (memref, indices) = (op.memref(converter), op.indices(converter).to_vec());
    let (mask, others) = (op.mask(converter), op.others(converter));
    let ty = converter.ty(others);
    let address = address(converter, op.into(), memref, &indices, ty)?;
    let mut loaded = cfg::MaskedLoad::build(converter, address, mask, ty);
    if arith::splat_of(converter, others).and_then(|lane| lane.bits()) != Some(0) {
        loaded = arith::Select::build(converter, mask, loaded, others);
    }
    converter.replace(op, &[loaded])
}

fn masked_store(op: vector::MaskedStore, converter: &mut Converter<'_>) -> Result {
    let (memref, indices) = (op.memref(converter), op.indices(converter).to_vec());
    let (mask, value) = (op.mask(converter), op.value(converter));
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
        let (source, target) = (copy.source(ir), copy.target(ir));
        let Some((from, to)) = ir.ty(source).as_memref().zip(ir.ty(target).as_memref()) else {
            continue;
        };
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
    let (source, target) = (
        Descriptor::of(converter, op, source)?,
        Descriptor::of(converter, op, target)?,
    );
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
