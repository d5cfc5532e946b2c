//! Scheduling algorithms, what they are built from, and the open sets that name them.

mod cone;
mod explanation;
mod farkas;
mod feautrier;
mod form;
mod linear;
mod locality;
mod permutation;
mod piecewise;
mod pluto;
mod polyhedron;
mod program;
mod prototype;
mod registry;
mod relaxation;
mod simplex;
mod skewing;

use std::sync::Arc;

pub use self::explanation::{Explanation, Section};
pub use self::farkas::nonnegative_forms;
pub use self::feautrier::Feautrier;
pub use self::form::Form;
pub(crate) use self::form::row_text;
pub use self::linear::{BoundedDelay, Dual, Feautrier1d, Latency, Lexmin, Objective, System};
pub use self::locality::{Isl, Locality};
pub use self::piecewise::Piecewise;
pub use self::pluto::{Fusion, Pluto};
pub use self::polyhedron::Polyhedron;
pub use self::program::{Program, Solution};
pub use self::registry::{LookupError, Objectives, Options, Schedulers};
use crate::isl::weighted;
use crate::{Error, Problem, Result, Schedule};

/// How many ordinary operations one of isl's schedulers counts as. Its tableau has a column for every coefficient of every
/// statement, and a row for every corner of every dependence.
const ISL_SCHEDULER_WEIGHT: u64 = 4;

/// An algorithm that orders the instances of a problem. Its answer is checked before anything uses it.
pub trait Scheduler: Send + Sync + 'static {
    /// A schedule for every statement of `problem`.
    fn schedule(&self, problem: &Problem) -> Result<Schedule>;

    /// The same schedule, with the reasons for it if the algorithm can give any.
    fn explain(&self, problem: &Problem, _explanation: &mut Explanation) -> Result<Schedule> {
        self.schedule(problem)
    }

    /// Whether statements of different loop nests may come to share a loop. If not, a pass gives it one nest at a time,
    /// which spares finding the dependences between nests.
    fn fuses_nests(&self) -> bool {
        true
    }

    /// Takes out of `options` those that it understands, and returns a scheduler that follows them, unless that is
    /// itself. What it leaves there is refused.
    fn configure(&self, _options: &mut Options) -> Option<Arc<dyn Scheduler>> {
        None
    }
}

/// Keeps the order of the source.
pub struct Original;

impl Scheduler for Original {
    fn schedule(&self, problem: &Problem) -> Result<Schedule> {
        problem
            .original()
            .cloned()
            .ok_or_else(|| Error::Unsupported("the problem has no source order".to_owned()))
    }

    fn fuses_nests(&self) -> bool {
        false
    }
}

/// isl's version of Feautrier's algorithm, for comparison.
pub struct IslFeautrier;

impl Scheduler for IslFeautrier {
    fn schedule(&self, problem: &Problem) -> Result<Schedule> {
        let statements = problem.statement_ids();
        relaxation::solve_relaxed(
            problem,
            &statements,
            problem.dependences(),
            |problem, graph| {
                farkas::charge_elimination(graph)?;
                let pairs = graph.to_union_map(&problem.context().space()?)?;
                let constraints = problem.domain(&statements)?.to_schedule_constraints()?;
                let constraints = constraints
                    .with_context(problem.context())?
                    .with_validity(&pairs)?;
                let tree = weighted(ISL_SCHEDULER_WEIGHT, || constraints.solve_as_feautrier())?;
                Schedule::from_isl(&tree.root()?, problem)
            },
        )
    }
}
