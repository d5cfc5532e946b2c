//! Testing a rule against its ops' own `eval`.

use terrace_ir::builtin::UnrealizedConversionCast;
use terrace_ir::prelude::*;

use super::condition::Condition;
use super::rule::{Bindings, Rule, Shape, Term, build_op};
use crate::analysis::Interval;

/// All values are tried where a choice of types has at most so many cases.
const EXHAUSTIVE_CASES: u128 = 1 << 13;
const MAX_CASES: u128 = 1 << 24;
/// An attribute variable takes the `i64`s below this that its op admits, which covers enums.
const ATTRIBUTE_VALUES: i64 = 32;

/// What [`Rule::check`] finds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The two sides agree in so many cases.
    Holds(usize),
    /// A counterexample.
    Refuted(String),
    /// Why the rule cannot be tested.
    Untested(String),
}

impl Rule {
    /// Tests that the right side gives what the left does, wherever that is defined.
    ///
    /// Each open type is tried as integers of 1, 3, 8, 32 and 64 bits, `index` and floats: with all
    /// values where those are few, and otherwise with the extremes, NaN and both zeros. A variable
    /// may be poison too.
    pub fn check(&self, context: &Context) -> Verdict {
        let attrs = |&(_, spec): &(_, &terrace_ir::definition::AttrSpec)| {
            (0..ATTRIBUTE_VALUES)
                .map(|value| value.to_attr())
                .filter(|&attr| spec.admits(attr))
                .collect::<Vec<_>>()
        };
        let attrs: Vec<Vec<Attr>> = self.attr_variables.iter().map(attrs).collect();
        let mut checker = Checker {
            rule: self,
            context,
            attr_choices: size(&attrs),
            cases: 0,
        };
        let mut terms = Vec::new();
        list_terms(&self.left, &mut terms);
        let outcome = for_each_choice(&attrs, |attrs| {
            let bindings = Bindings {
                attrs: attrs.iter().copied().map(Some).collect(),
                ..self.no_bindings()
            };
            checker.choose_types(&terms, bindings)
        });
        match outcome {
            Err(verdict) => verdict,
            Ok(()) if checker.cases == 0 => {
                Verdict::Untested("no numbers match it and meet its conditions".to_owned())
            }
            Ok(()) => Verdict::Holds(checker.cases),
        }
    }
}

/// Lists operands before their op.
fn list_terms<'a>(term: &'a Term, terms: &mut Vec<&'a Term>) {
    if let Shape::Op { operands, .. } = &term.shape {
        for operand in operands {
            list_terms(operand, terms);
        }
    }
    terms.push(term);
}

/// How many ways there are to pick one option from each of `choices`.
fn size<T>(choices: &[Vec<T>]) -> u128 {
    choices.iter().fold(1, |size, options| {
        size.saturating_mul(options.len() as u128)
    })
}

/// Visits each way to pick one option from each of `choices`.
fn for_each_choice<T: Clone>(
    choices: &[Vec<T>],
    mut visit: impl FnMut(&[T]) -> Result<(), Verdict>,
) -> Result<(), Verdict> {
    if size(choices) > MAX_CASES {
        return Err(Verdict::Untested("it has too many variables".to_owned()));
    }
    for mut number in 0..size(choices) as usize {
        let mut chosen = Vec::new();
        for options in choices {
            chosen.push(options[number % options.len()].clone());
            number /= options.len();
        }
        visit(&chosen)?;
    }
    Ok(())
}

struct Checker<'a> {
    rule: &'a Rule,
    context: &'a Context,
    attr_choices: u128,
    cases: usize,
}

/// A term with all but its variables' values chosen.
enum Instance {
    Variable(usize),
    Constant(Datum, Type),
    Op {
        kind: OpKind,
        attrs: Dictionary,
        ty: Type,
        operands: Vec<Instance>,
    },
}

