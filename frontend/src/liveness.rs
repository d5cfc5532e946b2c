//! Whether the value that a scalar has before some statements matters to them.

use terrace_ir::with_stack;

use crate::tree::{Statement, VariableId};

/// What some code does first with a scalar.
#[derive(Clone, Copy, PartialEq)]
enum FirstUse {
    /// On some path it may read it.
    Read,
    /// On every path it sets it.
    Set,
    /// Some path sets it, or none does.
    Neither,
}

/// Whether `statements` may read `variable` before they set it.
pub(crate) fn is_live_before(variable: VariableId, statements: &[Statement]) -> bool {
    first_use(variable, statements) == FirstUse::Read
}

fn first_use(variable: VariableId, statements: &[Statement]) -> FirstUse {
    let of_statement = |statement| with_stack(|| first_use_in(variable, statement));
    let mut uses = statements.iter().map(of_statement);
    uses.find(|&found| found != FirstUse::Neither)
        .unwrap_or(FirstUse::Neither)
}

fn first_use_in(variable: VariableId, statement: &Statement) -> FirstUse {
    match statement {
        Statement::Evaluate(expr) => match expr.as_assignment() {
            Some((place, value)) if place.variable == variable && !value.mentions(variable) => {
                FirstUse::Set
            }
            _ if expr.mentions(variable) => FirstUse::Read,
            _ => FirstUse::Neither,
        },
        Statement::If { condition, .. } if condition.mentions(variable) => FirstUse::Read,
        Statement::If {
            then, otherwise, ..
        } => match [then, otherwise].map(|side| first_use(variable, side)) {
            [FirstUse::Read, _] | [_, FirstUse::Read] => FirstUse::Read,
            [FirstUse::Set, FirstUse::Set] => FirstUse::Set,
            _ => FirstUse::Neither,
        },
        Statement::For(counted)
            if counted.counter == variable && !counted.start.mentions(variable) =>
        {
            FirstUse::Set
        }
        Statement::For(counted) => {
            let is_in_header = counted.header().any(|expr| expr.mentions(variable));
            if is_in_header || is_live_before(variable, &counted.body) {
                FirstUse::Read
            } else {
                FirstUse::Neither
            }
        }
    }
}
