//! The distance of a dependence between two memrefs that may overlap, from their addresses.
//!
//! ```text
//! for i { b[i] = a[i] }   may run 4 iterations side by side unless 0 < &b[0] - &a[0] < 4 elements
//! ```
//!
//! Unlike a test that they are apart, this one passes when a loop works in place.

use terrace_dialects::affine::{Apply, For};
use terrace_dialects::arith::{self, CmpI, IntPredicate, SubI};
use terrace_dialects::memref::overlap::build_address;
use terrace_ir::prelude::*;

use super::bounds::start_of;
use crate::nest::{Reference, Stride};

/// Two references that keep their distance in memory. The source comes later in the loop's body.
pub(crate) struct AddressGap {
    source: Reference,
    sink: Reference,
    element_bytes: i64,
}

impl AddressGap {
    /// `None` unless both walk forwards through elements of one size in `op`.
    pub(super) fn of(ir: &Ir, op: For, source: &Reference, sink: &Reference) -> Option<Self> {
        let counter = op.counter(ir);
        let element_bytes = |reference: &Reference| {
            let bits = ir.ty(reference.value).width()?;
            let is_walk = reference.stride_in(ir, op, counter) == Stride::Unit;
            (is_walk && bits >= 8 && bits.is_power_of_two()).then_some(i64::from(bits / 8))
        };
        let size = element_bytes(source)?;
        (source.buffer != sink.buffer && size == element_bytes(sink)?).then(|| Self {
            source: source.clone(),
            sink: sink.clone(),
            element_bytes: size,
        })
    }

    /// Builds the `i1` that says whether so many `iterations` of `op` may run side by side.
    pub(super) fn build_test(
        &self,
        builder: &mut Builder<'_>,
        op: For,
        iterations: usize,
    ) -> Value {
        let start = start_of(builder, op);
        let counter = op.counter(builder);
        let [source, sink] = [&self.source, &self.sink].map(|reference| {
            let first = reference.subscripts.substitute(counter, &start).split();
            let subscripts: Vec<Value> =
                first.iter().map(|it| Apply::create(builder, it)).collect();
            build_address(builder, reference.buffer, &subscripts, self.element_bytes)
        });
        // Read as unsigned, a gap that is not positive is huge once 1 is subtracted.
        let one = arith::index(builder, 1);
        let least = arith::index(builder, iterations as i64 * self.element_bytes - 1);
        let gap = SubI::build(builder, source, sink);
        let gap = SubI::build(builder, gap, one);
        CmpI::build(builder, IntPredicate::Uge, gap, least)
    }
}
