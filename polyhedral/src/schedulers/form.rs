//! Affine functions of a program's unknowns.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::{Add, Mul, Sub};

use crate::{Error, Result};

/// An affine function of a [`Program`](super::Program)'s unknowns.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Form {
    /// Wider than any coefficient that isl hands over, so that sums of their products are exact.
    pub(super) constant: i128,
    /// The factors that are not zero.
    pub(super) terms: BTreeMap<usize, i128>,
}

impl Form {
    pub(super) fn of_unknown(unknown: usize) -> Self {
        Self {
            constant: 0,
            terms: [(unknown, 1)].into(),
        }
    }

    pub(super) fn factor(&self, unknown: usize) -> i128 {
        self.terms.get(&unknown).copied().unwrap_or(0)
    }

    pub(super) fn to_text(&self, names: &[String]) -> String {
        let terms = self
            .terms
            .iter()
            .map(|(&unknown, &factor)| (factor, &*names[unknown]));
        sum_text(terms, self.constant, " ")
    }
}

/// `value` as a coefficient for isl.
pub(super) fn narrow(value: i128) -> Result<i64> {
    value
        .try_into()
        .map_err(|_| Error::Unsupported("a coefficient does not fit in 64 bits".to_owned()))
}

/// A sum such as `2i - j + 1`, with `times` between a factor and its name.
fn sum_text<'a>(
    terms: impl Iterator<Item = (i128, &'a str)>,
    constant: i128,
    times: &str,
) -> String {
    let mut text = String::new();
    for (factor, name) in terms.chain([(constant, "")]) {
        if factor == 0 {
            continue;
        }
        text += match (text.is_empty(), factor < 0) {
            (true, false) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        text += &match factor.abs() {
            size if name.is_empty() => size.to_string(),
            1 => name.to_owned(),
            size => format!("{size}{times}{name}"),
        };
    }
    if text.is_empty() {
        "0".to_owned()
    } else {
        text
    }
}

/// A constant and then a factor for each of `names`, as a sum.
pub(crate) fn row_text(row: &[i64], names: &[String]) -> String {
    let terms = row[1..]
        .iter()
        .zip(names)
        .map(|(&factor, name)| (factor.into(), name.as_str()));
    sum_text(terms, row[0].into(), "")
}

impl From<i64> for Form {
    fn from(constant: i64) -> Self {
        Self {
            constant: constant.into(),
            terms: BTreeMap::new(),
        }
    }
}

impl Add<&Form> for Form {
    type Output = Self;

    fn add(mut self, other: &Self) -> Self {
        self.constant += other.constant;
        for (&unknown, factor) in &other.terms {
            let sum = self.terms.remove(&unknown).unwrap_or(0) + factor;
            if sum != 0 {
                self.terms.insert(unknown, sum);
            }
        }
        self
    }
}

impl Sub<&Form> for Form {
    type Output = Self;

    fn sub(self, other: &Self) -> Self {
        self + &(other * -1)
    }
}

impl Mul<i64> for &Form {
    type Output = Form;

    fn mul(self, factor: i64) -> Form {
        if factor == 0 {
            return Form::default();
        }
        let factor = i128::from(factor);
        let terms = self
            .terms
            .iter()
            .map(|(&unknown, own)| (unknown, own * factor));
        Form {
            constant: self.constant * factor,
            terms: terms.collect(),
        }
    }
}

impl Sum for Form {
    fn sum<I: Iterator<Item = Self>>(forms: I) -> Self {
        forms.fold(Self::default(), |sum, form| sum + &form)
    }
}
