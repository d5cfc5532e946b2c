//! The code around the regions: enough of its structure to know what is in scope at each.

use std::ops::Range;

use super::Parser;
use super::declarations::Declarator;
use super::pragmas::is_loop_hint;
use crate::tokens::{Kind, Token};
use crate::tree::{OrRefusal, refuse};
use crate::types::CType;

/// Where a statement stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Position {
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

    fn outer_declaration(&mut self) -> OrRefusal {
        let mut start = self.at;
        let specifiers = self.specifiers();
        let specifier_tokens = start..self.at;
        loop {
            let declarator = self.declarator(&specifiers.ty)?;
            let variable = self.declare(&declarator, specifiers.storage);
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
                    if specifiers.storage == "static" {
                        self.note_helper(name, &declarator);
                    }
                    return self.function_definition(declarator);
                }
            }
            if self.eat("=") {
                match variable {
                    Some(variable) => self.outer_initializer(variable, specifier_tokens.clone()),
                    None => self.skip_to(&[",", ";"]),
                }
            }
            if !self.eat(",") {
                return self.expect(";");
            }
            start = self.at;
        }
    }

    fn function_definition(&mut self, declarator: Declarator) -> OrRefusal {
        self.scoped(|parser| {
            for (name, meaning) in declarator.parameters {
                parser.define(&name, meaning);
            }
            parser.old_style_parameters()?;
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
            let starts_region = |token: &Token| token.is_pragma("scop");
            if parser.tokens[body.clone()].iter().any(starts_region) {
                let name = declarator.name.map(|name| parser.tokens[name].text.clone());
                parser.function_name = name.unwrap_or_default();
                parser.body_with_regions(body);
            }
            Ok(())
        })
    }

    /// The old style of definition gives the types of the parameters after their list.
    fn old_style_parameters(&mut self) -> OrRefusal {
        while self.is_type_at(0) {
            let specifiers = self.specifiers();
            while !self.eat(";") {
                let parameter = self.declarator(&specifiers.ty)?;
                self.declare_parameter(parameter, specifiers.storage);
                if self.peek() != ";" {
                    self.expect(",")?;
                }
            }
        }
        Ok(())
    }

    /// Reads the `body` of a function statement by statement, and ends after it.
    fn body_with_regions(&mut self, body: Range<usize>) {
        self.function_body = body.clone();
        self.at = body.start;
        let outcome = self
            .check_enums(body.clone())
            .and_then(|()| self.outer_statement(Position::Body));
        // After a declaration that is not understood, no name can be trusted.
        if let Err(refusal) = outcome {
            for at in self.at..body.end {
                self.scops.insert(at, Err(refusal.clone()));
            }
        }
        self.at = body.end;
    }

    /// Expressions outside regions are stepped over, so a constant that one declares would be
    /// missed.
    fn check_enums(&self, body: Range<usize>) -> OrRefusal {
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

    fn outer_statement(&mut self, position: Position) -> OrRefusal {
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

    fn outer_block(&mut self) -> OrRefusal {
        let settings = self.settings.clone();
        self.advance();
        let mut parsed = Ok(());
        while parsed.is_ok() && !self.eat("}") {
            parsed = self.outer_statement(Position::InBlock);
        }
        self.settings = settings;
        parsed
    }

    /// Steps over the labels and pragmas before a statement, and reads each region that starts
    /// there.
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

    fn outer_loop(&mut self) -> OrRefusal {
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
}
