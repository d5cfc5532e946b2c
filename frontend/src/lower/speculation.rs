//! Speculation: which expressions and statements may run where C would not run them.
//!
//! Both arms of a choice run once it has become selects. That is safe unless an arm may trap, call,
//! load from memory that may be missing, or store where another thread could notice.

use terrace_ir::with_stack;

use super::arrays::AffineElement;
use super::{Attempt, Layout, Lowering};
use crate::tree::{Expr, ExprKind, Place, Statement};
use crate::types::CType;

/// The elements that some code accesses on every path.
#[derive(Default)]
struct Certain {
    touched: Vec<AffineElement>,
    stored: Vec<AffineElement>,
}

impl Certain {
    /// Adds those of a choice between two sides.
    fn add_choice(&mut self, mut first: Self, second: &Self) {
        first.touched.retain(|it| second.touched.contains(it));
        first.stored.retain(|it| second.stored.contains(it));
        self.touched.extend(first.touched);
        self.stored.extend(first.stored);
    }
}

impl Lowering<'_> {
    /// Notes the elements that both sides of an `if` are about to access. Nothing may be known of
    /// the variables that they write.
    pub(super) fn anticipate(&mut self, then: &[Statement], otherwise: &[Statement]) -> Attempt {
        let mut both = Certain::default();
        self.add_certain_of_sides(then, otherwise, &mut both)?;
        self.scope.touched.extend(both.touched);
        self.scope.stored.extend(both.stored);
        Ok(())
    }

    /// The same for the arms of `?:`.
    pub(super) fn anticipate_loads(&mut self, then: &Expr, otherwise: &Expr) -> Attempt {
        if then.has_effects() || otherwise.has_effects() {
            return Ok(());
        }
        let mut both = Certain::default();
        self.add_certain_of_arms(then, otherwise, &mut both)?;
        self.scope.touched.extend(both.touched);
        Ok(())
    }

    fn add_certain_of_sides(
        &mut self,
        then: &[Statement],
        otherwise: &[Statement],
        into: &mut Certain,
    ) -> Attempt {
        if then.is_empty() || otherwise.is_empty() {
            return Ok(());
        }
        let first = with_stack(|| self.certain_of(then))?;
        let second = with_stack(|| self.certain_of(otherwise))?;
        into.add_choice(first, &second);
        Ok(())
    }

    fn certain_of(&mut self, statements: &[Statement]) -> Attempt<Certain> {
        let mut certain = Certain::default();
        for statement in statements {
            match statement {
                Statement::Evaluate(expr) => self.add_certain(expr, &mut certain)?,
                Statement::If {
                    condition,
                    then,
                    otherwise,
                } => {
                    self.add_certain(condition, &mut certain)?;
                    self.add_certain_of_sides(then, otherwise, &mut certain)?;
                }
                // It may never end.
                Statement::For(_) => break,
            }
        }
        Ok(certain)
    }

    fn add_certain_of_arms(
        &mut self,
        then: &Expr,
        otherwise: &Expr,
        into: &mut Certain,
    ) -> Attempt {
        let mut first = Certain::default();
        with_stack(|| self.add_certain(then, &mut first))?;
        if first.touched.is_empty() {
            return Ok(());
        }
        let mut second = Certain::default();
        with_stack(|| self.add_certain(otherwise, &mut second))?;
        into.add_choice(first, &second);
        Ok(())
    }

    fn add_certain(&mut self, expr: &Expr, into: &mut Certain) -> Attempt {
        let mut parts = Vec::new();
        expr.certain_parts(&mut parts);
        for part in parts {
            if let ExprKind::Conditional(choice) = &part.kind {
                self.add_certain_of_arms(&choice[1], &choice[2], into)?;
            }
            if let Some(place) = part.place().filter(|place| !place.subscripts.is_empty())
                && let Some(element) = self.identify(place)?
            {
                if part.as_assignment().is_some() {
                    into.stored.push(element.clone());
                }
                into.touched.push(element);
            }
        }
        Ok(())
    }

    /// The element that `place` is, if its subscripts are affine. That holds only if they do not
    /// wrap, which the run-time test requires once the place is lowered, and not before.
    pub(super) fn identify(&mut self, place: &Place) -> Attempt<Option<AffineElement>> {
        let subscripts = self.probe(|this| this.subscripts(place))?;
        Ok(subscripts.map(|subscripts| AffineElement {
            variable: place.variable,
            subscripts,
        }))
    }

    /// Whether `statements` may always run, with their stores under a predicate.
    pub(super) fn can_predicate(&mut self, statements: &[Statement]) -> Attempt<bool> {
        for statement in statements {
            let can = match statement {
                Statement::Evaluate(expr) => match &expr.kind {
                    ExprKind::Assign { place, .. } => {
                        self.can_store_back(place)? && self.can_speculate_all(expr.operands())?
                    }
                    _ => self.can_speculate(expr)?,
                },
                Statement::If {
                    condition,
                    then,
                    otherwise,
                } => {
                    self.can_speculate(condition)?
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

    pub(super) fn can_speculate_all<'e>(
        &mut self,
        exprs: impl Iterator<Item = &'e Expr>,
    ) -> Attempt<bool> {
        for expr in exprs {
            if !self.can_speculate(expr)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn can_speculate(&mut self, expr: &Expr) -> Attempt<bool> {
        let is_safe_itself = match &expr.kind {
            ExprKind::Assign { .. } => false,
            ExprKind::Call(function, _) => function.op.is_some(),
            ExprKind::Read(place) => self.can_load(place)?,
            _ => !expr.may_trap(),
        };
        Ok(is_safe_itself && with_stack(|| self.can_speculate_all(expr.operands()))?)
    }

    /// Whether a load from `place` cannot fault.
    fn can_load(&mut self, place: &Place) -> Attempt<bool> {
        if place.subscripts.is_empty() {
            return Ok(true);
        }
        let Some(element) = self.identify(place)? else {
            return Ok(false);
        };
        Ok(self.scope.touched.contains(&element) || self.is_within_object(&element))
    }

    /// Whether nothing could notice if the value of `place` were loaded and stored again. Another
    /// thread could, by losing a store of its own, unless it cannot reach the variable or would
    /// race with a store that C does make.
    fn can_store_back(&mut self, place: &Place) -> Attempt<bool> {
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

    /// Whether the element is proven to lie in an array whose definition gives its size.
    fn is_within_object(&self, element: &AffineElement) -> bool {
        let variable = element.variable;
        let is_object = matches!(self.interface.variables[variable].ty, CType::Array { .. });
        if !is_object || self.info.arrays[&variable].layout != Layout::Declared {
            return false;
        }
        let lengths = self.interface.lengths(variable);
        for (&subscript, length) in element.subscripts.iter().zip(lengths) {
            let Some(length) = length.and_then(Expr::as_i64) else {
                return false;
            };
            let room = -subscript + length - 1;
            if !self.is_never_negative(subscript) || !self.is_never_negative(room) {
                return false;
            }
        }
        true
    }
}
