//! Modules and passes for those who use melior.

use melior::ir::operation::OperationLike;
use melior::ir::r#type::TypeId;
use melior::ir::{Module, OperationRef};
use melior::pass::{ExternalPass, create_external};
use terrace::ir::pass::{PassManager, Report};
use terrace::prelude::*;

use crate::exchange;
use crate::upstream::{Answer, Reply, api};

/// Converts a melior module to a verified one of Terrace's, under a context made from
/// [`registry`](crate::registry).
///
/// Ops that Terrace does not know become unregistered ops, whatever `context` says of those. Types
/// and attributes that it does not know pass through as text.
pub fn from_melior(context: &Context, module: &Module<'_>) -> Result<Ir> {
    exchange::import(context, &api::print(module.as_operation()))
}

/// Converts a module of Terrace's to a verified one of melior's.
///
/// `context` needs upstream's dialects registered, and for Terrace's own, such as `cfg`,
/// unregistered ones allowed. If a function breaks upstream's rules for dimensions and symbols, its
/// affine ops are lowered.
pub fn to_melior<'c>(context: &'c melior::Context, module: &Ir) -> Result<Module<'c>> {
    if !module.is::<builtin::Module>(module.root()) {
        return Err(module.error(module.root(), "is not a module"));
    }
    let mut converted = None;
    exchange::offer(module, &mut Vec::new(), |text| {
        let messages;
        (converted, messages) =
            api::collect(context, || api::parse_converted(context, text.as_bytes()));
        Ok(Reply {
            answer: if converted.is_some() {
                Answer::Done
            } else {
                Answer::Refused
            },
            messages,
        })
    })?;
    Ok(converted.expect("an offer that succeeds was parsed"))
}

/// Upstream tells passes apart by an address, which has to be a multiple of 8.
static PASS_ID: u64 = 0;

/// A pass on modules that runs a Terrace pipeline string, for a pass manager of `upstream`. The
/// error is about the string.
///
/// When the pipeline fails, the error goes to the diagnostic handlers of `upstream` and the module
/// stays as it was. MLIR's C API cannot emit warnings, so those go to standard error.
pub fn create_pass(
    upstream: &melior::Context,
    context: &Context,
    pipeline: &str,
) -> Result<melior::pass::Pass> {
    let pipeline = Pipeline::parse(context, pipeline)?;
    let context = context.clone();
    // A running pass may not load the dialects of the ops that it makes.
    upstream.load_all_available_dialects();
    let run = move |op: OperationRef<'_, '_>, pass: ExternalPass<'_>| {
        api::with_context_of(op, |upstream| {
            if let Err(error) = run_pipeline(&pipeline, &context, upstream, op) {
                emit(upstream, op, &error);
                pass.signal_failure();
            }
        });
    };
    Ok(create_external(
        run,
        TypeId::create(&PASS_ID),
        "Terrace",
        "terrace",
        "Runs a Terrace pipeline",
        "",
        &[],
    ))
}

#[allow(unsafe_code)]
fn run_pipeline(
    pipeline: &Pipeline,
    context: &Context,
    upstream: &melior::Context,
    op: OperationRef<'_, '_>,
) -> Result {
    if op.name() != melior::ir::Identifier::new(upstream, "builtin.module") {
        let message = "a Terrace pipeline runs on a module; to pick functions, write 'func.func(...)' in the pipeline";
        return Err(Diagnostic::error(Location::Unknown, message));
    }
    let mut module = exchange::import(context, &api::print(op))?;
    let mut report = Report::default();
    let outcome = PassManager::default().run(pipeline, &mut module, &mut report);
    for diagnostic in &report.diagnostics {
        eprintln!("{diagnostic}");
    }
    let converted = outcome.and_then(|()| to_melior(upstream, &module))?;
    // SAFETY: a pass owns the op that it runs on, and this one holds nothing from within it.
    unsafe { api::replace_module(op, converted) };
    Ok(())
}

fn emit(upstream: &melior::Context, op: OperationRef<'_, '_>, error: &Diagnostic) {
    let at = |at: Position| {
        melior::ir::Location::new(upstream, &at.file, at.line as usize, at.column as usize)
    };
    let notes: String = error
        .notes()
        .iter()
        .map(|note| format!("\n{note}"))
        .collect();
    api::emit_error(
        error.location().position().map_or(op.location(), at),
        &format!("{}{notes}", error.message()),
    );
}
