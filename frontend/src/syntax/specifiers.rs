//! The part of a declaration before the declarators.

use terrace_ir::with_stack;

use super::records::OTHER_STRUCT;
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
    /// A storage class before C23, and since then also a request to infer the type.
    Auto,
    Ignored,
    /// It is followed by parentheses.
    Attribute,
    TypeOf,
    Tagged,
    Unsupported(&'static str),
}

/// The role of a word. GNU C's spellings, such as `__const` and `__const__`, count as the plain
/// one.
pub(super) fn role(word: &str) -> Option<Role> {
    let gnu = word
        .strip_prefix("__")
        .map(|rest| rest.trim_end_matches("__"));
    Some(match gnu.unwrap_or(word) {
        "char" | "short" | "int" | "long" | "signed" | "unsigned" | "float" | "double"
        | "_Bool" => Role::Arithmetic,
        "typedef" | "extern" | "static" | "register" => Role::Storage,
        "_Thread_local" => Role::ThreadLocal,
        "restrict" => Role::Restrict,
        "volatile" | "_Atomic" => Role::Volatile,
        "auto" => Role::Auto,
        "const" | "inline" | "_Noreturn" | "_Nullable" | "_Nonnull" | "_Null_unspecified" => {
            Role::Ignored
        }
        "asm" | "_Alignas" => Role::Attribute,
        "typeof" | "typeof_unqual" => Role::TypeOf,
        "struct" | "union" | "enum" => Role::Tagged,
        "void" => Role::Unsupported("void, or a pointer to void"),
        "_Complex" => Role::Unsupported("complex"),
        "_Float16" | "_Float32" | "_Float64" | "_Float128" | "_Float32x" | "_Float64x" => {
            Role::Unsupported(EXTENDED)
        }
        "_Decimal32" | "_Decimal64" | "_Decimal128" | "_BitInt" | "_ExtInt" => {
            Role::Unsupported(EXTENDED)
        }
        "_Fract" | "_Accum" | "_Sat" | "_Imaginary" => Role::Unsupported(EXTENDED),
        _ => match gnu? {
            "thread" => Role::ThreadLocal,
            "extension" => Role::Ignored,
            "attribute" => Role::Attribute,
            "seg_fs" | "seg_gs" => Role::Volatile,
            "complex" => Role::Unsupported("complex"),
            "int128" | "int128_t" | "uint128_t" | "float128" | "float80" | "bf16" | "fp16"
            | "auto_type" | "builtin_va_list" => Role::Unsupported(EXTENDED),
            _ => return None,
        },
    })
}

const EXTENDED: &str = "of a type that only the system compiler knows";
const INFERRED: CType =
    CType::Opaque("declared with 'auto' and no type, which means int or, in C23, any type");
const THREAD_LOCAL: CType =
    CType::Opaque("thread-local, so other threads would name another variable");
pub(super) const VOLATILE: CType =
    CType::Opaque("volatile or atomic, so its accesses cannot be reordered");
pub(super) const ALTERED: CType =
    CType::Opaque("declared with an attribute that changes its meaning");

pub(super) struct Specifiers<'a> {
    pub(crate) ty: CType,
    pub(crate) storage: &'a str,
}

/// The type of an enum's constants.
#[derive(Clone, Copy, PartialEq)]
enum Enumerators {
    Int,
    /// In C23, if the enum names its type or has a value that is no `int`.
    OfTheEnum,
}

impl<'a> Parser<'a> {
    /// The role of a word here. C23's new keywords are names in older C, where they are declared
    /// before use.
    pub(super) fn role(&self, word: &str) -> Option<Role> {
        let new_role = match word {
            "bool" => Role::Arithmetic,
            "thread_local" => Role::ThreadLocal,
            "alignas" => Role::Attribute,
            // Such a variable has the value of its initialiser, like any constant one.
            "constexpr" => Role::Ignored,
            _ => return role(word),
        };
        self.meaning(word).is_none().then_some(new_role)
    }

    /// Whether a statement starts with a type that only the system compiler knows, as in
    /// `__vector4 x` or `__m512 *p`.
    pub(super) fn is_unknown_type(&self) -> bool {
        const STATEMENTS: &[&str] = &[
            "return", "goto", "else", "sizeof", "_Alignof", "alignof", "asm", "real", "imag",
        ];
        let word = self.peek();
        let is_keyword = STATEMENTS.contains(&word) || STATEMENTS.contains(&word.trim_matches('_'));
        let declares = self.ahead(1).kind == Kind::Word || self.ahead(1).spelling() == "*";
        self.token().kind == Kind::Word && !is_keyword && self.meaning(word).is_none() && declares
    }

    pub(super) fn is_type_at(&self, distance: usize) -> bool {
        let word = self.ahead(distance).spelling();
        match word {
            "__extension__" => self.is_type_at(distance + 1),
            "[" if self.ahead(distance + 1).spelling() == "[" => {
                let mut depth = 0;
                let closes = |token: &Token| {
                    depth +=
                        i32::from(token.spelling() == "[") - i32::from(token.spelling() == "]");
                    depth == 0
                };
                let length = self.tokens[self.at + distance..].iter().position(closes);
                length.is_some_and(|length| with_stack(|| self.is_type_at(distance + length + 1)))
            }
            "asm" | "__asm" | "__asm__" => false,
            _ => self.role(word).is_some() || matches!(self.meaning(word), Some(Meaning::Type(_))),
        }
    }

