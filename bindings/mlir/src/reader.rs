//! Reading any dialect, and bytecode.

use terrace::cli::Reader;
use terrace::ir::pass::Report;
use terrace::prelude::*;

use crate::upstream::{Answer, BYTECODE_MAGIC, Job};
use crate::{exchange, walk};

/// Reads with Terrace's parser what that can read, and the rest with upstream's.
pub(crate) struct AnyDialect;

impl Reader for AnyDialect {
    fn read_text(&self, context: &Context, source: &Source, report: &mut Report) -> Result<Ir> {
        let own_error = match exchange::parse(context, source) {
            Ok(module) => {
                return verify_foreign_ops(context, &module, &mut report.diagnostics)
                    .map(|()| module);
            }
            Err(error) => error,
        };
        let text = "\n".repeat(source.first_line().saturating_sub(1) as usize) + source.text();
        let mut reported = Vec::new();
        match read(context, &source.name(), text.as_bytes(), &mut reported) {
            Err(error) if explains_better(&own_error, &error) => Err(own_error),
            outcome => {
                report.diagnostics.append(&mut reported);
                outcome
            }
        }
    }

    fn is_binary(&self, bytes: &[u8]) -> bool {
        bytes.starts_with(BYTECODE_MAGIC)
    }

    fn read_binary(
        &self,
        context: &Context,
        name: &str,
        bytes: &[u8],
        report: &mut Report,
    ) -> Result<Ir> {
        read(context, name, bytes, &mut report.diagnostics)
    }
}

fn read(context: &Context, name: &str, bytes: &[u8], reported: &mut Vec<Diagnostic>) -> Result<Ir> {
    let reply = Job::Read(name.to_owned()).submit(context, bytes)?;
    let diagnostics = reply
        .messages
        .iter()
        .map(|message| message.to_diagnostic(context))
        .collect();
    let Answer::Module { text, unknown } = exchange::conclude(reply.answer, diagnostics, reported)?
    else {
        unreachable!("reading gives a module");
    };
    let module = exchange::import(context, &text)?;
    refuse_unknown_ops(context, &module, &unknown).map(|()| module)
}

/// Terrace reads any op in generic form, but only upstream can tell whether it is right.
fn verify_foreign_ops(context: &Context, module: &Ir, reported: &mut Vec<Diagnostic>) -> Result {
    if walk::find(module, &|ir, op| !ir.kind(op).is_registered()).is_none() {
        return Ok(());
    }
    let job = Job::Transform(String::new());
    match exchange::offer(module, reported, |text| {
        job.submit(context, text.as_bytes())
    })?
    .answer
    {
        Answer::Module { unknown, .. } => refuse_unknown_ops(context, module, &unknown),
        _ => unreachable!("a transform gives a module"),
    }
}

/// Finds an op that Terrace does not know among those that upstream does not.
fn refuse_unknown_ops(context: &Context, module: &Ir, unknown: &[String]) -> Result {
    let is_unknown = |ir: &Ir, op: Op| {
        !ir.kind(op).is_registered() && unknown.iter().any(|name| name == ir.name(op))
    };
    if !context.allows_unregistered()
        && let Some((ir, op)) = walk::find(module, &is_unknown)
    {
        let message = format!("there is no op '{}'", ir.name(op));
        let advice = "--allow-unregistered-dialect reads ops of unknown dialects";
        return Err(
            Diagnostic::error(ir.location(op), message).with_note(Location::Unknown, advice)
        );
    }
    Ok(())
}

/// Whether Terrace's error is the one to show for text that both sides refuse. Each side stops at
/// the first op that only the other knows, and that is not the fault.
fn explains_better(own: &Diagnostic, upstream: &Diagnostic) -> bool {
    let line = |error: &Diagnostic| error.location().position().map(|position| position.line);
    let own_lacks_op = own.message().starts_with("there is no op");
    let upstream_lacks_op = ["is unknown", "not found for custom op"]
        .iter()
        .any(|it| upstream.message().contains(it));
    line(own) >= line(upstream) && (upstream_lacks_op || !own_lacks_op)
}
