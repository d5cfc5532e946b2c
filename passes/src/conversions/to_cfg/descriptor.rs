//! The values that stand for a memref.

use terrace_dialects::cfg::{Ptr, PtrAdd};
use terrace_dialects::{arith, memref};
use terrace_ir::prelude::*;
use terrace_ir::rewrite::Converter;

use crate::conversions::index;

/// How memrefs are passed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Convention {
    /// As all the fields of a descriptor.
    Descriptors,
    /// As one pointer if the type tells the rest.
    BarePointers,
}

impl Convention {
    /// The types that stand for `ty`, if it is a memref.
    pub(super) fn types(self, ty: Type) -> Option<Vec<Type>> {
        match ty.kind() {
            TypeKind::MemRef(memref) if self == Self::BarePointers && is_bare(memref) => {
                Some(vec![Ptr::ty()])
            }
            TypeKind::MemRef(memref) => Some(field_types(memref.rank())),
            TypeKind::UnrankedMemRef(..) => Some(vec![Type::index(), Ptr::ty()]),
            _ => None,
        }
    }
}

/// Whether the type tells all but the address.
pub(super) fn is_bare(memref: &MemRefType) -> bool {
    let is_static =
        |layout: StridedLayout| layout.offset.is_some() && !layout.strides.contains(&None);
    memref.dynamic_dims() == 0 && memref.strided().is_some_and(is_static)
}

pub(super) fn field_types(rank: usize) -> Vec<Type> {
    [vec![Ptr::ty(); 2], vec![Type::index(); 1 + 2 * rank]].concat()
}

/// MLIR's memref descriptor. The offset and the strides count elements.
#[derive(Clone)]
pub(super) struct Descriptor {
    /// What is given to `free`.
    pub(super) allocated: Value,
    /// What the offset counts from.
    pub(super) aligned: Value,
    pub(super) offset: Value,
    pub(super) sizes: Vec<Value>,
    pub(super) strides: Vec<Value>,
}

impl Descriptor {
    /// The descriptor of `memref`, an operand of `op`. Whatever its type knows is a constant in it.
    pub(super) fn of(
        converter: &mut Converter<'_>,
        op: impl Into<Op>,
        memref: Value,
    ) -> Result<Self> {
        let (ty, layout) = strided(converter, op.into(), converter.ty(memref))?;
        let parts = converter.parts(memref);
        let known = std::iter::once(&layout.offset)
            .chain(&ty.shape)
            .chain(&layout.strides);
        let allocated = parts[0];
        // A bare pointer stands for both.
        let aligned = parts.get(1).copied().unwrap_or(allocated);
        let mut fields = vec![allocated, aligned];
        for &number in known {
            fields.push(match number {
                Some(number) => arith::index(converter, number),
                None => parts[fields.len()],
            });
        }
        Ok(Self::from_fields(&fields))
    }

    /// That of a row-major buffer.
    pub(super) fn dense(builder: &mut Builder<'_>, pointer: Value, sizes: Vec<Value>) -> Self {
        let mut strides = vec![arith::index(builder, 1); sizes.len()];
        for dim in (1..sizes.len()).rev() {
            strides[dim - 1] = index::mul(builder, strides[dim], sizes[dim]);
        }
        Self {
            allocated: pointer,
            aligned: pointer,
            offset: arith::index(builder, 0),
            sizes,
            strides,
        }
    }

    /// The same pointers and offset, for a view to add its own dimensions to.
    pub(super) fn without_dimensions(&self) -> Self {
        Self {
            sizes: Vec::new(),
            strides: Vec::new(),
            ..*self
        }
    }

    pub(super) fn from_fields(fields: &[Value]) -> Self {
        let (sizes, strides) = fields[3..].split_at((fields.len() - 3) / 2);
        Self {
            allocated: fields[0],
            aligned: fields[1],
            offset: fields[2],
            sizes: sizes.to_vec(),
            strides: strides.to_vec(),
        }
    }

    pub(super) fn fields(&self) -> Vec<Value> {
        [
            &[self.allocated, self.aligned, self.offset][..],
            &self.sizes,
            &self.strides,
        ]
        .concat()
    }

    /// Makes it the one result of `op`, and erases that.
    pub(super) fn replace(&self, converter: &mut Converter<'_>, op: impl Into<Op>) -> Result {
        let op = op.into();
        let parts = self.parts(converter, converter.ty(converter.results(op)[0]));
        converter.replace(op, &parts)
    }

    /// The values that stand for it as a memref of the type `ty`.
    pub(super) fn parts(&self, converter: &Converter<'_>, ty: Type) -> Vec<Value> {
        if converter.converted_types(&[ty]).len() == 1 {
            vec![self.aligned]
        } else {
            self.fields()
        }
    }

    /// The address of the element at `subscripts`; any that are missing are zero.
    pub(super) fn address(
        &self,
        builder: &mut Builder<'_>,
        subscripts: &[Value],
        element_size: i64,
    ) -> Value {
        let position = index::add_products(builder, self.offset, subscripts, &self.strides);
        let bytes = index::scale(builder, position, element_size);
        if builder.constant_int(bytes) == Some(0) {
            self.aligned
        } else {
            PtrAdd::build(builder, self.aligned, bytes)
        }
    }
}

/// The details of `ty`, a memref that `op` works on.
pub(super) fn strided(ir: &Ir, op: Op, ty: Type) -> Result<(&'static MemRefType, StridedLayout)> {
    let found = ty
        .as_memref()
        .and_then(|memref| Some((memref, memref.strided()?)));
    found.ok_or_else(|| {
        ir.error(
            op,
            format_args!("has no lowering for '{ty}', whose rank or strides are not known"),
        )
    })
}

/// The sizes of `ty`, with one of `dynamic` for each `?`.
pub(super) fn sizes_of(
    builder: &mut Builder<'_>,
    ty: &MemRefType,
    dynamic: &[Value],
) -> Vec<Value> {
    let mut dynamic = dynamic.iter().copied();
    let mut sizes = Vec::new();
    for &size in &ty.shape {
        match size {
            Some(size) => sizes.push(arith::index(builder, size)),
            None => sizes.extend(dynamic.next()),
        }
    }
    sizes
}

/// The bytes between neighbouring elements of the memref type `ty`.
pub(super) fn element_size(ir: &Ir, op: impl Into<Op>, ty: Type) -> Result<i64> {
    let size = ty.element().and_then(|element| {
        memref::element_bytes(ir.context(), element)?
            .try_into()
            .ok()
    });
    size.ok_or_else(|| {
        ir.error(
            op,
            format_args!("has no lowering for the elements of '{ty}'"),
        )
    })
}
