//! Recognising counted loops: a counter, its start, a step, and bounds on it.
//!
//! ```text
//! for (s = 0, i = 0; i + 1 < n && i < m; i++, s++) A
//!   =>   s = 0; for i from 0 by 1 while i < n - 1, i < m { A; s++ }
//! ```

use super::Parser;
use super::jumps::{Flow, Label, structured};
use crate::tree::{
    Comparison, Expr, ExprKind, Loop, Operator, OrRefusal, Relation, Statement, Uses, VariableId,
    refuse,
};
use crate::types::Scalar;

/// A start and a term from zero to below this cannot make a sum of 32 bits wrap.
const SMALL: i128 = 1 << 30;

/// The three parts between the parentheses of a `for`.
pub(super) struct Header {
    pub(super) initial: Vec<Statement>,
    pub(super) condition: Expr,
    pub(super) updates: Vec<Statement>,
}

/// An integer variable to which each iteration adds the same amount.
#[derive(Clone)]
pub(super) struct Counter {
    pub(super) variable: VariableId,
    pub(super) ty: Scalar,
    pub(super) step: i64,
    /// What `step` is multiplied by.
    pub(super) stride: Option<Expr>,
}

/// The counter that controls a loop.
struct Control {
    /// Which of the header's updates steps it.
    update: usize,
    counter: Counter,
    tests: Vec<Comparison>,
    has_wide_sum: bool,
}

impl Parser<'_> {
    /// Reads a `for` or a `while`.
    pub(super) fn counted_loop(&mut self, into: &mut Vec<Statement>) -> OrRefusal {
        let at = self.at;
        let mut header = match self.peek() {
            "for" => self.for_header()?,
            _ => self.while_header()?,
        };
        let switch = self.switch.take();
        let flows = self.body();
        self.switch = switch;
        let mut flows = flows?;
        flows.push(Flow::Label(Label::End));

        // The test that ends the loop has its increments too.
        let increments = header.purify_condition();
        let mut body = increments.clone();
        body.extend(structured(&flows)?);
        self.add_counter(&mut header, &mut body)?;
        self.push_loop(header, body, at, into)?;
        into.extend(increments);
        Ok(())
    }

    /// Adds the loop at the token `at`, after the statements that start it.
    fn push_loop(
        &self,
        header: Header,
        mut body: Vec<Statement>,
        at: usize,
        into: &mut Vec<Statement>,
    ) -> OrRefusal {
        let construct = format!("this '{}' loop", self.tokens[at].text);
        let refuse_for = |reason| refuse(at, &construct, reason);
        let Some(control) = self.find_control(&header) else {
            let steps_counter = |update| Counter::stepped_by(update).is_some();
            if header.updates.iter().any(steps_counter) {
                return refuse_for(
                    "its condition does not compare the counter with an integer bound",
                );
            }
            return refuse_for("it has no integer counter with a fixed step");
        };
        let Header {
            mut initial,
            condition,
            mut updates,
        } = header;
        let counter = control.counter;
        if !control.tests.iter().all(|test| counter.approaches(test)) {
            return refuse_for("its counter does not move towards its bound");
        }
        let later_uses = Uses::of(&updates[control.update + 1..]);
        if later_uses.all.contains(&counter.variable) {
            return refuse_for("its counter is used after it is stepped");
        }
        updates.remove(control.update);
        body.extend(updates);
        let written = Uses::of(&body).written;
        if written.contains(&counter.variable) {
            return refuse_for("its body changes the counter");
        }
        if !Uses::of_exprs(&counter.stride).all.is_disjoint(&written) {
            return refuse_for("its body changes the step");
        }

        let start = match counter.start(&initial).cloned() {
            Some(start) => {
                initial.pop();
                start
            }
            None => Expr::variable(counter.variable, counter.ty, at),
        };
        into.extend(initial);
        into.push(Statement::For(Loop {
            counter: counter.variable,
            start,
            condition,
            tests: control.tests,
            has_wide_sum: control.has_wide_sum,
            step: counter.step,
            stride: counter.stride.map(Box::new),
            body,
            at,
        }));
        Ok(())
    }

    fn for_header(&mut self) -> OrRefusal<Header> {
        let at = self.at;
        self.advance();
        self.expect("(")?;
        let mut initial = Vec::new();
        self.plain_statement(&mut initial)?;
        if self.peek() == ";" {
            return refuse(at, "this 'for' loop", "it has no condition");
        }
        let condition = self.expression()?;
        self.expect(";")?;
        let mut updates = Vec::new();
        if self.peek() != ")" {
            self.evaluations(&mut updates)?;
        }
        self.expect(")")?;
        Ok(Header {
            initial,
            condition,
            updates,
        })
    }

    /// The first counter that the whole condition compares with bounds.
    fn find_control(&self, header: &Header) -> Option<Control> {
        let mut has_wide_sum = false;
        for (update, statement) in header.updates.iter().enumerate() {
            let Some(counter) = Counter::stepped_by(statement) else {
                continue;
            };
            let start = counter.start(&header.initial).and_then(Expr::as_int);
            let mut finder = BoundFinder {
                counter: &counter,
                has_small_start: start.is_some_and(|start| (0..SMALL).contains(&start)),
                signed_sums_wrap: self.options.wrapping,
                has_wide_sum: &mut has_wide_sum,
            };
            if let Some(tests) = finder.tests(&header.condition) {
                return Some(Control {
                    update,
                    counter,
                    tests,
                    has_wide_sum,
                });
            }
        }
        None
    }
}

