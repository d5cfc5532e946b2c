//! The statements of a region.

use super::Parser;
use super::increments::take_increments;
use super::pragmas::is_loop_hint;
use crate::tokens::{Kind, Token};
use crate::tree::{Expr, ExprKind, OrRefusal, Statement, refuse};

impl Parser<'_> {
    /// Steps over a pragma, if there is one and the region means the same without it.
    pub(super) fn ignored_pragma(&mut self) -> OrRefusal<bool> {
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

    pub(super) fn statement(&mut self, into: &mut Vec<Statement>) -> OrRefusal {
        while self.ignored_pragma()? {}
        if self.token().kind == Kind::Pragma
            && let Some(directive) = self.parallel_loop()
        {
            self.advance();
            self.nested(|parser| parser.statement(into))?;
            self.finish_parallel_loop(directive, into);
            return Ok(());
        }
        let at = self.at;
        let word = self.peek();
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
            "if" => {
                into.push(parser.conditional()?);
                Ok(())
            }
            ";" => parser.expect(";"),
            "{" => parser.scoped(|parser| parser.block(into)),
            _ if parser.token().kind == Kind::Word && parser.ahead(1).spelling() == ":" => {
                parser.unused_label()?;
                parser.statement(into)
            }
            _ if parser.is_type_at(0) => parser.local_declaration(into),
            _ => parser.expression_statement(into),
        })
    }

    fn block(&mut self, into: &mut Vec<Statement>) -> OrRefusal {
        self.advance();
        while !self.eat("}") {
            if !self.ignored_pragma()? {
                self.statement(into)?;
            }
        }
        Ok(())
    }

    /// Steps over a label, unless the function may jump to it.
    fn unused_label(&mut self) -> OrRefusal {
        let label = self.peek();
        let jumps_here = |pair: &[Token]| match (pair[0].spelling(), pair[1].spelling()) {
            // That is `asm goto`, which may name any label.
            ("goto", "(") => true,
            ("goto" | "&&", target) => target == label,
            _ => false,
        };
        let function = &self.tokens[self.function_body.clone()];
        if let Some(jump) = function.windows(2).position(jumps_here) {
            let reason = format_args!("it jumps to '{label}', in a region");
            return refuse(self.function_body.start + jump, "'goto'", reason);
        }
        self.at += 2;
        Ok(())
    }

    fn expression_statement(&mut self, into: &mut Vec<Statement>) -> OrRefusal {
        let at = self.at;
        let expr = self.expression()?;
        if !expr.has_effects() && expr.may_raise_beyond(&[]) {
            let reason = "all that it can do is to set errno or raise an exception";
            return refuse(at, "this statement", reason);
        }
        push_evaluation(expr, into);
        self.expect(";")
    }

    /// The body of a loop, or a branch of a conditional.
    pub(super) fn body(&mut self) -> OrRefusal<Vec<Statement>> {
        let mut body = Vec::new();
        self.scoped(|parser| parser.statement(&mut body))?;
        Ok(body)
    }

    fn conditional(&mut self) -> OrRefusal<Statement> {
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
}

/// Adds a statement for each operand of `expr`'s commas, and for each increment within those.
pub(super) fn push_evaluation(mut expr: Expr, into: &mut Vec<Statement>) {
    match expr.kind {
        ExprKind::Comma(parts) => {
            for part in *parts {
                push_evaluation(part, into);
            }
        }
        _ => {
            let increments = take_increments(&mut expr);
            into.push(Statement::Evaluate(expr));
            into.extend(increments.into_iter().map(Statement::Evaluate));
        }
    }
}
