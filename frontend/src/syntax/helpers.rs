//! Inlining: the call of a static function without effects becomes one expression.
//!
//! ```text
//! static int low(int x) { if (x > 9) return 9; return x; }   low(a[i])   =>   a[i] > 9 ? 9 : a[i]
//! ```

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use terrace_ir::with_stack;

use super::declarations::Declarator;
use super::expressions::Operand;
use super::jumps::{Flow, Label, structured};
use super::pragmas::Effect;
use super::statements::push_evaluation;
use super::{Meaning, Parser};
use crate::libm::is_library_function;
use crate::tree::{
    Expr, ExprKind, Operator, OrRefusal, Place, Statement, Storage, Uses, VariableId, refuse,
};
use crate::types::Scalar;

/// The most nodes of the expression for a call.
const MAX_NODES: usize = 1000;
/// The most calls that are inlined into a region, with those within helpers.
const MAX_CALLS: usize = 4096;

/// A static function that returns a number.
#[derive(Clone)]
pub(super) struct Helper {
    scope: HashMap<String, Meaning>,
    parameters: Vec<VariableId>,
    result: Scalar,
    body: Range<usize>,
}

/// The call that is being inlined.
pub(super) struct Inlining {
    parameters: Vec<VariableId>,
    /// It holds what is returned. The helper's local variables come after it.
    result: VariableId,
}

impl Inlining {
    fn owns(&self, variable: VariableId) -> bool {
        variable >= self.result || self.parameters.contains(&variable)
    }
}

/// The values of a helper's variables, in terms of the caller's.
type Values = BTreeMap<VariableId, Expr>;

impl Parser<'_> {
    /// Notes the static function whose body is at the cursor, if a call of it might be inlined.
    pub(super) fn note_helper(&mut self, name: &str, declarator: &Declarator) {
        let as_variable = |meaning: &Meaning| match meaning {
            &Meaning::Variable(id) => Some(id),
            _ => None,
        };
        let parameters: Option<Vec<_>> = declarator.parameters.values().map(as_variable).collect();
        let (Some(mut parameters), Some(result)) = (parameters, declarator.result) else {
            return;
        };
        let has_own_rules =
            self.function_effects.contains_key(name) || self.settings.effect() != Effect::None;
        if self.peek() != "{" || has_own_rules || is_library_function(name) {
            return;
        }
        parameters.sort_unstable();
        let start = self.at;
        self.skip();
        let helper = Helper {
            scope: declarator.parameters.clone(),
            parameters,
            result,
            body: start..std::mem::replace(&mut self.at, start),
        };
        self.helpers.insert(name.to_owned(), helper);
    }

    /// Whether `name` stands for a helper here.
    pub(super) fn is_helper(&self, name: &str) -> bool {
        self.helpers.contains_key(name)
            && !self.scopes[1..]
                .iter()
                .any(|scope| scope.contains_key(name))
    }

    pub(super) fn is_of_helper(&self, variable: VariableId) -> bool {
        self.inlining
            .as_ref()
            .is_some_and(|call| call.owns(variable))
    }

    pub(super) fn return_statement(&mut self, into: &mut Vec<Flow>) -> OrRefusal {
        let at = self.at;
        let Some(Inlining { result, .. }) = self.inlining else {
            return refuse(at, "'return'", "it leaves the region");
        };
        self.advance();
        let ty = self.variables[result]
            .ty
            .as_number()
            .expect("a helper returns a number");
        let value = Expr::assign(Place::whole(result), ty, self.expression()?, at);
        into.push(Flow::Plain(Statement::Evaluate(value)));
        into.push(Flow::Jump { to: Label::End, at });
        self.expect(";")
    }

    /// The value of the helper that is named at the token `at`, for these `arguments`.
    pub(super) fn inline(&mut self, at: usize, arguments: Vec<Operand>) -> OrRefusal<Expr> {
        let name = self.tokens[at].spelling();
        let construct = format!("the call of '{name}'");
        if self.inlined.len() >= MAX_CALLS || arguments.len() != self.helpers[name].parameters.len()
        {
            return refuse(
                at,
                construct,
                "there are too many calls, or its arguments do not fit",
            );
        }
        // Within itself it is unknown, which ends a recursion.
        let helper = self.helpers.remove(name).expect("it is a helper");
        self.inlined.push(helper.body.clone());
        let call = Inlining {
            parameters: helper.parameters.clone(),
            result: self.temporary("result", helper.result),
        };
        let outer = self.inlining.replace(call);
        let body = self.helper_body(&helper, arguments, at);
        let call = std::mem::replace(&mut self.inlining, outer).expect("it was set above");
        self.helpers.insert(name.to_owned(), helper);

        let body = body.or_else(|refusal| {
            refuse(
                at,
                &construct,
                format_args!("within it, {}", refusal.message),
            )
        })?;
        let mut values = Values::new();
        let value = evaluate(&body, &call, &mut values).and_then(|()| values.remove(&call.result));
        let Some(mut value) = value else {
            return refuse(
                at,
                construct,
                "it or its arguments have effects or loops, or are too long",
            );
        };
        // The region's function gets a variable by its name.
        for id in Uses::of_exprs([&value]).all {
            let variable = &self.variables[id];
            let is_visible = matches!(self.meaning(&variable.name), Some(&Meaning::Variable(found)) if found == id);
            if variable.storage == Storage::Static && !is_visible {
                return refuse(
                    at,
                    construct,
                    format_args!("it uses '{}', which is hidden here", variable.name),
                );
            }
        }
        value.move_to(at);
        Ok(value)
    }

    /// The helper's statements, after assignments to its parameters.
    fn helper_body(
        &mut self,
        helper: &Helper,
        arguments: Vec<Operand>,
        at: usize,
    ) -> OrRefusal<Vec<Statement>> {
        let mut statements = Vec::new();
        for (&parameter, argument) in helper.parameters.iter().zip(arguments) {
            self.pointers.remove(&parameter);
            let assignments = match (self.variables[parameter].ty.as_number(), argument) {
                (Some(ty), Operand::Number(value)) => {
                    vec![Expr::assign(Place::whole(parameter), ty, value, at)]
                }
                (None, Operand::Row(row)) => self.set_pointer(parameter, row, at)?,
                _ => return refuse(at, "an argument", "it does not fit"),
            };
            for assignment in assignments {
                push_evaluation(assignment, &mut statements);
            }
        }

        let resume = std::mem::replace(&mut self.at, helper.body.start);
        let callers_body = std::mem::replace(&mut self.function_body, helper.body.clone());
        let callers_scopes = self.scopes.split_off(1);
        self.scopes.push(helper.scope.clone());
        let body = self.body();
        self.scopes.truncate(1);
        self.scopes.extend(callers_scopes);
        self.function_body = callers_body;
        self.at = resume;

        let mut flows = body?;
        flows.push(Flow::Label(Label::End));
        statements.extend(structured(&flows)?);
        Ok(statements)
    }
}

