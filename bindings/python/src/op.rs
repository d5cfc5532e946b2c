//! The methods of `terrace.Op`.

use std::collections::BTreeMap;

use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use terrace::ir::{InsertPoint, Ir, Op, counted, with_stack};

use crate::attrs::{PyAttr, to_field};
use crate::entities::{PyBlock, PyOp, PyValue, all_within, to_tuple};
use crate::placement::{check_fit, check_unused, depth_of, height_of};
use crate::store::{Entity, Handle, Scope};
use crate::threads::work;
use crate::types::to_types;

impl PyOp {
    /// The op as it stands in a block, unless it is the outermost.
    fn in_block(&self) -> PyResult<Option<Handle<Op>>> {
        self.0.read(|ir, op| {
            if op == ir.root() {
                self.0.scope.stand_in()
            } else {
                Some(self.0.clone())
            }
        })
    }

    /// The same, for an edit that needs a block.
    pub fn placed(&self) -> PyResult<Handle<Op>> {
        self.in_block()?
            .ok_or_else(|| PyValueError::new_err("the outermost op is in no block"))
    }

    fn move_to(&self, anchor: &Self, side: fn(Op) -> InsertPoint) -> PyResult<()> {
        let placed = self.placed()?;
        let anchor = anchor.placed()?.within(&placed.scope)?;
        let depth = depth_of(&placed.scope)?;
        placed.edit(|ir, op| {
            if anchor.alive_in(ir)? != op && ir.is_within(anchor, op) {
                return Err(PyValueError::new_err("an op cannot be moved into itself"));
            }
            let block = ir.parent_block(anchor).expect("it is placed");
            check_fit(ir, block, depth, height_of(ir, op), ir.successors(op))?;
            ir.move_op(op, side(anchor));
            Ok(())
        })
    }
}

fn collect(scope: &Scope, ir: &Ir, outer: Op, name: Option<&str>, found: &mut Vec<PyOp>) {
    for op in ir.descendants(outer) {
        if name.is_none_or(|name| name == ir.name(op)) {
            found.push(PyOp(scope.op(ir, op)));
        }
        if let Some(nested) = ir.nested(op) {
            with_stack(|| collect(&scope.op(ir, op).scope, nested, nested.root(), name, found));
        }
    }
}

/// The position that `index` means among `count` things, as in a list.
fn position(index: isize, count: usize, noun: &str) -> PyResult<usize> {
    let position = if index < 0 {
        count.checked_add_signed(index)
    } else {
        Some(index as usize)
    };
    let absent = || {
        PyIndexError::new_err(format!(
            "the op has {}, so none at {index}",
            counted(count, noun)
        ))
    };
    position
        .filter(|&position| position < count)
        .ok_or_else(absent)
}

