//! Calls of a function on the caller's own arrays, as machine code or in the interpreter. Nothing
//! here knows of Python.

mod aliases;
mod array;
mod bounds;
mod entry;
mod interpret;
mod kernel;
mod values;

pub(crate) use self::array::Array;
pub(crate) use self::entry::{Arguments, Entry, Parameter};
pub(crate) use self::kernel::Kernel;
pub(crate) use self::values::{Input, Output};
