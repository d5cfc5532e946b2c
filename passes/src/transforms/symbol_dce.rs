//! Removing private symbols that nothing refers to.

use rustc_hash::FxHashSet;
use terrace_ir::prelude::*;

/// Removes the private functions and globals that cannot be reached from a public one.
#[pass("symbol-dce", on = module)]
pub struct SymbolDce {}

impl Pass for SymbolDce {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        remove_dead_symbols(ir, &FxHashSet::default(), |_, _| true, context)
    }
}

/// `named_outside` holds the names that enclosing modules mention, which may be those of this module's symbols.
/// Only those that `may_go` accepts are removed.
pub(super) fn remove_dead_symbols(
    module: &mut Ir,
    named_outside: &FxHashSet<Name>,
    may_go: fn(&Ir, Op) -> bool,
    context: &mut PassContext,
) -> Result {
    let members: Vec<Op> = module.members().collect();
    let is_root = |&op: &Op| {
        let is_private = module.has_trait(op, Trait::Symbol)
            && !module.is_reachable_from_outside(op)
            && may_go(module, op);
        !is_private
            || module
                .results(op)
                .iter()
                .any(|&result| module.is_used(result))
            || module
                .symbol_name(op)
                .is_some_and(|name| named_outside.contains(&name))
    };
    if members
        .iter()
        .all(|op| is_root(op) && !module.has_trait(*op, Trait::SymbolTable))
    {
        return Ok(());
    }
    let mut pending: Vec<Op> = members.iter().copied().filter(is_root).collect();
    let (mut live, mut named) = (FxHashSet::default(), named_outside.clone());
    let symbols = module.symbols();
    let mut note = |name: Name, pending: &mut Vec<Op>| {
        named.insert(name);
        pending.extend(symbols.get(name));
    };
    attr_references(
        Attr::new(AttrKind::Dictionary(module.attrs(module.root()))),
        &mut |name| note(name, &mut pending),
    );
    while let Some(op) = pending.pop() {
        if live.insert(op) {
            for_each_reference(module, op, &mut |name| note(name, &mut pending));
        }
    }
    for op in members {
        if !live.contains(&op) {
            module.erase_op(op)?;
            context.count("symbols removed", 1);
        } else if module.has_trait(op, Trait::SymbolTable) {
            module.nested_mut(op).map_or(Ok(()), |nested| {
                remove_dead_symbols(nested, &named, may_go, context)
            })?;
        }
    }
    Ok(())
}

/// Visits every symbol name in the attributes of `op` and of all that it holds, nested storage included.
pub(super) fn for_each_reference(ir: &Ir, op: Op, visit: &mut dyn FnMut(Name)) {
    for inner in std::iter::once(op).chain(ir.descendants(op)) {
        match ir.nested(inner) {
            Some(nested) => for_each_reference(nested, nested.root(), visit),
            None => ir
                .attrs(inner)
                .entries()
                .iter()
                .for_each(|&(_, attr)| attr_references(attr, visit)),
        }
    }
}

fn attr_references(attr: Attr, visit: &mut dyn FnMut(Name)) {
    match attr.kind() {
        AttrKind::Symbol(symbol) => {
            visit(symbol.root);
            symbol
                .nested
                .into_iter()
                .for_each(|nested| attr_references(nested, visit));
        }
        AttrKind::Array(items) => items.iter().for_each(|&item| attr_references(item, visit)),
        AttrKind::Dictionary(items) => items
            .entries()
            .iter()
            .for_each(|&(_, item)| attr_references(item, visit)),
        AttrKind::Dialect(parametric) => parametric
            .parameters
            .iter()
            .for_each(|&item| attr_references(item, visit)),
        // The text of an unknown attribute is all that there is to go by.
        AttrKind::Opaque(text, _) => text
            .split('@')
            .skip(1)
            .for_each(|rest| visit(Name::new(leading_name(rest)))),
        _ => {}
    }
}

fn leading_name(text: &str) -> &str {
    let name = match text.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => text
            .split(|c: char| !c.is_ascii_alphanumeric() && !"_$.".contains(c))
            .next(),
    };
    name.unwrap_or_default()
}
