//! The ops that only read or make descriptors.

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
        .with(|op: memref::MemorySpaceCast, converter| promise(op.into(), converter))
        .with(|op: memref::AssumeAlignment, converter| promise(op.into(), converter))
        .with(|op: memref::DistinctObjects, converter| promise(op.into(), converter))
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

fn promise(op: Op, converter: &mut Converter<'_>) -> Result {
    let sources = converter.operands(op).to_vec();
    let parts = converter.parts_of_all(&sources);
    converter.replace(op, &parts)
}

fn dim(op: memref::Dim, converter: &mut Converter<'_>) -> Result {
    let (source, dim) = (op.source(converter), op.index(converter));
    if converter.ty(source).as_memref().is_none() {
        let size = unranked::size(converter, source, dim);
        return converter.replace(op, &[size]);
    }
    let sizes = source_of(converter, op)?.sizes;
    let known = converter
        .constant_int(dim)
        .and_then(|dim| sizes.get(usize::try_from(dim).ok()?).copied());
    let size = known.unwrap_or_else(|| {
        let none = arith::index(converter, 0);
        sizes
            .iter()
            .zip(0..)
            .fold(none, |other, (&size, position)| {
                let position = arith::index(converter, position);
                let is_it = CmpI::build(converter, IntPredicate::Eq, dim, position);
                Select::build(converter, is_it, size, other)
            })
    });
    converter.replace(op, &[size])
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
    let [_, aligned] = unranked::pointers(converter, op, source)?;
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
        (None, None) => promise(op.into(), converter),
    }
}

fn view(op: memref::View, converter: &mut Converter<'_>) -> Result {
    let (source, shift, dynamic) = (
        source_of(converter, op)?,
        op.byte_shift(converter),
        op.sizes(converter).to_vec(),
    );
    let (ty, _) = strided(converter, op.into(), converter.ty(op.result(converter)))?;
    let (start, sizes) = (
        PtrAdd::build(converter, source.aligned, shift),
        sizes_of(converter, ty, &dynamic),
    );
    Descriptor {
        allocated: source.allocated,
        ..Descriptor::dense(converter, start, sizes)
    }
    .replace(converter, op)
}

fn subview(op: memref::SubView, converter: &mut Converter<'_>) -> Result {
    let (source, kept) = (source_of(converter, op)?, op.kept_dims(converter));
    let lists = [
        op.offsets(converter),
        op.sizes(converter),
        op.strides(converter),
    ];
    let [starts, sizes, steps] = lists.map(|list| values(converter, list));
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
    let [allocated, aligned] = unranked::pointers(converter, op, source)?;
    let lists = [
        op.offsets(converter),
        op.sizes(converter),
        op.strides(converter),
    ];
    let [offsets, sizes, strides] = lists.map(|list| values(converter, list));
    Descriptor {
        allocated,
        aligned,
        offset: offsets[0],
        sizes,
        strides,
    }
    .replace(converter, op)
}

fn collapse_shape(op: memref::CollapseShape, converter: &mut Converter<'_>) -> Result {
    let (source, groups) = (source_of(converter, op)?, op.reassociation(converter));
    let merge = |group: Vec<i64>| {
        let (sizes, strides): (Vec<_>, Vec<_>) = group
            .iter()
            .map(|&dim| (source.sizes[dim as usize], source.strides[dim as usize]))
            .unzip();
        // The stride is that of the innermost dimension with several elements: that of any other may be anything.
        let stride =
            sizes
                .iter()
                .zip(&strides)
                .skip(1)
                .fold(strides[0], |outer, (&size, &stride)| {
                    match converter.constant_int(size) {
                        Some(1) => outer,
                        Some(_) => stride,
                        None => {
                            let one = arith::index(converter, 1);
                            let is_single = CmpI::build(converter, IntPredicate::Eq, size, one);
                            Select::build(converter, is_single, outer, stride)
                        }
                    }
                });
        (index::product(converter, &sizes), stride)
    };
    let (sizes, strides) = groups.into_iter().map(merge).unzip();
    Descriptor {
        sizes,
        strides,
        ..source
    }
    .replace(converter, op)
}

fn expand_shape(op: memref::ExpandShape, converter: &mut Converter<'_>) -> Result {
    let (source, sizes) = (source_of(converter, op)?, op.sizes(converter));
    let sizes = values(converter, sizes);
    let mut strides = vec![arith::index(converter, 1); sizes.len()];
    for (group, &innermost) in op.reassociation(converter).into_iter().zip(&source.strides) {
        group.into_iter().rev().fold(innermost, |stride, dim| {
            strides[dim as usize] = stride;
            index::mul(converter, stride, sizes[dim as usize])
        });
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
    let pick = |result: &AffineExpr| match *result.kind() {
        AffineExprKind::Dim(dim) => Some((source.sizes[dim], source.strides[dim])),
        _ => None,
    };
    let (sizes, strides) = op
        .permutation(converter)
        .results()
        .iter()
        .filter_map(pick)
        .unzip();
    Descriptor {
        sizes,
        strides,
        ..source
    }
    .replace(converter, op)
}
