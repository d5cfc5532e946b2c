//! Which integer variables a region's subscripts and loop bounds are computed from.

use std::collections::{BTreeMap, BTreeSet};

use terrace_ir::with_stack;

use crate::tree::{Expr, Statement, VariableId};

/// The integer scalars that `statements` use in subscripts and bounds, at once or through others.
pub(crate) fn indices(statements: &[Statement]) -> BTreeSet<VariableId> {
    let mut flow = Flow::default();
    flow.add_statements(statements);
    let mut indices = BTreeSet::new();
    let mut pending = flow.sources.remove(&Sink::Index).unwrap_or_default();
    while let Some(variable) = pending.pop() {
        indices.insert(variable);
        pending.extend(
            flow.sources
                .remove(&Sink::Scalar(variable))
                .unwrap_or_default(),
        );
    }
    indices
}

/// Where the value of an expression goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sink {
    Index,
    Scalar(VariableId),
    Elsewhere,
}

#[derive(Default)]
struct Flow {
    sources: BTreeMap<Sink, Vec<VariableId>>,
}

impl Flow {
    fn add_statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            with_stack(|| match statement {
                Statement::Evaluate(expr) => self.add(expr, Sink::Elsewhere),
                Statement::If {
                    condition,
                    then,
                    otherwise,
                } => {
                    self.add(condition, Sink::Elsewhere);
                    self.add_statements(then);
                    self.add_statements(otherwise);
                }
                Statement::For(counted) => {
                    for expr in counted.header() {
                        self.add(expr, Sink::Index);
                    }
                    self.add_statements(&counted.body);
                }
            });
        }
    }

    fn add(&mut self, expr: &Expr, sink: Sink) {
        let Some(place) = expr.place() else {
            for operand in expr.operands() {
                with_stack(|| self.add(operand, sink));
            }
            return;
        };
        let is_integer = place.subscripts.is_empty() && !expr.ty.is_float();
        if is_integer {
            self.sources.entry(sink).or_default().push(place.variable);
        }
        for subscript in &place.subscripts {
            with_stack(|| self.add(subscript, Sink::Index));
        }
        if let Some((_, value)) = expr.as_assignment() {
            let target = if is_integer {
                Sink::Scalar(place.variable)
            } else {
                Sink::Elsewhere
            };
            with_stack(|| self.add(value, target));
        }
    }
}
