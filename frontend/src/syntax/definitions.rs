//! Forward substitution of the integers that are defined before a region and never change.
//!
//! ```text
//! int k = n / 2; ... a[i + k]   =>   a[i + n / 2]
//! ```
//!
//! The loop optimiser then knows how `k` relates to the bounds.

use std::ops::Range;

use super::{Meaning, Parser};
use crate::tokens::{Kind, Token};
use crate::tree::{Expr, Storage, Uses, VariableId};

/// The most nodes of a definition, with those that it uses written out.
const MAX_NODES: usize = 32;
/// These words, without their underscores, can change a variable or give it away as an lvalue with
/// no operator beside its name.
const HIDDEN_USES: &[&str] = &["asm", "Generic", "builtin_choose_expr", "real", "imag"];

fn hides_uses(token: &Token) -> bool {
    let word = token.spelling();
    let is_reserved = word.starts_with('_') || word == "asm";
    is_reserved && HIDDEN_USES.contains(&word.trim_matches('_'))
}

impl Parser<'_> {
    /// Steps over the initialiser of a variable outside the regions, and notes it if it can stand
    /// for the variable. `specifiers` are the tokens before the declaration's first name.
    pub(super) fn outer_initializer(&mut self, variable: VariableId, specifiers: Range<usize>) {
        let is_const = self.has_word(specifiers.clone(), "const");
        let is_own = self.has_word(specifiers, "static")
            || self.variables[variable].storage != Storage::Static;
        if is_const && is_own {
            self.note_entries(variable);
        }
        let declared = &self.variables[variable];
        let ty = declared.ty.as_number().filter(|ty| !ty.is_float());
        // Any other caller would have to know which variables are left as arguments.
        let is_fixed = self.options.embedded
            && (is_const && is_own && declared.storage == Storage::Static
                || self.never_changes(variable));
        let Some(ty) = ty.filter(|_| is_fixed) else {
            return self.skip_to(&[",", ";"]);
        };
        let Some(value) = self.expression_before(&[",", ";"]) else {
            return;
        };
        let sources = Uses::of_exprs([&value]).all;
        let is_fixed_too = |&source: &VariableId| source != variable && self.never_changes(source);
        if value.is_harmless()
            && !value.ty.is_float()
            && !value.has_effects()
            && value.size() <= MAX_NODES
            && sources.iter().all(is_fixed_too)
        {
            self.definitions.insert(variable, value.converted(ty));
        }
    }

    /// What can stand for `variable` at the token `at`.
    pub(super) fn definition(&self, variable: VariableId, at: usize) -> Option<Expr> {
        let mut value = self.definitions.get(&variable)?.clone();
        let is_in_scope = |&source: &VariableId| {
            let meaning = self.meaning(&self.variables[source].name);
            matches!(meaning, Some(&Meaning::Variable(found)) if found == source)
        };
        if !Uses::of_exprs([&value]).all.iter().all(is_in_scope) {
            return None;
        }
        value.move_to(at);
        Some(value)
    }

    /// Whether the variable is the function's own, and nothing there assigns to its name or takes
    /// its address.
    fn never_changes(&self, variable: VariableId) -> bool {
        let variable = &self.variables[variable];
        if variable.storage == Storage::Static {
            return false;
        }
        self.function_body.clone().all(|at| {
            let token = &self.tokens[at];
            match token.kind {
                // A clause of OpenMP may make a private copy.
                Kind::Pragma => !token.text.starts_with("omp") && !token.text.starts_with("acc"),
                _ if hides_uses(token) => false,
                _ => {
                    at == variable.at
                        || token.spelling() != variable.name
                        || self.is_only_read_at(at)
                }
            }
        })
    }

    /// Whether the variable is static, or the function may take its address.
    pub(super) fn is_exposed(&self, variable: VariableId) -> bool {
        let variable = &self.variables[variable];
        let takes_address = |at: usize| {
            let mut earlier = self.tokens[..at].iter().rev().map(|token| token.spelling());
            self.tokens[at].spelling() == variable.name
                && self.tokens[at + 1].spelling() != "["
                && earlier.find(|&word| word != "(") == Some("&")
        };
        let may_expose = |at: usize| takes_address(at) || hides_uses(&self.tokens[at]);
        variable.storage == Storage::Static || self.function_body.clone().any(may_expose)
    }

    /// Whether the operators next to the name at `at` only read it.
    fn is_only_read_at(&self, at: usize) -> bool {
        let mut earlier = self.tokens[..at].iter().rev().map(|token| token.spelling());
        let mut later = self.tokens[at + 1..].iter().map(|token| token.spelling());
        let before = earlier
            .find(|&word| word != "(" && word != "__extension__")
            .unwrap_or_default();
        let after = later.find(|&word| word != ")").unwrap_or_default();
        let assigns = after.ends_with('=') && !matches!(after, "==" | "!=" | "<=" | ">=");
        !assigns && !matches!(before, "&" | "++" | "--") && !matches!(after, "++" | "--")
    }
}
