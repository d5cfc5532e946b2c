//! Constraints as a graph, and matching against them.

use std::collections::HashMap;

use terrace_ir::{Attr, AttrKind, FloatKind, Parametric, TypeKind, with_stack};

/// The position of a constraint among those of its definition.
pub(super) type Variable = usize;

/// Alternatives within alternatives can take exponential time, so one check may try only this many
/// constraints.
const MAX_STEPS: usize = 100_000;

pub(super) enum Rule {
    Is(Attr),
    AnyOf(Vec<Variable>),
    AllOf(Vec<Variable>),
    /// A name with its sigil, and perhaps a constraint for each parameter.
    Base(String, Option<Vec<Variable>>),
}

/// Why a type or attribute does not satisfy a constraint.
#[derive(Debug, thiserror::Error)]
pub(super) enum Mismatch {
    #[error("the constraints take more than {MAX_STEPS} steps to check")]
    OutOfSteps,
    #[error("expected '{expected}', but got '{found}'")]
    Value { expected: Attr, found: Attr },
    #[error("expected '{expected}', but got '{found}'")]
    Base { expected: String, found: Attr },
    #[error("'{found}' fits none of the {alternatives} alternatives")]
    NoAlternative { found: Attr, alternatives: usize },
}

/// The check of one op, type or attribute.
pub(super) struct Matcher<'a> {
    rules: &'a [Rule],
    bound: HashMap<Variable, Attr>,
    steps: usize,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(rules: &'a [Rule]) -> Self {
        Self {
            rules,
            bound: HashMap::new(),
            steps: 0,
        }
    }

    /// Binds `variable` to `attr`, or says why it cannot be that.
    pub(super) fn check(&mut self, variable: Variable, attr: Attr) -> Result<(), Mismatch> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return Err(Mismatch::OutOfSteps);
        }
        if let Some(&expected) = self.bound.get(&variable) {
            return check_equal(expected, attr);
        }
        match &self.rules[variable] {
            Rule::Is(expected) => check_equal(*expected, attr)?,
            Rule::AnyOf(alternatives) => self.check_alternatives(alternatives, attr)?,
            Rule::AllOf(all) => {
                for &inner in all {
                    with_stack(|| self.check(inner, attr))?;
                }
            }
            Rule::Base(name, constraints) => {
                if base_name(attr).as_ref() != Some(name) {
                    return Err(Mismatch::Base {
                        expected: name.clone(),
                        found: attr,
                    });
                }
                if let Some(constraints) = constraints
                    && let Some(parametric) = parametric(attr)
                {
                    for (&inner, &parameter) in constraints.iter().zip(&parametric.parameters) {
                        with_stack(|| self.check(inner, parameter))?;
                    }
                }
            }
        }
        self.bound.insert(variable, attr);
        Ok(())
    }

    fn check_alternatives(
        &mut self,
        alternatives: &[Variable],
        attr: Attr,
    ) -> Result<(), Mismatch> {
        for &alternative in alternatives {
            let before = self.bound.clone();
            let outcome = with_stack(|| self.check(alternative, attr));
            if outcome.is_ok() || self.steps > MAX_STEPS {
                return outcome;
            }
            self.bound = before;
            // The reason why the only alternative fails says more than that it does.
            if alternatives.len() == 1 {
                return outcome;
            }
        }
        Err(Mismatch::NoAlternative {
            found: attr,
            alternatives: alternatives.len(),
        })
    }
}

fn check_equal(expected: Attr, found: Attr) -> Result<(), Mismatch> {
    if expected != found {
        return Err(Mismatch::Value { expected, found });
    }
    Ok(())
}

fn parametric(attr: Attr) -> Option<&'static Parametric> {
    match attr.kind() {
        AttrKind::Dialect(parametric) => Some(parametric),
        AttrKind::Type(ty) if let TypeKind::Dialect(parametric) = ty.kind() => Some(parametric),
        _ => None,
    }
}

type Test = fn(&AttrKind) -> bool;

macro_rules! of_type {
    ($kind:pat) => {
        |attr| matches!(attr, AttrKind::Type(ty) if matches!(ty.kind(), $kind))
    };
}

/// The names that MLIR gives its built-in kinds of type and attribute.
pub(super) const BUILTIN_BASES: [(&str, Test); 26] = [
    ("!builtin.integer", of_type!(TypeKind::Int(..))),
    ("!builtin.index", of_type!(TypeKind::Index)),
    ("!builtin.bf16", of_type!(TypeKind::Float(FloatKind::BF16))),
    ("!builtin.f16", of_type!(TypeKind::Float(FloatKind::F16))),
    ("!builtin.f32", of_type!(TypeKind::Float(FloatKind::F32))),
    ("!builtin.f64", of_type!(TypeKind::Float(FloatKind::F64))),
    ("!builtin.none", of_type!(TypeKind::None)),
    ("!builtin.function", of_type!(TypeKind::Function(_))),
    ("!builtin.vector", of_type!(TypeKind::Vector(_))),
    ("!builtin.tensor", of_type!(TypeKind::Tensor(_))),
    ("!builtin.memref", of_type!(TypeKind::MemRef(_))),
    (
        "!builtin.unranked_memref",
        of_type!(TypeKind::UnrankedMemRef(..)),
    ),
    ("!builtin.complex", of_type!(TypeKind::Complex(_))),
    ("!builtin.tuple", of_type!(TypeKind::Tuple(_))),
    ("#builtin.unit", |attr| matches!(attr, AttrKind::Unit)),
    ("#builtin.integer", |attr| matches!(attr, AttrKind::Int(..))),
    ("#builtin.float", |attr| matches!(attr, AttrKind::Float(_))),
    ("#builtin.string", |attr| {
        matches!(attr, AttrKind::String(_))
    }),
    ("#builtin.array", |attr| matches!(attr, AttrKind::Array(_))),
    ("#builtin.dictionary", |attr| {
        matches!(attr, AttrKind::Dictionary(_))
    }),
    ("#builtin.symbol_ref", |attr| {
        matches!(attr, AttrKind::Symbol(_))
    }),
    ("#builtin.affine_map", |attr| {
        matches!(attr, AttrKind::AffineMap(_))
    }),
    ("#builtin.integer_set", |attr| {
        matches!(attr, AttrKind::IntegerSet(_))
    }),
    ("#builtin.dense_int_or_fp_elements", |attr| {
        matches!(attr, AttrKind::Dense(_))
    }),
    ("#builtin.dense_array", |attr| {
        matches!(attr, AttrKind::DenseArray(_))
    }),
    ("#builtin.strided_layout", |attr| {
        matches!(attr, AttrKind::Strided(_))
    }),
];

fn base_name(attr: Attr) -> Option<String> {
    if let Some(parametric) = parametric(attr) {
        let sigil = if matches!(attr.kind(), AttrKind::Type(_)) {
            '!'
        } else {
            '#'
        };
        return Some(format!("{sigil}{}", parametric.def.name));
    }
    let &(name, _) = BUILTIN_BASES.iter().find(|(_, test)| test(attr.kind()))?;
    Some(name.to_owned())
}
