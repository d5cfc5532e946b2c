//! The polyhedral model: scheduling problems and their answers, independent of any IR.
//!
//! A [`Problem`] has statements, each with a set of instances, and a [`Graph`] of the dependences
//! between instances. A [`Schedule`] is a tree of loops and sequences that gives each instance a
//! time. Schedulers see nothing else, so the same ones serve programs, JSON files and Python.

mod conflicts;
mod describe;
mod edges;
mod flow;
mod graph;
mod import;
mod measure;
mod openscop;
mod order;
mod parse;
mod problem;
mod schedule;
mod trees;
mod weight;

pub use self::edges::Kind;
pub use self::graph::{Dependence, Graph};
pub use self::measure::Shape;
pub(crate) use self::problem::Piece;
pub use self::problem::{Access, Problem, Statement, StatementId};
pub use self::schedule::{Row, Schedule};
