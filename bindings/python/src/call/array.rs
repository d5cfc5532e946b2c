//! The caller's memory, and whether it can be a memref.

use std::ops::Range;

use terrace::ir::{Extent, MemRefType, counted};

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

/// Why an array cannot be a memref of some type. It reads as the end of a sentence about the array.
#[derive(Debug, thiserror::Error)]
pub enum LayoutError {
    #[error("has {}, not {wanted}", counted(*found, "dimension"))]
    Rank { found: usize, wanted: usize },
    #[error("has the shape {}, not {}", tuple(found), extents(wanted))]
    Shape {
        found: Vec<i64>,
        wanted: Vec<Extent>,
    },
    #[error("has a layout without strides")]
    NotStrided,
    #[error("has elements that are not aligned to {0} bytes")]
    Misaligned(i64),
    #[error("has the strides {} in bytes, not {}", tuple(found), extents(wanted))]
    Strides {
        found: Vec<i64>,
        wanted: Vec<Extent>,
    },
    #[error(
        "has the strides {} in bytes, not {}: it has to be contiguous in row-major order",
        tuple(found),
        extents(wanted)
    )]
    NotRowMajor {
        found: Vec<i64>,
        wanted: Vec<Extent>,
    },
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

    /// Its layout as a `ty`, which has strides and elements of its size.
    pub(super) fn layout(&self, ty: &MemRefType) -> Result<Layout, LayoutError> {
        let bytes = self.element_bytes as i64;
        if self.shape.len() != ty.rank() || self.strides.len() != ty.rank() {
            return Err(LayoutError::Rank {
                found: self.shape.len(),
                wanted: ty.rank(),
            });
        }
        let differs = |found: i64, wanted: Extent| wanted.is_some_and(|wanted| wanted != found);
        if (0..ty.rank()).any(|dim| differs(self.shape[dim], ty.shape[dim])) {
            return Err(LayoutError::Shape {
                found: self.shape.clone(),
                wanted: ty.shape.to_vec(),
            });
        }
        let concrete = MemRefType {
            shape: self.shape.iter().copied().map(Some).collect(),
            ..ty.clone()
        };
        let layout = concrete.strided().ok_or(LayoutError::NotStrided)?;

        // A stride that no step takes can be anything.
        let taken = || (0..ty.rank()).filter(|&dim| self.shape[dim] > 1 && !self.is_empty());
        let is_aligned = self.is_empty() || self.address.is_multiple_of(self.element_bytes);
        if !is_aligned || taken().any(|dim| self.strides[dim] % bytes != 0) {
            return Err(LayoutError::Misaligned(bytes));
        }
        if taken().any(|dim| differs(self.strides[dim] / bytes, layout.strides[dim])) {
            let found = self.strides.clone();
            let wanted = layout
                .strides
                .iter()
                .map(|&stride| stride?.checked_mul(bytes))
                .collect();
            return Err(match ty.layout {
                Some(_) => LayoutError::Strides { found, wanted },
                None => LayoutError::NotRowMajor { found, wanted },
            });
        }
        let stride = |dim: usize| layout.strides[dim].unwrap_or(self.strides[dim] / bytes);
        Ok(Layout {
            offset: layout.offset.unwrap_or(0),
            strides: (0..ty.rank()).map(stride).collect(),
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
