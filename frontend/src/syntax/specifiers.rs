//! The part of a declaration before the declarators.

use terrace_ir::with_stack;

use super::{Meaning, Parser};
use crate::tokens::{Kind, Token};
use crate::types::{CType, Scalar};

/// What a keyword does among the specifiers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Arithmetic,
    Storage,
    ThreadLocal,
    Restrict,
    Volatile,
    Ignored,
    /// It is followed by parentheses.
    Attribute,
    TypeOf,
    Tagged,
    Unsupported(&'static str),
}

/// The role of a word. GNU C's spellings, such as `__const` and `__const__`, count as the plain one.
pub(super) fn role(word: &str) -> Option<Role> {
    let gnu = word.strip_prefix("__").map(|rest| rest.trim_end_matches("__"));
    Some(match gnu.unwrap_or(word) {
        "char" | "short" | "int" | "long" | "signed" | "unsigned" | "float" | "double" | "_Bool" => Role::Arithmetic,
        "typedef" | "extern" | "static" | "register" => Role::Storage,
        "_Thread_local" => Role::ThreadLocal,
        "restrict" => Role::Restrict,
        "volatile" | "_Atomic" => Role::Volatile,
        "const" | "inline" | "auto" | "_Noreturn" | "_Nullable" | "_Nonnull" => Role::Ignored,
        "asm" | "_Alignas" => Role::Attribute,
        "typeof" | "typeof_unqual" => Role::TypeOf,
        "struct" | "union" | "enum" => Role::Tagged,
        "void" => Role::Unsupported("void, or a pointer to void"),
        "_Complex" => Role::Unsupported("complex"),
        "_Float16" | "_Float32" | "_Float64" | "_Float128" | "_Float32x" | "_Float64x" => Role::Unsupported(EXTENDED),
        _ => match gnu? {
            "thread" => Role::ThreadLocal,
            "extension" => Role::Ignored,
            "attribute" => Role::Attribute,
            "complex" => Role::Unsupported("complex"),
            "int128" | "int128_t" | "uint128_t" | "float128" | "float80" | "bf16" | "fp16" | "auto_type"
            | "builtin_va_list" => Role::Unsupported(EXTENDED),
            _ => return None,
        },
    })
}

const EXTENDED: &str = "of a type that only the system compiler knows";
const THREAD_LOCAL: CType = CType::Opaque("thread-local, so other threads would name another variable");
pub(super) const VOLATILE: CType = CType::Opaque("volatile or atomic, so its accesses cannot be reordered");
pub(super) const ALTERED: CType = CType::Opaque("declared with an attribute that changes its meaning");

pub(super) struct Specifiers<'a> {
    pub ty: CType,
    pub storage: &'a str,
}

impl<'a> Parser<'a> {
    pub(super) fn is_type_at(&self, distance: usize) -> bool {
        let word = self.ahead(distance).spelling();
        match word {
            "__extension__" => self.is_type_at(distance + 1),
            "[" if self.ahead(distance + 1).spelling() == "[" => {
                let mut depth = 0;
                let closes = |token: &Token| {
                    depth += i32::from(token.spelling() == "[") - i32::from(token.spelling() == "]");
                    depth == 0
                };
                let length = self.tokens[self.at + distance..].iter().position(closes);
                length.is_some_and(|length| with_stack(|| self.is_type_at(distance + length + 1)))
            }
            "asm" | "__asm" | "__asm__" => false,
            _ => role(word).is_some() || matches!(self.meaning(word), Some(Meaning::Type(_))),
        }
    }

    /// Steps over attributes, and says whether one of them changes what a type or a name means.
    pub(super) fn attributes(&mut self) -> bool {
        let start = self.at;
        loop {
            match (self.peek(), self.ahead(1).spelling()) {
                (word, "(") if role(word) == Some(Role::Attribute) => self.at += 1,
                ("[", "[") => {}
                _ => break,
            }
            self.skip();
        }
        let alters =
            |word: &str| matches!(word, "mode" | "vector_size" | "ext_vector_type" | "cleanup" | "alias" | "packed");
        self.tokens[start..self.at].iter().any(|token| alters(token.spelling().trim_matches('_')))
    }

