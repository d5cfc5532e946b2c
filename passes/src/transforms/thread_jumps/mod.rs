//! Jump threading.
//!
//! ```text
//! ^a: br ^test(true)                         ^a: br ^yes
//! ^b: br ^test(%c)                     =>    ^b: br ^test(%c)
//! ^test(%f): cond_br %f, ^yes, ^no           ^test(%f): cond_br %f, ^yes, ^no
//! ```

mod graph;

use graph::Graph;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_ir::prelude::*;

use super::Canonicalizer;
use super::dce::remove_unreachable_blocks;
use super::edges::{EdgeEdits, jump_kind};
use crate::analysis::dataflow::Domain;
use crate::analysis::{Constants, NaturalLoops};
use crate::walk;

/// Sends an edge whose constant arguments decide its target's branch straight to where that branch would go.
///
/// The edge gets a copy of the target, so the arguments may have any other uses. A three-way compare that feeds a chain
/// of tests or a switch thus leaves no -1, 0 or 1 behind. The header of a loop is never copied.
#[pass("thread-jumps", on = function)]
pub struct ThreadJumps {
    /// The most ops that a copied block may have.
    #[default(12)]
    max_block_size: usize,
    /// How many ops may be copied and blocks visited, for each op of the function.
    #[default(32)]
    effort: usize,
}

/// A sweep threads a whole chain of tests. Another finds what only the clean-up between them
/// uncovers.
const MAX_SWEEPS: usize = 4;

impl Pass for ThreadJumps {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let mut budget = self
            .effort
            .saturating_mul(ir.descendants(ir.root()).count());
        for _ in 0..MAX_SWEEPS {
            let threaded = self.sweep(ir, &mut budget)?;
            if threaded == 0 {
                break;
            }
            context.count("edges threaded", threaded);
            remove_unreachable_blocks(ir)?;
            Canonicalizer::default().run(ir, context)?;
            if budget == 0 {
                context.remark(
                    ir.location(ir.root()),
                    "stopped threading jumps: the budget is spent",
                );
                break;
            }
        }
        Ok(())
    }
}

impl ThreadJumps {
    fn sweep(&self, ir: &mut Ir, budget: &mut usize) -> Result<usize> {
        let flow = ir.analysis::<ControlFlow>();
        let loops = ir.analysis::<NaturalLoops>();
        let mut threaded = 0;
        for region in walk::regions(ir) {
            let Some(mut graph) = Graph::of(ir, &flow, region) else {
                continue;
            };
            for &block in flow.reverse_post_order(region) {
                let is_loop_header = loops.innermost(block) == Some(block);
                if *budget > 0 && !is_loop_header && self.can_copy(ir, block) {
                    threaded += thread(ir, &mut graph, block)?;
                    *budget = budget.saturating_sub(graph.take_work());
                }
            }
        }
        Ok(threaded)
    }

    fn can_copy(&self, ir: &Ir, block: Block) -> bool {
        let is_plain = |op: Op| {
            ir.regions(op).is_empty()
                && ir.kind(op).is_registered()
                && !ir.has_trait(op, Trait::Symbol)
        };
        !ir.args(block).is_empty()
            && ir.block_successors(block).len() > 1
            && ir.ops(block).nth(self.max_block_size).is_none()
            && ir.ops(block).all(is_plain)
    }
}

/// Threads all the edges into `block` that can be, and says how many.
fn thread(ir: &mut Ir, graph: &mut Graph, block: Block) -> Result<usize> {
    let Some(branch) = ir.terminator(block) else {
        return Ok(0);
    };
    let Some(jump) = jump_kind(ir, branch) else {
        return Ok(0);
    };
    let body: Vec<Op> = ir.ops(block).filter(|&op| op != branch).collect();
    let mut copies = Vec::new();
    let mut edits = EdgeEdits::default();
    for edge in graph.take_predecessors(block) {
        let Some(index) = decided_successor(ir, edge, &body, branch) else {
            graph.add_edge(edge, block);
            continue;
        };

        // The copy runs the body on what the edge passes, and then jumps.
        let mut mapping = Mapping::default();
        mapping.insert_all(ir.args(block), ir.successor_args(edge.branch, edge.index));
        let copy = ir.create_block(&[]);
        ir.move_block(copy, graph.region, Some(block));
        let location = ir.location(branch);
        let mut builder = Builder::new(ir, InsertPoint::End(copy), location);
        for &op in &body {
            builder.insert_clone(op, &mut mapping);
        }
        let mut onward = builder.successor(branch, index);
        let target = onward.block;
        onward.args = mapping.get_all(&onward.args);
        builder.jump(jump, onward);

        edits.set(ir, edge, copy.into());
        graph.add_edge(edge, copy);
        let leaving = Edge {
            from: copy,
            branch: ir.last_op(copy).expect("it was just built"),
            index: 0,
        };
        graph.add_edge(leaving, target);
        copies.push((copy, mapping));
    }
    graph.finish(ir, edits);
    if copies.is_empty() {
        return Ok(0);
    }

    // Each value of the block now has a definition in every copy too.
    for value in walk::values_defined_in(ir, block) {
        let versions = copies
            .iter()
            .map(|(copy, mapping)| (*copy, mapping.get(value)));
        graph.join_versions(ir, value, versions.chain([(block, value)]).collect());
    }
    Ok(copies.len())
}

/// The successor that `branch` takes after `body` whenever their block is entered by `edge`.
fn decided_successor(ir: &Ir, edge: Edge, body: &[Op], branch: Op) -> Option<usize> {
    let block = ir.parent_block(branch)?;
    let passed = ir.successor_args(edge.branch, edge.index);
    let mut known = FxHashMap::<Value, Attr>::default();
    for (&arg, &value) in ir.args(block).iter().zip(passed) {
        // Earlier threading can make the block a loop's header, and a copy cannot tell its values
        // from those of the last iteration.
        if ir.defining_block(value) == Some(block) {
            return None;
        }
        if let Some(constant) = ir.constant(value) {
            known.insert(arg, constant);
        }
    }
    if known.is_empty() {
        return None;
    }
    let operands = |op: Op, known: &FxHashMap<Value, Attr>| -> SmallVec<[Option<Attr>; 3]> {
        ir.own_operands(op)
            .iter()
            .map(|&value| known.get(&value).copied().or_else(|| ir.constant(value)))
            .collect()
    };
    let domain = Constants::default();
    for &op in body {
        let facts = domain.transfer(ir, op, &operands(op, &known))?;
        for (&result, fact) in ir.results(op).iter().zip(facts) {
            if let Some(constant) = fact {
                known.insert(result, constant);
            }
        }
    }
    domain.taken_successor(ir, branch, &operands(branch, &known))
}
