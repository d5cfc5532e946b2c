//! Scheduling problems and their answers, independent of any IR.

mod describe;
mod edges;
mod flow;
mod graph;
mod import;
mod measure;
mod openscop;
mod order;
mod problem;
mod schedule;
mod trees;

pub use self::edges::Kind;
pub use self::graph::{Dependence, Graph};
pub use self::measure::Shape;
pub use self::problem::{Access, Problem, Statement, StatementId};
pub use self::schedule::{Row, Schedule};