impl Counter {
    /// The counter that `update` adds to.
    pub(super) fn stepped_by(update: &Statement) -> Option<Self> {
        let Statement::Evaluate(assignment) = update else {
            return None;
        };
        let (place, value) = assignment.as_assignment()?;
        let sum = value.unconverted();
        let ExprKind::Binary(operator, sides) = &sum.kind else {
            return None;
        };
        let is_counter = |side: &Expr| side.as_variable() == Some(place.variable);
        let (sign, amount) = match (operator, &**sides) {
            (Operator::Add, [counter, amount] | [amount, counter]) if is_counter(counter) => {
                (1, amount)
            }
            (Operator::Sub, [counter, amount]) if is_counter(counter) => (-1, amount),
            _ => return None,
        };
        let ty = assignment.ty;
        let mut counter = Self {
            variable: place.variable,
            ty,
            step: sign,
            stride: None,
        };
        if let Some(amount) = amount.as_int() {
            let step = Scalar::Signed(sum.ty.bits()).wrap(i128::from(sign) * amount);
            counter.step = i32::try_from(step).ok()?.into();
            return (step != 0 && ty != Scalar::Bool).then_some(counter);
        }
        let is_plain =
            amount.is_harmless() && !amount.has_effects() && !amount.mentions(place.variable);
        counter.stride = Some(amount.clone().converted(ty));
        (is_plain && !sum.ty.is_float() && ty.bits() >= 32).then_some(counter)
    }

    /// What the last of the `initial` statements assigns to it.
    fn start<'s>(&self, initial: &'s [Statement]) -> Option<&'s Expr> {
        let Statement::Evaluate(last) = initial.last()? else {
            return None;
        };
        let (place, value) = last.as_assignment()?;
        (place.variable == self.variable && !value.has_effects()).then_some(value)
    }

    /// Whether its steps lead to where `test` fails.
    fn approaches(&self, test: &Comparison) -> bool {
        match test.relation {
            Relation::Lt | Relation::Le => self.step > 0,
            Relation::Gt | Relation::Ge => self.step < 0,
            Relation::Ne => self.step.abs() == 1 && self.stride.is_none(),
            Relation::Eq => false,
        }
    }
}

/// Solves a loop's condition for one counter.
struct BoundFinder<'a> {
    counter: &'a Counter,
    has_small_start: bool,
    signed_sums_wrap: bool,
    /// Is set on meeting a sum of 64 bits that holds the counter.
    has_wide_sum: &'a mut bool,
}

impl BoundFinder<'_> {
    /// `condition` as comparisons of the counter with bounds.
    fn tests(&mut self, condition: &Expr) -> Option<Vec<Comparison>> {
        match &condition.kind {
            ExprKind::LogicalAnd(sides) => {
                let mut tests = self.tests(&sides[0])?;
                tests.extend(self.tests(&sides[1])?);
                Some(tests)
            }
            ExprKind::Compare(relation, sides)
                if !sides[0].ty.is_float() && !condition.has_effects() =>
            {
                let [left, right] = &**sides;
                let test = self
                    .isolate(left, *relation, right)
                    .or_else(|| self.isolate(right, relation.swapped(), left))?;
                Some(vec![test])
            }
            _ => None,
        }
    }

    /// The comparison of the counter itself, where something is added to it as in `i + 1 < n`.
    fn isolate(&mut self, side: &Expr, relation: Relation, bound: &Expr) -> Option<Comparison> {
        if side.as_variable() == Some(self.counter.variable) {
            return Some(Comparison {
                relation,
                bound: bound.clone(),
            });
        }
        let ExprKind::Binary(operator, terms) = &side.kind else {
            return None;
        };
        let [left, right] = &**terms;
        // Moves `term` to the bound by `inverse`, and goes on with the `rest` of the side.
        let mut move_term = |inverse: Operator, rest: &Expr, term: &Expr| {
            let is_plain = side.ty.is_signed() || matches!(rest.kind, ExprKind::Read(_));
            if !is_plain {
                return None;
            }
            *self.has_wide_sum |= side.ty.bits() == 64 && side.mentions(self.counter.variable);
            if !self.can_move(relation, side, term) {
                return None;
            }
            let bound = bound.clone().converted(Scalar::LONG);
            let term = term.clone().converted(Scalar::LONG);
            let bound = Expr::binary(inverse, bound, term, side.at).ok()?;
            self.isolate(rest, relation, &bound)
        };
        match operator {
            Operator::Add => move_term(Operator::Sub, left, right)
                .or_else(|| move_term(Operator::Sub, right, left)),
            Operator::Sub if side.ty.is_signed() => move_term(Operator::Add, left, right),
            _ => None,
        }
    }

    /// Whether a `term` of `sum` may go to the other side of `relation`, which wrapping would
    /// forbid.
    fn can_move(&self, relation: Relation, sum: &Expr, term: &Expr) -> bool {
        if sum.ty.is_signed() && !self.signed_sums_wrap {
            return true;
        }
        let &Counter { ty, step, .. } = self.counter;
        let is_small = term.as_int().is_some_and(|term| (0..SMALL).contains(&term));
        if sum.ty != ty || !is_small || step < 0 || self.counter.stride.is_some() {
            return false;
        }
        // Such a sum cannot wrap before it reaches the bound. In 64 bits the test of the parameters
        // sees to it.
        ty.bits() == 64 || self.has_small_start && step == 1 && relation == Relation::Lt
    }
}
