//! Passes and scheduling objectives that are written in Python. Only their names are here: the
//! functions stay in the `terrace.Context`, where the garbage collector and `pickle` can see them.

use pyo3::prelude::*;
use terrace::ir::pass::{Anchor, OptionSpec, Pass, PassContext, PassEntry};
use terrace::ir::{Diagnostic, Ir, Location, Name};
use terrace::polyhedral::schedulers::{Form, System};
use terrace::polyhedral::{self, Objective, Row};

use crate::storage::Storage;
use crate::threads::call_back;

/// No user sees this, since the exception takes its place.
const RAISED: &str = "Python raised an exception";

#[derive(FromPyObject)]
enum DefaultValue {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
}

/// What a pipeline string has to know of a pass.
#[derive(FromPyObject)]
pub(crate) struct PassSpec {
    pub name: String,
    on_module: bool,
    options: Vec<(String, DefaultValue)>,
}

impl PassSpec {
    pub(crate) fn entry(&self) -> PassEntry {
        let option = |(name, default): &(String, DefaultValue)| {
            let name = Name::new(&name.replace('_', "-")).as_str();
            match default {
                DefaultValue::Bool(value) => OptionSpec::new(name, "", value),
                DefaultValue::Int(value) => OptionSpec::new(name, "", value),
                DefaultValue::Float(value) => OptionSpec::new(name, "", value),
                DefaultValue::Text(value) => OptionSpec::new(name, "", value),
            }
        };
        let name = Name::new(&self.name).as_str();
        let anchor = if self.on_module {
            Anchor::Module
        } else {
            Anchor::Function
        };
        PassEntry::new(
            name,
            anchor,
            self.options.iter().map(option).collect(),
            move |options| PythonPass { name, options },
        )
    }
}

struct PythonPass {
    name: &'static str,
    options: Vec<String>,
}

impl Pass for PythonPass {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> terrace::ir::Result {
        let name = self.name;
        let options = self.options.clone();
        let lent = std::mem::replace(ir, Ir::module(ir.context(), Location::Unknown));
        let returned = call_back(move |host| {
            let store = host.store.sibling(lent);
            let outcome = host
                .context
                .call_method1("_run_pass", (name, Storage(store.clone()), options));
            outcome.and(store.take())
        });
        *ir = returned.ok_or_else(|| Diagnostic::error(Location::Unknown, RAISED))?;
        Ok(())
    }
}

/// A constant, and factors of variables. The variables are the coefficients of each statement's
/// time, and then the objective's own unknowns.
type Linear = (i64, Vec<(usize, i64)>);

/// What an objective has asked of its `terrace.System`.
#[derive(FromPyObject)]
struct Demands {
    unknowns: Vec<String>,
    nonnegative: Vec<Linear>,
    time_bounds: Vec<(usize, Vec<Linear>)>,
    delay_bounds: Vec<(usize, Vec<Linear>)>,
    costs: Vec<Linear>,
}

/// isl's objects cannot leave their thread, so Python gets a description of the system and answers
/// with its demands.
pub(crate) struct PythonObjective(pub &'static str);

impl Objective for PythonObjective {
    fn choose(&self, mut system: System<'_>) -> polyhedral::Result<Option<Row>> {
        let name = self.0;
        let problem = system.problem();
        let statements = problem
            .statements()
            .iter()
            .map(|it| Ok((it.name.clone(), it.iterator_names()?)));
        let statements = statements.collect::<polyhedral::Result<Vec<_>>>()?;
        let parameters = problem.parameter_names()?;
        let edges: Vec<_> = system
            .edges()
            .iter()
            .map(|edge| (edge.source, edge.sink))
            .collect();
        let demands = call_back(move |host| {
            host.context
                .call_method1("_run_objective", (name, parameters, statements, edges))?
                .extract::<Demands>()
        });
        let demands = demands.ok_or_else(|| polyhedral::Error::Unsupported(RAISED.to_owned()))?;

        let mut variables: Vec<Form> = problem
            .statement_ids()
            .iter()
            .flat_map(|&id| system.time(id).to_vec())
            .collect();
        variables.extend(
            demands
                .unknowns
                .into_iter()
                .map(|name| system.program().unknown(name)),
        );
        let form = |(constant, terms): &Linear| {
            terms
                .iter()
                .map(|&(variable, factor)| &variables[variable] * factor)
                .sum::<Form>()
                + &Form::from(*constant)
        };
        let forms = |all: &[Linear]| all.iter().map(form).collect::<Vec<_>>();
        for linear in &demands.nonnegative {
            system.program().require_nonnegative(form(linear));
        }
        for (statement, bound) in &demands.time_bounds {
            system.bound_time(*statement, &forms(bound));
        }
        for (edge, bound) in &demands.delay_bounds {
            system.bound_delay(*edge, &forms(bound))?;
        }
        system.minimize(&forms(&demands.costs))
    }
}
