//! `if`, `?:`, `&&` and `||`: affine conditions, selects where both sides are safe to run, and otherwise `scf.if`.
//!
//! Only selects can be rescheduled. Both their sides run, so each is built under a predicate that says whether C would
//! run it. Where that is false, float ops get harmless operands, and a store writes back what it has just loaded.

use terrace_dialects::IfBranch;
use terrace_dialects::arith::{self, Select, XOrI};
use terrace_dialects::{affine, scf};
use terrace_ir::prelude::*;

use super::{Layout, Lowering, Step};
use crate::tree::{Expr, ExprKind, Place, Relation, Statement, Uses};
use crate::types::CType;

/// A condition that is no conjunction repeats its branches, once for each part. This many parts are allowed.
const MAX_PARTS: usize = 4;
/// Such conditions within each other multiply the copies.
const MAX_COPIES: usize = 16;

/// In a larger condition, no subexpression of the arms is looked for.
const MAX_SEARCHED_NODES: usize = 256;

/// Builds one side of a choice, and returns what that gives.
type Arm<'a, 'b> = &'a dyn Fn(&mut Lowering<'b>, bool) -> Step<Vec<Value>>;

/// An affine condition.
enum Test {
    All(Vec<AffineConstraint>),
    Not(Box<Test>),
    Both(Box<Test>, Box<Test>),
}

impl Test {
    fn at_least_zero(expr: AffineExpr) -> Self {
        Self::All(vec![AffineConstraint {
            expr: expr.simplify(),
            is_equality: false,
        }])
    }

    fn negated(self) -> Self {
        match self {
            Self::All(all)
                if let [
                    AffineConstraint {
                        expr,
                        is_equality: false,
                    },
                ] = all[..] =>
            {
                Self::at_least_zero(-expr - 1)
            }
            Self::Not(inner) => *inner,
            other => Self::Not(other.into()),
        }
    }

    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::All(first), Self::All(second)) => Self::All([first, second].concat()),
            (first, second) => Self::Both(first.into(), second.into()),
        }
    }

    fn parts(&self) -> usize {
        match self {
            Self::All(_) => 1,
            Self::Not(inner) => inner.parts(),
            Self::Both(first, second) => first.parts() + second.parts(),
        }
    }
}

impl<'a> Lowering<'a> {
    fn affine_test(&mut self, condition: &Expr) -> Option<Test> {
        let test = self.tentatively(|this| match &condition.kind {
            ExprKind::Not(inner) => this.affine_test(inner).map(Test::negated),
            ExprKind::Both(sides) => Some(
                this.affine_test(&sides[0])?
                    .and(this.affine_test(&sides[1])?),
            ),
            ExprKind::Either(sides) => Some(
                this.affine_test(&sides[0])?
                    .negated()
                    .and(this.affine_test(&sides[1])?.negated())
                    .negated(),
            ),
            ExprKind::Compare(relation, sides) => {
                let difference = this.affine(&sides[0])? - this.affine(&sides[1])?;
                Some(this.comparison(*relation, difference))
            }
            _ => this
                .affine(condition)
                .map(|value| this.comparison(Relation::Ne, value)),
        });
        test.filter(|test| {
            test.parts() <= MAX_PARTS && self.scope.copies * test.parts() <= MAX_COPIES
        })
    }

    fn comparison(&self, relation: Relation, difference: AffineExpr) -> Test {
        match relation {
            Relation::Ge => Test::at_least_zero(difference),
            Relation::Gt => Test::at_least_zero(difference - 1),
            Relation::Le => Test::at_least_zero(-difference),
            Relation::Lt => Test::at_least_zero(-difference - 1),
            Relation::Ne => self.comparison(Relation::Eq, difference).negated(),
            // At the edge of a loop one inequality does, and its opposite is one too.
            Relation::Eq if self.is_never_negative(difference) => Test::at_least_zero(-difference),
            Relation::Eq if self.is_never_negative(-difference) => Test::at_least_zero(difference),
            Relation::Eq => Test::All(vec![AffineConstraint {
                expr: difference.simplify(),
                is_equality: true,
            }]),
        }
    }

