//! Polyhedral scheduling for Terrace, on isl.

use terrace_ir::Registry;

/// Adds all that this crate defines to `registry`.
pub fn register(_registry: &mut Registry) {}
