//! Globals and constants.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use terrace_dialects::cfg::Global;
use terrace_dialects::func::Func;
use terrace_ir::prelude::*;

use super::{Definition, Section, Symbol};

/// The functions that `module` defines, and its globals.
pub(crate) fn module_parts(module: &Ir) -> Result<(Vec<&Ir>, Vec<Definition>)> {
    let (mut functions, mut globals) = (Vec::new(), Vec::new());
    for op in module.members() {
        let is_usable = module
            .symbol_name(op)
            .is_none_or(|name| !name.is_empty() && !name.contains(['\0', '\n']));
        ensure!(
            module,
            op,
            is_usable,
            "cannot be compiled: its name is empty, or has a line break or a zero byte"
        );
        if let Some(global) = module.cast::<Global>(op) {
            globals.extend(
                global
                    .external(module)
                    .is_none()
                    .then(|| define_global(module, global))
                    .transpose()?,
            );
        } else {
            ensure!(
                module,
                op,
                module.is::<Func>(op),
                "cannot be compiled: only functions and globals can be here"
            );
            functions.extend(
                module
                    .nested(op)
                    .filter(|function| function.body().is_some()),
            );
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

/// One definition of each constant that `code` refers to. An array is aligned for a vector load of all of it.
pub(crate) fn constants(code: &[Definition]) -> Vec<Definition> {
    const WIDEST_LOAD: u64 = 64;
    let mut seen = FxHashSet::default();
    let symbols = code
        .iter()
        .flat_map(|definition| &definition.relocations)
        .map(|relocation| relocation.symbol);
    let define = |symbol| match symbol {
        Symbol::Constant(attr) if let AttrKind::DenseArray(words) = attr.kind() => {
            let bytes: Vec<u8> = words
                .bits()
                .iter()
                .flat_map(|word| word.to_le_bytes())
                .collect();
            let alignment = (bytes.len() as u64).next_power_of_two().min(WIDEST_LOAD);
            Some(read_only(symbol, bytes.into(), alignment))
        }
        Symbol::Constant(attr) => attr
            .get::<Name>()
            .map(|text| read_only(symbol, text.as_str().as_bytes().into(), 1)),
        Symbol::Module(_) | Symbol::Library(_) => None,
    };
    symbols
        .filter(|&symbol| seen.insert(symbol))
        .filter_map(define)
        .collect()
}
