//! Scheduling algorithms, and the open set that names them.

mod farkas;
mod feautrier;
mod locality;
mod program;

use std::collections::BTreeMap;

use terrace_ir::{Registry, did_you_mean};

pub use self::farkas::nonnegative_forms;
pub use self::feautrier::Feautrier;
pub use self::locality::Isl;
pub use self::program::{Form, Program};
use crate::{Error, Problem, Result, Schedule};

/// An algorithm that orders the instances of a problem. Its answer is checked before anything uses it.
pub trait Scheduler: Send + Sync + 'static {
    /// A schedule for every statement of `problem`.
    fn schedule(&self, problem: &Problem) -> Result<Schedule>;
}

/// Keeps the order of the source.
pub struct Original;

impl Scheduler for Original {
    fn schedule(&self, problem: &Problem) -> Result<Schedule> {
        problem.original().cloned().ok_or_else(|| Error::Unsupported("the problem has no source order".to_owned()))
    }
}

/// The schedulers that a pipeline string or the command line can name. It is an extension of the [`Registry`].
#[derive(Default)]
pub struct Schedulers(BTreeMap<&'static str, Box<dyn Scheduler>>);

impl Schedulers {
    /// The name of the one to use when none is asked for.
    pub const DEFAULT: &str = "isl";

    /// Adds a scheduler, in place of any other called `name`.
    pub fn add(&mut self, name: &'static str, scheduler: impl Scheduler) -> &mut Self {
        self.0.insert(name, Box::new(scheduler));
        self
    }

    /// The scheduler called `name` in `registry`, or a message that lists those there are.
    pub fn find<'a>(registry: &'a Registry, name: &str) -> Result<&'a dyn Scheduler, String> {
        let all = registry.extension::<Self>().map(|all| &all.0);
        all.and_then(|all| all.get(name)).map(|found| &**found).ok_or_else(|| {
            let names: Vec<&str> = all.into_iter().flat_map(BTreeMap::keys).copied().collect();
            let hint = did_you_mean(name, names.iter().copied());
            format!("unknown scheduling algorithm '{name}' (there are {}){hint}", names.join(", "))
        })
    }
}
