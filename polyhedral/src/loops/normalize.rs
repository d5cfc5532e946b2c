//! Loop normalisation: a loop with a longer step counts its iterations from zero instead.
//!
//! ```text
//! for i in 1..n step 2 { S(i) }    =>    for k in 0..n / 2 { S(1 + 2 * k) }
//! ```

use terrace_dialects::affine::{Apply, For};
use terrace_ir::prelude::*;

use super::Refusal;
use super::bounds::{end_of, start_of};

/// A loop whose step is not 1.
#[derive(Clone, Copy, Debug)]
pub struct Normalization {
    op: For,
}

impl Normalization {
    /// Checks that `op` has a longer step.
    pub fn check(ir: &Ir, op: For) -> Result<Self, Refusal> {
        match op.step(ir) {
            1 => Err(Refusal::NothingToDo),
            _ => Ok(Self { op }),
        }
    }

    /// Gives the loop step 1.
    pub fn apply(self, ir: &mut Ir) {
        let op = self.op;
        let step = op.step(ir);
        let start = start_of(&mut Builder::before(ir, op), op);
        let bounds = AppliedMap::concat([&start, &op.upper(ir)]);
        let first = bounds.map.results()[0];
        let ends = bounds.map.results()[1..].iter();
        let trips = ends.map(|&end| (end - first).ceil_div(step));
        op.set_lower(ir, &AppliedMap::constant(0));
        op.set_upper(ir, &bounds.with_results(trips.collect()));
        op.set_step_attr(ir, Attr::index(1));

        let counter = op.counter(ir);
        let uses: Vec<Use> = ir.uses(counter).collect();
        let both = AppliedMap::concat([&start, &AppliedMap::identity(&[counter])]);
        let results = both.map.results();
        let old = both.with_results(vec![results[0] + results[1] * step]);
        let top = InsertPoint::Start(op.block(ir));
        let old = Apply::create(&mut Builder::before(ir, op).at(top), &old);
        for found in uses {
            ir.set_operand(found.user, found.index, old);
        }
    }
}

/// Gives `op` the start zero and a single end, whatever its step.
pub(crate) fn count_from_zero(ir: &mut Ir, op: For) {
    let end = end_of(&mut Builder::before(ir, op), op);
    op.set_upper(ir, &end);
    Normalization { op }.apply(ir);
}
