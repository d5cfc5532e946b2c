//! Horner's rule in lanes: each lane takes every fourth term, with the fourth power of the factor.
//!
//! ```text
//! for i { h = h * c + a[i] }    =>    v = [0, 0, 0, h];  for i step 4 { v = v * c^4 + a[i..i + 4] }
//!                                     h = sum(v * [c^3, c^2, c, 1])
//! ```

use terrace_dialects::arith::{self, AddI, MulI, Reduction};
use terrace_dialects::vector::Insert;
use terrace_ir::prelude::*;

use super::{BodyCopy, InLanes, Interleaving, lane_constant, reduce, vector_of};
use crate::nest::Polynomial;

impl InLanes for Polynomial {
    fn start(&self, builder: &mut Builder<'_>, width: Interleaving) -> Vec<Value> {
        // They will compute the added term alone, which may overflow where the whole does not.
        for &op in &self.ops {
            builder.set_attr(op, "overflowFlags", None);
        }
        let init = self.slot.init(builder);
        let ty = vector_of(builder.ty(init), width.lanes);
        let zero = arith::zero(builder, ty);
        let mut state = vec![zero; width.copies];
        state[width.copies - 1] = Insert::create(builder, init, zero, width.lanes - 1);
        state
    }

    fn receive(&self, builder: &mut Builder<'_>, _: &[Value], copies: &mut [BodyCopy]) {
        let ty = builder.ty(self.slot.received);
        let zero = arith::zero(builder, ty);
        for copy in copies {
            copy.define_uniform(self.slot.received, zero);
        }
    }

    fn pass_on(
        &self,
        builder: &mut Builder<'_>,
        state: &[Value],
        copies: &[BodyCopy],
    ) -> Vec<Value> {
        let ty = builder.ty(state[0]);
        let iterations = (ty.lanes() * state.len()) as u32;
        let power = lane_constant(builder, ty, |_| self.factor.wrapping_pow(iterations));
        let mut next = Vec::new();
        for (copy, &partial) in copies.iter().zip(state) {
            let term = copy.widened(builder, self.slot.passed);
            let scaled = MulI::build(builder, partial, power);
            next.push(AddI::build(builder, scaled, term));
        }
        next
    }

    fn finish(&self, builder: &mut Builder<'_>, state: &[Value], results: &mut [Value]) {
        let ty = builder.ty(state[0]);
        let mut terms = Vec::new();
        for (later_copies, &partial) in state.iter().rev().enumerate() {
            let highest = ((later_copies + 1) * ty.lanes() - 1) as u64;
            let power = |lane: u64| self.factor.wrapping_pow((highest - lane) as u32);
            let weights = lane_constant(builder, ty, power);
            terms.push(MulI::build(builder, partial, weights));
        }
        results[self.slot.index] = reduce(builder, Reduction::AddI, &terms, None);
    }
}
