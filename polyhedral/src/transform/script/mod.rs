//! Transforming a schedule by hand, step by step.

mod edits;
mod marks;
mod step;

use std::str::FromStr;

pub use self::marks::Marks;
pub use self::step::{Action, Step, StepError};
use super::complete;
use crate::{Error, Problem, Result, Schedule};

/// Steps, in the order in which they apply. Its text is theirs, such as `interchange(1, 2) tile(0,
/// 1, by=16)`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Script(pub Vec<Step>);

impl FromStr for Script {
    type Err = StepError;

    fn from_str(text: &str) -> Result<Self, StepError> {
        let mut steps = Vec::new();
        for step in text.split_inclusive(')') {
            let step = step.trim_start_matches([';', ',', ' ', '\t', '\r', '\n']);
            if !step.is_empty() {
                steps.push(step.parse()?);
            }
        }
        Ok(Self(steps))
    }
}

impl Script {
    /// Applies the steps to the [completed](complete) `schedule`, and checks the result. A step may
    /// break a dependence that a later one mends. `parallel` and `unroll` are about the finished
    /// loops, wherever they stand.
    pub fn apply(&self, schedule: &Schedule, problem: &Problem) -> Result<(Schedule, Marks)> {
        let mut schedule = complete(schedule, problem)?;
        let mut verdict = schedule.check(problem);
        let (marking, moving): (Vec<_>, Vec<_>) = self
            .0
            .iter()
            .partition(|step| matches!(step.action(), Action::Parallel | Action::Unroll));
        for step in moving {
            schedule = edits::apply(step, schedule, problem).map_err(|error| blame(step, error))?;
            verdict = match (schedule.check(problem), verdict) {
                (Ok(()), _) => Ok(()),
                // The blame stays with the step since which the schedule is illegal.
                (Err(Error::Illegal(_)), Err(earlier)) => Err(earlier),
                (Err(error @ Error::Illegal(_)), Ok(())) => Err(blame(step, error)),
                (Err(error), _) => return Err(error),
            };
        }
        verdict?;
        let mut marks = Marks::default();
        for step in marking {
            marks
                .add(step, &schedule, problem)
                .map_err(|error| blame(step, error))?;
        }
        Ok((schedule, marks))
    }
}

fn blame(step: &Step, error: Error) -> Error {
    match error {
        Error::Illegal(reason) => Error::Illegal(format!("after {step}, {reason}")),
        Error::Unsupported(reason) => Error::Unsupported(format!("{step}: {reason}")),
        other => other,
    }
}
