//! Facts about functions, found through interfaces alone. Ask for one with
//! [`Ir::analysis`](terrace_ir::Ir::analysis).

mod aliasing;
mod constants;
pub mod dataflow;
mod natural_loops;
mod place;
mod ranges;
mod reachability;

pub use aliasing::Aliasing;
pub(crate) use aliasing::{is_allocation, uses_through_views};
pub use constants::Constants;
pub use natural_loops::NaturalLoops;
pub(crate) use place::{LoadOrStore, Place};
pub(crate) use ranges::register;
pub use ranges::{Bounded, Interval, Ranges, Test, Tests};
pub use reachability::{BackwardReachability, Barriers};