    fn assume(&mut self, fact: AffineExpr) {
        self.scope.facts.push(fact);
        self.scope
            .premises
            .extend(fact.is_symbolic().then_some(fact));
    }

    fn affine_branch(&mut self, test: &Test, types: &[Type], arm: Arm<'_, 'a>) -> Step<Vec<Value>> {
        let constraints = match test {
            Test::All(constraints) => constraints,
            Test::Not(inner) => {
                return self.affine_branch(inner, types, &|this, holds| arm(this, !holds));
            }
            Test::Both(first, second) => {
                let rest = |this: &mut Self, holds| {
                    if holds {
                        this.affine_branch(second, types, arm)
                    } else {
                        arm(this, false)
                    }
                };
                return self.affine_branch(first, types, &rest);
            }
        };
        let (operands, set) = self.applied_set(constraints);
        let op = affine::If::build(&mut self.builder(), &operands, set, types);
        for holds in [true, false] {
            let end = op.add_branch(&mut self.builder(), IfBranch::taken_if(holds));
            self.fill(end.into(), |this| {
                for &AffineConstraint { expr, is_equality } in constraints {
                    match (holds, is_equality) {
                        (true, true) => {
                            [expr, -expr].into_iter().for_each(|fact| this.assume(fact))
                        }
                        (true, false) => this.assume(expr),
                        (false, false) if constraints.len() == 1 => this.assume(-expr - 1),
                        _ => {}
                    }
                }
                arm(this, holds)
            })?;
        }
        Ok(self.ir.results(op).to_vec())
    }

    fn applied_set(&mut self, constraints: &[AffineConstraint]) -> (Vec<Value>, IntegerSet) {
        let applied = self.applied(&constraints.iter().map(|row| row.expr).collect::<Vec<_>>());
        let rows = constraints
            .iter()
            .zip(applied.map.results())
            .map(|(&row, &expr)| AffineConstraint { expr, ..row });
        (
            applied.operands,
            IntegerSet::new(applied.map.dims(), applied.map.symbols(), rows.collect()),
        )
    }

    /// Builds a branch before its terminator `end`.
    fn fill(&mut self, end: Op, build: impl FnOnce(&mut Self) -> Step<Vec<Value>>) -> Step {
        let values = self.inside(InsertPoint::Before(end), build)?;
        self.ir.set_operand_group(end, 0, &values);
        Ok(())
    }

    /// Runs one arm only.
    fn branch(&mut self, condition: &Expr, types: &[Type], arm: Arm<'_, 'a>) -> Step<Vec<Value>> {
        if let Some(test) = self.affine_test(condition) {
            self.location = (self.locate)(condition.at);
            let copies = self.scope.copies;
            self.scope.copies *= test.parts();
            let results = self.affine_branch(&test, types, arm);
            self.scope.copies = copies;
            return results;
        }
        let holds = self.truth(condition)?;
        self.data_branch(holds, types, arm)
    }

    fn data_branch(
        &mut self,
        condition: Value,
        types: &[Type],
        arm: Arm<'_, 'a>,
    ) -> Step<Vec<Value>> {
        let op = scf::If::build(&mut self.builder(), condition, types);
        for holds in [true, false] {
            let end = op.add_branch(&mut self.builder(), IfBranch::taken_if(holds));
            self.fill(end.into(), |this| {
                this.scope.depends_on_data = true;
                arm(this, holds)
            })?;
        }
        Ok(self.ir.results(op).to_vec())
    }

