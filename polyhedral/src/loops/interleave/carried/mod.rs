//! Carried values in lanes. Each [kind](crate::nest::Carried) has a state of its own in the vector
//! loop, which starts from the old loop's scalars and is turned back into scalars at the end.

mod accumulation;
mod extremum;
mod polynomial;
mod recurrence;
mod selection;

use std::ops::Range;

use rustc_hash::FxHashSet;
use terrace_dialects::affine::For;
use terrace_dialects::arith::{Constant, FastMath, Reduction, Select};
use terrace_dialects::vector::{Broadcast, Combiner, Kind, Reduce};
use terrace_ir::prelude::*;

use super::Interleaving;
use super::copy::BodyCopy;
use crate::loops::edit::erase_dead_ops;
use crate::nest::{Carried, CarriedValues};

/// How one kind of carried value is computed in a loop of some width.
///
/// What a copy receives may depend on what it computes. `receive` then builds an op with stand-in
/// operands, and `pass_on` gives it the real ones and moves it to the end of the body. From there
/// [`define_before_uses`] moves it up to its first reader. The [deadlines](crate::nest::Deadline)
/// ensure that no load or store has to move with it.
trait InLanes {
    /// Builds the state with which the loop starts. Ops of the old loop that will be copied for
    /// partial results lose their overflow flags.
    fn start(&self, builder: &mut Builder<'_>, width: Interleaving) -> Vec<Value>;

    /// Tells the copies what they receive, at the start of the body.
    fn receive(&self, builder: &mut Builder<'_>, state: &[Value], copies: &mut [BodyCopy]);

    /// Builds the next state, at the end of the body.
    fn pass_on(
        &self,
        builder: &mut Builder<'_>,
        state: &[Value],
        copies: &[BodyCopy],
    ) -> Vec<Value>;

    /// Turns the last state into scalars, and puts each in its slot of `results`.
    fn finish(&self, builder: &mut Builder<'_>, state: &[Value], results: &mut [Value]);
}

fn in_lanes(kind: &Carried) -> &dyn InLanes {
    match kind {
        Carried::Accumulation(accumulation) => accumulation,
        Carried::Extremum(extremum) => extremum,
        Carried::Scan(scan) => scan,
        Carried::Previous(previous) => previous,
        Carried::Selection(selection) => selection,
        Carried::Polynomial(polynomial) => polynomial,
        Carried::Serial(serial) => serial,
    }
}

/// What stands for the carried values of an old loop in a new one that does its first iterations.
/// The old loop keeps its bounds and its initial values until [`finish`](Self::finish).
pub(super) struct CarriedLanes {
    op: For,
    values: CarriedValues,
    /// Where the state of each kind lies in that of the loop.
    parts: Vec<Range<usize>>,
    inits: Vec<Value>,
}

impl CarriedLanes {
    /// Builds the state with which a loop of that `width` starts in place of `op`.
    pub(super) fn new(builder: &mut Builder<'_>, op: For, width: Interleaving) -> Self {
        let values = CarriedValues::of(builder, op).expect("the carried values have been checked");
        let mut parts = Vec::new();
        let mut inits = Vec::new();
        for kind in values.kinds() {
            let first = inits.len();
            inits.extend(in_lanes(kind).start(builder, width));
            parts.push(first..inits.len());
        }
        Self {
            op,
            values,
            parts,
            inits,
        }
    }

    /// What the new loop carries at first.
    pub(super) fn inits(&self) -> &[Value] {
        &self.inits
    }

    /// Each kind, with its part of `state`.
    fn with_parts<'a>(
        &'a self,
        state: &'a [Value],
    ) -> impl Iterator<Item = (&'a dyn InLanes, &'a [Value])> {
        let parts = self.parts.iter().map(|part| &state[part.clone()]);
        self.values.kinds().iter().map(in_lanes).zip(parts)
    }

    /// Tells the `copies` in the body of `main` what they receive.
    pub(super) fn receive(&self, builder: &mut Builder<'_>, main: For, copies: &mut [BodyCopy]) {
        let state = main.carried(builder).to_vec();
        for (kind, part) in self.with_parts(&state) {
            kind.receive(builder, part, copies);
        }
    }

    /// Completes the body of `main`, once the `copies` are in it. Lanes outside their masks take no
    /// part.
    pub(super) fn pass_on(
        &self,
        builder: &mut Builder<'_>,
        main: For,
        copies: &[BodyCopy],
    ) -> Result {
        let state = main.carried(builder).to_vec();
        if state.is_empty() {
            return Ok(());
        }
        let mut next = Vec::new();
        for (kind, part) in self.with_parts(&state) {
            next.extend(kind.pass_on(builder, part, copies));
        }
        main.terminator(builder).set_values(builder, &next);
        let block = main.block(builder);
        define_before_uses(builder, block);
        erase_dead_ops(builder, main)
    }

    /// Builds, behind `main`, the scalars that the old loop would have reached.
    pub(super) fn finish(&self, builder: &mut Builder<'_>, main: For) -> Vec<Value> {
        let state = main.results(builder).to_vec();
        let mut results = self.op.inits(builder).to_vec();
        for (kind, part) in self.with_parts(&state) {
            kind.finish(builder, part, &mut results);
        }
        results
    }
}

/// Moves up the ops at the end of `block` that earlier ones use. The lanes of a recurrence are built
/// last, but from values that stand before their readers.
fn define_before_uses(ir: &mut Ir, block: Block) {
    let mut placed = FxHashSet::default();
    for op in ir.ops(block).collect::<Vec<_>>() {
        if placed.insert(op) {
            place_operands(ir, op, op, &mut placed);
        }
    }
}

fn place_operands(ir: &mut Ir, op: Op, before: Op, placed: &mut FxHashSet<Op>) {
    let within = std::iter::once(op).chain(ir.descendants(op));
    let operands = within.flat_map(|inner| ir.operands(inner));
    let mut sources: Vec<Op> = operands
        .filter_map(|&value| ir.defining_op(value))
        .collect();
    sources.retain(|&source| ir.parent_block(source) == ir.parent_block(before));
    for source in sources {
        if placed.insert(source) {
            with_stack(|| place_operands(ir, source, before, placed));
            ir.move_op(source, InsertPoint::Before(before));
        }
    }
}

fn vector_of(element: Type, lanes: usize) -> Type {
    Type::vector(&[lanes as i64], element)
}

/// Builds the vector with `scalar` in each of so many `lanes`.
fn splat(builder: &mut Builder<'_>, scalar: Value, lanes: usize) -> Value {
    let ty = vector_of(builder.ty(scalar), lanes);
    Broadcast::build(builder, scalar, ty)
}

/// Builds the constant of the vector type `ty` whose lanes have the low bits of `lane`.
pub(super) fn lane_constant(
    builder: &mut Builder<'_>,
    ty: Type,
    lane: impl Fn(u64) -> u64,
) -> Value {
    let lanes = (0..ty.lanes() as u64).map(lane).collect();
    Constant::build(builder, Attr::dense(ty, lanes))
}

/// `new` in the lanes of `copy` that are on, and `old` in the others.
fn where_on(builder: &mut Builder<'_>, copy: &BodyCopy, new: Value, old: Value) -> Value {
    match copy.mask {
        Some(mask) => Select::build(builder, mask, new, old),
        None => new,
    }
}

/// Combines all lanes of all `vectors`, and `start` if there is one, in any order.
fn reduce(
    builder: &mut Builder<'_>,
    reduction: Reduction,
    vectors: &[Value],
    start: Option<Value>,
) -> Value {
    let mut lanes = vectors[0];
    for &vector in &vectors[1..] {
        lanes = reduction.build(builder, lanes, vector);
    }
    let ty = builder.ty(lanes).scalar();
    let mut combiners = Combiner::ALL.iter().map(|&(_, combiner)| combiner);
    let combiner = combiners
        .find(|combiner| combiner.on(ty) == reduction)
        .expect("lanes can be combined in every way that values accumulate");
    let total = Reduce::build(builder, Kind(combiner), lanes, start);
    if ty.is_float()
        && let Some(reduce) = builder.defined_by::<Reduce>(total)
    {
        reduce.set_fastmath(builder, FastMath::REASSOC);
    }
    total
}
