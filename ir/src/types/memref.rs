//! Ranked memrefs and their layouts.

use super::{Extent, Type, TypeKind};
use crate::{AffineExprKind, AffineMap, Attr, AttrKind};

/// `memref<4x?xf32, layout, space>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemRefType {
    /// The size of each dimension.
    pub shape: Vec<Extent>,
    /// The type of one element.
    pub element: Type,
    /// A strided layout or an affine map; `None` means dense and row-major.
    pub layout: Option<Attr>,
    /// The memory space; `None` is the default one.
    pub space: Option<Attr>,
}

/// `strided<[8, 1], offset: ?>`: element `(i, j)` lies at
/// `offset + i * strides[0] + j * strides[1]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StridedLayout {
    /// The distance in elements between neighbours along each dimension.
    pub strides: Vec<Extent>,
    /// The distance in elements from the buffer's start to the first element.
    pub offset: Extent,
}

impl StridedLayout {
    /// The layout of a dense row-major buffer.
    pub fn row_major(shape: &[Extent]) -> Self {
        let mut strides = vec![Some(1); shape.len()];
        for dim in (1..shape.len()).rev() {
            strides[dim - 1] = match (strides[dim], shape[dim]) {
                (Some(stride), Some(size)) => i64::checked_mul(stride, size),
                _ => None,
            };
        }
        Self {
            strides,
            offset: Some(0),
        }
    }

    /// Reads strides off a map such as `(d0, d1)[s0] -> (d0 * 8 + d1 + s0)`.
    fn of_map(map: AffineMap) -> Option<Self> {
        let &[address] = map.results() else {
            return None;
        };
        let linear = address.linear();
        let mut layout = Self {
            strides: vec![Some(0); map.dims()],
            offset: Some(linear.constant),
        };
        for (term, coefficient) in linear.terms {
            match *term.kind() {
                AffineExprKind::Dim(dim) => {
                    layout.strides[dim] = layout.strides[dim].and(Some(coefficient))
                }
                _ if term.is_symbolic() => layout.offset = None,
                AffineExprKind::Binary(crate::AffineOp::Mul, lhs, rhs) => {
                    let factor = if lhs.is_symbolic() { rhs } else { lhs };
                    let AffineExprKind::Dim(dim) = *factor.kind() else {
                        return None;
                    };
                    layout.strides[dim] = None;
                }
                _ => return None,
            }
        }
        Some(layout)
    }
}

impl MemRefType {
    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of dimensions whose size is `?`.
    pub fn dynamic_dims(&self) -> usize {
        self.shape.iter().filter(|size| size.is_none()).count()
    }

    /// The strides and offset, unless the layout is a map that strides cannot express.
    pub fn strided(&self) -> Option<StridedLayout> {
        match self.layout.map(Attr::kind) {
            None => Some(StridedLayout::row_major(&self.shape)),
            Some(AttrKind::Strided(layout)) => Some(layout.clone()),
            Some(AttrKind::AffineMap(map)) => StridedLayout::of_map(*map),
            Some(_) => None,
        }
    }
}

impl From<MemRefType> for Type {
    fn from(memref: MemRefType) -> Self {
        Self::new(TypeKind::MemRef(memref))
    }
}
