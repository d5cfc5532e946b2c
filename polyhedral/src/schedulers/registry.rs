//! Finds schedulers and objectives by name, so that a pipeline string or a command line can choose
//! one that another crate has registered.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use terrace_ir::{Keyword, Registry, did_you_mean};

use super::{Fusion, Objective, Scheduler};

/// Choices within an algorithm. A scheduler [takes](Scheduler::configure) those that it
/// understands.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// What to optimise.
    pub objective: Option<Arc<dyn Objective>>,
    /// Which statements share loops.
    pub fusion: Option<Fusion>,
    /// Whether to skew bands for inner parallelism.
    pub wavefront: bool,
}

impl Options {
    fn parse<'a>(
        registry: &Registry,
        words: impl Iterator<Item = &'a str>,
    ) -> Result<Self, LookupError> {
        let mut options = Self::default();
        for word in words {
            if let Some(keyword) = word.strip_suffix("-fusion") {
                let fusion = Fusion::from_keyword(keyword)
                    .ok_or_else(|| LookupError::UnknownFusion(keyword.to_owned()))?;
                options.fusion = Some(fusion);
            } else if word == "wavefront" {
                options.wavefront = true;
            } else {
                options.objective = Some(Objectives::find(registry, word)?);
            }
        }
        Ok(options)
    }
}

/// The schedulers that a pipeline string or the command line can name. It is an extension of the
/// [`Registry`].
#[derive(Default)]
pub struct Schedulers(BTreeMap<&'static str, Arc<dyn Scheduler>>);

impl Schedulers {
    /// The name of the one to use when none is asked for.
    pub const DEFAULT: &str = "locality";

    /// Adds a scheduler, in place of any other called `name`.
    pub fn add(&mut self, name: &'static str, scheduler: impl Scheduler) -> &mut Self {
        self.0.insert(name, Arc::new(scheduler));
        self
    }

    /// The scheduler that `text` names in `registry`. Options may follow its name, each behind a
    /// colon: an objective, `min-fusion`, `smart-fusion`, `max-fusion` or `wavefront`.
    pub fn find(registry: &Registry, text: &str) -> Result<Arc<dyn Scheduler>, LookupError> {
        let mut words = text.split(':');
        let name = words.next().unwrap_or(text);
        let all = registry.extension::<Self>().map(|all| &all.0);
        let Some(scheduler) = all.and_then(|all| all.get(name)) else {
            return Err(LookupError::UnknownScheduler {
                name: name.to_owned(),
                known: names(all),
            });
        };

        let mut options = Options::parse(registry, words)?;
        let configured = scheduler.configure(&mut options);
        if options.objective.is_some() {
            return Err(LookupError::TakesNoObjective(name.to_owned()));
        }
        if options.fusion.is_some() {
            return Err(LookupError::TakesNoFusion(name.to_owned()));
        }
        if options.wavefront {
            return Err(LookupError::TakesNoWavefront(name.to_owned()));
        }
        Ok(configured.unwrap_or_else(|| Arc::clone(scheduler)))
    }

    /// The text that [`find`](Self::find) takes for an algorithm with these options.
    pub fn spell(
        algorithm: &str,
        objective: Option<&str>,
        fusion: Option<Fusion>,
        wavefront: bool,
    ) -> String {
        let fusion = fusion.map(|fusion| format!("{}-fusion", fusion.keyword()));
        let words = [
            Some(algorithm),
            objective,
            fusion.as_deref(),
            wavefront.then_some("wavefront"),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(":")
    }
}

/// The objectives that a pipeline string or the command line can name. It is an extension of the
/// [`Registry`].
#[derive(Default)]
pub struct Objectives(BTreeMap<&'static str, Arc<dyn Objective>>);

impl Objectives {
    /// Adds an objective, in place of any other called `name`.
    pub fn add(&mut self, name: &'static str, objective: impl Objective) -> &mut Self {
        self.0.insert(name, Arc::new(objective));
        self
    }

    /// The objective called `name` in `registry`.
    pub fn find(registry: &Registry, name: &str) -> Result<Arc<dyn Objective>, LookupError> {
        let all = registry.extension::<Self>().map(|all| &all.0);
        match all.and_then(|all| all.get(name)) {
            Some(objective) => Ok(Arc::clone(objective)),
            None => Err(LookupError::UnknownObjective {
                name: name.to_owned(),
                known: names(all),
            }),
        }
    }
}

fn names<T>(all: Option<&BTreeMap<&'static str, T>>) -> Vec<&'static str> {
    all.into_iter().flat_map(BTreeMap::keys).copied().collect()
}

/// Why a text names no scheduler or objective.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LookupError {
    /// No scheduler is registered under this name.
    UnknownScheduler {
        /// The name that was asked for.
        name: String,
        /// The names that are registered.
        known: Vec<&'static str>,
    },
    /// No objective is registered under this name.
    UnknownObjective {
        /// The name that was asked for.
        name: String,
        /// The names that are registered.
        known: Vec<&'static str>,
    },
    /// This word before `-fusion` is no [`Fusion`].
    UnknownFusion(String),
    /// The scheduler of this name was given an objective.
    TakesNoObjective(String),
    /// The scheduler of this name was given a kind of fusion.
    TakesNoFusion(String),
    /// The scheduler of this name was asked for wavefronts.
    TakesNoWavefront(String),
}

impl fmt::Display for LookupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownScheduler { name, known } => {
                write_unknown(f, "scheduling algorithm", name, known)
            }
            Self::UnknownObjective { name, known } => write_unknown(f, "objective", name, known),
            Self::UnknownFusion(word) => {
                write!(f, "unknown fusion '{word}' (it is {})", Fusion::choices())
            }
            Self::TakesNoObjective(name) => {
                write!(f, "'{name}' takes no objective; 'feautrier-1d' does")
            }
            Self::TakesNoFusion(name) => write!(f, "'{name}' has no choice of fusion; 'pluto' has"),
            Self::TakesNoWavefront(name) => write!(f, "'{name}' makes no wavefronts; 'pluto' does"),
        }
    }
}

impl std::error::Error for LookupError {}

fn write_unknown(
    f: &mut fmt::Formatter<'_>,
    what: &str,
    name: &str,
    known: &[&str],
) -> fmt::Result {
    let hint = did_you_mean(name, known.iter().copied());
    let known = known.join(", ");
    write!(f, "unknown {what} '{name}' (there are {known}){hint}")
}
