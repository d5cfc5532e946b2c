//! `terrace rules`, and the files of `--rules`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use rayon::prelude::*;
use terrace_ir::{Context, Diagnostic, Registry, Severity, Source, counted};
use terrace_passes::rules::{Rule, RuleFiles, RuleSet, Verdict};

use super::messages::{Outcome, Stop, show};
use super::output;
use super::read::read_source;

/// Work with the rule files of the egraph pass
#[derive(Args)]
pub(super) struct Rules {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Test each rule against its ops' own meaning, and show a counterexample to any that is wrong
    Check {
        /// The rule files [default: the built-in rules, and those of --rules]
        files: Vec<PathBuf>,
    },
}

/// The context in which the rules of `files` hold too. An error in them is reported at once.
pub(super) fn context_with(files: &[PathBuf], mut registry: Registry) -> Outcome<Context> {
    for path in files {
        registry
            .extension_mut::<RuleFiles>()
            .add(read_source(path)?);
    }
    let context = Context::new(registry);
    if !files.is_empty() {
        read(&context)?;
    }
    Ok(context)
}

fn read(context: &Context) -> Outcome<&RuleSet> {
    RuleSet::of(context).map_err(|error| Stop::Failed.after(&error, sources(context.registry())))
}

fn sources(registry: &Registry) -> &[Source] {
    registry.extension().map_or(&[], RuleFiles::sources)
}

impl Rules {
    pub(super) fn execute(self, in_force: &[PathBuf], registry: Registry) -> Outcome {
        let Action::Check { files } = self.action;
        let first_named = sources(&registry).len() + in_force.len();
        let context = context_with(&[in_force, &files].concat(), registry)?;
        let sources = sources(context.registry());
        let is_asked = |rule: &&Rule| {
            let file = rule.location().position().map(|position| position.file);
            files.is_empty()
                || sources[first_named..]
                    .iter()
                    .any(|it| Some(it.name()) == file)
        };
        let idioms = RuleSet::idioms(&context).map_err(|error| Stop::Failed.after(&error, &[]))?;
        let all = read(&context)?.rules().chain(idioms.rules());
        let rules: Vec<&Rule> = all.filter(is_asked).collect();
        let findings: Vec<Diagnostic> = rules
            .par_iter()
            .filter_map(|rule| check(rule, &context))
            .collect();
        show(&findings, sources);

        let wrong = findings
            .iter()
            .filter(|it| it.severity() == Severity::Error)
            .count();
        let untested = findings.len() - wrong;
        let passed = rules.len() - findings.len();
        let all = counted(rules.len(), "rule");
        let summary = format!("{all}: {passed} passed, {wrong} wrong, {untested} untested\n");
        output::write(None, summary.as_bytes())?;
        if wrong > 0 {
            return Err(Stop::Failed);
        }
        Ok(())
    }
}

/// An error if `rule` is wrong, and a warning if it cannot be tested.
fn check(rule: &Rule, context: &Context) -> Option<Diagnostic> {
    let name = rule.name();
    let (severity, message) = match rule.check(context) {
        Verdict::Holds(_) => return None,
        Verdict::Refuted(why) => (Severity::Error, format!("'{name}' is wrong: {why}")),
        Verdict::Untested(why) => (
            Severity::Warning,
            format!("'{name}' cannot be tested: {why}"),
        ),
    };
    Some(Diagnostic::new(severity, rule.location(), message))
}
