//! Speculation: which expressions and statements may run where C would not run them.
//!
//! Both arms of a choice run once it has become selects. That is safe unless an arm may trap, call,
//! load from memory that may be missing, or store where another thread could notice.

use super::arrays::AffineElement;
use super::{Attempt, Layout, Lowering};
use crate::tree::{Expr, ExprKind, Place, Statement};
use crate::types::CType;

impl Lowering<'_> {
    /// The element that `place` is, if its subscripts are affine.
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
        Ok(is_safe_itself && terrace_ir::with_stack(|| self.can_speculate_all(expr.operands()))?)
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
