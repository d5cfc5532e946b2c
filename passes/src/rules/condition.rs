//! The conditions of rules. Their arithmetic does not wrap, and is done on ranges.

use std::ops::RangeInclusive;

use terrace_ir::prelude::*;

use super::rule::AttrTerm;
use crate::analysis::Interval;

pub(super) enum Condition {
    Holds(AttrTerm),
    /// The number is a signed integer of that variable's type.
    Fits(Quantity, usize),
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
    /// Whether it holds for all values in the variables' ranges, if that can be told.
    pub(super) fn holds(&self, attrs: &[Option<Attr>], range: RangeOf<'_>) -> Option<bool> {
        match self {
            Self::Holds(term) => term.value(attrs)?.get(),
            Self::Fits(quantity, variable) => {
                let values = quantity.bounds(range)?;
                let full = Interval::full(range(*variable)?.width());
                Some(full.least() <= *values.start() && *values.end() <= full.most())
            }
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
