//! Dependence distances: how many iterations of a loop lie between the two ends of a dependence.
//!
//! ```text
//! for i { a[i + 4] = a[i] }      4
//! for i { a[i + k] = a[i] }      k, which is known before the loop starts
//! ```

use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::{Dependences, Edge, slope};

impl Dependences {
    /// How many iterations of `op` after its source the sink of `edge` runs, if that is the same
    /// throughout the loop. Where the result is not positive, there is no such dependence.
    pub(crate) fn distance(&self, ir: &Ir, edge: &Edge, op: For) -> Option<AppliedMap> {
        let source = &self.references()[edge.source];
        let sink = &self.references()[edge.sink];
        let counter = op.counter(ir);
        let both = AppliedMap::concat([&source.subscripts, &sink.subscripts]);
        let is_known = |&operand: &Value| operand == counter || !ir.is_defined_in(operand, op);
        if source.buffer != sink.buffer || !both.operands.iter().all(is_known) {
            return None;
        }
        let input = both.input(counter);
        let (sources, sinks) = both.map.results().split_at(both.map.results().len() / 2);
        for (&from, &to) in sources.iter().zip(sinks) {
            let Some(step) = slope(from, input).filter(|&step| step != 0) else {
                continue;
            };
            if slope(to, input) != Some(step) {
                continue;
            }
            let difference = (from - to).simplify();
            if let Some(elements) = difference.as_constant() {
                return Some(AppliedMap::constant(elements.checked_div(step)?));
            }
            if matches!(step, 1 | -1) && difference.is_quasi_affine() {
                return Some(both.with_results(vec![difference * step]));
            }
        }
        None
    }

    /// Whether running the last iterations of the root once more leaves the same in memory.
    pub(crate) fn never_loads_what_it_stores(&self) -> bool {
        let is_store = |index: usize| self.references()[index].is_store;
        let mut edges = self.edges().iter();
        edges.all(|edge| is_store(edge.source) && is_store(edge.sink))
    }
}
