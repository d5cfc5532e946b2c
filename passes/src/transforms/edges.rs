//! Editing the edges of a control-flow graph, whatever dialect its branches are of.

use terrace_ir::prelude::*;

use crate::analysis::NaturalLoops;

/// The unconditional branch that goes with `neighbour`: that of its dialect, or else the first one registered.
pub(crate) fn jump_kind(ir: &Ir, neighbour: Op) -> Option<OpKind> {
    let registry = ir.context().registry();
    let dialects = registry.dialect(ir.kind(neighbour).dialect()).into_iter().chain(registry.dialects());
    dialects.flat_map(|dialect| &dialect.ops).copied().find(|kind| kind.has_trait(Trait::Jump))
}

/// Builds a jump of a kind that [`jump_kind`] found.
pub(crate) fn build_jump(builder: &mut Builder<'_>, kind: OpKind, target: Successor) {
    let mut state = OpState::new(kind, builder.current_location());
    state.successors.push(target);
    builder.insert(state);
}

/// Whether `block` is entered only by branches, which are known to do nothing but pass their arguments on.
pub(crate) fn has_plain_edges(ir: &Ir, flow: &ControlFlow, block: Block) -> bool {
    let edges = flow.predecessors(block);
    !edges.is_empty() && edges.iter().all(|edge| ir.implements::<dyn BranchLike>(edge.branch))
}

/// Makes `edge` pass `value` after its other arguments.
pub(crate) fn append_edge_arg(ir: &mut Ir, edge: Edge, value: Value) {
    let mut successor = ir.successor(edge.branch, edge.index);
    successor.args.push(value);
    ir.set_successor(edge.branch, edge.index, successor);
}

/// Blocks that run once before a loop, made when they are first asked for.
pub(crate) struct Preheaders {
    pub(crate) loops: NaturalLoops,
    pub(crate) flow: std::sync::Arc<ControlFlow>,
    jumps: SideTable<Block, Option<Op>>,
}

impl Preheaders {
    pub(crate) fn new(ir: &Ir) -> Self {
        Self { loops: NaturalLoops::clone(&ir.analysis()), flow: ir.analysis(), jumps: SideTable::default() }
    }

    /// The jump that is the only way into the loop of `header`.
    pub(crate) fn jump_into(&mut self, ir: &mut Ir, header: Block) -> Option<Op> {
        if self.jumps[header].is_none() {
            let entries = self.flow.predecessors(header).iter().filter(|edge| !self.loops.contains(header, edge.from));
            self.jumps[header] = match entries.copied().collect::<Vec<_>>()[..] {
                [only] if ir.has_trait(only.branch, Trait::Jump) => Some(only.branch),
                ref entries => self.insert(ir, header, entries),
            };
        }
        self.jumps[header]
    }

    fn insert(&mut self, ir: &mut Ir, header: Block, entries: &[Edge]) -> Option<Op> {
        let first = entries.first().filter(|_| has_plain_edges(ir, &self.flow, header))?;
        let (kind, region) = (jump_kind(ir, first.branch)?, ir.parent_region(header)?);
        let types = if entries.len() == 1 { Vec::new() } else { ir.types(ir.args(header)) };
        let preheader = ir.create_block(&types);
        ir.move_block(preheader, region, Some(header));
        let mut target = Successor::new(header, ir.args(preheader));
        for edge in entries {
            let mut successor = Successor { block: preheader, ..ir.successor(edge.branch, edge.index) };
            if entries.len() == 1 {
                target.args = std::mem::take(&mut successor.args);
            }
            ir.set_successor(edge.branch, edge.index, successor);
        }
        let location = ir.location(first.branch);
        build_jump(&mut Builder::new(ir, InsertPoint::End(preheader), location), kind, target);
        self.loops.add_preheader(header, preheader);
        ir.last_op(preheader)
    }
}
