//! Giving a subject a schedule, and a program its new loops.

use terrace_ir::{Diagnostic, Ir, Result};
use terrace_polyhedral::schedulers::{Explanation, Section};
use terrace_polyhedral::transform::{Marks, Script, complete};
use terrace_polyhedral::{self as polyhedral, Replacement, Schedule, Scheduler, isl};

use super::Subject;

/// Where a schedule comes from, before any step.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    /// An algorithm.
    Scheduler(&'a dyn Scheduler),
    /// An isl union map or schedule tree.
    Text(&'a str),
}

/// A subject with its checked schedule.
pub struct Solved<'a> {
    pub(crate) subject: &'a Subject,
    pub(super) algorithm: String,
    pub(crate) schedule: Schedule,
    pub(super) marks: Marks,
    pub(super) explanation: Vec<Section>,
}

impl Subject {
    /// Takes a schedule from `start`, which reports call `name`, applies `steps` and checks the
    /// result. `explanation` is filled in even if that fails. [`refusal`](Self::refusal) makes an
    /// error fit to show.
    pub fn solve(
        &self,
        name: &str,
        start: Start<'_>,
        steps: &Script,
        explanation: &mut Explanation,
        budget: u64,
    ) -> polyhedral::Result<Solved<'_>> {
        let problem = &self.problem;
        let (schedule, marks) = isl::with_budget(budget, || {
            let schedule = match start {
                Start::Scheduler(scheduler) => scheduler.explain(problem, explanation)?,
                Start::Text(text) => Schedule::parse(text, problem)?,
            };
            if !steps.0.is_empty() {
                return steps.apply(&schedule, problem);
            }
            schedule.check(problem)?;
            Ok((schedule, Marks::default()))
        })?;
        if explanation.sections().is_empty() {
            let note = "this answer took no linear program that Terrace can show";
            explanation.add(name, || Ok(vec![note.to_owned()]))?;
        }
        let mut algorithm = name.to_owned();
        for step in &steps.0 {
            algorithm += &format!(", {step}");
        }
        Ok(Solved {
            subject: self,
            algorithm,
            schedule,
            marks,
            explanation: explanation.sections().to_vec(),
        })
    }
}

impl Solved<'_> {
    /// The schedule as an isl union map.
    pub fn to_map_text(&self, budget: u64) -> Result<String> {
        self.subject.attempt(budget, || {
            self.schedule.to_union_map(&self.subject.problem)?.to_text()
        })
    }
}

/// Gives regions of `module` their new order. They come in the order of the text, and `module` has
/// not changed since they were found.
pub fn rewrite(module: &mut Ir, solved: &[Solved], budget: u64) -> Result {
    // Backwards, because a region may use the results of those before it.
    for solved in solved.iter().rev() {
        let subject = solved.subject;
        let (Some(region), Some(function)) = (&subject.region, subject.function_in(module)) else {
            let message = "a problem in isl's notation has no program to write";
            return Err(Diagnostic::error(subject.location, message));
        };
        let replacement = subject.attempt(budget, || {
            let schedule = complete(&solved.schedule, region.problem())?;
            Replacement::with_marks(function, region, &schedule, &solved.marks)
        })?;
        replacement.apply(function)?;
    }
    module.verify()
}