#[pymethods]
impl PyOp {
    /// Its name, such as `arith.addi`.
    #[getter]
    fn name(&self) -> PyResult<&'static str> {
        self.0.read(|ir, op| ir.name(op))
    }

    /// Where it comes from, as `file:line:column`, if that is known.
    #[getter]
    fn location(&self) -> PyResult<Option<String>> {
        self.0.read(|ir, op| {
            ir.location(op)
                .position()
                .map(|position| position.to_string())
        })
    }

    /// The values that it uses: its own operands, and then those that it passes to successors.
    #[getter]
    fn operands<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.0
            .read(|ir, op| to_tuple(py, &self.0.scope, ir.operands(op)))?
    }

    /// The values that it defines.
    #[getter]
    fn results<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.0
            .read(|ir, op| to_tuple(py, &self.0.scope, ir.results(op)))?
    }

    /// Its one result.
    #[getter]
    fn result(&self) -> PyResult<PyValue> {
        self.0.read(|ir, op| match *ir.results(op) {
            [result] => Ok(PyValue(self.0.scope.handle(result))),
            ref all => Err(PyValueError::new_err(format!(
                "'{}' has {}",
                ir.name(op),
                counted(all.len(), "result")
            ))),
        })?
    }

    /// Its attributes, as a mapping whose changes are the op's. One that is deleted goes back to
    /// any default.
    #[getter]
    fn attrs<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.get().0.read(|_, _| ())?;
        this.py()
            .import("terrace._attrs")?
            .call_method1("Attrs", (this,))
    }

    fn _get_attrs(&self) -> PyResult<BTreeMap<&'static str, PyAttr>> {
        self.0.read(|ir, op| {
            let defaults = ir
                .kind(op)
                .def()
                .attrs
                .iter()
                .filter_map(|spec| Some((spec.name, spec.default?)));
            let stored = ir
                .attrs(op)
                .entries()
                .iter()
                .map(|&(name, attr)| (name.as_str(), attr));
            defaults
                .chain(stored)
                .filter(|(name, _)| !name.is_empty())
                .map(|(name, attr)| (name, PyAttr(attr)))
                .collect()
        })
    }

    fn _set_attr(&self, name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        // A number takes the type of the one that it replaces.
        let kind = self.0.read(|ir, op| ir.kind(op))?;
        let ty = match kind.attr_spec(name) {
            Some(_) => self.0.read(|ir, op| ir.attr(op, name)?.ty())?,
            None => None,
        };
        let attr = to_field(&self.0.scope.context(), kind, name, value, ty)?;
        self.0.edit(|ir, op| {
            ir.set_attr(op, name, attr);
            Ok(())
        })
    }

    fn _delete_attr(&self, name: &str) -> PyResult<()> {
        self.0.edit(|ir, op| {
            ir.set_attr(op, name, None);
            Ok(())
        })
    }

    /// The blocks of each of its regions.
    #[getter]
    fn regions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let regions: Vec<Vec<PyBlock>> = self.0.read(|ir, op| {
            let blocks = |&region| {
                ir.blocks(region)
                    .map(|block| PyBlock(self.0.scope.handle(block)))
                    .collect()
            };
            ir.regions(op).iter().map(blocks).collect()
        })?;
        PyTuple::new(
            py,
            regions
                .into_iter()
                .map(|blocks| PyTuple::new(py, blocks))
                .collect::<PyResult<Vec<_>>>()?,
        )
    }

    /// The first block of its first region.
    #[getter]
    fn body(&self) -> PyResult<PyBlock> {
        self.0.read(|ir, op| {
            let body = ir
                .regions(op)
                .first()
                .and_then(|&region| ir.entry_block(region));
            let body = body.ok_or_else(|| {
                PyValueError::new_err(format!("this '{}' has no body", ir.name(op)))
            })?;
            Ok(PyBlock(self.0.scope.handle(body)))
        })?
    }

    /// The blocks that it may branch to.
    #[getter]
    fn successors<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.0.read(|ir, op| {
            PyTuple::new(
                py,
                ir.successors(op)
                    .iter()
                    .map(|&it| PyBlock(self.0.scope.handle(it))),
            )
        })?
    }

    /// The block that holds it; `None` for the module, and for the function that a pass is given.
    #[getter]
    fn block(&self) -> PyResult<Option<PyBlock>> {
        let Some(placed) = self.in_block()? else {
            return Ok(None);
        };
        placed.read(|ir, op| {
            ir.parent_block(op)
                .map(|block| PyBlock(placed.scope.handle(block)))
        })
    }

    /// The op whose region holds it, if it has a `block`.
    #[getter]
    fn parent(&self) -> PyResult<Option<Self>> {
        let Some(placed) = self.in_block()? else {
            return Ok(None);
        };
        placed.read(|ir, op| {
            ir.parent_op(op)
                .map(|parent| Self(placed.scope.handle(parent)))
        })
    }

    /// The ops within it, or those called `name`, in the order of the text. The loop may edit them:
    /// an op that is erased before its turn is passed over, and a new one is not visited.
    #[pyo3(signature = (name = None))]
    fn walk(&self, name: Option<&str>) -> PyResult<Walk> {
        let mut found = Vec::new();
        self.0
            .read(|ir, op| collect(&self.0.scope, ir, op, name, &mut found))?;
        Ok(Walk {
            outer: self.clone(),
            pending: found.into_iter(),
        })
    }

    /// Replaces entry `index` of `operands`.
    fn set_operand(&self, index: isize, value: &PyValue) -> PyResult<()> {
        let value = value.0.within(&self.0.scope)?;
        self.0.edit(|ir, op| {
            ir.set_operand(
                op,
                position(index, ir.operands(op).len(), "operand")?,
                value.alive_in(ir)?,
            );
            Ok(())
        })
    }

    /// Appends a block with arguments of these types to one of its regions, and returns it.
    #[pyo3(signature = (arguments = Vec::new(), *, region = 0), text_signature = "($self, arguments=(), *, region=0)")]
    fn add_block(&self, arguments: Vec<Bound<'_, PyAny>>, region: isize) -> PyResult<PyBlock> {
        let types = to_types(&self.0.scope.context(), &arguments)?;
        self.0.edit(|ir, op| {
            let region = ir.regions(op)[position(region, ir.regions(op).len(), "region")?];
            Ok(PyBlock(
                self.0.scope.handle(ir.append_block(region, &types)),
            ))
        })
    }

    /// Moves it to just before `anchor`, which is in the same function.
    fn move_before(&self, anchor: &Self) -> PyResult<()> {
        self.move_to(anchor, InsertPoint::Before)
    }

    /// Moves it to just after `anchor`, which is in the same function.
    fn move_after(&self, anchor: &Self) -> PyResult<()> {
        self.move_to(anchor, InsertPoint::After)
    }

    /// Erases it with all that it holds. If one of its results is in use, that is an error and
    /// nothing changes.
    fn erase(&self) -> PyResult<()> {
        self.placed()?.edit(|ir, op| {
            check_unused(ir, &[op], &[])
                .and_then(|()| ir.erase_op(op))
                .map_err(|error| self.0.scope.store.raise(&error))
        })
    }

    /// Makes the users of its results use `values` instead, and erases it.
    #[pyo3(signature = (*values))]
    fn replace_with(&self, values: Vec<PyValue>) -> PyResult<()> {
        let placed = self.placed()?;
        let values = all_within(&values, &placed.scope)?;
        placed.edit(|ir, op| {
            for value in &values {
                value.alive_in(ir)?;
            }
            let outcome =
                check_unused(ir, &[op], &values).and_then(|()| ir.replace_op(op, &values));
            outcome.map_err(|error| self.0.scope.store.raise(&error))
        })
    }

    fn __str__(&self, py: Python<'_>) -> PyResult<String> {
        work(py, || self.0.read(|ir, op| ir.print_op(op)))
    }

    fn __repr__(&self) -> String {
        self.0.describe("Op", |ir, op| {
            let symbol = ir
                .symbol_name(op)
                .map(|name| format!(" @{name}"))
                .unwrap_or_default();
            let place = ir
                .location(op)
                .position()
                .map(|position| format!(" at {position}"))
                .unwrap_or_default();
            format!("{}{symbol}{place}", ir.name(op))
        })
    }
}

/// The iterator of `Op.walk`.
#[pyclass(module = "terrace._core")]
struct Walk {
    outer: PyOp,
    pending: std::vec::IntoIter<PyOp>,
}

#[pymethods]
impl Walk {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__(&mut self) -> PyResult<Option<PyOp>> {
        // After a pipeline every op is stale, which must not pass for the end of the walk.
        self.outer.0.scope.check_current()?;
        Ok(self.pending.find(|op| op.0.read(|_, _| ()).is_ok()))
    }
}
