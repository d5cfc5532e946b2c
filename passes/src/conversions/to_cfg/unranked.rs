//! Memrefs of unknown rank: the rank, and a pointer to a descriptor in memory.

use terrace_dialects::arith;
use terrace_dialects::cfg::{Load, PtrAdd};
use terrace_ir::prelude::*;
use terrace_ir::rewrite::Converter;

use super::descriptor::{Descriptor, field_types};
use super::record::Record;
use crate::conversions::index;

/// The fields before the sizes: two pointers and the offset.
const HEAD_FIELDS: i64 = 3;

/// Puts `descriptor` on the stack, and returns the parts of the unranked memref.
pub(super) fn pack(builder: &mut Builder<'_>, op: Op, descriptor: &Descriptor) -> Result<Vec<Value>> {
    let rank = descriptor.sizes.len();
    let pointer = Record::new(builder, op, &field_types(rank))?.spill(builder, &descriptor.fields());
    Ok(vec![arith::index(builder, rank as i64), pointer])
}

/// The descriptor of an unranked memref that has at least this rank.
pub(super) fn unpack(converter: &mut Converter<'_>, op: Op, memref: Value, rank: usize) -> Result<Descriptor> {
    let pointer = converter.parts(memref)[1];
    Ok(Descriptor::from_fields(&Record::new(converter, op, &field_types(rank))?.load(converter, pointer)))
}

/// The allocated and the aligned pointer of a ranked or unranked memref.
pub(super) fn pointers(converter: &mut Converter<'_>, op: impl Into<Op>, memref: Value) -> Result<[Value; 2]> {
    let descriptor = match converter.ty(memref).as_memref() {
        Some(_) => Descriptor::of(converter, op, memref)?,
        None => unpack(converter, op.into(), memref, 0)?,
    };
    Ok([descriptor.allocated, descriptor.aligned])
}

pub(super) fn size(converter: &mut Converter<'_>, memref: Value, dim: Value) -> Value {
    let (pointer, field_bytes) = (converter.parts(memref)[1], converter.context().size_of(Type::index()).unwrap_or(0));
    let head = arith::index(converter, HEAD_FIELDS);
    let field = index::add(converter, dim, head);
    let offset = index::scale(converter, field, field_bytes as i64);
    let address = PtrAdd::build(converter, pointer, offset);
    Load::build(converter, address, Type::index())
}

/// Refuses a function that would return a descriptor which lies in its own frame.
pub(super) fn check_results(function: &Ir) -> Result {
    let is_unranked = |ty: &Type| matches!(ty.kind(), TypeKind::UnrankedMemRef(..));
    let returns_one =
        function.signature(function.root()).is_some_and(|signature| signature.results.iter().any(is_unranked));
    ensure!(function, function.root(), !returns_one, "has no lowering, since it returns an unranked memref");
    Ok(())
}
