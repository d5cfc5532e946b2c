//! `fmax` and `fmin` in lanes, on integers that are ordered as the floats are. That spares each step
//! the work for NaNs and for the signs of zeros.
//!
//! ```text
//! for i { m = fmax(m, a[i]) }    =>    for i step 4 { v = max(v, key(a[i..i + 4])) }
//!                                      m = fmax(m, float(max(v)))
//! ```

use terrace_dialects::arith::{
    self, AndI, Bitcast, CmpI, IntPredicate, Reduction, Select, ShRSI, XOrI,
};
use terrace_ir::prelude::*;

use super::{BodyCopy, InLanes, Interleaving, reduce, vector_of, where_on};
use crate::loops::edit::{bits_of, neutral};
use crate::nest::Extremum;

impl Extremum {
    /// What picks the best key. Its neutral value is the key of a quiet NaN.
    fn order(&self) -> Reduction {
        match self.0.reduction {
            Reduction::MaxNumF => Reduction::MaxS,
            _ => Reduction::MinS,
        }
    }
}

impl InLanes for Extremum {
    fn start(&self, builder: &mut Builder<'_>, width: Interleaving) -> Vec<Value> {
        let ty = Type::int(width_of(builder.ty(self.0.slot.received)));
        vec![neutral(builder, self.order(), vector_of(ty, width.lanes)); width.copies]
    }

    /// Nothing will use what the copies make of it.
    fn receive(&self, builder: &mut Builder<'_>, _: &[Value], copies: &mut [BodyCopy]) {
        let slot = self.0.slot;
        for copy in copies {
            copy.define_uniform(slot.received, slot.init(builder));
        }
    }

    fn pass_on(
        &self,
        builder: &mut Builder<'_>,
        state: &[Value],
        copies: &[BodyCopy],
    ) -> Vec<Value> {
        let mut next = Vec::new();
        for (copy, &old) in copies.iter().zip(state) {
            let mut best = old;
            for link in &self.0.links {
                let floats = copy.widened(builder, link.operand);
                let bits = bits_of(builder, floats);
                let keys = flip_negatives(builder, bits);
                let better = self.order().build(builder, best, keys);
                let is_nan = is_nan(builder, floats);
                best = Select::build(builder, is_nan, best, better);
            }
            next.push(where_on(builder, copy, best, old));
        }
        next
    }

    fn finish(&self, builder: &mut Builder<'_>, state: &[Value], results: &mut [Value]) {
        let Self(chain) = self;
        let init = chain.slot.init(builder);
        let ty = builder.ty(init);
        let key = reduce(builder, self.order(), state, None);
        let bits = flip_negatives(builder, key);
        let best = Bitcast::build(builder, bits, ty);
        let both = chain.reduction.build(builder, init, best);

        let key_type = builder.ty(key);
        let nothing = neutral(builder, self.order(), key_type);
        let is_idle = CmpI::build(builder, IntPredicate::Eq, key, nothing);
        results[chain.slot.index] = Select::build(builder, is_idle, init, both);
    }
}

fn width_of(ty: Type) -> u32 {
    ty.scalar().width().expect("lanes have a width")
}

/// Builds the integers of type `ty` with all bits but the sign.
fn magnitude_mask(builder: &mut Builder<'_>, ty: Type) -> Value {
    arith::int(builder, i64::MAX >> (64 - width_of(ty)), ty)
}

/// Turns the `bits` of floats into integers of the same order, and those back into the bits.
fn flip_negatives(builder: &mut Builder<'_>, bits: Value) -> Value {
    let ty = builder.ty(bits);
    let to_sign = arith::int(builder, (width_of(ty) - 1).into(), ty);
    let signs = ShRSI::build(builder, bits, to_sign);
    let magnitude = magnitude_mask(builder, ty);
    let flipped = AndI::build(builder, signs, magnitude);
    XOrI::build(builder, bits, flipped)
}

/// Tests the bits, so that lanes that are off raise no exception.
fn is_nan(builder: &mut Builder<'_>, floats: Value) -> Value {
    let float_type = builder.ty(floats);
    let infinity = arith::float(builder, f64::INFINITY, float_type);
    let infinity = bits_of(builder, infinity);
    let bits = bits_of(builder, floats);
    let ty = builder.ty(bits);
    let mask = magnitude_mask(builder, ty);
    let magnitude = AndI::build(builder, bits, mask);
    CmpI::build(builder, IntPredicate::Sgt, magnitude, infinity)
}
