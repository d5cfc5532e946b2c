//! The text of files.

use pyo3::prelude::*;
use terrace::ir::Source;

use crate::errors::raise;

/// The text of the file `name`, as the command reads it.
#[pyfunction]
pub(crate) fn decode(name: &str, contents: &[u8]) -> PyResult<String> {
    let source = Source::decode(name, contents.to_vec()).map_err(|error| raise(&error, &[]))?;
    Ok(source.text().to_owned())
}
