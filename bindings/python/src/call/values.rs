//! What goes into a call, and what comes out.

use terrace::prelude::*;

use super::array::{Array, tuple};

/// An argument of a call.
#[derive(Clone, Debug)]
pub enum Input {
    /// A number.
    Number(Datum),
    /// The elements of a memref.
    Array(Array),
}

/// A result of a call.
#[derive(Clone, Debug)]
pub enum Output {
    /// A number.
    Number(Datum),
    /// A copy of a memref.
    Array {
        /// The size of each dimension.
        shape: Vec<i64>,
        /// The elements in row-major order.
        bytes: Vec<u8>,
    },
}

impl Array {
    /// A copy, for which `read` fills in the element at an address.
    pub(super) fn copy(&self, mut read: impl FnMut(usize, &mut [u8]) -> Result) -> Result<Output> {
        let too_large = || {
            let message = format!("cannot copy a result of shape {}", tuple(&self.shape));
            Diagnostic::error(Location::Unknown, message)
        };
        let times = |bytes: usize, &size: &i64| bytes.checked_mul(size.try_into().ok()?);
        let length = self
            .shape
            .iter()
            .try_fold(self.element_bytes, times)
            .ok_or_else(too_large)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length).map_err(|_| too_large())?;
        bytes.resize(length, 0);
        for (address, element) in self.addresses().zip(bytes.chunks_mut(self.element_bytes)) {
            read(address, element)?;
        }
        Ok(Output::Array {
            shape: self.shape.clone(),
            bytes,
        })
    }
}
