//! The counters of a loop, and making more of them.

use rustc_hash::FxHashMap;
use terrace_dialects::arith::AddI;
use terrace_dialects::cfg::PtrAdd;
use terrace_ir::prelude::*;

use super::polynomial::{Polynomial, Polynomials};
use crate::analysis::NaturalLoops;
use crate::transforms::edges::{Preheaders, append_edge_arg};

struct Counter {
    start: Polynomial,
    step: Polynomial,
}

/// A loop with one way in and one way round, and the arguments of its header that grow by a fixed step.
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
        let passed = ir
            .successor_args(entry, 0)
            .iter()
            .zip(ir.successor_args(back_edge.branch, back_edge.index));
        for (&arg, (&start, &next)) in ir.args(header).iter().zip(passed) {
            let step = polynomials.of(next).minus(&Polynomial::variable(arg));
            if ir.ty(arg).is_index()
                && step
                    .variables()
                    .all(|value| found.is_fixed(ir, &preheaders.loops, value))
            {
                found.counters.insert(
                    arg,
                    Counter {
                        start: polynomials.of(start),
                        step,
                    },
                );
            }
        }
        Some(found)
    }

    pub(super) fn is_fixed(&self, ir: &Ir, loops: &NaturalLoops, value: Value) -> bool {
        ir.defining_block(value)
            .is_some_and(|block| !loops.contains(self.header, block))
    }

    /// Whether a product grows by a fixed step: one factor is a counter, and the others are fixed.
    pub(super) fn is_linear(&self, ir: &Ir, loops: &NaturalLoops, factors: &[Value]) -> bool {
        let mut varying = factors
            .iter()
            .filter(|&&factor| !self.is_fixed(ir, loops, factor));
        varying
            .next()
            .is_some_and(|factor| self.counters.contains_key(factor))
            && varying.next().is_none()
    }

    /// What a sum of [linear](Self::is_linear) terms is in the first iteration, and by how much it grows in each.
    pub(super) fn start_and_step(&self, linear: &Polynomial) -> (Polynomial, Polynomial) {
        let with = |part: fn(&Counter) -> &Polynomial| {
            linear.substitute(|value| self.counters.get(&value).map(part).cloned())
        };
        (
            with(|counter| &counter.start),
            with(|counter| &counter.step),
        )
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
