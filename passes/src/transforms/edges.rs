//! Editing the edges of a control-flow graph, whatever dialect its branches are of.

use std::collections::BTreeMap;

use terrace_ir::prelude::*;

use crate::analysis::NaturalLoops;

/// A branch with more successors than this is too costly to rewrite for each edge whose arguments
/// change.
const MAX_NARROW: usize = 8;

fn is_wide(ir: &Ir, branch: Op) -> bool {
    ir.successors(branch).len() > MAX_NARROW
}

/// Changes to many edges. Those of a wide branch are made together, and do not show until then.
#[derive(Default)]
pub(crate) struct EdgeEdits(BTreeMap<Op, Vec<Successor>>);

impl EdgeEdits {
    pub(crate) fn set(&mut self, ir: &mut Ir, edge: Edge, successor: Successor) {
        let Edge { branch, index, .. } = edge;
        if is_wide(ir, branch) {
            let successors = self
                .0
                .entry(branch)
                .or_insert_with(|| ir.all_successors(branch));
            successors[index] = successor;
        } else {
            ir.set_successor(branch, index, successor);
        }
    }

    /// Makes the changes that are left, and returns how many edges had to be rewritten for them.
    pub(crate) fn finish(self, ir: &mut Ir) -> usize {
        for (&branch, successors) in &self.0 {
            ir.set_successors(branch, successors);
        }
        self.0.values().map(Vec::len).sum()
    }
}

/// The unconditional branch that goes with `neighbour`: that of its dialect, or else the first one
/// registered.
pub(crate) fn jump_kind(ir: &Ir, neighbour: Op) -> Option<OpKind> {
    let registry = ir.context().registry();
    let dialects = registry
        .dialect(ir.kind(neighbour).dialect())
        .into_iter()
        .chain(registry.dialects());
    dialects
        .flat_map(|dialect| &dialect.ops)
        .copied()
        .find(|kind| kind.has_trait(Trait::Jump))
}

/// Whether `block` is entered only by branches, which are known to do nothing but pass their
/// arguments on.
pub(crate) fn has_plain_edges(ir: &Ir, flow: &ControlFlow, block: Block) -> bool {
    let edges = flow.predecessors(block);
    !edges.is_empty()
        && edges
            .iter()
            .all(|edge| ir.implements::<dyn BranchLike>(edge.branch))
}

/// Makes `branch` pass `value` to its successor number `index`, after the other arguments.
pub(crate) fn append_edge_arg(ir: &mut Ir, branch: Op, index: usize, value: Value) {
    let mut successor = ir.successor(branch, index);
    successor.args.push(value);
    ir.set_successor(branch, index, successor);
}

/// Puts a new block, which holds only a jump, on `edge`.
pub(crate) fn split_edge(ir: &mut Ir, edge: Edge) -> Option<Block> {
    if is_wide(ir, edge.branch) {
        return join_edges(ir, &[edge]);
    }
    let between = block_that_jumps(ir, edge, &[])?;
    ir.set_successor(edge.branch, edge.index, between.into());
    Some(between)
}

/// Leads `edges`, which have one target, through a new block that passes their arguments on.
fn join_edges(ir: &mut Ir, edges: &[Edge]) -> Option<Block> {
    let target = ir.successor(edges[0].branch, edges[0].index);
    let between = block_that_jumps(ir, edges[0], &ir.types(&target.args))?;
    let jump = ir.last_op(between)?;
    ir.set_successor(jump, 0, Successor::new(target.block, ir.args(between)));
    for edge in edges {
        let args = ir.successor_args(edge.branch, edge.index);
        ir.set_successor(edge.branch, edge.index, Successor::new(between, args));
    }
    Some(between)
}

/// A new block, with arguments of these types, that goes where `edge` does.
fn block_that_jumps(ir: &mut Ir, edge: Edge, arg_types: &[Type]) -> Option<Block> {
    let target = ir.successor(edge.branch, edge.index);
    let kind = jump_kind(ir, edge.branch)?;
    let region = ir.parent_region(edge.from)?;
    let between = ir.create_block(&[]);
    let location = ir.location(edge.branch);
    for &ty in arg_types {
        ir.add_arg(between, ty, location);
    }
    ir.move_block(between, region, Some(target.block));
    Builder::new(ir, InsertPoint::End(between), location).jump(kind, target);
    Some(between)
}

/// Blocks that run once before a loop, made when they are first asked for.
pub(crate) struct Preheaders {
    pub(crate) loops: NaturalLoops,
    pub(crate) flow: std::sync::Arc<ControlFlow>,
    jumps: SideTable<Block, Option<Op>>,
}

impl Preheaders {
    pub(crate) fn new(ir: &Ir) -> Self {
        Self {
            loops: NaturalLoops::clone(&ir.analysis()),
            flow: ir.analysis(),
            jumps: SideTable::default(),
        }
    }

    /// The edge that is the only way round the loop of `header`, if that can be given more
    /// arguments.
    pub(crate) fn only_back_edge(&self, ir: &Ir, header: Block) -> Option<Edge> {
        let mut edges = self
            .flow
            .predecessors(header)
            .iter()
            .filter(|edge| self.loops.contains(header, edge.from));
        let first = *edges.next()?;
        let is_only = edges.next().is_none();
        (is_only && has_plain_edges(ir, &self.flow, header)).then_some(first)
    }

    /// The jump that is the only way into the loop of `header`.
    pub(crate) fn jump_into(&mut self, ir: &mut Ir, header: Block) -> Option<Op> {
        if self.jumps[header].is_none() {
            let mut entries = self.flow.predecessors(header).to_vec();
            entries.retain(|edge| !self.loops.contains(header, edge.from));
            self.jumps[header] = match entries[..] {
                [only] if ir.has_trait(only.branch, Trait::Jump) => Some(only.branch),
                _ => self.insert(ir, header, &entries),
            };
        }
        self.jumps[header]
    }

    fn insert(&mut self, ir: &mut Ir, header: Block, entries: &[Edge]) -> Option<Op> {
        if !has_plain_edges(ir, &self.flow, header) {
            return None;
        }
        let preheader = match *entries {
            [] => return None,
            [only] => split_edge(ir, only)?,
            _ => join_edges(ir, entries)?,
        };
        self.loops.add_preheader(header, preheader);
        ir.last_op(preheader)
    }
}
