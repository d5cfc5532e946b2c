//! Structs whose members are numbers of one type. In an array, the members are one more dimension:
//!
//! ```text
//! struct { float x, y; } *p; ... p[i].y   =>   p[i][1]
//! ```

use super::expressions::Operand;
use super::specifiers::Role;
use super::{Meaning, Parser};
use crate::tokens::{Kind, Token};
use crate::tree::{Expr, OrRefusal, refuse};
use crate::types::{CType, Record, Scalar};

pub(super) const OTHER_STRUCT: CType =
    CType::Opaque("a struct or union other than one of numbers of one type");

fn sets_byte_order(token: &Token) -> bool {
    token.kind == Kind::Pragma && token.text.starts_with("scalar_storage_order")
}

impl Parser<'_> {
    /// What follows `struct` and its `tag`. `has_attributes` says whether any stood between them.
    pub(super) fn struct_type(&mut self, tag: Option<String>, has_attributes: bool) -> CType {
        if !matches!(self.peek(), "{" | ";") {
            return match tag.and_then(|tag| self.meaning(&tag)) {
                Some(Meaning::Type(ty)) => ty.clone(),
                _ => OTHER_STRUCT,
            };
        }
        let mut ty = OTHER_STRUCT;
        if self.peek() == "{" {
            let start = self.at;
            self.members();
            let end = std::mem::replace(&mut self.at, start);
            // An attribute may add padding, even if it is harmless on a variable.
            let is_attribute =
                |at: usize| self.role(self.tokens[at].spelling()) == Some(Role::Attribute);
            let is_plain = !has_attributes
                && !(start..=end).any(is_attribute)
                && !(start..end).any(|at| self.may_realign(at))
                && !self.has_word(start..end + 1, "[");
            if is_plain
                && !self.has_word(start + 1..end, "{")
                && let Some(record) = self.record()
                && !self.tokens[..end].iter().any(sets_byte_order)
            {
                ty = CType::Record(record);
            }
            self.at = end;
        }
        if let Some(tag) = tag {
            self.define(&tag, Meaning::Type(ty.clone()));
        }
        ty
    }

    /// Whether the token at `at` may give a type another alignment, and so a struct padding.
    fn may_realign(&self, at: usize) -> bool {
        let word = self.tokens[at].spelling();
        word.trim_matches('_') == "aligned"
            || self.role(word) == Some(Role::TypeOf)
            || self.realigned_types.contains(word)
    }

    /// Remembers the typedef whose name is at `at`, if its declaration may change its alignment.
    pub(super) fn note_alignment_of_typedef(&mut self, at: usize) {
        let is_within = |&other: &usize| self.tokens[other].spelling() != ";";
        let earlier = (0..at).rev().take_while(is_within);
        let later = (at..self.tokens.len()).take_while(is_within);
        if earlier.chain(later).any(|other| self.may_realign(other)) {
            self.realigned_types.insert(self.tokens[at].text.clone());
        }
    }

    fn record(&mut self) -> Option<Record> {
        let at = self.at;
        self.advance();
        let mut element = None;
        let mut members = Vec::new();
        while !self.eat("}") {
            if !self.is_type_at(0) {
                return None;
            }
            let ty = self.specifiers().ty.as_number()?;
            if *element.get_or_insert(ty) != ty {
                return None;
            }
            loop {
                let name = self.advance();
                if name.kind != Kind::Word {
                    return None;
                }
                members.push(name.text.clone());
                if !self.eat(",") {
                    break;
                }
            }
            self.expect(";").ok()?;
        }
        Some(Record {
            element: element?,
            count: Expr::int(members.len() as i128, Scalar::INT, at),
            members,
        })
    }

    /// Reads the name after `.`, which is applied to `operand`.
    pub(super) fn member(&mut self, operand: Operand) -> OrRefusal<Operand> {
        let at = self.at;
        let name = self.advance().spelling();
        let position = match &operand {
            Operand::Row(row) if row.place.subscripts.len() == 1 => {
                let members = self.variables[row.place.variable].ty.members();
                members.iter().position(|member| member == name)
            }
            _ => None,
        };
        let Some(position) = position else {
            return refuse(
                at,
                format_args!("'{name}'"),
                "it is not a member of an element of an array",
            );
        };
        self.subscripted(operand, Some(Expr::int(position as i128, Scalar::INT, at)))
    }
}
