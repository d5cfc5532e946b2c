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
        let entries: Vec<Op> = headers
            .iter()
            .filter_map(|&header| preheaders.jump_into(ir, header))
            .collect();
        let entries: Vec<Op> = entries
            .into_iter()
            .filter(|&entry| split_tests_edges(ir, entry).is_some())
            .collect();
        // Rotation changes no dominance among the blocks that it asks about, so one snapshot serves for all loops.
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
        ir.ops(header).nth(self.max_header_size).is_none()
            && ir.ops(header).all(|op| ir.regions(op).is_empty())
            && ir
                .last_op(header)
                .is_some_and(|test| ir.implements::<dyn BranchLike>(test))
            && ir.block_successors(header).len() == 2
            && leaves(header)
            && !latches.any(|latch| leaves(latch.from))
    }
}

/// Gives both edges out of the header that `entry` jumps to a block of their own, which can take new arguments.
fn split_tests_edges(ir: &mut Ir, entry: Op) -> Option<()> {
    let from = ir.successors(entry)[0];
    let branch = ir.last_op(from)?;
    (0..2).try_for_each(|index| {
        split_edge(
            ir,
            Edge {
                from,
                branch,
                index,
            },
        )
        .map(drop)
    })
}

/// Replaces the jump `entry` by a copy of its target, and says whether it could.
fn rotate(ir: &mut Ir, dominance: &Dominance, entry: Op) -> Result<bool> {
    let header = ir.successors(entry)[0];
    let ops: Vec<Op> = ir.ops(header).collect();
    let (Some(&test), Some(crossings)) = (ops.last(), crossings(ir, dominance, header)) else {
        return Ok(false);
    };
    let mut successors = ir.all_successors(test);
    for Crossing { value, side, uses } in crossings {
        let arg = ir.add_arg(
            ir.successors(test)[side],
            ir.ty(value),
            ir.value_location(value),
        );
        uses.into_iter()
            .for_each(|found| ir.set_operand(found.user, found.index, arg));
        successors[side].args.push(value);
    }
    ir.set_successors(test, &successors);
    let mut mapping = Mapping::default();
    mapping.insert_all(ir.args(header), ir.successor_args(entry, 0));
    let mut builder = Builder::before(ir, entry);
    for op in ops {
        builder.insert_clone(op, &mut mapping);
    }
    ir.erase_op(entry).map(|()| true)
}

/// The uses of one of the header's values that lie beyond one of its two edges.
struct Crossing {
    value: Value,
    side: usize,
    uses: Vec<Use>,
}

/// `None` if a use can be reached along both edges, as after a loop with a second exit.
fn crossings(ir: &Ir, dominance: &Dominance, header: Block) -> Option<Vec<Crossing>> {
    let region = ir.parent_region(header);
    let mut crossings = Vec::new();
    for &value in ir
        .args(header)
        .iter()
        .chain(ir.ops(header).flat_map(|op| ir.results(op)))
    {
        let mut sides = [0, 1].map(|side| Crossing {
            value,
            side,
            uses: Vec::new(),
        });
        for found in ir.uses(value) {
            let mut around = std::iter::once(found.user)
                .chain(ir.ancestors(found.user))
                .filter_map(|op| ir.parent_block(op));
            let block = around.find(|&block| ir.parent_region(block) == region)?;
            if block != header {
                let side = ir
                    .block_successors(header)
                    .iter()
                    .position(|&side| dominance.block_dominates(side, block))?;
                sides[side].uses.push(found);
            }
        }
        crossings.extend(
            sides
                .into_iter()
                .filter(|crossing| !crossing.uses.is_empty()),
        );
    }
    Some(crossings)
}
