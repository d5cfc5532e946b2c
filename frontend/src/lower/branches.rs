//! `if`, `?:`, `&&` and `||`. Each becomes the first of these that fits:
//!
//! ```text
//! if (i < n) A                 =>   affine.if (n - i - 1 >= 0) { A }
//! if (x[i] > 0) x[i] = a * b   =>   x[i] = select(x[i] > 0, a * b, x[i])      (if-conversion)
//! if (x[i] > 0) y[i] = a       =>   scf.if (x[i] > 0) { y[i] = a }
//! ```
//!
//! Of the last two, only selects can be rescheduled. Both their sides run, so each is built under a
//! predicate that says whether C would run it. Where that is false, float ops get harmless
//! operands, and a store writes back what it has just loaded.

use terrace_dialects::IfBranch::{self, Else, Then};
use terrace_dialects::arith::{self, Select, XOrI};
use terrace_dialects::{affine, scf};
use terrace_ir::prelude::*;

use super::conditions::Condition;
use super::{Attempt, Lowering};
use crate::tree::{Expr, ExprKind, Statement, Uses};

/// In a larger condition, no subexpression of the arms is looked for.
const MAX_SEARCHED_NODES: usize = 256;

/// Builds one side of a choice, and returns what that gives.
pub(super) type Arm<'a, 'b> = &'a dyn Fn(&mut Lowering<'b>, IfBranch) -> Attempt<Vec<Value>>;

impl<'a> Lowering<'a> {
    /// Lowers an `if` statement.
    pub(super) fn conditional(
        &mut self,
        condition: &Expr,
        then: &[Statement],
        otherwise: &[Statement],
    ) -> Attempt {
        let arm = |this: &mut Self, side| {
            this.statements(if side == Then { then } else { otherwise })?;
            Ok(Vec::new())
        };
        if let Some(value) = condition.as_int() {
            return self.statements(if value != 0 { then } else { otherwise });
        }
        if self.is_affine_condition(condition) {
            let assigned = [then, otherwise].map(|side| Uses::of(side).assigned);
            if assigned
                .iter()
                .any(|side| !side.is_disjoint(&self.interface.indices))
            {
                self.peel_for(condition)?;
            }
            return self.on_each_side(&arm, |this, arm| this.branch(condition, &[], arm));
        }
        // `if (a && b)` is two conditionals, of which one may be affine.
        if let ExprKind::LogicalAnd(sides) = &condition.kind
            && otherwise.is_empty()
        {
            let inner = Statement::If {
                condition: sides[1].clone(),
                then: then.to_vec(),
                otherwise: Vec::new(),
            };
            return self.conditional(&sides[0], &[inner], &[]);
        }
        if self.merge_sides(condition, then, otherwise)? {
            return Ok(());
        }

        let holds = self.truth(condition)?;
        let known = self.scope.known.clone();
        self.scope.forget(&Uses::of(then).written);
        self.scope.forget(&Uses::of(otherwise).written);
        self.anticipate(then, otherwise)?;
        if self.can_predicate(then)? && self.can_predicate(otherwise)? {
            self.predicated(holds, Then, &arm)?;
            self.predicated(holds, Else, &arm)?;
            return Ok(());
        }
        self.scope.known = known;
        self.on_each_side(&arm, |this, arm| this.data_branch(holds, &[], arm))
    }

    /// The value of one of two arms. `optional` has what the first evaluates, and what the second
    /// does.
    pub(super) fn choice(
        &mut self,
        condition: &Expr,
        optional: [Option<&Expr>; 2],
        ty: Type,
        arm: Arm<'_, 'a>,
    ) -> Attempt<Value> {
        if let Some(holds) = self.outcome(condition) {
            return Ok(arm(self, if holds { Then } else { Else })?[0]);
        }
        self.peel_for(condition)?;
        let are_safe = |this: &mut Self| this.can_speculate_all(optional.into_iter().flatten());
        if !are_safe(self)? && self.is_affine_condition(condition) {
            return Ok(self.branch(condition, &[ty], arm)?[0]);
        }
        // The loads of the condition may show that those of the arms cannot fault.
        let holds = self.truth(condition)?;
        if let [Some(then), Some(otherwise)] = optional {
            self.anticipate_loads(then, otherwise)?;
        }
        if !are_safe(self)? {
            return Ok(self.data_branch(holds, &[ty], arm)?[0]);
        }

        // In `a + b < c ? a + b : c` the sum has been computed anyway, and masking it would hide
        // the minimum.
        let mut evaluated = Vec::new();
        if !condition.has_effects() && condition.size() <= MAX_SEARCHED_NODES {
            condition.certain_parts(&mut evaluated);
        }
        // The right side of `&&` or `||` is compared with zero.
        let is_tested = |expr: &Expr| ty == Type::i1() && expr.ty.is_float();
        let may_raise = |expr: &Expr| is_tested(expr) || expr.may_raise_beyond(&evaluated);
        let mut values = Vec::new();
        for (side, expr) in [Then, Else].into_iter().zip(optional) {
            if expr.is_some_and(may_raise) {
                values.extend(self.predicated(holds, side, arm)?);
            } else {
                values.extend(arm(self, side)?);
            }
        }
        let builder = &mut self.builder();
        Ok(Select::build(builder, holds, values[0], values[1]))
    }

