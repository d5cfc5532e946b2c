//! The bounds of the lanes of an integer vector.

use std::ops::RangeInclusive;

use terrace_ir::prelude::*;

use super::Selector;

/// The least and greatest lane, read as signed.
pub(super) type Range = RangeInclusive<i64>;

pub(super) fn signed_range(bits: u32) -> Range {
    i64::MIN >> (64 - bits)..=i64::MAX >> (64 - bits)
}

/// For fewer than 64 `bits`.
pub(super) fn unsigned_range(bits: u32) -> Range {
    0..=i64::MAX >> (63 - bits)
}

pub(super) fn is_within(inner: &Range, outer: &Range) -> bool {
    outer.start() <= inner.start() && inner.end() <= outer.end()
}

impl Selector {
    pub(super) fn lane_range(&self, value: Value) -> Range {
        match self.ranges.of(&self.ir, value) {
            Some(range) => range.least() as i64..=range.most() as i64,
            None => signed_range(self.bits(value)),
        }
    }
}
