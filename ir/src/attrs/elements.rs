//! The numbers of `dense` and `array` constants.

use std::sync::Arc;

use crate::Type;

/// The elements of a `dense<...>` constant, as bit patterns in row-major order.
///
/// They are packed as in memory, so the weights of a model take their own size. A splat stores one
/// element, whatever its shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Elements {
    ty: Type,
    element_bytes: usize,
    /// Shared, since interning clones its key.
    bytes: Arc<Vec<u8>>,
}

impl Elements {
    /// How many bytes an element of type `element` is stored in: 1, 2, 4 or 8.
    pub(crate) fn bytes_for(element: Type) -> usize {
        (width(element) as usize).div_ceil(8).next_power_of_two()
    }

    /// Adds one `element` to the `bytes` for [`new`](Self::new).
    pub(crate) fn push(bytes: &mut Vec<u8>, bits: u64, element: Type) {
        let word = zero_extended(bits, element).to_le_bytes();
        bytes.extend_from_slice(&word[..Self::bytes_for(element)]);
    }

    /// `bytes` holds every element, or one to repeat.
    pub(crate) fn new(ty: Type, mut bytes: Vec<u8>) -> Self {
        let element_bytes = Self::bytes_for(ty.scalar());
        // All elements are equal if a shift by one element changes nothing.
        let is_splat = bytes.len() > element_bytes
            && bytes[element_bytes..] == bytes[..bytes.len() - element_bytes];
        if is_splat {
            bytes = bytes[..element_bytes].to_vec();
        }
        Self {
            ty,
            element_bytes,
            bytes: Arc::new(bytes),
        }
    }

    /// The type of the whole constant.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// The element at a row-major `index`, of a splat too, zero-extended.
    pub fn get(&self, index: usize) -> u64 {
        if let Some(bits) = self.splat() {
            return bits;
        }
        let start = index * self.element_bytes;
        from_little_endian(&self.bytes[start..start + self.element_bytes])
    }

    /// The one value of all elements, if they have one.
    pub fn splat(&self) -> Option<u64> {
        (self.bytes.len() == self.element_bytes).then(|| from_little_endian(&self.bytes))
    }

    /// The stored elements, zero-extended.
    pub fn stored(&self) -> impl ExactSizeIterator<Item = u64> {
        self.bytes
            .chunks_exact(self.element_bytes)
            .map(from_little_endian)
    }

    /// The stored elements, little-endian, in [`element_bytes`](Self::element_bytes) each.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The least of 1, 2, 4 and 8 bytes that holds an element.
    pub fn element_bytes(&self) -> usize {
        self.element_bytes
    }

    /// Whether no bit is set.
    pub fn is_zero(&self) -> bool {
        self.bytes.iter().all(|&byte| byte == 0)
    }
}

/// The elements of an `array<...>`, as bit patterns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayElements {
    ty: Type,
    bits: Vec<u64>,
}

impl ArrayElements {
    pub(super) fn new(ty: Type, mut bits: Vec<u64>) -> Self {
        for element in &mut bits {
            *element = zero_extended(*element, ty);
        }
        Self { ty, bits }
    }

    /// The type of one element.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// The elements, zero-extended.
    pub fn bits(&self) -> &[u64] {
        &self.bits
    }
}

fn width(element: Type) -> u32 {
    element.width().unwrap_or(u64::BITS).min(u64::BITS)
}

fn zero_extended(bits: u64, element: Type) -> u64 {
    bits & u64::MAX.unbounded_shr(u64::BITS - width(element))
}

pub(crate) fn from_little_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
