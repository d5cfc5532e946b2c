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
    let outward = std::iter::successors(scope.stand_in(), |stand_in| stand_in.scope.stand_in());
    let mut depth = 0;
    for stand_in in outward {
        depth += stand_in.read(|ir, op| ir.ancestors(op).count())?;
    }
    Ok(depth)
}

/// How many regions deep `op` goes.
pub(crate) fn height_of(ir: &Ir, op: Op) -> usize {
    let mut height = own_height(ir, op);
    for inner in ir.descendants(op) {
        let between = ir.ancestors(inner).take_while(|&outer| outer != op).count();
        height = height.max(1 + between + own_height(ir, inner));
    }
    height
}

/// The same without the ops in its regions, but with those of a function that it stands in for.
fn own_height(ir: &Ir, op: Op) -> usize {
    match ir.nested(op) {
        Some(nested) => terrace::ir::with_stack(|| height_of(nested, nested.root())),
        None => usize::from(!ir.regions(op).is_empty()),
    }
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
    let is_elsewhere = |&target: &Block| ir.parent_region(target) != ir.parent_region(block);
    if successors.iter().any(is_elsewhere) {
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
        let is_own =
            |&value: &Value| ir.defining_op(value) == Some(op) || ir.is_defined_in(value, op);
        if replacements.iter().any(is_own) {
            return Err(ir.error(op, "cannot be replaced by a value that it defines"));
        }
        let inner_values = values_within(ir, op);
        let mut users = inner_values.iter().flat_map(|&value| ir.users(value));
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

/// The block arguments and results that are defined within the regions of `op`.
fn values_within(ir: &Ir, op: Op) -> Vec<Value> {
    let mut values = Vec::new();
    for owner in ir.descendants(op).chain([op]) {
        for &region in ir.regions(owner) {
            values.extend(ir.blocks(region).flat_map(|block| ir.args(block)));
        }
    }
    values.extend(ir.descendants(op).flat_map(|inner| ir.results(inner)));
    values
}
