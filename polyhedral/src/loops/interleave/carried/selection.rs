//! Selections in lanes: each lane selects among its own iterations, and notes when it last wrote.
//! The end finds the lane whose iteration would have decided in the scalar loop.
//!
//! ```text
//! for i { if a[i] < m { m = a[i];  k = i } }    =>    for i step 4 { c = a[i..i + 4] < ms
//!                                                                    ms = c ? a[i..i + 4] : ms
//!                                                                    times = c ? i : times }
//!                                                     k = min(times + lane where ms == min(ms))
//! ```
//!
//! The state is the times of each copy, and then the copies of each member that has lanes.

use terrace_dialects::affine::{For, Max};
use terrace_dialects::arith::{
    self, AddI, AndI, Bitcast, CmpF, CmpI, IndexCast, IndexCastUI, IntPredicate, Reduction, Select,
    SubI,
};
use terrace_ir::prelude::*;

use super::{BodyCopy, InLanes, Interleaving, lane_constant, reduce, splat, vector_of, where_on};
use crate::loops::edit::{bits_of, evaluate_at};
use crate::nest::{Facts, Ranking, Selection, Slot, Source, Winner, has_32_bit_trips};

/// The time of a lane that has not written. Any other is a multiple of the number of lanes.
const NEVER: i64 = -1;

impl Selection {
    fn owner(&self) -> For {
        self.members[0].0.op
    }

    fn members_in_lanes(&self) -> impl Iterator<Item = Slot> {
        let members = self.members.iter();
        members.filter_map(|(slot, source)| matches!(source, Source::Lanes).then_some(*slot))
    }

    /// The times in `state`, and each member that has lanes with its part of the rest.
    fn divide<'a>(&self, state: &'a [Value]) -> (&'a [Value], Vec<(Slot, &'a [Value])>) {
        let copies = state.len() / (1 + self.members_in_lanes().count());
        let (times, rest) = state.split_at(copies);
        let members = self.members_in_lanes().zip(rest.chunks(copies));
        (times, members.collect())
    }

    /// A type that can count the iterations, and is no narrower than what the condition compares,
    /// so that its mask fits.
    fn time_type(&self, ir: &Ir) -> Type {
        let facts = Facts::of(ir, &[self.condition]);
        let widths = facts.literals().iter().filter_map(|literal| {
            let compare = ir.defining_op(literal.value)?;
            let is_compare = ir.is::<CmpI>(compare) || ir.is::<CmpF>(compare);
            is_compare.then(|| ir.ty(ir.operands(compare)[0]).width())?
        });
        let compared = widths.max().unwrap_or(32).next_power_of_two();
        let needed = if self.ignores_order() {
            8
        } else if has_32_bit_trips(ir, self.owner()) {
            32
        } else {
            64
        };
        Type::int(compared.clamp(needed, 64))
    }

    fn first_iteration(&self, builder: &mut Builder<'_>) -> Value {
        let lower = self.owner().lower(builder);
        Max::create(builder, &lower)
    }

    /// Builds what the lanes that write note: how many iterations came before those of `first`.
    fn now(&self, builder: &mut Builder<'_>, first: &BodyCopy, ty: Type) -> Value {
        if self.ignores_order() {
            return arith::zero(builder, ty);
        }
        let counter = self.owner().counter(builder);
        let counter = first.in_lane(builder, counter, 0);
        let start = self.first_iteration(builder);
        let done = SubI::build(builder, counter, start);
        let done = IndexCast::build(builder, done, ty.scalar());
        splat(builder, done, ty.lanes())
    }
}

impl InLanes for Selection {
    fn start(&self, builder: &mut Builder<'_>, width: Interleaving) -> Vec<Value> {
        let ty = vector_of(self.time_type(builder), width.lanes);
        let mut state = vec![arith::int(builder, NEVER, ty); width.copies];
        for slot in self.members_in_lanes() {
            let init = slot.init(builder);
            state.extend(vec![splat(builder, init, width.lanes); width.copies]);
        }
        state
    }

    fn receive(&self, builder: &mut Builder<'_>, state: &[Value], copies: &mut [BodyCopy]) {
        // Nothing will use what the copies make of a member that has a formula.
        for (slot, source) in &self.members {
            if let Source::Formula(_) = source {
                for copy in &mut *copies {
                    copy.define_uniform(slot.received, slot.init(builder));
                }
            }
        }
        for (slot, vectors) in self.divide(state).1 {
            for (copy, &vector) in copies.iter_mut().zip(vectors) {
                copy.define_widened(slot.received, vector);
            }
        }
    }

    fn pass_on(
        &self,
        builder: &mut Builder<'_>,
        state: &[Value],
        copies: &[BodyCopy],
    ) -> Vec<Value> {
        let (times, members) = self.divide(state);
        let ty = builder.ty(times[0]);
        let now = self.now(builder, &copies[0], ty);
        let mut next = Vec::new();
        for (copy, &old) in copies.iter().zip(times) {
            let condition = copy.widened(builder, self.condition.value);
            let new = if self.condition.holds {
                Select::build(builder, condition, now, old)
            } else {
                Select::build(builder, condition, old, now)
            };
            next.push(where_on(builder, copy, new, old));
        }
        for (slot, vectors) in members {
            for (copy, &old) in copies.iter().zip(vectors) {
                let new = copy.widened(builder, slot.passed);
                next.push(where_on(builder, copy, new, old));
            }
        }
        next
    }

