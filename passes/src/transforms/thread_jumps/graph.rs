//! The edges of a region while they are edited, and the repair of values that have got several definitions.

use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use crate::transforms::edges::EdgeEdits;

/// Rewriting an edge with this many arguments counts as one more step.
const ARGS_IN_STEP: usize = 8;

pub(super) struct Graph {
    pub(super) region: Region,
    ways_in: FxHashMap<Block, Vec<Edge>>,
    work: usize,
}

/// The versions of one value.
struct Versions {
    original: Value,
    /// The version that each block ends with.
    at_end: FxHashMap<Block, Value>,
    /// The blocks that have got an argument for it, which their predecessors do not pass yet.
    unfed: Vec<Block>,
}

impl Graph {
    /// `None` unless the region has several blocks, and any of its edges can be given more arguments.
    pub(super) fn of(ir: &Ir, flow: &ControlFlow, region: Region) -> Option<Self> {
        ir.blocks(region)
            .nth(1)
            .and(ir.region_owner(region))
            .filter(|&owner| ir.kind(owner).is_registered())?;
        let ways_in: FxHashMap<_, _> = ir
            .blocks(region)
            .map(|block| (block, flow.predecessors(block).to_vec()))
            .collect();
        let is_plain = ways_in
            .values()
            .flatten()
            .all(|edge| ir.implements::<dyn BranchLike>(edge.branch));
        is_plain.then_some(Self {
            region,
            ways_in,
            work: 0,
        })
    }

    pub(super) fn take_ways_in(&mut self, block: Block) -> Vec<Edge> {
        self.ways_in.remove(&block).unwrap_or_default()
    }

    pub(super) fn add_edge(&mut self, edge: Edge, target: Block) {
        self.ways_in.entry(target).or_default().push(edge);
    }

    /// How many steps were made since the last call.
    pub(super) fn take_work(&mut self) -> usize {
        std::mem::take(&mut self.work)
    }

    /// Makes each use of `original` take the version that reaches it, through new block arguments where several do.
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
            unfed: Vec::new(),
        };
        for found in ir.uses(original).collect::<Vec<_>>() {
            let mut around = std::iter::once(found.user)
                .chain(ir.ancestors(found.user))
                .filter_map(|op| ir.parent_block(op));
            let block = around.find(|&block| ir.parent_region(block) == Some(self.region));
            drop(around);
            if let Some(block) = block {
                let version = self.version_in(ir, block, &mut versions);
                ir.set_operand(found.user, found.index, version);
            }
        }
        let mut edits = EdgeEdits::default();
        while let Some(block) = versions.unfed.pop() {
            for edge in self.ways_in[&block].clone() {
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

    fn version_in(&mut self, ir: &mut Ir, mut block: Block, versions: &mut Versions) -> Value {
        let mut path = Vec::new();
        let version = loop {
            self.work += 1;
            if let Some(&version) = versions.at_end.get(&block) {
                break version;
            }
            // Only a block that can no longer be reached keeps this, and ends a walk that comes round to it.
            versions.at_end.insert(block, versions.original);
            path.push(block);
            match self.ways_in.get(&block).map_or(&[][..], Vec::as_slice) {
                [] => break versions.original,
                [only] => block = only.from,
                _ => {
                    versions.unfed.push(block);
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
