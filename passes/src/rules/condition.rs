//! The conditions of rules. Their arithmetic does not wrap, and is done on ranges.

use terrace_ir::prelude::*;

use super::rule::AttrTerm;
use crate::analysis::Interval;

pub(super) enum Condition {
    Holds(AttrTerm),
    /// The number is a signed integer of that variable's type.
    Fits(Quantity, usize),
    /// The difference of two sides has one of these signs: negative, zero, positive.
    Sign(Quantity, [bool; 3]),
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
    pub(super) fn holds(&self, attrs: &[Option<Attr>], range: RangeOf<'_>) -> Option<bool> {
        match self {
            Self::Holds(term) => term.value(attrs)?.get(),
            Self::Fits(quantity, variable) => {
                let (least, most) = quantity.bounds(range)?;
                let full = Interval::full(range(*variable)?.width());
                Some(full.least() <= least && most <= full.most())
            }
            Self::Sign(difference, allowed) => {
                let (least, most) = difference.bounds(range)?;
                let possible = [least < 0, least <= 0 && 0 <= most, most > 0];
                Some(
                    possible
                        .iter()
                        .zip(allowed)
                        .all(|(possible, allowed)| possible <= allowed),
                )
            }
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

    fn bounds(&self, range: RangeOf<'_>) -> Option<(i128, i128)> {
        match self {
            Self::Number(value) => Some((*value, *value)),
            Self::Variable(index) => range(*index).map(|range| (range.least(), range.most())),
            Self::Width(index) => {
                range(*index).map(|range| (range.width().into(), range.width().into()))
            }
            Self::Sum(parts) => parts.iter().try_fold((0_i128, 0_i128), |(a, b), part| {
                let (c, d) = part.bounds(range)?;
                Some((a.checked_add(c)?, b.checked_add(d)?))
            }),
            Self::Product(parts) => parts.iter().try_fold((1_i128, 1_i128), |(a, b), part| {
                let (c, d) = part.bounds(range)?;
                let corners = [
                    a.checked_mul(c)?,
                    a.checked_mul(d)?,
                    b.checked_mul(c)?,
                    b.checked_mul(d)?,
                ];
                corners.into_iter().min().zip(corners.into_iter().max())
            }),
        }
    }
}
