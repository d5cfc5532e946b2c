//! MLIR's `memref`: buffers of any shape and strides, and views of them.

pub(crate) mod access;
pub mod alias;
mod allocation;
mod atomic;
mod buffer;
mod elements;
mod global;
mod metadata;
pub mod overlap;
mod reshape;
mod resize;
mod scratch;
mod slice;
mod view;

pub use access::{Copy, Load, Prefetch, Store};
pub use allocation::*;
pub use atomic::*;
pub use buffer::Buffer;
pub use elements::{VectorLayout, element_bytes};
pub use global::*;
pub use metadata::*;
pub use reshape::*;
pub use resize::*;
pub use scratch::Scratch;
pub use slice::*;
use terrace_ir::prelude::*;
pub use view::*;

/// The dialect.
pub fn dialect() -> Dialect {
    Dialect::new(
        "memref",
        "Buffers of any shape and strides, and views of them, as in MLIR.",
    )
    .with_ops(ops![
        Alloc,
        Alloca,
        AllocaScope,
        AllocaScopeReturn,
        Dealloc,
        Global,
        GetGlobal,
        Load,
        Store,
        Copy
    ])
    .with_ops(ops![
        Realloc,
        Reshape,
        MemorySpaceCast,
        Prefetch,
        AtomicRmw,
        GenericAtomicRmw,
        AtomicYield
    ])
    .with_ops(ops![
        Dim,
        Rank,
        ExtractStridedMetadata,
        ExtractAlignedPointerAsIndex
    ])
    .with_ops(ops![Cast, View, AssumeAlignment, DistinctObjects])
    .with_ops(ops![
        SubView,
        ReinterpretCast,
        CollapseShape,
        ExpandShape,
        Transpose
    ])
    .with_changes(CHANGES)
}

const CHANGES: &[(&str, &str)] = &[
    ("memref_cast", "it is now 'memref.cast'"),
    (
        "memref_reinterpret_cast",
        "it is now 'memref.reinterpret_cast'",
    ),
    ("global_memref", "it is now 'memref.global'"),
    ("get_global_memref", "it is now 'memref.get_global'"),
    ("memref.dim", "the dimension is now a value of type 'index'"),
    (
        "memref.expand_shape",
        "it now needs 'output_shape [SIZES]' before its types",
    ),
];

/// The type of a value that has been verified to be a ranked memref.
fn memref_type(ir: &Ir, value: Value) -> &'static MemRefType {
    ir.ty(value).as_memref().expect("a verified memref")
}

/// Says that the op's result is a view of its field `source`.
macro_rules! view_of_source {
    ($($op:ident),*) => {$(
        impl ViewLike for $op {
            fn viewed(&self, ir: &Ir) -> Value {
                self.source(ir)
            }
        }
    )*};
}

view_of_source!(
    Cast,
    MemorySpaceCast,
    Reshape,
    View,
    AssumeAlignment,
    ExtractStridedMetadata
);
view_of_source!(
    SubView,
    ReinterpretCast,
    CollapseShape,
    ExpandShape,
    Transpose
);

/// Checks that two ranked memrefs hold the same elements in the same memory space.
fn verify_same_elements(ir: &Ir, op: impl Into<Op>, source: Value, result: Value) -> Result {
    let source = memref_type(ir, source);
    let result = memref_type(ir, result);
    let same = source.element == result.element && source.space == result.space;
    ensure!(
        ir,
        op,
        same,
        "cannot change the element type or the memory space"
    );
    Ok(())
}

/// The strides and offset of a ranked memref, which is an error to lack.
fn strided(ir: &Ir, op: impl Into<Op>, memref: Value) -> Result<StridedLayout> {
    memref_type(ir, memref).strided().ok_or_else(|| {
        ir.error(
            op,
            format_args!("needs '{}' to have strides", ir.ty(memref)),
        )
    })
}

/// Whether a type that says `claimed` of a size, stride or offset says no more than `known`.
fn follows(claimed: Extent, known: Extent) -> bool {
    claimed.is_none() || claimed == known
}

/// Whether two sizes, strides or offsets can be equal.
fn may_agree(first: Extent, second: Extent) -> bool {
    first.is_none() || follows(second, first)
}

/// Whether two lists have one length, and `relation` holds between their entries at each position.
fn all_pairs(first: &[Extent], second: &[Extent], relation: fn(Extent, Extent) -> bool) -> bool {
    first.len() == second.len() && first.iter().zip(second).all(|(&a, &b)| relation(a, b))
}

fn verify_alignment(ir: &Ir, op: impl Into<Op>, alignment: Option<i64>) -> Result {
    let is_valid = alignment.is_none_or(|alignment| alignment > 0 && alignment.count_ones() == 1);
    ensure!(ir, op, is_valid, "needs its alignment to be a power of two");
    Ok(())
}