    /// The value of one of two arms. `optional` has what the first evaluates, and what the second does.
    pub(super) fn choice(
        &mut self,
        condition: &Expr,
        optional: [Option<&Expr>; 2],
        ty: Type,
        arm: Arm<'_, 'a>,
    ) -> Step<Value> {
        let are_safe = |this: &mut Self| this.are_safe(optional.into_iter().flatten());
        if !are_safe(self)? && self.probe(|this| this.affine_test(condition)).is_some() {
            return Ok(self.branch(condition, &[ty], arm)?[0]);
        }
        let holds = self.truth(condition)?;
        if !are_safe(self)? {
            return Ok(self.data_branch(holds, &[ty], arm)?[0]);
        }

        // In `a + b < c ? a + b : c` the sum has been computed anyway, and masking it would hide the minimum.
        let mut evaluated = Vec::new();
        if !condition.has_effects() && condition.size() <= MAX_SEARCHED_NODES {
            condition.certain_parts(&mut evaluated);
        }
        let mut values = Vec::new();
        for (side, expr) in [true, false].into_iter().zip(optional) {
            // The right side of `&&` or `||` is compared with zero.
            let is_tested = |expr: &Expr| ty == Type::i1() && expr.ty.is_float();
            let needs_predicate =
                expr.is_some_and(|expr| is_tested(expr) || expr.may_raise_beyond(&evaluated));
            values.extend(if needs_predicate {
                self.predicated(holds, side, arm)?
            } else {
                arm(self, side)?
            });
        }
        Ok(Select::build(
            &mut self.builder(),
            holds,
            values[0],
            values[1],
        ))
    }

    /// Builds an arm that always runs, but has an effect only where `condition` is `side`.
    fn predicated(&mut self, condition: Value, side: bool, arm: Arm<'_, 'a>) -> Step<Vec<Value>> {
        let outer = self.scope.predicate;
        let builder = &mut self.builder();
        let [never, always] = [0, -1].map(|bit| arith::int(builder, bit, Type::i1()));
        let own = if side {
            condition
        } else {
            XOrI::build(builder, condition, always)
        };
        // Not an `and`: the condition may be poison where the outer predicate is false.
        let predicate = outer.map_or(own, |outer| Select::build(builder, outer, own, never));
        self.inside(self.point, |this| {
            this.scope.predicate = Some(predicate);
            arm(this, side)
        })
    }

    pub(super) fn conditional(
        &mut self,
        condition: &Expr,
        then: &[Statement],
        otherwise: &[Statement],
    ) -> Step {
        let arm = |this: &mut Self, holds| {
            this.statements(if holds { then } else { otherwise })
                .map(|()| Vec::new())
        };
        if let Some(value) = condition.as_int() {
            return arm(self, value != 0).map(drop);
        }
        if self.probe(|this| this.affine_test(condition)).is_some() {
            return self.branch(condition, &[], &arm).map(drop);
        }
        if let (ExprKind::Both(sides), []) = (&condition.kind, otherwise) {
            let inner = Statement::If {
                condition: sides[1].clone(),
                then: then.to_vec(),
                otherwise: Vec::new(),
            };
            return self.conditional(&sides[0], &[inner], &[]);
        }
        if let Some(merged) = self.as_one_assignment(condition, then, otherwise)? {
            return self.value(&merged).map(drop);
        }
        let holds = self.truth(condition)?;
        for written in [then, otherwise].map(|side| Uses::of(side).written) {
            self.scope
                .known
                .retain(|variable, _| !written.contains(variable));
        }
        if !(self.can_predicate(then)? && self.can_predicate(otherwise)?) {
            return self.data_branch(holds, &[], &arm).map(drop);
        }
        for side in [true, false] {
            self.predicated(holds, side, &arm)?;
        }
        Ok(())
    }

    /// `if (c) x = a; else x = b;` as `x = c ? a : b`.
    fn as_one_assignment(
        &mut self,
        condition: &Expr,
        then: &[Statement],
        otherwise: &[Statement],
    ) -> Step<Option<Expr>> {
        let ([Statement::Evaluate(first)], [Statement::Evaluate(second)]) = (then, otherwise)
        else {
            return Ok(None);
        };
        let (
            ExprKind::Assign {
                place, value: a, ..
            },
            ExprKind::Assign {
                place: other,
                value: b,
                ..
            },
        ) = (&first.kind, &second.kind)
        else {
            return Ok(None);
        };
        let element = self.identify(place)?;
        let is_same =
            element.is_some() && element == self.identify(other)? && !condition.has_effects();
        Ok(is_same.then(|| {
            let value = Expr::choose(
                condition.clone(),
                (**a).clone(),
                (**b).clone(),
                condition.at,
            )
            .converted(first.ty);
            Expr {
                kind: ExprKind::Assign {
                    place: place.clone(),
                    value: value.into(),
                    gives_old: false,
                },
                ..*first
            }
        }))
    }

