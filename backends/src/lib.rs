//! Terrace's machine-code back ends.
//!
//! A target is a dialect of instructions, a pipeline of passes that ends in it, and an encoder that turns the result
//! into an [`Object`]. The rest is shared: legalisation, register allocation, block layout, ELF files and the [`Jit`].
//! The [`c`] back end stands apart: it writes structured IR as source.

mod blocks;
pub mod c;
pub mod hexagon;
mod jit;
mod layout;
mod legalize;
mod object;
mod regalloc;
pub mod x86;

use terrace_ir::Registry;

pub use self::jit::Jit;
pub use self::object::Object;

/// Adds all that this crate defines to `registry`.
pub fn register(registry: &mut Registry) {
    registry.add_pass::<layout::LayoutBlocks>();
    // The first target is the default.
    x86::register(registry);
    hexagon::register(registry);
}
