//! Transforms from one schedule to another: the steps of a user's [`Script`], and tiling.
//!
//! A schedule is only data, so none of these touches the IR.

mod arrange;
mod bands;
mod complete;
mod scope;
mod script;
mod strides;
mod tile;

pub use self::complete::complete;
pub use self::script::{Action, Marks, Script, Step, StepError};
pub(crate) use self::tile::{Bands, Sizes, Tiling};
