//! Globals and constants.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use terrace_dialects::cfg::Global;
use terrace_dialects::func::Func;
use terrace_ir::prelude::*;

use super::{Definition, Section, Symbol};

/// The functions that `module` defines, and its globals.
pub(super) fn module_parts(module: &Ir) -> Result<(Vec<&Ir>, Vec<Definition>)> {
    let mut functions = Vec::new();
    let mut globals = Vec::new();
    for op in module.members() {
        let refuse = |reason| Err(module.error(op, format!("cannot be compiled: {reason}")));
        if let Some(name) = module.symbol_name(op)
            && (name.is_empty() || name.contains(['\0', '\n']))
        {
            return refuse("its name is empty, or has a line break or a zero byte");
        }
        if let Some(global) = module.cast::<Global>(op) {
            if global.external(module).is_none() {
                globals.push(define_global(module, global)?);
            }
        } else if !module.is::<Func>(op) {
            return refuse("only functions and globals can be here");
        } else if let Some(function) = module.nested(op)
            && function.body().is_some()
        {
            functions.push(function);
        }
    }
    Ok((functions, globals))
}

fn define_global(module: &Ir, global: Global) -> Result<Definition> {
    let bytes = global.initial_bytes(module)?;
    let section = match (global.constant(module), &bytes) {
        (Some(_), _) => Section::ReadOnly,
        (None, Some(_)) => Section::Data,
        (None, None) => Section::Zeroed,
    };
    Ok(Definition {
        location: module.location(global),
        section,
        is_public: module.is_public(global),
        alignment: global.alignment(module) as u64,
        size: global.size(module) as u64,
        ..read_only(
            Symbol::Module(global.sym_name(module).0),
            bytes.unwrap_or_default(),
            1,
        )
    })
}

fn read_only(symbol: Symbol, bytes: Cow<'static, [u8]>, alignment: u64) -> Definition {
    Definition {
        symbol,
        location: Location::Unknown,
        section: Section::ReadOnly,
        is_public: false,
        is_weak: false,
        alignment,
        size: bytes.len() as u64,
        bytes,
        relocations: Vec::new(),
        sites: Vec::new(),
    }
}

/// One definition of each constant that `code` refers to.
pub(super) fn constants(code: &[Definition]) -> Vec<Definition> {
    let mut seen = FxHashSet::default();
    let mut constants = Vec::new();
    for relocation in code.iter().flat_map(|function| &function.relocations) {
        if let Symbol::Constant(attr) = relocation.symbol
            && seen.insert(attr)
        {
            constants.extend(define_constant(attr));
        }
    }
    constants
}

/// An array is aligned for a vector load of all of it.
fn define_constant(attr: Attr) -> Option<Definition> {
    const WIDEST_LOAD: u64 = 64;
    let symbol = Symbol::Constant(attr);
    let AttrKind::DenseArray(words) = attr.kind() else {
        let text = attr.get::<Name>()?.as_str();
        return Some(read_only(symbol, text.as_bytes().into(), 1));
    };
    let words = words.bits().iter();
    let bytes: Vec<u8> = words.flat_map(|word| word.to_le_bytes()).collect();
    let alignment = (bytes.len() as u64).next_power_of_two().min(WIDEST_LOAD);
    Some(read_only(symbol, bytes.into(), alignment))
}
