//! The bounds of the lanes of an integer vector, as far as the few ops that define it show them.

use std::ops::RangeInclusive;

use terrace_dialects::{arith, cfg, vector};
use terrace_ir::prelude::*;

use super::Selector;

/// How many ops are looked through.
const MAX_DEPTH: u32 = 6;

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
        self.range_to_depth(value, MAX_DEPTH)
    }

    fn range_to_depth(&self, value: Value, depth: u32) -> Range {
        if let Some(number) = arith::splat_int(&self.ir, value) {
            return number..=number;
        }
        let all = signed_range(self.bits(value));
        let op = self.ir.defining_op(value).filter(|_| depth > 0);
        let known = op.and_then(|op| self.result_range(op, depth - 1));
        known.filter(|range| is_within(range, &all)).unwrap_or(all)
    }

    fn result_range(&self, op: Op, depth: u32) -> Option<Range> {
        use arith::*;
        let ir = &self.ir;
        let is = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
        let range = |value| self.range_to_depth(value, depth).into_inner();
        match *ir.operands(op) {
            [] if is(&ops![cfg::Undef]) => Some(0..=0),
            [x] if is(&ops![ExtSI, TruncI]) => Some(self.range_to_depth(x, depth)),
            [x] if is(&ops![ExtUI]) => Some(unsigned_range(self.bits(x))),
            [x, amount] if is(&ops![ShRUI, ShRSI]) => {
                let bits = self.bits(x);
                let amount = splat_int(ir, amount).filter(|it| (1..bits.into()).contains(it))?;
                let (low, high) = range(x);
                if low < 0 && is(&ops![ShRUI]) {
                    return Some(unsigned_range(bits - amount as u32));
                }
                Some(low >> amount..=high >> amount)
            }
            [x, y] if is(&ops![AndI, MinUI]) => {
                let natural = [range(x), range(y)].into_iter().filter(|it| it.0 >= 0);
                Some(0..=natural.map(|it| it.1).min()?)
            }
            [.., x, y] if is(&ops![MinSI, MaxSI, Select, vector::Shuffle]) => {
                let (x, y) = (range(x), range(y));
                let low = if is(&ops![MaxSI]) {
                    x.0.max(y.0)
                } else {
                    x.0.min(y.0)
                };
                let high = if is(&ops![MinSI]) {
                    x.1.min(y.1)
                } else {
                    x.1.max(y.1)
                };
                Some(low..=high)
            }
            _ => None,
        }
    }
}
