//! What ops and whole expressions cost: the target's figures, unless a rule file has its own.

use std::sync::Arc;

use terrace_ir::prelude::*;
use terrace_ir::target::{self, Generic, Target, TargetError};

use crate::rules::RuleSet;

/// What an op costs if neither its definition nor a rule file says.
const UNKNOWN_COST: u32 = 8;

/// Prices single ops in the whole numbers that rule files use.
pub(super) struct CostModel<'a> {
    rules: &'a RuleSet,
    target: Arc<dyn Target>,
    /// What the rule files call the target.
    name: Name,
}

impl<'a> CostModel<'a> {
    /// The model for a registered target, or for one that only the rule files name.
    pub(crate) fn new(
        registry: &Registry,
        rules: &'a RuleSet,
        name: Option<&str>,
        cpu: Option<&str>,
    ) -> Result<Self, TargetError> {
        match registry.target_of_pass(name, cpu) {
            Ok(target) => Ok(Self {
                rules,
                name: Name::new(target.name()),
                target,
            }),
            Err(TargetError::UnknownTarget { name, .. })
                if rules.has_costs_on(Name::new(&name)) =>
            {
                Ok(Self {
                    rules,
                    target: Arc::new(Generic),
                    name: Name::new(&name),
                })
            }
            Err(error) => Err(error),
        }
    }

    /// What an op of `kind` costs that gives a `ty`: its latency, and the issue slots it takes.
    pub(crate) fn of_op(&self, ir: &Ir, kind: OpKind, ty: Type) -> u32 {
        if let Some(stated) = self.rules.cost(kind, Some(self.name)) {
            return stated;
        }
        let class = ir.cost_class_of_kind(kind);
        if class == CostClass::Unknown {
            return UNKNOWN_COST;
        }
        let cost = self.target.cost(class, ty);
        let slots = cost.reciprocal_throughput / target::Cost::ISSUE_SLOT;
        (cost.latency + slots).round() as u32
    }
}

/// What an expression costs. Compared field by field: a later one only breaks ties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    /// What the ops cost that nothing else needs.
    own: u32,
    /// What all the ops cost. Shared ones become needless too once all their users are rewritten.
    whole: u32,
    /// How many nodes have to be built.
    new: u32,
}

impl Cost {
    /// That of one op which exists.
    pub(crate) fn existing(price: u32) -> Self {
        Self {
            own: price,
            whole: price,
            new: 0,
        }
    }

    /// That of one op which has to be built.
    pub(crate) fn to_build(price: u32) -> Self {
        Self {
            new: 1,
            ..Self::existing(price)
        }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            own: self.own.saturating_add(other.own),
            whole: self.whole.saturating_add(other.whole),
            new: self.new.saturating_add(other.new),
        }
    }

    /// The same expression, if it has to stay for other users.
    pub(crate) fn shared(self) -> Self {
        Self { own: 0, ..self }
    }
}