    /// Runs `look` without requiring anything.
    pub(super) fn probe<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        let requirements = self.found.requirements.clone();
        let seen = look(self);
        self.found.requirements = requirements;
        seen
    }

    fn identify(&mut self, place: &Place) -> Step<Option<(usize, Vec<AffineExpr>)>> {
        Ok(self
            .probe(|this| this.subscripts(place))?
            .map(|subscripts| (place.variable, subscripts)))
    }

    fn can_predicate(&mut self, statements: &[Statement]) -> Step<bool> {
        for statement in statements {
            let can = match statement {
                Statement::Evaluate(expr) => self.is_safe(expr, true)?,
                Statement::If {
                    condition,
                    then,
                    otherwise,
                } => {
                    self.is_safe(condition, false)?
                        && self.can_predicate(then)?
                        && self.can_predicate(otherwise)?
                }
                Statement::For(_) => false,
            };
            if !can {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether `expr` may be evaluated where C would not. With `may_assign` it may be an assignment as a whole.
    fn is_safe(&mut self, expr: &Expr, may_assign: bool) -> Step<bool> {
        let assigns = matches!(expr.kind, ExprKind::Assign { .. });
        let calls = matches!(&expr.kind, ExprKind::Call(function, _) if function.op.is_none());
        if expr.may_trap() || calls || assigns && !may_assign {
            return Ok(false);
        }
        if let Some(place) = expr.place() {
            let can_access = if assigns {
                self.can_store_back(place)?
            } else {
                self.can_load(place)?
            };
            if !can_access {
                return Ok(false);
            }
        }
        with_stack(|| self.are_safe(expr.operands()))
    }

    /// Whether a load from `place` cannot fault.
    fn can_load(&mut self, place: &Place) -> Step<bool> {
        if place.subscripts.is_empty() {
            return Ok(true);
        }
        let Some(element) = self.identify(place)? else {
            return Ok(false);
        };
        Ok(self.scope.touched.contains(&element)
            || self.is_within_object(place.variable, &element.1))
    }

    /// Whether nothing could notice if the value of `place` were loaded and stored again. Another thread could, by
    /// losing a store of its own, unless it cannot reach the variable or would race with a store that C does make.
    fn can_store_back(&mut self, place: &Place) -> Step<bool> {
        // Any other scalar is a cell of the function's own.
        if place.subscripts.is_empty() {
            return Ok(!self.is_in_place(place.variable));
        }
        let Some(element) = self.identify(place)? else {
            return Ok(false);
        };
        Ok(self.scope.stored.contains(&element)
            || self.interface.is_local(place.variable) && self.can_load(place)?)
    }

    fn are_safe<'e>(&mut self, mut exprs: impl Iterator<Item = &'e Expr>) -> Step<bool> {
        exprs.try_fold(true, |all, expr| Ok(all && self.is_safe(expr, false)?))
    }

    /// Whether `variable` is an array itself, and no pointer to one.
    fn is_object(&self, variable: usize) -> bool {
        matches!(self.interface.variables[variable].ty, CType::Array { .. })
    }

    /// Whether the subscripts are proven to lie in an array whose definition gives its size.
    fn is_within_object(&self, variable: usize, subscripts: &[AffineExpr]) -> bool {
        let is_within = |(&subscript, length): (&AffineExpr, Option<&Expr>)| {
            let length = length.and_then(|length| i64::try_from(length.as_int()?).ok());
            length.is_some_and(|length| {
                self.is_never_negative(subscript) && self.is_never_negative(-subscript + length - 1)
            })
        };
        self.is_object(variable)
            && self.found.arrays[&variable].layout == Layout::Declared
            && subscripts
                .iter()
                .zip(self.interface.shape(variable).1)
                .all(is_within)
    }
}
