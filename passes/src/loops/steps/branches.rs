//! Running both branches of a conditional on which lanes disagree, each under the mask of the lanes that take it.

use terrace_dialects::IfBranch;
use terrace_dialects::arith::{self, OrI, Select, XOrI};
use terrace_dialects::scf;
use terrace_dialects::vector::{Combiner, Kind, Reduce};
use terrace_ir::prelude::*;

use super::lanes::Lanes;
use super::lockstep::{copy_block, define_all};

/// Does the work of `choice` in every copy.
pub(super) fn run_both_branches(builder: &mut Builder<'_>, choice: scf::If, copies: &mut [Lanes]) {
    let (condition, results) = (choice.condition(builder), choice.results(builder).to_vec());
    let conditions: Vec<Value> = copies
        .iter()
        .map(|copy| copy.packed(builder, condition))
        .collect();
    let outer_masks: Vec<Option<Value>> = copies.iter().map(|copy| copy.mask).collect();
    let [taken, others] = [true, false].map(|holds| {
        let Some(block) = builder.entry_block(choice.branch(builder, IfBranch::taken_if(holds)))
        else {
            return Vec::new();
        };
        for ((copy, &condition), &outer) in copies.iter_mut().zip(&conditions).zip(&outer_masks) {
            copy.mask = Some(narrow(builder, outer, condition, holds));
        }
        let touches_memory = builder.ops(block).any(|op| {
            builder
                .effects(op)
                .is_none_or(|effects| !effects.is_empty())
        });
        if touches_memory {
            copy_if_taken(builder, block, &results, copies)
        } else {
            copy_block(builder, block, copies)
        }
    });
    copies
        .iter_mut()
        .zip(outer_masks)
        .for_each(|(copy, outer)| copy.mask = outer);
    let choose = |index: usize| {
        Select::build(
            builder,
            conditions[index / results.len()],
            taken[index],
            others[index],
        )
    };
    let chosen: Vec<Value> = (0..taken.len()).map(choose).collect();
    define_all(copies, &results, &chosen);
}

/// The lanes of `outer`, or of all, in which `condition` is `holds`.
fn narrow(builder: &mut Builder<'_>, outer: Option<Value>, condition: Value, holds: bool) -> Value {
    let ty = builder.ty(condition);
    let [none, all] = [0, -1].map(|bit| arith::int(builder, bit, ty));
    let inner = if holds {
        condition
    } else {
        XOrI::build(builder, condition, all)
    };
    // Not an `and`: the condition may be poison in a lane that is off.
    outer.map_or(inner, |outer| Select::build(builder, outer, inner, none))
}

/// Copies `block` under a test that some lane takes it. That spares the slow masked stores, and makes it safe to load
/// what all lanes share.
fn copy_if_taken(
    builder: &mut Builder<'_>,
    block: Block,
    results: &[Value],
    copies: &mut [Lanes],
) -> Vec<Value> {
    let masks = copies.iter().filter_map(|copy| copy.mask);
    let union = masks
        .reduce(|union, mask| OrI::build(builder, union, mask))
        .expect("each copy has a mask");
    let is_taken = Reduce::build(builder, Kind(Combiner::Or), union, None);
    let types: Vec<Type> = results
        .iter()
        .map(|&result| copies[0].packed_type(builder.ty(result)))
        .collect();
    let types = types.repeat(copies.len());
    let test = scf::If::build(builder, is_taken, &types);
    let end = test.add_branch(builder, IfBranch::Then);
    let yielded = copy_block(
        &mut builder.at(InsertPoint::Before(end.into())),
        block,
        copies,
    );
    end.set_values(builder, &yielded);
    if !types.is_empty() {
        let unused: Vec<Value> = types
            .iter()
            .map(|&ty| arith::zero(&mut Builder::before(builder, test), ty))
            .collect();
        test.add_branch(builder, IfBranch::Else)
            .set_values(builder, &unused);
    }
    test.results(builder).to_vec()
}
