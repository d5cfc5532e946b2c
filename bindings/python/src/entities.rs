//! The classes for ops, blocks and values. Each gives out the other two, so all three are declared
//! here, below the modules that hold their methods.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use terrace::ir::{Block, Op, Value};

use crate::store::{Handle, Scope};

/// An op of a module.
///
/// Like a `Block` or a `Value`, it raises `StaleHandleError` once it is erased, once a pipeline has
/// run on its module, or once the pass that got it has ended.
#[pyclass(name = "Op", frozen, eq, hash, from_py_object, module = "terrace")]
#[derive(Clone, PartialEq, Hash)]
pub struct PyOp(pub Handle<Op>);

/// A list of ops, with arguments.
#[pyclass(name = "Block", frozen, eq, hash, from_py_object, module = "terrace")]
#[derive(Clone, PartialEq, Hash)]
pub struct PyBlock(pub Handle<Block>);

/// A result of an op, or an argument of a block.
#[pyclass(name = "Value", frozen, eq, hash, from_py_object, module = "terrace")]
#[derive(Clone, PartialEq, Hash)]
pub struct PyValue(pub Handle<Value>);

pub(crate) fn to_tuple<'py>(
    py: Python<'py>,
    scope: &Scope,
    values: &[Value],
) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, values.iter().map(|&value| PyValue(scope.handle(value))))
}

/// The values for use in an edit of `scope`.
pub(crate) fn all_within(values: &[PyValue], scope: &Scope) -> PyResult<Vec<Value>> {
    values.iter().map(|value| value.0.within(scope)).collect()
}
