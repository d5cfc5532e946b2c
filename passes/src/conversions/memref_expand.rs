//! The `memref` ops that simpler ones can stand for.

use terrace_dialects::MixedIndex::{self, Dynamic, Static};
use terrace_dialects::arith::{self, IndexCast, MinSI};
use terrace_dialects::memref::{
    self, Alloc, Dealloc, Dim, Load, Prefetch, Realloc, ReinterpretCast, Reshape,
};
use terrace_ir::prelude::*;
use terrace_ir::rewrite::{Conversion, Converter};

use super::index;

/// Replaces `realloc` by an allocation and a copy, and `reshape` by `reinterpret_cast`. Drops `prefetch`.
#[pass("memref-expand")]
pub struct MemRefExpand {}

impl Pass for MemRefExpand {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let drop_hint = |op: Prefetch, converter: &mut Converter<'_>| converter.replace(op, &[]);
        Conversion::default()
            .illegal_op::<Realloc>()
            .illegal_op::<Reshape>()
            .illegal_op::<Prefetch>()
            .with(reallocate)
            .with(reshape)
            .with(drop_hint)
            .apply_shallow(ir)
    }
}

/// The first `length` elements of a dense memref of one dimension.
fn prefix(builder: &mut Builder<'_>, memref: Value, length: Value) -> Value {
    let ty = builder.ty(memref).as_memref().expect("a verified memref");
    let ty = MemRefType {
        shape: vec![None],
        ..ty.clone()
    };
    ReinterpretCast::create(
        builder,
        memref,
        [&[Static(0)], &[Dynamic(length)], &[Static(1)]],
        ty.into(),
    )
}

fn reallocate(op: Realloc, converter: &mut Converter<'_>) -> Result {
    let (old, size, alignment) = (
        op.source(converter),
        op.size(converter),
        op.alignment(converter),
    );
    let ty = converter.ty(op.result(converter));
    let (new, first) = (
        Alloc::build(converter, size.as_slice(), &[], ty),
        arith::index(converter, 0),
    );
    converter
        .defined_by::<Alloc>(new)
        .into_iter()
        .for_each(|alloc| alloc.set_alignment(converter, alignment));
    let [old_size, new_size] = [old, new].map(|memref| Dim::build(converter, memref, first));
    let kept = MinSI::build(converter, old_size, new_size);
    let [from, to] = [old, new].map(|memref| prefix(converter, memref, kept));
    memref::Copy::build(converter, from, to);
    Dealloc::build(converter, old);
    converter.replace(op, &[new])
}

fn reshape(op: Reshape, converter: &mut Converter<'_>) -> Result {
    let (source, shape, ty) = (
        op.source(converter),
        op.shape(converter),
        converter.ty(op.result(converter)),
    );
    let result = ty
        .as_memref()
        .ok_or_else(|| converter.error(op, "to an unranked memref cannot be compiled"))?;
    let (mut sizes, mut strides, mut stride) = (Vec::new(), Vec::new(), arith::index(converter, 1));
    for (dim, &known) in result.shape.iter().enumerate().rev() {
        let size = known.map_or_else(|| Dynamic(listed_size(converter, shape, dim)), Static);
        sizes.insert(0, size);
        strides.insert(
            0,
            converter
                .constant_int(stride)
                .map_or(Dynamic(stride), Static),
        );
        let size = MixedIndex::to_value(size, converter);
        stride = index::mul(converter, stride, size);
    }
    let view = ReinterpretCast::create(converter, source, [&[Static(0)], &sizes, &strides], ty);
    converter.replace(op, &[view])
}

fn listed_size(builder: &mut Builder<'_>, shape: Value, dim: usize) -> Value {
    let position = arith::index(builder, dim as i64);
    let size = Load::build(builder, shape, &[position]);
    if builder.ty(size).is_index() {
        size
    } else {
        IndexCast::build(builder, size, Type::index())
    }
}
