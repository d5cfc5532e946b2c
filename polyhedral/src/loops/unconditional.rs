//! Hoisting and sinking: accesses that happen whichever way a branch goes leave it, and so need no
//! mask.
//!
//! ```text
//! if c { a[i] = b[i] } else { a[i] = -b[i] }    =>    t = b[i];  a[i] = if c { t } else { -t }
//! ```

use terrace_dialects::affine::{ArrayRef, For};
use terrace_dialects::memref::alias;
use terrace_dialects::{IfBranch, scf};
use terrace_ir::prelude::*;

use crate::nest::{Reference, references};

/// Takes out of each `scf.if` within the innermost loop `op` the accesses that need not be in it.
pub(crate) fn make_accesses_unconditional(ir: &mut Ir, op: For) -> Result {
    let all = ir.descendants_post_order(op).into_iter();
    let choices: Vec<scf::If> = all.filter_map(|inner| ir.cast(inner)).collect();
    if choices.is_empty() || references(ir, op).is_err() {
        return Ok(());
    }
    for mut choice in choices {
        hoist_loads(ir, choice)?;
        while let Some(stores) = common_store(ir, choice) {
            choice = sink(ir, choice, &stores)?;
        }
    }
    Ok(())
}

/// The references within one branch of `choice`, in order.
fn references_in(ir: &Ir, choice: scf::If, branch: IfBranch) -> Vec<Reference> {
    let Some(block) = ir.entry_block(choice.branch(ir, branch)) else {
        return Vec::new();
    };
    let all = ir
        .ops(block)
        .flat_map(|op| std::iter::once(op).chain(ir.descendants(op)));
    all.filter_map(|op| Reference::of(ir, op)).collect()
}

/// Whether `reference` runs whenever its branch of `choice` does, at a place that is known before.
fn is_movable(ir: &Ir, reference: &Reference, choice: scf::If) -> bool {
    ir.parent_op(reference.op) == Some(choice.into()) && !reference.subscripts.varies_in(ir, choice)
}

fn may_conflict(ir: &Ir, first: &Reference, second: &Reference) -> bool {
    (first.is_store || second.is_store) && alias::may_overlap(ir, first.buffer, second.buffer)
}

/// Hoists the loads of elements that are also touched if their branch is not taken.
fn hoist_loads(ir: &mut Ir, choice: scf::If) -> Result {
    let around = ir.parent_block(choice).expect("it lies in a loop");
    for (branch, other) in [
        (IfBranch::Then, IfBranch::Else),
        (IfBranch::Else, IfBranch::Then),
    ] {
        let mut touched = references_in(ir, choice, other);
        touched.retain(|reference| is_movable(ir, reference, choice));
        touched.extend(ir.ops(around).filter_map(|op| Reference::of(ir, op)));
        let own = references_in(ir, choice, branch);
        let mut hoisted = Vec::new();
        for (position, load) in own.iter().enumerate() {
            let may_hoist = !load.is_store
                && is_movable(ir, load, choice)
                && touched.iter().any(|other| other.is_same_place(load))
                && !own[..position]
                    .iter()
                    .any(|earlier| may_conflict(ir, earlier, load));
            if may_hoist {
                hoisted.push(load);
            }
        }
        for load in hoisted {
            let ty = ir.ty(load.value);
            let builder = &mut Builder::before(ir, choice);
            let value = ArrayRef::load(builder, load.buffer, &load.subscripts, ty);
            ir.replace_op(load.op, &[value])?;
        }
    }
    Ok(())
}

/// A store of each branch to one place, after which neither touches that.
fn common_store(ir: &Ir, choice: scf::If) -> Option<[Reference; 2]> {
    let final_stores = |branch: IfBranch| {
        let all = references_in(ir, choice, branch);
        let mut stores = Vec::new();
        for (position, store) in all.iter().enumerate() {
            let is_final = !all[position + 1..]
                .iter()
                .any(|later| may_conflict(ir, store, later));
            if store.is_store && is_final && is_movable(ir, store, choice) {
                stores.push(store.clone());
            }
        }
        stores
    };
    let otherwise = final_stores(IfBranch::Else);
    final_stores(IfBranch::Then).into_iter().find_map(|first| {
        let second = otherwise.iter().find(|other| other.is_same_place(&first))?;
        Some([first, second.clone()])
    })
}

/// Replaces `choice` by one that yields what the `stores` write, and one store after it.
fn sink(ir: &mut Ir, choice: scf::If, stores: &[Reference; 2]) -> Result<scf::If> {
    let mut types = ir.types(choice.results(ir)).to_vec();
    types.push(ir.ty(stores[0].value));
    let condition = choice.condition(ir);
    let builder = &mut Builder::before(ir, choice);
    let wider = scf::If::build(builder, condition, &types);
    for (branch, store) in [IfBranch::Then, IfBranch::Else].into_iter().zip(stores) {
        let block = builder.parent_block(store.op).expect("it lies in a branch");
        let mut ops: Vec<Op> = builder.ops(block).collect();
        let exit = ops.pop().expect("a block has a terminator");
        let yielded = [builder.operands(exit), &[store.value]].concat();
        let end = wider.add_branch(builder, branch);
        end.set_values(builder, &yielded);
        for op in ops.into_iter().filter(|&op| op != store.op) {
            builder.move_op(op, InsertPoint::Before(end.into()));
        }
    }
    let mut results = wider.results(builder).to_vec();
    let stored = results.pop().expect("it yields what is stored");
    ArrayRef::store(builder, stored, stores[0].buffer, &stores[0].subscripts);
    ir.replace_op(choice, &results)?;
    Ok(wider)
}
