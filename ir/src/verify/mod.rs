//! The verifier.
//!
//! It checks an [`Ir`] in stages, each of which may rely on those before: every op against its definition, the shape of
//! regions and branches, dominance, the ops' own [`Verify`], and last the references to symbols.

mod fields;
mod structure;

use rayon::prelude::*;

use crate::{Analysis, Ir, Op, Result, SymbolUser, Symbols, Trait, Verify};

/// The outcome of all checks that need no other storage, and whether ops are left to check against symbols.
/// As an analysis it is cached, so verifying what a pass did not touch is free.
pub(crate) struct Verdict(Result<bool>);

impl Analysis for Verdict {
    fn compute(ir: &Ir) -> Self {
        Self(verify_locally(ir))
    }
}

fn verify_locally(ir: &Ir) -> Result<bool> {
    let mut ops: Vec<Op> = Vec::with_capacity(ir.op_count());
    ops.push(ir.root());
    ir.descendants(ir.root()).for_each(|op| ops.push(op));
    let stored_here = || ops.iter().copied().filter(|&op| ir.nested(op).is_none());
    stored_here().try_for_each(|op| fields::verify(ir, op))?;
    structure::verify(ir, &ops)?;
    for custom in stored_here().filter_map(|op| ir.interface::<dyn Verify>(op)) {
        custom.verify(ir)?;
    }
    Ok(stored_here().any(|op| ir.implements::<dyn SymbolUser>(op)))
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
        let check = |child: &&Self| child.verify_without_symbols().err();
        let error = if children.len() > 1 {
            children.par_iter().find_map_first(check)
        } else {
            children.first().and_then(check)
        };
        error.map_or_else(
            || {
                self.analysis::<Verdict>()
                    .0
                    .as_ref()
                    .map(drop)
                    .map_err(Clone::clone)
            },
            Err,
        )
    }

    fn verify_symbol_uses(&self, outer: Option<&Symbols<'_>>) -> Result {
        let own = self
            .has_trait(self.root(), Trait::SymbolTable)
            .then(|| self.symbols());
        let symbols = own.as_ref().or(outer);
        if let Some(symbols) = symbols.filter(|_| matches!(self.analysis::<Verdict>().0, Ok(true)))
        {
            let ops = std::iter::once(self.root()).chain(self.descendants(self.root()));
            for user in ops
                .filter(|&op| self.nested(op).is_none())
                .filter_map(|op| self.interface::<dyn SymbolUser>(op))
            {
                user.verify_symbols(self, symbols)?;
            }
        }
        self.children()
            .try_for_each(|child| child.verify_symbol_uses(symbols))
    }

    /// Whether custom printers can rely on the ops of this storage.
    pub(crate) fn is_locally_valid(&self) -> bool {
        self.analysis::<Verdict>().0.is_ok()
    }
}
