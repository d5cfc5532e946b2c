//! Facts about functions, found through interfaces alone. Ask for one with [`Ir::analysis`](terrace_ir::Ir::analysis).

mod natural_loops;

pub use natural_loops::NaturalLoops;
