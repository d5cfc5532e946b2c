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
    prices: Prices,
}

enum Prices {
    /// Those of scalar ops on a target, which the rule files call `name`.
    Scalars { target: Arc<dyn Target>, name: Name },
    /// Those of one lane of a vector: the wider it is, the more instructions there are. Casts are
    /// free, since the widths are yet to be chosen.
    Lanes,
}

impl<'a> CostModel<'a> {
    /// The model for a registered target, or for one that only the rule files name.
    pub(crate) fn new(
        registry: &Registry,
        rules: &'a RuleSet,
        name: Option<&str>,
        cpu: Option<&str>,
    ) -> Result<Self, TargetError> {
        let prices = match registry.target_of_pass(name, cpu) {
            Ok(target) => Prices::Scalars {
                name: Name::new(target.name()),
                target,
            },
            Err(TargetError::UnknownTarget { name, .. })
                if rules.has_costs_on(Name::new(&name)) =>
            {
                Prices::Scalars {
                    target: Arc::new(Generic),
                    name: Name::new(&name),
                }
            }
            Err(error) => return Err(error),
        };
        Ok(Self { rules, prices })
    }

    /// The model for ops that are to become lanes.
    pub(crate) fn for_lanes(rules: &'a RuleSet) -> Self {
        let prices = Prices::Lanes;
        Self { rules, prices }
    }

    /// What an op of `kind` costs that gives a `ty`. On a target, that is its latency and the issue
    /// slots it takes.
    pub(crate) fn of_op(&self, ir: &Ir, kind: OpKind, ty: Type) -> u32 {
        let Prices::Scalars { target, name } = &self.prices else {
            let bytes = ir.context().size_of(ty).unwrap_or(1) as u32;
            let is_cast = ir.cost_class_of_kind(kind) == CostClass::Resize;
            let instructions = self.rules.cost(kind, None).unwrap_or(u32::from(!is_cast));
            return instructions * bytes;
        };
        if let Some(stated) = self.rules.cost(kind, Some(*name)) {
            return stated;
        }
        let class = ir.cost_class_of_kind(kind);
        if class == CostClass::Unknown {
            return UNKNOWN_COST;
        }
        let cost = target.cost(class, ty);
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
