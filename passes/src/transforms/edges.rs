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

/// Makes `branch` pass `value` to its successor number `index`, after the other arguments.
pub(crate) fn append_edge_arg(ir: &mut Ir, branch: Op, index: usize, value: Value) {
    let mut successor = ir.successor(branch, index);
    successor.args.push(value);
    ir.set_successor(branch, index, successor);
}

/// Puts a new block, which holds only a jump, on `edge`.
pub(crate) fn split_edge(ir: &mut Ir, edge: Edge) -> Option<Block> {
    let target = ir.successor(edge.branch, edge.index);
    let (kind, region) = (jump_kind(ir, edge.branch)?, ir.parent_region(edge.from)?);
    let (between, location) = (ir.create_block(&[]), ir.location(edge.branch));
    ir.move_block(between, region, Some(target.block));
    ir.set_successor(edge.branch, edge.index, between.into());
    build_jump(&mut Builder::new(ir, InsertPoint::End(between), location), kind, target);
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
        Self { loops: NaturalLoops::clone(&ir.analysis()), flow: ir.analysis(), jumps: SideTable::default() }
    }

    /// The edge that is the only way round the loop of `header`, if that can be given more arguments.
    pub(crate) fn only_back_edge(&self, ir: &Ir, header: Block) -> Option<Edge> {
        let mut edges = self.flow.predecessors(header).iter().filter(|edge| self.loops.contains(header, edge.from));
        edges.next().copied().filter(|_| edges.next().is_none() && has_plain_edges(ir, &self.flow, header))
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
        let preheader = split_edge(ir, *first)?;
        let jump = ir.last_op(preheader)?;
        if entries.len() > 1 {
            let first_args = ir.successor_args(jump, 0).to_vec();
            ir.set_successor(first.branch, first.index, Successor { block: preheader, args: first_args });
            for edge in &entries[1..] {
                let successor = Successor { block: preheader, ..ir.successor(edge.branch, edge.index) };
                ir.set_successor(edge.branch, edge.index, successor);
            }
            let location = ir.location(jump);
            let args = ir.types(ir.args(header)).into_iter().map(|ty| ir.add_arg(preheader, ty, location)).collect();
            ir.set_successor(jump, 0, Successor { block: header, args });
        }
        self.loops.add_preheader(header, preheader);
        Some(jump)
    }
}
