//! Transforms from one schedule to another.

mod complete;
mod scope;
mod script;
pub(crate) mod sizes;
mod strides;
mod tile;

pub use self::complete::complete;
pub use self::script::{Action, Marks, Script, Step};
pub use self::tile::Tiling;
