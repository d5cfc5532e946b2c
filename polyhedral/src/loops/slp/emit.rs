//! Builds the vector code of a graph of packs.

use terrace_dialects::affine::{ArrayRef, For};
use terrace_dialects::arith::{self, AddI, Constant, MulF, Reduction, SubI, fastmath_of};
use terrace_dialects::vector::{Broadcast, Combiner, Extract, FromElements, Kind, Reduce};
use terrace_ir::prelude::*;

use super::{Pack, Seed, Slp, Source};
use crate::loops::interleave::{concatenate, merge_from, pick};
use crate::nest::number_of;

pub(super) fn emit(ir: &mut Ir, slp: &Slp<'_>) -> Result {
    let mut emitter = Emitter {
        slp,
        windows: Vec::new(),
        vectors: Vec::new(),
        received: None,
    };
    for &(seed, pack) in &slp.roots {
        if let Some(op) = seed.carrying_loop() {
            let ty = emitter.vector_type(&slp.packs[pack]);
            emitter.received = Some(ir.add_arg(op.block(ir), ty, ir.location(op)));
        }
    }
    let builder = &mut Builder::before(ir, slp.point);
    for window in &slp.windows.all {
        let (buffer, start) = emitter.place(builder, window.load, Some(window.start));
        let element = builder.ty(builder.results(window.load)[0]);
        let ty = Type::vector(&[window.length as i64], element);
        emitter
            .windows
            .push(ArrayRef::load(builder, buffer, &start, ty));
    }
    for pack in &slp.packs {
        let vector = emitter.vector(builder, pack);
        emitter.vectors.push(vector);
    }
    for &(seed, pack) in &slp.roots {
        emitter.replace(builder, seed, emitter.vectors[pack]);
    }
    for &op in slp.roots.iter().flat_map(|(seed, _)| seed.ops()) {
        ir.erase_op(op)?;
    }
    for &(seed, pack) in &slp.roots {
        if let Seed::Carried(op, positions) = seed {
            carry_as_vector(ir, *op, positions, emitter.vectors[pack])?;
        }
    }
    remove_dead(ir, slp.segment.ops())
}

fn remove_dead(ir: &mut Ir, ops: &[Op]) -> Result {
    for &op in ops.iter().rev() {
        if !ir.is_erased(op) && ir.is_dead(op) {
            ir.erase_op(op)?;
        }
    }
    Ok(())
}

struct Emitter<'a> {
    slp: &'a Slp<'a>,
    windows: Vec<Value>,
    /// One for each pack.
    vectors: Vec<Value>,
    received: Option<Value>,
}

impl Emitter<'_> {
    fn vector_type(&self, pack: &Pack) -> Type {
        Type::vector(&[(pack.lanes * self.slp.iterations) as i64], pack.element)
    }

    /// A view with the row of `access`, and the subscripts of an `offset` in that, by default its own.
    fn place(
        &self,
        builder: &mut Builder<'_>,
        access: Op,
        offset: Option<i64>,
    ) -> (Value, AppliedMap) {
        let element = self.slp.segment.element(access).expect("it is an access");
        let mut subscripts = element.merged.map.results().to_vec();
        let last = subscripts.len() - 1;
        subscripts[last] = subscripts[last] + offset.map_or(0, |it| it - element.offset);
        builder.set_current_location(builder.location(access));
        let buffer = merge_from(builder, element.reference.buffer, last);
        (buffer, element.merged.with_results(subscripts))
    }

    fn vector(&self, builder: &mut Builder<'_>, pack: &Pack) -> Value {
        let slp = self.slp;
        let ty = self.vector_type(pack);
        match &pack.source {
            Source::Scalars(values) => of_scalars(builder, &values.repeat(slp.iterations), ty),
            Source::Loads(loads) => gather(
                builder,
                &self.windows,
                &slp.windows.picks(slp.segment, loads),
            ),
            Source::Received(lanes) => {
                let received = self.received.expect("a seed carries it");
                pick(builder, received, lanes.iter().copied())
            }
            Source::Picks(picks) => gather(builder, &self.vectors, &slp.in_all_iterations(picks)),
            Source::Op { op, operands } => {
                let operands: Vec<Value> = operands.iter().map(|&it| self.vectors[it]).collect();
                on_vectors(builder, *op, &operands, ty)
            }
            Source::Alternating {
                add,
                subtracts,
                operands,
            } => {
                let operands = [0, 1].map(|position| self.vectors[operands[position]]);
                alternate(builder, *add, operands, &subtracts.repeat(slp.iterations))
            }
        }
    }

    /// Does with `vector` what `seed` did with its lanes.
    fn replace(&self, builder: &mut Builder<'_>, seed: &Seed, vector: Value) {
        match seed {
            Seed::Stores(stores) => {
                let (buffer, start) = self.place(builder, stores[0], None);
                ArrayRef::store(builder, vector, buffer, &start);
            }
            Seed::Carried(..) => {}
            Seed::Reduction { root, others, .. } => {
                let total = reduce(builder, *root, vector, others);
                let old = builder.results(*root)[0];
                builder.replace_uses(old, total);
            }
        }
    }
}

impl Slp<'_> {
    /// The pack and lane of each lane of a vector, given those `picks` for its first iteration.
    pub(crate) fn in_all_iterations(&self, picks: &[(usize, usize)]) -> Vec<(usize, usize)> {
        let mut all = Vec::new();
        for iteration in 0..self.iterations {
            let moved =
                |&(pack, lane): &(usize, usize)| (pack, iteration * self.packs[pack].lanes + lane);
            all.extend(picks.iter().map(moved));
        }
        all
    }
}

