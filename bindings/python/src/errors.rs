//! Diagnostics and panics as Python's exceptions and warnings.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::prelude::*;
use terrace::ir::{Diagnostic, Severity, Source};

pyo3::import_exception!(terrace._errors, Error);
pyo3::import_exception!(terrace._errors, IllegalScheduleError);
pyo3::import_exception!(terrace._errors, StaleHandleError);

/// The flags that messages advise, and what Python has in their place.
const FLAGS: [(&str, &str); 3] = [
    (
        "--allow-unregistered-dialect",
        "Context(allow_unregistered=True)",
    ),
    ("--budget", "the budget"),
    ("--parameters", "parameters"),
];

/// The diagnostic as the command shows it.
pub(crate) fn render(diagnostic: &Diagnostic, sources: &[Source]) -> String {
    let text = diagnostic.render(sources).trim_end().to_owned();
    FLAGS.iter().fold(text, |text, (flag, replacement)| {
        text.replace(flag, replacement)
    })
}

pub(crate) fn raise(diagnostic: &Diagnostic, sources: &[Source]) -> PyErr {
    Error::new_err(render(diagnostic, sources))
}

pub(crate) fn warn(py: Python<'_>, message: &str) -> PyResult<()> {
    py.import("terrace._errors")?
        .call_method1("warn", (message,))
        .map(drop)
}

/// Issues the warnings among `diagnostics`, and returns the remarks.
pub(crate) fn deliver(
    py: Python<'_>,
    diagnostics: &[Diagnostic],
    sources: &[Source],
) -> PyResult<Vec<String>> {
    let mut remarks = Vec::new();
    for diagnostic in diagnostics {
        let text = render(diagnostic, sources);
        match diagnostic.severity() {
            Severity::Remark => remarks.push(text),
            _ => warn(py, &text)?,
        }
    }
    Ok(remarks)
}

/// Turns a panic into an exception that `except Exception` catches, which PyO3's own is not.
pub(crate) fn guard<T>(job: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|panic| {
        let message = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or_else(|| panic.downcast_ref().copied());
        Err(Error::new_err(format!(
            "this is a bug in the compiler: {}",
            message.unwrap_or("it panicked")
        )))
    })
}
