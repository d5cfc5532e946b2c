//! Whether a function may write to a memref that it is given. In doubt, it may.

use std::collections::HashSet;

use terrace_dialects::cfg::IntToPtr;
use terrace_dialects::memref::ExtractAlignedPointerAsIndex;
use terrace_ir::prelude::*;

/// Follows `memref`, an argument of `function`, through views, branches, regions and calls.
pub(super) fn may_write(module: &Ir, function: &Ir, memref: Value) -> bool {
    let (mut pending, mut seen) = (vec![(function, memref)], HashSet::new());
    while let Some((ir, value)) = pending.pop() {
        let is_number = ir.context().size_of(ir.ty(value)).is_some();
        if is_number || !seen.insert((std::ptr::from_ref(ir), value)) {
            continue;
        }
        for Use { user, index } in ir.uses(value) {
            if let Some(call) = ir.interface::<dyn CallLike>(user) {
                let Callee::Symbol(symbol) = call.call_target(ir) else { return true };
                let callee = module.symbols().resolve(symbol).and_then(|(callee, _)| Some((callee, callee.body()?)));
                let Some((callee, body)) = callee else { return true };
                let passed = call.call_args(ir).iter().zip(callee.args(body)).filter(|(arg, _)| **arg == value);
                pending.extend(passed.map(|(_, &parameter)| (callee, parameter)));
            } else if changes_or_leaks(module, ir, user, value) {
                return true;
            }
            pending.extend(receivers(ir, user, index).into_iter().map(|alias| (ir, alias)));
        }
    }
    false
}

fn changes_or_leaks(module: &Ir, ir: &Ir, user: Op, value: Value) -> bool {
    if ir.is::<ExtractAlignedPointerAsIndex>(user) {
        // A test for overlap takes addresses too, but makes no pointers of them and hands them to no library.
        let makes_pointers = |it: &Ir| !it.find_all::<IntToPtr>().is_empty();
        let takes_addresses = |it: &Ir| {
            let is_address = |&ty: &Type| ty.is_index() || ty == Type::i64();
            it.body().is_none() && it.signature(it.root()).is_some_and(|it| it.inputs.iter().any(is_address))
        };
        return module.children().any(|child| makes_pointers(child) || takes_addresses(child));
    }
    let Some(effects) = ir.own_effects(user) else { return true };
    let has = |kind: EffectKind| effects.iter().any(|it| it.kind == kind && it.on.is_none_or(|on| on == value));
    // An op that writes elsewhere, and does not read this memref, stores the memref itself.
    let is_stored = effects.iter().any(|effect| effect.kind == EffectKind::Write) && !has(EffectKind::Read);
    has(EffectKind::Write) || is_stored
}

/// The values that may come to be operand `index` of `user`, or a view of it.
fn receivers(ir: &Ir, user: Op, index: usize) -> Vec<Value> {
    if ir.has_trait(user, Trait::DistinctResults) {
        return vec![ir.results(user)[index]];
    }
    let branches = ir.successors(user).iter().enumerate().flat_map(|(at, &block)| {
        let pairs = ir.successor_args(user, at).iter().zip(ir.args(block));
        pairs.filter(|(passed, _)| **passed == ir.operands(user)[index]).map(|(_, &arg)| arg)
    });
    let owner = ir.parent_op(user).filter(|&owner| ir.has_trait(user, Trait::Yields) && owner != ir.root());
    let defined = [user].into_iter().chain(owner).flat_map(|op| {
        let entries = ir.regions(op).iter().filter_map(|&region| ir.entry_block(region));
        ir.results(op).iter().chain(entries.flat_map(|block| ir.args(block))).copied()
    });
    branches.chain(defined).collect()
}
