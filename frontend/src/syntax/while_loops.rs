//! Loops that step their counter in the body or in the condition. They get a counter of their own,
//! and the variable becomes one more induction variable:
//!
//! ```text
//! while (n-- > 0) A   =>   for (k = n; k > 0; k--) { n--; A }; n--
//! ```

use std::collections::BTreeMap;

use super::Parser;
use super::for_loops::{Counter, Header};
use super::increments::take_increments;
use crate::tree::{
    Expr, ExprKind, Operator, OrRefusal, Place, Relation, Statement, Uses, VariableId,
};

impl Header {
    /// Makes a comparison of the condition, and returns the increments that were part of it.
    pub(super) fn purify_condition(&mut self) -> Vec<Statement> {
        let condition = &mut self.condition;
        if matches!(condition.kind, ExprKind::Read(_) | ExprKind::Assign { .. }) {
            let at = condition.at;
            let zero = Expr::int(0, condition.ty, at);
            *condition = Expr::compare(Relation::Ne, condition.clone(), zero, at);
        }
        take_increments(condition)
            .into_iter()
            .map(Statement::Evaluate)
            .collect()
    }
}

/// What `statements` add to `variable`, if they change it only by steps that always run.
fn total_step(variable: VariableId, statements: &[Statement]) -> Option<Counter> {
    let mut total: Option<Counter> = None;
    for statement in statements {
        if !Uses::of(std::slice::from_ref(statement))
            .written
            .contains(&variable)
        {
            continue;
        }
        let mut counter = Counter::stepped_by(statement).filter(|it| it.variable == variable)?;
        if let Some(earlier) = total {
            if earlier.stride.is_some() || counter.stride.is_some() {
                return None;
            }
            counter.step += earlier.step;
        }
        total = Some(counter);
    }
    total
}

impl Parser<'_> {
    pub(super) fn while_header(&mut self) -> OrRefusal<Header> {
        self.advance();
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        Ok(Header {
            initial: Vec::new(),
            condition,
            updates: Vec::new(),
        })
    }

    /// Gives the loop a new counter, if its `body` steps a variable of its condition.
    pub(super) fn add_counter(
        &mut self,
        header: &mut Header,
        body: &mut Vec<Statement>,
    ) -> OrRefusal {
        let tested = Uses::of_exprs([&header.condition]).all;
        if tested.is_disjoint(&Uses::of(body).written) {
            return Ok(());
        }
        let whole = [&body[..], &header.updates].concat();
        let written = Uses::of(&whole).written;
        let mut changed = tested.intersection(&written);
        let (Some(&variable), None) = (changed.next(), changed.next()) else {
            return Ok(());
        };
        let Some(Counter {
            ty, step, stride, ..
        }) = total_step(variable, &whole)
        else {
            return Ok(());
        };
        if ty.bits() < 32 || self.is_exposed(variable) {
            return Ok(());
        }

        let at = header.condition.at;
        let own = self.temporary("counter", ty);
        let set = |value| Statement::Evaluate(Expr::assign(Place::whole(own), ty, value, at));
        let counter = Expr::variable(own, ty, at);
        let operator = if step < 0 {
            Operator::Sub
        } else {
            Operator::Add
        };
        let amount = stride.unwrap_or(Expr::int(step.abs().into(), ty, at));
        header.initial.push(set(Expr::variable(variable, ty, at)));
        header
            .condition
            .substitute(&BTreeMap::from([(variable, counter.clone())]));
        header.updates = vec![set(Expr::binary(operator, counter, amount, at)?)];
        *body = whole;
        Ok(())
    }
}
