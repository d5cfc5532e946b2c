//! If-conversion in lanes: where lanes disagree on a conditional, both branches run, each under
//! the mask of the lanes that take it.
//!
//! ```text
//! if c { a[i] = x }    =>    if any(c) { masked_store(a[i..i + 4], c, x) }
//! ```

use terrace_dialects::arith::{self, OrI, Select, XOrI};
use terrace_dialects::vector::{Combiner, Kind, Reduce};
use terrace_dialects::{IfBranch, scf};
use terrace_ir::prelude::*;

use super::body::{copy_block, define_all, widened_types};
use super::copy::BodyCopy;

/// Does the work of `choice` in every copy.
pub(super) fn run_both_branches(
    builder: &mut Builder<'_>,
    choice: scf::If,
    copies: &mut [BodyCopy],
) {
    let condition = choice.condition(builder);
    let results = choice.results(builder).to_vec();
    let conditions: Vec<Value> = copies
        .iter()
        .map(|copy| copy.widened(builder, condition))
        .collect();
    let if_true = run_branch(builder, choice, IfBranch::Then, &conditions, copies);
    let if_false = run_branch(builder, choice, IfBranch::Else, &conditions, copies);

    let mut chosen = Vec::new();
    for (index, (if_true, if_false)) in if_true.into_iter().zip(if_false).enumerate() {
        let condition = conditions[index / results.len()];
        chosen.push(Select::build(builder, condition, if_true, if_false));
    }
    define_all(copies, &results, &chosen);
}

/// Copies one branch under its masks, given each copy's condition. Returns what it yields.
fn run_branch(
    builder: &mut Builder<'_>,
    choice: scf::If,
    branch: IfBranch,
    conditions: &[Value],
    copies: &mut [BodyCopy],
) -> Vec<Value> {
    let Some(block) = builder.entry_block(choice.branch(builder, branch)) else {
        return Vec::new();
    };
    let outer_masks: Vec<Option<Value>> = copies.iter().map(|copy| copy.mask).collect();
    for (copy, &condition) in copies.iter_mut().zip(conditions) {
        copy.mask = Some(narrow(builder, copy.mask, condition, branch));
    }
    let yielded = if copies[0].plan().is_tested(block) {
        let types = widened_types(builder, copies, choice.results(builder));
        copy_if_taken(builder, block, &types, copies)
    } else {
        copy_block(builder, block, copies)
    };
    for (copy, outer) in copies.iter_mut().zip(outer_masks) {
        copy.mask = outer;
    }
    yielded
}

/// The lanes of `outer`, or of all, that `condition` sends into `branch`.
fn narrow(
    builder: &mut Builder<'_>,
    outer: Option<Value>,
    condition: Value,
    branch: IfBranch,
) -> Value {
    let ty = builder.ty(condition);
    let none = arith::int(builder, 0, ty);
    let all = arith::int(builder, -1, ty);
    let inner = match branch {
        IfBranch::Then => condition,
        IfBranch::Else => XOrI::build(builder, condition, all),
    };
    match outer {
        // Not an `and`: the condition may be poison in a lane that is off.
        Some(outer) => Select::build(builder, outer, inner, none),
        None => inner,
    }
}

/// Copies `block`, whose copies yield `types`, under a test that some lane takes it. That spares
/// the slow masked stores, and makes it safe to load what all lanes share.
fn copy_if_taken(
    builder: &mut Builder<'_>,
    block: Block,
    types: &[Type],
    copies: &mut [BodyCopy],
) -> Vec<Value> {
    let masks = copies.iter().filter_map(|copy| copy.mask);
    let union = masks
        .reduce(|union, mask| OrI::build(builder, union, mask))
        .expect("each copy has a mask");
    let is_taken = Reduce::build(builder, Kind(Combiner::Or), union, None);
    let test = scf::If::build(builder, is_taken, types);
    let end = test.add_branch(builder, IfBranch::Then);
    let yielded = copy_block(
        &mut builder.at(InsertPoint::Before(end.into())),
        block,
        copies,
    );
    end.set_values(builder, &yielded);
    if !types.is_empty() {
        let before = &mut Builder::before(builder, test);
        let unused: Vec<Value> = types.iter().map(|&ty| arith::zero(before, ty)).collect();
        let end = test.add_branch(builder, IfBranch::Else);
        end.set_values(builder, &unused);
    }
    test.results(builder).to_vec()
}
