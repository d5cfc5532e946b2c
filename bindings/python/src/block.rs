//! The methods of `terrace.Block`.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use terrace::ir::{Location, Op, counted};

use crate::entities::{PyBlock, PyOp, PyValue, to_tuple};
use crate::placement::check_unused;
use crate::types::to_type;

#[pymethods]
impl PyBlock {
    /// Its arguments.
    #[getter]
    fn args<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.0
            .read(|ir, block| to_tuple(py, &self.0.scope, ir.args(block)))?
    }

    /// Its ops as they are now, so that a loop over them may edit the block.
    #[getter]
    fn ops<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let ops: Vec<_> = self.0.read(|ir, block| {
            ir.ops(block)
                .map(|op| PyOp(self.0.scope.op(ir, op)))
                .collect()
        })?;
        PyTuple::new(py, ops)
    }

    /// The op whose region holds it.
    #[getter]
    fn parent(&self) -> PyResult<PyOp> {
        self.0.read(|ir, block| {
            PyOp(
                self.0
                    .scope
                    .handle(ir.block_owner(block).expect("it is alive")),
            )
        })
    }

    /// Appends an argument, and returns it.
    fn add_argument(&self, r#type: &Bound<'_, PyAny>) -> PyResult<PyValue> {
        let ty = to_type(&self.0.scope.context(), r#type)?;
        self.0.edit(|ir, block| {
            Ok(PyValue(self.0.scope.handle(ir.add_arg(
                block,
                ty,
                Location::Unknown,
            ))))
        })
    }

    /// Erases it with its ops. If anything outside branches to it or uses its values, that is an
    /// error.
    fn erase(&self) -> PyResult<()> {
        let store = &self.0.scope.store;
        self.0.edit(|ir, block| {
            let siblings = ir
                .parent_region(block)
                .into_iter()
                .flat_map(|region| ir.blocks(region));
            let mut others = siblings
                .filter(|&other| other != block)
                .flat_map(|other| ir.ops(other));
            if let Some(branch) = others.find(|&op| ir.successors(op).contains(&block)) {
                return Err(store
                    .raise(&ir.error(branch, "branches to the block, which so cannot be erased")));
            }
            drop(others);
            let ops: Vec<Op> = ir.ops(block).collect();
            check_unused(ir, &ops, &[])
                .and_then(|()| ir.erase_blocks(&[block]))
                .map_err(|error| store.raise(&error))
        })
    }

    fn __repr__(&self) -> String {
        self.0.describe("Block", |ir, block| {
            format!(
                "of {} and {}",
                counted(ir.args(block).len(), "argument"),
                counted(ir.ops(block).count(), "op")
            )
        })
    }
}
