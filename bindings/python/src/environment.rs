//! The registry behind a `terrace.Context`.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use terrace::ir::Context;

/// What is built in.
pub(crate) static STANDARD: LazyLock<Context> = LazyLock::new(|| Context::new(terrace::registry()));

/// A file's name and text.
pub(crate) type File = (String, String);

pub struct Setup {
    pub context: Context,
    /// The names of the passes and objectives that are written in Python.
    pub callbacks: Vec<String>,
}

/// The dialects, rules and names of passes in force. A registry cannot change, so each addition
/// makes a new one.
#[pyclass(frozen, from_py_object, module = "terrace._core")]
#[derive(Clone)]
pub struct Environment(Arc<Mutex<Setup>>);

impl Environment {
    pub fn with_setup(setup: Setup) -> Self {
        Self(Arc::new(Mutex::new(setup)))
    }

    pub fn replace(&self, setup: Setup) {
        *self.setup() = setup;
    }

    fn setup(&self) -> MutexGuard<'_, Setup> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn context(&self) -> Context {
        self.setup().context.clone()
    }

    /// Whether a pipeline or the name of a scheduler might name something in Python.
    pub fn may_call_back(&self, text: &str) -> bool {
        self.setup()
            .callbacks
            .iter()
            .any(|name| text.contains(name))
    }
}
