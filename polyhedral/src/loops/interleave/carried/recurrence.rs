//! Recurrences in lanes: carried values that the body reads, so that each lane needs the very value
//! of its iteration.
//!
//! ```text
//! previous element    received = [old[3], x[0], x[1], x[2]]
//! prefix sum          received = s + [0, x[0], x[0] + x[1], x[0] + x[1] + x[2]]
//! any other           received = [s, f(s, x[0]), f(f(s, x[0]), x[1]), ...]
//! ```
//!
//! The op that gives `received` is built before `x` is known, and gets its operands afterwards.

use terrace_dialects::arith::{NegF, SubI, zero};
use terrace_dialects::vector::{Extract, FromElements, Shuffle};
use terrace_ir::prelude::*;

use super::{BodyCopy, InLanes, Interleaving, splat, where_on};
use crate::loops::edit::neutral;
use crate::nest::{Chain, Previous, Scan, Serial, Slot};

/// Builds a shuffle of `first` and `second`. `source` says which of their lanes each lane takes.
fn shuffle(
    builder: &mut Builder<'_>,
    [first, second]: [Value; 2],
    source: impl Fn(usize) -> usize,
) -> Value {
    let ty = builder.ty(first);
    let lanes = (0..ty.lanes()).map(|lane| source(lane) as i64).collect();
    Shuffle::build(builder, first, second, lanes, ty)
}

/// Makes each copy receive the last lane of one vector, and then all but the last of another.
fn receive_shifted(builder: &mut Builder<'_>, slot: Slot, state: Value, copies: &mut [BodyCopy]) {
    let last = builder.ty(state).lanes() - 1;
    for copy in copies {
        let shifted = shuffle(builder, [state; 2], |lane| last + lane);
        copy.define_widened(slot.received, shifted);
    }
}

/// Gives its `operands` to the op that `copy` receives for `slot`, and moves that behind them.
fn complete(builder: &mut Builder<'_>, copy: &BodyCopy, slot: Slot, operands: &[Value]) {
    let received = copy.widened(builder, slot.received);
    let op = builder.defining_op(received).expect("an op stands for it");
    for (position, &operand) in operands.iter().enumerate() {
        builder.set_operand(op, position, operand);
    }
    let end = builder.point();
    builder.move_op(op, end);
}

fn last_lane(builder: &mut Builder<'_>, vector: Value) -> Value {
    let last = builder.ty(vector).lanes() - 1;
    Extract::create(builder, vector, last)
}

/// The state is what the last copy has computed.
impl InLanes for Previous {
    fn start(&self, builder: &mut Builder<'_>, width: Interleaving) -> Vec<Value> {
        let init = self.0.init(builder);
        vec![splat(builder, init, width.lanes)]
    }

    fn receive(&self, builder: &mut Builder<'_>, state: &[Value], copies: &mut [BodyCopy]) {
        receive_shifted(builder, self.0, state[0], copies);
    }

    fn pass_on(
        &self,
        builder: &mut Builder<'_>,
        state: &[Value],
        copies: &[BodyCopy],
    ) -> Vec<Value> {
        let mut before = state[0];
        for copy in copies {
            let own = copy.widened(builder, self.0.passed);
            complete(builder, copy, self.0, &[before, own]);
            before = own;
        }
        vec![before]
    }

    fn finish(&self, builder: &mut Builder<'_>, state: &[Value], results: &mut [Value]) {
        results[self.0.index] = last_lane(builder, state[0]);
    }
}

/// The state has the result so far in every lane.
impl InLanes for Scan {
    fn start(&self, builder: &mut Builder<'_>, width: Interleaving) -> Vec<Value> {
        let init = self.0.slot.init(builder);
        vec![splat(builder, init, width.lanes)]
    }

    fn receive(&self, builder: &mut Builder<'_>, state: &[Value], copies: &mut [BodyCopy]) {
        receive_shifted(builder, self.0.slot, state[0], copies);
    }

