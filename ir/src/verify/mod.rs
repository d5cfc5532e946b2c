//! The verifier.
//!
//! It checks an [`Ir`] in stages, each of which may rely on those before: every op against its
//! definition, the shape of regions and branches, dominance, the ops' own [`Verify`], and last the
//! references to symbols.

mod fields;
mod structure;

use rayon::prelude::*;

use crate::{Analysis, Ir, Op, Result, SymbolUser, Symbols, Trait, Verify};

/// The outcome of all checks that need no other storage. As an analysis it is cached, so verifying
/// what a pass did not touch is free.
pub(crate) struct LocalVerification(Result<Verified>);

/// What is left to check of storage that has passed the local checks.
struct Verified {
    has_symbol_users: bool,
}

impl Analysis for LocalVerification {
    fn compute(ir: &Ir) -> Self {
        Self(verify_locally(ir))
    }
}

fn verify_locally(ir: &Ir) -> Result<Verified> {
    let mut ops: Vec<Op> = Vec::with_capacity(ir.op_count());
    ops.push(ir.root());
    ops.extend(ir.descendants(ir.root()));
    let stored_here = || ops.iter().copied().filter(|&op| ir.nested(op).is_none());
    for op in stored_here() {
        fields::verify(ir, op)?;
    }
    structure::verify(ir, &ops)?;
    for custom in stored_here().filter_map(|op| ir.interface::<dyn Verify>(op)) {
        custom.verify(ir)?;
    }
    let has_symbol_users = stored_here().any(|op| ir.implements::<dyn SymbolUser>(op));
    Ok(Verified { has_symbol_users })
}

impl Ir {
    /// Checks everything here and in nested storage, and returns the first error in the order of
    /// the text.
    ///
    /// References to symbols are checked only within a module, so a function on its own may call
    /// anything.
    pub fn verify(&self) -> Result {
        self.verify_without_symbols()?;
        self.verify_symbol_uses(None)
    }

    fn verify_without_symbols(&self) -> Result {
        let children: Vec<&Self> = self.children().collect();
        let check = |child: &&Self| child.verify_without_symbols().err();
        let error = if children.len() > 1 {
            children.par_iter().find_map_first(check)
        } else {
            children.first().and_then(check)
        };
        if let Some(error) = error {
            return Err(error);
        }
        match &self.analysis::<LocalVerification>().0 {
            Ok(_) => Ok(()),
            Err(error) => Err(error.clone()),
        }
    }

    fn verify_symbol_uses(&self, outer: Option<&Symbols<'_>>) -> Result {
        let own = self
            .has_trait(self.root(), Trait::SymbolTable)
            .then(|| self.symbols());
        let symbols = own.as_ref().or(outer);
        if let Some(symbols) = symbols
            && self.has_symbol_users()
        {
            for op in std::iter::once(self.root()).chain(self.descendants(self.root())) {
                if self.nested(op).is_none()
                    && let Some(user) = self.interface::<dyn SymbolUser>(op)
                {
                    user.verify_symbols(self, symbols)?;
                }
            }
        }
        for child in self.children() {
            child.verify_symbol_uses(symbols)?;
        }
        Ok(())
    }

    fn has_symbol_users(&self) -> bool {
        match &self.analysis::<LocalVerification>().0 {
            Ok(verified) => verified.has_symbol_users,
            Err(_) => false,
        }
    }

    /// Whether custom printers can rely on the ops of this storage.
    pub(crate) fn is_locally_valid(&self) -> bool {
        self.analysis::<LocalVerification>().0.is_ok()
    }
}
