//! Index arithmetic as sums of products. Wrapping integers form a ring, so any regrouping gives the same value.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use terrace_dialects::arith::{self, AddI, MulI, ShLI, SubI};
use terrace_ir::prelude::*;

/// A value whose polynomial would be larger than this is left whole.
const MAX_TERMS: usize = 16;
const MAX_DEGREE: usize = 6;

/// The factors of a term, in order. The constant term has none.
pub(super) type Factors = SmallVec<[Value; 2]>;

/// The coefficient of each term; none is zero.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Polynomial(BTreeMap<Factors, i64>);

impl Polynomial {
    pub(super) fn constant(value: i64) -> Self {
        Self::from_iter([(Factors::new(), value)])
    }

    pub(super) fn variable(value: Value) -> Self {
        Self::from_iter([(smallvec![value], 1)])
    }

    pub(super) fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn constant_term(&self) -> i64 {
        self.0.get(&[][..]).copied().unwrap_or(0)
    }

    pub(super) fn terms(&self) -> impl Iterator<Item = (Factors, i64)> {
        self.0
            .iter()
            .map(|(factors, &coefficient)| (factors.clone(), coefficient))
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = Value> {
        self.0.keys().flatten().copied()
    }

    pub(super) fn plus(&self, other: &Self) -> Self {
        self.terms().chain(other.terms()).collect()
    }

    pub(super) fn minus(&self, other: &Self) -> Self {
        self.plus(&other.times(&Self::constant(-1)))
    }

    pub(super) fn times(&self, other: &Self) -> Self {
        let pairs = self
            .0
            .iter()
            .flat_map(|left| other.0.iter().map(move |right| (left, right)));
        pairs
            .map(|((left, a), (right, b))| {
                (
                    left.iter().chain(right).copied().collect(),
                    a.wrapping_mul(*b),
                )
            })
            .collect()
    }

    /// The terms that `select` accepts, and the others.
    pub(super) fn split(&self, select: impl Fn(&[Value]) -> bool) -> (Self, Self) {
        let (selected, others) = self.terms().partition(|(factors, _)| select(factors));
        (Self(selected), Self(others))
    }

    /// The polynomial with `replacement(variable)`, where that is something, in place of each variable.
    pub(super) fn substitute(&self, replacement: impl Fn(Value) -> Option<Self>) -> Self {
        let factor =
            |&variable: &Value| replacement(variable).unwrap_or_else(|| Self::variable(variable));
        let term = |(factors, &coefficient): (&Factors, &i64)| {
            factors
                .iter()
                .map(factor)
                .fold(Self::constant(coefficient), |product, factor| {
                    product.times(&factor)
                })
        };
        self.0
            .iter()
            .map(term)
            .fold(Self::default(), |sum, term| sum.plus(&term))
    }

    /// Builds its value. Factors of a lower `level` are multiplied first, and a common coefficient last, where an
    /// addressing mode can take it.
    pub(super) fn build(
        &self,
        builder: &mut Builder<'_>,
        level: &dyn Fn(&Ir, Value) -> usize,
    ) -> Value {
        let divides_all = |scale: &i64| self.0.values().all(|coefficient| coefficient % scale == 0);
        let is_constant = self.variables().next().is_none();
        let scale = [8, 4, 2]
            .into_iter()
            .find(divides_all)
            .filter(|_| self.0.len() > 1 && !is_constant)
            .unwrap_or(1);
        let mut sum = None;
        for (mut factors, coefficient) in self.terms() {
            factors.sort_by_key(|&factor| level(builder, factor));
            let term = build_product(builder, &factors, coefficient / scale);
            sum = Some(sum.map_or(term, |sum| AddI::build(builder, sum, term)));
        }
        build_product(
            builder,
            sum.as_slice(),
            if sum.is_some() { scale } else { 0 },
        )
    }
}

fn build_product(builder: &mut Builder<'_>, factors: &[Value], coefficient: i64) -> Value {
    let Some((&first, rest)) = factors.split_first() else {
        return arith::index(builder, coefficient);
    };
    let coefficient = (coefficient != 1).then(|| arith::index(builder, coefficient));
    coefficient
        .iter()
        .chain(rest)
        .fold(first, |product, &factor| {
            MulI::build(builder, product, factor)
        })
}

impl FromIterator<(Factors, i64)> for Polynomial {
    fn from_iter<T: IntoIterator<Item = (Factors, i64)>>(terms: T) -> Self {
        let mut sum = BTreeMap::<Factors, i64>::new();
        for (mut factors, coefficient) in terms {
            factors.sort_unstable();
            let total = sum.entry(factors).or_default();
            *total = total.wrapping_add(coefficient);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Self(sum)
    }
}

/// The polynomials of the `index` values of a function.
#[derive(Default)]
pub(super) struct Polynomials(FxHashMap<Value, Polynomial>);

impl Polynomials {
    /// Works out the result of `op`, which has to be visited after the ops that it depends on.
    pub(super) fn visit(&mut self, ir: &Ir, op: Op) {
        if let &[result] = ir.results(op)
            && ir.ty(result).is_index()
            && let Some(polynomial) = ir
                .constant_int(result)
                .map(Polynomial::constant)
                .or_else(|| self.combine(ir, op))
            && polynomial.0.len() <= MAX_TERMS
            && polynomial
                .0
                .keys()
                .all(|factors| factors.len() <= MAX_DEGREE)
        {
            self.0.insert(result, polynomial);
        }
    }

    pub(super) fn of(&self, value: Value) -> Polynomial {
        self.0
            .get(&value)
            .cloned()
            .unwrap_or_else(|| Polynomial::variable(value))
    }

    fn combine(&self, ir: &Ir, op: Op) -> Option<Polynomial> {
        let &[lhs, rhs] = ir.operands(op) else {
            return None;
        };
        if ir.is::<AddI>(op) {
            Some(self.of(lhs).plus(&self.of(rhs)))
        } else if ir.is::<SubI>(op) {
            Some(self.of(lhs).minus(&self.of(rhs)))
        } else if ir.is::<MulI>(op) {
            Some(self.of(lhs).times(&self.of(rhs)))
        } else {
            let is_defined = |bits: &i64| (0..ir.context().index_width().into()).contains(bits);
            let bits = ir
                .constant_int(rhs)
                .filter(|_| ir.is::<ShLI>(op))
                .filter(is_defined)?;
            Some(self.of(lhs).times(&Polynomial::constant(1 << bits)))
        }
    }
}
