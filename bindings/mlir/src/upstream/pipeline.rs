//! Upstream's pipeline strings, read as leniently as Terrace reads its own: one may be within
//! `builtin.module(...)`, and a pass that is not for modules finds its ops by itself.

use melior::Context;
use melior::ir::Module;
use melior::pass::PassManager;
use melior::utility::register_all_passes;

use super::{Failure, Message, api};

/// Refuses a pipeline string that names no such pass or option.
pub(super) fn check(context: &Context, text: &str) -> Result<(), Failure> {
    steps(text)
        .into_iter()
        .try_for_each(|step| manager(context, step).map(drop))
}

/// Runs a pipeline string, and says whether it succeeded. The passes' diagnostics go to `reported`.
pub(super) fn run(
    context: &Context,
    text: &str,
    module: &mut Module<'_>,
    reported: &mut Vec<Message>,
) -> Result<bool, Failure> {
    for step in steps(text) {
        let mut attempt = |step: &str| {
            manager(context, step)
                .map(|manager| api::collect(context, || manager.run(module).is_ok()))
        };
        let (mut succeeded, mut messages) = attempt(step)?;
        // That a pass is for the ops of some interface shows only now, but before anything has
        // changed.
        let is_misplaced =
            matches!(&messages[..], [only] if only.text.starts_with("unable to schedule pass"));
        if is_misplaced && !step.ends_with(')') {
            (succeeded, messages) = attempt(&format!("any({step})"))?;
        }
        reported.append(&mut messages);
        if !succeeded {
            return Ok(false);
        }
    }
    Ok(true)
}

fn steps(text: &str) -> Vec<&str> {
    let within_module = match items(text)[..] {
        [only] => only
            .strip_prefix("builtin.module(")
            .and_then(|rest| rest.strip_suffix(')')),
        _ => None,
    };
    items(within_module.unwrap_or(text))
}

fn manager<'c>(context: &'c Context, step: &str) -> Result<PassManager<'c>, Failure> {
    register_all_passes();
    let manager = api::module_pass_manager(context);
    let added = api::add_passes(&manager, step).or_else(|why| match wanted_anchor(&why) {
        Some(anchor) if !step.ends_with(')') => {
            api::add_passes(&manager, &format!("{anchor}({step})"))
        }
        _ => Err(why),
    });
    added.map(|()| manager)
}

/// The pieces between the commas that are in no brackets or quotes.
fn items(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let mut quote = None;
    let separates = |c: char| {
        match (quote, c) {
            (Some(open), _) => quote = (open != c).then_some(open),
            (None, '"' | '\'') => quote = Some(c),
            (None, '(' | '{') => depth += 1,
            (None, ')' | '}') => depth -= 1,
            _ => {}
        }
        c == ',' && depth == 0 && quote.is_none()
    };
    text.split(separates)
        .map(str::trim)
        .filter(|item| !item.is_empty())
        .collect()
}

/// The op that a pass is for, if the failure is that it is not for modules.
fn wanted_anchor(failure: &Failure) -> Option<&str> {
    let Failure::BadPipeline(complaint) = failure else {
        return None;
    };
    complaint
        .split_once("restricted to '")?
        .1
        .split_once('\'')
        .map(|(anchor, _)| anchor)
}
