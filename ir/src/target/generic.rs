//! The target that passes assume when they are given none.

use super::{CodegenOptions, DataLayout, FileKind, Masking, Target, VectorUnit};
use crate::{Diagnostic, Ir, Location, Result};

/// A 64-bit processor with typical costs and caches, and 16 vector registers of 128 bits. Code can
/// be optimised for it, but not emitted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Generic;

impl Target for Generic {
    fn name(&self) -> &'static str {
        "generic"
    }

    fn triple(&self) -> &str {
        "unknown-unknown-unknown"
    }

    fn data_layout(&self) -> DataLayout {
        DataLayout::little_endian(64)
    }

    fn vector_unit(&self) -> Option<VectorUnit> {
        Some(VectorUnit {
            bits: 128,
            registers: 16,
            masking: Masking::None,
        })
    }

    fn pipeline(&self, _: CodegenOptions) -> String {
        String::new()
    }

    fn emit(&self, _: &Ir, _: FileKind) -> Result<Vec<u8>> {
        let message = "the generic target has no instructions";
        Err(Diagnostic::error(Location::Unknown, message))
    }
}
