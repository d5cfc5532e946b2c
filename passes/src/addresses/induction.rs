//! Induction variables: finding those of a loop of blocks, and adding more.

use rustc_hash::FxHashMap;
use terrace_dialects::arith::AddI;
use terrace_dialects::cfg::PtrAdd;
use terrace_ir::prelude::*;

use super::polynomial::{Polynomial, Polynomials};
use crate::analysis::NaturalLoops;
use crate::transforms::edges::{Preheaders, append_edge_arg};

/// An induction variable: it is `start + step * i` in iteration `i`.
struct Counter {
    start: Polynomial,
    step: Polynomial,
}

/// A loop with one way in and one way round, and the arguments of its header that grow by a fixed
/// step.
pub(super) struct CountedLoop {
    header: Block,
    /// The jump into the loop.
    pub(super) entry: Op,
    back_edge: Edge,
    counters: FxHashMap<Value, Counter>,
}

impl CountedLoop {
    pub(super) fn new(
        ir: &mut Ir,
        preheaders: &mut Preheaders,
        polynomials: &Polynomials,
        header: Block,
    ) -> Option<Self> {
        let back_edge = preheaders.only_back_edge(ir, header)?;
        let entry = preheaders.jump_into(ir, header)?;
        let mut found = Self {
            header,
            entry,
            back_edge,
            counters: FxHashMap::default(),
        };
        let starts = ir.successor_args(entry, 0);
        let nexts = ir.successor_args(back_edge.branch, back_edge.index);
        for (position, &arg) in ir.args(header).iter().enumerate() {
            let step = polynomials
                .of(nexts[position])
                .minus(&Polynomial::variable(arg));
            let is_invariant = |value| found.is_invariant(ir, &preheaders.loops, value);
            if ir.ty(arg).is_index() && step.variables().all(is_invariant) {
                let start = polynomials.of(starts[position]);
                found.counters.insert(arg, Counter { start, step });
            }
        }
        Some(found)
    }

    pub(super) fn is_invariant(&self, ir: &Ir, loops: &NaturalLoops, value: Value) -> bool {
        ir.defining_block(value)
            .is_some_and(|block| !loops.contains(self.header, block))
    }

    /// Whether a product grows by a fixed step: one factor is a counter, and the others are
    /// invariant.
    pub(super) fn is_linear(&self, ir: &Ir, loops: &NaturalLoops, factors: &[Value]) -> bool {
        let mut varying = factors
            .iter()
            .filter(|&&factor| !self.is_invariant(ir, loops, factor));
        varying
            .next()
            .is_some_and(|factor| self.counters.contains_key(factor))
            && varying.next().is_none()
    }

    /// What a sum of [linear](Self::is_linear) terms is in the first iteration, and by how much it
    /// grows in each.
    pub(super) fn start_and_step(&self, linear: &Polynomial) -> (Polynomial, Polynomial) {
        let start = linear.substitute(|value| Some(self.counters.get(&value)?.start.clone()));
        let step = linear.substitute(|value| Some(self.counters.get(&value)?.step.clone()));
        (start, step)
    }

    /// Adds a counter, a pointer or an `index`, to the header.
    pub(super) fn add_counter(&self, ir: &mut Ir, start: Value, step: Value) -> Value {
        let Edge { branch, index, .. } = self.back_edge;
        let counter = ir.add_arg(self.header, ir.ty(start), ir.location(branch));
        let advance = if ir.ty(start).is_index() {
            AddI::build
        } else {
            PtrAdd::build
        };
        let next = advance(&mut Builder::before(ir, branch), counter, step);
        append_edge_arg(ir, self.entry, 0, start);
        append_edge_arg(ir, branch, index, next);
        counter
    }
}
