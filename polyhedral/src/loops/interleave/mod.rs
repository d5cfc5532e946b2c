//! Running several iterations of a loop side by side, as copies of its body and as lanes in each.
//!
//! This is the code generator behind vectorisation, unroll-and-jam and register tiling, which check
//! that it is legal. With two copies of four lanes:
//!
//! ```text
//! for i in 0..n { S(i) }    =>    for i in 0..n - 7 step 8 { S(i..i + 4); S(i + 4..i + 8) }
//!                                 for i in n - n % 8..n { S(i) }
//! ```

mod body;
mod copy;
mod masks;
mod reductions;

use terrace_dialects::affine::{self, For, Max, Min};
use terrace_dialects::scf;
use terrace_ir::prelude::*;

use self::copy::BodyCopy;
use crate::nest::{Accumulation, UnknownOp};

/// How many iterations run side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interleaving {
    /// The copies of the body.
    pub copies: usize,
    /// The iterations that each copy runs at once, as lanes.
    pub lanes: usize,
}

impl Interleaving {
    /// The iterations of all copies together.
    pub fn iterations(self) -> usize {
        self.copies * self.lanes
    }
}

/// The loops that share the iterations of an old one. One that would never run is left out.
#[derive(Clone, Copy, Debug)]
pub struct Parts {
    /// The new loop, which runs several iterations at a time.
    pub main: Option<For>,
    /// The old loop, which now runs only those that are left over.
    pub remainder: Option<For>,
}

/// Checks that each op with regions within `op` is one that the copies can share.
pub(super) fn require_copyable(ir: &Ir, op: For) -> Result<(), UnknownOp> {
    let kinds = ops![For, affine::If, scf::If];
    let is_foreign = |&op: &Op| !ir.regions(op).is_empty() && !kinds.contains(&ir.kind(op));
    match ir.descendants(op).find(is_foreign) {
        Some(foreign) => Err(UnknownOp::new(ir, foreign)),
        None => Ok(()),
    }
}

/// Builds, before `op`, a loop of that `width`, and leaves `op` the iterations that remain.
///
/// The loop has step 1, and uniform control or, with several lanes, maskable control. It carries
/// values only if there are several lanes and all are accumulations.
pub(super) fn interleave(ir: &mut Ir, op: For, width: Interleaving) -> Result<Parts> {
    let step = width.iterations() as i64;
    let trips = op.trip_count(ir);
    if step <= 1 || trips.is_some_and(|trips| trips < step as u64) {
        return Ok(Parts {
            main: None,
            remainder: Some(op),
        });
    }
    let accumulations = Accumulation::all(ir, op).expect("only accumulations are carried");
    // Partial sums may overflow where the whole does not.
    for &link in accumulations.iter().flat_map(|found| &found.chain) {
        ir.set_attr(link, "overflowFlags", None);
    }

    let lower = op.lower(ir);
    let upper = op.upper(ir);
    let builder = &mut Builder::before(ir, op);
    let partials = reductions::identities(builder, op, &accumulations, width.lanes);
    let partials = partials.repeat(width.copies);
    let main = For::create(builder, &lower, &upper.shifted(1 - step), step, &partials);
    fill(builder, op, main, width);
    let totals = reductions::combine(builder, op, main, &accumulations);
    if trips.is_some_and(|trips| trips % step as u64 == 0) {
        ir.replace_op(op, &totals)?;
        return Ok(Parts {
            main: Some(main),
            remainder: None,
        });
    }

    let mut rest = first_left_over(builder, &lower, &upper, step);
    if trips.is_none() {
        // The loop may be empty, with its end below its start.
        rest = AppliedMap::concat([&lower, &rest]);
    }
    op.set_lower(ir, &rest);
    op.set_inits(ir, &totals);
    Ok(Parts {
        main: Some(main),
        remainder: Some(op),
    })
}

/// The first iteration between the bounds that whole steps do not cover.
fn first_left_over(
    builder: &mut Builder<'_>,
    lower: &AppliedMap,
    upper: &AppliedMap,
    step: i64,
) -> AppliedMap {
    let start = match lower.map.results() {
        [_] => lower.clone(),
        _ => AppliedMap::symbol(Max::create(builder, lower)),
    };
    let end = match upper.map.results() {
        [_] => upper.clone(),
        _ => AppliedMap::symbol(Min::create(builder, upper)),
    };
    let both = AppliedMap::concat([&start, &end]);
    let start = both.map.results()[0];
    let end = both.map.results()[1];
    both.with_results(vec![end - (end - start) % step])
}

/// Builds the body of `main` from that of `op`.
fn fill(builder: &mut Builder<'_>, op: For, main: For, width: Interleaving) {
    let counter = op.counter(builder);
    let base = main.counter(builder);
    let inside = main.inside(builder);
    let builder = &mut builder.at(inside);
    let mut copies = Vec::new();
    for copy in 0..width.copies {
        copies.push(BodyCopy::new(
            builder,
            width.lanes,
            counter,
            base,
            copy * width.lanes,
        ));
    }
    body::define_all(&mut copies, op.carried(builder), main.carried(builder));
    let block = op.block(builder);
    let passed = body::copy_block(builder, block, &mut copies);
    main.terminator(builder).set_values(builder, &passed);
}
