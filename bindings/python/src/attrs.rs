//! `terrace.Attr`, and attributes from and to Python's own values.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyList, PyString, PyTuple};
use terrace::ir::{
    Attr, AttrKind, AttrValue, Context, Datum, Dictionary, Flag, Float, MAX_NESTING, Name, OpKind,
    Type,
};

use crate::environment::STANDARD;
use crate::types::{PyType, parse, to_python};

/// An attribute, read from text such as `dense<1.0> : vector<4xf32>`. Attributes are immutable, and
/// equal if their texts are.
///
/// Whatever takes an attribute also takes a `bool`, `int`, `float`, `str`, `Type`, or a list or
/// dictionary of them.
#[pyclass(name = "Attr", frozen, eq, hash, module = "terrace")]
#[derive(Clone, Copy, PartialEq, Hash)]
pub struct PyAttr(pub Attr);

#[pymethods]
impl PyAttr {
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        parse(&STANDARD, text, |parser| parser.attr()).map(Self)
    }

    /// A number, string, type, array or dictionary as Python's own value, a symbol's name, or
    /// `True` for `unit`. Any other attribute gives itself.
    #[getter]
    fn value<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self.0.kind() {
            AttrKind::Unit => true.into_bound_py_any(py),
            AttrKind::Int(value, ty) if *ty == Type::i1() => (*value != 0).into_bound_py_any(py),
            AttrKind::Int(value, _) => value.into_bound_py_any(py),
            AttrKind::Float(value) => value.to_f64().into_bound_py_any(py),
            AttrKind::String(text) => text.as_str().into_bound_py_any(py),
            AttrKind::Symbol(symbol) if symbol.nested.is_none() => {
                symbol.root.as_str().into_bound_py_any(py)
            }
            AttrKind::Type(ty) => PyType(*ty).into_bound_py_any(py),
            AttrKind::Array(items) => items
                .iter()
                .map(|&item| Self(item).value(py))
                .collect::<PyResult<Vec<_>>>()?
                .into_bound_py_any(py),
            AttrKind::DenseArray(array) if Datum::from_bits(0, array.ty(), &STANDARD).is_some() => {
                let numbers = array
                    .bits()
                    .iter()
                    .filter_map(|&bits| Datum::from_bits(bits, array.ty(), &STANDARD));
                numbers
                    .map(|it| to_python(py, &it, array.ty()))
                    .collect::<PyResult<Vec<_>>>()?
                    .into_bound_py_any(py)
            }
            AttrKind::Dictionary(dictionary) => {
                let all = PyDict::new(py);
                for &(name, item) in dictionary.entries() {
                    all.set_item(name.as_str(), Self(item).value(py)?)?;
                }
                Ok(all.into_any())
            }
            _ => (*self).into_bound_py_any(py),
        }
    }

    /// The type of a number or of a `dense` constant; otherwise `None`.
    #[getter]
    fn r#type(&self) -> Option<PyType> {
        self.0.ty().map(PyType)
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!(
            "Attr({})",
            PyString::new(py, &self.__str__()).repr()?
        ))
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.__str__(),)
    }
}

/// The attribute `name` of an op of `kind`. Where the op defines that attribute, `given` is also
/// tried as the op's syntax would spell it. A number gets the type `ty`, if there is one.
pub(crate) fn to_field(
    context: &Context,
    kind: OpKind,
    name: &str,
    given: &Bound<'_, PyAny>,
    ty: Option<Type>,
) -> PyResult<Attr> {
    if name.is_empty() {
        return Err(PyValueError::new_err("an attribute needs a name"));
    }
    let attr = to_attr(context, given, ty, 0)?;
    if matches!(attr.kind(), AttrKind::Array(_) | AttrKind::Dictionary(_))
        && !given.is_instance_of::<PyAttr>()
    {
        // Attributes within it may be deep already, and the parser knows the limit.
        parse(
            &context.clone().with_unregistered(true),
            &attr.to_string(),
            |parser| parser.attr(),
        )?;
    }
    let Some(spec) = kind.attr_spec(name).filter(|spec| !spec.admits(attr)) else {
        return Ok(attr);
    };
    let spelled = |text: &str| parse(context, text, |parser| spec.parse_value(parser));
    match attr.kind() {
        _ if given.is_instance_of::<PyAttr>() => Ok(attr),
        _ if attr == true.to_attr() && spec.admits(Flag.to_attr()) => Ok(Flag.to_attr()),
        AttrKind::String(text) => {
            spelled(text).or_else(|error| spelled(&format!("@{attr}")).map_err(|_| error))
        }
        AttrKind::Int(value, _) => spelled(&value.to_string()),
        _ => spelled(&attr.to_string()),
    }
}

/// The attribute that `given` stands for. A number gets the type `ty`, or else `i64` or `f64`.
pub(crate) fn to_attr(
    context: &Context,
    given: &Bound<'_, PyAny>,
    ty: Option<Type>,
    depth: u32,
) -> PyResult<Attr> {
    if depth > MAX_NESTING {
        return Err(PyValueError::new_err(format!(
            "the attribute nests deeper than the limit of {MAX_NESTING}"
        )));
    }
    let inner = |item: &Bound<'_, PyAny>| {
        terrace::ir::with_stack(|| to_attr(context, item, None, depth + 1))
    };
    if let Ok(attr) = given.cast::<PyAttr>() {
        Ok(attr.get().0)
    } else if let Ok(ty) = given.cast::<PyType>() {
        Ok(ty.get().0.to_attr())
    } else if let Ok(text) = given.cast::<PyString>() {
        Ok(Attr::string(text.to_str()?))
    } else if given.is_instance_of::<PyList>() || given.is_instance_of::<PyTuple>() {
        Ok(given
            .try_iter()?
            .map(|item| inner(&item?))
            .collect::<PyResult<Vec<_>>>()?
            .to_attr())
    } else if let Ok(entries) = given.cast::<PyDict>() {
        let add = |all: Dictionary, (name, item): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
            PyResult::Ok(all.with(&Name::new(name.extract()?), Some(inner(&item)?)))
        };
        Ok(entries
            .copy()?
            .iter()
            .try_fold(Dictionary::default(), add)?
            .to_attr())
    } else {
        to_number(context, given, ty)
    }
}

fn to_number(context: &Context, given: &Bound<'_, PyAny>, ty: Option<Type>) -> PyResult<Attr> {
    let is_integer = given.hasattr("__index__")?;
    if !is_integer && !given.hasattr("__float__")? {
        return Err(PyTypeError::new_err(format!(
            "a {} cannot be an attribute",
            given.get_type().name()?
        )));
    }
    let ty = ty.unwrap_or(match is_integer {
        true if given.is_instance_of::<PyBool>() => Type::i1(),
        true => Type::i64(),
        false => Type::f64(),
    });
    let scalar = match ty.scalar().as_float() {
        Some(kind) => Float::new(given.extract()?, kind).to_attr(),
        None => parse(
            context,
            &format!("{} : {}", given.extract::<i128>()?, ty.scalar()),
            |parser| parser.attr(),
        )?,
    };
    match Datum::from_attr(scalar, context).and_then(|datum| datum.bits()) {
        Some(bits) if ty != ty.scalar() && ty.element_count().is_some() => {
            Ok(Attr::dense(ty, vec![bits]))
        }
        _ => Ok(scalar),
    }
}
