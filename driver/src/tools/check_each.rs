//! Finding the pass that changes what a function computes.

use std::ops::RangeInclusive;

use rayon::prelude::*;
use terrace_dialects::arith::FastMath;
use terrace_dialects::memref::DistinctObjects;
use terrace_ir::pass::{Observer, Step};
use terrace_ir::{Diagnostic, FunctionType, Ir, Location, Name, Result, Severity};

use super::trial::{Failure, Observation, Trial, element_count};

const TRIALS: RangeInclusive<usize> = 4..=128;
/// How many elements the memrefs of all trials should have. Large memrefs get few trials, each with many steps.
const ELEMENTS: usize = 1 << 15;
/// The ops that a function of the input may run, shared among its trials.
const STEPS: u64 = 16_000_000;
/// Lowering makes many ops of one, so a later run may take this many times as many.
const STEP_GROWTH: u64 = 16;

/// An observer that interprets each function on made-up arguments, and stops the pipeline at the first pass after which
/// a result or a memref argument's contents differ.
///
/// Arguments on which the input itself goes wrong are not used. What it cannot check, it lists in [`gaps`](Self::gaps).
pub struct CheckEach {
    seed: u64,
    /// `None` until the first pass starts.
    subjects: Option<Vec<Subject>>,
    /// The version of the module that the observations are of.
    version: u64,
    /// Whether the running pass was given ops with fast-math flags.
    was_inexact: bool,
    gaps: Vec<Diagnostic>,
}

/// A function that is being checked.
struct Subject {
    name: Name,
    location: Location,
    is_public: bool,
    steps: u64,
    /// Each call, and what it did last time.
    calls: Vec<(Trial, Observation)>,
}

/// What became of a subject in a pass.
enum Verdict {
    Same,
    Removed,
    Unchecked(String),
    Changed(Diagnostic),
}

impl CheckEach {
    /// A checker whose arguments `seed` decides.
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            subjects: None,
            version: 0,
            was_inexact: false,
            gaps: Vec::new(),
        }
    }

    /// A warning for each function that was not checked, or only up to some pass.
    pub fn gaps(&self) -> impl Iterator<Item = Diagnostic> {
        self.gaps.iter().cloned()
    }

    fn subject(
        &self,
        module: &Ir,
        function: &Ir,
        name: Name,
        signature: &'static FunctionType,
    ) -> Result<Subject, String> {
        let elements = signature
            .inputs
            .iter()
            .map(|&ty| element_count(ty))
            .fold(0, usize::saturating_add);
        let trials = ELEMENTS
            .checked_div(elements)
            .map_or(1, |trials| trials.clamp(*TRIALS.start(), *TRIALS.end()));
        let steps = STEPS / trials as u64;
        // An argument's attributes, or an op, may promise that it overlaps no other.
        let may_overlap = function.attr(function.root(), "arg_attrs").is_none()
            && function.find_all::<DistinctObjects>().is_empty();
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let mut calls = Vec::new();
        let mut problem = None;
        for number in 0..trials {
            let wild = number % 2 == 1;
            let overlaps = may_overlap && number % 3 == 2;
            let trial = Trial::new(
                &signature.inputs,
                wild,
                overlaps,
                module.context(),
                &mut rng,
            );
            let trial = trial.map_err(|ty| format!("no argument of type '{ty}' can be made up"))?;
            match trial.run(module, &name, &signature.inputs, steps) {
                Ok(seen) if seen.has_plain_results() => calls.push((trial, seen)),
                Ok(_) => return Err("its results are not numbers".to_owned()),
                Err(Failure::Unknown(why)) => problem = problem.or(Some(why)),
                Err(Failure::Fault(error)) => {
                    problem = problem.or_else(|| {
                        Some(format!(
                            "it fails on every input tried: {}",
                            error.message()
                        ))
                    });
                }
            }
        }
        let location = function.location(function.root());
        let is_public = function.is_public(function.root());
        match problem.filter(|_| calls.is_empty()) {
            Some(problem) => Err(problem),
            None => Ok(Subject {
                name,
                location,
                is_public,
                steps: steps * STEP_GROWTH,
                calls,
            }),
        }
    }
}

