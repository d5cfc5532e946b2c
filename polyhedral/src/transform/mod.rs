//! Transforms from one schedule to another: the steps of a [`Script`].
//!
//! A schedule is only data, so none of these touches the IR.

mod complete;
mod scope;
mod script;

pub use self::complete::complete;
pub(crate) use self::scope::Scope;
pub use self::script::{Action, Marks, Script, Step, StepError};
