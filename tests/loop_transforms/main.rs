//! The loop optimiser through its public API: each transform alone, and on a foreign dialect.

mod foreign_dialect;
mod kernel;
mod mechanisms;
