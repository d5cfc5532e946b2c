//! The code around the regions: enough of its structure to know what is in scope at each.

use super::declarations::Declarator;
use super::{Parser, Scop};
use crate::tokens::Kind;
use crate::tree::{Taken, refuse};
use crate::types::CType;

impl Parser<'_> {
    pub(super) fn file(&mut self) {
        while !self.is_done() {
            if self.token().kind == Kind::Pragma {
                self.advance();
            } else if self.outer_declaration().is_err() {
                self.skip_to(&[";", "{"]);
                self.skip();
            }
        }
    }

    fn outer_declaration(&mut self) -> Taken {
        let specifiers = self.specifiers();
        loop {
            let declarator = self.declarator(&specifiers.ty)?;
            self.declare(&declarator, specifiers.storage);
            if matches!(declarator.ty, CType::Function) && (self.peek() == "{" || self.is_type_at(0)) {
                return self.function_definition(declarator);
            }
            if self.eat("=") {
                self.skip_to(&[",", ";"]);
            }
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    fn function_definition(&mut self, declarator: Declarator) -> Taken {
        self.scoped(|parser| {
            declarator.parameters.into_iter().for_each(|(name, meaning)| parser.define(&name, meaning));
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
                return refuse(start, "a nested function", "it may use the variables around it");
            }
            if parser.tokens[body.clone()].iter().any(|token| token.is_pragma("scop")) {
                let name = declarator.name.map(|name| parser.tokens[name].text.clone());
                (parser.function, parser.at) = ((name.unwrap_or_default(), body.clone()), start);
                // After a declaration that is not understood, no name can be trusted.
                if let Err(refusal) = parser.outer_statement() {
                    parser.scops.extend((parser.at..body.end).map(|at| (at, Err(refusal.clone()))));
                }
                parser.at = body.end;
            }
            Ok(())
        })
    }

    fn outer_statement(&mut self) -> Taken {
        self.nested(|parser| {
            parser.outer_prefixes();
            match parser.peek() {
                "{" => parser.scoped(|parser| {
                    parser.advance();
                    while !parser.eat("}") {
                        parser.outer_statement()?;
                    }
                    Ok(())
                }),
                "}" => Ok(()),
                "if" | "switch" => {
                    parser.advance();
                    parser.skip();
                    parser.outer_statement()?;
                    if parser.eat("else") { parser.outer_statement() } else { Ok(()) }
                }
                "for" | "while" | "do" => parser.scoped(Self::outer_loop),
                _ if parser.is_type_at(0) => parser.outer_declaration(),
                _ => {
                    parser.skip_to(&[";"]);
                    parser.expect(";")
                }
            }
        })
    }

    /// Steps over the labels and pragmas before a statement, and reads each region that starts there.
    fn outer_prefixes(&mut self) {
        loop {
            if self.token().is_pragma("scop") {
                let (start, scopes) = (self.at, self.scopes.clone());
                let scop = self.scop();
                self.scops.insert(start, scop);
                // Whatever became of it, it is read again as outer code, for its declarations.
                (self.at, self.scopes) = (start, scopes);
            } else if self.peek() == "case" || self.token().kind == Kind::Word && self.ahead(1).spelling() == ":" {
                self.skip_to(&[":"]);
            } else if self.token().kind != Kind::Pragma {
                return;
            }
            self.advance();
        }
    }

    fn outer_loop(&mut self) -> Taken {
        let keyword = self.advance().spelling();
        if keyword != "do" {
            self.expect("(")?;
            if self.is_type_at(0) {
                self.outer_declaration()?;
            }
            self.skip_to(&[]);
            self.expect(")")?;
        }
        self.loop_depth += 1;
        let body = self.outer_statement();
        self.loop_depth -= 1;
        if keyword == "do" {
            self.skip_to(&[";"]);
            self.advance();
        }
        body
    }

    fn scop(&mut self) -> Taken<Scop> {
        let (start, first_variable) = (self.at, self.variables.len());
        let earlier = || self.tokens[..start].iter().rev();
        let governs_loop = |word: &str| matches!(word, "for" | "simd" | "unroll" | "ivdep" | "loop" | "taskloop");
        let mut pragmas = earlier().take_while(|token| token.kind == Kind::Pragma);
        if pragmas.any(|pragma| pragma.text.split([' ', '(']).any(governs_loop)) {
            return refuse(start, "this region", "the pragma before it needs its first loop as it is");
        }
        let before = earlier().find(|token| token.kind != Kind::Pragma);
        let is_in_block = before.is_some_and(|token| matches!(token.spelling(), ";" | "{" | "}" | ":"));
        let names_before = self.scopes.clone();
        self.advance();
        let (mut body, mut count) = (Vec::new(), 0);
        while !self.token().is_pragma("endscop") {
            if self.peek() == "}" || self.is_done() {
                return refuse(start, "this region", "its block ends before a '#pragma endscop'");
            }
            if !self.ignored_pragma()? {
                self.statement(&mut body)?;
                count += 1;
            }
        }
        let may_own_else = is_in_block || self.tokens[start..self.at].iter().any(|token| token.spelling() == "if");
        if !is_in_block && count != 1 || self.ahead(1).spelling() == "else" && may_own_else {
            return refuse(start, "this region", "it is not a run of whole statements of one block");
        }
        let (function_name, function) = self.function.clone();
        if self.at > function.end {
            return refuse(start, "this region", "its function ends before a '#pragma endscop'");
        }
        let is_used_later =
            |name: &str| self.tokens[self.at..function.end].iter().any(|token| token.spelling() == name);
        let is_lasting = |&id: &usize| {
            let name = &self.variables[id].name;
            matches!(self.meaning(name), Some(&super::Meaning::Variable(found)) if found == id) && is_used_later(name)
        };
        let lasting: Vec<usize> = (first_variable..self.variables.len()).filter(is_lasting).collect();
        for variable in lasting.iter().map(|&id| &self.variables[id]) {
            let hides = names_before.iter().any(|scope| scope.contains_key(&variable.name))
                && self.tokens[start..variable.at].iter().any(|token| token.spelling() == variable.name);
            if hides || !matches!(variable.ty, CType::Number(_)) {
                let construct = format_args!("the declaration of '{}'", variable.name);
                return refuse(variable.at, construct, "it is used after the region, so declare it before");
            }
        }
        let jumps = |word: &str| word == "goto" || word.ends_with("setjmp");
        let may_repeat =
            self.loop_depth > 0 || self.tokens[function.clone()].iter().any(|token| jumps(token.spelling()));
        Ok(Scop { tokens: start..self.at, function_name, function, may_repeat, body, lasting })
    }
}
