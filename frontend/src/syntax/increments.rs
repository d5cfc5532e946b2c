//! Taking increments out of expressions, so that subscripts have no effects.
//!
//! ```text
//! a[j++] += b[--k]   =>   a[j] += b[k - 1]; j++; k--
//! ```
//!
//! C lets nothing else in an expression use such a variable, unless a sequence point lies between.

use terrace_ir::with_stack;

use crate::tree::{AssignResult, Expr, ExprKind, Place, Uses};

/// Whether `expr` sets an integer variable from its own value and constants.
fn is_increment(expr: &Expr) -> bool {
    let Some((place, value)) = expr.as_assignment() else {
        return false;
    };
    place.subscripts.is_empty()
        && !expr.ty.is_float()
        && !value.has_effects()
        && Uses::of_exprs([value]).all.into_iter().eq([place.variable])
}

/// Replaces the increments within `expr` by their values, and returns them. They have to follow it.
pub(super) fn take_increments(expr: &mut Expr) -> Vec<Expr> {
    let mut taken = Vec::new();
    take_from_operands(expr, &mut taken);
    taken
}

/// `place` as it is before the increments in its subscripts, unless those have other effects.
pub(super) fn without_increments(place: &Place) -> Option<Place> {
    let mut place = place.clone();
    for subscript in &mut place.subscripts {
        take(subscript, &mut Vec::new());
    }
    let has_effects = place.subscripts.iter().any(Expr::has_effects);
    (!has_effects).then_some(place)
}

fn take_from_operands(expr: &mut Expr, taken: &mut Vec<Expr>) {
    use ExprKind::{Comma, Conditional, LogicalAnd, LogicalOr};
    if matches!(
        expr.kind,
        Comma(_) | Conditional(_) | LogicalAnd(_) | LogicalOr(_)
    ) {
        return;
    }
    // In `j = abs(j++)`, the call is a sequence point before the assignment.
    if let Some((place, value)) = expr.as_assignment()
        && place.subscripts.is_empty()
        && Uses::of_exprs([value]).written.contains(&place.variable)
    {
        return;
    }
    for operand in expr.operands_mut() {
        with_stack(|| take(operand, taken));
    }
}

fn take(expr: &mut Expr, taken: &mut Vec<Expr>) {
    if !is_increment(expr) {
        return take_from_operands(expr, taken);
    }
    let increment = expr.clone();
    if let ExprKind::Assign {
        place,
        value,
        result,
    } = &increment.kind
    {
        expr.kind = match result {
            AssignResult::OldValue => ExprKind::Read(place.clone()),
            AssignResult::NewValue => value.kind.clone(),
        };
    }
    taken.push(increment);
}
