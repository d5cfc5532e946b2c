//! The types of a rule's terms, as far as the ops' definitions and the annotations fix them.

use std::fmt;

use smallvec::SmallVec;
use terrace_ir::definition::{TypeRule, TypeTest};
use terrace_ir::prelude::*;

/// The type of one term.
#[derive(Clone, Copy)]
pub(super) struct Slot(usize);

/// One type as a function of another, such as the mask of a vector.
struct Derivation {
    from: Slot,
    function: fn(Type) -> Option<Type>,
    to: Slot,
}

/// Slots that have to be equal form a class, which is named after one of them.
#[derive(Default)]
pub(super) struct Typing {
    parents: Vec<usize>,
    exact: Vec<Option<Type>>,
    tests: Vec<(Slot, TypeTest)>,
    derivations: Vec<Derivation>,
}

/// Why types do not agree.
pub(super) enum Clash {
    /// One term would have both types.
    TwoTypes(Type, Type),
    /// An op does not take this type.
    Unfit(Type, TypeTest),
}

impl fmt::Display for Clash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TwoTypes(first, second) => {
                write!(f, "this has to be both '{first}' and '{second}'")
            }
            Self::Unfit(ty, test) => write!(f, "'{ty}' is not {}", test.description),
        }
    }
}

impl Typing {
    pub(super) fn fresh(&mut self) -> Slot {
        self.parents.push(self.parents.len());
        self.exact.push(None);
        Slot(self.parents.len() - 1)
    }

    pub(super) fn class(&self, Slot(mut slot): Slot) -> usize {
        while self.parents[slot] != slot {
            slot = self.parents[slot];
        }
        slot
    }

    pub(super) fn fix(&mut self, slot: Slot, ty: Type) -> Result<(), Clash> {
        let class = self.class(slot);
        match self.exact[class].replace(ty) {
            Some(other) if other != ty => Err(Clash::TwoTypes(other, ty)),
            _ => Ok(()),
        }
    }

    pub(super) fn unify(&mut self, first: Slot, second: Slot) -> Result<(), Clash> {
        let merged = self.class(second);
        self.parents[merged] = self.class(first);
        self.exact[merged]
            .take()
            .map_or(Ok(()), |ty| self.fix(first, ty))
    }

    /// Ties the slots of an op's operands, and then of its result, to its definition.
    pub(super) fn constrain(
        &mut self,
        kind: OpKind,
        slots: impl Iterator<Item = Slot>,
    ) -> Result<(), Clash> {
        let variables: Vec<Slot> = kind.variables.iter().map(|_| self.fresh()).collect();
        self.tests.extend(
            variables
                .iter()
                .zip(&kind.variables)
                .map(|(&slot, variable)| (slot, variable.test)),
        );
        for (spec, slot) in kind.operands.iter().chain(&kind.results).zip(slots) {
            match spec.rule {
                TypeRule::Satisfies(test) => self.tests.push((slot, test)),
                TypeRule::Exact(ty) => self.fix(slot, ty)?,
                TypeRule::Variable(variable) => self.unify(slot, variables[variable])?,
                TypeRule::Derived {
                    function, variable, ..
                } => {
                    self.derivations.push(Derivation {
                        from: variables[variable],
                        function,
                        to: slot,
                    });
                }
            }
        }
        Ok(())
    }

    /// A type that is fixed, but not one that its op takes.
    pub(super) fn misfit(&self) -> Option<Clash> {
        self.tests.iter().find_map(|&(slot, test)| {
            let ty = self.exact[self.class(slot)].filter(|&ty| !(test.admits)(ty))?;
            Some(Clash::Unfit(ty, test))
        })
    }

    /// Whether the type of `slot` follows from those of the `matched` slots.
    pub(super) fn is_determined(&self, slot: Slot, matched: &[Slot]) -> bool {
        let mut known: Vec<bool> = self.exact.iter().map(Option::is_some).collect();
        for &slot in matched {
            known[self.class(slot)] = true;
        }
        // No chain of derivations is longer than their number.
        for _ in 0..self.derivations.len() {
            for derivation in &self.derivations {
                known[self.class(derivation.to)] |= known[self.class(derivation.from)];
            }
        }
        known[self.class(slot)]
    }

    /// The type of each class that has a fixed one.
    pub(super) fn given(&self) -> SmallVec<[Option<Type>; 8]> {
        self.exact.iter().copied().collect()
    }

    /// Fills in what follows from the known `types`, and says whether all that are known are legal.
    pub(super) fn complete(&self, types: &mut [Option<Type>]) -> bool {
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for derivation in &self.derivations {
                let Some(from) = types[self.class(derivation.from)] else {
                    continue;
                };
                let derived = (derivation.function)(from);
                let to = &mut types[self.class(derivation.to)];
                if derived.is_none() || to.is_some() && *to != derived {
                    return false;
                }
                has_grown |= std::mem::replace(to, derived).is_none();
            }
        }
        self.tests
            .iter()
            .all(|&(slot, test)| types[self.class(slot)].is_none_or(test.admits))
    }
}
