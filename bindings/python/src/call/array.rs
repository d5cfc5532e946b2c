//! The caller's memory, and whether it can be a memref.

use std::ops::Range;

use terrace::ir::{Diagnostic, Extent, Location, MemRefType, Result, counted};

use super::Output;

/// Elements in the memory of this process, as NumPy and the like describe them.
#[derive(Clone, Debug)]
pub struct Array {
    /// The address of the element whose subscripts are all zero.
    pub address: usize,
    /// The bytes that one element takes.
    pub element_bytes: usize,
    /// The size of each dimension.
    pub shape: Vec<i64>,
    /// The distance in bytes between neighbours along each dimension.
    pub strides: Vec<i64>,
    /// Whether it may be changed.
    pub is_writable: bool,
}

/// An array as a memref of some type has it. Distances count elements.
pub(super) struct Layout {
    pub offset: i64,
    pub strides: Vec<i64>,
}

impl Array {
    /// The read-only array that a memref's descriptor describes.
    pub(super) fn of_memref(
        aligned: u64,
        offset: i64,
        shape: &[i64],
        strides: &[i64],
        element_bytes: usize,
    ) -> Self {
        let in_bytes = |elements: i64| elements.wrapping_mul(element_bytes as i64);
        Self {
            address: aligned.wrapping_add_signed(in_bytes(offset)) as usize,
            element_bytes,
            shape: shape.to_vec(),
            strides: strides.iter().copied().map(in_bytes).collect(),
            is_writable: false,
        }
    }

    /// A copy, for which `read` fills in the element at an address.
    pub(super) fn copy(&self, mut read: impl FnMut(usize, &mut [u8]) -> Result) -> Result<Output> {
        let times = |bytes: usize, &size: &i64| bytes.checked_mul(size.try_into().ok()?);
        let length = self.shape.iter().try_fold(self.element_bytes, times);
        let mut bytes = Vec::new();
        let length = length
            .filter(|&length| bytes.try_reserve_exact(length).is_ok())
            .ok_or_else(|| {
                Diagnostic::error(
                    Location::Unknown,
                    format_args!("cannot copy a result of shape {}", tuple(&self.shape)),
                )
            })?;
        bytes.resize(length, 0);
        self.addresses()
            .zip(bytes.chunks_mut(self.element_bytes))
            .try_for_each(|(address, element)| read(address, element))?;
        Ok(Output::Array {
            shape: self.shape.clone(),
            bytes,
        })
    }

    fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The addresses between which its elements lie.
    pub(super) fn span(&self) -> Range<usize> {
        if self.is_empty() {
            return self.address..self.address;
        }
        let reaches = || {
            self.shape
                .iter()
                .zip(&self.strides)
                .map(|(size, &stride)| (size - 1).wrapping_mul(stride))
        };
        let at = |distance: i64| self.address.wrapping_add_signed(distance as isize);
        at(reaches().map(|reach| reach.min(0)).sum())
            ..at(reaches().map(|reach| reach.max(0)).sum()) + self.element_bytes
    }

    pub(super) fn may_overlap(&self, other: &Self) -> bool {
        let first = self.span();
        let second = other.span();
        first.start.max(second.start) < first.end.min(second.end)
    }

    /// The address of every element.
    pub(super) fn addresses(&self) -> impl Iterator<Item = usize> {
        (0..self.shape.iter().product()).map(|mut rest: i64| {
            self.shape
                .iter()
                .zip(&self.strides)
                .rfold(self.address, |address, (&size, &stride)| {
                    let subscript = rest % size;
                    rest /= size;
                    address.wrapping_add_signed((subscript * stride) as isize)
                })
        })
    }

    /// Its layout as a `ty`, which has strides and elements of its size; or else what is wrong with it.
    pub(super) fn layout(&self, ty: &MemRefType) -> Result<Layout, String> {
        let bytes = self.element_bytes as i64;
        if self.shape.len() != ty.rank() || self.strides.len() != ty.rank() {
            return Err(format!(
                "has {}, not {}",
                counted(self.shape.len(), "dimension"),
                ty.rank()
            ));
        }
        if self
            .shape
            .iter()
            .zip(&ty.shape)
            .any(|(&size, wanted)| wanted.is_some_and(|wanted| wanted != size))
        {
            return Err(format!(
                "has the shape {}, not {}",
                tuple(&self.shape),
                extents(&ty.shape)
            ));
        }
        let concrete = MemRefType {
            shape: self.shape.iter().copied().map(Some).collect(),
            ..ty.clone()
        };
        let wanted = concrete.strided().ok_or("has a layout without strides")?;
        // A stride that no step takes can be anything.
        let is_taken = |dim: usize| self.shape[dim] > 1 && !self.is_empty();
        let taken = || (0..ty.rank()).filter(|&dim| is_taken(dim));
        let is_aligned = self.is_empty() || self.address.is_multiple_of(self.element_bytes);
        if !is_aligned || taken().any(|dim| self.strides[dim] % bytes != 0) {
            return Err(format!(
                "has elements that are not aligned to {bytes} bytes"
            ));
        }
        if taken().any(|dim| {
            wanted.strides[dim].is_some_and(|stride| stride != self.strides[dim] / bytes)
        }) {
            let in_bytes: Vec<Extent> = wanted
                .strides
                .iter()
                .map(|&stride| stride?.checked_mul(bytes))
                .collect();
            let advice = if ty.layout.is_none() {
                ": it has to be contiguous in row-major order"
            } else {
                ""
            };
            return Err(format!(
                "has the strides {} in bytes, not {}{advice}",
                tuple(&self.strides),
                extents(&in_bytes)
            ));
        }
        let strides = wanted
            .strides
            .iter()
            .zip(&self.strides)
            .map(|(wanted, given)| wanted.unwrap_or(given / bytes));
        Ok(Layout {
            offset: wanted.offset.unwrap_or(0),
            strides: strides.collect(),
        })
    }
}

pub(super) fn tuple(items: &[impl ToString]) -> String {
    format!(
        "({})",
        items
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    )
}

fn extents(extents: &[Extent]) -> String {
    tuple(
        &extents
            .iter()
            .map(|extent| extent.map_or("?".to_owned(), |it| it.to_string()))
            .collect::<Vec<_>>(),
    )
}
