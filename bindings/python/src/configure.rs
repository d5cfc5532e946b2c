//! The methods by which a `terrace.Context` fills its [`Environment`].

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use terrace::inputs::load_dialects;
use terrace::ir::{Context, Dialect, Name, Registry, Source};
use terrace::passes::rules::{RuleFiles, RuleSet};
use terrace::polyhedral::Objectives;

use crate::callbacks::{PassSpec, PythonObjective};
use crate::environment::{Environment, File, STANDARD, Setup};
use crate::errors::raise;
use crate::threads::work;

#[pymethods]
impl Environment {
    #[new]
    fn new(allow_unregistered: bool) -> Self {
        let context = STANDARD.clone().with_unregistered(allow_unregistered);
        Self::with_setup(Setup {
            context,
            callbacks: Vec::new(),
        })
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
        let setup = work(py, || {
            let mut registry = terrace::registry();
            add_dialects(&dialects, &mut registry)?;
            for (name, text) in &rules {
                registry
                    .extension_mut::<RuleFiles>()
                    .add(Source::new(name, text));
            }
            for pass in &passes {
                add_pass(pass, &mut registry)?;
            }
            for name in &objectives {
                add_objective(name, &mut registry)?;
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
        self.replace(setup);
        Ok(())
    }
}

fn add_pass(pass: &PassSpec, registry: &mut Registry) -> PyResult<()> {
    let name = pass.name.as_str();
    check_spelling(name, "pass")?;
    if registry.pass(name).is_some() || ["any", "repeat"].contains(&name) {
        return Err(built_in(name, "pass"));
    }
    registry.add_pass_entry(pass.entry());
    Ok(())
}

fn add_objective(name: &str, registry: &mut Registry) -> PyResult<()> {
    check_spelling(name, "objective")?;
    let is_option = name == "wavefront" || name.ends_with("-fusion");
    if is_option || Objectives::find(registry, name).is_ok() {
        return Err(built_in(name, "objective"));
    }
    let name = Name::new(name).as_str();
    registry
        .extension_mut::<Objectives>()
        .add(name, PythonObjective(name));
    Ok(())
}

fn check_spelling(name: &str, what: &str) -> PyResult<()> {
    let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
    if !is_word {
        return Err(PyValueError::new_err(format!(
            "a pipeline string cannot spell the {what} '{name}'"
        )));
    }
    Ok(())
}

fn built_in(name: &str, what: &str) -> PyErr {
    PyValueError::new_err(format!("the {what} '{name}' is built in"))
}

/// Definitions are never freed, and types compare by theirs, so a sequence of texts is loaded once
/// in a process.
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
