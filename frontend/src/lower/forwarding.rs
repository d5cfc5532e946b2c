//! Store-to-load forwarding out of branches.
//!
//! ```text
//! if c { a[i] = x }; y = a[i]   =>   old = a[i]; y = if c { a[i] = x; x } else { old }
//! ```
//!
//! In lanes the store is masked, and a load straight after a masked store has to wait until that
//! has reached the cache.

use terrace_dialects::memref::alias::may_overlap;
use terrace_dialects::{IfBranch, affine, scf};
use terrace_ir::prelude::*;

/// How many ops after a branch are searched for loads.
const MAX_DISTANCE: usize = 128;

/// What an op does to the element that some load reads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Influence {
    None,
    Stores,
    Unknown,
}

/// Forwards what the branches within `root` store.
pub(super) fn forward_out_of_branches(ir: &mut Ir, root: Op) {
    let loads: Vec<Op> = ir
        .descendants(root)
        .filter(|&op| ir.is::<affine::Load>(op))
        .collect();
    for load in loads {
        let Some(place) = access(ir, load).filter(|place| !place.map.results().is_empty()) else {
            continue;
        };
        let Some(branch) = storing_branch(ir, load, &place) else {
            continue;
        };
        ir.move_op(load, InsertPoint::Before(branch.into()));
        let users: Vec<Op> = ir.users(place.value).collect();
        let forwarded = yield_element(ir, branch, &place, place.value);
        ir.replace_uses_if(place.value, forwarded, |_, found| {
            users.contains(&found.user)
        });
    }
}

fn access(ir: &Ir, op: Op) -> Option<Access> {
    ir.interface::<dyn MemoryAccess>(op)?.access(ir)
}

/// The branch before `load` that is the last op to change its `place`.
fn storing_branch(ir: &Ir, load: Op, place: &Access) -> Option<scf::If> {
    let earlier = std::iter::successors(ir.prev_op(load), |&op| ir.prev_op(op));
    for op in earlier.take(MAX_DISTANCE) {
        match influence(ir, op, place) {
            Influence::None => {}
            Influence::Stores => return ir.cast(op),
            Influence::Unknown => return None,
        }
    }
    None
}

fn influence(ir: &Ir, op: Op, place: &Access) -> Influence {
    if ir.is::<scf::If>(op) {
        let blocks = ir.regions(op).iter().flat_map(|&region| ir.blocks(region));
        let inner = blocks.flat_map(|block| ir.ops(block));
        let each = inner.map(|inner| with_stack(|| influence(ir, inner, place)));
        return each.max().unwrap_or(Influence::None);
    }
    let Some(own) = access(ir, op) else {
        let is_harmless =
            ir.regions(op).is_empty() && (ir.is_removable(op) || ir.is::<scf::Yield>(op));
        return if is_harmless {
            Influence::None
        } else {
            Influence::Unknown
        };
    };
    let is_load = ir.defining_op(own.value) == Some(op);
    if is_load || !may_overlap(ir, own.buffer, place.buffer) {
        return Influence::None;
    }
    if own.buffer == place.buffer && own.map == place.map && own.operands == place.operands {
        return Influence::Stores;
    }
    Influence::Unknown
}

/// Gives `branch` one more result: what is at `place` after it, if `before` was there.
fn yield_element(ir: &mut Ir, branch: scf::If, place: &Access, before: Value) -> Value {
    let condition = branch.condition(ir);
    let mut types = ir.types(ir.results(branch));
    types.push(ir.ty(before));
    let wider = scf::If::build(&mut Builder::before(ir, branch), condition, &types);
    let regions = ir.regions(branch).to_vec();
    for (side, region) in [IfBranch::Then, IfBranch::Else].into_iter().zip(regions) {
        let end = Op::from(wider.add_branch(&mut Builder::before(ir, branch), side));
        let block = ir
            .entry_block(region)
            .expect("a branch on data has both sides");
        let mut ops: Vec<Op> = ir.ops(block).collect();
        let old_end = ops.pop().expect("a side has a terminator");
        let mut current = before;
        for op in ops {
            ir.move_op(op, InsertPoint::Before(end));
            if influence(ir, op, place) == Influence::Stores {
                current = match ir.cast::<scf::If>(op) {
                    Some(inner) => with_stack(|| yield_element(ir, inner, place, current)),
                    None => access(ir, op).expect("it is a store").value,
                };
            }
        }
        let yielded = [ir.operands(old_end), &[current]].concat();
        ir.set_operand_group(end, 0, &yielded);
    }
    let mut results = ir.results(wider).to_vec();
    let element = results.pop().expect("it has one more result");
    ir.replace_op(branch, &results)
        .expect("the other results are the same");
    element
}
