//! Unrolling: a loop's body is repeated, with its iterations in their old order.
//!
//! ```text
//! for i in 0..3 { S(i) }    =>    S(0); S(1); S(2)
//! for i in 0..n { S(i) }    =>    for i in 0..n - 1 step 2 { S(i); S(i + 1) };  the rest in a loop
//! ```

use terrace_dialects::affine::{Apply, For};
use terrace_ir::prelude::*;

use super::Refusal;
use super::bounds::{end_of, start_of};

/// A loop with a known number of iterations.
#[derive(Clone, Copy, Debug)]
pub struct FullUnroll {
    op: For,
    trips: u64,
}

impl FullUnroll {
    /// Checks that `op` has one start, and always the same number of iterations.
    pub fn check(ir: &Ir, op: For) -> Result<Self, Refusal> {
        match op.trip_count(ir) {
            Some(trips) if op.lower_map(ir).results().len() == 1 => Ok(Self { op, trips }),
            _ => Err(Refusal::UnknownTrips),
        }
    }

    /// How many copies of the body it would make.
    pub fn copies(self) -> u64 {
        self.trips
    }

    /// Replaces the loop by those copies.
    pub fn apply(self, ir: &mut Ir) -> Result {
        let Self { op, trips } = self;
        let start = op.lower(ir);
        let inits = op.inits(ir).to_vec();
        let results = build_copies(
            &mut Builder::before(ir, op),
            op,
            &start,
            trips as i64,
            inits,
        );
        ir.replace_op(op, &results)
    }
}

/// A loop, and a number of copies for it.
#[derive(Clone, Copy, Debug)]
pub struct PartialUnroll {
    op: For,
    copies: i64,
}

impl PartialUnroll {
    /// Checks that `op` can run so many `copies` of its body at a time.
    pub fn check(ir: &Ir, op: For, copies: u32) -> Result<Self, Refusal> {
        let copies = i64::from(copies);
        if copies == 0 || op.step(ir).checked_mul(copies).is_none() {
            return Err(Refusal::Shape);
        }
        Ok(Self { op, copies })
    }

    /// Builds the unrolled loop and returns it. The old one runs the iterations that are left over.
    pub fn apply(self, ir: &mut Ir) -> For {
        let Self { op, copies } = self;
        let lower = start_of(&mut Builder::before(ir, op), op);
        let upper = end_of(&mut Builder::before(ir, op), op);
        let bounds = AppliedMap::concat([&lower, &upper]);
        let step = op.step(ir) * copies;
        let start = bounds.map.results()[0];
        let end = bounds.map.results()[1] - (step - op.step(ir));
        let inits = op.inits(ir).to_vec();

        let builder = &mut Builder::before(ir, op);
        let main = For::create(
            builder,
            &lower,
            &bounds.with_results(vec![end]),
            step,
            &inits,
        );
        let first = AppliedMap::identity(&[main.counter(builder)]);
        let carried = main.carried(builder).to_vec();
        builder.set_point(main.inside(builder));
        let passed = build_copies(builder, op, &first, copies, carried);
        main.terminator(ir).set_values(ir, &passed);

        // This takes fewer instructions than `ceildiv`.
        let covered = (end - start + (step - 1)).floor_div(step) * step;
        let reached = bounds.with_results(vec![covered + start]);
        let results = main.results(ir).to_vec();
        op.set_lower(ir, &AppliedMap::concat([&lower, &reached]));
        op.set_inits(ir, &results);
        main
    }
}

/// Builds the iterations of `op` from `start` on, and returns what the last passes on.
fn build_copies(
    builder: &mut Builder<'_>,
    op: For,
    start: &AppliedMap,
    copies: i64,
    mut carried: Vec<Value>,
) -> Vec<Value> {
    let exit = op.terminator(builder);
    let mut body: Vec<Op> = builder.ops(op.block(builder)).collect();
    body.pop();
    for copy in 0..copies {
        let counter = Apply::create(builder, &start.shifted(copy * op.step(builder)));
        let mut mapping = Mapping::default();
        mapping.insert(op.counter(builder), counter);
        mapping.insert_all(op.carried(builder), &carried);
        for &inner in &body {
            builder.insert_clone(inner, &mut mapping);
        }
        carried = mapping.get_all(exit.values(builder));
    }
    carried
}
