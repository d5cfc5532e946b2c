//! What the attributes of a module's functions ask of their symbols and their calls.
//!
//! Back ends see one function at a time, so each call gets a copy of what it has to know about its
//! callee.

use rustc_hash::FxHashMap;
use terrace_dialects::cfg;
use terrace_dialects::llvm::abi::{
    self, ARGUMENT_ATTRS, C_INTERFACE_ATTR, Extension, LINKAGE_ATTR, Linkage, VARIADIC_ATTR,
};
use terrace_ir::prelude::*;

/// Refuses the attributes of `symbol` that cannot be followed, and turns its linkage into a
/// visibility.
pub(super) fn settle_symbol(ir: &mut Ir, symbol: Op) -> Result {
    abi::check_attributes(ir, symbol)?;
    let has_c_interface = ir.attr(symbol, C_INTERFACE_ATTR).is_some();
    ensure!(
        ir,
        symbol,
        !(has_c_interface && abi::is_variadic(ir, symbol)),
        "is variadic, so it has no C interface"
    );

    let Some(linkage) = Linkage::of(ir, symbol) else {
        return Ok(());
    };
    if ir.body().is_none() {
        ensure!(
            ir,
            symbol,
            linkage == Linkage::External,
            "has no body, so its '{LINKAGE_ATTR}' has to be external"
        );
        ir.set_attr(symbol, LINKAGE_ATTR, None);
        return Ok(());
    }
    ir.set_attr(
        symbol,
        "sym_visibility",
        (linkage == Linkage::Internal).then(|| Attr::string("private")),
    );
    if linkage != Linkage::Weak {
        ir.set_attr(symbol, LINKAGE_ATTR, None);
    }
    Ok(())
}

/// The attributes for a call of these `extensions`, one for each argument. `None` if they ask for
/// nothing.
pub(super) fn argument_attrs(extensions: &[Option<Extension>]) -> Option<Attr> {
    if extensions.iter().all(Option::is_none) {
        return None;
    }
    let attrs: Vec<Dictionary> = extensions
        .iter()
        .map(|extension| extension.map(Extension::to_attrs).unwrap_or_default())
        .collect();
    Some(attrs.to_attr())
}

struct Callee {
    extensions: Vec<Option<Extension>>,
    is_variadic: bool,
}

impl Callee {
    /// `None` for a function that is called in the plain way.
    fn of(module: &Ir, function: Op) -> Option<Self> {
        let positions = 0..module.signature(function)?.inputs.len();
        let extensions: Vec<_> = positions
            .map(|position| Extension::of_argument(module, function, position))
            .collect();
        let is_variadic = abi::is_variadic(module, function);
        (is_variadic || extensions.iter().any(Option::is_some)).then_some(Self {
            extensions,
            is_variadic,
        })
    }

    fn annotate(&self, ir: &mut Ir, call: Op) {
        let mut extensions = self.extensions.clone();
        for (position, extension) in extensions.iter_mut().enumerate() {
            if extension.is_none() {
                *extension = Extension::of_argument(ir, call, position);
            }
        }
        ir.set_attr(call, ARGUMENT_ATTRS, argument_attrs(&extensions));
        ir.set_attr(
            call,
            VARIADIC_ATTR,
            self.is_variadic.then(|| true.to_attr()),
        );
    }
}

/// Tells each direct call of the converted `module` how its callee wants to be called.
pub(super) fn annotate_calls(module: &mut Ir) {
    let named_callee =
        |function: Op| Some((module.symbol_name(function)?, Callee::of(module, function)?));
    let callees: FxHashMap<Name, Callee> = module.members().filter_map(named_callee).collect();
    if callees.is_empty() {
        return;
    }
    module.edit_children(|functions| {
        for function in functions.iter_mut() {
            for call in function.find_all::<cfg::Call>() {
                if let Some(callee) = callees.get(&call.callee(function).root) {
                    callee.annotate(function, call.into());
                }
            }
        }
    });
}
