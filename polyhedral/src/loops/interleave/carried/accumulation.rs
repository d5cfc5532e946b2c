//! Reductions in lanes: each lane of each copy has a partial result, and the end combines them.
//!
//! ```text
//! for i { s += a[i] }    =>    v = [0, 0, 0, 0];  for i step 4 { v += a[i..i + 4] };  s += sum(v)
//! ```

use terrace_ir::prelude::*;

use super::{BodyCopy, InLanes, Interleaving, reduce, splat, vector_of, where_on};
use crate::loops::edit::neutral;
use crate::nest::Accumulation;

impl InLanes for Accumulation {
    fn start(&self, builder: &mut Builder<'_>, width: Interleaving) -> Vec<Value> {
        let Self(chain) = self;
        // Partial sums may overflow where the whole does not.
        for link in &chain.links {
            builder.set_attr(link.op, "overflowFlags", None);
        }
        let init = chain.slot.init(builder);
        let ty = builder.ty(init);
        // The flags may rule out the NaN or the infinity that is neutral for an extremum.
        let partial = if ty.is_float() && !chain.links[0].rounds() {
            splat(builder, init, width.lanes)
        } else {
            neutral(builder, chain.reduction, vector_of(ty, width.lanes))
        };
        vec![partial; width.copies]
    }

    fn receive(&self, _: &mut Builder<'_>, state: &[Value], copies: &mut [BodyCopy]) {
        for (copy, &partial) in copies.iter_mut().zip(state) {
            copy.define_widened(self.0.slot.received, partial);
        }
    }

    fn pass_on(
        &self,
        builder: &mut Builder<'_>,
        state: &[Value],
        copies: &[BodyCopy],
    ) -> Vec<Value> {
        let mut next = Vec::new();
        for (copy, &partial) in copies.iter().zip(state) {
            let passed = copy.widened(builder, self.0.slot.passed);
            next.push(where_on(builder, copy, passed, partial));
        }
        next
    }

    fn finish(&self, builder: &mut Builder<'_>, state: &[Value], results: &mut [Value]) {
        let Self(chain) = self;
        let init = chain.slot.init(builder);
        results[chain.slot.index] = reduce(builder, chain.reduction, state, Some(init));
    }
}
