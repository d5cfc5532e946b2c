//! Putting a loop under a test, so that it may assume what was tested.

use terrace_dialects::IfBranch;
use terrace_dialects::affine::{self, AppliedMap, For};
use terrace_dialects::memref::overlap::{OverlapTest, is_overlap_fallback};
use terrace_ir::prelude::*;

use crate::loops::analysis::{Reference, innermost_loops, references};

/// A test costs two compares for each pair.
const MAX_TESTED_PAIRS: usize = 48;

/// Moves `op` into the first branch of `choice`, given the yields of both, and returns its copy in the second if `copies`.
fn branch_to(ir: &mut Ir, op: For, choice: Op, exits: [Op; 2], copies: bool) -> Option<For> {
    let copy =
        copies.then(|| Builder::before(ir, exits[1]).insert_clone(op, &mut Mapping::default()));
    let otherwise = copy.map_or(op.inits(ir), |copy| ir.results(copy)).to_vec();
    ir.set_operand_group(exits[1], 0, &otherwise);
    ir.move_op(op, InsertPoint::Before(exits[0]));
    let results = op.results(ir).to_vec();
    results
        .iter()
        .zip(ir.results(choice).to_vec())
        .for_each(|(&old, new)| ir.replace_uses(old, new));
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
    let constraints = applied.map.results().iter().map(|&expr| AffineConstraint {
        expr,
        is_equality: false,
    });
    let set = IntegerSet::new(
        applied.map.dims(),
        applied.map.symbols(),
        constraints.collect(),
    );
    let builder = &mut Builder::before(ir, op);
    let choice = affine::If::build(builder, &applied.operands, set, &types);
    let exits =
        [true, false].map(|holds| choice.add_branch(builder, IfBranch::taken_if(holds)).into());
    branch_to(ir, op, choice.into(), exits, copies)
}

/// Makes the buffers of `references`, which are those of `op`, known to be distinct in it, with a copy of it for when
/// they are not. Says whether it did: it does not if there is no need or no way.
fn version_on_overlap(ir: &mut Ir, op: For, references: &[Reference]) -> bool {
    let test = OverlapTest::new(
        ir,
        references
            .iter()
            .map(|reference| (reference.buffer, reference.is_store)),
    );
    let results = ir.types(op.results(ir));
    let is_cheap = test.pairs() <= MAX_TESTED_PAIRS;
    let Some(versions) = is_cheap
        .then(|| test.build(&mut Builder::before(ir, op), &results))
        .flatten()
    else {
        return false;
    };
    branch_to(
        ir,
        op,
        versions.choice.into(),
        [versions.checked, versions.fallback],
        true,
    );
    for (buffer, promised) in versions.distinct {
        ir.replace_uses_if(buffer, promised, |ir, found| ir.is_within(found.user, op));
    }
    true
}

/// Puts each nest whose buffers may overlap under a test. Returns the innermost loops that are worth working on.
pub(crate) fn separate_buffers(ir: &mut Ir, context: &mut PassContext) -> Vec<For> {
    let mut loops = innermost_loops(ir, ir.root());
    loops.retain(|&op| !is_overlap_fallback(ir, op.into()));
    let mut last_nest = None;
    for &op in &loops {
        if last_nest.is_some_and(|nest| ir.is_within(op, nest)) {
            continue;
        }
        let around = std::iter::successors(Some(Op::from(op)), |&inner| ir.parent_op(inner))
            .filter_map(|outer| ir.cast(outer));
        let Some((nest, references)) = around
            .map_while(|outer| Some((outer, references(ir, outer).ok()?)))
            .last()
        else {
            continue;
        };
        context.count(
            "nests tested for overlap",
            version_on_overlap(ir, nest, &references).into(),
        );
        last_nest = Some(nest);
    }
    loops
}
