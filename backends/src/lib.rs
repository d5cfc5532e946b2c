//! Terrace's back ends.
//!
//! A target is a dialect of instructions, a pipeline of passes that ends in it, and an encoder that
//! turns the result into an [`Object`]. The passes are built on the [`machine`] layer, which is the
//! same for every target, in this crate or outside it. The [`c`] back end stands apart: it writes
//! structured IR as source.

#![warn(unreachable_pub)]

pub mod c;
pub mod hexagon;
mod jit;
pub mod machine;
pub mod object;
pub mod x86;

use terrace_ir::Registry;

pub use self::jit::Jit;
pub use self::object::Object;

/// Adds all that this crate defines to `registry`.
pub fn register(registry: &mut Registry) {
    registry.add_pass::<machine::LayoutBlocks>();
    // The first target is the default.
    x86::register(registry);
    hexagon::register(registry);
}
