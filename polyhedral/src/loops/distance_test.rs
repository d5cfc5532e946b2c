//! A run-time test of dependence distances: the iterations go to a loop that may have lanes if no
//! dependence is shorter than its vectors, and else stay in the old one.
//!
//! ```text
//! for i in 0..n { a[i + k] = a[i] }    =>    p = if k <= 0 || k >= 4 { n } else { 0 }
//!                                            for i in 0..p { .. };  for i in p..n { .. }
//! ```

use terrace_dialects::affine::{Apply, For};
use terrace_dialects::arith::{self, CmpI, IntPredicate, Select};
use terrace_ir::prelude::*;

use super::IndexSetSplit;
use super::address_gap::AddressGap;
use super::bounds::{end_of, start_of};

/// A loop of step 1, and the distances of its backward dependences that are no constants.
pub(crate) struct DistanceTest {
    pub(super) op: For,
    pub(super) distances: Vec<AppliedMap>,
    pub(super) gaps: Vec<AddressGap>,
}

impl DistanceTest {
    /// Returns the loop that gets all iterations if so many of them may run side by side.
    pub(crate) fn apply(self, ir: &mut Ir, iterations: usize) -> For {
        let builder = &mut Builder::before(ir, self.op);
        let start = start_of(builder, self.op);
        let start = Apply::create(builder, &start);
        let end = end_of(builder, self.op);
        let mut point = Apply::create(builder, &end);
        let least_gap = arith::index(builder, iterations as i64 - 1);
        for distance in &self.distances {
            // Read as unsigned, the gap of a distance that is not positive is huge.
            let gap = Apply::create(builder, &distance.shifted(-1));
            let is_safe = CmpI::build(builder, IntPredicate::Uge, gap, least_gap);
            point = Select::build(builder, is_safe, point, start);
        }
        for gap in &self.gaps {
            let is_safe = gap.build_test(builder, self.op, iterations);
            point = Select::build(builder, is_safe, point, start);
        }
        let split = IndexSetSplit::check(ir, self.op, &AppliedMap::symbol(point));
        split
            .expect("the point is known before the loop")
            .apply(ir)
            .below
    }
}
