//! Scheduling problems and their answers, independent of any IR.

mod describe;
mod graph;
mod order;
mod problem;
mod schedule;
mod trees;

pub use self::graph::{Dependence, Graph};
pub use self::problem::{Access, Problem, Statement, StatementId};
pub use self::schedule::{Row, Schedule};
