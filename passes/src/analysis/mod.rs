//! Facts about functions, found through interfaces alone. Ask for one with [`Ir::analysis`](terrace_ir::Ir::analysis).

mod aliasing;
mod natural_loops;
mod place;

pub use aliasing::Aliasing;
pub(crate) use aliasing::{is_allocation, uses_through_views};
pub use natural_loops::NaturalLoops;
pub(crate) use place::{Place, Transfer};
