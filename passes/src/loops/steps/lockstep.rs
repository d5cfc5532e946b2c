//! Running several iterations of a loop side by side: unroll-and-jam, and vectorisation of inner and outer loops.

use terrace_dialects::affine::{AppliedMap, For, Max, Min};
use terrace_dialects::arith::{self, Constant, FastMath, Reduction};
use terrace_dialects::scf;
use terrace_dialects::vector::{Broadcast, Combiner, Kind, Reduce};
use terrace_ir::prelude::*;

use super::branches::run_both_branches;
use super::lanes::Lanes;
use crate::loops::analysis::Accumulation;

/// Builds, before `op`, a loop that runs `copies` copies of its body, each on `lanes` lanes, and leaves `op` the
/// iterations that remain. Returns both, but not one that would never run.
///
/// The loop has step 1, and uniform control or, with several lanes, maskable control. It carries values only if there
/// are several lanes and all are accumulations.
pub(crate) fn run_in_lockstep(
    ir: &mut Ir,
    op: For,
    copies: usize,
    lanes: usize,
) -> Result<[Option<For>; 2]> {
    let (width, trips) = ((copies * lanes) as i64, op.trip_count(ir));
    if width == 1 || trips.is_some_and(|trips| trips < width as u64) {
        return Ok([None, Some(op)]);
    }
    let accumulations = Accumulation::all(ir, op).expect("only accumulations are carried");
    // Partial sums may overflow where the whole does not.
    accumulations
        .iter()
        .flat_map(|found| &found.chain)
        .for_each(|&step| ir.set_attr(step, "overflowFlags", None));

    let (lower, upper) = (op.lower(ir), op.upper(ir));
    let builder = &mut Builder::before(ir, op);
    let last_start = upper.shifted(1 - width);
    let partials = identities(builder, op, &accumulations, lanes).repeat(copies);
    let main = For::create(builder, &lower, &last_start, width, &partials);
    fill(builder, op, main, copies, lanes);
    let totals = reduce(builder, op, main, &accumulations);
    if trips.is_some_and(|trips| trips % width as u64 == 0) {
        return ir.replace_op(op, &totals).map(|()| [Some(main), None]);
    }

    let (start, end) = (
        one_result(builder, &lower, Max::create),
        one_result(builder, &upper, Min::create),
    );
    let both = AppliedMap::concat([&start, &end]);
    let (start, end) = (both.map.results()[0], both.map.results()[1]);
    let rest = both.with_results(vec![end - (end - start) % width]);
    op.set_lower(
        ir,
        &if trips.is_some() {
            rest
        } else {
            AppliedMap::concat([&lower, &rest])
        },
    );
    op.set_inits(ir, &totals);
    Ok([Some(main), Some(op)])
}

