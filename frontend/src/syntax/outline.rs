//! The code around the regions: enough of its structure to know what is in scope at each.

use std::ops::Range;

use super::declarations::Declarator;
use super::pragmas::{Effect, is_loop_hint};
use super::{Parser, Scop};
use crate::tokens::{Kind, Token};
use crate::tree::{Taken, refuse};
use crate::types::CType;

/// Where a statement stands.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    /// Among others, between braces.
    InBlock,
    /// Alone, as the body of a loop or a conditional.
    Body,
}

impl Parser<'_> {
    pub(super) fn file(&mut self) {
        while !self.is_done() {
            if self.token().kind == Kind::Pragma {
                self.note_pragma();
                self.advance();
            } else if self.outer_declaration().is_err() {
                self.skip_to(&[";", "{"]);
                self.skip();
            }
        }
    }

    fn outer_declaration(&mut self) -> Taken {
        let mut start = self.at;
        let specifiers = self.specifiers();
        loop {
            let declarator = self.declarator(&specifiers.ty)?;
            self.declare(&declarator, specifiers.storage);
            if let (CType::Function, Some(name)) = (&declarator.ty, declarator.name) {
                let name = &self.tokens[name].text;
                let effect = self.effect_of_attributes(start..self.at);
                if effect > self.function_effects.get(name).cloned().unwrap_or_default() {
                    self.function_effects.insert(name.clone(), effect);
                }
                if self.peek() == "{" || self.is_type_at(0) {
                    // The C library's headers define some of its functions `extern inline`.
                    let is_inline = self.tokens[start..self.at]
                        .iter()
                        .any(|token| token.text.contains("inline"));
                    if specifiers.storage != "extern" || !is_inline {
                        self.defined_functions.insert(name.clone());
                    }
                    return self.function_definition(declarator);
                }
            }
            if self.eat("=") {
                self.skip_to(&[",", ";"]);
            }
            if !self.eat(",") {
                return self.expect(";");
            }
            start = self.at;
        }
    }

    fn function_definition(&mut self, declarator: Declarator) -> Taken {
        self.scoped(|parser| {
            declarator
                .parameters
                .into_iter()
                .for_each(|(name, meaning)| parser.define(&name, meaning));
            // The old style gives the types of the parameters after their list.
            while parser.is_type_at(0) {
                let specifiers = parser.specifiers();
                while !parser.eat(";") {
                    let parameter = parser.declarator(&specifiers.ty)?;
                    parser.declare_parameter(parameter, specifiers.storage);
                    if parser.peek() != ";" {
                        parser.expect(",")?;
                    }
                }
            }
            if parser.peek() != "{" {
                return parser.unexpected("the body of a function");
            }
            let start = parser.at;
            parser.skip();
            let body = start..parser.at;
            // A function within a function shares variables with it in ways that are not followed.
            let is_outermost = parser.scopes.len() == 2;
            if !is_outermost {
                return refuse(
                    start,
                    "a nested function",
                    "it may use the variables around it",
                );
            }
            if parser.tokens[body.clone()]
                .iter()
                .any(|token| token.is_pragma("scop"))
            {
                let name = declarator.name.map(|name| parser.tokens[name].text.clone());
                parser.function_name = name.unwrap_or_default();
                parser.function_body = body.clone();
                parser.at = start;
                // After a declaration that is not understood, no name can be trusted.
                if let Err(refusal) = parser
                    .check_enums(body.clone())
                    .and_then(|()| parser.outer_statement(Position::Body))
                {
                    parser
                        .scops
                        .extend((parser.at..body.end).map(|at| (at, Err(refusal.clone()))));
                }
                parser.at = body.end;
            }
            Ok(())
        })
    }

    /// Expressions outside regions are stepped over, so a constant that one declares would be missed.
    fn check_enums(&self, body: Range<usize>) -> Taken {
        let defines_enum = |&at: &usize| {
            let next: Vec<&str> = self.tokens[at..]
                .iter()
                .take(4)
                .map(Token::spelling)
                .collect();
            matches!(next[..], ["(", "enum", "{", _] | ["(", "enum", _, "{"])
        };
        match body.into_iter().find(defines_enum) {
            Some(at) => refuse(
                at + 1,
                "this function",
                "it declares an enum within an expression",
            ),
            None => Ok(()),
        }
    }

    fn outer_statement(&mut self, position: Position) -> Taken {
        let claimed_depth = self.claimed_depth;
        let parsed = self.nested(|parser| {
            parser.outer_prefixes(position);
            match parser.peek() {
                "{" => parser.scoped(Self::outer_block),
                "}" => Ok(()),
                "if" | "switch" => {
                    parser.advance();
                    if parser.is_type_at(1) {
                        return refuse(
                            parser.at + 1,
                            "this declaration",
                            "it stands in a condition",
                        );
                    }
                    parser.skip();
                    parser.outer_statement(Position::Body)?;
                    if parser.eat("else") {
                        parser.outer_statement(Position::Body)
                    } else {
                        Ok(())
                    }
                }
                "for" | "while" | "do" => parser.scoped(Self::outer_loop),
                _ if parser.is_type_at(0) || parser.is_unknown_type() => parser.outer_declaration(),
                _ => {
                    parser.skip_to(&[";"]);
                    parser.expect(";")
                }
            }
        });
        self.claimed_depth = claimed_depth;
        parsed
    }

    fn outer_block(&mut self) -> Taken {
        let settings = self.settings.clone();
        self.advance();
        let mut parsed = Ok(());
        while parsed.is_ok() && !self.eat("}") {
            parsed = self.outer_statement(Position::InBlock);
        }
        self.settings = settings;
        parsed
    }

    /// Steps over the labels and pragmas before a statement, and reads each region that starts there.
    fn outer_prefixes(&mut self, position: Position) {
        let mut is_governed = false;
        loop {
            let token = self.token();
            if token.is_pragma("scop") {
                let start = self.at;
                let scopes = self.scopes.clone();
                let scop = if is_governed {
                    refuse(
                        start,
                        "this region",
                        "the pragma before it needs its first statement as it is",
                    )
                } else {
                    self.scop(position)
                };
                self.scops.insert(start, scop);
                // Whatever became of it, it is read again as outer code, for its declarations.
                self.at = start;
                self.scopes = scopes;
            } else if token.kind == Kind::Pragma {
                self.note_pragma();
                is_governed |= is_loop_hint(&token.text) || self.is_construct(&token.text);
                let claimed = self.loops_claimed_by(&token.text);
                if claimed > 0 {
                    self.claimed_depth = self
                        .claimed_depth
                        .max(self.loop_depth.saturating_add(claimed));
                }
            } else if self.peek() == "case"
                || token.kind == Kind::Word && self.ahead(1).spelling() == ":"
            {
                self.skip_to(&[":"]);
            } else {
                return;
            }
            self.advance();
        }
    }

    fn outer_loop(&mut self) -> Taken {
        let keyword = self.advance().spelling();
        if keyword != "do" {
            self.expect("(")?;
            if self.is_type_at(0) || self.is_unknown_type() {
                self.outer_declaration()?;
            }
            self.skip_to(&[]);
            self.expect(")")?;
        }
        self.loop_depth += 1;
        let body = self.outer_statement(Position::Body);
        self.loop_depth -= 1;
        if keyword == "do" {
            self.skip_to(&[";"]);
            self.advance();
        }
        body
    }

    /// What the pragmas and attributes around the cursor mean for a region there.
    fn surrounding_effect(&self) -> Effect {
        if self.loop_depth < self.claimed_depth {
            return Effect::Obstacle(
                "an OpenMP or OpenACC construct around it needs the code as it is".to_owned(),
            );
        }
        let of_function = self
            .function_effects
            .get(&self.function_name)
            .cloned()
            .unwrap_or_default();
        of_function.max(self.settings.effect())
    }

    fn scop(&mut self, position: Position) -> Taken<Scop> {
        let (start, first_variable) = (self.at, self.variables.len());
        let has_exact_floats = match self.surrounding_effect() {
            Effect::Obstacle(reason) => return refuse(start, "this region", reason),
            effect => effect == Effect::ExactFloats,
        };
        let is_in_block = position == Position::InBlock;
        self.parallel_loops.clear();
        let names_before = self.scopes.clone();
        self.advance();
        let (mut body, mut count) = (Vec::new(), 0);
        while !self.token().is_pragma("endscop") {
            if self.peek() == "}" || self.is_done() {
                return refuse(
                    start,
                    "this region",
                    "its block ends before a '#pragma endscop'",
                );
            }
            if !self.ignored_pragma()? {
                self.statement(&mut body)?;
                count += 1;
            }
        }
        let may_own_else = is_in_block
            || self.tokens[start..self.at]
                .iter()
                .any(|token| token.spelling() == "if");
        if !is_in_block && count != 1 || self.ahead(1).spelling() == "else" && may_own_else {
            return refuse(
                start,
                "this region",
                "it is not a run of whole statements of one block",
            );
        }
        let function_name = self.function_name.clone();
        let function = self.function_body.clone();
        if self.at > function.end {
            return refuse(
                start,
                "this region",
                "its function ends before a '#pragma endscop'",
            );
        }
        let is_used_later = |name: &str| {
            self.tokens[self.at..function.end]
                .iter()
                .any(|token| token.spelling() == name)
        };
        let is_lasting = |&id: &usize| {
            let name = &self.variables[id].name;
            matches!(self.meaning(name), Some(&super::Meaning::Variable(found)) if found == id)
                && is_used_later(name)
        };
        let lasting: Vec<usize> = (first_variable..self.variables.len())
            .filter(is_lasting)
            .collect();
        for variable in lasting.iter().map(|&id| &self.variables[id]) {
            let hides = names_before
                .iter()
                .any(|scope| scope.contains_key(&variable.name))
                && self.tokens[start..variable.at]
                    .iter()
                    .any(|token| token.spelling() == variable.name);
            if hides || !matches!(variable.ty, CType::Number(_)) {
                let construct = format_args!("the declaration of '{}'", variable.name);
                return refuse(
                    variable.at,
                    construct,
                    "it is used after the region, so declare it before",
                );
            }
        }
        let jumps = |word: &str| word == "goto" || word.ends_with("setjmp");
        let may_repeat = self.loop_depth > 0
            || self.tokens[function.clone()]
                .iter()
                .any(|token| jumps(token.spelling()));
        let tokens = start..self.at;
        self.check_private_variables(tokens.clone(), &body)?;
        Ok(Scop {
            tokens,
            function_name,
            function,
            may_repeat,
            has_exact_floats,
            body,
            lasting,
        })
    }

    /// A function that is named like one of the C library may turn out, after a region, to be the file's own.
    pub(super) fn refuse_calls_of_own_functions(&mut self) {
        let tokens = self.tokens;
        let calls_own = |&at: &usize| {
            self.defined_functions.contains(tokens[at].spelling())
                && tokens[at + 1].spelling() == "("
        };
        for outcome in self.scops.values_mut() {
            if let Some(at) = outcome
                .as_ref()
                .ok()
                .and_then(|scop| scop.tokens.clone().find(calls_own))
            {
                let construct = format_args!("the call of '{}'", tokens[at].text);
                *outcome = refuse(
                    at,
                    construct,
                    "this file defines it, so it is not the C library's function",
                );
            }
        }
    }
}
