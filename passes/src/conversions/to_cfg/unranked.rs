//! Memrefs of unknown rank: the rank, and a pointer to a descriptor in memory.

use terrace_dialects::arith;
use terrace_dialects::cfg::{Alloca, Load, Ptr, PtrAdd};
use terrace_ir::prelude::*;
use terrace_ir::rewrite::Converter;

use super::descriptor::{Descriptor, field_types};
use crate::conversions::libc::Libc;

use super::record::Record;
use crate::conversions::index;

/// The fields before the sizes: two pointers and the offset.
const HEAD_FIELDS: i64 = 3;
const ALIGNMENT: i64 = 8;

/// Puts `descriptor` on the stack, and returns the parts of the unranked memref.
pub(super) fn pack(
    builder: &mut Builder<'_>,
    op: Op,
    descriptor: &Descriptor,
) -> Result<Vec<Value>> {
    let rank = descriptor.sizes.len();
    let pointer =
        Record::new(builder, op, &field_types(rank))?.spill(builder, &descriptor.fields());
    Ok(vec![arith::index(builder, rank as i64), pointer])
}

/// The descriptor of an unranked memref that has at least this rank.
pub(super) fn unpack(
    converter: &mut Converter<'_>,
    op: Op,
    memref: Value,
    rank: usize,
) -> Result<Descriptor> {
    let pointer = converter.parts(memref)[1];
    let fields = Record::new(converter, op, &field_types(rank))?.load(converter, pointer);
    Ok(Descriptor::from_fields(&fields))
}

/// The descriptor of a ranked memref, or just the pointers and the offset of an unranked one.
pub(super) fn head(
    converter: &mut Converter<'_>,
    op: impl Into<Op>,
    memref: Value,
) -> Result<Descriptor> {
    match converter.ty(memref).as_memref() {
        Some(_) => Descriptor::of(converter, op, memref),
        None => unpack(converter, op.into(), memref, 0),
    }
}

/// The distance in bytes from the start of a descriptor to what lies `count` fields past its
/// offset.
fn bytes_past_head(builder: &mut Builder<'_>, count: Value) -> Value {
    let head = arith::index(builder, HEAD_FIELDS);
    let field_bytes = builder.context().index_width().div_ceil(8);
    let fields = index::add(builder, count, head);
    index::scale(builder, fields, field_bytes.next_power_of_two().into())
}

pub(super) fn size(converter: &mut Converter<'_>, memref: Value, dim: Value) -> Value {
    let pointer = converter.parts(memref)[1];
    let offset = bytes_past_head(converter, dim);
    let address = PtrAdd::build(converter, pointer, offset);
    Load::build(converter, address, Type::index())
}

/// Which way a returned descriptor goes. It cannot stay in the callee's frame, so it travels on the
/// heap.
#[derive(Clone, Copy)]
pub(super) enum Direction {
    ToHeap,
    FromHeap,
}

/// Copies the descriptor of each unranked memref among values of the `types`, and updates their
/// `parts`.
pub(super) fn relocate(
    converter: &mut Converter<'_>,
    op: Op,
    libc: &Libc,
    direction: Direction,
    types: &[Type],
    parts: &mut [Value],
) -> Result {
    let mut end = 0;
    for &ty in types {
        end += converter.converted_types(&[ty]).len();
        if let TypeKind::UnrankedMemRef(..) = ty.kind() {
            let rank = parts[end - 2];
            let old = parts[end - 1];
            // Each dimension has a size and a stride.
            let fields = index::scale(converter, rank, 2);
            let bytes = bytes_past_head(converter, fields);
            let new = match direction {
                Direction::ToHeap => libc.call(converter, op, "malloc", &[bytes], &[Ptr::ty()])?[0],
                Direction::FromHeap => Alloca::build(converter, bytes, ALIGNMENT),
            };
            libc.call(converter, op, "memmove", &[new, old, bytes], &[Ptr::ty()])?;
            if let Direction::FromHeap = direction {
                libc.call(converter, op, "free", &[old], &[])?;
            }
            parts[end - 1] = new;
        }
    }
    Ok(())
}
