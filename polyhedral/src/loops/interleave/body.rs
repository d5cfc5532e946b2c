//! Copying a block for all copies at once. They take turns at each stretch of plain ops, and share
//! each loop and conditional.

use terrace_dialects::affine::For;
use terrace_dialects::scf;
use terrace_ir::prelude::*;

use super::copy::BodyCopy;
use super::masks::run_both_branches;

/// Copies all but the terminator of `block`, and returns what that yields in each copy.
pub(super) fn copy_block(
    builder: &mut Builder<'_>,
    block: Block,
    copies: &mut [BodyCopy],
) -> Vec<Value> {
    let mut ops: Vec<Op> = builder.ops(block).collect();
    let exit = ops.pop().expect("a block has a terminator");
    let is_plain = |op: &Op| builder.regions(*op).is_empty();
    let stretches: Vec<_> = ops
        .chunk_by(|first, second| is_plain(first) && is_plain(second))
        .collect();
    for stretch in stretches {
        let first = stretch[0];
        if let Some(choice) = builder.cast::<scf::If>(first)
            && copies[0].varies(choice.condition(builder))
        {
            with_stack(|| run_both_branches(builder, choice, copies));
        } else if !builder.regions(first).is_empty() {
            with_stack(|| share(builder, first, copies));
        } else {
            for copy in &mut *copies {
                for &op in stretch {
                    copy.copy(builder, op);
                }
            }
        }
    }
    let yielded = builder.operands(exit).to_vec();
    widen_all(builder, copies, &yielded)
}

/// `values` in the first copy, then in the second, and so on.
fn widen_all(builder: &mut Builder<'_>, copies: &[BodyCopy], values: &[Value]) -> Vec<Value> {
    let mut all = Vec::new();
    for copy in copies {
        for &value in values {
            all.push(copy.widened(builder, value));
        }
    }
    all
}

/// The types of what [`widen_all`] gives.
pub(super) fn widened_types(ir: &Ir, copies: &[BodyCopy], values: &[Value]) -> Vec<Type> {
    let types = values
        .iter()
        .map(|&value| copies[0].widened_type(ir.ty(value)));
    types.collect::<Vec<_>>().repeat(copies.len())
}

/// Gives each copy its share of `new`, which is ordered as by [`widen_all`], to stand for `old`.
pub(super) fn define_all(copies: &mut [BodyCopy], old: &[Value], new: &[Value]) {
    for (copy, share) in copies.iter_mut().zip(new.chunks(old.len().max(1))) {
        for (&old, &new) in old.iter().zip(share) {
            copy.define_widened(old, new);
        }
    }
}

/// Builds one loop or conditional that does what `op` does in every copy. Its bounds or its
/// condition are the same in all.
fn share(builder: &mut Builder<'_>, op: Op, copies: &mut [BodyCopy]) {
    let old_results = builder.results(op).to_vec();
    let old_regions = builder.regions(op).to_vec();
    let types = widened_types(builder, copies, &old_results);
    let inner_loop = builder.cast::<For>(op);
    let inits = inner_loop.map_or(Vec::new(), |inner| inner.inits(builder).to_vec());

    let mut state = builder.state(op);
    let controls = state.operands.len() - inits.len();
    for operand in &mut state.operands[..controls] {
        *operand = copies[0].in_lane(builder, *operand, 0);
    }
    state.result_types = types.iter().copied().collect();
    for _ in &old_regions {
        state.regions.push(builder.create_region());
    }
    let inits = widen_all(builder, copies, &inits);
    let shared = builder.insert(state);

    let mut arg_types = Vec::new();
    if let Some(shared) = builder.cast::<For>(shared) {
        shared.set_inits(builder, &inits);
        arg_types = [&[Type::index()], types.as_slice()].concat();
    }
    for (from, to) in old_regions
        .into_iter()
        .zip(builder.regions(shared).to_vec())
    {
        if let Some(from) = builder.entry_block(from) {
            let to = builder.append_block(to, &arg_types);
            fill_shared_block(builder, from, to, copies);
        }
    }
    define_all(copies, &old_results, builder.results(shared));
}

fn fill_shared_block(builder: &mut Builder<'_>, from: Block, to: Block, copies: &mut [BodyCopy]) {
    if let Some((&old_counter, old_carried)) = builder.args(from).split_first() {
        let new_args = builder.args(to);
        for copy in &mut *copies {
            copy.define_uniform(old_counter, new_args[0]);
        }
        define_all(copies, old_carried, &new_args[1..]);
    }
    let inside = &mut builder.at(InsertPoint::End(to));
    let exit = inside.last_op(from).expect("a block has a terminator");
    let mut state = OpState::new(inside.kind(exit), inside.location(exit));
    state.add_operands(&copy_block(inside, from, copies));
    inside.insert(state);
}
