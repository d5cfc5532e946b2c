//! Attributes of declarations. One that is not known to be harmless may change what a name or a
//! type means.

use std::ops::Range;

use super::Parser;
use super::pragmas::Effect;
use super::specifiers::{Role, role};
use crate::tokens::Kind;

/// The attributes that change neither a value, nor a size, nor which names share memory.
const HARMLESS: &str = "access aligned alloc_align alloc_size always_inline annotate artificial assume_aligned cold \
                        common const deprecated externally_visible fallthrough flatten format gnu_inline hot leaf \
                        malloc maybe_unused no_instrument_function no_reorder noclone nocommon nodebug nodiscard \
                        noescape noinit noinline noipa nonnull nonstring noreturn nothrow persistent pure retain \
                        returns_nonnull section simd uninitialized unused used visibility warn_unused_result weak";

/// The attributes of a function that say how its body is compiled, other than `optimize`.
const CODE_GENERATION: &[&str] = &[
    "target",
    "target_clones",
    "target_version",
    "cpu_specific",
    "naked",
    "interrupt",
    "no_caller_saved_registers",
];

impl Parser<'_> {
    /// Steps over attributes, and says whether one of them may change what a type or a name means.
    pub(super) fn attributes(&mut self) -> bool {
        let mut alters = false;
        while let Some(specifier) = self.attribute_specifier() {
            let is_harmless = |at: usize| {
                let name = self.tokens[at].spelling().trim_matches('_');
                HARMLESS.split_whitespace().any(|harmless| harmless == name)
            };
            // The label of `asm` may give two names one symbol.
            alters |= self.tokens[specifier.start].spelling().trim_matches('_') == "asm";
            alters |= !self.attribute_names(specifier).into_iter().all(is_harmless);
        }
        alters
    }

    /// Steps over one `__attribute__((...))`, `[[...]]`, `_Alignas(...)` or `asm(...)`, and returns
    /// its tokens.
    fn attribute_specifier(&mut self) -> Option<Range<usize>> {
        let start = self.at;
        match (self.peek(), self.ahead(1).spelling()) {
            (word, "(") if self.role(word) == Some(Role::Attribute) => self.at += 1,
            ("[", "[") => {}
            _ => return None,
        }
        self.skip();
        Some(start..self.at)
    }

    /// The tokens that name the attributes of a specifier, without their arguments and name spaces.
    fn attribute_names(&self, specifier: Range<usize>) -> Vec<usize> {
        let first = self.tokens[specifier.start].spelling();
        if first != "[" && first.trim_matches('_') != "attribute" {
            return Vec::new();
        }
        let mut names = Vec::new();
        let mut depth = 0;
        for at in specifier {
            match self.tokens[at].spelling() {
                "(" | "[" => depth += 1,
                ")" | "]" => depth -= 1,
                _ if depth == 2
                    && self.tokens[at].kind == Kind::Word
                    && self.tokens[at + 1].spelling() != ":" =>
                {
                    names.push(at);
                }
                _ => {}
            }
        }
        names
    }

    /// What the attributes among `declaration`, which declares a function, mean for the regions in
    /// its body.
    pub(super) fn effect_of_attributes(&mut self, declaration: Range<usize>) -> Effect {
        let resume = std::mem::replace(&mut self.at, declaration.start);
        let mut effect = Effect::None;
        while self.at < declaration.end {
            let starts_attribute = self.peek() == "[" || role(self.peek()) == Some(Role::Attribute);
            if starts_attribute && let Some(specifier) = self.attribute_specifier() {
                for at in self.attribute_names(specifier) {
                    effect = effect.max(self.effect_of_attribute(at));
                }
            } else {
                self.at += 1;
            }
        }
        self.at = resume;
        effect
    }

    fn effect_of_attribute(&self, at: usize) -> Effect {
        let name = self.tokens[at].spelling().trim_matches('_');
        let arguments = self.tokens[at + 1..]
            .iter()
            .take_while(|token| token.spelling() != ")");
        let is_understood = match name {
            "optimize" => arguments
                .clone()
                .all(|token| super::pragmas::only_tunes(&token.text)),
            _ if CODE_GENERATION.contains(&name) => false,
            _ => return Effect::None,
        };
        if is_understood {
            return Effect::ExactFloats;
        }
        Effect::Obstacle(format!(
            "its function has the attribute '{name}', which Terrace does not follow"
        ))
    }
}
