//! Terrace's analyses, transforms and conversions.

pub mod analysis;
pub mod transforms;
mod walk;

use terrace_ir::Registry;

/// Adds all that this crate defines to `registry`.
pub fn register(registry: &mut Registry) {
    transforms::register(registry);
}
