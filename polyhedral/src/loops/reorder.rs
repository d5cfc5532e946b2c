//! Statement reordering: the ops of a body are sorted so that every dependence runs forwards through
//! it, as lanes need.
//!
//! ```text
//! for i { a[i] = x; b[i] = a[i + 1] }    =>    for i { t = a[i + 1]; a[i] = x; b[i] = t }
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use terrace_dialects::affine::For;
use terrace_ir::prelude::*;

use super::{Refusal, root_loop};
use crate::nest::{Dependences, is_innermost};

/// An innermost loop, and a better order for the ops of its body.
pub struct Reordering {
    op: For,
    order: Vec<Op>,
}

impl Reordering {
    /// Checks that some dependences of the root run backwards, and that they form no cycle.
    pub fn check(ir: &Ir, dependences: &Dependences) -> Result<Self, Refusal> {
        let op = root_loop(ir, dependences)?;
        let mut backwards = dependences.against_lanes(0);
        if !is_innermost(ir, op) || backwards.all(|edge| edge.source == edge.sink) {
            return Err(Refusal::NothingToDo);
        }
        let mut statements: Vec<Op> = ir.ops(op.block(ir)).collect();
        statements.pop();

        // An op within a conditional counts as that conditional.
        let mut statement_of = FxHashMap::default();
        let mut edges = Vec::new();
        for (index, &statement) in statements.iter().enumerate() {
            for inner in std::iter::once(statement).chain(ir.descendants(statement)) {
                statement_of.insert(inner, index);
                let operands = ir.operands(inner).iter();
                let definitions = operands.filter_map(|&operand| ir.defining_op(operand));
                let sources = definitions.filter_map(|source| statement_of.get(&source));
                edges.extend(sources.map(|&source| (source, index)));
            }
        }
        let statement = |reference: usize| statement_of[&dependences.references()[reference].op];
        for edge in dependences.edges() {
            edges.push((statement(edge.source), statement(edge.sink)));
        }
        edges.retain(|(source, sink)| source != sink);
        if edges.iter().all(|(source, sink)| source < sink) {
            return Err(Refusal::NothingToDo);
        }
        let order = topological_order(statements.len(), &edges).ok_or(Refusal::Dependence)?;
        let order = order.into_iter().map(|index| statements[index]).collect();
        Ok(Self { op, order })
    }

    /// Moves the ops.
    pub fn apply(self, ir: &mut Ir) {
        let end = self.op.terminator(ir).into();
        for op in self.order {
            ir.move_op(op, InsertPoint::Before(end));
        }
    }
}

/// The numbers below `count`, each as early as the `edges` allow, unless those have a cycle.
fn topological_order(count: usize, edges: &[(usize, usize)]) -> Option<Vec<usize>> {
    let mut successors = vec![Vec::new(); count];
    let mut waits_for = vec![0; count];
    for &(source, sink) in edges {
        successors[source].push(sink);
        waits_for[sink] += 1;
    }
    let free = (0..count).filter(|&node| waits_for[node] == 0);
    let mut ready: BinaryHeap<_> = free.map(Reverse).collect();
    let mut order = Vec::new();
    while let Some(Reverse(node)) = ready.pop() {
        order.push(node);
        for &successor in &successors[node] {
            waits_for[successor] -= 1;
            if waits_for[successor] == 0 {
                ready.push(Reverse(successor));
            }
        }
    }
    (order.len() == count).then_some(order)
}
