//! The verifier.
//!
//! It checks an [`Ir`] in stages, each of which may rely on those before: every op against its definition, the shape of
//! regions and branches, dominance, the ops' own [`Verify`], and last the references to symbols.

mod fields;
mod structure;

use rayon::prelude::*;

use crate::{Analysis, Ir, Op, Result, SymbolUser, Symbols, Trait, Verify};

/// The outcome of all checks that need no other storage, and the ops that are left to check against symbols.
/// As an analysis it is cached, so verifying what a pass did not touch is free.
struct Verdict(Result<Vec<Op>>);

impl Analysis for Verdict {
    fn compute(ir: &Ir) -> Self {
        Self(verify_locally(ir))
    }
}

fn verify_locally(ir: &Ir) -> Result<Vec<Op>> {
    let ops: Vec<Op> = std::iter::once(ir.root()).chain(ir.descendants(ir.root())).collect();
    let stored_here = || ops.iter().copied().filter(|&op| ir.nested(op).is_none());
    stored_here().try_for_each(|op| fields::verify(ir, op))?;
    structure::verify(ir, &ops)?;
    for custom in stored_here().filter_map(|op| ir.interface::<dyn Verify>(op)) {
        custom.verify(ir)?;
    }
    Ok(stored_here().filter(|&op| ir.implements::<dyn SymbolUser>(op)).collect())
}

impl Ir {
    /// Checks everything here and in nested storage, and returns the first error in the order of the text.
    ///
    /// References to symbols are checked only within a module, so a function on its own may call anything.
    pub fn verify(&self) -> Result {
        self.verify_without_symbols()?;
        self.verify_symbol_uses(None)
    }

    fn verify_without_symbols(&self) -> Result {
        let children: Vec<&Self> = self.children().collect();
        let error = children.par_iter().find_map_first(|child| child.verify_without_symbols().err());
        error.map_or_else(|| self.analysis::<Verdict>().0.as_ref().map(drop).map_err(Clone::clone), Err)
    }

    fn verify_symbol_uses(&self, outer: Option<&Symbols<'_>>) -> Result {
        let own = self.has_trait(self.root(), Trait::SymbolTable).then(|| self.symbols());
        let symbols = own.as_ref().or(outer);
        if let (Some(symbols), Ok(users)) = (symbols, &self.analysis::<Verdict>().0) {
            for user in users.iter().filter_map(|&op| self.interface::<dyn SymbolUser>(op)) {
                user.verify_symbols(self, symbols)?;
            }
        }
        self.children().try_for_each(|child| child.verify_symbol_uses(symbols))
    }

    /// Whether custom printers can rely on the ops of this storage.
    pub(crate) fn is_locally_valid(&self) -> bool {
        self.analysis::<Verdict>().0.is_ok()
    }
}
