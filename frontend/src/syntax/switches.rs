//! `switch`, labels and the statements that jump to them.
//!
//! ```text
//! switch (x) { case 1: A; break; default: B }
//!   =>   if (x == 1) goto one; goto other; one: A; goto end; other: B; end:
//! ```

use super::jumps::{Flow, Label};
use super::{Meaning, Parser};
use crate::tokens::Token;
use crate::tree::{Expr, OrRefusal, Place, Relation, Statement, refuse};
use crate::types::CType;

/// The `switch` that is being read.
pub(super) struct Switch {
    at: usize,
    /// The value and the token of each `case`.
    cases: Vec<(Expr, usize)>,
    default: Option<usize>,
}

impl Parser<'_> {
    pub(super) fn switch(&mut self, into: &mut Vec<Flow>) -> OrRefusal {
        let at = self.at;
        self.advance();
        self.expect("(")?;
        let value = self.expression()?.promoted();
        self.expect(")")?;
        let ty = value.ty;
        let selector = self.temporary("selector", ty);
        let choice = Expr::assign(Place::whole(selector), ty, value, at);
        into.push(Flow::Plain(Statement::Evaluate(choice)));

        let own = Switch {
            at,
            cases: Vec::new(),
            default: None,
        };
        let outer = self.switch.replace(own);
        let body = self.body();
        let own = std::mem::replace(&mut self.switch, outer).expect("it was set above");
        for (value, case) in own.cases {
            let selector = Expr::variable(selector, ty, at);
            let to = Label::Case(case);
            into.push(Flow::If {
                condition: Expr::compare(Relation::Eq, selector, value.converted(ty), at),
                then: vec![Flow::Jump { to, at: case }],
                otherwise: Vec::new(),
            });
        }
        let to = own.default.map_or(Label::AfterSwitch(at), Label::Case);
        into.push(Flow::Jump { to, at });
        into.extend(body?);
        into.push(Flow::Label(Label::AfterSwitch(at)));
        Ok(())
    }

    /// Reads `case 1:` or `default:`.
    pub(super) fn case_label(&mut self) -> OrRefusal<Flow> {
        let at = self.at;
        let value = match self.advance().spelling() {
            "case" => Some(self.assignment()?),
            _ => None,
        };
        self.expect(":")?;
        self.check_no_array_is_entered(at)?;
        let Some(switch) = &mut self.switch else {
            return refuse(
                at,
                "this label",
                "its 'switch' is outside the loop or the region",
            );
        };
        match value {
            Some(value) => switch.cases.push((value, at)),
            None => switch.default = Some(at),
        }
        Ok(Flow::Label(Label::Case(at)))
    }

    /// Reads a label, unless code outside the region may jump to it.
    pub(super) fn named_label(&mut self) -> OrRefusal<Flow> {
        let label = self.peek();
        let mut is_used = false;
        for at in self.function_body.clone() {
            let words = [at, at + 1].map(|at| Token::spelling(&self.tokens[at]));
            // The second is `asm goto`, which may name any label.
            let is_indirect = words == ["&&", label] || words == ["goto", "("];
            is_used |= words == ["goto", label];
            if is_indirect || words == ["goto", label] && !self.region.contains(&at) {
                return refuse(
                    at,
                    "'goto'",
                    format_args!("it jumps to '{label}', in a region"),
                );
            }
        }
        if is_used {
            self.check_no_array_is_entered(self.at)?;
        }
        self.at += 2;
        Ok(Flow::Label(Label::Named(label.to_owned())))
    }

    /// An array of the region is allocated around the statements of its block, which a jump into
    /// that would part.
    fn check_no_array_is_entered(&self, label: usize) -> OrRefusal {
        let is_own_array = |meaning: &Meaning| {
            let &Meaning::Variable(id) = meaning else {
                return false;
            };
            let variable = &self.variables[id];
            self.region.contains(&variable.at) && matches!(variable.ty, CType::Array { .. })
        };
        let mut in_scope = self.scopes[1..].iter().flat_map(|scope| scope.values());
        if in_scope.any(is_own_array) {
            return refuse(
                label,
                "this label",
                "it is in the scope of an array of the region",
            );
        }
        Ok(())
    }

    /// Reads `goto`, `continue` or `break`.
    pub(super) fn jump(&mut self) -> OrRefusal<Flow> {
        let at = self.at;
        let to = match (self.advance().spelling(), &self.switch) {
            ("goto", _) => Label::Named(self.advance().text.clone()),
            ("continue", _) => Label::End,
            (_, Some(switch)) => Label::AfterSwitch(switch.at),
            (_, None) => return refuse(at, "'break'", "a loop has to run to its bound"),
        };
        self.expect(";")?;
        Ok(Flow::Jump { to, at })
    }
}
