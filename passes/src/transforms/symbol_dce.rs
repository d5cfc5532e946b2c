//! Dead-symbol elimination: removes the private symbols that nothing live refers to.
//!
//! ```text
//! func.func private @unused() { ... }     =>     func.func @main() { ... }
//! func.func @main() { ... }
//! ```

use rustc_hash::FxHashSet;
use terrace_ir::prelude::*;

use super::call_graph::{dictionary_references, for_each_reference};

/// Removes the private functions and globals that cannot be reached from a public one.
#[pass("symbol-dce", on = module)]
pub struct SymbolDce {}

impl Pass for SymbolDce {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        remove_dead_symbols(ir, &FxHashSet::default(), Removable::AnySymbol, context)
    }
}

/// Which of the dead symbols are removed.
#[derive(Clone, Copy)]
pub(super) enum Removable {
    AnySymbol,
    Functions,
}

/// `named_outside` holds the names that enclosing modules mention, which may be those of this
/// module's symbols.
pub(super) fn remove_dead_symbols(
    module: &mut Ir,
    named_outside: &FxHashSet<Name>,
    removable: Removable,
    context: &mut PassContext,
) -> Result {
    let members: Vec<Op> = module.members().collect();
    let mut pending = members.clone();
    pending.retain(|&op| is_root(module, op, named_outside, removable));
    let is_module = |&op: &Op| module.has_trait(op, Trait::SymbolTable);
    if pending.len() == members.len() && !members.iter().any(is_module) {
        return Ok(());
    }

    let mut live = FxHashSet::default();
    let mut named = named_outside.clone();
    let symbols = module.symbols();
    let mut note = |name: Name, pending: &mut Vec<Op>| {
        named.insert(name);
        pending.extend(symbols.get(name));
    };
    let own_attrs = module.attrs(module.root());
    dictionary_references(own_attrs, &mut |name| note(name, &mut pending));
    while let Some(op) = pending.pop() {
        if live.insert(op) {
            for_each_reference(module, op, &mut |name| note(name, &mut pending));
        }
    }

    for op in members {
        if !live.contains(&op) {
            module.erase_op(op)?;
            context.count("symbols removed", 1);
        } else if module.has_trait(op, Trait::SymbolTable)
            && let Some(nested) = module.nested_mut(op)
        {
            remove_dead_symbols(nested, &named, removable, context)?;
        }
    }
    Ok(())
}

/// Whether `member` stays even if nothing in its module refers to it.
fn is_root(module: &Ir, member: Op, named_outside: &FxHashSet<Name>, removable: Removable) -> bool {
    let is_removable = match removable {
        Removable::AnySymbol => true,
        Removable::Functions => module.signature(member).is_some(),
    };
    if !is_removable || !module.has_trait(member, Trait::Symbol) {
        return true;
    }
    let is_used = |&result: &Value| module.is_used(result);
    let is_named = |name| named_outside.contains(&name);
    module.is_reachable_from_outside(member)
        || module.results(member).iter().any(is_used)
        || module.symbol_name(member).is_some_and(is_named)
}