impl Checker<'_> {
    fn choose_types(
        &mut self,
        terms: &[&Term],
        mut bindings: Bindings<usize>,
    ) -> Result<(), Verdict> {
        if !self.rule.complete_types(&mut bindings) {
            return Ok(());
        }
        let Some(open) = terms
            .iter()
            .find(|term| self.rule.type_of(term, &bindings).is_none())
        else {
            return self.try_values(bindings);
        };
        let mut types = [1, 3, 8, 32, 64].map(Type::int).to_vec();
        types.push(Type::index());
        types.extend([FloatKind::F16, FloatKind::F32, FloatKind::F64].map(Type::float));
        for ty in types {
            let mut bindings = bindings.clone();
            self.rule.bind_type(open, ty, &mut bindings);
            self.choose_types(terms, bindings)?;
        }
        Ok(())
    }

    /// Compares the two sides on sample values, with all types and attributes chosen.
    fn try_values(&mut self, mut bindings: Bindings<usize>) -> Result<(), Verdict> {
        let rule = self.rule;
        let Some(left) = self.instantiate(&rule.left, &bindings) else {
            return Ok(());
        };
        let Some(right) = self.instantiate(&rule.right, &bindings) else {
            return Ok(());
        };
        let slots = rule.variables.iter().map(|&(_, slot)| slot);
        let types: Vec<Type> = slots
            .filter_map(|slot| bindings.types[rule.typing.class(slot)])
            .collect();
        if self.verify(&left, &types).is_err() {
            return Ok(());
        }
        let legality = self.verify(&right, &types);

        // A variable is bound to its own position in each list of values.
        bindings.values = (0..types.len()).map(Some).collect();
        for_each_choice(&self.values_to_try(&types)?, |data| {
            let range = |variable: usize| data[variable].int().ok().map(Interval::from);
            if !rule.is_valid(&bindings, range) {
                return Ok(());
            }
            let difference = match &legality {
                Ok(()) => self.difference(&left, &right, data)?,
                Err(error) => Some(format!("the right side is illegal: {}", error.message())),
            };
            if let Some(difference) = difference {
                return Err(Verdict::Refuted(
                    self.describe(&bindings, &types, data) + &difference,
                ));
            }
            self.cases += 1;
            Ok(())
        })
    }

    /// The values of each variable, given their `types`.
    fn values_to_try(&self, types: &[Type]) -> Result<Vec<Vec<Datum>>, Verdict> {
        let bits: u32 = types
            .iter()
            .map(|&ty| self.context.width(ty).unwrap_or(64))
            .sum();
        let cases = self.attr_choices.saturating_mul(1 << bits.min(64));
        let coverage = if cases <= EXHAUSTIVE_CASES {
            Coverage::All
        } else {
            Coverage::Edges
        };
        let mut all = Vec::new();
        for ((name, _), &ty) in self.rule.variables.iter().zip(types) {
            let Some(mut values) = sample_values(self.context, ty, coverage) else {
                return Err(Verdict::Untested(format!("it takes values of '{ty}'")));
            };
            for number in self.rule.conditions.iter().flat_map(Condition::edge_values) {
                let edge = Datum::from_bits(number as u64, ty, self.context);
                let new = edge.filter(|edge| !values.contains(edge));
                values.extend(new);
            }
            if !name.starts_with('#') {
                values.push(Datum::Poison);
            }
            all.push(values);
        }
        Ok(all)
    }

    /// How `right` fails to stand for `left` on `data`, if it does.
    fn difference(
        &self,
        left: &Instance,
        right: &Instance,
        data: &[Datum],
    ) -> Result<Option<String>, Verdict> {
        Ok(
            match (self.evaluate(left, data)?, self.evaluate(right, data)?) {
                (Err(_), _) | (Ok(Datum::Poison), Ok(_)) => None,
                (Ok(wanted), Err(fault)) => {
                    Some(format!("the left side is {wanted}, but the right {fault}"))
                }
                (Ok(Datum::Object(_)), _) => {
                    return Err(Verdict::Untested("its results are not numbers".to_owned()));
                }
                (Ok(Datum::Float(wanted)), Ok(Datum::Float(found)))
                    if wanted.is_nan() && found.is_nan() =>
                {
                    None
                }
                (Ok(wanted), Ok(found)) if wanted == found => None,
                (Ok(wanted), Ok(found)) => Some(format!(
                    "the left side is {wanted}, but the right is {found}"
                )),
            },
        )
    }

    fn describe(&self, bindings: &Bindings<usize>, types: &[Type], data: &[Datum]) -> String {
        let attrs = self
            .rule
            .attr_variables
            .iter()
            .zip(bindings.attrs.iter().flatten());
        let attrs =
            attrs.map(|((name, spec), &attr)| format!("{name} = {}", spec.value_text(attr)));
        let values = self.rule.variables.iter().zip(types).zip(data);
        let all: Vec<String> = attrs
            .chain(values.map(|(((name, _), ty), datum)| format!("{name} = {datum} : {ty}")))
            .collect();
        if all.is_empty() {
            String::new()
        } else {
            format!("with {}, ", all.join(", "))
        }
    }

    fn instantiate(&self, term: &Term, bindings: &Bindings<usize>) -> Option<Instance> {
        let ty = self.rule.type_of(term, bindings)?;
        Some(match &term.shape {
            Shape::Variable { index, .. } => Instance::Variable(*index),
            Shape::Number(number) => {
                Instance::Constant(Datum::from_attr(number.at_type(ty)?, self.context)?, ty)
            }
            Shape::Op {
                kind,
                attrs,
                operands,
            } => {
                let operands = operands
                    .iter()
                    .map(|operand| self.instantiate(operand, bindings))
                    .collect::<Option<_>>()?;
                Instance::Op {
                    kind: *kind,
                    attrs: attrs.build(bindings)?,
                    ty,
                    operands,
                }
            }
        })
    }

    /// Asks the verifier, since an op may demand more of its types than its fields say.
    fn verify(&self, instance: &Instance, types: &[Type]) -> Result {
        let mut module = Ir::module(self.context, self.rule.location);
        let body = module.body().expect("a module has a body");
        instance.build(
            &mut Builder::new(&mut module, InsertPoint::End(body), self.rule.location),
            types,
        );
        module.verify()
    }

    /// The value, or what fault there is.
    fn evaluate(
        &self,
        instance: &Instance,
        data: &[Datum],
    ) -> Result<Result<Datum, Trap>, Verdict> {
        let (kind, attrs, ty, operands) = match instance {
            Instance::Variable(index) => return Ok(Ok(data[*index].clone())),
            Instance::Constant(datum, _) => return Ok(Ok(datum.clone())),
            Instance::Op {
                kind,
                attrs,
                ty,
                operands,
            } => (*kind, *attrs, [*ty], operands),
        };
        let mut inputs = Data::new();
        for operand in operands {
            match self.evaluate(operand, data)? {
                Ok(datum) => inputs.push(datum),
                fault => return Ok(fault),
            }
        }
        let results = EvalInputs::new(self.context, kind, attrs, &inputs, &ty).evaluate();
        let results =
            results.ok_or_else(|| Verdict::Untested(format!("'{}' has no eval", kind.name)))?;
        Ok(results.map(|mut results| results.swap_remove(0)))
    }
}

