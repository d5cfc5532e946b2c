//! Putting the body of one function in the place of a call.

use terrace_ir::prelude::*;

use crate::transforms::edges::jump_kind;
use crate::walk;

/// The stack that the function allocates, if all of it can simply become part of a caller's frame.
pub(super) fn stack_bytes(function: &Ir) -> Option<u64> {
    let mut allocations = function
        .descendants(function.root())
        .filter(|&op| function.has_trait(op, Trait::AllocatesStack));
    allocations.try_fold(0, |total: u64, op| {
        total.checked_add(fixed_bytes(function, op)?)
    })
}

/// Whether the function ends the life of the allocation before it returns.
fn is_released(ir: &Ir, allocation: Op) -> bool {
    let frees = |user: Op| {
        ir.own_effects(user)
            .is_some_and(|all| all.iter().any(|one| one.kind == EffectKind::Free))
    };
    ir.results(allocation)
        .iter()
        .flat_map(|&buffer| ir.users(buffer))
        .any(frees)
}

/// The size of a stack allocation that does not pile up and whose operands, which are lengths, are constants.
fn fixed_bytes(function: &Ir, allocation: Op) -> Option<u64> {
    let memref = function
        .results(allocation)
        .first()
        .and_then(|&result| function.ty(result).as_memref());
    let element = memref
        .and_then(|ty| function.context().size_of(ty.element))
        .unwrap_or(1);
    let known = memref
        .into_iter()
        .flat_map(|ty| ty.shape.iter().flatten())
        .map(|&size| Some(size));
    let given = function
        .operands(allocation)
        .iter()
        .map(|&size| function.constant_int(size));
    let bytes = known.chain(given).try_fold(element as u64, |bytes, size| {
        bytes.checked_mul(size?.try_into().ok()?)
    });
    bytes.filter(|_| {
        function.parent_block(allocation) == function.body() || is_released(function, allocation)
    })
}

/// What a callee asks of the place of a call.
pub(super) struct Needs {
    has_scoped_operands: bool,
    allocates_stack: bool,
    is_straight: bool,
}

impl Needs {
    pub(super) fn of(callee: &Ir) -> Self {
        let holds = |marker: Trait| {
            callee
                .descendants(callee.root())
                .any(|op| callee.has_trait(op, marker))
        };
        Self {
            has_scoped_operands: holds(Trait::ScopedOperands),
            allocates_stack: holds(Trait::AllocatesStack),
            is_straight: is_straight(callee),
        }
    }

    /// Why the callee does not fit in the place of `call`.
    pub(super) fn obstacle(&self, caller: &Ir, call: Op) -> Option<&'static str> {
        let is_nested = caller.parent_op(call) != Some(caller.root());
        if is_nested && self.has_scoped_operands {
            Some("it holds ops that are only valid at the top of a function")
        } else if is_nested && self.allocates_stack {
            // In the caller's frame, the iterations of a parallel loop would share the memory.
            Some("it allocates stack, and the call is in a region")
        } else if self.is_straight {
            None
        } else if is_nested {
            Some("it has several blocks, and the call is in a region")
        } else {
            jump_kind(caller, call)
                .is_none()
                .then_some("no dialect has a jump")
        }
    }
}

fn is_straight(function: &Ir) -> bool {
    function.body().is_some_and(|entry| {
        function.next_block(entry).is_none() && return_of(function, entry).is_some()
    })
}

fn return_of(ir: &Ir, block: Block) -> Option<Op> {
    ir.last_op(block)
        .filter(|&op| ir.has_trait(op, Trait::Yields))
}

/// Replaces `call`, at which there is no [obstacle](Needs::obstacle).
pub(super) fn inline_call(caller: &mut Ir, call: Op, callee: &Ir) -> Result {
    let args = caller
        .interface::<dyn CallLike>(call)
        .map(|call| call.call_args(caller).to_vec())
        .unwrap_or_default();
    let copy = caller.create_region();
    caller.clone_region(
        Some(callee),
        callee.body_region(),
        copy,
        &mut Mapping::default(),
    );
    let blocks: Vec<Block> = caller.blocks(copy).collect();
    hoist_stack(caller, call, blocks[0]);
    match return_of(caller, blocks[0]).filter(|_| blocks.len() == 1) {
        Some(exit) => {
            caller.inline_block(blocks[0], InsertPoint::Before(call), &args);
            let results = caller.operands(exit).to_vec();
            caller.erase_op(exit)?;
            caller.replace_op(call, &results)
        }
        None => splice_blocks(caller, call, &blocks, &args),
    }
}

/// Moves the callee's stack allocations to the start of the caller, where a loop round the call cannot repeat them.
fn hoist_stack(caller: &mut Ir, call: Op, entry: Block) {
    let Some(frame) = walk::outermost_entry(caller, call) else {
        return;
    };
    let lasts_until_return =
        |&op: &Op| caller.has_trait(op, Trait::AllocatesStack) && !is_released(caller, op);
    let allocations: Vec<Op> = caller.ops(entry).filter(lasts_until_return).collect();
    for allocation in allocations {
        let sizes = caller
            .operands(allocation)
            .iter()
            .filter_map(|&size| caller.defining_op(size));
        for op in std::iter::once(allocation).chain(sizes).collect::<Vec<_>>() {
            caller.move_op(op, InsertPoint::Start(frame));
        }
    }
}

fn splice_blocks(caller: &mut Ir, call: Op, blocks: &[Block], args: &[Value]) -> Result {
    let (Some(jump), region) = (jump_kind(caller, call), caller.body_region()) else {
        return Err(caller.error(call, "cannot be inlined without a jump"));
    };
    let after = caller.split_block(InsertPoint::After(call));
    let location = caller.location(call);
    let types = caller.types(caller.results(call));
    let results: Vec<Value> = types
        .into_iter()
        .map(|ty| caller.add_arg(after, ty, location))
        .collect();
    for &block in blocks {
        caller.move_block(block, region, Some(after));
        if let Some(exit) = return_of(caller, block) {
            let target = Successor::new(after, caller.operands(exit));
            Builder::before(caller, exit).jump(jump, target);
            caller.erase_op(exit)?;
        }
    }
    caller.inline_block(blocks[0], InsertPoint::After(call), args);
    caller.replace_op(call, &results)
}