    /// Runs one arm only.
    fn branch(
        &mut self,
        condition: &Expr,
        types: &[Type],
        arm: Arm<'_, 'a>,
    ) -> Attempt<Vec<Value>> {
        let Some(affine) = self.affine_condition(condition) else {
            let holds = self.truth(condition)?;
            return self.data_branch(holds, types, arm);
        };
        self.location = (self.locate)(condition.at);
        let copies = self.scope.copies;
        self.scope.copies *= affine.parts();
        let results = self.affine_branch(&affine, types, arm);
        self.scope.copies = copies;
        results
    }

    fn affine_branch(
        &mut self,
        condition: &Condition,
        types: &[Type],
        arm: Arm<'_, 'a>,
    ) -> Attempt<Vec<Value>> {
        match condition {
            Condition::All(constraints) if constraints.is_empty() => arm(self, Then),
            Condition::All(constraints) => self.affine_if(constraints, types, arm),
            Condition::Not(inner) => {
                let swapped = |this: &mut Self, side| match side {
                    Then => arm(this, Else),
                    Else => arm(this, Then),
                };
                self.affine_branch(inner, types, &swapped)
            }
            Condition::And(first, second) => {
                let rest = |this: &mut Self, side| match side {
                    Then => this.affine_branch(second, types, arm),
                    Else => arm(this, Else),
                };
                self.affine_branch(first, types, &rest)
            }
        }
    }

    pub(super) fn affine_if(
        &mut self,
        constraints: &[AffineConstraint],
        types: &[Type],
        arm: Arm<'_, 'a>,
    ) -> Attempt<Vec<Value>> {
        let exprs: Vec<AffineExpr> = constraints.iter().map(|row| row.expr).collect();
        let applied = self.applied(&exprs);
        let mut rows = constraints.to_vec();
        for (row, &expr) in rows.iter_mut().zip(applied.map.results()) {
            row.expr = expr;
        }
        let set = IntegerSet::new(applied.map.dims(), applied.map.symbols(), rows);

        let op = affine::If::build(&mut self.builder(), &applied.operands, set, types);
        for side in [Then, Else] {
            let end = op.add_branch(&mut self.builder(), side);
            self.fill(end.into(), |this| {
                this.assume_outcome(constraints, side);
                arm(this, side)
            })?;
        }
        Ok(self.ir.results(op).to_vec())
    }

    /// Notes what holds on one side of a test of `constraints`.
    fn assume_outcome(&mut self, constraints: &[AffineConstraint], side: IfBranch) {
        if side == Then {
            for constraint in constraints {
                self.scope.assume(constraint.expr);
                if constraint.is_equality {
                    self.scope.assume(-constraint.expr);
                }
            }
        } else if let [only] = constraints
            && !only.is_equality
        {
            self.scope.assume(-only.expr - 1);
        }
    }

    fn data_branch(
        &mut self,
        condition: Value,
        types: &[Type],
        arm: Arm<'_, 'a>,
    ) -> Attempt<Vec<Value>> {
        let op = scf::If::build(&mut self.builder(), condition, types);
        for side in [Then, Else] {
            let end = op.add_branch(&mut self.builder(), side);
            self.fill(end.into(), |this| {
                this.scope.depends_on_data = true;
                arm(this, side)
            })?;
        }
        Ok(self.ir.results(op).to_vec())
    }

    /// Builds a branch before its terminator `end`.
    fn fill(&mut self, end: Op, build: impl FnOnce(&mut Self) -> Attempt<Vec<Value>>) -> Attempt {
        let values = self.inside(InsertPoint::Before(end), build)?;
        self.ir.set_operand_group(end, 0, &values);
        Ok(())
    }

    /// Builds an arm that always runs, but has an effect only where `condition` chooses its `side`.
    fn predicated(
        &mut self,
        condition: Value,
        side: IfBranch,
        arm: Arm<'_, 'a>,
    ) -> Attempt<Vec<Value>> {
        let outer = self.scope.predicate;
        let builder = &mut self.builder();
        let never = arith::int(builder, 0, Type::i1());
        let always = arith::int(builder, -1, Type::i1());
        let mut predicate = match side {
            Then => condition,
            Else => XOrI::build(builder, condition, always),
        };
        if let Some(outer) = outer {
            // Not an `and`: the condition may be poison where the outer predicate is false.
            predicate = Select::build(builder, outer, predicate, never);
        }
        self.inside(self.point, |this| {
            this.scope.predicate = Some(predicate);
            arm(this, side)
        })
    }
}