/// Runs `statements` on symbols. `None` if they do more than to set the helper's own scalars.
fn evaluate(statements: &[Statement], call: &Inlining, values: &mut Values) -> Option<()> {
    for statement in statements {
        match statement {
            Statement::Evaluate(expr) if !expr.has_effects() => {}
            Statement::Evaluate(expr) => {
                let (place, value) = expr.as_assignment()?;
                if !place.subscripts.is_empty() || !call.owns(place.variable) {
                    return None;
                }
                let value = substituted(value, call, values)?;
                values.insert(place.variable, rounded(value));
            }
            Statement::If {
                condition,
                then,
                otherwise,
            } => {
                let condition = substituted(condition, call, values)?;
                let mut if_true = values.clone();
                with_stack(|| evaluate(then, call, &mut if_true))?;
                with_stack(|| evaluate(otherwise, call, values))?;
                for (variable, first) in if_true {
                    let merged = match values.remove(&variable) {
                        Some(second) if second != first => {
                            let ty = first.ty;
                            Expr::choose(condition.clone(), first, second, condition.at)
                                .converted(ty)
                        }
                        _ => first,
                    };
                    if merged.size() > MAX_NODES {
                        return None;
                    }
                    values.insert(variable, merged);
                }
            }
            Statement::For(_) => return None,
        }
    }
    Some(())
}

/// A product that has been assigned is no longer part of an expression, in which it may be fused.
fn rounded(value: Expr) -> Expr {
    if !value.ty.is_float() || !matches!(value.kind, ExprKind::Binary(Operator::Mul, _)) {
        return value;
    }
    Expr {
        ty: value.ty,
        at: value.at,
        kind: ExprKind::Convert(value.into()),
    }
}

fn substituted(expr: &Expr, call: &Inlining, values: &Values) -> Option<Expr> {
    let is_unset = |variable: &VariableId| call.owns(*variable) && !values.contains_key(variable);
    if expr.has_effects() || Uses::of_exprs([expr]).all.iter().any(is_unset) {
        return None;
    }
    let mut expr = expr.clone();
    expr.substitute(values);
    (expr.size() <= MAX_NODES).then_some(expr)
}
