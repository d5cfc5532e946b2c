//! Declarators, and the names that they bring into scope.

use std::collections::HashMap;

use super::specifiers::{ALTERED, Role, VOLATILE, role};
use super::{Meaning, Parser};
use crate::libm::Function;
use crate::tokens::Kind;
use crate::tree::{Expr, OrRefusal, Storage, Variable, VariableId};
use crate::types::{CType, Scalar};

/// Through typedefs, a type could nest without end.
const MAX_TYPE_DEPTH: usize = 32;
const TOO_DEEP: CType = CType::Opaque("of a type that nests deeper than the limit of 32");

pub(super) struct Declarator {
    /// The token of the name.
    pub(crate) name: Option<usize>,
    pub(crate) ty: CType,
    /// The scope of the parameters, if it declares a function.
    pub(crate) parameters: HashMap<String, Meaning>,
    /// The types of its result and parameters, if it declares a function of numbers.
    numbers: Option<Vec<Scalar>>,
    /// The type of its result, if it declares a function that returns a number.
    pub(crate) result: Option<Scalar>,
    /// Whether its first brackets hold `restrict`.
    is_restrict_array: bool,
}

/// What follows a `*`, or the `[` of a parameter.
#[derive(Clone, Copy, Default)]
struct Qualifiers {
    is_restrict: bool,
    is_volatile: bool,
    /// Whether an attribute may change its meaning.
    is_altered: bool,
}

/// One step from a declared name towards its specifiers.
enum Derivation {
    Pointer(Qualifiers),
    Array {
        is_restrict: bool,
        length: Option<Expr>,
    },
    Function(HashMap<String, Meaning>, Vec<CType>),
    Altered,
}