impl Instance {
    /// Builds its ops, with a cast from nothing in place of each variable and constant.
    fn build(&self, builder: &mut Builder<'_>, types: &[Type]) -> Value {
        let leaf_type = match self {
            Self::Variable(index) => types[*index],
            Self::Constant(_, ty) => *ty,
            Self::Op {
                kind,
                attrs,
                ty,
                operands,
            } => {
                let operands: Vec<Value> =
                    operands.iter().map(|it| it.build(builder, types)).collect();
                return build_op(builder, *kind, *attrs, &operands, *ty);
            }
        };
        build_op(
            builder,
            UnrealizedConversionCast::kind(),
            Dictionary::default(),
            &[],
            leaf_type,
        )
    }
}

/// Which values of a type are tried.
#[derive(Clone, Copy, PartialEq)]
enum Coverage {
    All,
    Edges,
}

/// Every value of a number type, or those at its edges.
fn sample_values(context: &Context, ty: Type, coverage: Coverage) -> Option<Vec<Datum>> {
    let width = context
        .width(ty)
        .filter(|width| (1..=Int::MAX_WIDTH).contains(width))?;
    let sign = 1_u64 << (width - 1);
    let bits: Vec<u64> = match ty.as_float() {
        _ if coverage == Coverage::All || width <= 3 => (0..1 << width).collect(),
        Some(kind) => {
            let [one, half, infinity, nan] =
                [1.0, 1.5, f64::INFINITY, f64::NAN].map(|it| Float::new(it, kind).bits());
            [0, one, half, 1, infinity - 1, infinity, nan]
                .into_iter()
                .flat_map(|bits| [bits, bits | sign])
                .collect()
        }
        None => vec![
            0,
            1,
            2,
            u64::MAX,
            u64::from(width) - 1,
            width.into(),
            sign - 1,
            sign,
            sign + 1,
        ],
    };
    bits.into_iter()
        .map(|bits| Datum::from_bits(bits, ty, context))
        .collect()
}