fn gap(location: Location, message: String) -> Diagnostic {
    Diagnostic::new(Severity::Warning, location, message)
}

/// Whether any op may round differently from one pass to the next.
fn allows_fast_math(ir: &Ir) -> bool {
    let is_fast = |op| {
        ir.attrs(op).entries().iter().any(|(_, attr)| {
            attr.get::<FastMath>()
                .is_some_and(|it| it != FastMath::NONE)
        })
    };
    ir.descendants(ir.root()).any(is_fast) || ir.children().any(allows_fast_math)
}

impl Subject {
    fn check(&mut self, step: Step<'_>, module: &Ir, is_inexact: bool) -> Verdict {
        let found = module
            .symbols()
            .resolve(self.name)
            .and_then(|(function, op)| function.signature(op));
        let Some(signature) = found else {
            return if self.is_public {
                Verdict::Unchecked("it is gone".to_owned())
            } else {
                Verdict::Removed
            };
        };
        for (trial, seen) in &mut self.calls {
            let ([before, after], place) =
                match trial.run(module, &self.name, &signature.inputs, self.steps) {
                    Err(Failure::Unknown(why)) => return Verdict::Unchecked(why),
                    Err(Failure::Fault(error)) => (
                        [seen.to_string(), format!("fails: {}", error.message())],
                        error.location(),
                    ),
                    Ok(now) if let Some(difference) = seen.difference(&now) => {
                        (difference, Location::Unknown)
                    }
                    Ok(now) => {
                        *seen = now;
                        continue;
                    }
                };
            if is_inexact {
                return Verdict::Unchecked(format!(
                    "it {after} where it {before}, which fast-math flags may allow"
                ));
            }
            let message = format!("the pass '{}' changed what '{}' does", step.pass, self.name);
            let error = Diagnostic::error(self.location, message)
                .with_note(Location::Unknown, format_args!("the arguments are {trial}"))
                .with_note(
                    Location::Unknown,
                    format_args!("before the pass it {before}"),
                )
                .with_note(place, format_args!("after the pass it {after}"));
            return Verdict::Changed(error);
        }
        Verdict::Same
    }
}

impl Observer for CheckEach {
    fn before(&mut self, _: Step<'_>, module: &Ir) {
        self.was_inexact = allows_fast_math(module);
        if self.subjects.is_some() {
            return;
        }
        let children: Vec<&Ir> = module
            .children()
            .filter(|child| child.body().is_some())
            .collect();
        let examine = |child: &&Ir| {
            let root = child.root();
            let location = child.location(child.root());
            let Some((name, signature)) = child.symbol_name(root).zip(child.signature(root)) else {
                return Err(gap(
                    location,
                    format!("what this '{}' holds is not checked", child.name(root)),
                ));
            };
            self.subject(module, child, name, signature)
                .map_err(|why| gap(location, format!("'{name}' is not checked: {why}")))
        };
        let examined: Vec<Result<Subject>> = children.par_iter().map(examine).collect();
        self.subjects = Some(
            examined
                .into_iter()
                .filter_map(|it| it.map_err(|gap| self.gaps.push(gap)).ok())
                .collect(),
        );
        self.version = module.version();
    }

    fn after(&mut self, step: Step<'_>, module: &Ir) -> Result {
        if std::mem::replace(&mut self.version, module.version()) == module.version() {
            return Ok(());
        }
        let mut subjects = self.subjects.take().unwrap_or_default();
        let verdicts: Vec<Verdict> = subjects
            .par_iter_mut()
            .map(|it| it.check(step, module, self.was_inexact))
            .collect();
        let kept = self.subjects.insert(Vec::new());
        for (subject, verdict) in subjects.into_iter().zip(verdicts) {
            match verdict {
                Verdict::Same => kept.push(subject),
                Verdict::Removed => {}
                Verdict::Unchecked(why) => {
                    let message = format!(
                        "'{}' is not checked from '{}' on: {why}",
                        subject.name, step.pass
                    );
                    self.gaps.push(gap(subject.location, message));
                }
                Verdict::Changed(error) => return Err(error),
            }
        }
        Ok(())
    }
}
