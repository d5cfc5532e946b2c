//! The edges of a region while they are edited, and the repair of values that have got several
//! definitions.

use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use crate::transforms::edges::EdgeEdits;
use crate::walk;

/// Rewriting an edge with this many arguments counts as one more step.
const ARGS_IN_STEP: usize = 8;

pub(super) struct Graph {
    pub(super) region: Region,
    predecessors: FxHashMap<Block, Vec<Edge>>,
    /// The steps that are yet to be charged to the pass's budget.
    work: usize,
}

/// The versions of one value.
struct Versions {
    original: Value,
    /// The version that each block ends with.
    at_end: FxHashMap<Block, Value>,
    /// The blocks that have got an argument for it, which their predecessors do not pass yet.
    incomplete: Vec<Block>,
}

impl Graph {
    /// `None` unless the region has several blocks, and any of its edges can be given more
    /// arguments.
    pub(super) fn of(ir: &Ir, flow: &ControlFlow, region: Region) -> Option<Self> {
        let has_several_blocks = ir.blocks(region).nth(1).is_some();
        if !has_several_blocks || !ir.kind(ir.region_owner(region)?).is_registered() {
            return None;
        }
        let predecessors: FxHashMap<_, _> = ir
            .blocks(region)
            .map(|block| (block, flow.predecessors(block).to_vec()))
            .collect();
        let is_plain = predecessors
            .values()
            .flatten()
            .all(|edge| ir.implements::<dyn BranchLike>(edge.branch));
        is_plain.then_some(Self {
            region,
            predecessors,
            work: 0,
        })
    }

    pub(super) fn take_predecessors(&mut self, block: Block) -> Vec<Edge> {
        self.predecessors.remove(&block).unwrap_or_default()
    }

    pub(super) fn add_edge(&mut self, edge: Edge, target: Block) {
        self.predecessors.entry(target).or_default().push(edge);
    }

    /// How many steps were made since the last call.
    pub(super) fn take_work(&mut self) -> usize {
        std::mem::take(&mut self.work)
    }

    /// Makes each use of `original` take the version that reaches it, through new block arguments
    /// where several do.
    pub(super) fn join_versions(
        &mut self,
        ir: &mut Ir,
        original: Value,
        at_end: FxHashMap<Block, Value>,
    ) {
        self.work += at_end.len();
        let mut versions = Versions {
            original,
            at_end,
            incomplete: Vec::new(),
        };
        for found in ir.uses(original).collect::<Vec<_>>() {
            if let Some(block) = walk::enclosing_block(ir, self.region, found.user) {
                let version = self.version_in(ir, block, &mut versions);
                ir.set_operand(found.user, found.index, version);
            }
        }
        let mut edits = EdgeEdits::default();
        while let Some(block) = versions.incomplete.pop() {
            for edge in self.predecessors[&block].clone() {
                let version = self.version_in(ir, edge.from, &mut versions);
                let mut successor = ir.successor(edge.branch, edge.index);
                successor.args.push(version);
                self.work += successor.args.len() / ARGS_IN_STEP;
                edits.set(ir, edge, successor);
            }
        }
        self.finish(ir, edits);
    }

    /// Makes the last of `edits`, and counts that as work.
    pub(super) fn finish(&mut self, ir: &mut Ir, edits: EdgeEdits) {
        self.work += edits.finish(ir);
    }

    /// The version that `block` ends with. A join on the way up gets an argument for it.
    fn version_in(&mut self, ir: &mut Ir, mut block: Block, versions: &mut Versions) -> Value {
        let mut path = Vec::new();
        let version = loop {
            self.work += 1;
            if let Some(&version) = versions.at_end.get(&block) {
                break version;
            }
            // Only a block that can no longer be reached keeps this, and ends a walk that comes
            // round to it.
            versions.at_end.insert(block, versions.original);
            path.push(block);
            match self.predecessors.get(&block).map_or(&[][..], Vec::as_slice) {
                [] => break versions.original,
                [only] => block = only.from,
                _ => {
                    versions.incomplete.push(block);
                    break ir.add_arg(
                        block,
                        ir.ty(versions.original),
                        ir.value_location(versions.original),
                    );
                }
            }
        };
        versions
            .at_end
            .extend(path.into_iter().map(|block| (block, version)));
        version
    }
}
