//! The functions of the C library that lowered code calls.
//!
//! Functions are converted on several threads, and none of those may add to the module. So the
//! declarations are gathered here, and added at the end.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use terrace_dialects::cfg::{AddressOf, Call, CallIndirect};
use terrace_dialects::func::Func;
use terrace_ir::prelude::*;

/// Builds the calls for one module, and remembers what to declare in it.
pub(super) struct Libc {
    own_symbols: BTreeMap<&'static str, OwnSymbol>,
    missing: Mutex<BTreeMap<&'static str, FunctionType>>,
}

/// A symbol of the module, which may have the name of a function of the library.
enum OwnSymbol {
    Declaration(&'static FunctionType),
    PublicDefinition(&'static FunctionType),
    /// A private function, or no function at all.
    Other,
}

impl OwnSymbol {
    fn of(module: &Ir, member: Op) -> Self {
        let Some(signature) = module.signature(member) else {
            return Self::Other;
        };
        if module.nested(member).and_then(Ir::body).is_none() {
            Self::Declaration(signature)
        } else if module.is_public(member) {
            Self::PublicDefinition(signature)
        } else {
            Self::Other
        }
    }
}

impl Libc {
    pub(super) fn new(module: &Ir) -> Self {
        let mut own_symbols = BTreeMap::new();
        for member in module.members() {
            if let Some(name) = module.symbol_name(member) {
                own_symbols.insert(name.as_str(), OwnSymbol::of(module, member));
            }
        }
        Self {
            own_symbols,
            missing: Mutex::default(),
        }
    }

    /// Calls `name` on behalf of `op`.
    pub(super) fn call(
        &self,
        builder: &mut Builder<'_>,
        op: impl Into<Op>,
        name: &'static str,
        args: &[Value],
        results: &[Type],
    ) -> Result<Vec<Value>> {
        let symbol = Name::new(name).into();
        let wanted = FunctionType {
            inputs: builder.types(args),
            results: results.to_vec(),
        };
        match self.own_symbols.get(name) {
            None => {
                let mut missing = self.missing.lock().unwrap_or_else(PoisonError::into_inner);
                missing.insert(name, wanted);
            }
            Some(OwnSymbol::Declaration(own) | OwnSymbol::PublicDefinition(own))
                if **own == wanted => {}
            // The program has its own idea of the types, such as `i64` for a size. The function is
            // the same.
            Some(OwnSymbol::Declaration(_)) => {
                let address = AddressOf::build(builder, symbol);
                let call = CallIndirect::build(builder, address, args, results);
                return Ok(call.results(builder).to_vec());
            }
            Some(_) => {
                return Err(builder.error(
                    op,
                    format_args!("needs C's '{name}', but the module's own @{name} hides that"),
                ));
            }
        }
        let call = Call::build(builder, symbol, args, results);
        Ok(call.results(builder).to_vec())
    }

    /// Declares the functions that were called and that `module` lacks.
    pub(super) fn declare(self, module: &mut Ir) {
        let Some(body) = module.body() else { return };
        let location = module.location(module.root());
        let mut builder = Builder::new(module, InsertPoint::Start(body), location);
        let missing = self
            .missing
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        for (name, FunctionType { inputs, results }) in missing {
            let declaration = Func::declare(builder.context(), location, name, &inputs, &results);
            builder.insert_nested(declaration);
        }
    }
}
