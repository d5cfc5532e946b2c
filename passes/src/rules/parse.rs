//! Reading rule files.

use std::fmt::Display;

use pest::Parser as _;
use pest::error::{ErrorVariant, InputLocation};
use rustc_hash::FxHashMap;
use terrace_ir::definition::{Arity, AttrSpec};
use terrace_ir::prelude::*;

use self::grammar::{Grammar, Rule as Token};
use super::condition::{Condition, Quantity, Signs};
use super::rule::{AttrTerm, Attributes, Number, Rule, Shape, Term};
use super::types::{Slot, Typing};
use super::{RuleFiles, RuleSet};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "rules/grammar.pest"]
    pub(super) struct Grammar;
}

type Pair<'a> = pest::iterators::Pair<'a, Token>;

/// Bounds the depth of terms, and so of every walk over them.
const MAX_BRACKETS: usize = 48;

pub(super) fn read_file(
    context: &Context,
    files: &RuleFiles,
    source: &Source,
    set: &mut RuleSet,
) -> Result {
    let mut reader = Reader {
        context,
        files,
        set,
        file: source.name(),
        line: 0,
        dialects: Vec::new(),
    };
    for (text, line) in source.text().lines().zip(source.first_line()..) {
        reader.line = line;
        reader.statement(text)?;
    }
    Ok(())
}

struct Reader<'a> {
    context: &'a Context,
    files: &'a RuleFiles,
    set: &'a mut RuleSet,
    file: Name,
    line: u32,
    /// The dialects whose prefix may be left out.
    dialects: Vec<&'a str>,
}

/// What the rule being read has introduced.
#[derive(Default)]
struct Scope {
    variables: Vec<(String, Slot)>,
    attr_variables: Vec<(String, &'static AttrSpec)>,
    type_variables: FxHashMap<String, Slot>,
    typing: Typing,
    /// The slot of each term, and where that is.
    terms: Vec<(Slot, Location)>,
    /// Whether this is the left side, which alone introduces variables.
    is_matching: bool,
}

/// The parts of `pair`, of which the grammar makes at least `N`.
fn parts<const N: usize>(pair: Pair<'_>) -> ([Pair<'_>; N], impl Iterator<Item = Pair<'_>>) {
    let mut inner = pair.into_inner();
    (
        std::array::from_fn(|_| inner.next().expect("the grammar requires this part")),
        inner,
    )
}

impl<'a> Reader<'a> {
    fn at(&self, offset: usize) -> Location {
        Location::File(Position {
            file: self.file,
            line: self.line,
            column: offset as u32 + 1,
        })
    }

    fn error(&self, pair: &Pair<'_>, message: impl Display) -> Diagnostic {
        Diagnostic::error(self.at(pair.as_span().start()), message)
    }

