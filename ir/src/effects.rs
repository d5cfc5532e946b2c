//! What ops do to memory, and what follows for moving and removing them.

use smallvec::SmallVec;

use crate::{Ir, Op, Speculate, Trait, Value, interface};

/// One way to touch memory. A field of a definition declares it with `#[reads]`, `#[writes]`,
/// `#[allocates]` or `#[frees]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectKind {
    /// Reads it.
    Read,
    /// Changes it.
    Write,
    /// Obtains it, distinct from all other memory.
    Allocate,
    /// Gives it back.
    Free,
}

/// One thing that an op does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effect {
    /// What it does.
    pub kind: EffectKind,
    /// The buffer or pointer that it does it to, or `None` for any memory.
    pub on: Option<Value>,
}

/// Effects that marks on fields cannot state.
#[interface]
pub trait Effects {
    /// All that the op itself does to memory.
    fn effects(&self, ir: &Ir) -> Vec<Effect>;
}

/// The operand with which an op raises no floating-point exception.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HarmlessOperand {
    /// A quiet NaN, which makes the result one too.
    PropagatedNan,
    /// A quiet NaN, although the result may be a number.
    Nan,
    /// Zero.
    Zero,
}

/// A pure op that may raise a floating-point exception, and so trap or set `errno`.
///
/// It may be removed, merged and reordered, but must not run on operands that its source never gave
/// it.
#[interface]
pub trait FloatExceptions {
    /// What to give it where its result is not needed, or `None` if its types or flags rule
    /// exceptions out.
    fn harmless_operand(&self, ir: &Ir) -> Option<HarmlessOperand>;
}

impl Ir {
    /// What the op does, not counting the ops in its regions. `None` means that it may do anything.
    pub fn own_effects(&self, op: impl Into<Op>) -> Option<SmallVec<[Effect; 2]>> {
        let op = op.into();
        let kind = self.kind(op);
        let mut effects = SmallVec::new();
        if kind.has_trait(Trait::Pure) {
            return Some(effects);
        }
        if let Some(custom) = self.interface::<dyn Effects>(op) {
            return Some(custom.effects(self).into());
        }
        let mut declared = kind.has_trait(Trait::RecursiveEffects);
        let mut add = |kinds: &[EffectKind], values: &[Value]| {
            declared = true;
            for &value in values {
                let on = Some(value);
                effects.extend(kinds.iter().map(|&kind| Effect { kind, on }));
            }
        };
        for (field, spec) in kind.operands.iter().enumerate() {
            if !spec.effects.is_empty() {
                let operands = &self.operands(op)[self.operand_range(op, field)];
                add(spec.effects, operands);
            }
        }
        for (field, spec) in kind.results.iter().enumerate() {
            if !spec.effects.is_empty() {
                let results = &self.results(op)[self.result_range(op, field)];
                add(spec.effects, results);
            }
        }
        declared.then_some(effects)
    }

    /// What the op and all the ops in it do. `None` means that they may do anything.
    pub fn effects(&self, op: impl Into<Op>) -> Option<SmallVec<[Effect; 2]>> {
        let op = op.into();
        let mut effects = self.own_effects(op)?;
        if self.has_trait(op, Trait::RecursiveEffects) {
            for inner in self.descendants(op) {
                effects.extend(self.own_effects(inner)?);
            }
        }
        Some(effects)
    }

    /// Whether nothing uses the op's results and nothing would notice its absence.
    pub fn is_dead(&self, op: impl Into<Op>) -> bool {
        let op = op.into();
        !self.results(op).iter().any(|&result| self.is_used(result)) && self.is_removable(op)
    }

    /// Whether the op matters only for its results.
    pub fn is_removable(&self, op: impl Into<Op>) -> bool {
        let op = op.into();
        let unnoticed = |inner: Op| {
            let harmless =
                |effect: &Effect| matches!(effect.kind, EffectKind::Read | EffectKind::Allocate);
            self.own_effects(inner)
                .is_some_and(|effects| effects.iter().all(harmless))
        };
        !self.has_trait(op, Trait::Terminator)
            && !self.has_trait(op, Trait::Symbol)
            && unnoticed(op)
            && (!self.has_trait(op, Trait::RecursiveEffects) || self.descendants(op).all(unnoticed))
    }

    /// See [`FloatExceptions::harmless_operand`].
    pub fn harmless_operand(&self, op: impl Into<Op>) -> Option<HarmlessOperand> {
        self.interface::<dyn FloatExceptions>(op.into())?
            .harmless_operand(self)
    }

    /// Whether the op may raise a floating-point exception.
    pub fn may_raise(&self, op: impl Into<Op>) -> bool {
        self.harmless_operand(op).is_some()
    }

    /// Whether the op can run where it did not before: it is [total](Self::is_total) and raises no
    /// exception.
    pub fn is_speculatable(&self, op: impl Into<Op>) -> bool {
        let op = op.into();
        self.is_total(op) && !self.may_raise(op)
    }

    /// Whether the op is pure, has no regions and is defined for all operands. It can then be
    /// repeated, or moved to where it runs on no new operands.
    pub fn is_total(&self, op: impl Into<Op>) -> bool {
        let op = op.into();
        let is_safe = || {
            self.interface::<dyn Speculate>(op)
                .is_some_and(|op| op.cannot_trap(self))
        };
        self.has_trait(op, Trait::Pure)
            && (!self.has_trait(op, Trait::MayTrap) || is_safe())
            && !self.has_trait(op, Trait::Terminator)
            && self.regions(op).is_empty()
    }
}
