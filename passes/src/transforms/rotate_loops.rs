//! Loop rotation.
//!
//! ```text
//! before: br head                       before: test; br body, exit
//! head:   test; br body, exit     =>    body:   ...; test; br body, exit
//! body:   ...; br head
//! ```

use terrace_ir::prelude::*;

use super::edges::{Preheaders, split_edge};
use super::simplify_cfg;
use crate::analysis::NaturalLoops;
use crate::walk;

/// Moves the test of a loop of blocks from its top to its bottom, and puts a copy before the loop.
///
/// An iteration then takes one branch, not two, and what is hoisted from the body runs only if the body does.
#[pass("rotate-loops", on = function)]
pub struct RotateLoops {
    /// The most ops that are copied for one loop.
    #[default(16)]
    max_header_size: usize,
}

impl Pass for RotateLoops {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let mut preheaders = Preheaders::new(ir);
        let flow = ir.analysis::<ControlFlow>();
        let mut headers = preheaders.loops.headers().to_vec();
        headers.retain(|&header| self.tests_at_top(ir, &flow, &preheaders.loops, header));
        if headers.is_empty() {
            return Ok(());
        }
        let mut entries = Vec::new();
        for header in headers {
            entries.extend(preheaders.jump_into(ir, header));
        }
        entries.retain(|&entry| split_tests_edges(ir, entry).is_some());
        // Rotation changes no dominance among the blocks that it asks about, so one snapshot serves
        // for all loops.
        let dominance = ir.analysis::<Dominance>();
        for entry in entries {
            context.count("loops rotated", usize::from(rotate(ir, &dominance, entry)?));
        }
        simplify_cfg::simplify(ir).map(drop)
    }
}

impl RotateLoops {
    fn tests_at_top(
        &self,
        ir: &Ir,
        flow: &ControlFlow,
        loops: &NaturalLoops,
        header: Block,
    ) -> bool {
        let leaves = |block: Block| {
            ir.block_successors(block)
                .iter()
                .any(|&next| !loops.contains(header, next))
        };
        let mut latches = flow
            .predecessors(header)
            .iter()
            .filter(|edge| loops.contains(header, edge.from));
        let can_copy = ir.ops(header).nth(self.max_header_size).is_none()
            && ir.ops(header).all(|op| ir.regions(op).is_empty());
        let ends_in_test = ir.block_successors(header).len() == 2
            && ir
                .last_op(header)
                .is_some_and(|test| ir.implements::<dyn BranchLike>(test));
        can_copy && ends_in_test && leaves(header) && !latches.any(|latch| leaves(latch.from))
    }
}

/// Gives both edges out of the header that `entry` jumps to a block of their own, which can take
/// new arguments.
fn split_tests_edges(ir: &mut Ir, entry: Op) -> Option<()> {
    let from = ir.successors(entry)[0];
    let branch = ir.last_op(from)?;
    for index in 0..2 {
        split_edge(
            ir,
            Edge {
                from,
                branch,
                index,
            },
        )?;
    }
    Some(())
}

/// Replaces the jump `entry` by a copy of its target, and says whether it could.
fn rotate(ir: &mut Ir, dominance: &Dominance, entry: Op) -> Result<bool> {
    let header = ir.successors(entry)[0];
    let ops: Vec<Op> = ir.ops(header).collect();
    let Some(&test) = ops.last() else {
        return Ok(false);
    };
    let Some(crossings) = crossings(ir, dominance, header) else {
        return Ok(false);
    };

    // The header's values are about to have two definitions, so its successors take them as
    // arguments.
    let mut successors = ir.all_successors(test);
    for Crossing { value, side, uses } in crossings {
        let target = successors[side].block;
        let arg = ir.add_arg(target, ir.ty(value), ir.value_location(value));
        for found in uses {
            ir.set_operand(found.user, found.index, arg);
        }
        successors[side].args.push(value);
    }
    ir.set_successors(test, &successors);
    let mut mapping = Mapping::default();
    mapping.insert_all(ir.args(header), ir.successor_args(entry, 0));
    let mut builder = Builder::before(ir, entry);
    for op in ops {
        builder.insert_clone(op, &mut mapping);
    }
    ir.erase_op(entry)?;
    Ok(true)
}

/// The uses of one of the header's values that lie beyond one of its two edges.
struct Crossing {
    value: Value,
    side: usize,
    uses: Vec<Use>,
}

/// `None` if a use can be reached along both edges, as after a loop with a second exit.
fn crossings(ir: &Ir, dominance: &Dominance, header: Block) -> Option<Vec<Crossing>> {
    let region = ir.parent_region(header)?;
    let targets = ir.block_successors(header);
    let mut crossings = Vec::new();
    for value in walk::values_defined_in(ir, header) {
        let mut uses_by_side = [Vec::new(), Vec::new()];
        for found in ir.uses(value) {
            let block = walk::enclosing_block(ir, region, found.user)?;
            if block != header {
                let leads_there = |&target: &Block| dominance.block_dominates(target, block);
                let side = targets.iter().position(leads_there)?;
                uses_by_side[side].push(found);
            }
        }
        for (side, uses) in uses_by_side.into_iter().enumerate() {
            if !uses.is_empty() {
                crossings.push(Crossing { value, side, uses });
            }
        }
    }
    Some(crossings)
}
