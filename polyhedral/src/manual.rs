//! The passes that transform loops as they are told.

use std::path::{Path, PathBuf};

use terrace_ir::pass::{Pass, PassContext};
use terrace_ir::{Context, Diagnostic, Ir, Location, Op, Registry, pass};

use crate::isl::with_budget;
use crate::schedulers::Original;
use crate::transform::{Action, Script, Step, StepError};
use crate::{
    AffineRegion, DEFAULT_BUDGET, Error, Replacement, Result, Schedule, Scheduler, find_regions,
};

/// Reorders affine loops by a schedule from a file, by a list of steps, or by both.
///
/// A result that breaks a dependence is an error, which shows two instances and the cell that they
/// share.
#[pass("affine-transform", on = function)]
#[non_exhaustive]
pub struct AffineTransform {
    /// Steps such as `interchange(1, 2) tile(0, 1, by=16) parallel(0)`.
    pub steps: String,
    /// A file with an isl union map or schedule tree, from which to start in place of the source's
    /// order.
    pub import: Option<PathBuf>,
    /// The function to change, if not all.
    pub function: Option<String>,
    /// The position of the region to change within a function, if not all.
    pub region: Option<usize>,
    /// The most operations that the solver may spend on one region; 0 is any number.
    #[default(DEFAULT_BUDGET)]
    pub budget: u64,
}

impl Pass for AffineTransform {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> terrace_ir::Result {
        let script = self.steps.parse().map_err(invalid_option)?;
        let import = self
            .import
            .as_deref()
            .map(read)
            .transpose()
            .map_err(invalid_option)?;
        Request {
            script,
            import,
            function: self.function.as_deref(),
            region: self.region,
            budget: self.budget,
        }
        .run(ir, context)
    }

    fn check_options(&self, _: &Context) -> Result<(), terrace_ir::pass::OptionError> {
        if self.steps.parse::<Script>()?.0.is_empty() && self.import.is_none() {
            return Err("it needs 'steps' or 'import'".into());
        }
        self.import.as_deref().map(read).transpose()?;
        Ok(())
    }
}

fn invalid_option(why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(Location::Unknown, why)
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read '{}': {why}", path.display())]
struct Unreadable {
    path: PathBuf,
    why: String,
}

fn read(path: &Path) -> Result<String, Unreadable> {
    let unreadable = |why: String| Unreadable {
        path: path.to_owned(),
        why,
    };
    let bytes = std::fs::read(path).map_err(|error| unreadable(error.to_string()))?;
    let source = terrace_ir::Source::decode(&path.to_string_lossy(), bytes)
        .map_err(|error| unreadable(error.message().to_owned()))?;
    Ok(source.text().to_owned())
}

/// Declares a pass for each action, and the function that registers them.
macro_rules! step_passes {
    ($($(#[doc = $doc:literal])* $name:literal = $action:ident $(with #[doc = $by_doc:literal] $by:ident)?;)*) => {
        $(
            $(#[doc = $doc])*
            #[pass($name, on = function)]
            struct $action {
                /// The depth of each loop, from 0.
                loops: Vec<usize>,
                $(#[doc = $by_doc] $by: Option<i64>,)?
                /// The statements whose loops are meant, if not all.
                statements: Vec<String>,
                /// The function to change, if not all.
                function: Option<String>,
                /// The position of the region to change within a function, if not all.
                region: Option<usize>,
            }

            impl $action {
                fn step(&self) -> Result<Step, StepError> {
                    Step::new(Action::$action, self.loops.clone(), None$(.or(self.$by))?, self.statements.clone())
                }
            }

            impl Pass for $action {
                fn run(&self, ir: &mut Ir, context: &mut PassContext) -> terrace_ir::Result {
                    let script = Script(vec![self.step().map_err(invalid_option)?]);
                    let function = self.function.as_deref();
                    Request { script, import: None, function, region: self.region, budget: DEFAULT_BUDGET }.run(ir, context)
                }

                fn check_options(&self, _: &Context) -> Result<(), terrace_ir::pass::OptionError> {
                    self.step()?;
                    Ok(())
                }
            }
        )*

        pub(crate) fn register(registry: &mut Registry) {
            registry.add_pass::<AffineTransform>()$(.add_pass::<$action>())*;
        }
    };
}

step_passes! {
    /// Swaps two affine loops, unless that breaks a dependence.
    "affine-interchange" = Interchange;
    /// Adds a multiple of the second of two affine loops to the first, unless that breaks a
    /// dependence.
    "affine-skew" = Skew with #[doc = " The multiple; 1 if none is given."] by;
    /// Delays statements by some iterations of an affine loop, unless that breaks a dependence.
    "affine-shift" = Shift with #[doc = " The iterations; 1 if none is given."] by;
    /// Runs an affine loop backwards, unless that breaks a dependence.
    "affine-reverse" = Reverse;
    /// Joins consecutive affine loops, unless that breaks a dependence.
    "affine-fuse" = Fuse;
    /// Gives the parts of an affine loop's body a loop each, unless that breaks a dependence.
    "affine-distribute" = Distribute;
    /// Repeats the body of an affine loop.
    "affine-unroll" = Unroll with #[doc = " The copies; 4 if none is given."] by;
    /// Turns an affine loop into `affine.parallel`, unless it carries a dependence.
    "affine-parallel" = Parallel;
}

/// What a pass was told to do, and to which regions.
struct Request<'a> {
    script: Script,
    import: Option<String>,
    function: Option<&'a str>,
    region: Option<usize>,
    budget: u64,
}

impl Request<'_> {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> terrace_ir::Result {
        let name = ir.symbol_name(ir.root()).map(|name| name.as_str());
        if self
            .function
            .is_some_and(|wanted| Some(wanted.trim_start_matches('@')) != name)
        {
            return Ok(());
        }
        let found = find_regions(ir);
        for obstacle in found.obstacles {
            context.remark(
                obstacle.location,
                format_args!("loop left as it is: {}", obstacle.reason),
            );
        }
        let runs = match self.region {
            Some(position) => found.runs.get(position..=position).unwrap_or_default(),
            None => &found.runs,
        };
        if runs.is_empty() && self.function.is_some() {
            return Err(Diagnostic::error(
                ir.location(ir.root()),
                "the function has no such affine region",
            ));
        }
        for ops in runs {
            let location = ir.location(ops[0]);
            match with_budget(self.budget, || self.plan(ir, ops)) {
                Ok(replacement) => replacement.apply(ir)?,
                Err(error @ Error::OutOfBudget) => {
                    context.remark(location, format_args!("loops left as they are: {error}"));
                }
                Err(error) => return Err(Diagnostic::error(location, error)),
            }
        }
        Ok(())
    }

    fn plan(&self, ir: &Ir, ops: &[Op]) -> Result<Replacement> {
        let region = AffineRegion::new(ir, ops)?;
        let problem = region.problem();
        let start = match &self.import {
            Some(text) => Schedule::parse(text, problem)?,
            None => Original.schedule(problem)?,
        };
        let (schedule, marks) = self.script.apply(&start, problem)?;
        Replacement::with_marks(ir, &region, &schedule, &marks)
    }
}