    fn pass_on(
        &self,
        builder: &mut Builder<'_>,
        state: &[Value],
        copies: &[BodyCopy],
    ) -> Vec<Value> {
        let Self(chain) = self;
        let mut so_far = state[0];
        let last = builder.ty(so_far).lanes() - 1;
        for copy in copies {
            let own = contributions(builder, chain, copy);
            let prefixes = prefixes(builder, chain, own);
            let totals = chain.reduction.build(builder, so_far, prefixes);
            complete(builder, copy, chain.slot, &[so_far, totals]);
            let recomputed = copy.widened(builder, chain.slot.passed);
            builder.replace_uses(recomputed, totals);
            // From the prefixes, so that the next iteration does not wait for a shuffle.
            let all = shuffle(builder, [prefixes; 2], |_| last);
            so_far = chain.reduction.build(builder, so_far, all);
        }
        vec![so_far]
    }

    fn finish(&self, builder: &mut Builder<'_>, state: &[Value], results: &mut [Value]) {
        results[self.0.slot.index] = Extract::create(builder, state[0], 0);
    }
}

/// Builds what each lane of `copy` combines the running value of `chain` with.
fn contributions(builder: &mut Builder<'_>, chain: &Chain, copy: &BodyCopy) -> Value {
    let ty = copy.widened_type(builder.ty(chain.slot.received));
    let nothing = neutral(builder, chain.reduction, ty);
    let mut all = None;
    for link in &chain.links {
        let operand = copy.widened(builder, link.operand);
        let operand = match link.is_subtracted {
            false => operand,
            true if ty.scalar().is_float() => NegF::build(builder, operand),
            true => {
                let zero = zero(builder, ty);
                SubI::build(builder, zero, operand)
            }
        };
        let operand = where_on(builder, copy, operand, nothing);
        all = Some(all.map_or(operand, |all| chain.reduction.build(builder, all, operand)));
    }
    all.expect("a chain has a link")
}

/// Combines each lane of `vector` with those before it, by Sklansky's network: each round doubles
/// the groups that are complete, and the first rounds stay within neighbouring lanes.
fn prefixes(builder: &mut Builder<'_>, chain: &Chain, mut vector: Value) -> Value {
    let ty = builder.ty(vector);
    let lanes = ty.lanes();
    let nothing = neutral(builder, chain.reduction, ty);
    let mut half = 1;
    while half < lanes {
        let end_of_lower_half = |lane: usize| match lane & half {
            0 => lanes + lane,
            _ => lane - lane % half - 1,
        };
        let earlier = shuffle(builder, [vector, nothing], end_of_lower_half);
        vector = chain.reduction.build(builder, earlier, vector);
        half *= 2;
    }
    vector
}

/// The state is the scalar itself.
impl InLanes for Serial {
    fn start(&self, builder: &mut Builder<'_>, _: Interleaving) -> Vec<Value> {
        vec![self.slot.init(builder)]
    }

    fn receive(&self, builder: &mut Builder<'_>, state: &[Value], copies: &mut [BodyCopy]) {
        for copy in copies {
            let ty = copy.widened_type(builder.ty(state[0]));
            let lanes = FromElements::build(builder, &state.repeat(ty.lanes()), ty);
            copy.define_widened(self.slot.received, lanes);
        }
    }

    fn pass_on(
        &self,
        builder: &mut Builder<'_>,
        state: &[Value],
        copies: &[BodyCopy],
    ) -> Vec<Value> {
        let mut current = state[0];
        for copy in copies {
            let mut received = Vec::new();
            for lane in 0..copy.widened_type(builder.ty(current)).lanes() {
                received.push(current);
                let mut mapping = Mapping::default();
                mapping.insert(self.slot.received, current);
                for &input in &self.inputs {
                    mapping.insert(input, copy.in_lane(builder, input, lane));
                }
                for &op in &self.ops {
                    builder.insert_clone(op, &mut mapping);
                }
                current = mapping.get(self.slot.passed);
            }
            // Otherwise nothing uses the copy's own cycle, which is erased.
            if self.is_read {
                complete(builder, copy, self.slot, &received);
            }
        }
        vec![current]
    }

    fn finish(&self, _: &mut Builder<'_>, state: &[Value], results: &mut [Value]) {
        results[self.slot.index] = state[0];
    }
}
