//! The open sets that name schedulers and objectives.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrace_ir::{Keyword, Registry, did_you_mean};

use super::{Fusion, Objective, Scheduler};

/// Choices within an algorithm. A scheduler [takes](Scheduler::configure) those that it understands.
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

/// The schedulers that a pipeline string or the command line can name. It is an extension of the [`Registry`].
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

    /// The scheduler that `text` names in `registry`, or a message that lists those there are. After its name may come
    /// options, each behind a colon: an objective, `min-fusion`, `smart-fusion`, `max-fusion` or `wavefront`.
    pub fn find(registry: &Registry, text: &str) -> Result<Arc<dyn Scheduler>, String> {
        let mut words = text.split(':');
        let name = words.next().unwrap_or(text);
        let scheduler = look_up(
            registry.extension::<Self>().map(|all| &all.0),
            "scheduling algorithm",
            name,
        )?;
        let mut options = Options::default();
        for word in words {
            if let Some(fusion) = word.strip_suffix("-fusion") {
                let unknown = || format!("unknown fusion '{fusion}' (it is {})", Fusion::choices());
                options.fusion = Some(Fusion::from_keyword(fusion).ok_or_else(unknown)?);
            } else if word == "wavefront" {
                options.wavefront = true;
            } else {
                options.objective = Some(Objectives::find(registry, word)?);
            }
        }
        let scheduler = scheduler.configure(&mut options).unwrap_or(scheduler);
        match options {
            Options {
                objective: Some(_), ..
            } => Err(format!("'{name}' takes no objective; 'feautrier-1d' does")),
            Options {
                fusion: Some(_), ..
            } => Err(format!("'{name}' has no choice of fusion; 'pluto' has")),
            Options {
                wavefront: true, ..
            } => Err(format!("'{name}' makes no wavefronts; 'pluto' does")),
            Options { .. } => Ok(scheduler),
        }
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

/// The objectives that a pipeline string or the command line can name. It is an extension of the [`Registry`].
#[derive(Default)]
pub struct Objectives(BTreeMap<&'static str, Arc<dyn Objective>>);

impl Objectives {
    /// Adds an objective, in place of any other called `name`.
    pub fn add(&mut self, name: &'static str, objective: impl Objective) -> &mut Self {
        self.0.insert(name, Arc::new(objective));
        self
    }

    /// The objective called `name` in `registry`, or a message that lists those there are.
    pub fn find(registry: &Registry, name: &str) -> Result<Arc<dyn Objective>, String> {
        look_up(
            registry.extension::<Self>().map(|all| &all.0),
            "objective",
            name,
        )
    }
}

fn look_up<T: Clone>(
    all: Option<&BTreeMap<&'static str, T>>,
    what: &str,
    name: &str,
) -> Result<T, String> {
    all.and_then(|all| all.get(name)).cloned().ok_or_else(|| {
        let names: Vec<&str> = all.into_iter().flat_map(BTreeMap::keys).copied().collect();
        let hint = did_you_mean(name, names.iter().copied());
        format!(
            "unknown {what} '{name}' (there are {}){hint}",
            names.join(", ")
        )
    })
}
