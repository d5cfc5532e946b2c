//! Terrace's built-in dialects.

use terrace_ir::Registry;

/// Adds all that this crate defines to `registry`.
pub fn register(_registry: &mut Registry) {}
