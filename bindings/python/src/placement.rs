//! What no edit may do, because even the printer and the verifier rely on it: nest without end,
//! branch out of a region, or leave a use of something erased. All other mistakes are the
//! verifier's to find.

use std::collections::HashSet;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use terrace::ir::{Block, Diagnostic, Ir, MAX_NESTING, Op, Value};

use crate::store::Scope;

/// How many regions lie around the root of `scope`.
pub(crate) fn depth_of(scope: &Scope) -> PyResult<usize> {
    let mut outward = std::iter::successors(scope.stand_in(), |stand_in| stand_in.scope.stand_in());
    outward.try_fold(0, |depth, stand_in| {
        stand_in.read(|ir, op| depth + ir.ancestors(op).count())
    })
}

/// How many regions deep `op` goes.
pub(crate) fn height_of(ir: &Ir, op: Op) -> usize {
    let own = |op: Op| match ir.nested(op) {
        Some(nested) => terrace::ir::with_stack(|| height_of(nested, nested.root())),
        None => usize::from(!ir.regions(op).is_empty()),
    };
    let below =
        |inner: Op| 1 + ir.ancestors(inner).take_while(|&outer| outer != op).count() + own(inner);
    ir.descendants(op).map(below).fold(own(op), usize::max)
}

/// Checks that `block`, in a scope at `depth`, can take an op of `height` that branches to
/// `successors`.
pub(crate) fn check_fit(
    ir: &Ir,
    block: Block,
    depth: usize,
    height: usize,
    successors: &[Block],
) -> PyResult<()> {
    let around = ir
        .block_owner(block)
        .map_or(0, |owner| 1 + ir.ancestors(owner).count());
    if depth + around + height > MAX_NESTING as usize {
        return Err(PyValueError::new_err(format!(
            "regions would nest deeper than the limit of {MAX_NESTING}"
        )));
    }
    if successors
        .iter()
        .any(|&target| ir.parent_region(target) != ir.parent_region(block))
    {
        return Err(PyValueError::new_err(
            "an op can branch only to blocks of its own region",
        ));
    }
    Ok(())
}

/// Checks that nothing outside `ops` uses a value that is defined within their regions, nor would
/// once their results are replaced by `replacements`.
pub(crate) fn check_unused(ir: &Ir, ops: &[Op], replacements: &[Value]) -> Result<(), Diagnostic> {
    let doomed: HashSet<Op> = ops
        .iter()
        .flat_map(|&op| ir.descendants(op).chain([op]))
        .collect();
    for &op in ops {
        if replacements
            .iter()
            .any(|&value| ir.defining_op(value) == Some(op) || ir.is_defined_in(value, op))
        {
            return Err(ir.error(op, "cannot be replaced by a value that it defines"));
        }
        let owners = ir.descendants(op).chain([op]);
        let args = owners
            .flat_map(|owner| ir.regions(owner))
            .flat_map(|&region| ir.blocks(region))
            .flat_map(|it| ir.args(it));
        let mut users = args
            .chain(ir.descendants(op).flat_map(|inner| ir.results(inner)))
            .flat_map(|&value| ir.users(value));
        if let Some(user) = users.find(|user| !doomed.contains(user)) {
            let error = ir.error(op, "cannot be erased while a value within it is in use");
            return Err(error.with_note(
                ir.location(user),
                format_args!("used by this '{}'", ir.name(user)),
            ));
        }
    }
    Ok(())
}