    pub(super) fn specifiers(&mut self) -> Specifiers<'a> {
        let (mut words, mut named, mut unsupported, mut storage, mut restricts) = (Vec::new(), None, None, "", false);
        let mut has_type = false;
        loop {
            if self.attributes() {
                unsupported = Some(ALTERED);
            }
            let word = self.peek();
            let Some(role) = role(word) else {
                named = match self.meaning(word) {
                    _ if has_type => break,
                    Some(Meaning::Type(ty)) => Some(ty.clone()),
                    None if self.token().kind == Kind::Word && self.ahead(1).kind == Kind::Word => {
                        Some(CType::Opaque(EXTENDED))
                    }
                    _ => break,
                };
                has_type = true;
                self.advance();
                continue;
            };
            self.advance();
            has_type |= matches!(role, Role::Arithmetic | Role::TypeOf | Role::Tagged | Role::Unsupported(_));
            match role {
                Role::Arithmetic => words.push(word.trim_matches('_')),
                Role::Storage => storage = word,
                Role::ThreadLocal => (storage, unsupported) = (word, Some(THREAD_LOCAL)),
                Role::Restrict => restricts = true,
                Role::Volatile => {
                    unsupported = Some(VOLATILE);
                    if word == "_Atomic" && self.peek() == "(" {
                        has_type = true;
                        self.skip();
                    }
                }
                Role::Ignored | Role::Attribute => {}
                Role::TypeOf => named = Some(self.type_of()),
                Role::Tagged => named = Some(self.tagged(word)),
                Role::Unsupported(what) => unsupported = Some(CType::Opaque(what)),
            }
        }
        let mut ty = unsupported.or(named).unwrap_or_else(|| self.arithmetic(&words));
        if let CType::Pointer { is_restrict, .. } = &mut ty {
            *is_restrict |= restricts;
        }
        Specifiers { ty, storage }
    }

    pub(super) fn plain_char(&self) -> Scalar {
        if self.options.unsigned_char { Scalar::Unsigned(8) } else { Scalar::Signed(8) }
    }

    fn arithmetic(&self, words: &[&str]) -> CType {
        let has = |word| words.contains(&word);
        let widths = [("char", 8), ("short", 16), ("long", 64)];
        let bits = widths.into_iter().find(|&(word, _)| has(word)).map_or(32, |(_, bits)| bits);
        CType::Number(match words {
            _ if has("double") && has("long") => return CType::Opaque("a long double"),
            ["double"] => Scalar::DOUBLE,
            ["float"] => Scalar::Float(32),
            ["Bool"] => Scalar::Bool,
            ["char"] => self.plain_char(),
            _ if has("unsigned") => Scalar::Unsigned(bits),
            _ => Scalar::Signed(bits),
        })
    }

    fn type_of(&mut self) -> CType {
        if self.peek() != "(" {
            return CType::Opaque(EXTENDED);
        }
        let start = self.at;
        let ty = self.nested(Self::parenthesized_type);
        self.at = start;
        self.skip();
        ty.unwrap_or(CType::Opaque(EXTENDED))
    }

    /// What follows `struct`, `union` or `enum`.
    fn tagged(&mut self, keyword: &str) -> CType {
        let mut is_altered = self.attributes() || self.options.short_enums;
        let tag = (self.token().kind == Kind::Word).then(|| format!("{keyword} {}", self.advance().text));
        if keyword != "enum" {
            if self.peek() == "{" {
                self.members();
            }
            return CType::Opaque("a struct or union, whose fields are not modelled");
        }
        if self.peek() == ":" && self.is_type_at(1) {
            is_altered = true;
            self.skip_to(&["{", ";"]);
        }
        if !self.eat("{") {
            return match tag.and_then(|tag| self.meaning(&tag)) {
                Some(Meaning::Type(ty)) => ty.clone(),
                _ => CType::Opaque(EXTENDED),
            };
        }
        let ty = self.enumerators();
        let ty = if self.attributes() || is_altered { CType::Opaque("an enum of unknown size") } else { ty };
        tag.inspect(|tag| self.define(tag, Meaning::Type(ty.clone())));
        ty
    }

    /// Steps over the body of a struct. Enums within it belong to the scope around it.
    fn members(&mut self) {
        let start = self.at;
        self.skip();
        let end = std::mem::replace(&mut self.at, start);
        while self.at < end {
            if self.advance().spelling() == "enum" {
                self.tagged("enum");
            }
        }
        self.at = end;
    }

    fn enumerators(&mut self) -> CType {
        let (mut next, mut values) = (Some(0), Vec::new());
        while self.token().kind == Kind::Word {
            let name = &self.advance().text;
            self.attributes();
            if self.eat("=") {
                next = self.expression_before(&[",", "}"]).and_then(|value| value.as_int());
            }
            let value = next.filter(|value| Scalar::INT.range().contains(value));
            self.define(name, value.map_or(Meaning::Opaque("an enumerator of unknown value"), Meaning::Constant));
            values.push(value);
            next = value.map(|value| value + 1);
            self.eat(",");
        }
        self.skip_to(&[]);
        self.eat("}");
        match values.into_iter().min().flatten() {
            Some(0..) => CType::Number(Scalar::Unsigned(32)),
            Some(_) => CType::Number(Scalar::INT),
            None => CType::Opaque("an enum of unknown size"),
        }
    }
}
