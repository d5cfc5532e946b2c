//! Several schedulers side by side.

use std::time::Instant;

use serde::Serialize;
use terrace_ir::pass::Pipeline;
use terrace_ir::target::CodegenOptions;
use terrace_ir::{Context, Diagnostic, Ir, Location, Name, Result};
use terrace_polyhedral::{Scheduler, Schedulers};

use crate::cli::extensions::Extensions;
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
        let measure = || -> Result<Row> {
            let mut row = Row::new(algorithm);
            for subject in subjects {
                row.measure(&*scheduler, subject, budget)?;
            }
            if let (Some(program), Some(expected)) = (program, &expected) {
                let ran = run(program, Some(algorithm))?;
                row.run_ms = Some(ran.milliseconds);
                row.agrees = Some(ran.results == expected.results);
            }
            Ok(row)
        };
        rows.push(measure().unwrap_or_else(|error| Row {
            error: Some(error.message().to_owned()),
            ..Row::new(algorithm)
        }));
    }
    Ok(rows)
}

/// One call of the program.
struct Timed {
    results: Vec<String>,
    milliseconds: f64,
}

impl Row {
    fn new(algorithm: &str) -> Self {
        Self {
            algorithm: algorithm.to_owned(),
            ..Self::default()
        }
    }

    fn measure(&mut self, scheduler: &dyn Scheduler, subject: &Subject, budget: u64) -> Result {
        let problem = &subject.problem;
        let start = Instant::now();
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

/// Compiles `module` at -O3 with `scheduler`, or else at -O2, and calls it once.
fn run(module: &Ir, scheduler: Option<&str>) -> Result<Timed> {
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
    Ok(Timed {
        milliseconds: milliseconds_since(start),
        results: results.iter().map(ToString::to_string).collect(),
    })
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
    let mut widths = vec![0; heads.len()];
    let mut lines: Vec<Vec<String>> = vec![heads.into_iter().map(str::to_owned).collect()];
    lines.extend(rows.iter().map(Row::cells));
    for line in &lines {
        for (width, cell) in widths.iter_mut().zip(line) {
            *width = cell.len().max(*width);
        }
    }
    let mut text = String::new();
    for line in &lines {
        let cells = line
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| format!("{cell:width$}  "));
        text += cells.collect::<String>().trim_end();
        text += "\n";
    }
    for row in rows {
        if let Some(error) = &row.error {
            text += &format!("\n{}: {error}\n", row.algorithm);
        }
    }
    text
}
