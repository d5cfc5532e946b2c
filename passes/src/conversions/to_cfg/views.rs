//! The ops that only read or make descriptors.
//!
//! None of them touches the buffer. A view is arithmetic on the fields of its source:
//!
//! ```text
//! memref.subview %m[%i] [%n] [2]   =>   offset + %i * stride, size %n, stride * 2
//! ```

use terrace_dialects::arith::{self, CmpI, IntPredicate, Select};
use terrace_dialects::cfg::{PtrAdd, PtrToInt};
use terrace_dialects::{MixedIndex, memref};
use terrace_ir::prelude::*;
use terrace_ir::rewrite::{Conversion, Converter};

use super::descriptor::{Descriptor, sizes_of, strided};
use super::unranked;
use crate::conversions::index;

pub(super) fn add_lowerings(conversion: Conversion<'_>) -> Conversion<'_> {
    conversion
        .with(|op: memref::MemorySpaceCast, converter| forward_operands(op.into(), converter))
        .with(|op: memref::AssumeAlignment, converter| forward_operands(op.into(), converter))
        .with(|op: memref::DistinctObjects, converter| forward_operands(op.into(), converter))
        .with(dim)
        .with(rank)
        .with(aligned_pointer)
        .with(metadata)
        .with(cast)
        .with(view)
        .with(subview)
        .with(reinterpret_cast)
        .with(collapse_shape)
        .with(expand_shape)
        .with(transpose)
}

/// The descriptor of the op's first operand.
fn source_of(converter: &mut Converter<'_>, op: impl Into<Op>) -> Result<Descriptor> {
    let op = op.into();
    let source = converter.operands(op)[0];
    Descriptor::of(converter, op, source)
}

fn values(builder: &mut Builder<'_>, indices: Vec<MixedIndex>) -> Vec<Value> {
    indices
        .into_iter()
        .map(|index| index.to_value(builder))
        .collect()
}

/// For an op whose results have the descriptors of its operands.
fn forward_operands(op: Op, converter: &mut Converter<'_>) -> Result {
    let sources = converter.operands(op).to_vec();
    let parts = converter.parts_of_all(&sources);
    converter.replace(op, &parts)
}

fn dim(op: memref::Dim, converter: &mut Converter<'_>) -> Result {
    let source = op.source(converter);
    let dim = op.index(converter);
    if converter.ty(source).as_memref().is_none() {
        let size = unranked::size(converter, source, dim);
        return converter.replace(op, &[size]);
    }
    let sizes = source_of(converter, op)?.sizes;
    let known = converter
        .constant_int(dim)
        .and_then(|dim| sizes.get(usize::try_from(dim).ok()?).copied());
    let size = known.unwrap_or_else(|| select_size(converter, &sizes, dim));
    converter.replace(op, &[size])
}

/// `sizes[dim]`, for a `dim` that is known only at run time.
fn select_size(builder: &mut Builder<'_>, sizes: &[Value], dim: Value) -> Value {
    let mut selected = arith::index(builder, 0);
    for (position, &size) in sizes.iter().enumerate() {
        let position = arith::index(builder, position as i64);
        let is_it = CmpI::build(builder, IntPredicate::Eq, dim, position);
        selected = Select::build(builder, is_it, size, selected);
    }
    selected
}

fn rank(op: memref::Rank, converter: &mut Converter<'_>) -> Result {
    let source = op.source(converter);
    let rank = match converter.ty(source).as_memref() {
        Some(memref) => arith::index(converter, memref.rank() as i64),
        None => converter.parts(source)[0],
    };
    converter.replace(op, &[rank])
}

fn aligned_pointer(
    op: memref::ExtractAlignedPointerAsIndex,
    converter: &mut Converter<'_>,
) -> Result {
    let source = op.source(converter);
    let aligned = unranked::head(converter, op, source)?.aligned;
    let address = PtrToInt::build(converter, aligned);
    converter.replace(op, &[address])
}

fn metadata(op: memref::ExtractStridedMetadata, converter: &mut Converter<'_>) -> Result {
    let source = source_of(converter, op)?;
    let base = Descriptor {
        allocated: source.allocated,
        ..Descriptor::dense(converter, source.aligned, Vec::new())
    };
    let parts = [
        base.parts(converter, converter.ty(op.base(converter))),
        vec![source.offset],
        source.sizes,
        source.strides,
    ];
    converter.replace(op, &parts.concat())
}

fn cast(op: memref::Cast, converter: &mut Converter<'_>) -> Result {
    let source = op.source(converter);
    match (
        converter.ty(source).as_memref(),
        converter.ty(op.result(converter)).as_memref(),
    ) {
        (Some(_), Some(_)) => source_of(converter, op)?.replace(converter, op),
        (None, Some(ranked)) => {
            unranked::unpack(converter, op.into(), source, ranked.rank())?.replace(converter, op)
        }
        (Some(_), None) => {
            let descriptor = source_of(converter, op)?;
            let parts = unranked::pack(converter, op.into(), &descriptor)?;
            converter.replace(op, &parts)
        }
        (None, None) => forward_operands(op.into(), converter),
    }
}

fn view(op: memref::View, converter: &mut Converter<'_>) -> Result {
    let source = source_of(converter, op)?;
    let shift = op.byte_shift(converter);
    let dynamic = op.sizes(converter).to_vec();
    let (ty, _) = strided(converter, op.into(), converter.ty(op.result(converter)))?;
    let start = PtrAdd::build(converter, source.aligned, shift);
    let sizes = sizes_of(converter, ty, &dynamic);
    Descriptor {
        allocated: source.allocated,
        ..Descriptor::dense(converter, start, sizes)
    }
    .replace(converter, op)
}

fn subview(op: memref::SubView, converter: &mut Converter<'_>) -> Result {
    let source = source_of(converter, op)?;
    let kept = op.kept_dims(converter);
    let starts = op.offsets(converter);
    let sizes = op.sizes(converter);
    let steps = op.strides(converter);
    let starts = values(converter, starts);
    let sizes = values(converter, sizes);
    let steps = values(converter, steps);
    let view = Descriptor {
        offset: index::add_products(converter, source.offset, &starts, &source.strides),
        sizes: kept.iter().map(|&dim| sizes[dim]).collect(),
        strides: kept
            .iter()
            .map(|&dim| index::mul(converter, source.strides[dim], steps[dim]))
            .collect(),
        ..source
    };
    view.replace(converter, op)
}

fn reinterpret_cast(op: memref::ReinterpretCast, converter: &mut Converter<'_>) -> Result {
    let source = op.source(converter);
    let source = unranked::head(converter, op, source)?;
    let offsets = op.offsets(converter);
    let sizes = op.sizes(converter);
    let strides = op.strides(converter);
    let view = Descriptor {
        offset: values(converter, offsets)[0],
        sizes: values(converter, sizes),
        strides: values(converter, strides),
        ..source
    };
    view.replace(converter, op)
}

fn collapse_shape(op: memref::CollapseShape, converter: &mut Converter<'_>) -> Result {
    let source = source_of(converter, op)?;
    let mut view = source.without_dimensions();
    for group in op.reassociation(converter) {
        let dims: Vec<usize> = group.into_iter().map(|dim| dim as usize).collect();
        let sizes: Vec<Value> = dims.iter().map(|&dim| source.sizes[dim]).collect();
        view.strides.push(merged_stride(converter, &source, &dims));
        view.sizes.push(index::product(converter, &sizes));
    }
    view.replace(converter, op)
}

/// The stride of the innermost of `dims` that has several elements. That of any other may be
/// anything.
fn merged_stride(builder: &mut Builder<'_>, source: &Descriptor, dims: &[usize]) -> Value {
    let mut merged = source.strides[dims[0]];
    for &dim in &dims[1..] {
        let size = source.sizes[dim];
        let stride = source.strides[dim];
        match builder.constant_int(size) {
            Some(1) => {}
            Some(_) => merged = stride,
            None => {
                let one = arith::index(builder, 1);
                let is_single = CmpI::build(builder, IntPredicate::Eq, size, one);
                merged = Select::build(builder, is_single, merged, stride);
            }
        }
    }
    merged
}

fn expand_shape(op: memref::ExpandShape, converter: &mut Converter<'_>) -> Result {
    let source = source_of(converter, op)?;
    let sizes = op.sizes(converter);
    let sizes = values(converter, sizes);
    let mut strides = vec![arith::index(converter, 1); sizes.len()];
    for (group, &innermost) in op.reassociation(converter).into_iter().zip(&source.strides) {
        let mut stride = innermost;
        for dim in group.into_iter().rev() {
            strides[dim as usize] = stride;
            stride = index::mul(converter, stride, sizes[dim as usize]);
        }
    }
    Descriptor {
        sizes,
        strides,
        ..source
    }
    .replace(converter, op)
}

fn transpose(op: memref::Transpose, converter: &mut Converter<'_>) -> Result {
    let source = source_of(converter, op)?;
    let mut view = source.without_dimensions();
    for result in op.permutation(converter).results() {
        if let AffineExprKind::Dim(dim) = *result.kind() {
            view.sizes.push(source.sizes[dim]);
            view.strides.push(source.strides[dim]);
        }
    }
    view.replace(converter, op)
}
