//! The statements of a region.

use std::cell::Cell;

use super::Parser;
use super::pragmas::is_loop_hint;
use crate::tokens::Kind;
use crate::tree::{
    Expr, ExprKind, Loop, Operator, Place, Relation, Statement, Taken, Uses, VariableId, refuse,
};
use crate::types::{CType, Scalar};

/// The most elements that an initialiser may fill.
const MAX_INITIALIZED: i128 = 256;

impl Parser<'_> {
    /// Steps over a pragma, if there is one and the region means the same without it.
    pub(super) fn ignored_pragma(&mut self) -> Taken<bool> {
        let token = self.token();
        if token.kind != Kind::Pragma {
            return Ok(false);
        }
        let construct = format!("'#pragma {}'", token.text);
        match token.text.as_str() {
            "scop" => refuse(self.at, construct, "regions do not nest"),
            "endscop" => refuse(
                self.at,
                construct,
                "it is not in the block of its '#pragma scop'",
            ),
            text if is_loop_hint(text) || self.is_ignored_directive(text) => {
                self.advance();
                Ok(true)
            }
            _ if self.parallel_loop().is_some() => Ok(false),
            _ => refuse(self.at, construct, "it may change what the code means"),
        }
    }

    pub(super) fn statement(&mut self, into: &mut Vec<Statement>) -> Taken {
        while self.ignored_pragma()? {}
        if self.token().kind == Kind::Pragma
            && let Some(directive) = self.parallel_loop()
        {
            self.advance();
            self.nested(|parser| parser.statement(into))?;
            self.finish_parallel_loop(directive, into);
            return Ok(());
        }
        let (at, word) = (self.at, self.peek());
        let keyword = |reason| refuse(at, format_args!("'{word}'"), reason);
        self.nested(|parser| match word {
            "while" | "do" => {
                keyword("only a 'for' loop with a counter has a known number of iterations")
            }
            "goto" | "break" | "continue" | "return" => {
                keyword("a jump leaves the structure of loops and conditions")
            }
            "switch" | "case" | "default" => keyword("only 'if' and '?:' can choose"),
            "asm" | "__asm" | "__asm__" => keyword("its effects are unknown"),
            "for" => parser.scoped(|parser| parser.for_loop(into)),
            "if" => parser
                .conditional()
                .map(|conditional| into.push(conditional)),
            ";" => parser.expect(";"),
            "{" => parser.scoped(|parser| {
                parser.advance();
                while !parser.eat("}") {
                    if !parser.ignored_pragma()? {
                        parser.statement(into)?;
                    }
                }
                Ok(())
            }),
            _ if parser.token().kind == Kind::Word && parser.ahead(1).spelling() == ":" => {
                let function = &parser.tokens[parser.function_body.clone()];
                let jumps_here = |pair: &[crate::tokens::Token]| {
                    let is_asm_goto = pair[0].spelling() == "goto" && pair[1].spelling() == "(";
                    is_asm_goto
                        || matches!(pair[0].spelling(), "goto" | "&&") && pair[1].spelling() == word
                };
                if let Some(jump) = function.windows(2).position(jumps_here) {
                    return refuse(
                        parser.function_body.start + jump,
                        "'goto'",
                        format_args!("it jumps to '{word}', in a region"),
                    );
                }
                parser.at += 2;
                parser.statement(into)
            }
            _ if parser.is_type_at(0) => parser.local_declaration(into),
            _ => {
                let expr = parser.expression()?;
                if !expr.has_effects() && expr.may_raise_beyond(&[]) {
                    return refuse(
                        at,
                        "this statement",
                        "all that it can do is to set errno or raise an exception",
                    );
                }
                push_evaluation(expr, into);
                parser.expect(";")
            }
        })
    }

    fn body(&mut self) -> Taken<Vec<Statement>> {
        let mut body = Vec::new();
        self.scoped(|parser| parser.statement(&mut body))
            .map(|()| body)
    }

    fn conditional(&mut self) -> Taken<Statement> {
        self.advance();
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        let then = self.body()?;
        let otherwise = if self.eat("else") {
            self.body()?
        } else {
            Vec::new()
        };
        Ok(Statement::If {
            condition,
            then,
            otherwise,
        })
    }

    fn local_declaration(&mut self, into: &mut Vec<Statement>) -> Taken {
        let (start, specifiers) = (self.at, self.specifiers());
        let defines_type = specifiers.storage == "typedef"
            || self.tokens[start..self.at].iter().any(|it| it.text == "{");
        if defines_type || !matches!(specifiers.storage, "" | "register") {
            return refuse(
                start,
                "this declaration",
                "only automatic variables can be declared in a region",
            );
        }
        loop {
            let declarator = self.declarator(&specifiers.ty)?;
            let Some(variable) = self.declare(&declarator, specifiers.storage) else {
                return self.unexpected("a variable");
            };
            let at = self.variables[variable].at;
            let construct = format!("the declaration of '{}'", self.tokens[at].text);
            let (element, lengths) = match declarator.ty.shape() {
                _ if matches!(declarator.ty, CType::Pointer { .. }) => {
                    return refuse(at, construct, "a pointer has to be set before the region");
                }
                Ok(shape) => shape,
                Err(what) => return refuse(at, construct, format_args!("it is {what}")),
            };
            if lengths
                .iter()
                .any(|length| length.is_none_or(Expr::has_effects))
            {
                return refuse(
                    at,
                    construct,
                    "its length is not given, or not a plain number",
                );
            }
            if lengths
                .iter()
                .flatten()
                .any(|length| length.as_int().is_none() && length.at < start)
            {
                return refuse(
                    at,
                    construct,
                    "its length was computed before, for another declaration",
                );
            }
            if self.eat("=") {
                let counts: Option<Vec<i128>> =
                    lengths.iter().map(|length| (*length)?.as_int()).collect();
                let is_small = |counts: &Vec<i128>| {
                    counts
                        .iter()
                        .try_fold(1, |all, count| {
                            Some(all * count).filter(|all| (1..=MAX_INITIALIZED).contains(all))
                        })
                        .is_some()
                };
                let Some(counts) = counts.filter(is_small) else {
                    return refuse(
                        at,
                        construct,
                        format_args!("it initialises more than {MAX_INITIALIZED} elements"),
                    );
                };
                self.initializer(
                    Place {
                        variable,
                        subscripts: Vec::new(),
                    },
                    element,
                    &counts,
                    into,
                )?;
            }
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    /// Turns an initialiser into assignments. Where its list has ended, the elements get zero.
    fn initializer(
        &mut self,
        place: Place,
        ty: Scalar,
        lengths: &[i128],
        into: &mut Vec<Statement>,
    ) -> Taken {
        let (at, is_braced) = (self.at, self.eat("{"));
        if let Some((&length, inner)) = lengths.split_first() {
            for position in 0..length {
                if position > 0 {
                    self.eat(",");
                }
                let mut element = place.clone();
                element
                    .subscripts
                    .push(Expr::int(position, Scalar::INT, at));
                self.initializer(element, ty, inner, into)?;
            }
        } else {
            let value = if self.peek() == "}" {
                Expr::int(0, ty.promoted(), at)
            } else {
                self.assignment()?
            };
            into.push(Statement::Evaluate(Expr::assign(place, ty, value, at)));
        }
        if is_braced {
            self.eat(",");
            self.expect("}")?;
        }
        Ok(())
    }

    fn for_loop(&mut self, into: &mut Vec<Statement>) -> Taken {
        let at = self.at;
        let unfit = |reason| refuse(at, "this 'for' loop", reason);
        self.advance();
        self.expect("(")?;
        let (mut first, mut updates) = (Vec::new(), Vec::new());
        self.statement(&mut first)?;
        if self.peek() == ";" {
            return unfit("it has no condition");
        }
        let condition = self.expression()?;
        self.expect(";")?;
        if self.peek() != ")" {
            push_evaluation(self.expression()?, &mut updates);
        }
        self.expect(")")?;
        let mut body = self.body()?;

        let has_wide_sum = Cell::new(false);
        let counts = |(position, update)| {
            let (counter, ty, step) = as_step(update)?;
            let starts_low = start_of(&first, counter)
                .and_then(Expr::as_int)
                .is_some_and(|start| start >> 30 == 0);
            let can_move = |relation, sum: &Expr, term: &Expr| match sum.ty {
                Scalar::Signed(_) if !self.options.wrapping => true,
                _ if sum.ty != ty || term.as_int().is_none_or(|term| term >> 30 != 0) => false,
                // Such a sum cannot wrap before it reaches the bound. In 64 bits the test of the parameters sees to it.
                _ => {
                    step > 0
                        && (ty.bits() == 64 || starts_low && step == 1 && relation == Relation::Lt)
                }
            };
            let moves = |relation, sum: &Expr, term: &Expr| {
                let moves_counter = sum.operands().any(|side| mentions(side, counter));
                has_wide_sum.set(has_wide_sum.get() || moves_counter && sum.ty.bits() == 64);
                can_move(relation, sum, term)
            };
            Some((
                position,
                counter,
                ty,
                step,
                tests_of(&condition, counter, &moves)?,
            ))
        };
        let Some((position, counter, ty, step, tests)) =
            updates.iter().enumerate().find_map(counts)
        else {
            return match updates.iter().find_map(as_step) {
                Some(_) => {
                    unfit("its condition does not compare the counter with an integer bound")
                }
                None => unfit("it has no integer counter with a constant step"),
            };
        };
        let ends = |&(relation, _): &(Relation, Expr)| match relation {
            Relation::Lt | Relation::Le => step > 0,
            Relation::Gt | Relation::Ge => step < 0,
            Relation::Ne => step.abs() == 1,
            Relation::Eq => false,
        };
        if !tests.iter().all(ends) {
            return unfit("its counter does not move towards its bound");
        }
        if Uses::of(&updates[position + 1..]).all.contains(&counter) {
            return unfit("its counter is used after it is stepped");
        }
        updates.remove(position);
        body.extend(updates);
        if Uses::of(&body).written.contains(&counter) {
            return unfit("its body changes the counter");
        }
        let start = match start_of(&first, counter).cloned() {
            Some(start) => {
                first.pop();
                start
            }
            None => Expr {
                kind: ExprKind::Read(Place {
                    variable: counter,
                    subscripts: Vec::new(),
                }),
                ty,
                at,
            },
        };
        into.extend(first);
        into.push(Statement::For(Loop {
            counter,
            start,
            condition,
            tests,
            has_wide_sum: has_wide_sum.get(),
            step,
            body,
            at,
        }));
        Ok(())
    }
}

fn mentions(expr: &Expr, variable: VariableId) -> bool {
    let mut uses = Uses::default();
    uses.add(expr);
    uses.all.contains(&variable)
}

fn push_evaluation(expr: Expr, into: &mut Vec<Statement>) {
    match expr.kind {
        ExprKind::Comma(parts) => parts
            .into_iter()
            .for_each(|part| push_evaluation(part, into)),
        _ => into.push(Statement::Evaluate(expr)),
    }
}

/// The integer variable to which a statement adds a constant, its type, and that constant.
fn as_step(update: &Statement) -> Option<(VariableId, Scalar, i64)> {
    let Statement::Evaluate(Expr {
        kind: ExprKind::Assign { place, value, .. },
        ty,
        ..
    }) = update
    else {
        return None;
    };
    let sum = if let ExprKind::Convert(inner) = &value.kind {
        inner
    } else {
        value
    };
    let ExprKind::Binary(operator, sides) = &sum.kind else {
        return None;
    };
    let is_counter = |side: &Expr| side.as_variable() == Some(place.variable);
    let step = match (operator, &**sides) {
        (Operator::Add, [counter, step] | [step, counter]) if is_counter(counter) => {
            step.as_int()?
        }
        (Operator::Sub, [counter, step]) if is_counter(counter) => -step.as_int()?,
        _ => return None,
    };
    let step = i32::try_from(Scalar::Signed(sum.ty.bits()).wrap(step))
        .ok()
        .filter(|&step| step != 0)?;
    (*ty != Scalar::Bool).then_some((place.variable, *ty, step.into()))
}

/// What the last of `statements` assigns to `counter`.
fn start_of(statements: &[Statement], counter: VariableId) -> Option<&Expr> {
    let Statement::Evaluate(Expr {
        kind: ExprKind::Assign { place, value, .. },
        ..
    }) = statements.last()?
    else {
        return None;
    };
    (place.variable == counter && !value.has_effects()).then_some(value)
}

/// Whether a term of a sum may go to the other side of a relation, which wrapping would forbid.
type CanMove<'a> = &'a dyn Fn(Relation, &Expr, &Expr) -> bool;

/// A condition as comparisons of `counter` with bounds.
fn tests_of(
    condition: &Expr,
    counter: VariableId,
    can_move: CanMove<'_>,
) -> Option<Vec<(Relation, Expr)>> {
    match &condition.kind {
        ExprKind::Both(sides) => Some(
            [
                tests_of(&sides[0], counter, can_move)?,
                tests_of(&sides[1], counter, can_move)?,
            ]
            .concat(),
        ),
        ExprKind::Compare(relation, sides)
            if !sides[0].ty.is_float() && !condition.has_effects() =>
        {
            let [left, right] = &**sides;
            let test = |side, relation, bound| {
                Some(vec![(
                    relation,
                    isolate(side, relation, bound, counter, can_move)?,
                )])
            };
            test(left, *relation, right).or_else(|| test(right, relation.swapped(), left))
        }
        _ => None,
    }
}

/// The bound of the counter itself, where something is added to it as in `i + 1 < n`.
fn isolate(
    side: &Expr,
    relation: Relation,
    bound: &Expr,
    counter: VariableId,
    can_move: CanMove<'_>,
) -> Option<Expr> {
    if side.as_variable() == Some(counter) {
        return Some(bound.clone());
    }
    let ExprKind::Binary(operator, terms) = &side.kind else {
        return None;
    };
    let moved = |operator, rest: &Expr, term: &Expr| {
        let is_plain = side.ty.is_signed() || matches!(rest.kind, ExprKind::Read(_));
        (is_plain && can_move(relation, side, term)).then_some(())?;
        let [bound, term] = [bound, term].map(|part| part.clone().converted(Scalar::LONG));
        isolate(
            rest,
            relation,
            &Expr::binary(operator, bound, term, side.at).ok()?,
            counter,
            can_move,
        )
    };
    match operator {
        Operator::Add => moved(Operator::Sub, &terms[0], &terms[1])
            .or_else(|| moved(Operator::Sub, &terms[1], &terms[0])),
        Operator::Sub if side.ty.is_signed() => moved(Operator::Add, &terms[0], &terms[1]),
        _ => None,
    }
}
