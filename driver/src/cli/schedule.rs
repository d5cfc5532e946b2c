//! `terrace schedule`.

use clap::{Args, ValueEnum};
use serde::Serialize;
use terrace_ir::pass::Report;
use terrace_ir::{Context, Diagnostic, Ir, Location, Op, Result, Severity, did_you_mean};
use terrace_polyhedral::{self as polyhedral, AffineRegion, DEFAULT_BUDGET, Scheduler, Schedulers, find_regions, isl};

use super::input::Input;
use super::{Outcome, Stop, output};

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// An outline
    Text,
    /// One object, with sets and maps in isl's notation
    Json,
}

/// Show the affine regions of each function, with their dependences and schedules
#[derive(Args)]
pub(super) struct Schedule {
    /// Look at this function alone
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// The scheduler: isl, feautrier or original
    #[arg(long, value_name = "NAME", default_value = Schedulers::DEFAULT)]
    algorithm: String,
    /// What to write
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The most operations that the solver may spend on one region; 0 is any number
    #[arg(long, value_name = "N", default_value_t = DEFAULT_BUDGET)]
    budget: u64,
    #[command(flatten)]
    input: Input,
}

#[derive(Serialize)]
struct Answer {
    regions: Vec<Region>,
}

#[derive(Serialize)]
struct Region {
    function: String,
    location: String,
    algorithm: String,
    parameters: Vec<Named>,
    statements: Vec<Named>,
    context: String,
    domain: String,
    dependences: String,
    schedule: String,
    #[serde(skip)]
    outline: Vec<String>,
}

#[derive(Serialize)]
struct Named {
    name: String,
    location: String,
}

impl Schedule {
    pub(super) fn execute(self, context: Context) -> Outcome {
        let scheduler =
            Schedulers::find(context.registry(), &self.algorithm).map_err(|why| Stop::Usage.because(why))?;
        let bytes = self.input.process(&context, |module, report| {
            let mut regions = Vec::new();
            for (name, function) in self.functions(&module)? {
                regions.extend(self.regions(name, function, scheduler, report)?);
            }
            Ok(match self.format {
                Format::Json => {
                    let json = serde_json::to_string_pretty(&Answer { regions });
                    json.map_err(|error| Diagnostic::error(Location::Unknown, error))? + "\n"
                }
                Format::Text if regions.is_empty() => "no affine loops\n".to_owned(),
                Format::Text => regions.iter().map(Region::to_text).collect::<Vec<_>>().join("\n"),
            }
            .into_bytes())
        })?;
        output::write(None, &bytes)
    }

    fn functions<'a>(&self, module: &'a Ir) -> Result<Vec<(&'static str, &'a Ir)>> {
        let mut all = Vec::new();
        collect_functions(module, &mut all);
        let Some(wanted) = self.function.as_deref().map(|name| name.trim_start_matches('@')) else { return Ok(all) };
        if !all.iter().any(|&(name, _)| name == wanted) {
            let hint = did_you_mean(wanted, all.iter().map(|&(name, _)| name));
            return Err(Diagnostic::error(
                module.location(module.root()),
                format_args!("no function '{wanted}'{hint}"),
            ));
        }
        all.retain(|&(name, _)| name == wanted);
        Ok(all)
    }

    fn regions(&self, name: &str, ir: &Ir, scheduler: &dyn Scheduler, report: &mut Report) -> Result<Vec<Region>> {
        let found = find_regions(ir);
        for obstacle in found.obstacles {
            let message = format_args!("loop left out: {}", obstacle.reason);
            report.diagnostics.push(Diagnostic::new(Severity::Remark, obstacle.location, message));
        }
        let region = |ops: &Vec<Op>| {
            isl::with_budget(self.budget, || self.region(name, ir, ops, scheduler)).map_err(|error| {
                let advice = if error == polyhedral::Error::OutOfBudget { "; raise --budget" } else { "" };
                Diagnostic::error(ir.location(ops[0]), format_args!("cannot schedule this region: {error}{advice}"))
            })
        };
        found.runs.iter().map(region).collect()
    }

    fn region(&self, function: &str, ir: &Ir, ops: &[Op], scheduler: &dyn Scheduler) -> polyhedral::Result<Region> {
        let region = AffineRegion::new(ir, ops)?;
        let problem = region.problem();
        let schedule = problem.solve(scheduler)?;
        let named = |name, location| Named { name, location: place(location) };
        let parameters = region.parameters().iter().enumerate();
        let statements = problem.statements().iter().enumerate();
        Ok(Region {
            function: function.to_owned(),
            location: place(region.location()),
            algorithm: self.algorithm.clone(),
            parameters: parameters.map(|(at, &value)| named(format!("p{at}"), ir.value_location(value))).collect(),
            statements: statements.map(|(id, own)| named(own.name.clone(), region.statement_location(id))).collect(),
            context: problem.context().to_text()?,
            domain: problem.domain(&problem.statement_ids())?.to_text()?,
            dependences: problem.dependences().to_union_map(&problem.context().space()?)?.coalesce()?.to_text()?,
            schedule: schedule.to_union_map(problem)?.to_text()?,
            outline: match self.format {
                Format::Text => schedule.describe(problem)?,
                Format::Json => Vec::new(),
            },
        })
    }
}

impl Region {
    fn to_text(&self) -> String {
        let places = |all: &[Named]| all.iter().map(|one| format!("{} at {}", one.name, one.location)).collect();
        let sections: [(&str, Vec<String>); 5] = [
            ("parameters", places(&self.parameters)),
            ("statements", places(&self.statements)),
            ("domain", pieces(&self.domain)),
            ("dependences", pieces(&self.dependences)),
            (&format!("schedule by {}", self.algorithm), self.outline.clone()),
        ];
        let mut text = format!("region of @{} at {}\n", self.function, self.location);
        for (title, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
            text += &format!("  {title}:\n");
            text.extend(lines.iter().map(|line| format!("    {line}\n")));
        }
        text
    }
}

/// The parts of a union in isl's notation, sorted.
fn pieces(union: &str) -> Vec<String> {
    let inside = union.split_once('{').map_or("", |(_, rest)| rest.trim_end_matches('}'));
    let mut pieces: Vec<_> =
        inside.split(';').map(str::trim).filter(|piece| !piece.is_empty()).map(str::to_owned).collect();
    pieces.sort();
    pieces
}

fn place(location: Location) -> String {
    location.position().map_or_else(|| "an unknown place".to_owned(), |position| position.to_string())
}

fn collect_functions<'a>(ir: &'a Ir, functions: &mut Vec<(&'static str, &'a Ir)>) {
    match ir.symbol_name(ir.root()) {
        Some(name) if ir.signature(ir.root()).is_some() => functions.push((name.as_str(), ir)),
        _ => ir.children().for_each(|child| collect_functions(child, functions)),
    }
}