    fn finish(&self, builder: &mut Builder<'_>, state: &[Value], results: &mut [Value]) {
        let (times, members) = self.divide(state);
        let vectors_of = |slot: Slot| {
            let found = members.iter().find(|(member, _)| *member == slot);
            found.expect("the member has lanes").1
        };
        let start = self.first_iteration(builder);
        let outcome = if self.ignores_order() {
            Outcome::of_any(builder, times, start)
        } else {
            let mut times = times.to_vec();
            if let Some(ranking) = self.ranking {
                forget_losers(builder, ranking, vectors_of(ranking.key), &mut times);
            }
            Outcome::of(builder, self.winner, &times, start)
        };
        for (slot, source) in &self.members {
            let written = match source {
                Source::Lanes => outcome.pick(builder, vectors_of(*slot)),
                Source::Formula(formula) => evaluate_at(builder, formula, outcome.iteration),
            };
            let init = slot.init(builder);
            results[slot.index] = Select::build(builder, outcome.has_winner, written, init);
        }
    }
}

/// Sets to [`NEVER`] the `times` of the lanes whose `keys` are not the best.
fn forget_losers(builder: &mut Builder<'_>, ranking: Ranking, keys: &[Value], times: &mut [Value]) {
    let ranks: Vec<Value> = keys.iter().map(|&key| rank_of(builder, key)).collect();
    let best = reduce(builder, ranking.order, &ranks, None);
    let ty = builder.ty(times[0]);
    let best = splat(builder, best, ty.lanes());
    let never = arith::int(builder, NEVER, ty);
    for (time, rank) in times.iter_mut().zip(ranks) {
        let is_best = CmpI::build(builder, IntPredicate::Eq, rank, best);
        *time = Select::build(builder, is_best, *time, never);
    }
}

/// Integers that compare as `keys` do, with both zeros equal. Comparing them raises no exception.
fn rank_of(builder: &mut Builder<'_>, keys: Value) -> Value {
    let Some(kind) = builder.ty(keys).scalar().as_float() else {
        return keys;
    };
    let bits = bits_of(builder, keys);
    let ty = builder.ty(bits);
    let zero = arith::zero(builder, ty);
    let all_but_sign = arith::int(builder, i64::MAX >> (64 - kind.width()), ty);
    let magnitude = AndI::build(builder, bits, all_but_sign);
    let negated = SubI::build(builder, zero, magnitude);
    let is_negative = CmpI::build(builder, IntPredicate::Slt, bits, zero);
    Select::build(builder, is_negative, negated, magnitude)
}

/// Which iteration decides the results.
struct Outcome {
    /// Whether any has written. The rest means nothing otherwise.
    has_winner: Value,
    /// Its counter.
    iteration: Value,
    /// For each copy, the mask of the lane that ran it.
    masks: Vec<Value>,
}

impl Outcome {
    /// For a selection in which `any` iteration is as good as another.
    fn of_any(builder: &mut Builder<'_>, times: &[Value], any: Value) -> Self {
        let common = reduce(builder, Reduction::AndI, times, None);
        let ty = builder.ty(common);
        let never = arith::int(builder, NEVER, ty);
        Self {
            has_winner: CmpI::build(builder, IntPredicate::Ne, common, never),
            iteration: any,
            masks: Vec::new(),
        }
    }

    /// For lanes that wrote at these `times`, in a loop whose counter began at `start`.
    fn of(builder: &mut Builder<'_>, winner: Winner, times: &[Value], start: Value) -> Self {
        // Iterations are numbered so that a number is left that loses to all of them.
        let (order, first_number, loser) = match winner {
            Winner::First => (Reduction::MinU, 0, -1),
            Winner::Last => (Reduction::MaxU, 1, 0),
        };
        let ty = builder.ty(times[0]);
        let never = arith::int(builder, NEVER, ty);
        let losers = arith::int(builder, loser, ty);
        let mut numbers = Vec::new();
        for (copy, &time) in times.iter().enumerate() {
            let first_lane = first_number as u64 + (copy * ty.lanes()) as u64;
            let offsets = lane_constant(builder, ty, |lane| first_lane + lane);
            let number = AddI::build(builder, time, offsets);
            let is_idle = CmpI::build(builder, IntPredicate::Eq, time, never);
            numbers.push(Select::build(builder, is_idle, losers, number));
        }

        let best = reduce(builder, order, &numbers, None);
        let all_best = splat(builder, best, ty.lanes());
        let is_best = |number| CmpI::build(builder, IntPredicate::Eq, number, all_best);
        let masks = numbers.into_iter().map(is_best).collect();
        let loser = arith::int(builder, loser, ty.scalar());
        let distance = IndexCastUI::build(builder, best, Type::index());
        let first_number = arith::index(builder, first_number);
        let origin = SubI::build(builder, start, first_number);
        Self {
            has_winner: CmpI::build(builder, IntPredicate::Ne, best, loser),
            iteration: AddI::build(builder, origin, distance),
            masks,
        }
    }

    /// Builds what the winning lane has in `vectors`.
    fn pick(&self, builder: &mut Builder<'_>, vectors: &[Value]) -> Value {
        let mut parts = Vec::new();
        for (&vector, &mask) in vectors.iter().zip(&self.masks) {
            let bits = bits_of(builder, vector);
            let ty = builder.ty(bits);
            let zero = arith::zero(builder, ty);
            parts.push(Select::build(builder, mask, bits, zero));
        }
        let bits = reduce(builder, Reduction::OrI, &parts, None);
        match builder.ty(vectors[0]).scalar() {
            ty if ty.is_float() => Bitcast::build(builder, bits, ty),
            _ => bits,
        }
    }
}