    fn statement(&mut self, text: &'a str) -> Result {
        let code = text.split("//").next().unwrap_or(text);
        if code.matches(['(', '<']).count() > MAX_BRACKETS {
            return Err(Diagnostic::error(
                self.at(0),
                format_args!("a rule may have at most {MAX_BRACKETS} brackets"),
            ));
        }
        for pair in Grammar::parse(Token::line, text).map_err(|error| self.syntax_error(&error))? {
            match pair.as_rule() {
                Token::dialect => {
                    let ([name], _) = parts(pair);
                    let unknown = || {
                        self.error(
                            &name,
                            format_args!("there is no dialect '{}'", name.as_str()),
                        )
                    };
                    self.context
                        .registry()
                        .dialect(name.as_str())
                        .ok_or_else(unknown)?;
                    self.dialects.push(name.as_str());
                }
                Token::pure => {
                    let kinds = pair
                        .into_inner()
                        .map(|name| self.kind(&name))
                        .collect::<Result<Vec<_>>>()?;
                    self.set.declared_pure.extend(kinds);
                }
                Token::cost => self.cost(&pair)?,
                Token::rewrite => self.rewrite(pair)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn syntax_error(&self, error: &pest::error::Error<Token>) -> Diagnostic {
        let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
        let wanted = if let ErrorVariant::ParsingError { positives, .. } = &error.variant {
            &positives[..]
        } else {
            &[]
        };
        let expected = match wanted {
            [Token::term] => "an op, a number or a variable",
            [Token::type_text] => "a type",
            _ => {
                "'NAME: LEFT => RIGHT [if CONDITION, ...]', 'use DIALECT', 'pure OP' or 'cost OP = N [on TARGET]'"
            }
        };
        Diagnostic::error(self.at(offset), format_args!("expected {expected}"))
    }

    /// The op called `name`, with or without the prefix of a dialect in use.
    fn kind(&self, name: &Pair<'_>) -> Result<OpKind> {
        let registry = self.context.registry();
        let text = name.as_str();
        let in_dialect = |dialect| registry.op(&format!("{dialect}.{text}"));
        if let Some(kind) = registry
            .op(text)
            .or_else(|| self.dialects.iter().rev().find_map(in_dialect))
        {
            return Ok(kind);
        }
        let mut known = Vec::new();
        for kind in registry.dialects().flat_map(|dialect| &dialect.ops) {
            known.push(kind.name.as_str());
            if let Some((dialect, short)) = kind.name.as_str().split_once('.')
                && self.dialects.contains(&dialect)
            {
                known.push(short);
            }
        }
        Err(self.error(
            name,
            format_args!("there is no op '{text}'{}", did_you_mean(text, known)),
        ))
    }

    fn cost(&mut self, pair: &Pair<'_>) -> Result {
        let all = |token| {
            pair.clone()
                .into_inner()
                .filter(move |part| part.as_rule() == token)
        };
        let amount = all(Token::number)
            .find_map(|number| number.as_str().parse::<u16>().ok())
            .filter(|&it| it > 0);
        let amount =
            amount.ok_or_else(|| self.error(pair, "a cost is a whole number from 1 to 65535"))?;
        let target = all(Token::target)
            .next()
            .map(|target| Name::new(target.as_str()));
        for name in all(Token::name) {
            let kind = self.kind(&name)?;
            self.set.costs.insert((kind, target), amount.into());
        }
        Ok(())
    }

    fn rewrite(&mut self, pair: Pair<'_>) -> Result {
        let ([name, left_text, right_text], conditions) = parts(pair);
        let mut scope = Scope {
            is_matching: true,
            ..Scope::default()
        };
        let left = self.term(left_text.clone(), &mut scope)?;
        let Shape::Op { kind: root, .. } = left.shape else {
            return Err(self.error(&left_text, "the left side has to be an op"));
        };
        let matched: Vec<Slot> = scope.terms.drain(..).map(|(slot, _)| slot).collect();
        scope.is_matching = false;
        let right = self.term(right_text.clone(), &mut scope)?;
        scope
            .typing
            .unify(left.slot, right.slot)
            .map_err(|clash| self.error(&right_text, clash))?;
        if let Some(clash) = scope.typing.misfit() {
            return Err(self.error(&name, clash));
        }
        if let Some(&(_, at)) = scope
            .terms
            .iter()
            .find(|&&(slot, _)| !scope.typing.is_determined(slot, &matched))
        {
            return Err(Diagnostic::error(
                at,
                "the left side does not fix this type: write ': TYPE' after the term",
            ));
        }
        let conditions = conditions
            .map(|pair| self.condition(pair, &mut scope))
            .collect::<Result<_>>()?;
        let Scope {
            variables,
            attr_variables,
            typing,
            ..
        } = scope;
        let location = self.at(name.as_span().start());
        let name = name.as_str().to_owned();
        self.set
            .by_root
            .entry(root)
            .or_default()
            .push(self.set.rules.len());
        self.set.rules.push(Rule {
            name,
            location,
            left,
            right,
            conditions,
            variables,
            attr_variables,
            typing,
        });
        Ok(())
    }

    fn term(&self, pair: Pair<'_>, scope: &mut Scope) -> Result<Term> {
        let ([body], mut annotation) = parts(pair);
        let mut slot = scope.typing.fresh();
        let location = self.at(body.as_span().start());
        let shape = match body.as_rule() {
            Token::number => Shape::Number(self.number(&body)?),
            Token::variable => {
                if scope.is_matching
                    && scope
                        .variables
                        .iter()
                        .all(|(name, _)| name != body.as_str())
                {
                    scope.variables.push((body.as_str().to_owned(), slot));
                }
                let index = self.position(&body, &scope.variables)?;
                slot = scope.variables[index].1;
                Shape::Variable {
                    index,
                    is_constant: body.as_str().starts_with('#'),
                }
            }
            _ => self.operation(body, slot, scope)?,
        };
        if let Some(text) = annotation.next() {
            let outcome = if text.as_str().starts_with(char::is_uppercase) {
                let named = *scope
                    .type_variables
                    .entry(text.as_str().to_owned())
                    .or_insert(slot);
                scope.typing.unify(named, slot)
            } else {
                scope
                    .typing
                    .fix(slot, self.embedded(&text, |parser| parser.ty())?)
            };
            outcome.map_err(|clash| self.error(&text, clash))?;
        }
        scope.terms.push((slot, location));
        Ok(Term { slot, shape })
    }

    fn number(&self, pair: &Pair<'_>) -> Result<Number> {
        let text = pair.as_str();
        let number = if text.contains('.') {
            text.parse().map(Number::Float).ok()
        } else {
            text.parse().map(Number::Int).ok()
        };
        number.ok_or_else(|| self.error(pair, "this number is too large"))
    }

    fn position<T>(&self, name: &Pair<'_>, known: &[(String, T)]) -> Result<usize> {
        let position = known.iter().position(|(known, _)| known == name.as_str());
        position.ok_or_else(|| {
            self.error(
                name,
                format_args!("the left side does not bind '{}'", name.as_str()),
            )
        })
    }

    /// Reads a type or an attribute, in the IR's own syntax.
    fn embedded<T>(
        &self,
        text: &Pair<'_>,
        read: impl FnOnce(&mut Parser<'_>) -> Result<T>,
    ) -> Result<T> {
        let source = Source::new(&self.file, text.as_str());
        let mut parser = Parser::new(self.context, &source);
        let whole = read(&mut parser).and_then(|it| {
            if parser.is_at_end() {
                Ok(it)
            } else {
                Err(parser.expected("no more"))
            }
        });
        whole.map_err(|error| self.error(text, error.message()))
    }

    fn operation(&self, pair: Pair<'_>, slot: Slot, scope: &mut Scope) -> Result<Shape> {
        let ([name, attributes], operands) = parts(pair);
        let kind = self.kind(&name)?;
        let refuse =
            |why: &dyn Display| Err(self.error(&name, format_args!("'{}' {why}", kind.name)));
        let is_fixed = kind
            .operands
            .iter()
            .chain(&kind.results)
            .all(|spec| spec.arity == Arity::One);
        if !is_fixed
            || kind.results.len() != 1
            || !kind.regions.is_empty()
            || !kind.successors.is_empty()
        {
            return refuse(
                &"cannot be in a rule, which needs one result, a fixed number of operands and no region",
            );
        } else if !self.set.is_pure(kind) {
            return refuse(&format_args!(
                "is not known to be pure; if it is, write 'pure {}' first",
                kind.name
            ));
        }
        let attrs = self.attributes(kind, attributes, scope)?;
        let operands = operands
            .map(|operand| self.term(operand, scope))
            .collect::<Result<Vec<_>>>()?;
        let is_given = |spec: &AttrSpec| attrs.0.iter().any(|(given, _)| given.name == spec.name);
        if operands.len() != kind.operands.len() {
            return refuse(&format_args!(
                "takes {}",
                counted(kind.operands.len(), "operand")
            ));
        } else if let Some(missing) = kind
            .attrs
            .iter()
            .find(|spec| !spec.optional && !is_given(spec))
        {
            return refuse(&format_args!(
                "needs its attribute '{}' in angle brackets",
                missing.name
            ));
        }
        let slots = operands.iter().map(|operand| operand.slot).chain([slot]);
        scope
            .typing
            .constrain(kind, slots)
            .map_err(|clash| self.error(&name, clash))?;
        Ok(Shape::Op {
            kind,
            attrs,
            operands,
        })
    }

    fn attributes(&self, kind: OpKind, pair: Pair<'_>, scope: &mut Scope) -> Result<Attributes> {
        let mut required = kind.def().attrs.iter().filter(|spec| !spec.optional);
        let mut attributes = Vec::new();
        for attribute in pair.into_inner() {
            // It is `NAME = VALUE`, or the value of the next required attribute.
            let ([first], mut rest) = parts(attribute);
            let (spec, value) = match rest.next() {
                Some(value) => (kind.attr_spec(first.as_str()), value),
                None => (required.next(), first.clone()),
            };
            let Some(spec) = spec else {
                return Err(self.error(
                    &first,
                    format_args!("'{}' has no such attribute", kind.name),
                ));
            };
            attributes.push((spec, self.attribute_value(spec, value, scope)?));
        }
        Ok(Attributes(attributes))
    }

    fn attribute_value(
        &self,
        spec: &'static AttrSpec,
        value: Pair<'_>,
        scope: &mut Scope,
    ) -> Result<AttrTerm> {
        if value.as_rule() == Token::attr_text {
            return self
                .embedded(&value, |parser| spec.parse_value(parser))
                .map(AttrTerm::Literal);
        }
        let is_new = scope
            .attr_variables
            .iter()
            .all(|(name, _)| name != value.as_str());
        if value.as_rule() == Token::attr_variable && scope.is_matching && is_new {
            scope.attr_variables.push((value.as_str().to_owned(), spec));
        }
        self.attr_term(value, scope)
    }

    fn attr_term(&self, pair: Pair<'_>, scope: &Scope) -> Result<AttrTerm> {
        if pair.as_rule() == Token::attr_variable {
            return self
                .position(&pair, &scope.attr_variables)
                .map(AttrTerm::Variable);
        }
        let ([name], inputs) = parts(pair);
        let inputs = inputs
            .map(|input| self.attr_term(input, scope))
            .collect::<Result<Vec<_>>>()?;
        match self.files.functions.get(name.as_str()) {
            Some(function) if function.arity == inputs.len() => {
                Ok(AttrTerm::Call(function.compute, inputs))
            }
            Some(function) => Err(self.error(
                &name,
                format_args!("this takes {}", counted(function.arity, "attribute")),
            )),
            None => Err(self.error(
                &name,
                format_args!("there is no function '{}'", name.as_str()),
            )),
        }
    }

    fn condition(&self, pair: Pair<'_>, scope: &mut Scope) -> Result<Condition> {
        match pair.as_rule() {
            Token::fits => {
                let ([sum], _) = parts(pair);
                let (quantity, variable) = self.quantity_of_variable(sum, scope)?;
                Ok(Condition::Fits(quantity, variable))
            }
            Token::within => {
                let ([sum, ty], _) = parts(pair);
                let (quantity, variable) = self.quantity_of_variable(sum, scope)?;
                let (letter, digits) = ty.as_str().split_at(1);
                let signedness = match letter {
                    "i" => Signedness::Signed,
                    _ => Signedness::Unsigned,
                };
                Ok(Condition::Within {
                    quantity,
                    variable,
                    bits: digits.parse().expect("the grammar lists the widths"),
                    signedness,
                })
            }
            Token::negation => {
                let ([_, condition], _) = parts(pair);
                let condition = self.condition(condition, scope)?;
                Ok(Condition::NotKnown(Box::new(condition)))
            }
            Token::relation => {
                let ([left, comparator, right], _) = parts(pair);
                let difference = Quantity::Sum(vec![
                    self.quantity(left, scope)?,
                    self.quantity(right, scope)?.negated(),
                ]);
                Ok(Condition::Sign(difference, Signs::of(comparator.as_str())))
            }
            _ => self.attr_term(pair, scope).map(Condition::Holds),
        }
    }

    /// A quantity, with the first variable that it has.
    fn quantity_of_variable(&self, pair: Pair<'_>, scope: &Scope) -> Result<(Quantity, usize)> {
        let quantity = self.quantity(pair.clone(), scope)?;
        let variable = quantity
            .first_variable()
            .ok_or_else(|| self.error(&pair, "this needs a variable"))?;
        Ok((quantity, variable))
    }

    fn quantity(&self, pair: Pair<'_>, scope: &Scope) -> Result<Quantity> {
        match pair.as_rule() {
            Token::number if let Number::Int(value) = self.number(&pair)? => {
                Ok(Quantity::Number(value))
            }
            Token::number => Err(self.error(&pair, "conditions are about integers")),
            Token::variable => self
                .position(&pair, &scope.variables)
                .map(Quantity::Variable),
            Token::width => self
                .position(&parts::<1>(pair).0[0], &scope.variables)
                .map(Quantity::Width),
            Token::product => pair
                .into_inner()
                .map(|it| self.quantity(it, scope))
                .collect::<Result<_>>()
                .map(Quantity::Product),
            _ => {
                let mut addends = Vec::new();
                let mut is_subtracted = false;
                for part in pair.into_inner() {
                    match part.as_rule() {
                        Token::sign => is_subtracted = part.as_str() == "-",
                        _ if is_subtracted => addends.push(self.quantity(part, scope)?.negated()),
                        _ => addends.push(self.quantity(part, scope)?),
                    }
                }
                Ok(Quantity::Sum(addends))
            }
        }
    }
}
