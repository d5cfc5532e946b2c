//! A rule as data.

use smallvec::{SmallVec, smallvec};
use terrace_ir::definition::AttrSpec;
use terrace_ir::prelude::*;

use super::AttrFunction;
use super::condition::Condition;
use super::types::{Slot, Typing};
use crate::analysis::Interval;

/// `name: left => right if conditions`.
pub struct Rule {
    pub(super) name: String,
    pub(super) location: Location,
    pub(crate) left: Term,
    pub(crate) right: Term,
    pub(super) conditions: Vec<Condition>,
    pub(super) variables: Vec<(String, Slot)>,
    pub(super) attr_variables: Vec<(String, &'static AttrSpec)>,
    pub(super) typing: Typing,
}

/// One side of a rule, or a part of one.
pub(crate) struct Term {
    pub(super) slot: Slot,
    pub(crate) shape: Shape,
}

pub(crate) enum Shape {
    Variable {
        index: usize,
        is_constant: bool,
    },
    Number(Number),
    Op {
        kind: OpKind,
        attrs: Attributes,
        operands: Vec<Term>,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Number {
    Int(i128),
    Float(f64),
}

pub(crate) struct Attributes(pub(super) Vec<(&'static AttrSpec, AttrTerm)>);

pub(super) enum AttrTerm {
    Literal(Attr),
    Variable(usize),
    Call(AttrFunction, Vec<AttrTerm>),
}

/// What the variables of a rule stand for. `V` names a value.
#[derive(Clone)]
pub(crate) struct Bindings<V> {
    pub(crate) values: SmallVec<[Option<V>; 4]>,
    pub(super) attrs: SmallVec<[Option<Attr>; 2]>,
    pub(super) types: SmallVec<[Option<Type>; 8]>,
}

impl Rule {
    /// Its name, which remarks give.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it is written.
    pub fn location(&self) -> Location {
        self.location
    }

    pub(crate) fn no_bindings<V: Copy>(&self) -> Bindings<V> {
        Bindings {
            values: smallvec![None; self.variables.len()],
            attrs: smallvec![None; self.attr_variables.len()],
            types: self.typing.given(),
        }
    }

    /// Says that `term` has the type `ty`, and whether it can.
    pub(crate) fn bind_type<V>(&self, term: &Term, ty: Type, bindings: &mut Bindings<V>) -> bool {
        *bindings.types[self.typing.class(term.slot)].get_or_insert(ty) == ty
    }

    pub(crate) fn type_of<V>(&self, term: &Term, bindings: &Bindings<V>) -> Option<Type> {
        bindings.types[self.typing.class(term.slot)]
    }

    /// Works out the types of the right side once the left has matched, and says whether they are
    /// legal.
    pub(crate) fn complete_types<V>(&self, bindings: &mut Bindings<V>) -> bool {
        self.typing.complete(&mut bindings.types)
    }

    /// Whether the conditions hold for all values in the variables' ranges.
    pub(crate) fn applies<V: Copy>(
        &self,
        bindings: &Bindings<V>,
        range: impl Fn(V) -> Option<Interval>,
    ) -> bool {
        all_hold(self.conditions.iter(), bindings, range)
    }

    /// Whether those conditions hold that the rule needs in order to be right.
    pub(super) fn is_valid<V: Copy>(
        &self,
        bindings: &Bindings<V>,
        range: impl Fn(V) -> Option<Interval>,
    ) -> bool {
        let is_needed = |condition: &&Condition| !matches!(condition, Condition::NotKnown(_));
        all_hold(self.conditions.iter().filter(is_needed), bindings, range)
    }
}

fn all_hold<'a, V: Copy>(
    mut conditions: impl Iterator<Item = &'a Condition>,
    bindings: &Bindings<V>,
    range: impl Fn(V) -> Option<Interval>,
) -> bool {
    let range = |variable: usize| range(bindings.values[variable]?);
    conditions.all(|condition| condition.holds(&bindings.attrs, &range) == Some(true))
}

impl Number {
    /// The constant of type `ty`. An integer wraps.
    pub(crate) fn at_type(self, ty: Type) -> Option<Attr> {
        match self {
            Self::Int(value) if ty.is_signless_or_index() => {
                (ty.width() <= Some(64)).then(|| Attr::int(value, ty))
            }
            Self::Int(value) => Some(Float::from_int(value, ty.as_float()?).to_attr()),
            Self::Float(value) => Some(Float::new(value, ty.as_float()?).to_attr()),
        }
    }
}

impl AttrTerm {
    pub(super) fn value(&self, variables: &[Option<Attr>]) -> Option<Attr> {
        match self {
            Self::Literal(attr) => Some(*attr),
            Self::Variable(index) => variables[*index],
            Self::Call(function, inputs) => function(
                &inputs
                    .iter()
                    .map(|input| input.value(variables))
                    .collect::<Option<SmallVec<[Attr; 2]>>>()?,
            ),
        }
    }
}

impl Attributes {
    /// Whether an op has these attributes and no other, which might change its meaning.
    pub(crate) fn bind<V>(&self, found: Dictionary, bindings: &mut Bindings<V>) -> bool {
        let is_named =
            |(name, _): &(Name, Attr)| self.0.iter().any(|(spec, _)| spec.name == name.as_str());
        found.entries().iter().all(is_named)
            && self.0.iter().all(|(spec, term)| {
                match (found.get(spec.name).or(spec.default), term) {
                    (Some(attr), &AttrTerm::Variable(index)) => {
                        *bindings.attrs[index].get_or_insert(attr) == attr
                    }
                    (attr, term) => attr.is_some() && attr == term.value(&bindings.attrs),
                }
            })
    }

    pub(crate) fn build<V>(&self, bindings: &Bindings<V>) -> Option<Dictionary> {
        let mut entries = SmallVec::<[(Name, Attr); 2]>::new();
        for (spec, term) in &self.0 {
            let attr = term
                .value(&bindings.attrs)
                .filter(|&attr| spec.admits(attr))?;
            if spec.default != Some(attr) {
                entries.push((Name::new(spec.name), attr));
            }
        }
        Some(entries.into_iter().collect())
    }
}

/// Builds an op that has one result, and one operand in each field.
pub(crate) fn build_op(
    builder: &mut Builder<'_>,
    kind: OpKind,
    attrs: Dictionary,
    operands: &[Value],
    ty: Type,
) -> Value {
    let mut state = OpState::new(kind, builder.current_location());
    for &operand in operands {
        state.add_operands(&[operand]);
    }
    state.attrs.extend_from_slice(attrs.entries());
    state.result_types.push(ty);
    let op = builder.insert(state);
    builder.results(op)[0]
}
