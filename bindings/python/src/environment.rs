//! The registry behind a `terrace.Context`.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use terrace::inputs::load_dialects;
use terrace::ir::{Context, Dialect, Name, Registry, Source};
use terrace::passes::rules::{RuleFiles, RuleSet};
use terrace::polyhedral::Objectives;

use crate::callbacks::{PassSpec, PythonObjective};
use crate::errors::raise;
use crate::threads::work;

/// What is built in.
pub static STANDARD: LazyLock<Context> = LazyLock::new(|| Context::new(terrace::registry()));

/// A file's name and text.
pub type File = (String, String);

struct Setup {
    context: Context,
    /// The names of the passes and objectives that are written in Python.
    callbacks: Vec<String>,
}

/// The dialects, rules and names of passes in force. A registry cannot change, so each addition makes a new one.
#[pyclass(frozen, from_py_object, module = "terrace._core")]
#[derive(Clone)]
pub struct Environment(Arc<Mutex<Setup>>);

impl Environment {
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

#[pymethods]
impl Environment {
    #[new]
    fn new(allow_unregistered: bool) -> Self {
        let context = STANDARD.clone().with_unregistered(allow_unregistered);
        Self(Arc::new(Mutex::new(Setup {
            context,
            callbacks: Vec::new(),
        })))
    }

    /// Puts these in force beside what is built in, or raises and changes nothing.
    fn configure(
        &self,
        py: Python<'_>,
        dialects: Vec<File>,
        rules: Vec<File>,
        passes: Vec<PassSpec>,
        objectives: Vec<String>,
    ) -> PyResult<()> {
        let allows_unregistered = self.context().allows_unregistered();
        *self.setup() = work(py, || {
            let mut registry = terrace::registry();
            add_dialects(&dialects, &mut registry)?;
            for (name, text) in &rules {
                registry
                    .extension_mut::<RuleFiles>()
                    .add(Source::new(name, text));
            }
            for pass in &passes {
                check_name(
                    &pass.name,
                    "pass",
                    registry.pass(&pass.name).is_some() || ["any", "repeat"].contains(&&*pass.name),
                )?;
                registry.add_pass_entry(pass.entry());
            }
            for name in &objectives {
                let is_option = name == "wavefront" || name.ends_with("-fusion");
                check_name(
                    name,
                    "objective",
                    Objectives::find(&registry, name).is_ok() || is_option,
                )?;
                let name = Name::new(name).as_str();
                registry
                    .extension_mut::<Objectives>()
                    .add(name, PythonObjective(name));
            }
            let context = Context::new(registry).with_unregistered(allows_unregistered);
            if !rules.is_empty() {
                let sources = context
                    .registry()
                    .extension()
                    .map_or(&[][..], RuleFiles::sources);
                RuleSet::of(&context).map_err(|error| raise(&error, sources))?;
            }
            Ok(Setup {
                context,
                callbacks: passes
                    .into_iter()
                    .map(|pass| pass.name)
                    .chain(objectives)
                    .collect(),
            })
        })?;
        Ok(())
    }
}

fn check_name(name: &str, what: &str, is_taken: bool) -> PyResult<()> {
    let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
    match () {
        () if !is_word => Err(PyValueError::new_err(format!(
            "a pipeline string cannot spell the {what} '{name}'"
        ))),
        () if is_taken => Err(PyValueError::new_err(format!(
            "the {what} '{name}' is built in"
        ))),
        () => Ok(()),
    }
}

/// Definitions are never freed, and types compare by theirs, so a sequence of texts is loaded once in a process.
fn add_dialects(files: &[File], registry: &mut Registry) -> PyResult<()> {
    static LOADED: LazyLock<Mutex<HashMap<Vec<String>, Vec<Dialect>>>> =
        LazyLock::new(Mutex::default);
    let loaded = || LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    let mut texts = Vec::new();
    for (name, text) in files {
        texts.push(text.clone());
        if !loaded().contains_key(&texts) {
            let source = Source::new(name, text);
            load_dialects(&source, registry).map_err(|error| raise(&error, &[source]))?;
            loaded()
                .entry(texts.clone())
                .or_insert_with(|| registry.dialects().cloned().collect());
        }
        for dialect in &loaded()[&texts] {
            registry.add_dialect(dialect.clone());
        }
    }
    Ok(())
}