fn of_scalars(builder: &mut Builder<'_>, values: &[Value], ty: Type) -> Value {
    let bits = |&value: &Value| arith::splat_of(builder, value)?.bits();
    if let Some(bits) = values.iter().map(bits).collect::<Option<Vec<u64>>>() {
        return Constant::build(builder, Attr::dense(ty, bits));
    }
    if values.iter().all(|&value| value == values[0]) {
        return Broadcast::build(builder, values[0], ty);
    }
    FromElements::build(builder, values, ty)
}

/// The vector of `picks`, each of which is the number of one of `vectors` and a lane of that.
fn gather(builder: &mut Builder<'_>, vectors: &[Value], picks: &[(usize, usize)]) -> Value {
    let mut sources = Vec::new();
    let mut starts = vec![0];
    let mut positions = Vec::new();
    for &(number, lane) in picks {
        let source = number_of(&mut sources, vectors[number]);
        if source + 1 == starts.len() {
            starts.push(starts[source] + builder.ty(vectors[number]).lanes());
        }
        positions.push(starts[source] + lane);
    }
    let all = concatenate(builder, &sources);
    pick(builder, all, positions.into_iter())
}

fn on_vectors(builder: &mut Builder<'_>, op: Op, operands: &[Value], ty: Type) -> Value {
    let mut state = builder.state(op);
    state.operands.copy_from_slice(operands);
    state.result_types[0] = ty;
    let copy = builder.insert(state);
    builder.results(copy)[0]
}

fn alternate(
    builder: &mut Builder<'_>,
    add: Op,
    [lhs, rhs]: [Value; 2],
    subtracts: &[bool],
) -> Value {
    let ty = builder.ty(lhs);
    let Some(kind) = ty.scalar().as_float() else {
        let both = [
            AddI::build(builder, lhs, rhs),
            SubI::build(builder, lhs, rhs),
        ];
        let picks: Vec<_> = subtracts
            .iter()
            .map(|&it| usize::from(it))
            .zip(0..)
            .collect();
        return gather(builder, &both, &picks);
    };
    // A sum that the source does not ask for might raise an exception, and a negation would change
    // the sign of a NaN. A product with 1 or -1 does neither.
    let sign = |&subtracts: &bool| Float::new(if subtracts { -1.0 } else { 1.0 }, kind).bits();
    let signs = Constant::build(
        builder,
        Attr::dense(ty, subtracts.iter().map(sign).collect()),
    );
    let signed = MulF::build(builder, rhs, signs);
    on_vectors(builder, add, &[lhs, signed], ty)
}

/// Combines the lanes of `vector` and then the `others`, as `root` combines its operands.
fn reduce(builder: &mut Builder<'_>, root: Op, vector: Value, others: &[Value]) -> Value {
    let reduction = Reduction::of(builder.kind(root)).expect("the seed is a reduction");
    let element = builder.ty(vector).scalar();
    let mut combiners = Combiner::ALL.iter().map(|&(_, combiner)| combiner);
    let combiner = combiners.find(|it| it.on(element) == reduction);
    let flags = fastmath_of(builder, root);
    let mut total = Reduce::build(
        builder,
        Kind(combiner.expect("each op has one")),
        vector,
        None,
    );
    let op = builder
        .defined_by::<Reduce>(total)
        .expect("it was just built");
    op.set_fastmath(builder, flags);
    for &other in others {
        // Without the flags against overflow, which held only for the old order.
        total = reduction.build(builder, total, other);
    }
    total
}

/// Makes `op` carry the vector that its block has as its last argument, in place of the values at
/// those `positions`.
fn carry_as_vector(ir: &mut Ir, op: For, positions: &[usize], passed: Value) -> Result {
    let block = op.block(ir);
    let ty = ir.ty(passed);
    let count = op.inits(ir).len();
    let carried = op.carried(ir).to_vec();
    let builder = &mut Builder::before(ir, op);
    for (lane, &position) in positions.iter().enumerate() {
        let number = Extract::create(
            &mut builder.at(InsertPoint::Start(block)),
            carried[count],
            lane,
        );
        builder.replace_uses(carried[position], number);
    }
    let kept: Vec<usize> = (0..count).filter(|it| !positions.contains(it)).collect();
    let taken = |values: &[Value], positions: &[usize]| -> Vec<Value> {
        positions.iter().map(|&it| values[it]).collect()
    };
    let exit = op.terminator(builder);
    let values = [taken(exit.values(builder), &kept), vec![passed]].concat();
    exit.set_values(builder, &values);
    let dropped = taken(&carried, positions);
    builder.retain_args(block, |arg| !dropped.contains(&arg))?;

    let old_inits = op.inits(builder).to_vec();
    let mut inits = taken(&old_inits, &kept);
    inits.push(of_scalars(builder, &taken(&old_inits, positions), ty));
    let [lower, upper] = [op.lower(builder), op.upper(builder)];
    let step = op.step_attr(builder);
    let types = builder.types(&inits);
    let new = For::build(
        builder,
        &lower.operands,
        &upper.operands,
        &inits,
        lower.map,
        upper.map,
        step,
        &types,
    );
    let [old_body, new_body] = [op, new].map(|it| it.body(builder));
    builder.move_blocks(old_body, new_body, None);

    let new_results = new.results(builder).to_vec();
    let mut results = old_inits;
    for (&position, &result) in kept.iter().zip(&new_results) {
        results[position] = result;
    }
    for (lane, &position) in positions.iter().enumerate() {
        results[position] = Extract::create(builder, new_results[kept.len()], lane);
    }
    ir.replace_op(op, &results)
}