fn one_result(
    builder: &mut Builder<'_>,
    bound: &AppliedMap,
    choose: fn(&mut Builder<'_>, &AppliedMap) -> Value,
) -> AppliedMap {
    if bound.map.results().len() == 1 {
        bound.clone()
    } else {
        AppliedMap::symbol(choose(builder, bound))
    }
}

/// What each partial result of one copy starts from.
fn identities(
    builder: &mut Builder<'_>,
    op: For,
    accumulations: &[Accumulation],
    lanes: usize,
) -> Vec<Value> {
    let inits = op.inits(builder).to_vec();
    let identity = |(accumulation, init): (&Accumulation, Value)| {
        let ty = Type::vector(&[lanes as i64], builder.ty(init));
        match accumulation.reduction {
            // Adding +0 would change a sum of -0.
            Reduction::AddF => arith::float(builder, -0.0, ty),
            // Their identities are NaN and infinities, which the flags of the ops may rule out.
            Reduction::MaximumF | Reduction::MinimumF | Reduction::MaxNumF | Reduction::MinNumF => {
                Broadcast::build(builder, init, ty)
            }
            other => {
                let identity = other
                    .identity(builder.context(), ty)
                    .expect("an accumulation has an identity");
                Constant::build(builder, identity)
            }
        }
    };
    accumulations.iter().zip(inits).map(identity).collect()
}

/// Combines the partial results of `main` with what `op` starts from.
fn reduce(
    builder: &mut Builder<'_>,
    op: For,
    main: For,
    accumulations: &[Accumulation],
) -> Vec<Value> {
    let (inits, partials) = (op.inits(builder).to_vec(), main.results(builder).to_vec());
    let total = |(index, &Accumulation { reduction, .. }): (usize, &Accumulation)| {
        let (ty, others) = (
            builder.ty(inits[index]),
            partials[index..].iter().step_by(inits.len()).skip(1),
        );
        let lanes = others.fold(partials[index], |sum, &other| {
            reduction.build(builder, sum, other)
        });
        let combiner = Combiner::ALL
            .iter()
            .map(|&(_, combiner)| combiner)
            .find(|combiner| combiner.on(ty) == reduction);
        let kind =
            Kind(combiner.expect("lanes can be combined in every way that values accumulate"));
        let total = Reduce::build(builder, kind, lanes, Some(inits[index]));
        if let Some(reduce) = builder
            .defined_by::<Reduce>(total)
            .filter(|_| ty.is_float())
        {
            reduce.set_fastmath(builder, FastMath::REASSOC);
        }
        total
    };
    accumulations.iter().enumerate().map(total).collect()
}

fn fill(builder: &mut Builder<'_>, op: For, main: For, copies: usize, lanes: usize) {
    let (from, to, counter, base) = (
        op.block(builder),
        main.block(builder),
        op.counter(builder),
        main.counter(builder),
    );
    let inside = main.inside(builder);
    let builder = &mut builder.at(inside);
    let mut copies: Vec<_> = (0..copies)
        .map(|copy| Lanes::new(builder, lanes, counter, base, copy * lanes))
        .collect();
    define_all(
        &mut copies,
        &builder.args(from)[1..],
        &builder.args(to)[1..],
    );
    let passed = copy_block(builder, from, &mut copies);
    main.terminator(builder).set_values(builder, &passed);
}

/// Gives each copy its share of `new`, which has what [`packed_all`] has.
pub(super) fn define_all(copies: &mut [Lanes], old: &[Value], new: &[Value]) {
    for (copy, share) in copies.iter_mut().zip(new.chunks(old.len().max(1))) {
        old.iter()
            .zip(share)
            .for_each(|(&old, &new)| copy.define_packed(old, new));
    }
}

/// `values` in the first copy, then in the second, and so on.
fn packed_all(builder: &mut Builder<'_>, copies: &[Lanes], values: &[Value]) -> Vec<Value> {
    let pairs = copies
        .iter()
        .flat_map(|copy| values.iter().map(move |&value| (copy, value)));
    pairs
        .map(|(copy, value)| copy.packed(builder, value))
        .collect()
}

/// Copies all but the terminator of `block`, and returns what that yields. The copies take turns at each stretch of plain
/// ops, and share each loop and conditional.
pub(super) fn copy_block(
    builder: &mut Builder<'_>,
    block: Block,
    copies: &mut [Lanes],
) -> Vec<Value> {
    let mut ops: Vec<Op> = builder.ops(block).collect();
    let exit = ops.pop().expect("a block has a terminator");
    let is_plain = |op: &Op| builder.regions(*op).is_empty();
    let stretches: Vec<_> = ops
        .chunk_by(|first, second| is_plain(first) && is_plain(second))
        .collect();
    for stretch in stretches {
        match *stretch {
            [op] if let Some(choice) = builder.cast::<scf::If>(op)
                && copies[0].varies(choice.condition(builder)) =>
            {
                with_stack(|| run_both_branches(builder, choice, copies));
            }
            [op] if !builder.regions(op).is_empty() => with_stack(|| share(builder, op, copies)),
            _ => copies
                .iter_mut()
                .for_each(|copy| stretch.iter().for_each(|&op| copy.copy(builder, op))),
        }
    }
    let yielded = builder.operands(exit).to_vec();
    packed_all(builder, copies, &yielded)
}

/// Builds one loop or conditional that does what `op` does in every copy.
fn share(builder: &mut Builder<'_>, op: Op, copies: &mut [Lanes]) {
    let (old_results, mut state) = (builder.results(op).to_vec(), builder.state(op));
    let types: Vec<_> = old_results
        .iter()
        .map(|&result| copies[0].packed_type(builder.ty(result)))
        .collect();
    let types = types.repeat(copies.len());
    let inner_loop = builder.cast::<For>(op);
    let inits = inner_loop
        .map(|inner| inner.inits(builder).to_vec())
        .unwrap_or_default();
    let controls = state.operands.len() - inits.len();
    state.operands[..controls]
        .iter_mut()
        .for_each(|operand| *operand = copies[0].scalar(builder, *operand, 0));
    state.result_types = types.iter().copied().collect();
    state.regions = builder
        .regions(op)
        .to_vec()
        .iter()
        .map(|_| builder.create_region())
        .collect();
    let inits = packed_all(builder, copies, &inits);
    let shared = builder.insert(state);
    builder
        .cast::<For>(shared)
        .into_iter()
        .for_each(|shared| shared.set_inits(builder, &inits));

    for (from, to) in builder
        .regions(op)
        .to_vec()
        .into_iter()
        .zip(builder.regions(shared).to_vec())
    {
        let Some(from) = builder.entry_block(from) else {
            continue;
        };
        let to = builder.append_block(
            to,
            &inner_loop
                .map(|_| [&[Type::index()], types.as_slice()].concat())
                .unwrap_or_default(),
        );
        if let (&[old_counter, ref old @ ..], &[counter, ref new @ ..]) =
            (builder.args(from), builder.args(to))
        {
            copies
                .iter_mut()
                .for_each(|copy| copy.define_uniform(old_counter, counter));
            define_all(copies, old, new);
        }
        let inside = &mut builder.at(InsertPoint::End(to));
        let exit = inside.last_op(from).expect("a block has a terminator");
        let mut state = OpState::new(inside.kind(exit), inside.location(exit));
        state.add_operands(&copy_block(inside, from, copies));
        inside.insert(state);
    }
    define_all(copies, &old_results, builder.results(shared));
}
