//! Tail merging and hoisting: what both sides of an `if` do is done once.
//!
//! ```text
//! if (c) { j++; a[j] = x; } else { j++; a[j] = y; }   =>   j++; a[j] = c ? x : y
//! ```

use super::{Attempt, Lowering};
use crate::tree::{Expr, Place, Statement};

/// The expression that both statements evaluate.
fn common<'s>(first: &'s Statement, second: &Statement) -> Option<&'s Expr> {
    match (first, second) {
        (Statement::Evaluate(first), Statement::Evaluate(second)) if first == second => Some(first),
        _ => None,
    }
}

impl Lowering<'_> {
    /// Lowers the `if`, provided that its sides have something in common. Says whether they do.
    pub(super) fn merge_sides(
        &mut self,
        condition: &Expr,
        mut then: &[Statement],
        mut otherwise: &[Statement],
    ) -> Attempt<bool> {
        if let Some((place, value)) = self.as_one_assignment(condition, then, otherwise)? {
            let ty = self.interface.element(place.variable);
            self.value(&Expr::assign(place, ty, value, condition.at))?;
            return Ok(true);
        }

        let length = then.len();
        while let ([first, then_rest @ ..], [second, otherwise_rest @ ..]) = (then, otherwise)
            && let Some(head) = common(first, second)
            && self.can_precede(head, condition)
        {
            self.value(head)?;
            then = then_rest;
            otherwise = otherwise_rest;
        }
        let mut tail = Vec::new();
        while let ([then_rest @ .., first], [otherwise_rest @ .., second]) = (then, otherwise)
            && let Some(last) = common(first, second)
        {
            tail.push(last);
            then = then_rest;
            otherwise = otherwise_rest;
        }
        if then.len() == length {
            return Ok(false);
        }
        self.conditional(condition, then, otherwise)?;
        for expr in tail.into_iter().rev() {
            self.value(expr)?;
        }
        Ok(true)
    }

    /// Whether `expr` only sets a scalar that plays no part in `condition`.
    fn can_precede(&self, expr: &Expr, condition: &Expr) -> bool {
        let Some((place, value)) = expr.as_assignment() else {
            return false;
        };
        place.subscripts.is_empty()
            && !self.is_in_place(place.variable)
            && !condition.mentions(place.variable)
            && !condition.has_effects()
            && !value.has_effects()
    }

    /// `if (c) x = a; else x = b;` as `x` and `c ? a : b`, and likewise for longer chains.
    fn as_one_assignment(
        &mut self,
        condition: &Expr,
        then: &[Statement],
        otherwise: &[Statement],
    ) -> Attempt<Option<(Place, Expr)>> {
        let Some((other_place, if_false)) = self.only_assignment(otherwise)? else {
            return Ok(None);
        };
        let Some((place, if_true)) = self.only_assignment(then)? else {
            return Ok(None);
        };
        let element = self.identify(&place)?;
        if element.is_none() || element != self.identify(&other_place)? || condition.has_effects() {
            return Ok(None);
        }
        // They are one element only if the other's subscripts do not wrap, which this has tested.
        self.subscripts(&other_place)?;
        let value = Expr::choose(condition.clone(), if_true, if_false, condition.at);
        Ok(Some((place, value)))
    }

    /// The place and the value of the one assignment that `statements` amount to.
    fn only_assignment(&mut self, statements: &[Statement]) -> Attempt<Option<(Place, Expr)>> {
        match statements {
            [Statement::Evaluate(expr)] => {
                let assignment = expr
                    .as_assignment()
                    .filter(|(_, value)| !value.has_effects());
                Ok(assignment.map(|(place, value)| (place.clone(), value.clone())))
            }
            // An affine condition does better as an `affine.if`, at which a loop can be split.
            [
                Statement::If {
                    condition,
                    then,
                    otherwise,
                },
            ] if !self.is_affine_condition(condition) => {
                terrace_ir::with_stack(|| self.as_one_assignment(condition, then, otherwise))
            }
            _ => Ok(None),
        }
    }
}