impl Parser<'_> {
    pub(super) fn declarator(&mut self, base: &CType) -> OrRefusal<Declarator> {
        let mut steps = Vec::new();
        let name = self.derivations(&mut steps)?;
        let is_restrict_array = matches!(
            steps.first(),
            Some(Derivation::Array {
                is_restrict: true,
                ..
            })
        );
        let mut ty = base.clone();
        let mut parameters = HashMap::new();
        let mut numbers = None;
        let mut result = None;
        for step in steps.into_iter().rev() {
            ty = match step {
                Derivation::Pointer(qualifiers) if qualifiers.is_volatile => VOLATILE,
                Derivation::Pointer(qualifiers) if qualifiers.is_altered => ALTERED,
                Derivation::Pointer(_) | Derivation::Array { .. }
                    if ty.depth() == MAX_TYPE_DEPTH =>
                {
                    TOO_DEEP
                }
                Derivation::Pointer(Qualifiers { is_restrict, .. }) => CType::Pointer {
                    to: ty.into(),
                    is_restrict,
                },
                Derivation::Array { length, .. } => CType::Array {
                    of: ty.into(),
                    length,
                },
                Derivation::Function(scope, types) => {
                    result = ty.as_number();
                    numbers = [ty].iter().chain(&types).map(CType::as_number).collect();
                    parameters = scope;
                    CType::Function
                }
                Derivation::Altered => ALTERED,
            };
        }
        Ok(Declarator {
            name,
            ty,
            parameters,
            numbers,
            result,
            is_restrict_array,
        })
    }

    /// Adds the steps, nearest to the name first, and returns the name.
    fn derivations(&mut self, steps: &mut Vec<Derivation>) -> OrRefusal<Option<usize>> {
        self.nested(|parser| {
            let mut is_altered = parser.attributes();
            if parser.eat("*") {
                let qualifiers = parser.qualifiers();
                let name = parser.derivations(steps)?;
                steps.push(Derivation::Pointer(qualifiers));
                if is_altered {
                    steps.push(Derivation::Altered);
                }
                return Ok(name);
            }
            let mut name = None;
            if parser.token().kind == Kind::Word {
                name = Some(parser.at);
                parser.advance();
            } else if parser.peek() == "("
                && parser.ahead(1).spelling() != ")"
                && !parser.is_type_at(1)
            {
                parser.advance();
                name = parser.derivations(steps)?;
                parser.expect(")")?;
            }
            loop {
                parser.deepen()?;
                is_altered |= parser.attributes();
                if parser.eat("[") {
                    let Qualifiers {
                        is_restrict,
                        is_volatile,
                        ..
                    } = parser.qualifiers();
                    is_altered |= is_volatile;
                    steps.push(Derivation::Array {
                        is_restrict,
                        length: parser.expression_before(&["]"]),
                    });
                    parser.expect("]")?;
                } else if parser.eat("(") {
                    steps.push(parser.parameters()?);
                } else {
                    if is_altered {
                        steps.push(Derivation::Altered);
                    }
                    return Ok(name);
                }
            }
        })
    }

    fn qualifiers(&mut self) -> Qualifiers {
        let mut found = Qualifiers::default();
        loop {
            found.is_altered |= self.attributes();
            match role(self.peek()) {
                Some(Role::Restrict) => found.is_restrict = true,
                Some(Role::Volatile) => found.is_volatile = true,
                Some(Role::Ignored | Role::Storage) => {}
                _ => return found,
            }
            self.advance();
        }
    }

    fn parameters(&mut self) -> OrRefusal<Derivation> {
        self.scoped(|parser| {
            let mut types = Vec::new();
            loop {
                let specifiers = parser.specifiers();
                let declarator = parser.declarator(&specifiers.ty)?;
                types.push(declarator.ty.clone());
                parser.declare_parameter(declarator, specifiers.storage);
                parser.skip_unknown_parameter();
                if !parser.eat(",") {
                    parser.expect(")")?;
                    let scope = parser
                        .scopes
                        .last_mut()
                        .map(std::mem::take)
                        .unwrap_or_default();
                    return Ok(Derivation::Function(scope, types));
                }
            }
        })
    }

    /// Steps over what is left of a parameter that is not understood. Any word of it may be its
    /// name.
    fn skip_unknown_parameter(&mut self) {
        let start = self.at;
        self.skip_to(&[","]);
        let what = "declared in a way that only the system compiler knows";
        for token in &self.tokens[start..self.at] {
            if token.kind == Kind::Word {
                self.define(&token.text, Meaning::Opaque(what));
            }
        }
    }

    pub(super) fn declare_parameter(&mut self, mut declarator: Declarator, storage: &str) {
        declarator.ty = match declarator.ty {
            CType::Array { of, .. } => CType::Pointer {
                to: of,
                is_restrict: declarator.is_restrict_array,
            },
            CType::Function => CType::Opaque("a pointer to a function"),
            other => other,
        };
        if let Some(id) = self.declare(&declarator, storage) {
            self.variables[id].storage = Storage::Parameter;
        }
    }

    /// Brings the name into scope, just before any initialiser. Returns it if it is a variable.
    pub(super) fn declare(&mut self, declarator: &Declarator, storage: &str) -> Option<VariableId> {
        let at = declarator.name?;
        let ty = declarator.ty.clone();
        let name = &self.tokens[at].text;

        let has_linkage =
            self.scopes.len() == 1 || storage == "extern" || matches!(ty, CType::Function);
        let meaning = match ty {
            _ if storage == "typedef" => {
                self.note_alignment_of_typedef(at);
                Meaning::Type(ty)
            }
            _ if has_linkage && let Some(what) = self.special_symbols.get(name) => {
                Meaning::Opaque(what)
            }
            CType::Function => self.function_meaning(name, declarator, storage),
            // An attribute of an earlier declaration still holds.
            _ if has_linkage && self.is_altered_symbol(name) => Meaning::Opaque(
                "declared earlier with a type or an attribute that a region cannot have",
            ),
            _ => {
                let is_automatic = self.scopes.len() > 1 && matches!(storage, "" | "register");
                self.variables.push(Variable {
                    name: name.clone(),
                    ty,
                    storage: if is_automatic {
                        Storage::Automatic
                    } else {
                        Storage::Static
                    },
                    is_register: storage == "register",
                    is_initialized: self.peek() == "=",
                    at,
                    entries: None,
                });
                self.define(name, Meaning::Variable(self.variables.len() - 1));
                return Some(self.variables.len() - 1);
            }
        };
        self.define(name, meaning);
        None
    }

    /// What `name` means once it is declared as a function. It may be the C library's only if this
    /// declaration agrees with the library's and defines nothing.
    fn function_meaning(&self, name: &str, declarator: &Declarator, storage: &str) -> Meaning {
        if let Some(&Meaning::Opaque(what)) = self.meaning(name) {
            return Meaning::Opaque(what);
        }
        let is_own = storage == "static" || self.peek() == "{" && storage != "extern";
        let is_unlike = |known: Function| {
            declarator.numbers != Some([vec![known.result], known.parameters].concat())
        };
        if is_own || Function::named(name).is_some_and(is_unlike) {
            Meaning::Opaque("a function")
        } else {
            Meaning::External
        }
    }

    fn is_altered_symbol(&self, name: &str) -> bool {
        match self.scopes[0].get(name) {
            Some(&Meaning::Variable(id)) => self.variables[id].ty.shape().is_err(),
            other => matches!(other, Some(Meaning::Opaque(_))),
        }
    }

    pub(super) fn type_name(&mut self) -> OrRefusal<CType> {
        let base = self.specifiers().ty;
        Ok(self.declarator(&base)?.ty)
    }

    /// Moves up to one of `ends`, and returns the expression before it if a region could hold that.
    pub(super) fn expression_before(&mut self, ends: &[&str]) -> Option<Expr> {
        let start = self.at;
        let expr = self.assignment().ok();
        let is_whole = ends.contains(&self.peek());
        self.at = start;
        self.skip_to(ends);
        if is_whole { expr } else { None }
    }
}