    pub(super) fn specifiers(&mut self) -> Specifiers<'a> {
        let mut words = Vec::new();
        let mut named = None;
        let mut unsupported = None;
        let mut storage = "";
        let mut restricts = false;
        let mut has_type = false;
        let mut has_auto = false;
        loop {
            if self.attributes() {
                unsupported = Some(ALTERED);
            }
            let word = self.peek();
            // After a type, one of C23's keywords is more likely a name that older C declares, as
            // in `typedef int bool`.
            let is_declared_here =
                has_type && role(word).is_none() && self.ahead(1).kind != Kind::Word;
            let role = if is_declared_here {
                None
            } else {
                self.role(word)
            };
            let Some(role) = role else {
                named = match self.meaning(word) {
                    _ if has_type => break,
                    Some(Meaning::Type(ty)) => Some(ty.clone()),
                    None if self.is_unknown_type() => Some(CType::Opaque(EXTENDED)),
                    _ => break,
                };
                has_type = true;
                self.advance();
                continue;
            };
            self.advance();
            has_type |= matches!(
                role,
                Role::Arithmetic | Role::TypeOf | Role::Tagged | Role::Unsupported(_)
            );
            match role {
                Role::Arithmetic => words.push(word.trim_matches('_')),
                Role::Storage => storage = word,
                Role::ThreadLocal => {
                    storage = word;
                    unsupported = Some(THREAD_LOCAL);
                }
                Role::Restrict => restricts = true,
                Role::Volatile => {
                    unsupported = Some(VOLATILE);
                    if word == "_Atomic" && self.peek() == "(" {
                        has_type = true;
                        self.skip();
                    }
                }
                Role::Auto => has_auto = true,
                Role::Ignored | Role::Attribute => {}
                Role::TypeOf => named = Some(self.type_of()),
                Role::Tagged => named = Some(self.tagged(word)),
                Role::Unsupported(what) => {
                    unsupported = Some(CType::Opaque(what));
                    if word.ends_with("Int") && self.peek() == "(" {
                        self.skip();
                    }
                }
            }
        }
        if has_auto && !has_type {
            unsupported = Some(INFERRED);
        }
        let mut ty = unsupported
            .or(named)
            .unwrap_or_else(|| self.arithmetic(&words));
        if let CType::Pointer { is_restrict, .. } = &mut ty {
            *is_restrict |= restricts;
        }
        Specifiers { ty, storage }
    }

    pub(super) fn plain_char(&self) -> Scalar {
        if self.options.unsigned_char {
            Scalar::Unsigned(8)
        } else {
            Scalar::Signed(8)
        }
    }

    fn arithmetic(&self, words: &[&str]) -> CType {
        let has = |word| words.contains(&word);
        let widths = [("char", 8), ("short", 16), ("long", 64)];
        let bits = widths
            .into_iter()
            .find(|&(word, _)| has(word))
            .map_or(32, |(_, bits)| bits);
        CType::Number(match words {
            _ if has("double") && has("long") => return CType::Opaque("a long double"),
            ["double"] => Scalar::DOUBLE,
            ["float"] => Scalar::Float(32),
            ["Bool" | "bool"] => Scalar::Bool,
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
        let start = self.at;
        let mut is_altered = self.attributes() || self.options.short_enums;
        let has_attributes = self.at != start;
        let mut tag = None;
        if self.token().kind == Kind::Word {
            tag = Some(format!("{keyword} {}", self.advance().text));
        }
        if keyword == "struct" {
            return self.struct_type(tag, has_attributes);
        }
        if keyword == "union" {
            if self.peek() == "{" {
                self.members();
            }
            return OTHER_STRUCT;
        }
        let has_fixed_type = self.peek() == ":" && self.is_type_at(1);
        if has_fixed_type {
            is_altered = true;
            self.skip_to(&["{", ";"]);
        }
        if !self.eat("{") {
            return match tag.and_then(|tag| self.meaning(&tag)) {
                Some(Meaning::Type(ty)) if !has_fixed_type => ty.clone(),
                _ => CType::Opaque(EXTENDED),
            };
        }
        let ty = self.enumerators(if has_fixed_type {
            Enumerators::OfTheEnum
        } else {
            Enumerators::Int
        });
        let ty = if self.attributes() || is_altered {
            CType::Opaque("an enum of unknown size")
        } else {
            ty
        };
        if let Some(tag) = tag {
            self.define(&tag, Meaning::Type(ty.clone()));
        }
        ty
    }

    /// Steps over the body of a struct. Enums within it belong to the scope around it.
    pub(super) fn members(&mut self) {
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

    fn enumerators(&mut self, mut kind: Enumerators) -> CType {
        let mut names = Vec::new();
        let mut next = Some(0);
        let mut values = Vec::new();
        while self.token().kind == Kind::Word {
            let name = &self.advance().text;
            self.attributes();
            if self.eat("=") {
                next = self
                    .expression_before(&[",", "}"])
                    .and_then(|value| value.as_int());
            }
            let value = next.filter(|value| Scalar::INT.range().contains(value));
            if value != next {
                kind = Enumerators::OfTheEnum;
            }
            names.push(name);
            let meaning = match value {
                Some(value) => Meaning::Constant(value),
                None => Meaning::Opaque("an enumerator of unknown value"),
            };
            self.define(name, meaning);
            values.push(value);
            next = value.map(|value| value + 1);
            self.eat(",");
        }
        self.skip_to(&[]);
        self.eat("}");
        if kind == Enumerators::OfTheEnum {
            for name in names {
                self.define(
                    name,
                    Meaning::Opaque("an enumerator whose type may not be int"),
                );
            }
        }
        match values.into_iter().min().flatten() {
            Some(0..) => CType::Number(Scalar::Unsigned(32)),
            Some(_) => CType::Number(Scalar::INT),
            None => CType::Opaque("an enum of unknown size"),
        }
    }
}
