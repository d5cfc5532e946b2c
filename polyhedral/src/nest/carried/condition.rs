//! What follows from the outcome of a condition.
//!
//! ```text
//! select(p, q, false) holds      p holds and q holds, so select(p, x, NaN) is x
//! ```

use terrace_dialects::arith::{AndI, OrI, Select, XOrI};
use terrace_ir::prelude::*;

/// How many ops of one condition are looked through.
const MAX_CONNECTIVES: usize = 32;

/// An `i1` with an outcome.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Literal {
    pub(crate) value: Value,
    pub(crate) holds: bool,
}

impl Literal {
    pub(crate) fn holding(value: Value) -> Self {
        Self { value, holds: true }
    }

    pub(crate) fn negated(self) -> Self {
        let holds = !self.holds;
        Self { holds, ..self }
    }

    /// The simpler literals that together say the same, if there are any.
    fn parts(self, ir: &Ir) -> Option<Vec<Self>> {
        let constant = |value: Value| Some(ir.constant_int(value)? != 0);
        let same = |value: Value| Self { value, ..self };
        if constant(self.value) == Some(self.holds) {
            return Some(Vec::new());
        }
        let op = ir.defining_op(self.value)?;
        let is_conjunction = if self.holds {
            ir.is::<AndI>(op)
        } else {
            ir.is::<OrI>(op)
        };
        match *ir.operands(op) {
            [lhs, rhs] if is_conjunction => Some(vec![same(lhs), same(rhs)]),
            [lhs, rhs] if ir.is::<XOrI>(op) && constant(rhs) == Some(true) => {
                Some(vec![same(lhs).negated()])
            }
            [condition, if_true, if_false] if ir.is::<Select>(op) => {
                let condition = Self::holding(condition);
                if constant(if_false) == Some(!self.holds) {
                    Some(vec![condition, same(if_true)])
                } else if constant(if_true) == Some(!self.holds) {
                    Some(vec![condition.negated(), same(if_false)])
                } else {
                    None
                }
            }
            _ => None,
        }
    }
}

/// A conjunction of literals, none of which is a conjunction itself.
#[derive(Clone, Default)]
pub(crate) struct Facts(Vec<Literal>);

impl Facts {
    /// The facts that say the same as all of `literals`.
    pub(crate) fn of(ir: &Ir, literals: &[Literal]) -> Self {
        let mut facts = Vec::new();
        let mut pending = literals.to_vec();
        let mut connectives = 0;
        while let Some(literal) = pending.pop() {
            if connectives < MAX_CONNECTIVES
                && let Some(parts) = literal.parts(ir)
            {
                connectives += 1;
                pending.extend(parts);
            } else if !facts.contains(&literal) {
                facts.push(literal);
            }
        }
        Self(facts)
    }

    pub(crate) fn literals(&self) -> &[Literal] {
        &self.0
    }

    pub(crate) fn imply(&self, other: &Self) -> bool {
        other.0.iter().all(|literal| self.0.contains(literal))
    }

    /// The operand that `value` equals where the facts hold, if it is a select that they decide.
    pub(crate) fn chosen(&self, ir: &Ir, value: Value) -> Option<Value> {
        let select = ir.defined_by::<Select>(value)?;
        let condition = Literal::holding(select.condition(ir));
        if self.imply(&Self::of(ir, &[condition])) {
            return Some(select.if_true(ir));
        }
        let fails = self.imply(&Self::of(ir, &[condition.negated()]));
        fails.then(|| select.if_false(ir))
    }

    /// What `value` equals where the facts hold, behind all the selects that they decide.
    pub(crate) fn resolve(&self, ir: &Ir, mut value: Value) -> Value {
        while let Some(chosen) = self.chosen(ir, value) {
            value = chosen;
        }
        value
    }
}
