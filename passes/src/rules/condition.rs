//! The conditions of rules. Their arithmetic does not wrap, and is done on ranges.

use std::ops::RangeInclusive;

use terrace_ir::prelude::*;

use super::rule::AttrTerm;
use crate::analysis::Interval;

pub(super) enum Condition {
    Holds(AttrTerm),
    /// The number is a signed integer of that variable's type.
    Fits(Quantity, usize),
    /// The number is one of a type that is narrower than that of the variable.
    Within {
        quantity: Quantity,
        variable: usize,
        bits: u32,
        signedness: Signedness,
    },
    /// The ranges do not show this. It says where a rule pays, never where it is right.
    NotKnown(Box<Condition>),
    /// The difference of two sides has one of these signs.
    Sign(Quantity, Signs),
}

/// The signs that a number may have.
pub(super) struct Signs {
    negative: bool,
    zero: bool,
    positive: bool,
}

impl Signs {
    /// Those of `a - b`, if `a` and `b` compare as `comparator`, such as `<=`, says.
    pub(super) fn of(comparator: &str) -> Self {
        Self {
            negative: matches!(comparator, "<" | "<=" | "!="),
            zero: matches!(comparator, "<=" | ">=" | "=="),
            positive: matches!(comparator, ">" | ">=" | "!="),
        }
    }

    fn cover(&self, values: &RangeInclusive<i128>) -> bool {
        (self.negative || *values.start() >= 0)
            && (self.zero || !values.contains(&0))
            && (self.positive || *values.end() <= 0)
    }
}

pub(super) enum Quantity {
    Number(i128),
    Variable(usize),
    Width(usize),
    Sum(Vec<Quantity>),
    Product(Vec<Quantity>),
}

type RangeOf<'a> = &'a dyn Fn(usize) -> Option<Interval>;

impl Condition {
    /// Numbers that are worth trying where it holds: the ends and the middle of its type.
    pub(super) fn edge_values(&self) -> Vec<i128> {
        let &Self::Within {
            bits, signedness, ..
        } = self
        else {
            return Vec::new();
        };
        let (least, most) = Interval::limits(bits, signedness);
        let width = i128::from(bits);
        let middle = most / 2;
        vec![
            least,
            least + 1,
            width - 1,
            width,
            middle,
            middle + 1,
            most - 1,
            most,
        ]
    }

    /// Whether it holds for all values in the variables' ranges, if that can be told.
    pub(super) fn holds(&self, attrs: &[Option<Attr>], range: RangeOf<'_>) -> Option<bool> {
        match self {
            Self::Holds(term) => term.value(attrs)?.get(),
            Self::Fits(quantity, variable) => {
                let values = quantity.bounds(range)?;
                let full = Interval::full(range(*variable)?.width());
                Some(full.least() <= *values.start() && *values.end() <= full.most())
            }
            &Self::Within {
                ref quantity,
                variable,
                bits,
                signedness,
            } => {
                let values = quantity.bounds(range)?;
                let (least, most) = Interval::limits(bits, signedness);
                let is_narrower = bits < range(variable)?.width();
                Some(is_narrower && least <= *values.start() && *values.end() <= most)
            }
            Self::NotKnown(condition) => Some(condition.holds(attrs, range) != Some(true)),
            Self::Sign(difference, allowed) => Some(allowed.cover(&difference.bounds(range)?)),
        }
    }
}

impl Quantity {
    pub(super) fn negated(self) -> Self {
        Self::Product(vec![Self::Number(-1), self])
    }

    pub(super) fn first_variable(&self) -> Option<usize> {
        match self {
            Self::Variable(index) => Some(*index),
            Self::Sum(parts) | Self::Product(parts) => parts.iter().find_map(Self::first_variable),
            Self::Number(_) | Self::Width(_) => None,
        }
    }

    /// The values that it may have, by interval arithmetic.
    fn bounds(&self, range: RangeOf<'_>) -> Option<RangeInclusive<i128>> {
        match self {
            Self::Number(value) => Some(*value..=*value),
            Self::Variable(index) => range(*index).map(|range| range.least()..=range.most()),
            Self::Width(index) => {
                let width = range(*index)?.width().into();
                Some(width..=width)
            }
            Self::Sum(parts) => {
                let mut sum = 0..=0_i128;
                for part in parts {
                    let (least, most) = part.bounds(range)?.into_inner();
                    sum = sum.start().checked_add(least)?..=sum.end().checked_add(most)?;
                }
                Some(sum)
            }
            Self::Product(parts) => {
                let mut product = 1..=1_i128;
                for part in parts {
                    let (least, most) = part.bounds(range)?.into_inner();
                    let corners = [
                        product.start().checked_mul(least)?,
                        product.start().checked_mul(most)?,
                        product.end().checked_mul(least)?,
                        product.end().checked_mul(most)?,
                    ];
                    product = corners.into_iter().min()?..=corners.into_iter().max()?;
                }
                Some(product)
            }
        }
    }
}
