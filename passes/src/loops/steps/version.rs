//! Putting a loop under a test, so that it may assume what was tested.

use terrace_dialects::affine::{self, AppliedMap, For};
use terrace_dialects::arith::AndI;
use terrace_dialects::memref::DistinctObjects;
use terrace_dialects::memref::alias::{self, ByteRange};
use terrace_dialects::scf;
use terrace_ir::prelude::*;

use crate::loops::analysis::Reference;

/// A test costs two compares for each pair.
const MAX_TESTED_PAIRS: usize = 48;

/// Moves `op` into the first branch of `choice`, given the yields of both, and returns its copy in the second if `copies`.
fn branch_to(ir: &mut Ir, op: For, choice: Op, exits: [Op; 2], copies: bool) -> Option<For> {
    let copy = copies.then(|| Builder::before(ir, exits[1]).insert_clone(op, &mut Mapping::default()));
    let otherwise = copy.map_or(op.inits(ir), |copy| ir.results(copy)).to_vec();
    ir.set_operand_group(exits[1], 0, &otherwise);
    ir.move_op(op, InsertPoint::Before(exits[0]));
    let results = op.results(ir).to_vec();
    results.iter().zip(ir.results(choice).to_vec()).for_each(|(&old, new)| ir.replace_uses(old, new));
    ir.set_operand_group(exits[0], 0, &results);
    copy.and_then(|copy| ir.cast(copy))
}

/// Runs `op` only if every result of `conditions` is at least zero. Otherwise runs a copy, which is returned, if `copies`,
/// and nothing if not.
pub(crate) fn guard(ir: &mut Ir, op: For, conditions: &[AppliedMap], copies: bool) -> Option<For> {
    if conditions.is_empty() {
        return None;
    }
    let (applied, types) = (AppliedMap::concat(conditions), ir.types(op.results(ir)));
    let constraints = applied.map.results().iter().map(|&expr| AffineConstraint { expr, is_equality: false });
    let set = IntegerSet::new(applied.map.dims(), applied.map.symbols(), constraints.collect());
    let builder = &mut Builder::before(ir, op);
    let choice = affine::If::build(builder, &applied.operands, set, &types);
    let exits = [true, false].map(|holds| choice.add_branch(builder, holds).into());
    branch_to(ir, op, choice.into(), exits, copies)
}

/// Makes the buffers of `references`, which are those of `op`, known to be distinct in it, with a copy of it for when
/// they are not. Says whether it did: it does not if there is no need or no way.
pub(crate) fn version_on_overlap(ir: &mut Ir, op: For, references: &[Reference]) -> bool {
    let mut buffers = Vec::new();
    for reference in references {
        if !buffers.contains(&reference.buffer) {
            buffers.push(reference.buffer);
        }
    }
    let is_written = |index: usize| references.iter().any(|other| other.is_store && other.buffer == buffers[index]);
    let pairs: Vec<_> = (0..buffers.len())
        .flat_map(|second| (0..second).map(move |first| (first, second)))
        .filter(|&(first, second)| {
            (is_written(first) || is_written(second)) && alias::may_overlap(ir, buffers[first], buffers[second])
        })
        .collect();
    let is_testable = buffers.iter().all(|&buffer| ByteRange::can_build(ir.context(), ir.ty(buffer)));
    if !(is_testable && (1..=MAX_TESTED_PAIRS).contains(&pairs.len())) {
        return false;
    }

    let builder = &mut Builder::before(ir, op);
    let ranges: Vec<_> = buffers.iter().filter_map(|&buffer| ByteRange::build(builder, buffer)).collect();
    let tests: Vec<_> =
        pairs.iter().map(|&(first, second)| ranges[first].build_disjoint(builder, ranges[second])).collect();
    let are_disjoint = tests[1..].iter().fold(tests[0], |all, &test| AndI::build(builder, all, test));
    let (results, types) = (builder.types(op.results(builder)), builder.types(&buffers));
    let choice = scf::If::build(builder, are_disjoint, &results);
    let exits = [true, false].map(|holds| choice.add_branch(builder, holds).into());
    branch_to(ir, op, choice.into(), exits, true);
    let distinct = DistinctObjects::build(&mut Builder::before(ir, op), &buffers, &types);
    for (&buffer, promised) in buffers.iter().zip(distinct.results(ir).to_vec()) {
        ir.replace_uses_if(buffer, promised, |ir, found| ir.is_within(found.user, op));
    }
    true
}
