//! The passes that run upstream's.

use terrace::dialects::memref;
use terrace::native::is_harness;
use terrace::prelude::*;

use crate::upstream::{Answer, Job};
use crate::{SHARED_DIALECTS, exchange, walk};

const BUFFERIZE: &str = "one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map}";

/// Runs passes of upstream MLIR, which are written as a nest:
/// `mlir(canonicalize,func.func(affine-loop-tile))`.
///
/// Terrace's own dialects go through them as unregistered ops. If a function breaks upstream's
/// rules for dimensions and symbols, its affine ops are lowered first, and a remark says so.
#[pass("mlir", on = module)]
pub(crate) struct Mlir {
    /// Upstream's pipeline string.
    passes: String,
}

impl Pass for Mlir {
    fn run(&self, module: &mut Ir, context: &mut PassContext) -> Result {
        without_harness(module, |module| transform(module, &self.passes, context))
    }

    fn check_options(&self, context: &Context) -> Result<(), OptionError> {
        let Err(error) = self.ask_upstream(context) else {
            return Ok(());
        };
        let mut reasons = vec![error.message()];
        reasons.extend(error.notes().iter().map(Diagnostic::message));
        Err(format!("MLIR refuses these passes: {}", reasons.join("; ")).into())
    }
}

impl Mlir {
    /// Has upstream parse the passes.
    fn ask_upstream(&self, context: &Context) -> Result<Answer> {
        let reply = Job::Check(self.passes.clone()).submit(context, &[])?;
        let messages = reply.messages.iter();
        let diagnostics = messages.map(|it| it.to_diagnostic(context)).collect();
        exchange::conclude(reply.answer, diagnostics, &mut Vec::new())
    }
}

/// Has upstream turn `tosa`, `linalg` and tensors into affine loops on memrefs.
///
/// `run` and `compile` start every level with it. A module that has none of those does not go to
/// upstream.
#[pass("lower-tensors", on = module)]
pub(crate) struct LowerTensors {}

impl Pass for LowerTensors {
    fn run(&self, module: &mut Ir, context: &mut PassContext) -> Result {
        if !has_tensors(module) {
            return Ok(());
        }
        without_harness(module, |module| {
            transform(module, &tensor_lowering(module), context)
        })
    }
}

pub(crate) fn has_tensors(module: &Ir) -> bool {
    let is_tensor = |ir: &Ir, value: Value| matches!(ir.ty(value).kind(), TypeKind::Tensor(_));
    let touches_one = |ir: &Ir, op: Op| {
        ir.operands(op)
            .iter()
            .chain(ir.results(op))
            .any(|&value| is_tensor(ir, value))
    };
    walk::uses_dialect(module, &["linalg", "bufferization"])
        || walk::find(module, &touches_one).is_some()
}

/// Upstream's pipeline string for [`LowerTensors`].
pub(crate) fn tensor_lowering(module: &Ir) -> String {
    // Upstream frees every buffer, and only if it knows each op's effects and all loops are
    // structured.
    let hinders_freeing = |ir: &Ir, op: Op| {
        let kind = ir.kind(op);
        let dialect = ir.kind(op).dialect();
        let is_only_ours =
            kind.is_registered() && dialect != "builtin" && !SHARED_DIALECTS.contains(&dialect);
        is_only_ours
            || !ir.successors(op).is_empty()
            || ir.is::<memref::Alloc>(op)
            || ir.is::<memref::Dealloc>(op)
    };
    let mut stages = Vec::new();
    if walk::uses_dialect(module, &["tosa"]) {
        stages.push("func.func(tosa-to-linalg-named,tosa-to-linalg)");
        stages.push("tosa-to-arith{include-apply-rescale},tosa-to-tensor,tosa-to-scf");
    }
    stages.push("convert-elementwise-to-linalg,canonicalize");
    stages.push(BUFFERIZE);
    stages.push("canonicalize");
    if walk::find(module, &hinders_freeing).is_none() {
        stages.push("buffer-deallocation-pipeline");
    }
    stages.push("convert-bufferization-to-memref,convert-linalg-to-affine-loops,canonicalize");
    stages.join(",")
}

fn transform(module: &mut Ir, passes: &str, context: &mut PassContext) -> Result {
    let job = Job::Transform(passes.to_owned());
    let mut said = Vec::new();
    let offered = exchange::offer(module, &mut said, |text| {
        job.submit(module.context(), text.as_bytes())
    });
    for diagnostic in said {
        context.relay(diagnostic);
    }
    let exchange::Offered {
        answer: Answer::Module { text, .. },
        lowered,
    } = offered?
    else {
        unreachable!("a transform gives a module");
    };
    for reason in lowered {
        let message = format_args!(
            "lowered this function's affine ops, because MLIR says: {}",
            reason.message()
        );
        context.remark(reason.location(), message);
    }
    *module = exchange::import(module.context(), &text)?;
    Ok(())
}

/// Runs `edit` while the functions through which `run` calls the entry are away. They are made of
/// ops that upstream does not know, at which some of its passes stop.
fn without_harness(module: &mut Ir, edit: impl FnOnce(&mut Ir) -> Result) -> Result {
    let members = module.members();
    let harness = members.filter(|&op| is_harness(module, op));
    let harness: Vec<(Op, Ir)> = harness
        .filter_map(|op| Some((op, module.nested(op)?.clone())))
        .collect();
    for &(op, _) in &harness {
        module.erase_op(op)?;
    }
    edit(module)?;
    let end = InsertPoint::End(module.body().expect("a module has a body"));
    for (_, function) in harness {
        Builder::new(module, end, Location::Unknown).insert_nested(function);
    }
    Ok(())
}
