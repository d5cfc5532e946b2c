//! Constant tables. A short loop through one is unrolled, so that its numbers show:
//!
//! ```text
//! const int w[3] = {1, 2, 1}; for k in 0..3 { s += w[k] * a[i + k] }
//!   =>   s += 1 * a[i]; s += 2 * a[i + 1]; s += 1 * a[i + 2]
//! ```
//!
//! Products then become shifts, and the ranges of sums are known.

use terrace_ir::prelude::*;

use super::known::Known;
use super::{Attempt, Lowering};
use crate::tree::{Expr, Loop, Place, Statement, VariableId};

/// The most copies of a statement that unrolling makes.
const MAX_COPIES: usize = 64;

/// The values that the counter takes, and last the one that ends the loop, if they are few
/// constants.
fn counter_values(counted: &Loop) -> Option<Vec<i64>> {
    let ([test], None) = (&counted.tests[..], &counted.stride) else {
        return None;
    };
    let bound = test.bound.as_i64()?;
    let mut value = counted.start.as_i64()?;
    let mut values = Vec::new();
    while values.len() <= MAX_COPIES {
        let types = [counted.start.ty, test.bound.ty];
        if !types.iter().all(|ty| ty.range().contains(&value.into())) {
            return None;
        }
        values.push(value);
        if !test.relation.holds(value.into(), bound.into()) {
            return Some(values);
        }
        value = value.checked_add(counted.step)?;
    }
    None
}

/// How often the innermost of `statements` would be written if all loops were unrolled.
fn copies(statements: &[Statement]) -> Option<usize> {
    let mut most = 1;
    for statement in statements {
        most = most.max(with_stack(|| match statement {
            Statement::Evaluate(_) => Some(1),
            Statement::If {
                then, otherwise, ..
            } => Some(copies(then)?.max(copies(otherwise)?)),
            Statement::For(counted) => copies_of_body(counted),
        })?);
    }
    Some(most)
}

fn copies_of_body(counted: &Loop) -> Option<usize> {
    let iterations = counter_values(counted)?.len() - 1;
    Some(iterations * copies(&counted.body)?).filter(|&count| count <= MAX_COPIES)
}

/// Whether the loop is long, or of unknown length, and holds only short ones.
pub(super) fn is_row(counted: &Loop) -> bool {
    counter_values(counted).is_none() && copies(&counted.body).is_some()
}

impl Lowering<'_> {
    /// The number at `place`, if that is a known element of a constant table.
    pub(super) fn table_entry(&mut self, place: &Place) -> Option<i128> {
        let interface = self.interface;
        let entries = interface.variables[place.variable].entries.as_ref()?;
        let mut position = 0;
        let lengths = interface.lengths(place.variable);
        for (subscript, length) in place.subscripts.iter().zip(lengths) {
            let known = self.deferring(|this| this.affine(subscript))?;
            let index = known
                .value
                .as_constant()
                .filter(|_| known.needs.is_empty())?;
            let length = length.and_then(Expr::as_i64).unwrap_or(0);
            position = length.checked_mul(position)?.checked_add(index)?;
        }
        entries.get(usize::try_from(position).ok()?).copied()
    }

    /// Lowers the loop, provided that it is a short one through a table, within another loop. Says
    /// whether it is.
    pub(super) fn unroll_through_table(&mut self, counted: &Loop) -> Attempt<bool> {
        let is_worthwhile = !self.dimensions.is_empty()
            && copies_of_body(counted).is_some()
            && self.reads_table_by(&counted.body, counted.counter);
        let Some(values) = counter_values(counted).filter(|_| is_worthwhile) else {
            return Ok(false);
        };
        let last = values[values.len() - 1];
        for value in values {
            self.scope
                .known
                .insert(counted.counter, Known::exactly(value.into()));
            if value != last {
                self.statements(&counted.body)?;
            }
        }
        let last = self.number(last.into(), counted.start.ty);
        self.store_counter(counted, last);
        Ok(true)
    }

    fn reads_table_by(&self, statements: &[Statement], counter: VariableId) -> bool {
        statements.iter().any(|statement| match statement {
            Statement::Evaluate(expr) => self.is_table_by(expr, counter),
            Statement::If {
                then, otherwise, ..
            } => self.reads_table_by(then, counter) || self.reads_table_by(otherwise, counter),
            Statement::For(inner) => self.reads_table_by(&inner.body, counter),
        })
    }

    /// Whether some part of `expr` is an element of a table that `counter` chooses.
    fn is_table_by(&self, expr: &Expr, counter: VariableId) -> bool {
        let is_table = |place: &Place| self.interface.variables[place.variable].entries.is_some();
        if expr.place().is_some_and(is_table) {
            return expr.mentions(counter) && expr.operands().all(Expr::is_harmless);
        }
        with_stack(|| {
            expr.operands()
                .any(|operand| self.is_table_by(operand, counter))
        })
    }
}
