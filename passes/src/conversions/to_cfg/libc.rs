//! The functions of the C library that lowered code calls.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use terrace_dialects::cfg::{AddressOf, Call, CallIndirect};
use terrace_dialects::func::Func;
use terrace_ir::prelude::*;

/// Builds the calls for one module, and remembers what to declare in it.
pub(in crate::conversions) struct Libc {
    /// The module's own symbols, each with its signature if it is a function that others can see, and whether that has a
    /// body.
    taken: BTreeMap<&'static str, Option<(&'static FunctionType, bool)>>,
    missing: Mutex<BTreeMap<&'static str, FunctionType>>,
}

impl Libc {
    pub(in crate::conversions) fn new(module: &Ir) -> Self {
        let members = module.members();
        let entry = |op: Op| {
            let is_defined = module
                .nested(op)
                .is_some_and(|function| function.body().is_some());
            let visible = module
                .signature(op)
                .filter(|_| module.is_public(op) || !is_defined);
            Some((
                module.symbol_name(op)?.as_str(),
                visible.map(|signature| (signature, is_defined)),
            ))
        };
        Self {
            taken: members.filter_map(entry).collect(),
            missing: Mutex::default(),
        }
    }

    /// Calls `name` on behalf of `op`.
    pub(in crate::conversions) fn call(
        &self,
        builder: &mut Builder<'_>,
        op: impl Into<Op>,
        name: &'static str,
        args: &[Value],
        results: &[Type],
    ) -> Result<Vec<Value>> {
        let (symbol, wanted) = (
            Name::new(name).into(),
            FunctionType {
                inputs: builder.types(args),
                results: results.to_vec(),
            },
        );
        match self.taken.get(name) {
            None => drop(
                self.missing
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .insert(name, wanted),
            ),
            Some(Some((declared, _))) if **declared == wanted => {}
            // The program has its own idea of the types, such as `i64` for a size. The function is the same.
            Some(Some((_, false))) => {
                let address = AddressOf::build(builder, symbol);
                return Ok(CallIndirect::build(builder, address, args, results)
                    .results(builder)
                    .to_vec());
            }
            Some(_) => {
                return Err(builder.error(
                    op,
                    format_args!("needs C's '{name}', but the module's own @{name} hides that"),
                ));
            }
        }
        Ok(Call::build(builder, symbol, args, results)
            .results(builder)
            .to_vec())
    }

    pub(in crate::conversions) fn declare(self, module: &mut Ir) {
        let Some(body) = module.body() else { return };
        let location = module.location(module.root());
        let mut builder = Builder::new(module, InsertPoint::Start(body), location);
        for (name, FunctionType { inputs, results }) in self
            .missing
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
        {
            let declaration = Func::declare(builder.context(), location, name, &inputs, &results);
            builder.insert_nested(declaration);
        }
    }
}
