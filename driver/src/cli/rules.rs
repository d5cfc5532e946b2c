//! `terrace rules`, and the files of `--rules`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use rayon::prelude::*;
use terrace_ir::{Context, Diagnostic, Registry, Severity, counted};
use terrace_passes::rules::{Rule, RuleFiles, RuleSet, Verdict};

use super::input::read_source;
use super::{Outcome, Stop, output};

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
    RuleSet::of(context).map_err(|error| {
        tell(context, &error);
        Stop::Failed
    })
}

fn tell(context: &Context, diagnostic: &Diagnostic) {
    output::tell(
        &diagnostic.render(
            context
                .registry()
                .extension()
                .map_or(&[], RuleFiles::sources),
        ),
    );
}

impl Rules {
    pub(super) fn execute(self, in_force: &[PathBuf], registry: Registry) -> Outcome {
        let Action::Check { files } = self.action;
        let earlier = registry
            .extension::<RuleFiles>()
            .map_or(0, |it| it.sources().len())
            + in_force.len();
        let context = context_with(&[in_force, &files].concat(), registry)?;
        let named = context
            .registry()
            .extension::<RuleFiles>()
            .map_or(&[][..], |it| &it.sources()[earlier..]);
        let is_asked = |rule: &&Rule| {
            let file = rule.location().position().map(|position| position.file);
            files.is_empty() || named.iter().any(|source| Some(source.name()) == file)
        };
        let rules: Vec<&Rule> = read(&context)?.rules().filter(is_asked).collect();
        let verdicts: Vec<Verdict> = rules.par_iter().map(|rule| rule.check(&context)).collect();
        let (mut wrong, mut untested) = (0, 0);
        for (rule, verdict) in rules.iter().zip(verdicts) {
            let (count, severity, what, why) = match verdict {
                Verdict::Holds(_) => continue,
                Verdict::Refuted(why) => (&mut wrong, Severity::Error, "is wrong", why),
                Verdict::Untested(why) => {
                    (&mut untested, Severity::Warning, "cannot be tested", why)
                }
            };
            *count += 1;
            tell(
                &context,
                &Diagnostic::new(
                    severity,
                    rule.location(),
                    format_args!("'{}' {what}: {why}", rule.name()),
                ),
            );
        }
        let (all, passed) = (counted(rules.len(), "rule"), rules.len() - wrong - untested);
        output::write(
            None,
            format!("{all}: {passed} passed, {wrong} wrong, {untested} untested\n").as_bytes(),
        )?;
        if wrong == 0 {
            Ok(())
        } else {
            Err(Stop::Failed)
        }
    }
}
