//! The attributes with which MLIR's lowering to LLVM changes how a function is called or a symbol
//! is linked.
//!
//! Each is followed or refused. Only those that are known to be mere hints may be ignored.

use terrace_ir::prelude::*;

/// Asks for a `_mlir_ciface_` twin of a function.
pub const C_INTERFACE_ATTR: &str = "llvm.emit_c_interface";
/// What the name of that twin starts with.
pub const C_INTERFACE_PREFIX: &str = "_mlir_ciface_";
/// Has a function take and return each memref as a single pointer.
pub const BARE_POINTERS_ATTR: &str = "llvm.bareptr";
/// Marks a function, or a call of one, that is variadic in C.
pub const VARIADIC_ATTR: &str = "func.varargs";
/// Holds a `#llvm.linkage<...>`.
pub const LINKAGE_ATTR: &str = "llvm.linkage";
/// Where a function or a call keeps the attributes of its arguments.
pub const ARGUMENT_ATTRS: &str = "arg_attrs";
/// The same for its results.
pub const RESULT_ATTRS: &str = "res_attrs";

const ZERO_EXTEND_ATTR: &str = "llvm.zeroext";
const SIGN_EXTEND_ATTR: &str = "llvm.signext";

/// What may follow `llvm.` on an argument or result, and only promises something about the value.
const VALUE_HINTS: &[&str] = &[
    "align",
    "allocalign",
    "allocptr",
    "dead_on_return",
    "dead_on_unwind",
    "dereferenceable",
    "dereferenceable_or_null",
    "noalias",
    "nocapture",
    "nofree",
    "nonnull",
    "noundef",
    "range",
    "readnone",
    "readonly",
    "returned",
    "writable",
    "writeonly",
];
/// What may follow `llvm.` on a function, and only helps an optimiser.
const FUNCTION_HINTS: &[&str] = &[
    "always_inline",
    "cold",
    "dso_local",
    "hot",
    "inline_hint",
    "memory_effects",
    "no_inline",
    "no_unwind",
    "noreturn",
    "optimize_none",
    "readnone",
    "unnamed_addr",
    "will_return",
];
/// The attributes of `llvm.func` and `llvm.mlir.global` that matter to other code. They count
/// without `llvm.` too.
const SYMBOL_PROPERTIES: &[&str] = &[
    "CConv",
    "alignment",
    "comdat",
    "garbageCollector",
    "linkage",
    "personality",
    "section",
    "thread_local_",
    "visibility_",
];

/// How a narrow integer fills the rest of its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    /// With zeros: `llvm.zeroext`.
    Zero,
    /// With its sign: `llvm.signext`.
    Sign,
}

impl Extension {
    /// What a function or a call asks for its argument number `position`.
    pub fn of_argument(ir: &Ir, op: Op, position: usize) -> Option<Self> {
        Self::in_list(ir.attr(op, ARGUMENT_ATTRS)?, position)
    }

    /// What a function asks for its result number `position`.
    pub fn of_result(ir: &Ir, function: Op, position: usize) -> Option<Self> {
        Self::in_list(ir.attr(function, RESULT_ATTRS)?, position)
    }

    /// The attributes of an argument that asks for it.
    pub fn to_attrs(self) -> Dictionary {
        let name = if self == Self::Zero {
            ZERO_EXTEND_ATTR
        } else {
            SIGN_EXTEND_ATTR
        };
        Dictionary::default().with(name, Some(Flag.to_attr()))
    }

    fn in_list(list: Attr, position: usize) -> Option<Self> {
        let AttrKind::Array(entries) = list.kind() else {
            return None;
        };
        let attrs = entries.get(position)?.get::<Dictionary>()?;
        if attrs.get(ZERO_EXTEND_ATTR).is_some() {
            Some(Self::Zero)
        } else if attrs.get(SIGN_EXTEND_ATTR).is_some() {
            Some(Self::Sign)
        } else {
            None
        }
    }
}

/// Who can see a definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Only its own file.
    Internal,
    /// Every file.
    External,
    /// Every file, unless another defines the same name.
    Weak,
}

impl Linkage {
    /// What the `llvm.linkage` of `symbol` says, if it has one that Terrace can follow.
    pub fn of(ir: &Ir, symbol: Op) -> Option<Self> {
        match keyword(ir.attr(symbol, LINKAGE_ATTR)?, "#llvm.linkage")? {
            // A copy of what is defined elsewhere serves as well as the original, but must not
            // clash with it.
            "private" | "internal" | "available_externally" => Some(Self::Internal),
            "external" => Some(Self::External),
            "weak" | "weak_odr" | "linkonce" | "linkonce_odr" => Some(Self::Weak),
            _ => None,
        }
    }
}

/// The word in `#llvm.NAME<word>`, where `prefix` is what comes before the bracket.
fn keyword(attr: Attr, prefix: &str) -> Option<&'static str> {
    let AttrKind::Opaque(text, _) = attr.kind() else {
        return None;
    };
    let bracketed = text.as_str().strip_prefix(prefix)?;
    let word = bracketed.strip_prefix('<')?.strip_suffix('>')?;
    Some(word.trim().trim_matches('"'))
}

/// Whether `op` is a function that is variadic in C, or a lowered call of one.
pub fn is_variadic(ir: &Ir, op: Op) -> bool {
    ir.attr(op, VARIADIC_ATTR).and_then(Attr::get::<bool>) == Some(true)
}

/// Refuses the attributes of a function, a global or a call that would change the ABI in a way that
/// Terrace lacks.
pub fn check_attributes(ir: &Ir, op: Op) -> Result {
    let is_function = ir.signature(op).is_some();
    for &(name, value) in ir.attrs(op).entries() {
        let is_followed = match name.as_str() {
            ARGUMENT_ATTRS | RESULT_ATTRS => {
                check_values(ir, op, value)?;
                true
            }
            C_INTERFACE_ATTR | BARE_POINTERS_ATTR => true,
            LINKAGE_ATTR => is_function && Linkage::of(ir, op).is_some(),
            "CConv" | "llvm.CConv" => keyword(value, "#llvm.cconv") == Some("ccc"),
            "alignment" => !is_function,
            other => match other.strip_prefix("llvm.") {
                Some(property) => FUNCTION_HINTS.contains(&property),
                None => !SYMBOL_PROPERTIES.contains(&other),
            },
        };
        ensure!(
            ir,
            op,
            is_followed,
            "cannot be compiled with '{name} = {value}', which Terrace does not follow"
        );
    }
    Ok(())
}

fn check_values(ir: &Ir, op: Op, list: Attr) -> Result {
    for attrs in list.get::<Vec<Dictionary>>().unwrap_or_default() {
        for &(name, _) in attrs.entries() {
            let is_followed = [ZERO_EXTEND_ATTR, SIGN_EXTEND_ATTR].contains(&name.as_str());
            let is_hint = name
                .as_str()
                .strip_prefix("llvm.")
                .is_none_or(|property| VALUE_HINTS.contains(&property));
            ensure!(
                ir,
                op,
                is_followed || is_hint,
                "cannot be compiled with '{name}', which Terrace does not follow"
            );
        }
        let has_both =
            attrs.get(ZERO_EXTEND_ATTR).is_some() && attrs.get(SIGN_EXTEND_ATTR).is_some();
        ensure!(
            ir,
            op,
            !has_both,
            "cannot have both '{ZERO_EXTEND_ATTR}' and '{SIGN_EXTEND_ATTR}' on one value"
        );
    }
    Ok(())
}
