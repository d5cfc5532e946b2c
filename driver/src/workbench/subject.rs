//! What is to be scheduled: the regions of a program, or a problem in isl's notation.

use std::path::Path;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use terrace_ir::pass::Report;
use terrace_ir::{Diagnostic, Ir, Location, Op, Position, Result, Severity, Source, counted, did_you_mean};
use terrace_polyhedral::{self as polyhedral, AffineRegion, Problem, find_regions, isl};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Dependences {
    /// All pairs that touch one cell, which either writes
    Memory,
    /// Only from the last write of a cell to its reads
    Value,
}

/// The flags that say which problems an input poses.
#[derive(Args)]
pub(super) struct Selection {
    /// Look at this function alone
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Look only at the region at this position within its function, from 0
    #[arg(long, value_name = "N")]
    region: Option<usize>,
    /// Which dependences of a program the schedule has to keep
    #[arg(long, value_enum, default_value = "memory")]
    dependences: Dependences,
}

/// One scheduling problem, and where it is from.
pub(super) struct Subject {
    /// The function's name, or that of the problem's file.
    pub(super) name: String,
    pub(super) location: Location,
    pub(super) problem: Problem,
    pub(super) region: Option<AffineRegion>,
    pub(super) parameters: Vec<Named>,
    pub(super) statements: Vec<Named>,
    pub(super) arrays: Vec<Named>,
    /// The ops that lead from the module to the function.
    path: Vec<Op>,
}

/// Something that a problem names, and where the source has it.
#[derive(Clone, Serialize)]
pub(super) struct Named {
    pub(super) name: String,
    pub(super) location: String,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a context, a domain and dependences")]
struct Stated {
    context: Option<String>,
    domain: String,
    dependences: String,
}

struct Function<'a> {
    name: &'static str,
    ir: &'a Ir,
    path: Vec<Op>,
}

impl Selection {
    /// Reads a problem in JSON.
    pub(super) fn problem(&self, source: &Source, budget: u64) -> Result<Subject> {
        let at = |line: usize, column: usize| {
            Location::File(Position { file: source.name(), line: line.max(1) as u32, column: column.max(1) as u32 })
        };
        let stated: Stated = serde_json::from_str(source.text().trim_start_matches('\u{feff}')).map_err(|error| {
            let message = error.to_string();
            let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
            Diagnostic::error(at(error.line(), error.column()), format_args!("this is not a problem: {message}"))
        })?;
        let context = stated.context.as_deref().unwrap_or("{ : }");
        let problem = attempt(at(1, 1), "read this problem", budget, || {
            Problem::parse(context, &stated.domain, &stated.dependences)
        })?;
        let file = source.name();
        Ok(Subject {
            name: Path::new(file.as_str()).file_stem().unwrap_or_default().display().to_string(),
            location: at(1, 1),
            problem,
            region: None,
            parameters: Vec::new(),
            statements: Vec::new(),
            arrays: Vec::new(),
            path: Vec::new(),
        })
    }

    /// Models the chosen regions of `module`.
    pub(super) fn regions(&self, module: &Ir, budget: u64, report: &mut Report) -> Result<Vec<Subject>> {
        let (mut subjects, mut most) = (Vec::new(), 0);
        for function in self.functions(module)? {
            let found = find_regions(function.ir);
            for obstacle in found.obstacles {
                let message = format_args!("loop left out: {}", obstacle.reason);
                report.diagnostics.push(Diagnostic::new(Severity::Remark, obstacle.location, message));
            }
            most = most.max(found.runs.len());
            for (position, ops) in found.runs.iter().enumerate() {
                if self.region.is_none_or(|wanted| wanted == position) {
                    let location = function.ir.location(ops[0]);
                    subjects.push(attempt(location, "schedule this region", budget, || self.model(&function, ops))?);
                }
            }
        }
        match self.region {
            Some(wanted) if subjects.is_empty() => {
                let message = format_args!("there is no region {wanted}: the most is {}", counted(most, "region"));
                Err(Diagnostic::error(module.location(module.root()), message))
            }
            _ => Ok(subjects),
        }
    }

