//! What a memref holds in the interpreter.

use smallvec::SmallVec;
use terrace_ir::prelude::*;

/// A memref at run time. Its [`Datum`] is an object of this type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// Where the allocation or the view of bytes starts.
    pub address: u64,
    /// The distance in elements from there to the first element.
    pub offset: i64,
    /// The size of each dimension.
    pub sizes: SmallVec<[i64; 4]>,
    /// The distance in elements between neighbours along each dimension.
    pub strides: SmallVec<[i64; 4]>,
}

impl Buffer {
    /// A dense row-major buffer at `address`.
    pub fn dense(address: u64, sizes: &[i64]) -> Self {
        let mut strides: SmallVec<[i64; 4]> = sizes.iter().map(|_| 1).collect();
        for dim in (1..sizes.len()).rev() {
            strides[dim - 1] = strides[dim].wrapping_mul(sizes[dim]);
        }
        Self {
            address,
            offset: 0,
            sizes: sizes.into(),
            strides,
        }
    }

    /// The buffer that `memref` holds.
    pub fn of<'a>(frame: &'a Frame<'_, '_>, memref: Value) -> Result<&'a Self> {
        frame
            .get(memref)
            .downcast()
            .map_err(|trap| frame.trap(trap))
    }

    /// The distance in elements from `address` to the element at `indices`.
    pub(super) fn position(&self, indices: &[i64]) -> i64 {
        let steps = indices
            .iter()
            .zip(&self.strides)
            .map(|(index, &stride)| index.wrapping_mul(stride));
        steps.fold(self.offset, i64::wrapping_add)
    }

    /// The address of the `lanes` elements, of `size` bytes each, that start at `indices`.
    pub(super) fn address_of(
        &self,
        indices: &[i64],
        lanes: usize,
        size: usize,
    ) -> Result<u64, Trap> {
        // The lanes run along the last dimension.
        let is_within = |(dim, &index): (usize, &i64)| {
            let length = if dim + 1 == indices.len() {
                lanes as i64
            } else {
                1
            };
            index >= 0 && index <= self.sizes[dim].saturating_sub(length)
        };
        if !indices.iter().enumerate().all(is_within) {
            let lanes = if lanes > 1 {
                format!("{lanes} elements at ")
            } else {
                String::new()
            };
            return Err(Trap::fault(format_args!(
                "is out of bounds: {lanes}{indices:?} in a memref of sizes {:?}",
                self.sizes
            )));
        }
        Ok(self
            .address
            .wrapping_add_signed(self.position(indices).wrapping_mul(size as i64)))
    }

    /// Makes it the one result of the running op.
    pub(super) fn finish(self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        frame.finish([Datum::object(self)])
    }
}

/// The bytes that an element of the ranked or unranked memref `memref` takes.
pub(super) fn element_size(frame: &Frame<'_, '_>, memref: Value) -> Result<usize> {
    let ir = frame.ir();
    let ty = frame.ir().ty(memref);
    let size = ty
        .element()
        .and_then(|element| super::element_bytes(ir.context(), element));
    size.ok_or_else(|| {
        frame.unsupported(format_args!(
            "uses '{ty}', whose elements the interpreter cannot keep in memory"
        ))
    })
}

/// The sizes of `ty`, with what `dynamic` holds for each `?`.
pub(super) fn sizes_of(
    frame: &Frame<'_, '_>,
    ty: &MemRefType,
    dynamic: &[Value],
) -> Result<SmallVec<[i64; 4]>> {
    let mut dynamic = frame.signed_all(dynamic)?.into_iter();
    let sizes: SmallVec<_> = ty
        .shape
        .iter()
        .filter_map(|size| size.or_else(|| dynamic.next()))
        .collect();
    match sizes.iter().find(|&&size| size < 0) {
        Some(size) => Err(frame.error(format_args!("has the negative size {size}"))),
        None => Ok(sizes),
    }
}
