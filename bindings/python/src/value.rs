//! The methods of `terrace.Value`.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use terrace::ir::ValueDef;

use crate::entities::{PyBlock, PyOp, PyValue};
use crate::store::Entity;
use crate::types::{PyType, to_type};

#[pymethods]
impl PyValue {
    /// Its type. Setting it leaves the users as they are.
    #[getter]
    fn get_type(&self) -> PyResult<PyType> {
        self.0.read(|ir, value| PyType(ir.ty(value)))
    }

    #[setter]
    fn set_type(&self, ty: &Bound<'_, PyAny>) -> PyResult<()> {
        let ty = to_type(&self.0.scope.context(), ty)?;
        self.0.edit(|ir, value| {
            ir.set_type(value, ty);
            Ok(())
        })
    }

    /// The op that defines it, or `None` for an argument of a block.
    #[getter]
    fn op(&self) -> PyResult<Option<PyOp>> {
        self.0.read(|ir, value| {
            ir.defining_op(value)
                .map(|op| PyOp(self.0.scope.op(ir, op)))
        })
    }

    /// The block in which it is defined.
    #[getter]
    fn block(&self) -> PyResult<PyBlock> {
        self.0.read(|ir, value| {
            PyBlock(
                self.0
                    .scope
                    .handle(ir.defining_block(value).expect("it is alive")),
            )
        })
    }

    /// The op of each use. One that uses it twice comes twice.
    #[getter]
    fn users<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let users: Vec<_> = self.0.read(|ir, value| {
            ir.users(value)
                .map(|op| PyOp(self.0.scope.op(ir, op)))
                .collect()
        })?;
        PyTuple::new(py, users.into_iter().rev())
    }

    /// Makes every user use `new` instead, but for the op that defines `new`.
    fn replace_uses(&self, new: &Self) -> PyResult<()> {
        let new = new.0.within(&self.0.scope)?;
        self.0.edit(|ir, old| {
            ir.replace_uses_if(old, new.alive_in(ir)?, |ir, found| {
                ir.defining_op(new) != Some(found.user)
            });
            Ok(())
        })
    }

    fn __repr__(&self) -> String {
        self.0.describe("Value", |ir, value| match ir.def(value) {
            ValueDef::Result(op, index) => {
                format!("{}, result {index} of {}", ir.ty(value), ir.name(op))
            }
            ValueDef::Argument(_, index) => format!("{}, argument {index}", ir.ty(value)),
            ValueDef::Nothing => ir.ty(value).to_string(),
        })
    }
}
