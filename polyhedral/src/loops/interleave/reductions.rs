//! Reductions in lanes: each lane of each copy has a partial result, and the end combines them.

use terrace_dialects::affine::For;
use terrace_dialects::arith::{self, Constant, FastMath, Reduction};
use terrace_dialects::vector::{Broadcast, Combiner, Kind, Reduce};
use terrace_ir::prelude::*;

use crate::nest::Accumulation;

/// Builds what the partial results of one copy start from.
pub(super) fn identities(
    builder: &mut Builder<'_>,
    op: For,
    accumulations: &[Accumulation],
    lanes: usize,
) -> Vec<Value> {
    let mut identities = Vec::new();
    for (accumulation, init) in accumulations.iter().zip(op.inits(builder).to_vec()) {
        let ty = Type::vector(&[lanes as i64], builder.ty(init));
        identities.push(match accumulation.reduction {
            // Adding +0 would change a sum of -0.
            Reduction::AddF => arith::float(builder, -0.0, ty),
            // Their identities are NaN and infinities, which the flags of the ops may rule out.
            Reduction::MaximumF | Reduction::MinimumF | Reduction::MaxNumF | Reduction::MinNumF => {
                Broadcast::build(builder, init, ty)
            }
            other => {
                let identity = other.identity(builder.context(), ty);
                Constant::build(builder, identity.expect("an accumulation has an identity"))
            }
        });
    }
    identities
}

/// Combines the partial results of `main` with what `op` starts from.
pub(super) fn combine(
    builder: &mut Builder<'_>,
    op: For,
    main: For,
    accumulations: &[Accumulation],
) -> Vec<Value> {
    let inits = op.inits(builder).to_vec();
    let partials = main.results(builder).to_vec();
    let mut totals = Vec::new();
    for (index, &Accumulation { reduction, .. }) in accumulations.iter().enumerate() {
        let mut lanes = partials[index];
        for of_copy in partials.chunks(inits.len()).skip(1) {
            lanes = reduction.build(builder, lanes, of_copy[index]);
        }
        totals.push(reduce_lanes(builder, reduction, lanes, inits[index]));
    }
    totals
}

fn reduce_lanes(
    builder: &mut Builder<'_>,
    reduction: Reduction,
    lanes: Value,
    init: Value,
) -> Value {
    let ty = builder.ty(init);
    let mut combiners = Combiner::ALL.iter().map(|&(_, combiner)| combiner);
    let combiner = combiners
        .find(|combiner| combiner.on(ty) == reduction)
        .expect("lanes can be combined in every way that values accumulate");
    let total = Reduce::build(builder, Kind(combiner), lanes, Some(init));
    if ty.is_float()
        && let Some(reduce) = builder.defined_by::<Reduce>(total)
    {
        reduce.set_fastmath(builder, FastMath::REASSOC);
    }
    total
}
