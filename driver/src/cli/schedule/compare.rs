//! Several schedulers side by side.

use std::time::Instant;

use serde::Serialize;
use terrace_ir::pass::Pipeline;
use terrace_ir::target::CodegenOptions;
use terrace_ir::{Context, Diagnostic, Ir, Location, Name, Result};
use terrace_polyhedral::{Scheduler, Schedulers};

use crate::cli::Extensions;
use crate::native::{Program, add_harness};
use crate::pipelines::{Level, Optimize};
use crate::workbench::Subject;

const ENTRY: &str = "main";

/// What one scheduler makes of all regions.
#[derive(Default, Serialize)]
pub(super) struct Row {
    algorithm: String,
    /// The most of any region.
    dimensions: usize,
    loops: usize,
    parallel_loops: usize,
    bands: Vec<usize>,
    schedule_ms: f64,
    run_ms: Option<f64>,
    /// Whether the results are those of the program without scheduling.
    agrees: Option<bool>,
    /// Why there are no figures.
    error: Option<String>,
}

pub(super) fn compare(
    context: &Context,
    algorithms: &[String],
    subjects: &[Subject],
    module: Option<&Ir>,
    budget: u64,
) -> Result<Vec<Row>> {
    let program = module.filter(|module| is_runnable(module));
    let expected = program.map(|module| run(module, None)).transpose()?;
    let mut rows = Vec::new();
    for algorithm in algorithms {
        let scheduler = Schedulers::find(context.registry(), algorithm);
        let scheduler = scheduler.map_err(|why| Diagnostic::error(Location::Unknown, why))?;
        let mut row = Row {
            algorithm: algorithm.clone(),
            ..Row::default()
        };
        let outcome = subjects
            .iter()
            .try_for_each(|subject| row.measure(&*scheduler, subject, budget))
            .and_then(|()| {
                program
                    .map(|module| run(module, Some(algorithm)))
                    .transpose()
            });
        match outcome {
            Ok(ran) => {
                row.run_ms = ran.as_ref().map(|(_, milliseconds)| *milliseconds);
                row.agrees = ran
                    .zip(expected.as_ref())
                    .map(|((results, _), (expected, _))| results == *expected);
            }
            Err(error) => {
                row = Row {
                    algorithm: row.algorithm,
                    error: Some(error.message().to_owned()),
                    ..Row::default()
                }
            }
        }
        rows.push(row);
    }
    Ok(rows)
}

impl Row {
    fn measure(&mut self, scheduler: &dyn Scheduler, subject: &Subject, budget: u64) -> Result {
        let (problem, start) = (&subject.problem, Instant::now());
        let schedule = subject.attempt(budget, || scheduler.schedule(problem))?;
        self.schedule_ms += milliseconds_since(start);
        subject.attempt(budget, || {
            schedule.check(problem)?;
            let shape = schedule.shape(problem)?;
            self.dimensions = self.dimensions.max(schedule.dimensions(problem)?);
            self.loops += shape.loops;
            self.parallel_loops += shape.parallel_loops;
            self.bands.extend(shape.bands);
            Ok(())
        })
    }

    fn cells(&self) -> Vec<String> {
        if self.error.is_some() {
            return vec![self.algorithm.clone(), "refused".to_owned()];
        }
        let mut cells = vec![
            self.algorithm.clone(),
            self.dimensions.to_string(),
            format!("{} of {}", self.parallel_loops, self.loops),
            self.bands
                .iter()
                .map(usize::to_string)
                .collect::<Vec<_>>()
                .join(" "),
            format!("{:.1} ms", self.schedule_ms),
        ];
        cells.extend(self.run_ms.map(|time| format!("{time:.3} ms")));
        cells.extend(
            self.agrees
                .map(|agrees| if agrees { "agree" } else { "DIFFER" }.to_owned()),
        );
        cells
    }
}

fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

fn is_runnable(module: &Ir) -> bool {
    let entry = module
        .symbols()
        .get(Name::new(ENTRY))
        .and_then(|op| module.nested(op));
    entry.is_some_and(|entry| {
        entry.body().is_some()
            && entry
                .signature(entry.root())
                .is_some_and(|signature| signature.inputs.is_empty())
    })
}

/// Compiles `module` at -O3 with `scheduler`, or else at -O2, and calls it once. Returns its results and the call's time.
fn run(module: &Ir, scheduler: Option<&str>) -> Result<(Vec<String>, f64)> {
    let context = module.context();
    let target = &*context.registry().host_target()?;
    let level = if scheduler.is_some() {
        Level::O3
    } else {
        Level::O2
    };
    let optimize = Optimize {
        level,
        schedule: scheduler.map(str::to_owned),
        ..Optimize::default()
    };
    let optimize = optimize.for_target(target);
    let mut pipeline = Extensions::of(context.registry()).level_pipeline(context, &optimize)?;
    pipeline.append(Pipeline::parse(
        context,
        &target.pipeline(CodegenOptions::default()),
    )?);

    let mut module = module.clone();
    let signature = add_harness(target, &mut module, ENTRY)?;
    pipeline.run(&mut module)?;
    let program = Program::load(target, &module, signature)?;
    let start = Instant::now();
    let results = program.call(&[])?;
    let time = milliseconds_since(start);
    Ok((results.iter().map(ToString::to_string).collect(), time))
}

/// The rows in columns, and under them why any scheduler refused.
pub(super) fn table(rows: &[Row]) -> String {
    let mut heads = vec![
        "algorithm",
        "dimensions",
        "parallel loops",
        "band depths",
        "time to schedule",
    ];
    if rows.iter().any(|row| row.run_ms.is_some()) {
        heads.extend(["run time", "results"]);
    }
    let lines: Vec<Vec<String>> = [heads.into_iter().map(str::to_owned).collect()]
        .into_iter()
        .chain(rows.iter().map(Row::cells))
        .collect();
    let width = |column: usize| {
        lines
            .iter()
            .filter_map(|line| line.get(column))
            .map(String::len)
            .max()
            .unwrap_or(0)
    };
    let mut text = String::new();
    for line in &lines {
        let cells = line
            .iter()
            .enumerate()
            .map(|(column, cell)| format!("{cell:0$}  ", width(column)));
        text = text + cells.collect::<String>().trim_end() + "\n";
    }
    text.extend(
        rows.iter()
            .filter_map(|row| Some(format!("\n{}: {}\n", row.algorithm, row.error.as_ref()?))),
    );
    text
}
