//! Where a memref may go: whether a function may write to it, or return it. In doubt, it may.

use std::collections::HashSet;

use terrace::dialects::cfg::IntToPtr;
use terrace::dialects::memref::ExtractAlignedPointerAsIndex;
use terrace::prelude::*;

/// Follows `memref` through views, branches, regions and calls, and says whether `test` holds of
/// any use.
fn any_use<'a>(
    module: &'a Ir,
    function: &'a Ir,
    memref: Value,
    test: impl Fn(&Ir, Op, Value) -> bool,
) -> bool {
    let mut pending = vec![(function, memref)];
    let mut seen = HashSet::new();
    while let Some((ir, value)) = pending.pop() {
        let is_number = ir.context().size_of(ir.ty(value)).is_some();
        if is_number || !seen.insert((std::ptr::from_ref(ir), value)) {
            continue;
        }
        for Use { user, index } in ir.uses(value) {
            if let Some((callee, pairs)) = defined_callee(module, ir, user) {
                for (&arg, &parameter) in pairs {
                    if arg == value {
                        pending.push((callee, parameter));
                    }
                }
            } else if test(ir, user, value) {
                return true;
            }
            for alias in receivers(ir, user, index) {
                pending.push((ir, alias));
            }
        }
    }
    false
}

/// If `op` calls a function with a body: that, and each argument with its parameter.
fn defined_callee<'a>(
    module: &'a Ir,
    ir: &'a Ir,
    op: Op,
) -> Option<(&'a Ir, impl Iterator<Item = (&'a Value, &'a Value)>)> {
    let call = ir.interface::<dyn CallLike>(op)?;
    let Callee::Symbol(symbol) = call.call_target(ir) else {
        return None;
    };
    let (callee, _) = module.symbols().resolve(symbol)?;
    Some((
        callee,
        call.call_args(ir).iter().zip(callee.args(callee.body()?)),
    ))
}

/// Whether `function` may write to its argument `memref`.
pub(super) fn may_write(module: &Ir, function: &Ir, memref: Value) -> bool {
    any_use(module, function, memref, |ir, user, value| {
        changes_or_leaks(module, ir, user, value)
    })
}

/// An op that `is_source` accepts, and whose result some function of `module` may return.
pub(super) fn find_returned(module: &Ir, is_source: impl Fn(&Ir, Op) -> bool) -> Option<Location> {
    let returns = |ir: &Ir, user: Op, _| {
        ir.has_trait(user, Trait::Yields) && ir.parent_op(user) == Some(ir.root())
    };
    for ir in module.children() {
        let is_returned = |&result: &Value| any_use(module, ir, result, returns);
        for op in ir.descendants(ir.root()) {
            if is_source(ir, op) && ir.results(op).iter().any(is_returned) {
                return Some(ir.location(op));
            }
        }
    }
    None
}

/// Whether all memrefs that functions return are their arguments', or else from the heap.
pub(super) fn returns_only_heap_memory(module: &Ir) -> bool {
    let is_foreign = |ir: &Ir, op| {
        let calls_out =
            ir.implements::<dyn CallLike>(op) && defined_callee(module, ir, op).is_none();
        calls_out || ir.has_trait(op, Trait::AddressOfSymbol)
    };
    find_returned(module, is_foreign).is_none()
}

fn changes_or_leaks(module: &Ir, ir: &Ir, user: Op, value: Value) -> bool {
    if ir.is::<ExtractAlignedPointerAsIndex>(user) {
        // A test for overlap takes addresses too, but makes no pointers of them and hands them to
        // no library.
        return module.children().any(may_follow_addresses);
    }
    let Some(effects) = ir.own_effects(user) else {
        return true;
    };
    let has = |kind: EffectKind| {
        effects
            .iter()
            .any(|it| it.kind == kind && it.on.is_none_or(|on| on == value))
    };
    // An op that writes elsewhere, and does not read this memref, stores the memref itself.
    let writes = effects.iter().any(|it| it.kind == EffectKind::Write);
    let is_stored = writes && !has(EffectKind::Read);
    has(EffectKind::Write) || is_stored
}

/// Whether `function` makes pointers of integers, or is a library's that could.
fn may_follow_addresses(function: &Ir) -> bool {
    if function.body().is_some() {
        return !function.find_all::<IntToPtr>().is_empty();
    }
    let is_address = |&ty: &Type| ty.is_index() || ty == Type::i64();
    let signature = function.signature(function.root());
    signature.is_some_and(|signature| signature.inputs.iter().any(is_address))
}

/// The values that may come to be operand `index` of `user`, or a view of it.
fn receivers(ir: &Ir, user: Op, index: usize) -> Vec<Value> {
    if ir.has_trait(user, Trait::DistinctResults) {
        return vec![ir.results(user)[index]];
    }
    let mut found = Vec::new();
    let operand = ir.operands(user)[index];
    for (position, &block) in ir.successors(user).iter().enumerate() {
        for (&passed, &arg) in ir.successor_args(user, position).iter().zip(ir.args(block)) {
            if passed == operand {
                found.push(arg);
            }
        }
    }
    // What a region yields may become a result of its op, or an argument of any of its regions.
    let mut definers = vec![user];
    if ir.has_trait(user, Trait::Yields) {
        definers.extend(ir.parent_op(user).filter(|&owner| owner != ir.root()));
    }
    for op in definers {
        found.extend(ir.results(op));
        let regions = ir.regions(op).iter();
        for entry in regions.filter_map(|&region| ir.entry_block(region)) {
            found.extend(ir.args(entry));
        }
    }
    found
}