    fn model(&self, function: &Function<'_>, ops: &[Op]) -> polyhedral::Result<Subject> {
        let (ir, region) = (function.ir, AffineRegion::new(function.ir, ops)?);
        let problem = match self.dependences {
            Dependences::Memory => region.problem().clone(),
            Dependences::Value => region.problem().value_based()?,
        };
        let named = |name, location| Named { name, location: place(location) };
        let parameters = region.parameters().iter().enumerate();
        let statements = problem.statements().iter().enumerate();
        let array = |(at, memref): (usize, Option<_>)| match memref {
            Some(memref) => named(format!("A{at}"), ir.value_location(memref)),
            None => Named { name: format!("A{at}"), location: "no memref: it holds a scalar".to_owned() },
        };
        Ok(Subject {
            name: function.name.to_owned(),
            location: region.location(),
            parameters: parameters.map(|(at, &value)| named(format!("p{at}"), ir.value_location(value))).collect(),
            statements: statements.map(|(id, own)| named(own.name.clone(), region.statement_location(id))).collect(),
            arrays: region.memrefs().into_iter().enumerate().map(array).collect(),
            problem,
            region: Some(region),
            path: function.path.clone(),
        })
    }

    fn functions<'a>(&self, module: &'a Ir) -> Result<Vec<Function<'a>>> {
        let mut all = Vec::new();
        collect_functions(module, &[], &mut all);
        let Some(wanted) = self.function.as_deref().map(|name| name.trim_start_matches('@')) else { return Ok(all) };
        if !all.iter().any(|function| function.name == wanted) {
            let hint = did_you_mean(wanted, all.iter().map(|function| function.name));
            return Err(Diagnostic::error(
                module.location(module.root()),
                format_args!("no function '{wanted}'{hint}"),
            ));
        }
        all.retain(|function| function.name == wanted);
        Ok(all)
    }
}

impl Subject {
    pub(super) fn title(&self) -> String {
        match self.region {
            Some(_) => format!("region of @{} at {}", self.name, place(self.location)),
            None => format!("problem {}", self.name),
        }
    }

    /// Runs `job` within `budget`, and puts any error at the subject.
    pub(super) fn attempt<T>(&self, budget: u64, job: impl FnOnce() -> polyhedral::Result<T>) -> Result<T> {
        let task = if self.region.is_some() { "schedule this region" } else { "schedule this problem" };
        attempt(self.location, task, budget, job)
    }

    pub(super) fn function_in<'a>(&self, module: &'a mut Ir) -> Option<&'a mut Ir> {
        self.path.iter().try_fold(module, |ir, &op| ir.nested_mut(op))
    }
}

fn attempt<T>(location: Location, task: &str, budget: u64, job: impl FnOnce() -> polyhedral::Result<T>) -> Result<T> {
    isl::with_budget(budget, job).map_err(|error| {
        let advice = if error == polyhedral::Error::OutOfBudget { "; raise --budget" } else { "" };
        Diagnostic::error(location, format_args!("cannot {task}: {error}{advice}"))
    })
}

pub(super) fn place(location: Location) -> String {
    location.position().map_or_else(|| "an unknown place".to_owned(), |position| position.to_string())
}

fn collect_functions<'a>(ir: &'a Ir, path: &[Op], functions: &mut Vec<Function<'a>>) {
    match ir.symbol_name(ir.root()) {
        Some(name) if ir.signature(ir.root()).is_some() => {
            functions.push(Function { name: name.as_str(), ir, path: path.to_vec() });
        }
        _ => {
            for (op, child) in ir.descendants(ir.root()).filter_map(|op| Some((op, ir.nested(op)?))) {
                collect_functions(child, &[path, &[op]].concat(), functions);
            }
        }
    }
}
