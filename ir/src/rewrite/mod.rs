//! Rewriting: folding, typed patterns, and the driver that applies them until nothing changes.
//!
//! A pattern is a function that gets an op and a [`Builder`] just before it, and says whether it
//! changed anything. It edits the IR directly; the driver learns what was touched from the storage
//! itself. A [`Conversion`] is for lowering: it changes types too, and fails unless all that is
//! illegal has gone.

mod conversion;
mod fold;
mod greedy;

pub use conversion::{Conversion, Converter};
pub use fold::{fold, fold_in_place};
pub use greedy::Outcome;
use rustc_hash::FxHashMap;

use crate::{Builder, Canonicalize, Op, OpKind, OpType, Result};

type Pattern<'a> = Box<dyn Fn(Op, &mut Builder<'_>) -> Result<bool> + Send + Sync + 'a>;

fn erase_if_dead(op: Op, builder: &mut Builder<'_>) -> Result<bool> {
    if !builder.is_dead(op) {
        return Ok(false);
    }
    builder.erase_op(op)?;
    Ok(true)
}

fn canonicalize(op: Op, builder: &mut Builder<'_>) -> Result<bool> {
    match builder.interface::<dyn Canonicalize>(op) {
        Some(rules) => rules.canonicalize(builder),
        None => Ok(false),
    }
}

/// A set of rewrites. Those for an op's own kind are tried first, each group in the order it was
/// added.
#[derive(Default)]
pub struct Patterns<'a> {
    by_kind: FxHashMap<OpKind, Vec<Pattern<'a>>>,
    for_any: Vec<Pattern<'a>>,
}

impl<'a> Patterns<'a> {
    /// Adds a rewrite of the op type `T`.
    #[must_use]
    pub fn with<T: OpType>(
        mut self,
        rewrite: impl Fn(T, &mut Builder<'_>) -> Result<bool> + Send + Sync + 'a,
    ) -> Self {
        let pattern: Pattern<'a> =
            Box::new(move |op, builder| rewrite(T::from_op_unchecked(op), builder));
        self.by_kind.entry(T::kind()).or_default().push(pattern);
        self
    }

    /// Adds a rewrite that is tried on every op.
    #[must_use]
    pub fn with_any(
        mut self,
        rewrite: impl Fn(Op, &mut Builder<'_>) -> Result<bool> + Send + Sync + 'a,
    ) -> Self {
        self.for_any.push(Box::new(rewrite));
        self
    }

    /// Adds the removal of dead ops, and [folding](fold).
    #[must_use]
    pub fn with_folding(self) -> Self {
        self.with_any(erase_if_dead).with_any(fold_in_place)
    }

    /// Adds [folding](Self::with_folding) and every op's own [`Canonicalize`].
    #[must_use]
    pub fn with_canonicalization(self) -> Self {
        self.with_folding().with_any(canonicalize)
    }

    /// Applies the first pattern that changes something, and says whether one did.
    pub fn rewrite(&self, op: Op, ir: &mut crate::Ir) -> Result<bool> {
        let for_kind = self.by_kind.get(&ir.kind(op)).into_iter().flatten();
        for pattern in for_kind.chain(&self.for_any) {
            if pattern(op, &mut Builder::before(ir, op))? || ir.is_erased(op) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
