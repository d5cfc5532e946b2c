//! `terrace.Type`.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use terrace::ir::{Context, Datum, Parser, Result, Signedness, Source, Type, TypeKind};

use crate::environment::STANDARD;
use crate::errors::raise;

/// A type, read from text such as `memref<4x?xf32>`. Types are immutable, and equal if their texts
/// are.
///
/// Whatever takes a type takes its text too, and reads that with the module's own dialects.
#[pyclass(name = "Type", frozen, eq, hash, module = "terrace")]
#[derive(Clone, Copy, PartialEq, Hash)]
pub struct PyType(pub Type);

/// Reads all of `text` by `part`.
pub(crate) fn parse<T>(
    context: &Context,
    text: &str,
    part: impl FnOnce(&mut Parser<'_>) -> Result<T>,
) -> PyResult<T> {
    let sources = [Source::new("<string>", text)];
    let mut parser = Parser::new(context, &sources[0]);
    let parsed = part(&mut parser).and_then(|it| {
        if parser.is_at_end() {
            Ok(it)
        } else {
            Err(parser.expected("the end"))
        }
    });
    parsed.map_err(|error| raise(&error, &sources))
}

/// The type that a `Type` or its text stands for.
pub(crate) fn to_type(context: &Context, given: &Bound<'_, PyAny>) -> PyResult<Type> {
    if let Ok(ty) = given.cast::<PyType>() {
        Ok(ty.get().0)
    } else if let Ok(text) = given.cast::<PyString>() {
        parse(context, text.to_str()?, |parser| parser.ty())
    } else {
        Err(PyTypeError::new_err(format!(
            "expected a Type or its text, not {}",
            given.get_type().name()?
        )))
    }
}

pub(crate) fn to_types(context: &Context, given: &[Bound<'_, PyAny>]) -> PyResult<Vec<Type>> {
    given.iter().map(|ty| to_type(context, ty)).collect()
}

#[pymethods]
impl PyType {
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        parse(&STANDARD, text, |parser| parser.ty()).map(Self)
    }

    /// The sizes of a vector, ranked tensor or ranked memref, with `None` for each `?`; otherwise
    /// `None`.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        self.0
            .shape()
            .map(|shape| PyTuple::new(py, shape))
            .transpose()
    }

    /// The element type of a vector, tensor or memref; otherwise `None`.
    #[getter]
    fn element(&self) -> Option<Self> {
        self.0.element().map(Self)
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!(
            "Type({})",
            PyString::new(py, &self.__str__()).repr()?
        ))
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.__str__(),)
    }
}

/// A number of type `ty` as Python's own. Poison is `None`.
pub(crate) fn to_python<'py>(
    py: Python<'py>,
    datum: &Datum,
    ty: Type,
) -> PyResult<Bound<'py, PyAny>> {
    match (datum, ty.kind()) {
        (Datum::Int(value), TypeKind::Int(1, _)) => (!value.is_zero()).into_bound_py_any(py),
        (Datum::Int(value), TypeKind::Int(_, Signedness::Unsigned)) => {
            value.unsigned().into_bound_py_any(py)
        }
        (Datum::Int(value), _) => value.signed().into_bound_py_any(py),
        (Datum::Float(value), _) => value.to_f64().into_bound_py_any(py),
        _ => Ok(py.None().into_bound(py)),
    }
}
