//! Transforms from one schedule to another.

mod complete;
mod scope;
pub(crate) mod sizes;
mod strides;
mod tile;

pub use self::complete::complete;
pub use self::tile::Tiling;
