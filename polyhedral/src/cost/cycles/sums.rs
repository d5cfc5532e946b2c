//! Sums of narrow values, as the back end computes them once their loop has lanes.
//!
//! It adds up neighbouring lanes as it widens them. So `s += a[i] * b[i]` on bytes takes as many
//! instructions and accumulators as the bytes fill registers, and no extensions.

use rustc_hash::FxHashMap;
use terrace_dialects::affine::For;
use terrace_dialects::arith::{AddI, ExtSI, ExtUI, MulI, SubI};
use terrace_ir::prelude::*;
use terrace_passes::analysis::LocalRanges;
use terrace_passes::narrowing::Summand;

/// The wide values of a loop that belong to such sums.
pub(super) struct NarrowSums {
    /// The bits that each takes for one iteration. An extension takes none.
    bits: FxHashMap<Value, u32>,
}

impl NarrowSums {
    pub(super) fn of(ir: &Ir, leaf: For) -> Self {
        let mut sums = Self {
            bits: FxHashMap::default(),
        };
        let ranges = LocalRanges::default();
        for (&received, &passed) in leaf.carried(ir).iter().zip(leaf.terminator(ir).values(ir)) {
            if ir.only_use(passed).is_some() {
                sums.add(ir, &ranges, received, passed);
            }
        }
        sums
    }

    /// The bits that `value` takes for one iteration, if those are fewer than its type has.
    pub(super) fn bits(&self, value: Value) -> Option<u32> {
        self.bits.get(&value).copied()
    }

    fn add(&mut self, ir: &Ir, ranges: &LocalRanges, received: Value, passed: Value) {
        let mut partial_sums = Vec::new();
        let mut terms = Vec::new();
        let mut pending = vec![passed];
        while let Some(value) = pending.pop() {
            let is_private = ir.only_use(value).is_some();
            match ir.defining_op(value) {
                Some(op) if is_private && ops![AddI, SubI].contains(&ir.kind(op)) => {
                    partial_sums.push(value);
                    pending.extend(ir.operands(op));
                }
                None if is_private && value == received => partial_sums.push(value),
                _ => terms.extend(Summand::of(ir, ranges, value).map(|it| (value, it.bits(ir)))),
            }
        }
        let narrowest = terms.iter().map(|&(_, bits)| bits).min();
        let Some(bits) = narrowest.filter(|_| partial_sums.contains(&received)) else {
            return;
        };
        self.bits
            .extend(partial_sums.iter().map(|&sum| (sum, bits)));
        for (term, bits) in terms {
            self.absorb(ir, term, bits);
        }
    }

    /// Notes the product and the extensions that give `value`, as far as only the sums need them.
    fn absorb(&mut self, ir: &Ir, value: Value, bits: u32) {
        let Some(op) = ir.defining_op(value) else {
            return;
        };
        let is_absorbed = |user| {
            ir.results(user)
                .first()
                .is_some_and(|&it| self.bits(it).is_some())
        };
        if !ops![MulI, ExtSI, ExtUI].contains(&ir.kind(op))
            || ir.ty(value).width() <= Some(bits)
            || !ir.users(value).all(is_absorbed)
        {
            return;
        }
        let taken = if ir.is::<MulI>(op) { bits } else { 0 };
        if self.bits.insert(value, taken).is_none() {
            for &operand in ir.operands(op) {
                self.absorb(ir, operand, bits);
            }
        }
    }
}
